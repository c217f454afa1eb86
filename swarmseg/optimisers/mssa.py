"""Sparrow search with a logistic safety threshold and pinhole imaging (Chen et al., 2023).

The constants are reconstructed, not the authors' own: see docs/methods/manta-rays.md.
"""

import math
from dataclasses import dataclass

from numpy.random import Generator

from swarmseg.optimisers.base import Progress
from swarmseg.optimisers.operators import Swarm, keep_better, opposites
from swarmseg.optimisers.ssa import Flock
from swarmseg.optimisers.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class LogisticSparrows(Flock):
    def _produce(self, birds: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        safety = 0.5 + 0.5 / (1 + math.exp(10 * (progress.after - 0.5)))
        birds = self._search(birds, safety, problem, rng)
        return keep_better(birds, opposites(birds.positions, problem, rng), problem)
