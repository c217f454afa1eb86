"""Weighted points, packed for the kernels, and the two objectives on them."""

from typing import NamedTuple

import numpy as np

from swarmseg.kernels import fuzzy, lloyd
from swarmseg.kernels.blocks import points_at
from swarmseg.kernels.lanes import WIDTH
from swarmseg.optimisers.centres import Stopping

# FCM has converged once no coordinate moves by this share of the widest band's range.
_SHIFT_TOLERANCE = 1e-5
_GAPS_IN_A_RANGE = 100  # that range counts as at most this many gaps between the nearest centres


class Coreset(NamedTuple):
    """All of a sample's points, or the cells that stand for them, in the units of its frame.

    Candidates are (n, k, n_bands). With a fuzziness the objective is FCM's, and otherwise K-means'.
    """

    blocks: np.ndarray  # (n_blocks, n_bands, WIDTH) float32
    weights: np.ndarray  # (n_blocks * WIDTH,) float32; 0 for what fills the last block
    variances: np.ndarray  # likewise: the mean squared distance of a cell's pixels from it
    n: int
    mass: float  # the sum of the weights
    residual_variance: float  # the mean of the variances: error that no centre can remove
    extent: float  # the range of the widest band

    @classmethod
    def of(
        cls,
        blocks: np.ndarray,
        n: int,
        extent: float,
        weights: np.ndarray | None = None,
        variances: np.ndarray | None = None,
    ) -> "Coreset":
        padded = np.zeros((2, len(blocks) * WIDTH), np.float32)
        padded[0, :n] = 1 if weights is None else weights
        mass = n if weights is None else padded[0].sum(dtype=np.float64)
        residual = 0.0
        if variances is not None:
            padded[1, :n], residual = (variances, (padded[0, :n] * variances).sum() / mass)
        return cls(blocks, padded[0], padded[1], n, float(mass), float(residual), extent)

    @property
    def n_bands(self) -> int:
        return self.blocks.shape[1]

    def rows(self) -> np.ndarray:
        """The points as (n, n_bands) float64."""
        return points_at(self.blocks, np.arange(self.n))

    def score(self, candidates: np.ndarray, fuzziness: float | None) -> np.ndarray:
        if fuzziness is None:
            costs = lloyd.score(self.blocks, self.weights, candidates)
            return costs / self.mass + self.residual_variance
        costs = fuzzy.score(self.blocks, self.weights, self.variances, candidates, fuzziness)
        return costs / self.mass

    def sums(self, centres: np.ndarray, fuzziness: float | None) -> fuzzy.Sums:
        """What one round needs to move (k, n_bands) centres. Those of several coresets add up."""
        if fuzziness is None:
            return fuzzy.Sums(lloyd.sums(self.blocks, self.weights, centres), 0.0)
        return fuzzy.sums(self.blocks, self.weights, self.variances, centres, fuzziness)

    def local_search(
        self, candidates: np.ndarray, fuzziness: float | None, stop: Stopping, passes: int = 2**62
    ) -> lloyd.Converged:
        """Run K-means or FCM from each candidate, for at most `passes` in all."""
        if fuzziness is None:
            stop = stop._replace(ceiling=(stop.ceiling - self.residual_variance) * self.mass)
            done = lloyd.iterate(self.blocks, self.weights, candidates, passes, *stop)
            return done._replace(costs=done.costs / self.mass + self.residual_variance)
        candidates, costs = np.array(candidates, np.float64), np.full(len(candidates), np.inf)
        left = passes
        for agent, centres in enumerate(candidates):
            if left:
                rounds = min(stop.rounds, left - 1)
                left -= self._fuzzy_lloyd(centres, fuzziness, rounds, stop.tolerance) + 1
                costs[agent] = self.score(centres[None], fuzziness)[0]
        return lloyd.Converged(candidates, costs, passes - left, np.empty(0))

    def _fuzzy_lloyd(self, centres: np.ndarray, m: float, rounds: int, tolerance: float) -> int:
        # A round's gain goes with the square of its moves, which are a small share of the range.
        shift = max(_SHIFT_TOLERANCE, tolerance**0.5 / 10)
        for done in range(rounds):
            if has_converged(centres, move(centres, self.sums(centres, m)) / shift, self.extent):
                return done + 1
        return rounds


def move(centres: np.ndarray, sums: fuzzy.Sums) -> float:
    """Put the centres at their means, in place, and return the largest change of a coordinate."""
    weights = sums.totals[:, -1:]
    means = np.divide(sums.totals[:, :-1], weights, out=centres.copy(), where=weights > 0)
    change = np.abs(means - centres).max()
    centres[:] = means
    return change


def has_converged(centres: np.ndarray, change: float, extent: float) -> bool:
    """Whether a change, divided by its tolerance, is within the range of the data.

    A few far-off values stretch that range, so the gap between the nearest centres bounds it too.
    """
    if change > extent:
        return False
    gaps = (np.abs(centres[:n] - centres[n]).max(axis=1).min() for n in range(1, len(centres)))
    return all(change <= _GAPS_IN_A_RANGE * gap for gap in gaps if gap)
