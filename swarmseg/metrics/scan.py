"""One pass over an image that feeds many tallies, so that each tile is read once.

Of a huge image, a score that is a mean over positions comes from a sample of windows. The windows
depend on the image's size alone, so an estimate is the same for any tile size.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from swarmseg.core.parallel import map_tasks
from swarmseg.core.raster import Tile
from swarmseg.core.sampling import hashed
from swarmseg.core.tiles import Grid, Window
from swarmseg.kernels.blocks import readable
from swarmseg.metrics.case import Case, Scores
from swarmseg.model.features.derived import Rescaled

Part = tuple[Any, np.ndarray]  # an index into a tally's total, and what to add there

EXACT_UP_TO_PIXELS = 8_000_000
_SIDE = 32  # divides every default tile side, so a window seldom needs a second tile
_MOST_VALUES = 2**24
_MOST_WINDOWS = 4096
_FEWEST_WINDOWS = 512
_FEWEST_POSITIONS = 32  # for each window, on average
_STRIP_ROWS, _MOST_STRIP_SPACING = 8, 32


class Piece:
    """A window of a case, with a margin around it. Each layer is read when first needed."""

    def __init__(self, case: Case, window: Window, halo: int = 0) -> None:
        self.case, self.window = case, window
        self.outer = case.raster.grid.grow(window, halo)
        self._strips: dict[int, list[Piece]] = {}

    @cached_property
    def outer_tile(self) -> Tile:
        return self.case.raster.read(self.outer)

    @cached_property
    def outer_labels(self) -> np.ndarray:
        return self.case.labels.read(self.outer)

    @cached_property
    def tile(self) -> Tile:
        rows, columns = self.window.within(self.outer)
        pixels, valid = self.outer_tile
        return Tile(np.ascontiguousarray(pixels[:, rows, columns]), valid[rows, columns])

    @cached_property
    def labels(self) -> np.ndarray:
        return np.ascontiguousarray(self.outer_labels[self.window.within(self.outer)])

    @cached_property
    def space_tile(self) -> Tile:
        return self.case.space.read(self.window) if _is_derived(self.case) else self.tile

    def strips(self, one_in: int) -> list["Piece"]:
        """The parts in one of every so many strips across the image, at hashed places."""
        if one_in == 1:
            return [self]
        if one_in not in self._strips:
            window, period = self.window, _STRIP_ROWS * one_in
            runs = np.arange(window.top // period, (window.bottom - 1) // period + 1)
            tops = runs * period + hashed(runs) % one_in * _STRIP_ROWS
            edges = np.add.outer(tops, [0, _STRIP_ROWS]).clip(window.top, window.bottom).tolist()
            strips = (window._replace(top=a, height=b - a) for a, b in edges if b > a)
            self._strips[one_in] = [Piece(self.case, strip) for strip in strips]
        return self._strips[one_in]


def _is_derived(case: Case) -> bool:
    """Whether the features must be worked out, and are not just the bands in other units."""
    space = case.space
    return (space.source if isinstance(space, Rescaled) else space) is not case.raster


def strip_spacing(case: Case, exact: bool) -> int:
    """One in how many strips gets its features. Deriving them all costs half as much as the map."""
    if exact or not (case.sample and _is_derived(case)):
        return 1
    return min(max(2 * case.sample.n_valid // EXACT_UP_TO_PIXELS, 1), _MOST_STRIP_SPACING)


class Tally(ABC):
    """An array that the tiles add up. It travels to the workers, so it holds no total itself."""

    def __init__(self, case: Case) -> None:
        self.case = case

    @property
    def halo(self) -> int:
        return 0

    @abstractmethod
    def zeros(self) -> np.ndarray: ...

    @abstractmethod
    def measure(self, piece: Piece) -> list[Part]: ...


class Scorer(Tally):
    """A tally whose total gives scores."""

    estimated = False

    @abstractmethod
    def scores(self, total: np.ndarray) -> Scores: ...


def scan(case: Case, tallies: Sequence[Tally], title: str) -> dict[Tally, np.ndarray]:
    """Each tally's total over the image."""
    halo = max(tally.halo for tally in tallies)

    def measure(window: Window) -> list[list[Part]]:
        piece = Piece(case, window, halo)
        return [tally.measure(piece) for tally in tallies]

    totals = {tally: tally.zeros() for tally in tallies}
    for measured in map_tasks(measure, case.raster.grid, title):
        for total, parts in zip(totals.values(), measured, strict=True):
            for index, part in parts:
                total[index] += part
    return totals


def for_kernel(array: np.ndarray) -> np.ndarray:
    """A packed, read-only view, so that a kernel is compiled once for each number type."""
    return readable(np.ascontiguousarray(array))


class MeanScorer(Scorer):
    """Totals are a sum for each of `names`, then the number of positions."""

    names: tuple[str, ...]

    def __init__(self, case: Case, exact: bool) -> None:
        super().__init__(case)
        info = case.raster.info
        self.estimated = not exact and info.height * info.width > EXACT_UP_TO_PIXELS
        if self.estimated:
            self.tops, self.lefts = _corners(info.height, info.width, info.n_bands)

    @abstractmethod
    def sum_over(self, piece: Piece, windows: Sequence[Window] | None) -> list[float]:
        """The totals of some windows inside the piece, or of the whole of it."""

    def zeros(self) -> np.ndarray:
        return np.zeros(len(self.names) + 1)

    def measure(self, piece: Piece) -> list[Part]:
        if not self.estimated:
            return [(..., np.array(self.sum_over(piece, None)))]
        windows = self._starting_in(piece.window)
        if not windows:
            return []
        return [(..., np.array(self.sum_over(_covering(piece, windows), windows)))]

    def scores(self, total: np.ndarray) -> Scores:
        if self.estimated and total[-1] < _FEWEST_POSITIONS * len(self.tops):
            # Nearly all of the image is nodata: too little was sampled, and all of it is cheap.
            self.estimated = False
            total = scan(self.case, [self], "Scoring a sparse image")[self]
        count = total[-1]
        return {name: total[i] / count if count else None for i, name in enumerate(self.names)}

    def _starting_in(self, tile: Window) -> list[Window]:
        grid = self.case.raster.grid
        inside = (self.tops >= tile.top) & (self.tops < tile.bottom)
        inside &= (self.lefts >= tile.left) & (self.lefts < tile.right)
        corners = zip(self.tops[inside].tolist(), self.lefts[inside].tolist(), strict=True)
        return [grid.grow(Window(top, left, _SIDE, _SIDE), 0) for top, left in corners]


def side_by_side(array: np.ndarray, piece: Piece, windows: Sequence[Window]) -> np.ndarray:
    """Windows of one of a piece's layers in a row, each followed by a column of zeros."""
    row = np.zeros((*array.shape[:-2], _SIDE, len(windows), _SIDE + 1), array.dtype)
    for place, window in enumerate(windows):
        rows, columns = window.within(piece.window)
        row[..., : window.height, place, : window.width] = array[..., rows, columns]
    return row.reshape(*row.shape[:-2], -1)


def _corners(height: int, width: int, n_bands: int) -> tuple[np.ndarray, np.ndarray]:
    """One square from each of many equal runs of the image's squares."""
    squares = Grid.square(height, width, _SIDE)
    wanted = max(min(_MOST_VALUES // (_SIDE**2 * n_bands), _MOST_WINDOWS), _FEWEST_WINDOWS)
    count = min(wanted, len(squares))
    edges = np.arange(count + 1) * len(squares) // count
    picks = np.random.default_rng(0).integers(edges[:-1], edges[1:])
    rows, columns = np.divmod(picks, squares.n_columns)
    return rows * _SIDE, columns * _SIDE


def _covering(piece: Piece, windows: Sequence[Window]) -> Piece:
    """The piece, or a larger one if a window reaches past it."""
    tile = piece.window
    bottom, right = max(w.bottom for w in windows), max(w.right for w in windows)
    if bottom <= tile.bottom and right <= tile.right:
        return piece
    return Piece(piece.case, tile._replace(height=bottom - tile.top, width=right - tile.left))
