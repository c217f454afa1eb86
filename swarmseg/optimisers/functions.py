"""Six customary test functions with minimum 0, each centred and shifted.

Several swarms are drawn towards the origin, where the centred forms have their minimum. Only the
shifted forms show how well those swarms search.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


def sphere(x: np.ndarray) -> np.ndarray:
    return (x**2).sum(axis=1)


def schwefel(x: np.ndarray) -> np.ndarray:
    """Schwefel's problem 2.22."""
    return np.abs(x).sum(axis=1) + np.abs(x).prod(axis=1)


def rosenbrock(x: np.ndarray) -> np.ndarray:
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2).sum(axis=1)


def rastrigin(x: np.ndarray) -> np.ndarray:
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def ackley(x: np.ndarray) -> np.ndarray:
    bowl = 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1)))
    return (20 - bowl) + (np.e - np.exp(np.cos(2 * np.pi * x).mean(axis=1)))


def griewank(x: np.ndarray) -> np.ndarray:
    ripples = np.cos(x / np.sqrt(np.arange(1, x.shape[1] + 1))).prod(axis=1)
    return 1 + (x**2).sum(axis=1) / 4000 - ripples


class Benchmark(NamedTuple):
    """A function of (n, n_dims) points, searched from -bound to bound on every axis."""

    function: Callable[[np.ndarray], np.ndarray]
    bound: float

    def bounds(self, n_dims: int = 30) -> list[tuple[float, float]]:
        return [(-self.bound, self.bound)] * n_dims

    def shifted(self, x: np.ndarray) -> np.ndarray:
        """The function in the same box, moved by 0.4 * bound * sin(j) along axis j = 1, 2, ..."""
        return self.function(x - 0.4 * self.bound * np.sin(np.arange(1, x.shape[1] + 1)))


BENCHMARKS = {
    "sphere": Benchmark(sphere, 100),
    "schwefel": Benchmark(schwefel, 10),
    "rosenbrock": Benchmark(rosenbrock, 30),
    "rastrigin": Benchmark(rastrigin, 5.12),
    "ackley": Benchmark(ackley, 32),
    "griewank": Benchmark(griewank, 600),
}
