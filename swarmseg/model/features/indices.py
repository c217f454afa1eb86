"""Normalised-difference indices, and how their bands are found."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import Raster, RasterInfo, Tile
from swarmseg.io.readers.bands.band_names import find_role
from swarmseg.model.bands import find_band
from swarmseg.model.features.derived import Derived, band_in_units, float_type, with_float_bands

# Each is (first - second) / (first + second).
_ROLES_OF_INDEX = {
    "ndvi": ("nir", "red"),
    "ndwi": ("green", "nir"),
    "mndwi": ("green", "swir1"),
    "ndsi": ("green", "swir1"),
    "ndmi": ("nir", "swir1"),
    "ndbi": ("swir1", "nir"),
    "nbr": ("nir", "swir2"),
}


def add_indices(
    raster: Raster, indices: list[str], lab: Callable[[Raster], Derived] | None
) -> Raster:
    """Append a band for each index, and for each date of a series.

    With `lab` the image's colours become CIELAB, though the indices come from the colours.
    """
    info = raster.info
    pairs, added, notes = [], [], list(info.notes)
    for index in indices:
        own = _pairs_within_dates(index, info) or _pairs(index, info)
        a, b = (info.band_names[band] for band in own[0])
        likewise = ", and likewise on each date" * (len(own) > 1)
        notes.append(f"The index {index} was taken as ({a} - {b}) / ({a} + {b}){likewise}.")
        pairs += own
        added += [f"{index}_{number + 1}" if own[1:] else index for number in range(len(own))]
    colours = lab(raster) if lab else None
    names = (colours or raster).info.band_names + added
    dates = info.dates and info.dates + [info.dates[first] for first, _ in pairs]
    extended = replace(with_float_bands(info, names, float_type(info)), notes=notes, dates=dates)
    return Derived(raster, extended, partial(_append, info=info, pairs=pairs, colours=colours))


def _append(
    tile: Tile, info: RasterInfo, pairs: list[tuple[int, ...]], colours: Derived | None
) -> np.ndarray:
    pixels = np.zeros((info.n_bands + len(pairs), *tile.valid.shape), float_type(info))
    for band in range(info.n_bands):
        pixels[band] = band_in_units(tile, info, band)
    for index, (first, second) in zip(pixels[info.n_bands :], pairs, strict=True):
        # Corrected reflectance can be slightly negative, and a plain sum then comes near 0.
        total = abs(pixels[first]) + abs(pixels[second])
        np.divide(pixels[first] - pixels[second], total, out=index, where=total > 0)
    if colours:
        pixels[: info.n_bands] = colours.compute(tile)
    return pixels


def _pairs_within_dates(index: str, info: RasterInfo) -> list[tuple[int, ...]]:
    """Return the index's two bands on each date that has both."""
    pairs = []
    for bands in info.bands_by_date.values():
        roles = [role if band in bands else "" for band, role in enumerate(info.roles)]
        with suppress(InputError):
            found = _pairs(index, replace(info, roles=roles))
            pairs += [pair for pair in found if set(pair) <= set(bands)]
    return pairs


def _pairs(index: str, info: RasterInfo) -> list[tuple[int, ...]]:
    """Pair the index's bands in their order, whatever their dates."""
    if "/" in index:
        sides = [_given_bands(band, index, info) for band in index.split("/")]
    else:
        sides = [_bands_of_role(role, index, info) for role in _ROLES_OF_INDEX[index]]
    return list(zip(*sides, strict=False))


def _given_bands(band: str, index: str, info: RasterInfo) -> list[int]:
    if info.roles.count(band.casefold()) > 1:
        return _bands_of_role(band.casefold(), index, info)
    position = find_band(band, info.band_names, info.band_numbers, info.roles)
    if position is None:
        raise InputError(
            f"The index {index} in `indices` needs band {band}, which is not one of the bands in "
            f"use: {listed(info.band_names)}."
        )
    return [position]


def _bands_of_role(role: str, index: str, info: RasterInfo) -> list[int]:
    if (first := find_role(info.roles, role)) is not None:
        return [band for band, own in enumerate(info.roles) if own == info.roles[first]]
    if info.rgb and role in ("red", "green"):
        return [info.rgb[("red", "green").index(role)]]
    # Aerial imagery comes as red, green, blue and an unnamed fourth band.
    if role == "nir" and sorted(info.rgb or ()) == [0, 1, 2] and info.band_names[3:] == ["band_4"]:
        return [3]
    raise InputError(
        f"{index.upper()} needs the {role} band, but no band is known to be that: "
        f"{listed(info.band_names)}. "
        "Say what they see with `roles`, or give `indices` the two bands, by name or number, in "
        f"the order {'/'.join(_ROLES_OF_INDEX[index])}."
    )
