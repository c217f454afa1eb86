"""A volume's slices as images of their own.

Whatever looks at a pixel's neighbours goes slice by slice, as the last row of one slice and the
first of the next are neighbours only in the raster.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from swarmseg.core.raster import Labels, Raster, Tile
from swarmseg.core.tiles import Grid, Window

_VALUES_IN_A_PART = 9 * 2**19  # a little over half a full tile: each step holds a copy in floats


class RasterSlice(Raster):
    def __init__(self, volume: Raster, index: int) -> None:
        height = volume.info.slice_height
        self._volume, self._top = volume, index * height
        self.info = replace(volume.info, height=height, volume=None)
        self.random_access = volume.random_access
        self.grid, self.sequential = replace(volume.grid, height=height), volume.sequential

    def read(self, window: Window) -> Tile:
        return self._volume.read(window._replace(top=self._top + window.top))


class LabelsSlice(Labels):
    def __init__(self, volume: Labels, index: int, height: int) -> None:
        self._volume, self._top = volume, index * height
        self.grid, self.n_classes = replace(volume.grid, height=height), volume.n_classes

    def read(self, window: Window) -> np.ndarray:
        return self._volume.read(window._replace(top=self._top + window.top))


def slice_windows(window: Window, height: int) -> Iterator[tuple[int, Window]]:
    """The slices that a window of a volume meets, and where it lies in each."""
    for piece in Grid(window.bottom, window.right, height, window.right).pieces(window):
        yield piece.top // height, piece._replace(top=piece.top % height)


def with_margin(
    raster: Raster, window: Window, halo: int
) -> Iterator[tuple[Tile, tuple[slice, slice]]]:
    """A window with its neighbours, and where it lies among them, in parts from the top down."""
    if halo and raster.info.volume:
        for index, piece in slice_windows(window, raster.info.slice_height):
            yield from with_margin(RasterSlice(raster, index), piece, halo)
    else:
        n_parts = math.ceil(window.height * window.width * raster.info.n_bands / _VALUES_IN_A_PART)
        rows = math.ceil(window.height / (n_parts if halo and raster.random_access else 1))
        for top in range(window.top, window.bottom, rows):
            part = window._replace(top=top, height=min(rows, window.bottom - top))
            outer = raster.grid.grow(part, halo)
            yield raster.read(outer), part.within(outer)


def join_rows(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)
