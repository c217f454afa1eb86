"""Kernel ridge regression on each class's indicator, with a bounded number of landmarks."""

from typing import NamedTuple

import numpy as np

from swarmseg.kernels.landmarks import similarity_at
from swarmseg.model.clustering import Points
from swarmseg.model.clustering.problem import Clustering
from swarmseg.model.clustering.swarms import search_in_swarms
from swarmseg.model.features.projected import one_blas_thread
from swarmseg.optimisers.memetic import Memetic

_LANDMARKS = 160  # each costs every pixel of the map the same time
_RIDGE = 0.03
_JITTER = 1e-6  # keeps the system solvable where two landmarks coincide
_FOLDS = 20
_QUICK_SWARM = Memetic(swarms=1, population=4, iterations=3)


class Examples(NamedTuple):
    features: np.ndarray  # (n, n_features)
    classes: np.ndarray  # (n,), each of 0 to k - 1 at least once
    weights: np.ndarray  # (n,)


def similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return similarity_at(distances(first, second))


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between each row of one array and each row of another."""
    first, second = (
        np.subtract(each, second.mean(axis=0), dtype=float) for each in (first, second)
    )
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
    return np.sqrt(np.maximum(squares - 2 * first @ second.T, 0))


def swarm_centres(features: np.ndarray, k: int, swarm: Memetic = _QUICK_SWARM) -> np.ndarray:
    """Return up to k cluster centres of some rows."""
    if len(features) <= k:
        return features
    points = Points(np.ascontiguousarray(features.T))
    if (values := points.distinct(k)) is not None:
        return values
    problem = Clustering(points, k, None, "data", None)
    return points.frame.leave(search_in_swarms(swarm, problem, 0, None, None).point)


def choose_landmarks(examples: Examples) -> np.ndarray:
    """Few labels are their own landmarks. Many are clustered, with a like share for each class."""
    sizes = np.bincount(examples.classes)
    share = max(n for n in range(1, _LANDMARKS) if n < 3 or sizes.clip(max=n).sum() <= _LANDMARKS)
    by_class = (examples.features[examples.classes == each] for each in range(len(sizes)))
    return np.vstack([swarm_centres(members, share) for members in by_class], dtype=float)


class Regression:
    def __init__(self, examples: Examples, landmarks: np.ndarray) -> None:
        k, self.weights = examples.classes.max() + 1, examples.weights
        self.targets = np.eye(k)[examples.classes] - 1 / k
        with one_blas_thread():
            self.terms = similarity(examples.features, landmarks)
            self.system, self.sums = self._sums(np.s_[:])
            penalty = _RIDGE * similarity(landmarks, landmarks) + _JITTER * np.eye(len(landmarks))
            self.system += penalty
            self.coefficients = np.linalg.solve(self.system, self.sums)

    def left_out(self, groups: np.ndarray) -> np.ndarray:
        """Return each example's (k,) scores by a fit that has seen nothing of its group."""
        scores, folds = np.empty(self.targets.shape), groups % _FOLDS
        fold_of_landmark = folds[self.terms.argmax(axis=0)]
        with one_blas_thread():
            for fold in np.unique(folds):
                inside, kept = folds == fold, fold_of_landmark != fold
                system, sums = self._sums(inside)
                system, sums = (self.system - system)[np.ix_(kept, kept)], (self.sums - sums)[kept]
                scores[inside] = self.terms[inside][:, kept] @ np.linalg.solve(system, sums)
        return scores

    def _sums(self, chosen: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        weighted = self.terms[chosen].T * self.weights[chosen]
        return weighted @ self.terms[chosen], weighted @ self.targets[chosen]
