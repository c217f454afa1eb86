"""The fixed grid on which regions are found, and what its blocks tell each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarmseg.raster import Labels
from swarmseg.regions.connected import join_pairs
from swarmseg.tiles import Grid, Window, default_side


def block_grid(labels: Labels, n_bands: int = 1) -> Grid:
    """Blocks in which this many bands fit, whatever the map's own tiles are."""
    return Grid.square(labels.grid.height, labels.grid.width, default_side(n_bands))


def pieces(grid: Grid, window: Window) -> Iterator[tuple[int, Window]]:
    """The index of each tile that a window overlaps, and the part that they share."""
    rows = range(window.top // grid.tile_height, (window.bottom - 1) // grid.tile_height + 1)
    columns = range(window.left // grid.tile_width, (window.right - 1) // grid.tile_width + 1)
    for index in (row * grid.n_columns + column for row in rows for column in columns):
        tile = grid[index]
        top, left = max(tile.top, window.top), max(tile.left, window.left)
        bottom, right = min(tile.bottom, window.bottom), min(tile.right, window.right)
        yield index, Window(top, left, bottom - top, right - left)


class Sides(NamedTuple):
    """The values along a block's four sides. A side that is the image's edge is empty."""

    top: np.ndarray
    bottom: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, block: np.ndarray, window: Window, grid: Grid) -> "Sides":
        """Of an array whose last two axes are the window's rows and columns."""
        lines = block[..., 0, :], block[..., -1, :], block[..., 0], block[..., -1]
        beyond = window.top, grid.height - window.bottom, window.left, grid.width - window.right
        kept = (line if more else line[..., :0] for line, more in zip(lines, beyond, strict=True))
        return cls(*(line.copy() for line in kept))

    def regions(self) -> np.ndarray:
        """The sorted ids on these sides: the open regions, which may go on in another block."""
        ids = np.unique(np.concatenate(self))
        return ids[ids > 0]


class Rim(NamedTuple):
    """What a block's neighbours need to know of it."""

    ids: Sides
    classes: Sides
    shared: np.ndarray  # the sorted ids of the regions that the block hands on: all open ones


@dataclass
class Seams:
    """Numbers the regions that blocks hand on from 0, in order, and finds those that touch.

    Give `add` every block, row by row. It keeps only the last row's rims.
    """

    grid: Grid

    def __post_init__(self) -> None:
        self.starts = [0]  # the number of each block's first region, and then the total
        self._rims: dict[int, Rim] = {}
        self._same = [np.empty((2, 0), np.int32)]

    def add(self, rim: Rim) -> None:
        index = len(self.starts) - 1
        self.starts.append(self.starts[-1] + len(rim.shared))
        self._rims[index] = rim
        if index % self.grid.n_columns:
            self._join(index - 1, "right", index, "left")
        if index >= self.grid.n_columns:
            self._join(index - self.grid.n_columns, "bottom", index, "top")
            del self._rims[index - self.grid.n_columns]

    def roots(self) -> np.ndarray:
        """For each number, the lowest one that is part of the same region."""
        return join_pairs(self.starts[-1], np.concatenate(self._same, axis=1))

    def _join(self, first: int, first_side: str, second: int, second_side: str) -> None:
        numbers, classes = np.stack(
            [self._side(first, first_side), self._side(second, second_side)], 1
        )
        same = (classes[0] == classes[1]) & (classes[0] > 0)
        same[1:] &= (numbers[:, 1:] != numbers[:, :-1]).any(axis=0) | ~same[:-1]
        self._same.append(numbers[:, same].astype(np.int32))

    def _side(self, index: int, side: str) -> np.ndarray:
        rim = self._rims[index]
        numbers = self.starts[index] + np.searchsorted(rim.shared, getattr(rim.ids, side))
        return np.stack([numbers, getattr(rim.classes, side)])
