"""Regions and their borders as a graph, which shrinks as regions are joined."""

from typing import NamedTuple

import numpy as np

from swarmseg.kernels.compiling import kernel
from swarmseg.regions.connected import region_areas, sum_by_region


class RegionGraph(NamedTuple):
    """Regions count from 0 here: the region with id 1 in a map is the graph's first."""

    areas: np.ndarray  # (n,) int64
    sums: np.ndarray  # (n, n_bands) of the pixels' values
    classes: np.ndarray  # (n,)
    pairs: np.ndarray  # (n_borders, 2) int32: the regions on the two sides
    borders: np.ndarray  # (n_borders, 2) float32: the length, and the summed steps in value across

    def joined(self, roots: np.ndarray) -> tuple["RegionGraph", np.ndarray]:
        """Join each region to its root, whose class stays. Also gives every region's new number."""
        is_root = roots == np.arange(len(roots), dtype=np.int32)
        numbers, kept = _ranks(is_root).take(roots), np.flatnonzero(is_root)
        areas, sums = np.zeros(len(kept), np.int64), np.zeros((len(kept), self.sums.shape[1]))
        _add_regions(numbers, self.areas, self.sums, areas, sums)
        borders = _add_borders(numbers, len(kept), self.pairs, self.borders)
        return RegionGraph(areas, sums, self.classes.take(kept), *borders), numbers

    def only(self, kept: np.ndarray) -> "RegionGraph":
        """The regions of a mask, and the borders among them."""
        among = kept.take(self.pairs[:, 0]) & kept.take(self.pairs[:, 1])
        pairs, borders = _ranks(kept).take(self.pairs[among]), self.borders[among]
        return RegionGraph(self.areas[kept], self.sums[kept], self.classes[kept], pairs, borders)


def graph_of(
    ids: np.ndarray, n_regions: int, classes: np.ndarray, values: np.ndarray
) -> RegionGraph:
    """The graph of a numbered map with (n_bands, height, width) float32 values."""
    region_classes = np.zeros(n_regions + 1, np.uint16)
    region_classes[ids] = classes
    pairs, borders = find_borders(ids, values, along_rows=True)
    return RegionGraph(
        region_areas(ids, n_regions)[1:],
        sum_by_region(ids, n_regions, values)[1:],
        region_classes[1:],
        *_add_borders(np.arange(n_regions, dtype=np.int32), n_regions, pairs, borders),
    )


@kernel
def find_borders(
    ids: np.ndarray, values: np.ndarray, along_rows: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A pair and a border for each two pixels of different regions, one above the other.

    With `along_rows`, also for those that lie side by side.
    """
    height, width = ids.shape
    pairs = np.empty((2 * ids.size, 2), np.int32)
    borders = np.empty((2 * ids.size, 2), np.float32)
    columns, n = np.empty(width + 1, np.uint32), 0
    for y in range(height):
        for down in range(0 if along_rows else 1, 2 if y + 1 < height else 1):
            here, there, n_columns = ids[y], ids[y + down, 1 - down :], 0
            for x in range(len(there)):
                columns[np.uint32(n_columns)] = x
                n_columns += (here[x] != there[x]) & (here[x] != 0) & (there[x] != 0)
            for x in columns[:n_columns]:
                squared = np.float32(0)
                for band in range(len(values)):
                    squared += (values[band, y, x] - values[band, y + down, x + 1 - down]) ** 2
                pairs[n, 0], pairs[n, 1] = here[x] - 1, there[x] - 1
                borders[n, 0], borders[n, 1] = 1, np.sqrt(squared)
                n += 1
    return pairs[:n], borders[:n]


def _ranks(mask: np.ndarray) -> np.ndarray:
    return np.cumsum(mask, dtype=np.int32) - np.int32(1)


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
def _add_borders(
    numbers: np.ndarray, n_regions: int, pairs: np.ndarray, borders: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Renumber the pairs, drop those inside a region, and add up those that repeat.

    A counting sort by the lower region brings the repeats together.
    """
    ends = np.zeros(n_regions + 2, np.uint32)
    for old in range(len(pairs)):
        first, second = numbers[pairs[old, 0]], numbers[pairs[old, 1]]
        ends[(min(first, second) if first != second else n_regions) + 1] += 1
    for region in range(n_regions):
        ends[region + 1] += ends[region]
    order, n_kept = np.empty(len(pairs), np.uint32), ends[n_regions]
    for old in range(len(pairs)):
        first, second = numbers[pairs[old, 0]], numbers[pairs[old, 1]]
        lower = min(first, second) if first != second else n_regions
        order[ends[lower]] = old
        ends[lower] += 1
    new_pairs, new_borders = np.empty((n_kept, 2), np.int32), np.zeros((n_kept, 2), np.float32)
    met_by, place, n = np.zeros(n_regions, np.int32), np.zeros(n_regions, np.uint32), 0
    for old in order[:n_kept]:
        first, second = numbers[pairs[old, 0]], numbers[pairs[old, 1]]
        lower, higher = min(first, second), max(first, second)
        is_new = met_by[higher] != lower + 1
        new = n if is_new else np.int64(place[higher])
        met_by[higher], place[higher] = lower + 1, new
        n += is_new
        new_pairs[new, 0], new_pairs[new, 1] = lower, higher
        new_borders[new, 0] += borders[old, 0]
        new_borders[new, 1] += borders[old, 1]
    return new_pairs[:n], new_borders[:n]
