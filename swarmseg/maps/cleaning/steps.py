"""The spatial steps, in their order.

Between two steps the map is kept as a file for each block, so that any window is cheap to read.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.parallel import map_tasks
from swarmseg.core.raster import ArrayLabels, Labels, Raster, read_by_tiles
from swarmseg.core.slices import LabelsSlice, RasterSlice, join_rows, slice_windows
from swarmseg.core.tiles import Grid, Window
from swarmseg.maps.regions.absorption import Rule, settle_block, settle_rows
from swarmseg.maps.regions.parts import Part, block_grid

if TYPE_CHECKING:
    from swarmseg.settings import Settings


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
    from swarmseg.maps.cleaning.majority import MajorityLabels
    from swarmseg.maps.cleaning.rules import Merging, Sieve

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
