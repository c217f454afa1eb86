"""What the optimisers that know about clusters need from a problem, and how they pay for it."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.operators import Swarm
from swarmseg.optimisers.tracked import Finished, Problem, Tracked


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
    """Also with the starts of plain K-means and FCM."""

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
