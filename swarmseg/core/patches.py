"""Small squares spread over an image, for a fit that needs its pixels' neighbours.

Like a sample's pixels, they are chosen by their position, and do not depend on the tiles.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from swarmseg.core import parallel
from swarmseg.core.raster import Raster, Tile
from swarmseg.core.sampling import picks_in
from swarmseg.core.slices import slice_windows
from swarmseg.core.tiles import Grid, Window

Result = TypeVar("Result")

_SIDE = 16
_LEAST_SPACING = 3  # sides; nearer patches, with their margins, would cover the image
_PIXELS_FOR_A_READ = 2**15  # where patches lie closer, one read of them all is faster


class Patches(NamedTuple):
    """Some patches, each with its margin, one below another."""

    tile: Tile
    positions: np.ndarray  # (height, width): row * width + column in the image, or -1 in a margin


def patch_spacing(n_valid: int, count: float) -> int:
    """One patch in spacing ** 2 gives about `count` valid ones. At 1 they are the whole image."""
    spacing = round(math.sqrt(n_valid / count) / _SIDE)
    return spacing if spacing >= _LEAST_SPACING else 1


def map_patches(
    function: Callable[[Patches], Result], raster: Raster, spacing: int, halo: int
) -> list[Result]:
    """How the patches are grouped for the calls follows the tiles."""

    def visit(tile: Window) -> list[Result]:
        if spacing == 1:
            groups = [[window] for window in _by_slice(raster, tile)]
        else:
            groups = [list(_starting_in(raster, tile, spacing))]
        return [function(_read(raster, group, halo)) for group in groups if group]

    results = parallel.map_tasks(visit, raster.grid, in_order=raster.sequential)
    return [result for of_tile in results for result in of_tile]


def _by_slice(raster: Raster, window: Window) -> Iterator[Window]:
    height = raster.info.slice_height
    for index, piece in slice_windows(window, height):
        yield piece._replace(top=piece.top + index * height)


def _starting_in(raster: Raster, tile: Window, spacing: int) -> Iterator[Window]:
    top, left, bottom, right = (-(-at // _SIDE) for at in (*tile[:2], tile.bottom, tile.right))
    rows, columns = picks_in(Window(top, left, bottom - top, right - left), spacing)
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        square = raster.grid.grow(Window(row * _SIDE, column * _SIDE, _SIDE, _SIDE), 0)
        yield from _by_slice(raster, square) if raster.info.volume else [square]


def _read(raster: Raster, windows: list[Window], halo: int) -> Patches:
    """Whatever lies outside the image, or in another slice, is invalid."""
    info, outers = raster.info, [_grown(raster, window, halo) for window in windows]
    height = max(window.height for window in windows) + 2 * halo
    shape = len(windows) * height, max(window.width for window in windows) + 2 * halo
    pixels, valid, positions = None, np.zeros(shape, bool), np.full(shape, -1)
    for number, tile in enumerate(_read_each(raster, outers)):
        window = windows[number]
        frame = Window(window.top - halo - number * height, window.left - halo, *shape)
        pixels = np.zeros((info.n_bands, *shape), tile.pixels.dtype) if pixels is None else pixels
        place = outers[number].within(frame)
        pixels[:, *place], valid[place] = tile
        starts = np.arange(window.top, window.bottom)[:, None] * info.width
        positions[window.within(frame)] = starts + np.arange(window.left, window.right)
    return Patches(Tile(np.asarray(pixels), valid), positions)


def _grown(raster: Raster, window: Window, halo: int) -> Window:
    height = raster.info.slice_height
    start = window.top - window.top % height
    outer = Grid.square(height, raster.info.width, 1).grow(
        window._replace(top=window.top - start), halo
    )
    return outer._replace(top=outer.top + start)


def _read_each(raster: Raster, windows: list[Window]) -> Iterator[Tile]:
    top, left = min(each.top for each in windows), min(each.left for each in windows)
    bottom, right = max(each.bottom for each in windows), max(each.right for each in windows)
    box = Window(top, left, bottom - top, right - left)
    if raster.random_access and box.height * box.width > len(windows) * _PIXELS_FOR_A_READ:
        return map(raster.read, windows)
    pixels, valid = raster.read(box)
    return (Tile(pixels[:, *each.within(box)], valid[each.within(box)]) for each in windows)
