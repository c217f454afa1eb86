"""Sentinel-2, Levels 1C and 2A."""

import re
from xml.etree import ElementTree

from swarmseg.core.errors import InputError
from swarmseg.io.products.description import (
    Clues,
    Flags,
    Product,
    Scale,
    Scales,
    any_bit,
    any_value,
)

# In the order of the metadata's `band_id`.
ROLES = {
    "B1": "coastal",
    "B2": "blue",
    "B3": "green",
    "B4": "red",
    "B5": "rededge1",
    "B6": "rededge2",
    "B7": "rededge3",
    "B8": "nir",
    "B8A": "nir08",
    "B9": "nir09",
    "B10": "cirrus",
    "B11": "swir1",
    "B12": "swir2",
}
_FIRST_DAY_WITH_OFFSET = "20220125"
# With the offset, these are reflectances of -0.05, -0.01 and 0.05.
_IMPOSSIBLE_WITH_OFFSET, _DARKEST_WITH_OFFSET, _DARK_WITH_OFFSET = 500, 900, 1500


class Sentinel2(Product):
    name, title = "sentinel2", "Sentinel-2"
    named = (
        r"(?i)(?<![a-z0-9])(S2[A-D](?![a-z0-9])|S2_(SR|L1C|L2A|MSI|HARM)|T\d\d[A-Z]{3}_\d{8}T)"
        r"|sentinel[ _-]?2"
    )
    abbreviated = r"(?<![a-z0-9])S2(?![a-z0-9])"
    roles = ROLES
    quality = {
        # Cloud shadow, cloud of medium and of high probability, thin cirrus.
        "SCL": Flags(fill=any_value(0), cloud=any_value(3, 8, 9, 10)),
        "QA60": Flags(cloud=any_bit(10, 11)),
        # Opaque cloud and cirrus.
        **dict.fromkeys(["MSK_CLASSI_1", "MSK_CLASSI_2"], Flags(cloud=any_value(1))),
        **dict.fromkeys(["MSK_CLASSI_OPAQUE", "MSK_CLASSI_CIRRUS"], Flags(cloud=any_value(1))),
    }
    extras = r"cloud|snow|cl[mp]|tci_[rgb]|(true|false)_color.*|scene_classification_map.*"
    band_folder = r"(GRANULE/[^/]+/)?IMG_DATA"
    side_files = r"(.*/)?(HTML|rep_info|AUX_DATA|QI_DATA)/.*|[^/]*-ql\.jpg|[^/]*\.SAFE\.\w+"

    def could_have(self, clues: Clues) -> bool:
        return super().could_have(clues) and not clues.has("FMASK", "QA_PIXEL")

    def is_shown_by(self, clues: Clues) -> bool:
        return clues.has("B8A", "SCL", "QA60") or (clues.has("NIR") and clues.has("NIR08"))

    def is_suggested_by(self, clues: Clues) -> bool:
        sizes, numbered = clues.pixel_sizes, clues.numbered
        if numbered == {f"B{number + 1}" for number in range(len(numbered))}:  # merely counted
            return sizes.get("B1", 0) > sizes.get("B2", 0)
        is_panchromatic = sizes.get("B8", 0) < sizes.get("B4", 0)
        is_landsats_size = sizes.get("B4") == 30 and clues.has("B5")
        has_b8 = clues.has("B08") or numbered == {"B2", "B3", "B4", "B8"}
        return clues.has("B12") or (
            has_b8 and not (clues.has("B10") or is_panchromatic or is_landsats_size)
        )

    def usual_scale(self, clues: Clues) -> Scale | None:
        if clues.dtype == "uint8" or clues.holds_reflectance():
            return None
        has_offset, reason = _offset_by_names(clues) or _offset_by_values(clues)
        return Scale(1e-4, -0.1 if has_offset else 0, reason)

    def checked(self, scale: Scale, clues: Clues) -> Scale:
        """Catalogues take the offset out of their copies, and may list it all the same."""
        scale = super().checked(scale, clues)
        is_copy = scale.offset and not clues.path.endswith(".jp2")
        if is_copy and (dark := clues.levels().dark) < _IMPOSSIBLE_WITH_OFFSET:
            why = f"as its stated offset would give reflectances of {dark / 1e4 - 0.1:.2f}"
            return Scale(scale.gain, 0, why)
        return scale

    def clips_to_fill(self, clues: Clues) -> bool:
        return super().clips_to_fill(clues) or clues.dtype == "uint8" or _is_earth_engines(clues)

    def quality_files(self, path: str) -> dict[str, str]:
        granule = re.fullmatch(r"(.*)/IMG_DATA/[^/]+", path)  # Level 2A has a further folder
        return {"MSK_CLASSI": f"{granule[1]}/QI_DATA/MSK_CLASSI_B00.jp2"} if granule else {}

    def metadata_files(self, path: str) -> list[str]:
        folder = re.sub(rf"(/{self.band_folder})?(/R[126]0m)?/[^/]+$", "", path)
        return [f"{folder}/MTD_MSIL2A.xml", f"{folder}/MTD_MSIL1C.xml"]

    def read_scales(self, metadata: bytes, clues: Clues) -> Scales:
        root = ElementTree.fromstring(metadata)

        def elements(*tags: str) -> list[ElementTree.Element]:
            return [element for tag in tags for element in root.iterfind(f".//{{*}}{tag}")]

        units = elements(*(f"{level}QUANTIFICATION_VALUE" for level in ("BOA_", "L2A_BOA_", "")))
        gain = 1 / float(units[0].text or "") if units else 1e-4
        offsets = {
            int(element.get("band_id", -1)): float(element.text or "")
            for element in elements("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET")
        }
        baselines = [element.text or "" for element in elements("PROCESSING_BASELINE")]
        if not (offsets or units or baselines):
            return {}
        # All bands have had one offset so far, so a file that lists only some speaks for the rest.
        usual = next(iter(offsets.values()), -1000 * any(one >= "04" for one in baselines))
        return {band: [gain, gain * offsets.get(i, usual)] for i, band in enumerate(ROLES)}


def _is_earth_engines(clues: Clues) -> bool:
    return clues.has("QA60") or not {"B2", "B3", "B4", "B8"}.isdisjoint(clues.layers)


def _offset_by_names(clues: Clues) -> tuple[bool, str] | None:
    """Since baseline 04.00 the agency adds 1000, which some catalogues take off again."""
    is_current = not clues.is_legacy
    baseline = clues.says(r"_N(\d\d)\.?(\d\d)(?!\d)" if is_current else r"_N(\d\d)(\d\d)_")
    if is_current and clues.says(r"(?i)harmoni[sz]ed"):
        return False, "as it is harmonised"
    if _is_earth_engines(clues) and not (baseline and is_current):
        return False, "as in Earth Engine's harmonised collections"
    may_have_it = is_current or clues.path.endswith(".jp2")
    if baseline and (may_have_it or baseline[1] < "04"):
        return baseline[1] >= "04", f"as in baseline {baseline[1]}.{baseline[2]}"
    day = clues.says(r"[A-Z]{3}_(\d{8})T")
    if may_have_it and day and day[1] >= _FIRST_DAY_WITH_OFFSET:
        return True, "as in all products since 25 January 2022"
    # Older dates were processed again with it, but the first copy in Earth Search is numbered 0.
    if (day := clues.says(r"[A-Z]{3}_(\d{8})_0_L2A")) and day[1] < _FIRST_DAY_WITH_OFFSET:
        return False, "as in products from before 25 January 2022"
    return None


def _offset_by_values(clues: Clues) -> tuple[bool, str]:
    darkest = clues.levels().darkest
    if darkest > _DARK_WITH_OFFSET and not clues.is_legacy:
        raise InputError(
            "Nothing says whether its values have the 1000 that Sentinel-2 has added since 2022, "
            "and it has no dark ground to show it. Set `reflectance=0.0001,-0.1` if they have, or "
            "`reflectance=0.0001,0` if not."
        )
    reason = f"judging by its darkest values ({darkest:.0f}), as it has no metadata file"
    return darkest >= _DARKEST_WITH_OFFSET, reason


PRODUCTS = [Sentinel2()]
