"""Clusters as the peaks of the values' density, so that their number need not be given.

DNAF or SCGA searches the density, which is estimated on a few weighted cells in few dimensions.
On a photograph most of their seeds sit on slopes, so mean shift then takes them to the peaks.
"""

import math
from itertools import pairwise
from pathlib import Path
from statistics import multimode
from typing import Any, NamedTuple

import numpy as np

from swarmseg.core.limits import MAX_CLUSTERS
from swarmseg.kernels.blocks import Frame, pack
from swarmseg.kernels.compiling import kernel
from swarmseg.kernels.lanes import WIDTH, add_up, exp2, larger, load, multiply_add, splat, store
from swarmseg.kernels.nearest import distance_to
from swarmseg.model.clustering.coreset import Coreset
from swarmseg.model.clustering.points import Points
from swarmseg.model.clustering.records import Search
from swarmseg.model.clustering.summary import principal_axes
from swarmseg.optimisers.loop import Result, end_to_end, minimise
from swarmseg.optimisers.niches import PeakFinder, find_niches
from swarmseg.optimisers.operators import Swarm, lengths, roulette
from swarmseg.optimisers.tracked import Problem

# In many dimensions noise alone sets pixels several bandwidths apart, and no niche forms.
MAX_AXES = 6

GAMMAS = range(5, 201, 5)
_PROBES = 2000  # the points at which two densities are compared
_EXPONENT = -0.5 / math.log(2)  # exp(-d^2 / 2) = 2^(this * d^2)
# Keeps products clear of denormal numbers, which are slow, and every density above 0.
_LEAST_EXPONENT = -60.0

_NOTE = "k comes from the density of the values, which has {} peaks"
_DETAILS = (1024, 4096)  # the summaries to try; the first is the one that other methods use too
# Cells wider than 1.5 bandwidths would make peaks of their own. This is such a cell's variance.
_MAX_CELL_VARIANCE = 1.5**2 / 12

_SHIFT_TOLERANCE = 1e-4  # bandwidths
_MAX_ROUNDS = 500
_LEAST_SHARE = 0.005  # of all pixels


class Space(NamedTuple):
    """Coordinates with mean 0 and total variance 1, along the principal axes if there are many."""

    cells: np.ndarray  # (n, n_axes)
    weights: np.ndarray  # (n,), adding up to 1
    cell_variance: float  # the variance within a cell along one band, on average
    mean: np.ndarray  # (n_bands,)
    basis: np.ndarray  # (n_axes, n_bands): a unit step along each axis, in the points' units
    unit: float  # the length of such a step

    def leave(self, positions: np.ndarray) -> np.ndarray:
        """(k, n_axes) positions as (k, n_bands) centres in the points' units."""
        return self.mean + np.einsum("ka,ab->kb", positions, self.basis)


def standard_space(points: Points, detail: int) -> Space:
    """From the fine cells of `points.summary(detail)`. The points must not all be equal."""
    summary = points.summary(detail)
    coreset, cells = summary.fine, summary.fine.rows()
    weights = coreset.weights[: coreset.n].astype(np.float64) / coreset.mass
    mean = np.einsum("n,nb->b", weights, cells)
    axes = np.eye(coreset.n_bands)
    if coreset.n_bands > MAX_AXES:
        axes = principal_axes(cells, weights, coreset.n_bands)[:MAX_AXES]
    cells = np.einsum("nb,ab->na", cells - mean, axes)
    cell_variance = coreset.residual_variance / points.n_bands
    deviation = math.sqrt(np.einsum("n,na,na->", weights, cells, cells) + cell_variance * len(axes))
    origin = summary.to_bands(mean)
    basis = (summary.to_bands(mean + deviation * axes) - origin) * points.frame.unit
    unit = deviation * points.frame.unit
    centre = points.frame.leave(origin)
    return Space(cells / deviation, weights, cell_variance / deviation**2, centre, basis, unit)


class Density(Problem):
    """S(z) = sum of w exp(-|x - z|^2 / 2), with positions in bandwidths. The cost is -S."""

    def __init__(self, space: Space, gamma: float) -> None:
        self.bandwidth = (2 * gamma) ** -0.5  # in the space's unit
        self.cells, self.weights = space.cells / self.bandwidth, space.weights
        super().__init__(self.cells.min(axis=0), self.cells.max(axis=0))
        in_bandwidths = Frame(np.zeros(len(self.low)), self.bandwidth).conversion()
        blocks, extent = pack(space.cells.T.copy(), in_bandwidths), (self.high - self.low).max()
        self.coreset = Coreset.of(blocks, len(self.cells), extent, self.weights)

    def score(self, points: np.ndarray) -> np.ndarray:
        return -self._moments(points, 0)[:, 0]

    @property
    def n_start_numbers(self) -> int:
        return 1

    def place(self, numbers: np.ndarray) -> np.ndarray:
        """Random pixels."""
        return self.cells[roulette(self.weights, numbers[:, 0])]

    def mean_shift(self, points: np.ndarray) -> np.ndarray:
        """For each point, the step uphill to the mean of the cells around it."""
        moments = self._moments(points, points.shape[1])
        return moments[:, 1:] / moments[:, :1]

    def _moments(self, points: np.ndarray, n_axes: int) -> np.ndarray:
        moments, pulls = np.empty((len(points), 1 + n_axes)), np.empty_like(self.coreset.weights)
        rounded = np.ascontiguousarray(points, np.float32)
        _add_pulls(self.coreset.blocks, self.coreset.weights, rounded, pulls, moments)
        return moments


def gamma_by_correlation(space: Space, threshold: float) -> float:
    """The first gamma at which the density at the pixels hardly differs from the next gamma's."""
    probes, weights = np.arange(len(space.cells)), space.weights
    if len(probes) > _PROBES:  # evenly by weight, so that gamma is the same for every seed
        drawn = roulette(weights, (np.arange(_PROBES) + 0.5) / _PROBES)
        probes, counts = np.unique(drawn, return_counts=True)
        weights = counts / _PROBES

    def profile(gamma: float) -> np.ndarray:
        """The density at the probes, scaled so that a dot product of two is their correlation."""
        density = Density(space, gamma)
        values = density.score(density.cells[probes])
        values = (values - (weights * values).sum()) * np.sqrt(weights)
        return values / (math.sqrt(np.square(values).sum()) or 1)

    pairs = pairwise(map(profile, GAMMAS))
    for gamma, (this, following) in zip(GAMMAS, pairs, strict=False):
        if not this.any() or (this * following).sum() >= threshold:
            return gamma
    return GAMMAS[-1]


@kernel
def _add_pulls(
    blocks: np.ndarray, weights: np.ndarray, points: np.ndarray, pulls: np.ndarray, out: np.ndarray
) -> None:
    """With K = w exp(-|x - z|^2 / 2): the sum of K, and in any further columns those of K (x - z).

    `out` has a row for each of the (n, n_axes) points z. `pulls` is scratch, as long as `weights`.
    """
    n_axes = blocks.shape[1]
    for point in range(len(points)):
        total = splat(0.0)
        for block in range(len(blocks)):
            exponent = distance_to(blocks, block, points, point) * splat(_EXPONENT)
            pull = load(weights, block * WIDTH) * exp2(larger(exponent, splat(_LEAST_EXPONENT)))
            store(pulls, block * WIDTH, pull)
            total = total + pull
        out[point, 0] = add_up(total)
        for axis in range(out.shape[1] - 1):
            total, here = splat(0.0), splat(points[point, axis])
            for block in range(len(blocks)):
                gap = load(blocks, (block * n_axes + axis) * WIDTH) - here
                total = multiply_add(load(pulls, block * WIDTH), gap, total)
            out[point, 1 + axis] = add_up(total)


class _Vote(NamedTuple):
    peaks: np.ndarray  # (k, n_axes), in bandwidths
    raw_k: int
    search: Result


def find_peaks(
    points: Points,
    finder: PeakFinder,
    seed: int = 0,
    budget: int | None = None,
    checkpoint: Path | None = None,
) -> Search:
    """Return the centres of the first vote that found the commonest k. The votes share the budget.

    The trace is of the density, negated. Choosing gamma and polishing count as no evaluations.
    """
    details: dict[str, Any]
    if (only := points.distinct(1)) is not None:
        details = {"raw_k": 1, "final_k": 1, "gamma": None, "bandwidth": 0.0, "votes": [1]}
        return Search(only, 0, [[0, -1.0]], notes=[_NOTE.format(1) + "."], details=details)
    space, gamma = _space_and_gamma(points, finder)
    density = Density(space, gamma)
    votes = []
    for index, share in enumerate(_shares(budget, finder.votes)):
        saved = checkpoint and checkpoint.with_name(f"{checkpoint.name}.vote{index}")
        search = minimise(finder, density, np.random.default_rng([seed, index]), share, saved)
        votes.append(_vote(search, finder, density))
    counts = [len(vote.peaks) for vote in votes]
    winner = votes[counts.index(min(multimode(counts)))]
    centres = space.leave(winner.peaks * density.bandwidth)
    if finder.polish and (values := points.distinct(len(centres))) is not None:
        centres = values  # flat colours, which the climb only comes close to
    details = winner.search.details | {
        "raw_k": winner.raw_k,
        "final_k": len(centres),
        "gamma": gamma,
        "bandwidth": density.bandwidth * space.unit,
        "votes": counts,
    }
    trace = end_to_end([vote.search for vote in votes])
    how = "({raw_k} niches at first; gamma {gamma:g}, bandwidth {bandwidth:.3g})".format(**details)
    notes = [f"{_NOTE.format(len(centres))} {how}."]
    return Search(centres, trace[-1][0], list(map(list, trace)), notes=notes, details=details)


def _space_and_gamma(points: Points, finder: PeakFinder) -> tuple[Space, float]:
    for detail in _DETAILS:
        space = standard_space(points, detail)
        gamma = finder.gamma or gamma_by_correlation(space, finder.correlation)
        if space.cell_variance * 2 * gamma <= _MAX_CELL_VARIANCE:
            break
    return space, gamma


def _shares(budget: int | None, n_votes: int) -> list[int | None]:
    if budget is None:
        return [None] * n_votes
    return [(budget + index) // n_votes for index in range(max(n_votes - budget, 0), n_votes)]


def _vote(search: Result, finder: PeakFinder, density: Density) -> _Vote:
    seeds = search.state.positions[finder.peaks(search.state)][:MAX_CLUSTERS]
    if not len(seeds):
        return _Vote(np.zeros((1, len(density.low))), 0, search)  # the mean of all pixels
    return _Vote(polish(seeds, density) if finder.polish else seeds, len(seeds), search)


def polish(seeds: np.ndarray, density: Density) -> np.ndarray:
    """Climb from each of the (n, n_axes) seeds, merge those that meet, and drop tiny classes."""
    tops = climb(seeds, density)
    distinct, _ = find_niches(Swarm(tops, density.score(tops)), radius=1)
    return _without_tiny(tops[distinct], density)


def climb(seeds: np.ndarray, density: Density) -> np.ndarray:
    points, climbing = seeds.copy(), np.arange(len(seeds))
    for _ in range(_MAX_ROUNDS):
        steps = density.mean_shift(points[climbing])
        points[climbing] += steps
        climbing = climbing[lengths(steps) >= _SHIFT_TOLERANCE]
        if not len(climbing):
            break
    return points


def _without_tiny(peaks: np.ndarray, density: Density) -> np.ndarray:
    """One at a time, as the pixels of a dropped class may lift a neighbour above the bar."""
    while True:
        shares = density.coreset.sums(peaks, None).totals[:, -1]
        if shares.min() >= _LEAST_SHARE:
            return peaks
        peaks = np.delete(peaks, shares.argmin(), axis=0)
