"""What DNAF and SCGA share. They look for all the peaks of a density, not for one best point."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, iterations_of, parameter, population_of, switch
from swarmseg.optimisers.operators import Swarm, scatter, within
from swarmseg.optimisers.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class PeakFinder(Optimiser):
    """Its problem's cost is a density with the sign turned, and its unit is the bandwidth h.

    The parameters from `gamma` on are for `clustering.peaks`, which builds that density and turns
    the niches into classes.
    """

    population: int = population_of(200)
    iterations: int = iterations_of(30)
    # Two equal Gaussians that are closer than 2 bandwidths make one peak.
    radius: float = parameter(2.0, "The radius of a niche, in bandwidths.", 0, 100)
    gamma: float = parameter(0.0, "Larger finds more classes; 0 chooses by correlation.", 0, 1e6)
    correlation: float = parameter(0.999, "The correlation at which gamma stops rising.", 0, 1)
    polish: bool = switch(True, "Move the niches' seeds to their peaks, and merge them.")
    refine: bool = switch(False, "Refine the peaks by K-means.")
    votes: int = parameter(1, "Search this often, and keep the commonest k.", 1, 1000)

    def start(self, problem: Tracked, rng: Generator) -> Swarm:
        # A budget below the population must still leave a population to find niches in.
        return scatter(problem.allowance(self.population), problem, rng)

    @abstractmethod
    def peaks(self, swarm: Swarm) -> np.ndarray:
        """The indices of the agents that stand for peaks, best first."""


def find_niches(swarm: Swarm, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Each niche's seed, best first, and its number of members.

    The best agent that has no niche yet seeds one, which takes all such agents within the radius.
    """
    near = within(swarm.positions, radius)
    free = np.ones(len(near), bool)
    seeds, sizes = [], []
    for agent in swarm.costs.argsort(kind="stable").tolist():
        if free[agent]:
            members = free & near[agent]
            free ^= members
            seeds.append(agent)
            sizes.append(np.count_nonzero(members))
    return np.array(seeds), np.array(sizes)
