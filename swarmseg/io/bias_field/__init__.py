"""Evening out uneven light and MRI bias, by dividing an image by a smooth field.

`brightness` reduces an image of any size to a small one, and `fitting` finds the field in that.
The corrected image keeps its type, so later steps treat it as they would the original.
"""

from dataclasses import replace

import numpy as np

from swarmseg.core.raster import Raster, Tile
from swarmseg.core.slices import slice_windows
from swarmseg.core.tiles import Window
from swarmseg.io.bias_field.brightness import coarse_brightness
from swarmseg.io.bias_field.fitting import Field, fit_field


def correct_bias(raster: Raster, is_wanted: bool = True) -> Raster:
    if not is_wanted:
        return raster
    info = raster.info
    shape = info.depth, info.slice_height, info.width
    field = fit_field(coarse_brightness(raster), shape)
    if field is None:
        return _Corrected(raster, None, "No bias field was found, so it is left as it is.")
    low, high = np.exp([field.low, field.high])
    return _Corrected(raster, field, f"It is divided by a bias field of {low:.2f} to {high:.2f}.")


class _Corrected(Raster):
    def __init__(self, source: Raster, field: Field | None, note: str) -> None:
        self._source, self._field = source, field
        self.info = replace(source.info, notes=[*source.info.notes, note])
        self.grid, self.sequential = source.grid, source.sequential

    def read(self, window: Window) -> Tile:
        if self._field is None:
            return self._source.read(window)
        (stored, valid), info = self._source.read(window), self.info
        pieces = slice_windows(window, info.slice_height)
        field = np.concatenate([self._field.in_slice(at, *piece.slices) for at, piece in pieces])
        pixels = np.empty_like(stored)
        for target, band, gain, offset in zip(pixels, stored, info.gain, info.offset, strict=True):
            zero = -offset / gain  # the stored value that stands for no light
            evened = (
                np.where(valid, band, 0).astype(np.result_type(band, field)) - zero
            ) / field + zero
            if band.dtype.kind != "f":
                limits = np.iinfo(band.dtype)
                evened = np.rint(evened).clip(
                    limits.min, 2**info.bits - 1 if info.bits else limits.max
                )
            target[:] = evened
        return Tile(pixels, valid)
