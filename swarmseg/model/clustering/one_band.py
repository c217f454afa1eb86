"""Problems on one band, where classes are intervals and the optimum can be found.

The formulas of the thresholding objectives are in docs/methods/objectives.md.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swarmseg.core.errors import NotApplicableError
from swarmseg.kernels.intervals import best_intervals
from swarmseg.model.clustering.points import Points
from swarmseg.optimisers.exact import Solvable
from swarmseg.optimisers.operators import roulette
from swarmseg.optimisers.tracked import Problem

_MOST_LEVELS = 4096  # 12 bits; the exact entropy takes the square of this many steps
_FINEST_STEPS = 2**16
N_BINS = 256


def require_one_band(points: Points, who: str) -> None:
    if points.n_bands > 1:
        raise NotApplicableError(
            f"{who} needs one band, but there are {points.n_bands}. "
            "Set `grey=true`, or choose one with `bands`."
        )


class OneBand(Solvable):
    """A position is k centres in the points' frame. There must be more than k distinct values."""

    def __init__(self, points: Points, k: int) -> None:
        self.points, self.k = points, k
        low, high = points.frame.enter(np.array([points.low, points.high]))
        super().__init__(low.repeat(k), high.repeat(k))

    def score(self, points: np.ndarray) -> np.ndarray:
        return self.points.coreset.score(self.centres(points), None)

    def centres(self, positions: np.ndarray) -> np.ndarray:
        return positions[:, :, None]

    def solve(self) -> np.ndarray:
        values = self.points.frame.enter(self.points.values[0])
        return np.resize(best_means(values, self.points.weights, self.k), self.k)


def best_means(values: np.ndarray, weights: np.ndarray | None, k: int) -> np.ndarray:
    """The means of the best k intervals of (n,) values; fewer if fewer values are distinct."""
    values, which = np.unique(values, return_inverse=True)
    weights = np.bincount(which, weights).astype(np.float64)
    starts = best_intervals(values, weights, min(k, len(values)))
    return np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)


class Histogram(NamedTuple):
    """The occupied levels, ascending. A level is one value, or a bin of them."""

    levels: np.ndarray
    shares: np.ndarray
    lowest: np.ndarray  # of the values in each level, as is the next
    highest: np.ndarray

    @classmethod
    def of(cls, points: Points) -> "Histogram":
        values, which = np.unique(points.values[0], return_inverse=True)
        values, counts = values.astype(float), np.bincount(which, points.weights)
        return cls(values, counts / counts.sum(), values, values)

    def binned(self) -> "Histogram":
        """Bin the levels unless they are few or evenly spaced, as an entropy needs repeats."""
        levels, span = self.levels, np.ptp(self.levels)
        if len(levels) <= N_BINS or (
            len(levels) <= _MOST_LEVELS and span <= _FINEST_STEPS * np.diff(levels).min()
        ):
            return self
        bins = ((levels - levels[0]) / span * N_BINS).astype(int).clip(max=N_BINS - 1)
        return self.merged(np.flatnonzero(np.diff(bins, prepend=-1)))

    def merged(self, starts: np.ndarray) -> "Histogram":
        """Merge the levels from each of `starts` up to the next into one, at their mean."""
        shares = np.add.reduceat(self.shares, starts)
        lowest, highest = self.lowest[starts], self.highest[np.append(starts[1:], 0) - 1]
        means = np.add.reduceat(self.levels * self.shares, starts) / shares
        return Histogram(means.clip(lowest, highest), shares, lowest, highest)


class Thresholding(Problem):
    """A position is k - 1 thresholds, in any order, as shares of the range of the levels."""

    def __init__(self, histogram: Histogram, k: int, init: str) -> None:
        self.histogram, self.k, self.init = histogram, min(k, len(histogram.levels)), init
        levels = histogram.levels
        self.places = (levels - levels[0]) / (np.ptp(levels) or 1)
        super().__init__(np.zeros(self.k - 1), np.ones(self.k - 1))

    @abstractmethod
    def cost(self, edges: np.ndarray) -> np.ndarray:
        """The (n,) costs of (n, k + 1) edges."""

    def edges(self, positions: np.ndarray) -> np.ndarray:
        """Each class's first level, then the number of levels. No class is left empty."""
        n, steps = len(self.places), np.arange(1, self.k)
        starts = self.places.searchsorted(np.sort(positions), side="right")
        edges = np.zeros((len(positions), self.k + 1), np.intp)
        edges[:, 1:-1] = np.maximum.accumulate(starts - steps, axis=1).clip(0, n - self.k) + steps
        edges[:, -1] = n
        return edges

    def score(self, points: np.ndarray) -> np.ndarray:
        return self.cost(self.edges(points))

    def place(self, numbers: np.ndarray) -> np.ndarray:
        if self.init == "box":
            return numbers
        return self.places[roulette(self.histogram.shares, np.sort(numbers))]

    def classes(self, position: np.ndarray) -> Histogram:
        return self.histogram.merged(self.edges(position[None])[0, :-1])


class Otsu(Thresholding, Solvable):
    """The variance within the classes, which is least where that between them is greatest."""

    def __init__(self, histogram: Histogram, k: int, init: str) -> None:
        super().__init__(histogram, k, init)
        levels, shares = histogram[:2]
        centred = levels - (levels * shares).sum()
        self.variance = (shares * centred**2).sum()
        self.sums = np.pad(np.cumsum([shares, shares * centred], axis=1), [(0, 0), (1, 0)])

    def cost(self, edges: np.ndarray) -> np.ndarray:
        shares, moments = np.diff(self.sums[:, edges])
        return np.maximum(self.variance - (moments**2 / shares).sum(axis=1), 0)

    def solve(self) -> np.ndarray:
        return self.places[best_intervals(*self.histogram[:2], self.k)[1:] - 1]


class Entropy(Thresholding, Solvable):
    """Tsallis' entropy of all classes together, negated. With q = 1 it is Kapur's.

    It rises with the sum of the classes' Rényi entropies, so dynamic programming can solve it.
    """

    def __init__(self, histogram: Histogram, k: int, init: str, q: float) -> None:
        super().__init__(histogram, k, init)
        shares, self.q = histogram.shares, q
        self.sums = _RangeSums(np.stack([shares, shares * np.log(shares) if q == 1 else shares**q]))

    def cost(self, edges: np.ndarray) -> np.ndarray:
        total, q = self._renyi(edges[:, :-1], edges[:, 1:]).sum(axis=1), self.q
        return -total if q == 1 else np.expm1((1 - q) * total) / (q - 1)

    def solve(self) -> np.ndarray:
        n = len(self.places)
        # By the number of classes and the end of the last: the greatest sum, and where that starts.
        best, starts = np.full((self.k + 1, n + 1), -np.inf), np.zeros((self.k + 1, n + 1), np.intp)
        best[0, 0] = 0
        for end in range(1, n + 1):
            totals = best[:-1, :end] + self._renyi(np.arange(end), np.full(end, end))
            best[1:, end], starts[1:, end] = totals.max(axis=1), totals.argmax(axis=1)
        edges = [n]
        for classes in range(self.k, 1, -1):
            edges.insert(0, starts[classes, edges[0]])
        return self.places[np.array(edges[:-1]) - 1]

    def _renyi(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        shares, terms = self.sums(starts, ends - 1)
        if self.q == 1:
            return np.log(shares) - terms / shares
        return np.log(terms / shares**self.q) / (1 - self.q)


class OwnThresholding(Thresholding):
    def __init__(self, histogram: Histogram, k: int, init: str, function: Callable) -> None:
        super().__init__(histogram, k, init)
        self.function = function

    def cost(self, edges: np.ndarray) -> np.ndarray:
        levels, shares = self.histogram[:2]
        return self.function(levels[edges[:, 1:-1] - 1], levels, shares)


class _RangeSums:
    """Sums over ranges of columns, as a disjoint sparse table.

    Differences of running sums would lose a rare level's fourth power beside a common one's.
    """

    def __init__(self, rows: np.ndarray) -> None:
        depth = rows.shape[1].bit_length()
        padded = np.pad(rows, [(0, 0), (0, 2**depth - rows.shape[1])])
        self.to_end, self.from_start = np.zeros((2, len(rows), depth + 1, 2**depth))
        self.to_end[:, 0] = padded
        for level in range(depth):
            blocks = padded.reshape(len(rows), -1, 2**level)
            to_end = blocks[..., ::-1].cumsum(axis=2)[..., ::-1]
            self.to_end[:, level + 1] = to_end.reshape(padded.shape)
            self.from_start[:, level + 1] = blocks.cumsum(axis=2).reshape(padded.shape)

    def __call__(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        level = np.frexp(first ^ last)[1]  # at which the two lie in neighbouring blocks
        return self.to_end[:, level, first] + self.from_start[:, level, last]
