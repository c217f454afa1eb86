"""An image and a map at any zoom. What a tile costs does not grow with the image."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from threading import Lock

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Labels, Raster, RasterInfo, Tile
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.store.overview import STEP, Overview
from swarmseg.metrics.sheets import spread
from swarmseg.report.pictures import coloured, stretch_limits

TILE = 256  # as in the page's script
_KEPT_WINDOWS = 16
_GLANCED_SLICES = 5
_GLANCED_SIDE = 128

Picks = tuple[range, range]  # rows and columns


def tile_picks(info: RasterInfo, slice_index: int, level: int, x: int, y: int) -> Picks:
    """The pixels of a tile, which at level n are every 2**n-th."""
    step, height = 2 ** min(level, 32), info.slice_height
    rows = range(info.height)[slice_index * height :][:height][::step][y * TILE :][:TILE]
    columns = range(info.width)[::step][x * TILE :][:TILE]
    if not rows or not columns:
        raise InputError("That lies outside the image.")
    return rows, columns


def glance(info: RasterInfo) -> list[Picks]:
    """A few thousand pixels, spread over the image or over some of a volume's slices."""
    height, depth = info.slice_height, info.height // info.slice_height
    step = 2 ** (max(height, info.width) // (2 * _GLANCED_SIDE)).bit_length()
    tops = (index * height for index in spread(depth, min(depth, _GLANCED_SLICES)))
    return [(range(top, top + height, step), range(0, info.width, step)) for top in tops]


class ImagePixels:
    def __init__(self, info: RasterInfo, open_raster: Callable[[], Raster], overview: Overview):
        self.info, self._overview = info, overview
        self.raster = lru_cache(1)(open_raster)
        # Neighbouring tiles share the windows in which the image is stored.
        self._window = lru_cache(_KEPT_WINDOWS)(self._read_window)
        self._limits = lru_cache(1)(self._find_limits)
        self._reading, self._stretching = Lock(), Lock()

    def read(self, picks: Picks, bands: Sequence[int]) -> Tile:
        if picks[0].step >= STEP and self._overview.is_needed and self._overview.path.exists():
            pixels, valid = self._overview.read(*picks)
            return Tile(pixels[list(bands)], valid)
        shape = len(picks[0]), len(picks[1])
        pixels, valid = np.empty((len(bands), *shape), self.info.dtype), np.empty(shape, bool)
        with self._reading:
            for index, source, target in _parts(self.raster().grid, picks):
                tile = self._window(index)
                pixels[:, *target] = tile.pixels[:, *source][list(bands)]
                valid[target] = tile.valid[source]
        return Tile(pixels, valid)

    def colours(self, picks: Picks, bands: list[int]) -> np.ndarray:
        """(height, width, 4), with these three bands as red, green and blue. Nodata is clear."""
        info = self.info
        shown = replace(
            info,
            band_names=[info.band_names[band] for band in bands],
            gain=[info.gain[band] for band in bands],
            offset=[info.offset[band] for band in bands],
            rgb=[0, 1, 2],
        )
        with self._stretching:
            limits = self._limits()[:, bands]
        pixels, valid = self.read(picks, bands)
        colours = coloured(np.where(valid, pixels, 0), shown, limits)
        return np.dstack([colours, valid * np.uint8(255)])

    def _read_window(self, index: int) -> Tile:
        return self.raster().read(self.raster().grid[index])

    def _find_limits(self) -> np.ndarray:
        tiles = [self.read(picks, range(self.info.n_bands)) for picks in glance(self.info)]
        pixels, valid = zip(*tiles, strict=True)
        return stretch_limits(Tile(np.concatenate(pixels, 1), np.concatenate(valid)), self.info)


class Thinned(Raster):
    """Every so many pixels of an image or of one slice, as an image of their own."""

    def __init__(self, image: ImagePixels, slice_index: int, step: int) -> None:
        info, self._image = image.info, image
        self._rows = range(info.height)[slice_index * info.slice_height :][
            : info.slice_height : step
        ]
        self._columns = range(0, info.width, step)
        self.info = replace(info, height=len(self._rows), width=len(self._columns), volume=None)
        self.grid = Grid.square(self.info.height, self.info.width, TILE)

    def read(self, window: Window) -> Tile:
        down, across = window.slices
        return self._image.read((self._rows[down], self._columns[across]), range(self.info.n_bands))


class MapPixels:
    def __init__(self, levels: Sequence[Labels]) -> None:
        """The map, then any overviews, each with every second pixel of the one before."""
        self._levels = levels

    def read(self, picks: Picks) -> np.ndarray:
        depth = min(picks[0].step.bit_length(), len(self._levels)) - 1
        level = self._levels[depth]
        rows, columns = (
            range(each.start >> depth, (each[-1] >> depth) + 1, each.step >> depth)
            for each in picks
        )
        labels = np.empty((len(rows), len(columns)), "<u2")
        for index, source, target in _parts(level.grid, (rows, columns)):
            down, across = source
            whole = level.grid[index]
            top, left = whole.top + down.start, whole.left + across.start
            window = Window(top, left, down.stop - down.start, across.stop - across.start)
            labels[target] = level.read(window)[:: down.step, :: across.step]
        return labels


def _parts(grid: Grid, picks: Picks) -> list[tuple[int, tuple[slice, ...], tuple[slice, ...]]]:
    """Each window that holds some of the picks: its index, and where they lie in it and go."""
    return [
        (row * grid.n_columns + column, (down, across), (to_rows, to_columns))
        for row, down, to_rows in _cut(picks[0], grid.tile_height)
        for column, across, to_columns in _cut(picks[1], grid.tile_width)
    ]


def _cut(picks: range, side: int) -> Iterator[tuple[int, slice, slice]]:
    first = 0
    while first < len(picks):
        number, start = divmod(picks[first], side)
        inside = range(start, side, picks.step)[: len(picks) - first]
        yield number, slice(start, inside[-1] + 1, picks.step), slice(first, first + len(inside))
        first += len(inside)
