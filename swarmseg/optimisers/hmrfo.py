"""Manta rays with a Halton start, refracted opposition and Gaussian mutation (Dong, Li & Zhu).

The last two are reconstructed, not the authors' own formulas: see docs/methods/manta-rays.md.
"""

import math
from dataclasses import dataclass

from numpy.random import Generator

from swarmseg.optimisers.base import Progress, parameter
from swarmseg.optimisers.halton import halton
from swarmseg.optimisers.mrfo import MantaRays
from swarmseg.optimisers.operators import Swarm, keep_better, opposites
from swarmseg.optimisers.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class HaltonMantaRays(MantaRays):
    mutation: float = parameter(0.3, "The first deviation of the Gaussian factor.", 0, 100)

    def start(self, problem: Tracked, rng: Generator) -> Swarm:
        numbers = halton(self.population, problem.inner.n_start_numbers, rng)
        positions = problem.clip(problem.inner.place(numbers))
        return Swarm(positions, problem.score(positions))

    def step(self, rays: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        rays = self._forage(rays, problem, progress, rng)
        rays = keep_better(rays, opposites(rays.positions, problem, rng), problem)
        rays = self._turn_over(rays, problem, rng)
        deviation = self.mutation * math.exp(-5 * progress.after)
        factors = rng.normal(1, deviation, rays.positions.shape)
        return keep_better(rays, factors * rays.positions, problem)
