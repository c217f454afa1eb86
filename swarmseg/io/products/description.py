"""What there is to know of a satellite product. A subclass states only what applies to it."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

Scales = dict[str, list[float]]  # by band: reflectance is stored * gain + offset
Pattern = tuple[int, int]  # which bits to look at, and what they must be


class Flags(NamedTuple):
    """What marks fill in a quality layer, and what marks clouds with their shadows."""

    fill: tuple[Pattern, ...] = ()
    cloud: tuple[Pattern, ...] = ()
    haze: tuple[Pattern, ...] = ()  # masked as cloud is, except under `legacy_products`


def any_value(*values: int) -> tuple[Pattern, ...]:
    return tuple((0xFFFF, value) for value in values)


def any_bit(*bits: int) -> tuple[Pattern, ...]:
    return tuple((1 << bit, 1 << bit) for bit in bits)


class Scale(NamedTuple):
    gain: float
    offset: float
    reason: str  # ends the sentence "Values are reflectance, ..."


class Levels(NamedTuple):
    """Stored values at 0.05 %, 1 % and 90 % of an acquisition. They are NaN if unknown."""

    darkest: float = math.nan
    dark: float = math.nan
    bright: float = math.nan


@dataclass(frozen=True)
class Clues:
    """What is known of an image that may be a product."""

    path: str  # of its first file, with the few folders above it
    layers: list[str]  # in upper case, as in `SR_B4`, `NIR08` or `QA_PIXEL`; "" if unnamed
    product_id: str = ""  # from a catalogue
    dtype: str = ""
    pixel_sizes: Mapping[str, float] = field(default_factory=dict)  # by `band_id`
    stated: str = ""  # what an item or the file's tags say of its sensor and processing
    is_legacy: bool = False  # the setting `legacy_products`
    levels: Callable[[], Levels] = Levels  # asking decodes pixels

    @property
    def numbered(self) -> set[str]:
        return {band for band in map(band_id, self.layers) if re.fullmatch(r"B\d+A?", band)}

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, f"{self.stated} {self.product_id} {self.path}")

    def has(self, *layers: str) -> bool:
        """Whether there is any of these layers."""
        return not {*self.layers, *self.numbered}.isdisjoint(layers)

    @property
    def is_from_browser(self) -> bool:
        """The Copernicus Browser stretches reflectance from 0 to 1 over the range of the type."""
        return bool(self.says(r"_\(?Raw\)?\."))

    def holds_reflectance(self) -> bool:
        """Exports hold floats either way: reflectance, or the integers that stand for it."""
        return self.dtype.startswith("float") and self.levels().bright < 10


def band_id(layer: str) -> str:
    """`B4` for `SR_B04` and `band4`. Any other name stays."""
    match = re.fullmatch(r"(?:[A-Z]+_)?B(?:AND)?[ _]?0*(\d+A?)(?:_VCID_\d)?", layer)
    return f"B{match[1]}" if match else layer


class Product:
    name: str  # as the setting `product` has it
    title: str
    named: str  # a pattern that the names of its files or folders hold
    abbreviated = "(?!)"  # likewise, but so short that it must start a numbered band's name
    roles: Mapping[str, str] = {}  # by `band_id`
    fill: float = 0
    quality: Mapping[str, Flags] = {}  # by layer; `_2` is the second band of its file
    extras = ""  # a pattern for its other layers, beyond those that any image may have
    band_folder = ""  # a pattern for the folder of its bands, from the product's own
    side_files = ""  # a pattern for the pictures that are elsewhere in the product's folder

    def is_named_in(self, text: str, clues: Clues) -> bool:
        short = self.abbreviated if clues.is_legacy else f"(?:^|/){self.abbreviated}"
        is_short = clues.numbered and re.search(f"(?i){short}", text)
        return bool(is_short or re.search(self.named, text))

    def could_have(self, clues: Clues) -> bool:
        known = {*self.roles, *map(str.upper, self.roles.values()), "NIR08", "SWIR16", "SWIR22"}
        is_foreign = clues.numbered - {*self.roles}
        return not is_foreign and not known.isdisjoint(map(band_id, clues.layers))

    def is_shown_by(self, clues: Clues) -> bool:
        """Whether only this product has such layers."""
        return False

    def is_suggested_by(self, clues: Clues) -> bool:
        """Whether it is the likeliest product to have such layers."""
        return False

    def roles_of(self, clues: Clues) -> list[str]:
        return [self.roles.get(band_id(layer), "") for layer in clues.layers]

    def usual_scale(self, clues: Clues) -> Scale | None:
        """Return the scale to assume where there is no metadata file."""
        return None

    def checked(self, scale: Scale, clues: Clues) -> Scale:
        """Return the stated or usual scale, or another if that gives impossible values."""
        if scale.gain < 0.01 and clues.holds_reflectance():
            return Scale(1, 0, "as its stated factors have been applied already")
        return scale

    def clips_to_fill(self, clues: Clues) -> bool:
        """Whether a dark band may be 0, so that fill is only what is 0 in every band."""
        return clues.is_from_browser or clues.dtype.startswith("float")

    def band_of_file(self, stem: str) -> tuple[str, str] | None:
        """The scene and the band, if its files have names that the general rule does not cover."""
        return None

    def id_of_file(self, stem: str) -> str:
        """How its other files' names begin, if this file holds all its bands."""
        return ""

    def quality_files(self, path: str) -> dict[str, str]:
        """Where quality layers may be that are not named as the band file at `path` is."""
        return {}

    def metadata_files(self, path: str) -> list[str]:
        """Where its metadata may be, for the band file at `path`."""
        return []

    def read_scales(self, metadata: bytes, clues: Clues) -> Scales:
        return {}
