"""K-means on one band, where classes are intervals and the optimum can be found."""

import numpy as np

from swarmseg.clustering.points import Points
from swarmseg.errors import NotApplicableError
from swarmseg.kernels.intervals import best_intervals
from swarmseg.optimisers.exact import Solvable


def require_one_band(points: Points) -> None:
    if points.n_bands > 1:
        raise NotApplicableError(
            f"The method `exact` needs one band, but there are {points.n_bands}. "
            "Choose one with `bands`, or use another `method`."
        )


class OneBand(Solvable):
    """A position is k centres in the points' frame. There must be more than k distinct values."""

    def __init__(self, points: Points, k: int) -> None:
        self.points, self.k = points, k
        low, high = points.frame.enter(np.array([points.low, points.high]))
        super().__init__(low.repeat(k), high.repeat(k))

    def score(self, points: np.ndarray) -> np.ndarray:
        return self.points.cloud.score(self.centres(points), None)

    def centres(self, positions: np.ndarray) -> np.ndarray:
        return positions[:, :, None]

    def solve(self) -> np.ndarray:
        values, which = np.unique(self.points.values[0].astype(np.float64), return_inverse=True)
        weights = np.bincount(which, self.points.weights).astype(np.float64)
        values = self.points.frame.enter(values)
        starts = best_intervals(values, weights, min(self.k, len(values)))
        means = np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)
        return np.resize(means, self.k)
