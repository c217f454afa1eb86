"""The artificial fish swarm, as Chu (2013) describes it. Formulas: docs/methods/fish.md."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers import fish
from swarmseg.optimisers.base import Optimiser, Progress, iterations_of, parameter, population_of
from swarmseg.optimisers.operators import Swarm, scatter
from swarmseg.optimisers.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class FishSwarm(Optimiser):
    # The defaults below are Chu's, for K-means. These are He, Liu & Liu's, for AFSA-FCM.
    fuzzy_defaults: ClassVar[dict[str, float]] = {"iterations": 100, "tries": 3}

    population: int = population_of(20)
    iterations: int = iterations_of(200)
    tries: int = fish.tries_of(35)
    crowding: float = fish.crowding_of(0.618)
    visual: float = parameter(0.1, "How far a fish sees, as a share of the box's diagonal.", 0, 1)
    stride: float = fish.stride_of(0.3)

    def start(self, problem: Tracked, rng: Generator) -> Swarm:
        return scatter(self.population, problem, rng)

    def step(self, school: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        visual = np.full(self.population, self.visual * problem.diagonal)
        reach = fish.Reach(visual, self.stride * visual, self.tries)
        return fish.forage(school, reach, self.crowding, problem, rng)
