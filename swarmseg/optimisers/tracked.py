"""What an optimiser minimises, and the wrapper that counts its costs and keeps its best point."""

import math
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

# Stands in for a cost of NaN or infinity. It loses every comparison, yet sums and ratios of costs
# stay finite, so no optimiser needs a special case.
WORST_COST = 1e300


class Problem(ABC):
    """A cost on the box from `low` to `high`, both (n_dims,), and a way to start inside it."""

    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        self.low = np.asarray(low, np.float64)
        self.high = np.asarray(high, np.float64)

    @abstractmethod
    def score(self, points: np.ndarray) -> np.ndarray:
        """The (n,) costs of (n, n_dims) float64 points, n >= 1. Lower is better."""

    @property
    def n_start_numbers(self) -> int:
        """How many numbers `place` needs for one point."""
        return len(self.low)

    def place(self, numbers: np.ndarray) -> np.ndarray:
        """The initialiser: (n, n_start_numbers) numbers in [0, 1) as (n, n_dims) points."""
        return self.low + numbers * (self.high - self.low)

    def draw(self, n: int, rng: Generator) -> np.ndarray:
        """Random starting points, (n, n_dims)."""
        return self.place(rng.random((n, self.n_start_numbers)))


Inner = TypeVar("Inner", bound=Problem, covariant=True)


class Finished(Exception):
    """Ends the search in the middle of a step. Only the loop catches it."""


class Tracked(Generic[Inner]):
    """Holds the budget, the best point so far and the trace for one search of `inner`."""

    def __init__(self, inner: Inner, budget: int | None = None) -> None:
        self.inner = inner
        self.low, self.high = inner.low, inner.high
        self.width = self.high - self.low
        self.diagonal = math.hypot(*self.width)
        self.budget = budget
        self.evaluations = 0
        self.best = self.low
        self.best_cost = math.inf
        self.trace: list[tuple[int, float]] = []  # (evaluations, best cost) at each improvement

    def clip(self, points: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(points, self.low), self.high)  # faster than np.clip

    def draw(self, n: int, rng: Generator) -> np.ndarray:
        """Random starting points from the problem's initialiser, (n, n_dims)."""
        return self.clip(self.inner.draw(n, rng))

    def score(self, points: np.ndarray) -> np.ndarray:
        """The (n,) finite costs of (n, n_dims) points inside the box.

        Of a batch that the budget cannot pay for, the first points are scored and the search ends.
        """
        if not len(points):
            return np.empty(0)
        if points.shape[1:] != self.low.shape:  # the kernels would read beyond their arrays
            raise ValueError(f"`score` takes (n, {len(self.low)}) points, not {points.shape}")
        allowed = self.allowance(len(points))
        costs = np.fmin(self.inner.score(points[:allowed]), WORST_COST, dtype=np.float64)
        self.record(points, costs, allowed)
        if allowed < len(points):
            raise Finished("budget")
        return costs

    def allowance(self, wanted: int) -> int:
        """How many of the wanted evaluations may be spent. With none left, the search ends."""
        if self.budget is None:
            return wanted
        if self.evaluations >= self.budget:
            raise Finished("budget")
        return min(wanted, self.budget - self.evaluations)

    def record(self, points: np.ndarray, costs: np.ndarray, evaluations: int) -> None:
        """Enter scored points and charge for them.

        An optimiser that finds costs without `score`, as in rounds of K-means, asks for an
        `allowance`, keeps to it, and then calls this.
        """
        self.evaluations += evaluations
        winner = costs.argmin()
        cost = float(costs[winner])
        if cost < self.best_cost:
            self.best, self.best_cost = points[winner].copy(), cost
            if cost < WORST_COST:
                self.trace.append((self.evaluations, cost))
            if cost < -WORST_COST:
                raise Finished("unbounded")
