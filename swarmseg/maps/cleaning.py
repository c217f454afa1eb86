"""Cleaning a class map: a majority filter, merging of similar regions, and a sieve.

Between two steps the map is kept as a file for each block, so that any window is cheap to read.
"""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.parallel import map_tasks
from swarmseg.core.raster import ArrayLabels, Labels, Raster, read_by_tiles
from swarmseg.core.slices import LabelsSlice, RasterSlice, join_rows, slice_windows
from swarmseg.core.tiles import Grid, Window
from swarmseg.kernels.compiling import kernel
from swarmseg.kernels.pixels import label_values
from swarmseg.maps.regions.absorption import Rule, guest_and_host, settle_block, settle_rows
from swarmseg.maps.regions.graph import RegionGraph
from swarmseg.maps.regions.parts import Part, block_grid
from swarmseg.model.features.derived import band_in_units

if TYPE_CHECKING:
    from swarmseg.settings import Settings

# The limit rises by rounds, which comes close to always taking the cheapest border next.
_SHARES_OF_LIMIT = 2.0 ** np.arange(-8, 1)
_RARE = 0.1  # of an equal share of the pixels
_MOST_STRETCHED = 2  # times the spread of the classes that are not rare


def clean_map(
    labels: Labels,
    space: Raster,
    centres: np.ndarray,
    settings: "Settings",
    scratch: Path,
    shares: np.ndarray | None = None,
) -> Labels:
    """The map after the steps that the settings ask for, or `labels` itself if there are none.

    `centres` is (n_classes, n_bands), in the units of `space`, and `shares` are their parts of the
    pixels. The answer may read files in the folder `scratch`, which the caller removes afterwards.
    """
    steps_asked = settings.majority > 1 or settings.merge or settings.sieve > 1
    if not steps_asked or labels.n_classes == 1:
        return labels

    if space.info.volume:

        def clean(labels: Labels, space: Raster, scratch: Path) -> Labels:
            return clean_map(labels, space, centres, settings, scratch, shares)

        return CleanedSlices(labels, space, clean, scratch)
    if settings.majority > 1:
        labels = MajorityLabels(save_labels(labels, scratch / "labelled"), settings.majority)
    if settings.merge:
        labels = absorb_regions(
            labels, Merging(settings.merge, space, centres, shares), scratch / "merged"
        )
    if settings.sieve > 1:
        labels = absorb_regions(labels, Sieve(settings.sieve, labels.n_classes), scratch / "sieved")
    return labels


class SavedLabels(Labels):
    """With `tables`, the blocks hold codes, and each block's table gives their classes."""

    def __init__(
        self, folder: Path, grid: Grid, n_classes: int, tables: list[np.ndarray] | None = None
    ) -> None:
        self.folder, self.grid, self.n_classes, self.tables = folder, grid, n_classes, tables

    def read(self, window: Window) -> np.ndarray:
        return read_by_tiles(self._read_in_block, self.grid, window)

    def _read_in_block(self, window: Window) -> np.ndarray:
        index = self.grid.index_at(window.top, window.left)
        part = np.load(self.folder / f"{index}.npy", mmap_mode="r")[window.within(self.grid[index])]
        return np.array(self.tables[index].take(part) if self.tables else part, self.dtype)


def save_labels(labels: Labels, folder: Path) -> Labels:
    """Label every pixel once, for a step that reads each tile with a margin."""
    grid = block_grid(labels)
    if len(grid) == 1:
        return ArrayLabels(read_by_tiles(labels.read, labels.grid, grid.whole), labels.n_classes)

    def save(index: int) -> None:
        np.save(folder / f"{index}.npy", read_by_tiles(labels.read, labels.grid, grid[index]))

    folder.mkdir(parents=True, exist_ok=True)
    list(map_tasks(save, range(len(grid)), "Labelling"))
    return SavedLabels(folder, grid, labels.n_classes)


def absorb_regions(labels: Labels, rule: Rule, folder: Path) -> Labels:
    """The map after its regions have absorbed each other by a rule."""
    # In speckle nearly every pixel is a region, and the graph then weighs as much as this.
    grid = block_grid(labels, n_bands=8 + 2 * rule.n_bands)

    def settle(window: Window) -> tuple[np.ndarray, Part]:
        return settle_block(read_by_tiles(labels.read, labels.grid, window), window, grid, rule)

    def save(index: int) -> Part:
        codes, undecided = settle(grid[index])
        np.save(folder / f"{index}.npy", codes)
        return undecided

    if len(grid) == 1:
        return ArrayLabels(settle(grid.whole)[0], labels.n_classes)
    folder.mkdir(parents=True, exist_ok=True)
    tables = settle_rows(map_tasks(save, range(len(grid)), "Joining regions"), grid, rule)
    return SavedLabels(folder, grid, labels.n_classes, tables)


class CleanedSlices(Labels):
    """`clean` takes a slice's labels, its space and a scratch folder. Its maps are kept on disk."""

    def __init__(
        self,
        labels: Labels,
        space: Raster,
        clean: Callable[[Labels, Raster, Path], Labels],
        folder: Path,
    ) -> None:
        self.grid, self.n_classes = labels.grid, labels.n_classes
        self._folder, self._height = folder, space.info.slice_height
        height = self._height

        def save(index: int) -> None:
            scratch = folder / str(index)
            cleaned = clean(LabelsSlice(labels, index, height), RasterSlice(space, index), scratch)
            path, shape = folder / f"{index}.npy", (height, labels.grid.width)
            np.lib.format.open_memmap(path, "w+", labels.dtype, shape)
            for window in cleaned.grid:  # mapped anew each time, so that pages do not pile up
                np.load(path, "r+")[window.slices] = cleaned.read(window)
            shutil.rmtree(scratch, ignore_errors=True)

        folder.mkdir(parents=True, exist_ok=True)
        list(map_tasks(save, range(space.info.depth), "Cleaning slices"))

    def read(self, window: Window) -> np.ndarray:
        return join_rows(
            [
                np.array(np.load(self._folder / f"{index}.npy", "r")[piece.slices])
                for index, piece in slice_windows(window, self._height)
            ]
        )


class MajorityLabels(Labels):
    """Each pixel gets the commonest class in its window. Invalid pixels neither vote nor change.

    A tie keeps the pixel's own class if that is among the winners, and else takes the lowest.
    """

    def __init__(self, source: Labels, size: int) -> None:
        self.source, self.size = source, size
        self.grid, self.n_classes = source.grid, source.n_classes

    def read(self, window: Window) -> np.ndarray:
        outer = self.grid.grow(window, self.size // 2)
        padded = np.pad(self.source.read(outer), self.size // 2)
        return np.ascontiguousarray(_vote(padded, self.size, self.n_classes)[window.within(outer)])


@kernel
def _vote(padded: np.ndarray, size: int, n_classes: int) -> np.ndarray:
    """Votes are counted in bytes, a row at a time, so `size` is at most 15."""
    height, width = padded.shape[0] - size + 1, padded.shape[1] - size + 1
    winners = np.zeros((height, width), padded.dtype)
    in_columns = np.zeros((n_classes + 1, padded.shape[1]), np.uint8)  # within the window's rows
    last_row = np.full(n_classes + 1, -1)  # in which each class was seen
    votes, most = np.empty(width, np.uint8), np.empty(width, np.uint8)
    for y in range(1 - size, height):
        for x, label in enumerate(padded[y + size - 1]):
            in_columns[label, x] += 1
            last_row[label] = y + size - 1
        if y < 0:
            continue
        own, winner = padded[y + size // 2, size // 2 :], winners[y]
        most.fill(0)
        for label in range(1, n_classes + 1):
            if last_row[label] < y:
                continue
            votes.fill(0)
            for dx in range(size):
                column = in_columns[label, dx:]
                for x in range(width):
                    votes[x] += column[x]
            for x in range(width):
                wins = (votes[x] > most[x]) | ((votes[x] == most[x]) & (own[x] == label))
                winner[x] = label if wins & (own[x] != 0) else winner[x]
                most[x] = max(most[x], votes[x])
        for x, label in enumerate(padded[y]):
            in_columns[label, x] -= 1
    return winners


class Merging(Rule):
    """Two regions merge if difference * step * size^1.5 / border length is at most `strength`.

    The difference is between their means, and the step is the mean one across their border: a sky
    that fades has the first without the second. Both are measured in the spread of the centres.
    Size is a * b / (a + b) for areas a and b, as in Ward's method. A region ends in the class
    whose centre is nearest to its mean.
    """

    chains = False  # a region's costs are stale once it has grown

    def __init__(
        self, strength: float, space: Raster, centres: np.ndarray, shares: np.ndarray | None = None
    ) -> None:
        self.space, self.limits = space, (strength * _SHARES_OF_LIMIT).tolist()
        self.n_classes, self.n_bands = centres.shape
        middle, spread = centres.mean(axis=0), _spread(centres, shares)
        self.centres = (centres - middle) / spread
        gain, offset = np.divide(space.info.gain, spread), (space.info.offset - middle) / spread
        self.info = replace(space.info, gain=gain.tolist(), offset=offset.tolist())

    def values(self, window: Window) -> np.ndarray:
        values = np.empty((self.n_bands, window.height, window.width), np.float32)
        for piece in self.space.grid.pieces(window):  # its source may have many more bands
            tile = self.space.read(piece)
            for band in range(self.n_bands):
                values[band][piece.within(window)] = band_in_units(tile, self.info, band)
        return values

    def costs(self, graph: RegionGraph, is_open: np.ndarray) -> np.ndarray:
        return _merging_costs(graph.areas, is_open, graph.pairs, graph.borders, _means(graph))

    def classes(self, graph: RegionGraph) -> np.ndarray:
        return label_values(_means(graph).T.copy(), self.centres)  # in the order compiled already


def _spread(centres: np.ndarray, shares: np.ndarray | None) -> float:
    """Return the spread of the centres, limited so that a rare, far class cannot inflate it."""
    spread = np.sqrt(centres.var(axis=0).sum())
    common = centres if shares is None else centres[shares >= _RARE / len(shares)]
    return min(spread, _MOST_STRETCHED * np.sqrt(common.var(axis=0).sum()) or spread)


def _means(graph: RegionGraph) -> np.ndarray:
    return (graph.sums / graph.areas[:, None]).astype(np.float32)


@kernel
def _merging_costs(
    areas: np.ndarray,
    is_open: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:
    costs = np.empty(len(pairs))
    for border in range(len(pairs)):
        guest, host = guest_and_host(areas, is_open, pairs[border])
        squared = np.float32(0)
        for band in range(means.shape[1]):
            squared += (means[guest, band] - means[host, band]) ** 2
        # An open host may be a sliver of something huge, so it is priced as that.
        size = areas[guest] / (1.0 if is_open[host] else 1 + areas[guest] / areas[host])
        length, steps = borders[border, 0], borders[border, 1]
        costs[border] = np.sqrt(squared * size) * size * steps / (length * length)
    return costs


class Sieve(Rule):
    """A region under `least_area` pixels joins its largest valid neighbour, if it has one."""

    n_bands, limits, chains = 0, (0.0,), True

    def __init__(self, least_area: int, n_classes: int) -> None:
        self.least_area, self.n_classes = least_area, n_classes

    def values(self, window: Window) -> np.ndarray:
        return np.empty((0, window.height, window.width), np.float32)

    def costs(self, graph: RegionGraph, is_open: np.ndarray) -> np.ndarray:
        return _sieve_costs(graph.areas, is_open, graph.pairs, self.least_area)

    def classes(self, graph: RegionGraph) -> np.ndarray:
        return graph.classes


@kernel
def _sieve_costs(
    areas: np.ndarray, is_open: np.ndarray, pairs: np.ndarray, least: int
) -> np.ndarray:
    costs = np.empty(len(pairs))
    for border in range(len(pairs)):
        guest, host = guest_and_host(areas, is_open, pairs[border])
        costs[border] = -areas[host] if areas[guest] < least else np.inf
    return costs
