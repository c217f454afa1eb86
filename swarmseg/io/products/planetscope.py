"""PlanetScope scenes and composites, of four or eight bands in one file."""

import re
from xml.etree import ElementTree

from swarmseg.io.products.description import (
    Clues,
    Flags,
    Product,
    Scale,
    Scales,
    any_bit,
    any_value,
)

_ROLES = {
    4: ["blue", "green", "red", "nir"],
    8: ["coastal", "blue", "green1", "green", "yellow", "red", "rededge", "nir"],
}
_ANALYTIC = r"_(Analytic(?:MS)?|BGRN)(_SR)?(_8b)?(?:_SR|_toar|_harmonized)*((?:_[a-z]+)*)"


class PlanetScope(Product):
    name, title = "planetscope", "PlanetScope"
    named = r"_AnalyticMS|_3B_Analytic|_BGRN_(SR|Analytic)"
    # Cloud shadow, heavy haze and cloud. Since November 2023 all haze is in the fourth band.
    quality = {
        **dict.fromkeys(["UDM2_3", "UDM2_5", "UDM2_6"], Flags(cloud=any_value(1))),
        "UDM2_4": Flags(haze=any_value(1)),
        "UDM2_8": Flags(fill=any_bit(0)),
    }
    extras = r"(.*_)?(udm2?|visual)(_.*)?"

    def could_have(self, clues: Clues) -> bool:
        return _count_bands(clues) in _ROLES

    def is_shown_by(self, clues: Clues) -> bool:
        return clues.has("UDM2_6")

    def roles_of(self, clues: Clues) -> list[str]:
        roles = iter(_ROLES[_count_bands(clues)])
        return ["" if layer in self.quality else next(roles) for layer in clues.layers]

    def usual_scale(self, clues: Clues) -> Scale | None:
        is_reflectance = clues.says(r"_SR[_.]|_toar|_sr_udm2") and not clues.holds_reflectance()
        return Scale(1e-4, 0, "as in all of Planet's reflectance") if is_reflectance else None

    def id_of_file(self, stem: str) -> str:
        match = re.fullmatch(rf"(.+){_ANALYTIC}", stem)
        if match and not re.search("udm", stem):
            return match[1]
        match = re.fullmatch(r"((?:.*_)?composite)(_file_format)?", stem)
        return match[1] if match else ""

    def quality_files(self, path: str) -> dict[str, str]:
        if match := re.fullmatch(r"(.*composite)((?:_file_format)?\.tif)", path):
            return {"UDM2": f"{match[1]}_udm2{match[2]}"}
        return {"UDM2": re.sub(rf"{_ANALYTIC}(\.\w+)$", r"_udm2\4\5", path)}

    def metadata_files(self, path: str) -> list[str]:
        """Name no file for reflectance, as the metadata's factors are for radiance."""
        match = re.fullmatch(rf"(.+){_ANALYTIC}\.\w+", path)
        if not match or re.search("_SR|_toar", path[match.end(1) :]):
            return []
        return [f"{match[1]}_{match[2]}{match[4] or ''}_metadata{match[5]}.xml"]

    def read_scales(self, metadata: bytes, clues: Clues) -> Scales:
        found = ElementTree.fromstring(metadata).findall(".//{*}reflectanceCoefficient")
        gains = [float(element.text or "") for element in found]
        roles = _ROLES.get(len(gains), [])
        return {role: [gain, 0.0] for role, gain in zip(roles, gains, strict=False)}


def _count_bands(clues: Clues) -> int:
    return sum(not layer.startswith("UDM2") for layer in clues.layers)


PRODUCTS = [PlanetScope()]
