"""What the optimisers that know about clusters need from a problem, and how they pay for it."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.operators import Swarm
from swarmseg.optimisers.problem import Problem
from swarmseg.optimisers.tracked import Finished, Tracked


class CentreProblem(Problem):
    """A problem whose point is k centres, flattened. All arrays of points are (n, n_dims).

    An evaluation is one pass over the data with k centres, whether it scores or moves them.
    """

    k: int

    @abstractmethod
    def settle(
        self, points: np.ndarray, rounds: int, tolerance: float, evaluations: int
    ) -> tuple[Swarm, int]:
        """Run K-means or FCM from each point. Returns the outcome and the evaluations spent.

        Points that the evaluations do not reach get an infinite cost.
        """

    @abstractmethod
    def pick(self, n: int, rng: Generator) -> np.ndarray:
        """Starts on k distinct random pixels."""

    @abstractmethod
    def blend(self, n: int, rng: Generator) -> np.ndarray:
        """Starts at the means of random memberships. Each is worth one evaluation."""

    @abstractmethod
    def spread_out(self, n: int, trials: int, rng: Generator) -> np.ndarray:
        """Greedy k-means++ starts. Each is worth `trials + 1` evaluations."""

    @abstractmethod
    def relocate(self, points: np.ndarray, moves: int, rivals: int, rng: Generator) -> np.ndarray:
        """Move centres of little use to where the error is. Each point costs one evaluation."""


def settled(
    problem: Tracked[CentreProblem],
    propose: Callable[[int], np.ndarray],
    n: int,
    price: int,
    rounds: int,
    tolerance: float,
    rng: Generator,
) -> Swarm:
    """Settle n proposals that take `price` evaluations each to make, within the budget."""
    allowed = problem.allowance(n * (price + rounds + 1))
    affordable = min(n, allowed // (price + 1))
    if not affordable:
        problem.score(problem.draw(allowed, rng))
        raise Finished("budget")
    making = affordable * price
    swarm, spent = problem.inner.settle(propose(affordable), rounds, tolerance, allowed - making)
    swarm = Swarm(problem.clip(swarm.positions), swarm.costs)
    problem.record(*swarm, making + spent)
    if affordable < n:  # then the passes have run out too, or nearly: spend what is left
        problem.score(problem.draw(problem.allowance(allowed), rng))
        raise Finished("budget")
    return swarm
