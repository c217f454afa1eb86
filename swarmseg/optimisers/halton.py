"""Scrambled Halton points.

SciPy has them too, but importing scipy.stats takes longer than a whole search, and its tables of
permutations need gigabytes in the thousands of dimensions that a hyperspectral image brings.
"""

import math

import numpy as np
from numpy.random import Generator


def halton(n_points: int, n_dims: int, rng: Generator) -> np.ndarray:
    """(n_points, n_dims) numbers in [0, 1); dimension j counts in the j-th prime base."""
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
