"""The grey wolf optimiser (Mirjalili et al., 2014). Formulas: docs/methods/manta-rays.md."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, Progress, population_of
from swarmseg.optimisers.operators import scatter
from swarmseg.optimisers.tracked import Tracked


class Pack(NamedTuple):
    positions: np.ndarray  # (n_agents, n_dims)
    leaders: np.ndarray  # (3, n_dims): the best points so far
    leader_costs: np.ndarray  # (3,)


@dataclass(frozen=True, kw_only=True)
class GreyWolves(Optimiser):
    population: int = population_of(30, low=3)

    def start(self, problem: Tracked, rng: Generator) -> Pack:
        positions, costs = scatter(self.population, problem, rng)
        return _led_by_the_best(positions, positions, costs)

    def step(self, pack: Pack, problem: Tracked, progress: Progress, rng: Generator) -> Pack:
        a = 2 - 2 * progress.before
        r1, r2 = rng.random((2, 3, *pack.positions.shape))
        # Each leader P suggests P - a (2 r1 - 1) |2 r2 P - x|, and a wolf goes to their mean.
        offsets = (r1 - 0.5) * np.abs(r2 * (2 * pack.leaders[:, None]) - pack.positions)
        positions = problem.clip((pack.leaders.sum(axis=0) - 2 * a * offsets.sum(axis=0)) / 3)
        costs = np.concatenate([pack.leader_costs, problem.score(positions)])
        return _led_by_the_best(positions, np.concatenate([pack.leaders, positions]), costs)


def _led_by_the_best(positions: np.ndarray, candidates: np.ndarray, costs: np.ndarray) -> Pack:
    best = costs.argsort(kind="stable")[:3]
    return Pack(positions, candidates[best], costs[best])
