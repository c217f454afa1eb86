"""Landsat 4 to 9, Collection 2: Levels 1 and 2, and Analysis Ready Data."""

import math
import re
from datetime import date

from swarmseg.io.products.description import Clues, Flags, Product, Scale, Scales, any_bit

_TM = {"B1": "blue", "B2": "green", "B3": "red", "B4": "nir", "B5": "swir1", "B6": "thermal"}
OLI = {
    "B1": "coastal",
    "B2": "blue",
    "B3": "green",
    "B4": "red",
    "B5": "nir",
    "B6": "swir1",
    "B7": "swir2",
    "B8": "pan",
    "B9": "cirrus",
    "B10": "thermal",
    "B11": "thermal2",
}
# The sun's irradiance in each band, in W/m2/um, as the factors in the USGS's later MTL files imply.
_IRRADIANCE = {
    "5": {"B1": 1944, "B2": 1759, "B3": 1490, "B4": 1033, "B5": 209.6, "B7": 82.24},
    "7": {"B1": 2036, "B2": 1856, "B3": 1525, "B4": 1071, "B5": 221.6, "B7": 81.36},
}


class Landsat(Product):
    """Of a satellite that the names do not tell, so numbered bands have no roles."""

    name, title = "landsat", "Landsat"
    named = r"(?!)"
    roles = dict.fromkeys(OLI, "")
    quality = {
        # Dilated cloud, cirrus, cloud and cloud shadow.
        "QA_PIXEL": Flags(fill=any_bit(0), cloud=any_bit(1, 2, 3, 4)),
        # Certain cloud in bits 14 and 15 and cirrus in 12 and 13. Collection 1 leaves bits 13 to 15
        # clear, and has cloud in bit 4, certain shadow in 7 and 8, and certain cirrus in 11 and 12.
        "BQA": Flags(
            fill=any_bit(0),
            cloud=((0xC000, 0xC000), (0xC010, 0x10), (0xC180, 0x180)),
            haze=((0x3000, 0x3000), (0xF800, 0x1800)),
        ),
    }
    extras = r"(st_)?(atran|cdist|drad|emis|emsd|trad|urad)|cloud_qa|atmos_opacity|refl|tir|qb"
    side_files = r"gap_mask/.*"

    def is_suggested_by(self, clues: Clues) -> bool:
        is_landsat = clues.has("QA_PIXEL") or any(name.startswith("SR_B") for name in clues.layers)
        return is_landsat and self.name == "landsat"

    def usual_scale(self, clues: Clues) -> Scale | None:
        is_older = clues.says(r"_\d{8}_01_(T[12]|RT)|_sr_band|L[CTE][4-8]\d{13}")
        if is_older or clues.dtype in ("uint8", "int16") or clues.holds_reflectance():
            return None
        if _is_level_2(clues) or clues.has("TOA_B2", "TOA_B3", "TOA_B4"):
            return Scale(2.75e-5, -0.2, "as in Collection 2, Level 2")
        if self.name == "landsat8" and clues.says(r"_L1(TP|GT|GS)_"):
            return Scale(2e-5, -0.1, "not corrected for the sun's height, as it has no MTL file")
        return None

    def metadata_files(self, path: str) -> list[str]:
        start = re.sub(r"(?i)((SR|ST|TOA|BT)_)?(B\d+(_VCID_\d)?|[a-z]+\d*)\.\w+$", "", path)
        return [f"{start}MTL.{ending}" for ending in ("txt", "xml", "json")]

    def read_scales(self, metadata: bytes, clues: Clues) -> Scales:
        """The three formats have the same keys. Level 2 repeats those of Level 1 further down."""
        text, sun = metadata.decode(errors="replace"), 1.0
        if _is_level_2(clues):
            text = "".join(text.split("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS")[1:2])
        elif (elevation := _number("SUN_ELEVATION", text) or 0) > 0:
            sun = math.sin(math.radians(elevation))
        scales = _factors("REFLECTANCE", dict.fromkeys(OLI, sun), text)
        return scales if scales or clues.is_legacy else _from_radiance(text, sun)


def _factors(quantity: str, divisors: dict[str, float], text: str) -> Scales:
    scales = {}
    for band, divisor in divisors.items():
        gain = _number(f"{quantity}_MULT_BAND_{band[1:]}", text)
        offset = _number(f"{quantity}_ADD_BAND_{band[1:]}", text)
        if gain and offset is not None:
            scales[band] = [gain / divisor, offset / divisor]
    return scales


def _from_radiance(text: str, sun: float) -> Scales:
    """Older files give only radiance, which is divided by the sunlight of that day."""
    satellite = re.search(r'(?s)"LANDSAT_([57])".*SENSOR_ID = "E?TM', text)
    acquired = re.search(r"DATE_ACQUIRED = (\d{4}-\d\d-\d\d)", text)
    if not (satellite and acquired):
        return {}
    day = date.fromisoformat(acquired[1]).timetuple().tm_yday
    distance = 1 - 0.01672 * math.cos(2 * math.pi * (day - 4) / 365.25)  # in astronomical units
    share = sun / (math.pi * distance**2)
    sunlight = {band: share * full for band, full in _IRRADIANCE[satellite[1]].items()}
    return _factors("RADIANCE", sunlight, text)


def _is_level_2(clues: Clues) -> bool:
    by_layers = any(name.startswith("SR_B") for name in clues.layers)
    by_assets = clues.has("NIR08") and not (clues.has("PAN", "CIRRUS") or clues.says(r"(?i)[_-]L1"))
    return by_layers or by_assets or bool(clues.says(r"(?i)_L2S[PR]_|c2-?l2"))


def _number(key: str, text: str) -> float | None:
    match = re.search(rf'{key}[\s=:>"]+([-+.\d][-+.\deE]*)', text)
    return float(match[1]) if match else None


class MultispectralScanner(Landsat):
    name, title = "landsat-mss", "Landsat 4 or 5 MSS"
    named = r"(?<![A-Za-z])LM0?[45][_\d]"
    roles = {"B1": "green", "B2": "red", "B3": "rededge", "B4": "nir"}


class ThematicMapper(Landsat):
    name, title = "landsat7", "Landsat 4, 5 or 7"
    named = r"(?i)(?<![a-z])L([TE]0?[457][_\d]|(AND)?SAT[ _-]?[457])"
    abbreviated = r"(?<![a-z])L[457](?![\da-z])"
    roles = _TM | {"B7": "swir2", "B8": "pan"}

    def is_shown_by(self, clues: Clues) -> bool:
        lacks_b6 = clues.has("SR_B5") and clues.has("SR_B7") and not clues.has("SR_B6")
        own = "ST_B6", "BT_B6", "B6_VCID_1", "B06_VCID_1", "SR_CLOUD_QA", "SR_ATMOS_OPACITY"
        return clues.has(*own) or (lacks_b6 and clues.has("SR_B1"))

    def is_suggested_by(self, clues: Clues) -> bool:
        sizes = clues.pixel_sizes
        has_its_grid = sizes.get("B4") == 30 or sizes.get("B8", 0) < sizes.get("B4", 0)
        return has_its_grid and clues.numbered | {"B6"} == {*self.roles}


class OperationalLandImager(Landsat):
    name, title = "landsat8", "Landsat 8 or 9"
    named = r"(?i)(?<![a-z])L([CO]0?[89][_\d]|(AND)?SAT[ _-]?[89])"
    abbreviated = r"(?<![a-z])L[89](?![\da-z])"
    roles = OLI

    def is_shown_by(self, clues: Clues) -> bool:
        has_thermal = clues.has("QA_PIXEL") and clues.has("B9", "B10", "B11")
        return has_thermal or clues.has("SR_B6", "ST_B10", "SR_QA_AEROSOL")

    def is_suggested_by(self, clues: Clues) -> bool:
        is_complete = clues.numbered | {"B8", "B9"} == {*self.roles}
        return is_complete and clues.pixel_sizes.get("B4") == 30


PRODUCTS = [MultispectralScanner(), ThematicMapper(), OperationalLandImager(), Landsat()]
