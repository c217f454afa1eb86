"""A raster that is computed from another, window by window."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from swarmseg.core.calibration import Calibration, to_stored
from swarmseg.core.raster import Raster, RasterInfo, Tile
from swarmseg.core.slices import join_rows, with_margin
from swarmseg.core.tiles import Window


class Derived(Raster):
    """`compute` gives a tile's new pixels. Each may depend on pixels up to `halo` away."""

    def __init__(
        self, source: Raster, info: RasterInfo, compute: Callable[[Tile], np.ndarray], halo: int = 0
    ) -> None:
        self.source, self.info, self.compute, self.halo = source, info, compute, halo
        self.grid, self.sequential = source.grid, source.sequential
        self.random_access, self.tokens = source.random_access, source.tokens

    def read(self, window: Window) -> Tile:
        tiles = with_margin(self.source, window, self.halo)
        parts = [(self.compute(tile)[:, *inner], tile.valid[inner]) for tile, inner in tiles]
        return Tile(*map(join_rows, zip(*parts, strict=True)))


class Rescaled(Derived):
    """The same stored pixels, with the gains and offsets of `info`."""

    def __init__(self, source: Raster, info: RasterInfo) -> None:
        super().__init__(source, info, attrgetter("pixels"))


def float_type(info: RasterInfo) -> np.dtype:
    """The narrowest floating-point type that holds the stored values."""
    return np.result_type(info.dtype, np.float32)


def with_float_bands(info: RasterInfo, names: list[str], dtype: np.dtype) -> RasterInfo:
    """The same image with other bands, which are stored in their own units and are no colours."""
    return replace(
        info,
        dtype=dtype.name,
        band_names=names,
        gain=[1.0] * len(names),
        offset=[0.0] * len(names),
        kind="multiband",
        rgb=None,
        bits=None,
    )


def band_in_units(tile: Tile, info: RasterInfo, band: int) -> np.ndarray:
    """One band in its own units, as (height, width). Invalid pixels get a harmless value."""
    values = np.where(tile.valid, tile.pixels[band], 0).astype(float_type(info), copy=False)
    values *= info.gain[band]
    values += info.offset[band]
    return values


def calibrated(raster: Raster, calibration: Calibration, keep_type: bool) -> Raster:
    """`keep_type` is for CIELAB, which takes white from the stored type."""
    info = raster.info
    if keep_type:
        return Derived(raster, info, partial(_calibrated_as_stored, calibration, info))
    both = Calibration(info.gain, info.offset).then(calibration)
    return Rescaled(raster, replace(info, gain=both.gain, offset=both.offset))


def _calibrated_as_stored(calibration: Calibration, info: RasterInfo, tile: Tile) -> np.ndarray:
    values = info.in_units(np.where(tile.valid, tile.pixels, 0))
    return to_stored(calibration.transform(values), info)
