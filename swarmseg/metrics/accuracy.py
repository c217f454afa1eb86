"""Areas and accuracies from a stratified sample, with their 95 % intervals.

These are the estimators of Olofsson et al. (2014), "Good practices for estimating area and
assessing accuracy of land change". They are written as ratios of two totals, which also holds
where the strata are no longer the map's classes (Stehman, 2014).

Their usual interval is 0 where a sample saw no error, and too short where it saw few. The most
error that a stratum could hide from its points is therefore added, as the root of summed squares.
"""

from typing import NamedTuple

import numpy as np

Z = 1.96
_RISK = 0.05


class StratifiedSample(NamedTuple):
    """Groups of sampled pixels that share a stratum, a class on the map and a true class."""

    strata: np.ndarray  # (n,) indices, as are the next two
    mapped: np.ndarray
    true: np.ndarray  # -1, as is `mapped`, outside the map
    counts: np.ndarray  # (n,)
    weights: np.ndarray  # (n_strata,) their areas over the map's
    pixels: np.ndarray  # (n_strata,)

    @classmethod
    def by_map_class(
        cls, confusion: np.ndarray, stands_for: np.ndarray, weights: np.ndarray, pixels: np.ndarray
    ) -> "StratifiedSample":
        """From (true, map class) counts. A class without a sample is taken to be as mapped."""
        true, strata = np.nonzero(confusion)
        bare = np.flatnonzero(~confusion.any(axis=0) & (pixels > 0))
        counts = np.concatenate([confusion[true, strata], np.zeros(len(bare))])
        true, strata = np.concatenate([true, stands_for[bare]]), np.concatenate([strata, bare])
        return cls(strata, stands_for[strata], true, counts, weights, pixels)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.strata, self.counts, len(self.weights))

    @property
    def is_unknown(self) -> np.ndarray:
        """The strata with too small a sample for a variance."""
        return (self.sizes < 2) & (self.sizes < self.pixels)

    @property
    def shares(self) -> np.ndarray:
        """(n,): the share of the map that each group stands for."""
        counts = np.maximum(self.counts, 1)
        return counts * self.weights[self.strata] / np.bincount(self.strata, counts)[self.strata]

    def confusion(self, n_classes: int) -> np.ndarray:
        """Estimate the share of the map for each true class (a row) and mapped one (a column)."""
        matrix, inside = np.zeros((n_classes, n_classes)), self.true >= 0
        np.add.at(matrix, (self.true[inside], self.mapped[inside]), self.shares[inside])
        return matrix / matrix.sum()

    def interval(
        self, part: np.ndarray, whole: np.ndarray, known_whole: float | None = None
    ) -> float:
        """Return half of the interval for the area of the groups in `part` over those in `whole`.

        `known_whole` is the latter's true share of the map. If the sample gives just that, only
        the strata in which it found `whole` can hide an error.
        """
        shares, sizes, n_strata = self.shares, self.sizes, len(self.weights)
        total = shares @ whole
        ratio = shares @ part / total
        residuals = part - ratio * whole
        means = np.bincount(self.strata, shares * residuals, n_strata)[self.strata]
        squares = shares * np.square(residuals - means / self.weights[self.strata])
        unsampled = (1 - sizes / np.maximum(self.pixels, 1)).clip(0)
        factors = self.weights * unsampled / np.maximum(sizes - 1, 1)
        variance = factors @ np.bincount(self.strata, squares, n_strata)

        is_complete = known_whole is not None and abs(total - known_whole) < 1e-4 * total
        at_risk = self.weights.copy()
        if is_complete:
            at_risk *= np.bincount(self.strata, whole, n_strata) > 0
        hidden = (at_risk * unseen_share(sizes) * np.sqrt(unsampled) * ~self.is_unknown).max()
        hidden /= total if is_complete else total + hidden
        width = np.hypot(Z * np.sqrt(variance) / total, hidden) + at_risk @ self.is_unknown / total
        return float(min(width, max(ratio, 1 - ratio)))


def unseen_share(n_points: np.ndarray) -> np.ndarray:
    """Return the largest share of a stratum that its points all miss once in twenty samples."""
    return 1 - _RISK ** (1 / np.maximum(n_points, 1))
