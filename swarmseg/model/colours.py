"""Class colours that suggest the image and can be told apart at a glance."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from swarmseg.core.raster import RasterInfo
from swarmseg.model.display import display_colours
from swarmseg.model.features.cielab import srgb_to_lab

# Distances in CIELAB, where 2 can just be seen.
_APART_IN_A_PICTURE = 9
_APART_IN_A_SCENE = 30  # for up to eight classes; more share the same volume
_LIGHTNESS = 24, 86  # of a scene's classes: white and black would pass for nodata
_MOST_CHROMA = 72
_WARMTH = 5  # greys lean to red, since a bluish town would pass for water
_VIVIDNESS = 1.8
_APART_WHEN_ADDED = 15
# A map's colours come in three families, which are the rows of these arrays.
_OTHER, _PLANTS, _WATER = range(3)
_TINTS = np.array([[0, 0, 0], [0, -33, 27], [0, 0, -35]])
_HUES = np.array([[10, 88], [115, 155], [-115, -78]])  # in degrees
_LEAST_CHROMA = np.array([0, 24, 24])


def class_colours(
    centres: np.ndarray,
    info: RasterInfo,
    low: np.ndarray,
    high: np.ndarray,
    shares: np.ndarray | None = None,
    as_map: bool = False,
) -> list[str]:
    """A `#rrggbb` for each of the (k, n_bands) centres, which are in the image's own units.

    A class asks for the colour that its centre has in a picture of the image, made more vivid for a
    scene or `as_map`. If another has one too much like that, it gets the nearest free one.
    On a map, green is kept for plants and blue for water.
    """
    as_map = as_map or info.is_scene
    colours = display_colours(np.transpose(centres), info, low, high)
    wanted, (spares, spares_lab) = srgb_to_lab(colours), _spare_colours(as_map)
    apart, order = float(_APART_IN_A_PICTURE), np.arange(len(colours))
    is_allowed = np.ones((len(order), 1), bool)
    if as_map:
        wanted = _vivid(wanted)
        if (families := _covers(centres, info)) is not None:
            wanted[families != _OTHER, 1:] *= 0.25  # a strong hue would outweigh the lightness
            wanted, is_allowed = wanted + _TINTS[families], _in_families(spares_lab)[families]
        apart = _APART_IN_A_SCENE * min(8 / len(order), 1) ** (1 / 3)
        if shares is not None:  # the large classes set the map's look, so they choose first
            order = np.argsort(-shares, kind="stable")
    room = np.full(len(spares), apart, np.float32)  # from each spare to the colours in use
    for count, index in enumerate(order):
        if as_map or (_distances(wanted[order[:count]], wanted[index]) < apart).any():
            allowed = room * is_allowed[index]
            spare = _nearest_free(wanted[index], spares_lab, allowed if allowed.any() else room)
            colours[index], wanted[index] = spares[spare], spares_lab[spare]
        np.minimum(room, _distances(spares_lab, wanted[index]), out=room)
    return [f"#{bytes(colour).hex()}" for colour in colours]


def distinct_colour(colour: str, taken: Sequence[str]) -> str:
    """Return `colour` or, if it is too much like one that is taken, the nearest free one."""
    given = [list(bytes.fromhex(each[1:])) for each in (colour, *taken)]
    wanted, *used = srgb_to_lab(np.array(given, np.uint8))
    if not used or _distances(np.array(used), wanted).min() >= _APART_WHEN_ADDED:
        return colour
    spares, spares_lab = _spare_colours(False)
    room = np.min([_distances(spares_lab, each) for each in used], axis=0)
    spare = _nearest_free(wanted, spares_lab, room.clip(max=_APART_WHEN_ADDED))
    return f"#{bytes(spares[spare]).hex()}"


def _vivid(lab: np.ndarray) -> np.ndarray:
    darkest, lightest = _LIGHTNESS
    return lab * [(lightest - darkest) / 100, _VIVIDNESS, _VIVIDNESS] + [darkest, _WARMTH, 0]


def _covers(centres: np.ndarray, info: RasterInfo) -> np.ndarray | None:
    """Tell plants and water from the rest by NDVI and NDWI, or return None without their bands."""
    roles = np.array([role.replace("nir08", "nir") for role in info.roles])
    if not {"red", "nir"} <= {*roles}:
        return None
    means = {role: centres[:, roles == role].mean(axis=1) for role in {*roles}}  # over the dates

    def index(first: str, second: str) -> np.ndarray:
        a, b = means.get(first, means[second]), means[second]
        return (a - b) / (abs(a) + abs(b) + np.finfo(float).tiny)

    # Raw 8-bit counts hold haze and unequal gains, which lower NDVI.
    is_plants = index("nir", "red") > (0.15 if info.dtype == "uint8" else 0.3)
    is_water = index("green", "nir") > 0.1
    if "swir1" in means:  # it tells water from a town, but not from snow, which is bright
        is_dark = means["nir"] < 0.6 * means["nir"].max()
        is_water = (index("green", "swir1") > 0.05) & (is_dark | (index("green", "nir") > 0.2))
    return np.select([is_plants, is_water], [_PLANTS, _WATER], _OTHER)


def _in_families(lab: np.ndarray) -> np.ndarray:
    """Return whether each of (n, 3) colours is in each family, as (3, n)."""
    hue, chroma = np.degrees(np.arctan2(lab[:, 2], lab[:, 1])), np.hypot(*lab.T[1:])
    hue[chroma < 1] = _HUES[_OTHER, 0]  # grey has no hue
    is_in = (hue >= _HUES[:, :1]) & (hue <= _HUES[:, 1:])
    return is_in & (chroma >= _LEAST_CHROMA[:, None])


def _nearest_free(wanted: np.ndarray, spares: np.ndarray, room: np.ndarray) -> int:
    roomiest = np.flatnonzero(room == room.max())
    return int(roomiest[_distances(spares[roomiest], wanted).argmin()])


def _distances(colours: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(colours - colour).sum(axis=1))


@cache
def _spare_colours(as_map: bool) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spread (n, 3) colours, in sRGB and in CIELAB."""
    colours = (np.indices((16, 16, 16)).reshape(3, -1).T * 17).astype(np.uint8)
    lab = srgb_to_lab(colours)
    lightness, chroma = lab[:, 0], np.hypot(*lab.T[1:])
    is_calm = (lightness == lightness.clip(*_LIGHTNESS)) & (chroma <= _MOST_CHROMA)
    return (colours[is_calm], lab[is_calm]) if as_map else (colours, lab)
