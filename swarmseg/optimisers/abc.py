"""The artificial bee colony, as Li & He (2018) describe it. Formulas: docs/methods/bees.md."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, Progress, iterations_of, parameter, population_of
from swarmseg.optimisers.operators import partners, random_indices, roulette, scatter
from swarmseg.optimisers.tracked import Tracked


class Colony(NamedTuple):
    sources: np.ndarray  # (n_sources, n_dims)
    costs: np.ndarray  # (n_sources,), as is the next
    failures: np.ndarray  # moves since the last that improved the source


class Visits(NamedTuple):
    """One move per bee, each along one coordinate of one source. All are (n_bees,)."""

    sources: np.ndarray
    axes: np.ndarray
    values: np.ndarray  # the coordinate as it stands
    steps: np.ndarray  # u * (x_ij - x_pj), for a random partner p


def limit_of(default: int) -> int:
    return parameter(default, "The failed moves after which a scout replaces a source.")


@dataclass(frozen=True, kw_only=True)
class BeeColony(Optimiser):
    population: int = population_of(20)
    iterations: int = iterations_of(500)
    limit: int = limit_of(20)

    def start(self, problem: Tracked, rng: Generator) -> Colony:
        return new_colony(self.population, problem, rng)

    def step(self, colony: Colony, problem: Tracked, progress: Progress, rng: Generator) -> Colony:
        employed = plan_visits(colony, np.arange(self.population), rng)
        colony = visit(colony, employed, employed.steps, problem)
        onlookers = plan_visits(colony, onlookers_choice(colony.costs, rng), rng)
        colony = visit(colony, onlookers, onlookers.steps, problem)
        return scout(colony, self.limit, problem, rng)


def new_colony(n_sources: int, problem: Tracked, rng: Generator) -> Colony:
    return Colony(*scatter(n_sources, problem, rng), np.zeros(n_sources, np.int64))


def onlookers_choice(costs: np.ndarray, rng: Generator) -> np.ndarray:
    """A source for each onlooker, with probability proportional to 1 / (1 + cost / mean cost)."""
    lowest = costs[costs.argmin()]
    if lowest < 0:
        costs = costs - lowest
    mean = costs.sum() / len(costs) or 1.0
    return roulette(mean / (mean + costs), rng.random(len(costs)))


def plan_visits(colony: Colony, sources: np.ndarray, rng: Generator) -> Visits:
    n_sources, n_dims = colony.sources.shape
    axes = random_indices(n_dims, len(sources), rng)
    values = colony.sources[sources, axes]
    gaps = values - colony.sources[partners(sources, n_sources, rng), axes]
    return Visits(sources, axes, values, rng.uniform(-1, 1, len(sources)) * gaps)


def visit(colony: Colony, visits: Visits, steps: np.ndarray, problem: Tracked) -> Colony:
    """Score the moves as one batch, then accept them in order: bees may share a source."""
    proposals = colony.sources.take(visits.sources, axis=0)
    proposals[np.arange(len(proposals)), visits.axes] = visits.values + steps
    proposals = problem.clip(proposals)
    outcomes = zip(visits.sources.tolist(), problem.score(proposals).tolist(), strict=True)
    sources = colony.sources.copy()
    costs, failures = colony.costs.tolist(), colony.failures.tolist()
    for bee, (source, cost) in enumerate(outcomes):
        if cost < costs[source]:
            sources[source], costs[source], failures[source] = proposals[bee], cost, 0
        else:
            failures[source] += 1
    return Colony(sources, np.array(costs), np.array(failures))


def scout(colony: Colony, limit: int, problem: Tracked, rng: Generator) -> Colony:
    """Redraw the source that has failed most often, if that is more often than `limit`."""
    worn = colony.failures.argmax()
    if colony.failures[worn] <= limit:
        return colony
    found = new_colony(1, problem, rng)
    colony = Colony(*(part.copy() for part in colony))
    for part, new in zip(colony, found, strict=True):
        part[worn] = new[0]
    return colony
