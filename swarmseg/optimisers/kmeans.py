"""The baselines: K-means or fuzzy C-means from plain starts, with no swarm."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, Progress, iterations_of, parameter
from swarmseg.optimisers.centres import CentreProblem, Stopping, descend
from swarmseg.optimisers.operators import Swarm
from swarmseg.optimisers.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class KMeans(Optimiser):
    """K-means from k distinct random pixels (Lloyd, 1982).

    An iteration is one whole run from a new start, so a budget buys more starts.
    """

    iterations: int = iterations_of(1)
    rounds: int = parameter(300, "The most rounds of K-means or FCM from one start.", 1, 10**6)

    def start(self, problem: Tracked[CentreProblem], rng: Generator) -> Swarm:
        return Swarm(np.empty((0, len(problem.low))), np.empty(0))

    def step(
        self, _: Swarm, problem: Tracked[CentreProblem], progress: Progress, rng: Generator
    ) -> Swarm:
        def propose(n: int) -> np.ndarray:
            return self.propose(n, problem.inner, rng)

        return descend(problem, propose, 1, self.price(problem.inner), Stopping(self.rounds), rng)

    def propose(self, n: int, problem: CentreProblem, rng: Generator) -> np.ndarray:
        return problem.forgy(n, rng)

    def price(self, problem: CentreProblem) -> int:
        """The evaluations that one proposal takes."""
        return 0


def n_trials(k: int) -> int:
    return 2 + int(math.log(k))


@dataclass(frozen=True, kw_only=True)
class KMeansPlusPlus(KMeans):
    """The best of ten runs from greedy k-means++ starts (Arthur & Vassilvitskii, 2007)."""

    iterations: int = iterations_of(10)

    def propose(self, n: int, problem: CentreProblem, rng: Generator) -> np.ndarray:
        return problem.kmeans_plusplus(n, n_trials(problem.k), rng)

    def price(self, problem: CentreProblem) -> int:
        return n_trials(problem.k) + 1


@dataclass(frozen=True, kw_only=True)
class FuzzyCMeans(KMeans):
    """Starts from random memberships (Bezdek, 1981). A fuzzy problem's local search is FCM."""

    def propose(self, n: int, problem: CentreProblem, rng: Generator) -> np.ndarray:
        return problem.random_partition(n, rng)

    def price(self, problem: CentreProblem) -> int:
        return 1
