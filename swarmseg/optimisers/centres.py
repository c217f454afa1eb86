"""Problems with a local search, and how an optimiser pays for that search from its budget."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.operators import Swarm, random_indices
from swarmseg.optimisers.tracked import WORST_COST, Finished, Problem, Tracked

_STEP_SIZES = math.log(0.002), math.log(0.2)  # as shares of the box's width


class Stopping(NamedTuple):
    """How far to run K-means or FCM from a point. The defaults run it until it converges."""

    rounds: int = 300
    tolerance: float = 0.0  # stop once a round gains at most this share of the cost
    ceiling: float = np.inf  # K-means gives up on a run that will not get below this cost
    transfers: bool = False  # K-means ends by moving single points, as in Hartigan's method


class LocalProblem(Problem):
    """A problem with a local search. A point is k centres, flattened, and points are (n, n_dims).

    An evaluation is one pass over the data with k centres, whether it scores or moves them.
    """

    k: int
    cost_error: float  # what summarising the data may add to a cost; smaller gains say little

    @abstractmethod
    def local_search(
        self, points: np.ndarray, stop: Stopping, evaluations: int
    ) -> tuple[Swarm, int]:
        """Run K-means or FCM from each point. Returns the outcome and the evaluations spent.

        Points that the evaluations do not reach get an infinite cost.
        """

    @abstractmethod
    def kmeans_plusplus(self, n: int, trials: int, rng: Generator) -> np.ndarray:
        """Greedy k-means++ starts. Each is worth `trials + 1` evaluations."""

    @abstractmethod
    def relocate(self, points: np.ndarray, moves: int, rivals: int, rng: Generator) -> np.ndarray:
        """Move centres of little use to where the error is. Each point costs one evaluation."""

    @abstractmethod
    def shake(self, points: np.ndarray, cost: float, rng: Generator) -> np.ndarray:
        """Move all centres a little, by a share of the size of clusters that have this cost."""


class CentreProblem(LocalProblem):
    """A local problem that also offers the starts of plain K-means and FCM."""

    @abstractmethod
    def forgy(self, n: int, rng: Generator) -> np.ndarray:
        """Starts on k distinct random pixels."""

    @abstractmethod
    def random_partition(self, n: int, rng: Generator) -> np.ndarray:
        """Starts at the means of random memberships. Each is worth one evaluation."""


def descend(
    problem: Tracked[LocalProblem],
    propose: Callable[[int], np.ndarray],
    n: int,
    price: int,
    stop: Stopping,
    rng: Generator,
) -> Swarm:
    """A local search from n proposals that take `price` evaluations each, within the budget."""
    allowed = problem.allowance(n * (price + stop.rounds + 1))
    affordable = min(n, allowed // (price + 1))
    if not affordable:
        problem.score(problem.draw(allowed, rng))
        raise Finished("budget")
    making = affordable * price
    swarm, spent = problem.inner.local_search(propose(affordable), stop, allowed - making)
    swarm = Swarm(problem.clip(swarm.positions), swarm.costs)
    problem.record(*swarm, making + spent)
    if affordable < n:  # then the passes have run out too, or nearly: spend what is left
        problem.score(problem.draw(problem.allowance(allowed), rng))
        raise Finished("budget")
    return swarm


class HillClimbing(LocalProblem):
    """Gives any problem a local search, so that the memetic swarm can minimise it.

    A point has k parts, such as centres or thresholds. A round moves one, for one evaluation.
    """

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
