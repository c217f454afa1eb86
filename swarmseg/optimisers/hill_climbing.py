"""Any problem in the form that the memetic swarm needs, with hill climbing in place of K-means."""

import math

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.centres import LocalProblem, Stopping
from swarmseg.optimisers.operators import Swarm, random_indices
from swarmseg.optimisers.tracked import WORST_COST, Problem

_STEP_SIZES = math.log(0.002), math.log(0.2)  # as shares of the box's width


class HillClimbing(LocalProblem):
    """A point has k parts, such as centres or thresholds. A round moves one, for one evaluation."""

    cost_error = 0.0

    def __init__(self, inner: Problem, k: int) -> None:
        super().__init__(inner.low, inner.high)
        self.inner, self.k = inner, k

    def score(self, points: np.ndarray) -> np.ndarray:
        return self.inner.score(points)

    def local_search(self, points: np.ndarray, stop: Stopping, budget: int) -> tuple[Swarm, int]:
        rng = np.random.default_rng(points.view(np.uint64).ravel().tolist())  # repeats on resuming
        points = points.clip(self.low, self.high)
        costs = np.fmin(self.score(points), WORST_COST)
        rounds = min(stop.rounds, budget // len(points) - 1)
        for _ in range(rounds):
            moved = self._with_one_part(points, self.shake(points, 0, rng), rng)
            new = self.score(moved)
            points, costs = np.where((new <= costs)[:, None], moved, points), np.fmin(new, costs)
        return Swarm(points, costs), len(points) * (rounds + 1)

    def kmeans_plusplus(self, n: int, trials: int, rng: Generator) -> np.ndarray:
        drawn = self.inner.draw(n * (trials + 1), rng)
        costs = np.fmin(self.score(drawn), WORST_COST).reshape(n, -1)
        return drawn.reshape(n, trials + 1, -1)[np.arange(n), costs.argmin(axis=1)]

    def relocate(self, points: np.ndarray, moves: int, rivals: int, rng: Generator) -> np.ndarray:
        return self._with_one_part(points, super().draw(len(points), rng), rng)

    def shake(self, points: np.ndarray, cost: float, rng: Generator) -> np.ndarray:
        sizes = np.exp(rng.uniform(*_STEP_SIZES, (len(points), 1))) * (self.high - self.low)
        return (points + sizes * rng.standard_normal(points.shape)).clip(self.low, self.high)

    def _with_one_part(self, points: np.ndarray, others: np.ndarray, rng: Generator) -> np.ndarray:
        parts = np.arange(len(self.low)) // (len(self.low) // self.k)
        return np.where(parts == random_indices(self.k, len(points), rng)[:, None], others, points)
