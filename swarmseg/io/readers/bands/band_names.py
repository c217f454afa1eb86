"""What the names of bands, and of the files of satellite products, say."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

# In order of wavelength.
_COLOUR_WORDS = [
    *("coastal", "blue", "green", "yellow", "red", "rededge", "rededge1", "rededge2", "rededge3"),
    *("nir", "nir08", "nir09", "cirrus", "swir1", "swir16", "swir2", "swir22"),
]
# Words that name a band only in a satellite's product.
PRODUCT_WORDS = ["pan", "lwir", "lwir11", "lwir12", "vv", "vh", "hh", "hv"]
_WORDS = _COLOUR_WORDS + PRODUCT_WORDS
_ROLE_OF_WORD = {word: word for word in _WORDS} | {
    "swir16": "swir1",
    "swir22": "swir2",
    "nearinfrared": "nir",
    "panchromatic": "pan",
    "coastalblue": "coastal",
    "coastalaerosol": "coastal",
    "greeni": "green1",
    "lwir": "thermal",
    "lwir11": "thermal",
    "lwir12": "thermal2",
    "thermal": "thermal",
}
_NUMBERED = r"(?:(?:sr|st|toa|bt)_)?b(?:and)?[ _]?(?P<number>8a|\d{1,3})(?:_vcid_(?P<gain>[12]))?"
_NOT_BANDS = (
    r"bqa|qa\d\d|(?:sr_|st_)?qa(?:_[a-z]+)?|sr_cloud_qa|sr_atmos_opacity|sr_aerosol|pixel_qa"
    r"|radsat_qa|st_(?:atran|cdist|drad|emis|emsd|trad|urad)|[sv][az]a|fmask|gm_b\w+"
    r"|scl|tci|(?:l2a_)?pvi|aot|wvp|cld|snw|(?:cld|snw)prb|msk_\w+|udm2|datamask"
    r"|thumb(?:nail|_large|_small)?|(?:rendered_)?preview|quicklook|visual|(?:reduced_resolution_)?browse"
)
_RESOLUTION = r"(?:[_-]r?[126]0m)?"
_BAND_FILE = re.compile(
    rf"(?P<before>.*?[_. -])??(?P<band>{_NUMBERED}|{'|'.join(_WORDS)}){_RESOLUTION}"
    r"(?!(?<=[vh][vh]).*[_. -][vh][vh](?![a-z]))"
    r"(?P<after>[_. -](?:(?!b\d).)*)?",
    re.IGNORECASE,
)
_OTHER_LAYER = re.compile(
    rf"(?P<before>.*?[_. -])??(?P<layer>{_NOT_BANDS}){_RESOLUTION}(?P<after>[_. -].*)?",
    re.IGNORECASE,
)
_PRODUCT = re.compile(r"L[COTEM]0?[1-9][_\d]|T\d\d[A-Z]{3}_\d{8}T")
_OLDER_LANDSAT = re.compile(r"(?<![A-Z])L(?:[TE]0?[457][_\d]|[457](?!\d)|ANDSAT[ _-]?[457])")
_DAY = re.compile(r"(?<![\dN])((?:19|20)\d\d)(-?\d\d-?\d\d|\d{3})(?!\d)")
_OLD_LANDSAT_ID = re.compile(r"L[COTEM][1-8]\d{6}(?=\d{7}[A-Z])")


class Layer(NamedTuple):
    scene: str  # what is left of the file's stem without the layer's name
    name: str
    is_band: bool
    level: str = ""  # what precedes a band's name: `SR_`, `ST_`, `TOA_` or `BT_`


def parse_layer(stem: str) -> Layer | None:
    """`LC08_x_SR_B4` is the band `B4` of the scene `LC08_x`."""
    stem = re.sub(r"(?i)(red)[ _-](edge)", r"\1\2", stem)
    other, band = _OTHER_LAYER.fullmatch(stem), _BAND_FILE.fullmatch(stem)
    # The later name is the layer's: `qa_site_B2` is a band, and `red_river_SCL` is not.
    if other and not (band and band.end("band") > other.end("layer")):
        return Layer(_scene_of(other), other["layer"].upper(), False)
    if not band:
        return None
    name = re.sub("(?i)^(sr|st|toa|bt)_", "", band["band"])
    level = band["band"].removesuffix(name).upper()
    name = name.upper() if re.match(r"(?i)b\d", name) else name
    return Layer(_scene_of(band), name, True, level)


def role_of_name(name: str) -> str:
    """`swir1` for `swir16` and `SWIR 1`. A number says nothing without the product."""
    return _ROLE_OF_WORD.get(re.sub(r"[^a-z0-9]", "", name.lower()), "")


def date_in(name: str) -> str:
    """Return the first date in a product's name, as in `2020-07-04`. It may be a day's number."""
    for year, day in _DAY.findall(_OLD_LANDSAT_ID.sub("", name)):
        with suppress(ValueError):
            pattern = "%Y%j" if len(day) == 3 else "%Y%m%d"
            return datetime.strptime(year + day.replace("-", ""), pattern).date().isoformat()
    return ""


def find_role(roles: list[str], role: str) -> int | None:
    """The first band with a role. The two near infrared bands stand in for each other."""
    choices = role, {"nir": "nir08", "nir08": "nir"}.get(role)
    return next((roles.index(choice) for choice in choices if choice in roles), None)


def _scene_of(match: re.Match[str]) -> str:
    return ((match["before"] or "")[:-1] + (match["after"] or "")).strip("_. -")


def natural_order(name: str) -> tuple[float, int] | None:
    """Sorts bands, and is equal for spellings of one band such as `B2`, `b02` and `SR_B2`."""
    if name.lower() in _WORDS:
        return 1000 + _WORDS.index(name.lower()), 0
    match = re.fullmatch(_NUMBERED, name.lower())
    if not match:
        return None
    return 8.5 if match["number"] == "8a" else int(match["number"]), int(match["gain"] or 0)


def says_it_is_a_band(stem: str, band: str) -> bool:
    """`B2` alone may as well be a photo or a well of a plate."""
    is_polarisation = re.fullmatch("(?i)[vh][vh]", band)
    return bool(is_polarisation or _PRODUCT.match(stem) or re.search(r"(?i)band[ _]?\d", stem))


def guess_rgb(names: list[str], file_name: str) -> list[int] | None:
    """The indices of red, green and blue among bands that are named as Landsat or Sentinel-2's."""
    numbers = [None if "band" in name.lower() else natural_order(name) for name in names]
    red = 3 if _OLDER_LANDSAT.search(file_name.upper()) else 4
    wanted = [(red - step, 0) for step in range(3)]
    is_known = set(wanted) <= set(numbers) and len(names) <= 30
    return [numbers.index(number) for number in wanted] if is_known else None
