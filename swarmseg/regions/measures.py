"""Areas and sums of whole regions, and numbers for them, on maps of any size."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from swarmseg.parallel import map_tasks
from swarmseg.raster import Labels
from swarmseg.regions.blocks import Rim, Seams, Sides, block_grid, pieces
from swarmseg.regions.connected import label_regions, region_areas, sum_by_region
from swarmseg.tiles import Grid, Window

Summary = TypeVar("Summary")


def summarise_regions(
    labels: Labels,
    measure: Callable[[Window, np.ndarray], np.ndarray],
    summarise: Callable[[np.ndarray, np.ndarray], Summary],
    n_bands: int = 1,
    title: str | None = None,
) -> Iterator[Summary]:
    """Show `summarise` every region once, whole, in batches, and yield what it returns.

    `measure(window, classes)` gives (m, height, width) values, for which it reads up to `n_bands`.
    `summarise(areas, sums)` gets (n,) pixel counts and (n, m) sums of those values; n may be 0.
    """
    grid = block_grid(labels, n_bands)

    def visit(window: Window) -> tuple[Summary, Rim, np.ndarray]:
        classes = labels.read(window)
        ids, n_regions = label_regions(classes)
        areas = region_areas(ids, n_regions)
        sums = sum_by_region(ids, n_regions, measure(window, classes))
        rim = _rim(ids, classes, window, grid)
        closed = np.delete(np.arange(1, n_regions + 1), rim.shared - 1)
        open_parts = np.column_stack([areas[rim.shared], sums[rim.shared]])
        return summarise(areas[closed], sums[closed]), rim, open_parts

    seams, parts = Seams(grid), []
    for summary, rim, open_parts in map_tasks(visit, grid, title):
        seams.add(rim)
        parts.append(open_parts)
        yield summary
    if seams.starts[-1]:
        roots = seams.roots()
        totals = np.stack([np.bincount(roots, column) for column in np.concatenate(parts).T], 1)
        totals = totals[totals[:, 0] > 0]
        yield summarise(totals[:, 0].astype(np.int64), totals[:, 1:])


class RegionIds:
    """A number for each region of a map: positive, but with gaps. Making it reads the map once."""

    def __init__(self, labels: Labels) -> None:
        self.labels, self.grid = labels, block_grid(labels)
        self._open_ids: list[np.ndarray] = []
        self._numbers: list[np.ndarray] = []
        seams, open_ids = Seams(self.grid), []
        for rim in map_tasks(self._find_rim, self.grid):
            seams.add(rim)
            open_ids.append(rim.shared)
        own_numbers = np.concatenate([self._first(i) + ids for i, ids in enumerate(open_ids)])
        self._open_ids = open_ids
        self._numbers = np.split(own_numbers[seams.roots()], seams.starts[1:-1])

    def read(self, window: Window) -> np.ndarray:
        """Int64 numbers, 0 where the map is 0. The windows of `grid` are the cheapest."""
        numbers = np.empty((window.height, window.width), np.int64)
        for index, piece in pieces(self.grid, window):
            ids, n_regions = label_regions(self.labels.read(self.grid[index]))
            table = self._first(index) + np.arange(n_regions + 1)
            table[0], table[self._open_ids[index]] = 0, self._numbers[index]
            numbers[piece.within(window)] = table[ids[piece.within(self.grid[index])]]
        return numbers

    def _first(self, index: int) -> np.int64:
        return np.int64(index * self.grid.tile_height * self.grid.tile_width)

    def _find_rim(self, window: Window) -> Rim:
        classes = self.labels.read(window)
        return _rim(label_regions(classes)[0], classes, window, self.grid)


def _rim(ids: np.ndarray, classes: np.ndarray, window: Window, grid: Grid) -> Rim:
    sides = Sides.of(ids, window, grid)
    return Rim(sides, Sides.of(classes, window, grid), sides.regions())
