"""Regions and their borders as a graph, which shrinks as regions are joined."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from swarmseg.kernels.compiling import kernel
from swarmseg.maps.regions.connected import region_areas, sum_by_region


class RegionGraph(NamedTuple):
    """Regions count from 0 here: the region with id 1 in a map is the graph's first.

    Without bands it only matters which regions touch, and a pair may come more than once.
    """

    areas: np.ndarray  # (n,) int64
    sums: np.ndarray  # (n, n_bands) of the pixels' values
    classes: np.ndarray  # (n,)
    pairs: np.ndarray  # (n_borders, 2) int32: the regions on the two sides, the lower first
    borders: np.ndarray  # (n_borders, 2) float32: the length, and the summed steps in value across

    @classmethod
    def without_borders(cls, areas: np.ndarray, sums: np.ndarray) -> "RegionGraph":
        """For sums alone: no classes are recorded either."""
        classes = np.zeros(len(areas), np.uint16)
        return cls(areas, sums, classes, np.empty((0, 2), np.int32), np.empty((0, 2), np.float32))

    def joined(self, roots: np.ndarray) -> tuple["RegionGraph", np.ndarray]:
        """Join each region to its root, whose class stays. Also gives every region's new number."""
        is_root = roots == np.arange(len(roots), dtype=np.int32)
        numbers, kept = _ranks(is_root).take(roots), np.flatnonzero(is_root)
        areas, sums = np.zeros(len(kept), np.int64), np.zeros((len(kept), self.sums.shape[1]))
        _add_regions(numbers, self.areas, self.sums, areas, sums)
        pairs, borders = _filled(_renumber, len(self.pairs), numbers, self.pairs, self.borders)
        graph = RegionGraph(areas, sums, self.classes.take(kept), pairs, borders)
        return graph.without_repeats() if sums.size else graph, numbers

    def without_repeats(self) -> "RegionGraph":
        n = len(self.pairs)
        tables, order = np.zeros((3, len(self.areas) + 1), np.uint32), np.empty(n, np.uint32)
        pairs, borders = _filled(_add_repeats, n, self.pairs, self.borders, *tables, order)
        return self._replace(pairs=pairs, borders=borders)

    def only(self, kept: np.ndarray) -> "RegionGraph":
        """The regions of a mask, and the borders among them."""
        among = np.flatnonzero(kept.take(self.pairs[:, 0]) & kept.take(self.pairs[:, 1]))
        pairs, borders = _ranks(kept).take(self.pairs[among]), self.borders[among]
        graph = RegionGraph(self.areas[kept], self.sums[kept], self.classes[kept], pairs, borders)
        return graph.without_repeats()


def graph_of(
    ids: np.ndarray, n_regions: int, classes: np.ndarray, values: np.ndarray
) -> RegionGraph:
    """The graph of a numbered map with (n_bands, height, width) float32 values."""
    graph = RegionGraph(
        region_areas(ids, n_regions)[1:],
        sum_by_region(ids, n_regions, values)[1:],
        _classes_of_regions(ids.ravel(), n_regions, classes.ravel())[1:],
        *find_borders(ids, values, along_rows=True),
    )
    return graph.without_repeats() if len(values) else graph


def find_borders(
    ids: np.ndarray, values: np.ndarray, along_rows: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A pair and a border for each two pixels of different regions, one above the other.

    With `along_rows`, also for those that lie side by side.
    """
    columns = np.empty(ids.shape[1] + 1, np.uint32)
    return _filled(_find_borders, 2 * ids.size, ids, values, along_rows, columns)


def _filled(fill: Callable[..., int], most: int, *given: Any) -> tuple[np.ndarray, np.ndarray]:
    """The pairs and borders that a kernel writes. One that made arrays would compile slowly."""
    pairs, borders = np.empty((most, 2), np.int32), np.empty((most, 2), np.float32)
    n = fill(*given, pairs, borders)
    return pairs[:n], borders[:n]


@kernel
def _find_borders(
    ids: np.ndarray,
    values: np.ndarray,
    along_rows: bool,
    columns: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
) -> np.uint64:
    height, n = len(ids), np.uint64(0)
    for y in range(height):
        for down in range(0 if along_rows else 1, 2 if y + 1 < height else 1):
            here, there, n_columns = ids[y], ids[y + down, 1 - down :], 0
            for x in range(len(there)):
                columns[np.uint32(n_columns)] = x
                n_columns += (here[x] != there[x]) & (here[x] != 0) & (there[x] != 0)
            for column in range(n_columns):
                x, squared = columns[column], np.float32(0)
                for band in range(len(values)):
                    step = values[band, y, x] - values[band, y + down, x + 1 - down]
                    squared += step * step
                pairs[n, 0], pairs[n, 1] = min(here[x], there[x]) - 1, max(here[x], there[x]) - 1
                borders[n, 0], borders[n, 1] = 1, np.sqrt(squared)
                n += np.uint64(1)
    return n


def _ranks(mask: np.ndarray) -> np.ndarray:
    return np.cumsum(mask, dtype=np.int32) - np.int32(1)


@kernel
def _classes_of_regions(ids: np.ndarray, n_regions: int, classes: np.ndarray) -> np.ndarray:
    of_regions = np.zeros(n_regions + 1, np.uint16)
    for i in range(len(ids)):
        of_regions[np.uint32(ids[i])] = classes[i]
    return of_regions


@kernel
def _add_regions(
    numbers: np.ndarray,
    areas: np.ndarray,
    sums: np.ndarray,
    new_areas: np.ndarray,
    new_sums: np.ndarray,
) -> None:
    for region, number in enumerate(numbers):
        new_areas[number] += areas[region]
        for band in range(sums.shape[1]):
            new_sums[number, band] += sums[region, band]


@kernel
def _renumber(
    numbers: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    new_pairs: np.ndarray,
    new_borders: np.ndarray,
) -> np.uint64:
    """Borders that now lie inside a region are dropped."""
    n = np.uint64(0)
    for old in range(len(pairs)):
        first, second = numbers[np.uint32(pairs[old, 0])], numbers[np.uint32(pairs[old, 1])]
        new_pairs[n, 0], new_pairs[n, 1] = min(first, second), max(first, second)
        new_borders[n, 0], new_borders[n, 1] = borders[old, 0], borders[old, 1]
        n += np.uint64(first != second)
    return n


@kernel
def _add_repeats(
    pairs: np.ndarray,
    borders: np.ndarray,
    ends: np.ndarray,
    met_by: np.ndarray,
    place: np.ndarray,
    order: np.ndarray,
    new_pairs: np.ndarray,
    new_borders: np.ndarray,
) -> np.uint64:
    """Add up the borders of each pair. A counting sort by first region brings them together."""
    for old in range(len(pairs)):
        new_borders[old, 0] = new_borders[old, 1] = 0
        ends[np.uint32(pairs[old, 0] + 1)] += 1
    for region in range(len(ends) - 1):
        ends[region + 1] += ends[region]
    for old in range(len(pairs)):
        lower = np.uint32(pairs[old, 0])
        order[ends[lower]] = old
        ends[lower] += 1
    n = np.uint64(0)
    for border in order:
        first, second = pairs[border, 0], np.uint32(pairs[border, 1])
        is_new, known = met_by[second] != first + 1, np.uint64(place[second])
        new = n if is_new else known
        met_by[second], place[second] = first + 1, new
        n += np.uint64(is_new)
        new_pairs[new, 0], new_pairs[new, 1] = first, second
        new_borders[new, 0] += borders[border, 0]
        new_borders[new, 1] += borders[border, 1]
    return n
