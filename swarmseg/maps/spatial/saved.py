"""Maps between two steps, kept as a file for each block so that any window is cheap to read."""

from pathlib import Path

import numpy as np

from swarmseg.parallel import map_tasks
from swarmseg.raster import ArrayLabels, Labels
from swarmseg.regions.blocks import block_grid, pieces
from swarmseg.tiles import Grid, Window


class SavedLabels(Labels):
    """With `tables`, the blocks hold codes, and each block's table gives their classes."""

    def __init__(
        self, folder: Path, grid: Grid, n_classes: int, tables: list[np.ndarray] | None = None
    ) -> None:
        self.folder, self.grid, self.n_classes, self.tables = folder, grid, n_classes, tables

    def read(self, window: Window) -> np.ndarray:
        classes = np.empty((window.height, window.width), self.dtype)
        for index, piece in pieces(self.grid, window):
            block = np.load(self.folder / f"{index}.npy", mmap_mode="r")
            part = block[piece.within(self.grid[index])]
            classes[piece.within(window)] = self.tables[index].take(part) if self.tables else part
        return classes


def save_block(folder: Path, index: int, block: np.ndarray) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / f"{index}.npy", block)


def save_labels(labels: Labels, folder: Path) -> Labels:
    """Label every pixel once, for steps that read margins or blocks of their own."""
    grid = block_grid(labels)

    def label(window: Window) -> np.ndarray:
        classes = np.empty((window.height, window.width), labels.dtype)
        for _, piece in pieces(labels.grid, window):  # a block of many bands would not fit
            classes[piece.within(window)] = labels.read(piece)
        return classes

    def save(index: int) -> None:
        save_block(folder, index, label(grid[index]))

    if len(grid) == 1:
        return ArrayLabels(label(grid.whole), labels.n_classes)
    list(map_tasks(save, range(len(grid)), "Labelling"))
    return SavedLabels(folder, grid, labels.n_classes)
