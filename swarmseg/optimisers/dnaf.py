"""The dynamic niche fish swarm (Liu, Chang & Deng, 2015). Formulas: docs/methods/finding-k.md."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers import fish
from swarmseg.optimisers.base import Progress
from swarmseg.optimisers.niches import PeakFinder, find_niches
from swarmseg.optimisers.operators import Swarm
from swarmseg.optimisers.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class NicheFishSwarm(PeakFinder):
    """A fish sees one bandwidth far."""

    tries: int = fish.tries_of(5)
    crowding: float = fish.crowding_of(0.618)
    stride: float = fish.stride_of(0.5)

    def step(self, school: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        visual = np.ones(len(school.costs))
        is_seed = np.zeros(len(school.costs), bool)
        is_seed[find_niches(school, self.radius)[0]] = True
        sight = fish.look_around(school, visual, problem)
        in_company = sight.counts > 0

        def worth_joining(costs: np.ndarray, crowds: np.ndarray) -> np.ndarray:
            """Denser than here, and with enough of that density for each fish that is there."""
            enough = -costs / np.maximum(crowds, 1) > self.crowding * -school.costs
            return in_company & (costs < school.costs) & enough

        swarming = worth_joining(fish.costs_at(sight.means, in_company, problem), sight.counts)
        following = worth_joining(school.costs[sight.leaders], sight.counts[sight.leaders])
        reach = fish.Reach(visual, self.stride * visual, self.tries)
        return fish.swim(school, sight, reach, swarming, following, problem, rng, resting=is_seed)

    def peaks(self, swarm: Swarm) -> np.ndarray:
        seeds, sizes = find_niches(swarm, self.radius)
        return seeds[sizes >= 2]
