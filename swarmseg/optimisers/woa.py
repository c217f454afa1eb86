"""The whale optimiser (Mirjalili & Lewis, 2016). Formulas: docs/methods/manta-rays.md."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, Progress, population_of
from swarmseg.optimisers.operators import Swarm, random_indices, scatter
from swarmseg.optimisers.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class Whales(Optimiser):
    population: int = population_of(30)

    def start(self, problem: Tracked, rng: Generator) -> Swarm:
        return scatter(self.population, problem, rng)

    def step(self, whales: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        x, best = whales.positions, problem.best
        r1, r2, turn, choice = rng.uniform(-1, 1, (4, len(x), 1))
        reach = (2 - 2 * progress.before) * r1  # the paper's A; its C is 1 + r2
        strangers = x.take(random_indices(len(x), len(x), rng), axis=0)
        targets = np.where(np.abs(reach) < 1, best, strangers)
        encircling = targets - reach * np.abs((1 + r2) * targets - x)
        spiralling = best + np.abs(best - x) * (np.exp(turn) * np.cos(2 * np.pi * turn))
        positions = problem.clip(np.where(choice < 0, encircling, spiralling))
        return Swarm(positions, problem.score(positions))
