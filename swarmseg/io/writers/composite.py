"""`composite.tif` and `clear_views.tif`: a mosaic's own values, and how many scenes saw each."""

from functools import partial
from pathlib import Path

import numpy as np

from swarmseg.core.raster import Raster
from swarmseg.core.tiles import Window
from swarmseg.io.writers.cog import describe_bands, write_cog
from swarmseg.io.writers.pyramid import Pyramid


def write_values(path: Path, raster: Raster, dtype: type, nodata: float) -> Path:
    """Write a raster in its bands' own units."""
    info, read = raster.info, partial(_read, raster, dtype, nodata)
    pyramid = Pyramid(info.height, info.width, info.n_bands, np.dtype(dtype))
    names = describe_bands(info.band_names, scale=1)
    write_cog(path, pyramid, read, raster.grid, info.georeference, nodata, metadata=names)
    return path


def _read(raster: Raster, dtype: type, nodata: float, window: Window) -> np.ndarray:
    pixels, valid = raster.read(window)
    return np.where(valid, raster.info.in_units(pixels), nodata).astype(dtype).transpose(1, 2, 0)
