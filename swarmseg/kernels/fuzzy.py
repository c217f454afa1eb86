"""Fuzzy C-means on packed points, one block at a time, with no membership matrix.

With D the squared distances of a point, its ratios are q = min(D) / D, all in (0, 1], and its
affinities are r = q^(1/(m-1)), which add up to S in [1, k]. Then u = r/S and u^m = q r S^-m.
No term can overflow, however near to 1 the fuzziness m is. Each point's `variances` entry is added
to its squared distances: a cell of a summary stands for pixels that lie around it.
"""

from typing import Any, NamedTuple

import numpy as np

from swarmseg.kernels.blocks import empty_lanes
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import (
    WIDTH,
    add_up,
    exp2,
    larger,
    load,
    log2,
    multiply_add,
    smaller,
    smallest,
    splat,
    store,
)
from swarmseg.kernels.nearest import distance_to

_TINY = 1e-30  # keeps a point that lies on a centre from dividing 0 by 0
_BLOCKS_IN_FLOAT32 = 32  # partial sums move to float64 this often
_LARGEST_FUZZINESS = 1e30  # float32 must hold it; all affinities are 1 long before


class Sums(NamedTuple):
    """Sums of w u^m x, and in the last column of w u^m, in units of 2^-exponent.

    S^-m underflows for a large m, so the scale is kept apart.
    """

    totals: np.ndarray  # (k, n_bands + 1)
    exponent: float

    def plus(self, other: "Sums") -> "Sums":
        least = min(self.exponent, other.exponent)
        first, second = (each.totals * 2 ** (least - each.exponent) for each in (self, other))
        return Sums(first + second, least)


def score(
    blocks: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    candidates: np.ndarray,
    fuzziness: float,
) -> np.ndarray:
    """The weighted sum J_m for each of (n, k, n_bands) candidates."""
    costs, ratios = np.zeros(len(candidates)), np.empty((2, candidates.shape[1], WIDTH), np.float32)
    rounded = np.ascontiguousarray(candidates, np.float32)
    _score(blocks, weights, variances, rounded, _bounded(fuzziness), ratios, costs)
    return costs


def sums(
    blocks: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    centres: np.ndarray,
    fuzziness: float,
) -> Sums:
    """What one round needs to move (k, n_bands) centres."""
    k, n_bands = centres.shape
    totals, scratch = np.zeros((k, n_bands + 1)), empty_lanes(n_bands + 3, k, WIDTH)
    scratch.fill(0)
    rounded, fuzziness = np.ascontiguousarray(centres, np.float32), _bounded(fuzziness)
    exponent = _sums(
        blocks, weights, variances, rounded, fuzziness, scratch[:2], scratch[2:], totals
    )
    return Sums(totals, exponent)


def memberships(blocks: np.ndarray, centres: np.ndarray, fuzziness: float) -> np.ndarray:
    """(k, n_blocks * WIDTH) float32."""
    shares = np.empty((len(centres), len(blocks) * WIDTH), np.float32)
    rounded, ratios = np.ascontiguousarray(centres, np.float32), empty_lanes(2, len(centres), WIDTH)
    _memberships(blocks, rounded, _bounded(fuzziness), ratios, shares)
    return shares


def _bounded(fuzziness: float) -> float:
    return min(float(fuzziness), _LARGEST_FUZZINESS)


@inline
def _affinities(
    blocks: np.ndarray, block: int, variance: Any, centres: np.ndarray, m: float, ratios: np.ndarray
) -> Any:
    """Put q in `ratios[0]` and r in `ratios[1]`, and return min(D) and S."""
    k, nearest, total = len(centres), splat(np.inf), splat(0.0)
    for centre in range(k):
        distance = distance_to(blocks, block, centres, centre) + variance
        distance = smaller(larger(distance, splat(_TINY)), splat(1 / _TINY))
        nearest = smaller(distance, nearest)
        store(ratios, centre * WIDTH, distance)
    for centre in range(k):
        ratio = nearest / load(ratios, centre * WIDTH)
        affinity = ratio if m == 2 else exp2(log2(ratio) * splat(1 / (m - 1)))
        store(ratios, centre * WIDTH, ratio)
        store(ratios, (k + centre) * WIDTH, affinity)
        total = total + affinity
    return nearest, total


@inline
def _inverse_power(total: Any, power: float) -> Any:
    """total^-power, as lanes times 2^-exponent, and that exponent."""
    if power == 1:
        return splat(1.0) / total, 0.0
    if power == 2:
        return splat(1.0) / (total * total), 0.0
    exponents = log2(total) * splat(power)
    least = smallest(exponents)
    return exp2(splat(least) - exponents), np.float64(least)


@kernel
def _score(
    blocks: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    candidates: np.ndarray,
    m: float,
    ratios: np.ndarray,
    costs: np.ndarray,
) -> None:
    for agent in range(len(candidates)):
        centres = candidates[agent]
        for block in range(len(blocks)):
            variance = load(variances, block * WIDTH)
            nearest, total = _affinities(blocks, block, variance, centres, m, ratios)
            factor, exponent = _inverse_power(total, m - 1)
            errors = (nearest - splat(_TINY)) * factor * load(weights, block * WIDTH)
            costs[agent] += add_up(errors) * (2.0**-exponent if exponent else 1.0)


@kernel
def _sums(
    blocks: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    centres: np.ndarray,
    m: float,
    ratios: np.ndarray,
    partial: np.ndarray,
    totals: np.ndarray,
) -> float:
    (k, n_bands), least = centres.shape, np.inf
    for block in range(len(blocks)):
        variance = load(variances, block * WIDTH)
        factor, exponent = _inverse_power(
            _affinities(blocks, block, variance, centres, m, ratios)[1], m
        )
        if exponent < least or block % _BLOCKS_IN_FLOAT32 == 0:
            _flush(partial, totals, 2.0 ** min(exponent - least, 0.0))
            least = min(exponent, least)
        factor = factor * load(weights, block * WIDTH)
        if exponent != least:
            factor = factor * splat(2.0 ** (least - exponent))
        for centre in range(k):
            pull = load(ratios, centre * WIDTH) * load(ratios, (k + centre) * WIDTH) * factor
            at = centre * (n_bands + 1) * WIDTH
            for band in range(n_bands):
                values = load(blocks, (block * n_bands + band) * WIDTH)
                store(partial, at, multiply_add(pull, values, load(partial, at)))
                at += WIDTH
            store(partial, at, load(partial, at) + pull)
    _flush(partial, totals, 1.0)
    return least


@inline
def _flush(partial: np.ndarray, totals: np.ndarray, rescale: float) -> None:
    """Empty the float32 sums into the float64 ones, and rescale those."""
    for centre in range(totals.shape[0]):
        for column in range(totals.shape[1]):
            at = (centre * totals.shape[1] + column) * WIDTH
            totals[centre, column] = (totals[centre, column] + add_up(load(partial, at))) * rescale
            store(partial, at, splat(0.0))


@kernel
def _memberships(
    blocks: np.ndarray, centres: np.ndarray, m: float, ratios: np.ndarray, shares: np.ndarray
) -> None:
    k = len(centres)
    for block in range(len(blocks)):
        total = _affinities(blocks, block, splat(0.0), centres, m, ratios)[1]
        for centre in range(k):
            share = load(ratios, (k + centre) * WIDTH) / total
            store(shares, centre * shares.shape[1] + block * WIDTH, share)
