"""The optimal K-means solution for one band, as an optimiser that needs no search."""

from abc import abstractmethod
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, Progress
from swarmseg.optimisers.operators import Swarm
from swarmseg.optimisers.tracked import Finished, Problem, Tracked


class Solvable(Problem):
    @abstractmethod
    def solve(self) -> np.ndarray:
        """The optimal point, (n_dims,)."""


@dataclass(frozen=True, kw_only=True)
class Exact(Optimiser):
    iterations: int = field(default=1, init=False)

    def start(self, problem: Tracked[Solvable], rng: Generator) -> Swarm:
        positions = problem.inner.solve()[None]
        return Swarm(positions, problem.score(positions))

    def step(self, _: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        raise Finished("optimal")
