"""Reading a writer's window from a source that is cut into other tiles."""

from collections.abc import Callable

import numpy as np

from swarmseg.tiles import Grid, Window


def read_by_tiles(read: Callable[[Window], np.ndarray], grid: Grid, window: Window) -> np.ndarray:
    """Join the window's part of each tile, so that no read is larger than a tile of the grid.

    `read` gives arrays whose first two axes are the rows and the columns.
    """
    parts = [
        Window(top, left, height, width)
        for top, height in _cut(window.top, window.bottom, grid.tile_height)
        for left, width in _cut(window.left, window.right, grid.tile_width)
    ]
    first = read(parts[0])
    if len(parts) == 1:
        return first
    joined = np.empty((window.height, window.width, *first.shape[2:]), first.dtype)
    for part in parts:
        joined[part.within(window)] = first if part is parts[0] else read(part)
    return joined


def index_at(grid: Grid, row: int, column: int) -> int:
    """The index of the tile that holds a pixel."""
    return row // grid.tile_height * grid.n_columns + column // grid.tile_width


def _cut(start: int, stop: int, step: int) -> list[tuple[int, int]]:
    """The starts and lengths of the pieces that multiples of `step` cut a range into."""
    marks = range(start - start % step, stop, step)
    return [(max(mark, start), min(mark + step, stop) - max(mark, start)) for mark in marks]
