"""How any image is shown in colour. Pictures and class colours both use this, so they agree."""

from collections.abc import Sequence

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import RasterInfo
from swarmseg.model.bands import find_band

_GAMMA = 0.65  # reflectance is linear, and shown as it is, forest and water are nearly black
# Without natural colour, the usual composites in which plants are green.
_COMPOSITES = (
    ("swir1", "nir", "red"),
    ("red", "nir", "green"),
    ("vv", "vh", "vv"),
    ("hh", "hv", "hh"),
)


def display_bands(info: RasterInfo, chosen: Sequence[int | str] | None = None) -> list[int]:
    """The indices of the bands that are shown as red, green and blue. `chosen` is `show_bands`."""
    if chosen:
        return [_chosen_band(str(band), info) for band in chosen] * (3 // len(chosen))
    if info.rgb is not None:
        return info.rgb
    for roles in _COMPOSITES:
        if set(roles) <= set(info.roles):
            return [info.roles.index(role) for role in roles]
    n_bands = info.n_bands
    if n_bands <= 2:
        return [0, n_bands - 1, 0]
    if n_bands == 3 or (n_bands == 4 and info.dtype == "uint8"):
        return [0, 1, 2]  # as aerial cameras store them
    if n_bands <= 7:
        return [2, 1, 0]  # satellites order their bands by wavelength, from blue
    if n_bands <= 16:
        return [3, 2, 1]  # or from a coastal band below blue
    return [n_bands // 2, n_bands // 4, n_bands // 10]  # neighbours in a spectrum would look grey


def display_bands_by_date(
    info: RasterInfo, chosen: Sequence[int | str] | None = None
) -> list[list[int]]:
    """Return the three bands to show on each date. The dates have the same bands."""
    dates = list(info.bands_by_date.values())
    shown = display_bands(info.with_bands(dates[0]), chosen)
    return [[bands[index] for index in shown] for bands in dates]


def display_colours(
    values: np.ndarray, info: RasterInfo, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Turn (n_bands, ...) values in the image's own units into (..., 3) uint8 colours.

    An 8-bit picture keeps its colours. Any other image is stretched from `low` to `high`, which
    are (n_bands,) and are meant to be each band's 2nd and 98th percentile.
    """
    colours = np.empty((*values.shape[1:], 3), np.uint8)
    for channel, band in enumerate(display_bands(info)):
        shown = values[band]
        if not _is_ready_to_show(info):
            # A flat band comes out mid-grey, with its outliers black or white.
            with np.errstate(all="ignore"):
                shown = (shown - np.float64(low[band])) / (np.float64(high[band]) - low[band])
            shown = 255 * shown.clip(0, 1) ** (_GAMMA if info.kind == "multiband" else 1)
        colours[..., channel] = np.where(np.isnan(shown), 128, shown).clip(0, 255).round()
    return colours


def _chosen_band(band: str, info: RasterInfo) -> int:
    if band.casefold() in info.roles:  # of a series, the first date's
        return info.roles.index(band.casefold())
    position = find_band(band, info.band_names, info.band_numbers, info.roles)
    if position is None:
        raise InputError(
            f"`show_bands` asks for band {band}, which is not one of the bands in use: "
            f"{listed(info.band_names)}."
        )
    return position


def _is_ready_to_show(info: RasterInfo) -> bool:
    is_picture = info.kind == "colour" or (info.kind == "grey" and not info.georeference.crs)
    return is_picture and info.dtype == "uint8" and info.bits in (None, 8) and not info.is_scaled
