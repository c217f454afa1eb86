"""Covers that labels have taught, found on two dates, and the transitions between them."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any, Self

import numpy as np

from swarmseg.kernels import landmarks
from swarmseg.model.classifiers.change import change_votes
from swarmseg.model.classifiers.taught import Taught
from swarmseg.model.features.context import Context


def cover_pairs(k: int) -> np.ndarray:
    """Return each class's cover before and after, from 0. Those that stay the same come first."""
    return np.array([*zip(range(k), range(k), strict=True), *permutations(range(k), 2)])


def features_by_date(context: Context, n_bands: int) -> np.ndarray:
    """Return the (2, n) indices of each date's features. The texture belongs to both."""
    sizes = context.block_sizes(n_bands)
    blocks = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    return np.hstack([np.resize(block, (2, -(-len(block) // 2))) for block in blocks])


@dataclass(frozen=True)
class Transitions(Taught):
    """Its landmarks are those of one date, and its coefficients those of the covers.

    Where the images show no change, both dates vote for a single cover.
    """

    kind = "transitions"

    axes: np.ndarray  # as in `Change`

    def chances(self, features: np.ndarray) -> np.ndarray:
        k = self.coefficients.shape[1]
        before, after = (np.maximum(scores + 1 / k, 1e-6) for _, scores in self._dates(features))
        first, second = cover_pairs(k).T
        shares = before[first] * after[second]
        shares[k:] *= (self._votes(features) + 1) / 2
        return shares / shares.sum(axis=0)

    def winners(self, features: np.ndarray) -> np.ndarray:
        (before, early_scores), (after, late_scores) = self._dates(features)
        k = len(early_scores)
        index = np.zeros((k, k), np.uint8)
        index[*cover_pairs(k).T] = range(k * k)
        differs = np.flatnonzero(before != after)
        steady = (early_scores[:, differs] + late_scores[:, differs]).argmax(axis=0)
        has_changed = self._votes(features[:, differs]) > 0
        before[differs] = np.where(has_changed, index[before[differs], after[differs]], steady)
        return before

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        found = super().from_json(stored)
        if len(found.classes) != found.coefficients.shape[1] ** 2:
            raise ValueError("it needs a class for each pair of its covers")
        return found

    @staticmethod
    def _shapes(context: Context, n: int, k: int, n_bands: int) -> dict[str, tuple]:
        return {
            "landmarks": (n, features_by_date(context, n_bands).shape[1]),
            "coefficients": (n, round(k**0.5)),
            "axes": (n_bands / 2, n_bands + 1),
        }

    def _dates(self, features: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        dates = features_by_date(self.context, self.centres.shape[1])
        return [
            landmarks.score(features[x], self.landmarks, self.coefficients, True) for x in dates
        ]

    def _votes(self, features: np.ndarray) -> np.ndarray:
        """Judge by the first smoothed block, if there is one."""
        n = self.centres.shape[1]
        block = np.s_[:n] if self.context.reach is None else np.s_[n : 2 * n]
        weights = np.append(np.asarray(self.context.weights)[block], 1)
        return change_votes(features[block], self.axes / weights)
