"""The species-conserving genetic algorithm (after Li, Balazs, Parks & Clarkson, 2002).

The details are reconstructed, not the authors' own: see docs/methods/finding-k.md.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Progress, parameter
from swarmseg.optimisers.niches import PeakFinder, find_niches
from swarmseg.optimisers.operators import Swarm, lengths, random_indices, roulette
from swarmseg.optimisers.tracked import Tracked

MUTATION_REACH = 0.15  # of the box's width


@dataclass(frozen=True, kw_only=True)
class SpeciesConservingGA(PeakFinder):
    crossover: float = parameter(0.6, "The chance that a parent moves towards a mate.", 0, 1)
    mutation_rate: float = parameter(0.05, "The chance that a coordinate mutates.", 0, 1)

    def step(self, parents: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        n = len(parents.costs)
        x = parents.positions[roulette(-parents.costs, rng.random(n))]
        crossing = rng.random((n, 1)) < self.crossover
        x += crossing * rng.random((n, 1)) * (x[random_indices(n, n, rng)] - x)
        mutating = rng.random(x.shape) < self.mutation_rate
        x += mutating * rng.uniform(-1, 1, x.shape) * (MUTATION_REACH * problem.width)
        x = problem.clip(x)
        seeds = self.peaks(parents)
        offspring = Swarm(x, problem.score(x))
        return conserve(
            Swarm(parents.positions[seeds], parents.costs[seeds]), offspring, self.radius
        )

    def peaks(self, swarm: Swarm) -> np.ndarray:
        """Every seed counts, because selection leaves most species with a single member."""
        return find_niches(swarm, self.radius)[0]


def conserve(seeds: Swarm, offspring: Swarm, radius: float) -> Swarm:
    """Give each seed, best first, the place of the worst unclaimed offspring of its species.

    That offspring stays if it is no worse than the seed. The seed of a species that has died out
    replaces the worst unclaimed offspring of all.
    """
    positions, costs = offspring.positions.copy(), offspring.costs.copy()
    unclaimed = np.ones(len(costs), bool)
    for seed, cost in zip(*seeds, strict=True):
        species = unclaimed & (lengths(positions - seed) <= radius)
        extinct = not species.any()
        slot = np.where(unclaimed if extinct else species, costs, -np.inf).argmax()
        if extinct or cost < costs[slot]:
            positions[slot], costs[slot] = seed, cost
        unclaimed[slot] = False
    return Swarm(positions, costs)
