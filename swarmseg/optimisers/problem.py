"""What an optimiser is asked to minimise."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator


class Problem(ABC):
    """A cost on the box from `low` to `high`, both (n_dims,), and a way to start inside it."""

    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        self.low = np.asarray(low, np.float64)
        self.high = np.asarray(high, np.float64)

    @abstractmethod
    def score(self, points: np.ndarray) -> np.ndarray:
        """The (n,) costs of (n, n_dims) float64 points, n >= 1. Lower is better."""

    @property
    def n_start_numbers(self) -> int:
        """How many numbers `place` needs for one point."""
        return len(self.low)

    def place(self, numbers: np.ndarray) -> np.ndarray:
        """The initialiser: (n, n_start_numbers) numbers in [0, 1) as (n, n_dims) points."""
        return self.low + numbers * (self.high - self.low)

    def draw(self, n: int, rng: Generator) -> np.ndarray:
        """Random starting points, (n, n_dims)."""
        return self.place(rng.random((n, self.n_start_numbers)))
