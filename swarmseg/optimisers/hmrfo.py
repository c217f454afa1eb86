"""Manta rays with a Halton start, refracted opposition and Gaussian mutation (Dong, Li & Zhu).

The last two are reconstructed, not the authors' own formulas: see docs/methods/manta-rays.md.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Progress, parameter, switch
from swarmseg.optimisers.mrfo import MantaRays
from swarmseg.optimisers.operators import Swarm, keep_better, opposites
from swarmseg.optimisers.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class HaltonMantaRays(MantaRays):
    mutation: float = parameter(0.3, "The first deviation of the Gaussian factor.", 0, 100)
    printed: bool = switch(False, "Score twice an iteration, as the pseudocode does, not 4 times.")

    def start(self, problem: Tracked, rng: Generator) -> Swarm:
        numbers = halton(self.population, problem.inner.n_start_numbers, rng)
        positions = problem.clip(problem.inner.place(numbers))
        return Swarm(positions, problem.score(positions))

    def step(self, rays: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        deviation = self.mutation * math.exp(-5 * progress.after)
        moves: list[Callable] = [
            lambda x: self._forage(x, problem, progress, rng),
            lambda x: opposites(x, problem, rng),
            lambda x: self._turn_over(x, problem, rng),
            lambda x: rng.normal(1, deviation, x.shape) * x,
        ]
        x = rays.positions
        for number, move in enumerate(moves, 1):
            x = move(x)
            if not self.printed or number % 2 == 0:
                rays = keep_better(rays, x, problem)
                x = rays.positions
        return rays


def halton(n_points: int, n_dims: int, rng: Generator) -> np.ndarray:
    """Return (n_points, n_dims) scrambled Halton points in [0, 1).

    Importing SciPy's takes longer than a whole search, and its permutations need gigabytes in the
    thousands of dimensions that a hyperspectral image brings.
    """
    return np.column_stack([_radical_inverses(n_points, base, rng) for base in _primes(n_dims)])


def _radical_inverses(n_points: int, base: int, rng: Generator) -> np.ndarray:
    """The digits of 0, 1, 2, ... mirrored behind the point, with a random permutation per place."""
    inverses, indices, place = np.zeros(n_points), np.arange(n_points), 1
    while place < n_points:
        digits = rng.choice(base, min(base, n_points), replace=False)
        inverses += digits[indices // place % base] / (place * base)
        place *= base
    # All later digits are 0 in every index, so permuting them adds one common random offset.
    return inverses + rng.random() / place


def _primes(count: int) -> list[int]:
    bound = 15 + int(2 * count * math.log(count))  # above the count-th prime
    is_prime = np.arange(bound) >= 2
    for factor in range(2, math.isqrt(bound) + 1):
        is_prime[factor * factor :: factor] = False
    return np.flatnonzero(is_prime)[:count].tolist()
