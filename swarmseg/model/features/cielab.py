"""sRGB to CIELAB (D65), in which distance follows perceived difference."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Raster, RasterInfo, Tile
from swarmseg.model.features.derived import Derived, band_in_units, float_type, with_float_bands

_RGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
_RGB_TO_SHARE_OF_WHITE = (_RGB_TO_XYZ / _RGB_TO_XYZ.sum(axis=1, keepdims=True)).astype(np.float32)


def to_cielab(raster: Raster, stored: RasterInfo) -> Derived:
    """L, a and b take the places of red, green and blue. A single band becomes L.

    `stored` is the image before any filter, whose number type says what white is.
    """
    info = raster.info
    bands = [0] if info.n_bands == 1 else info.rgb
    if bands is None:
        raise InputError(
            "`colour_space=lab` needs red, green and blue, but nothing says which of the bands "
            f"they are. With `colour_space=auto` such an image keeps its {info.n_bands} bands."
        )
    new_names = dict(zip(bands, "Lab", strict=False))
    names = [new_names.get(band, name) for band, name in enumerate(info.band_names)]
    lab = replace(with_float_bands(info, names, float_type(info)), kind=info.kind)
    return Derived(raster, lab, partial(_convert, info=stored, bands=bands))


def _convert(tile: Tile, info: RasterInfo, bands: list[int]) -> np.ndarray:
    lab = _light_to_lab([_linear_light(tile, info, band) for band in bands])
    converted = dict(zip(bands, lab, strict=True))
    return np.stack(
        [
            converted[band] if band in converted else band_in_units(tile, info, band)
            for band in range(info.n_bands)
        ],
        dtype=float_type(info),
    )


def srgb_to_lab(colours: np.ndarray) -> np.ndarray:
    """Convert (n, 3) 8-bit colours to CIELAB."""
    return np.column_stack(_light_to_lab(list(_undo_gamma(colours.T / 255))))


def _light_to_lab(light: list[np.ndarray]) -> list[np.ndarray]:
    if len(light) == 1:
        return [116 * _perceived(light[0])]
    # Not a matrix product: BLAS rounds a pixel differently in tiles of different sizes.
    red, green, blue = light
    x, y, z = (_perceived(r * red + g * green + b * blue) for r, g, b in _RGB_TO_SHARE_OF_WHITE)
    return [116 * y, 500 * (x - y), 200 * (y - z)]


def _linear_light(tile: Tile, info: RasterInfo, band: int) -> np.ndarray:
    """White is the largest value of a plain integer band, and 1 in any other."""
    white = 1
    if np.dtype(info.dtype).kind in "iu" and (info.gain[band], info.offset[band]) == (1, 0):
        white = 2**info.bits - 1 if info.bits else np.iinfo(info.dtype).max
        if tile.pixels.dtype in ("uint8", "uint16"):
            return _light_of_levels(info.dtype, white).take(tile.pixels[band])
    # In float64, as floats may lie far beyond white.
    return _undo_gamma(np.divide(band_in_units(tile, info, band), white, dtype=np.float64))


@cache
def _light_of_levels(dtype: str, white: int) -> np.ndarray:
    return _undo_gamma(np.arange(np.iinfo(dtype).max + 1) / white).astype(np.float32)


def _undo_gamma(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0.04045, ((abs(values) + 0.055) / 1.055) ** 2.4, values / 12.92)


def _perceived(share: np.ndarray) -> np.ndarray:
    """CIE's f, less its value at black, so that a very dark image keeps its digits."""
    return np.where(share > (6 / 29) ** 3, np.cbrt(share) - 4 / 29, share * (29**2 / 108))
