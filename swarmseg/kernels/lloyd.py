"""Weighted K-means on packed points.

`blocks` is (n_blocks, n_bands, WIDTH) and `weights` is (n_blocks * WIDTH,), both float32.
A round costs little more than its distances: only points that change class touch the sums, and a
block is passed over until the centres have moved far enough for one of its points to change.
"""

from typing import NamedTuple

import numpy as np

from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import (
    WIDTH,
    add_up,
    first_lane,
    load,
    smallest,
    splat,
    square_root,
    store,
    unequal,
)
from swarmseg.kernels.nearest import nearest_two
from swarmseg.kernels.seeding import come_closer, copy_point

_UNASSIGNED = -1.0


class Settled(NamedTuple):
    candidates: np.ndarray  # (n, k, n_bands)
    costs: np.ndarray  # (n,) weighted sums; infinite for those that the passes did not reach
    passes: int  # over the points, for all candidates together
    labels: np.ndarray  # (n_blocks * WIDTH,) float32 indices of the last candidate's classes


def score(blocks: np.ndarray, weights: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The weighted sum of squared errors for each of (n, k, n_bands) candidates."""
    costs = np.empty(len(candidates))
    _score(blocks, weights, np.ascontiguousarray(candidates, np.float32), costs)
    return costs


def settle(
    blocks: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    rounds: int,
    tolerance: float,
    passes: int,
) -> Settled:
    """Run K-means from each candidate, for at most `rounds` each and `passes` in all.

    A run ends when a round gains at most `tolerance` of the cost; at 0, when no label changes.
    """
    n, k, n_bands = candidates.shape
    means, costs = np.array(candidates, np.float64, order="C"), np.full(n, np.inf)
    labels = np.empty((2, len(weights)), np.float32)
    scratch = np.empty((k, n_bands), np.float32), np.empty((k, n_bands + 2)), labels[0], labels[1]
    notes = np.empty((len(blocks), 2))
    left = _settle(blocks, weights, means, rounds, float(tolerance), passes, costs, notes, *scratch)
    return Settled(means, costs, passes - left, labels[0])


def sums(blocks: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(k, n_bands + 1): each class's weighted sum of points, and then its weight."""
    totals = np.zeros((len(centres), centres.shape[1] + 2))
    labels = np.full(len(weights), _UNASSIGNED, np.float32)
    rounded, notes = np.ascontiguousarray(centres, np.float32), np.zeros((len(blocks), 2))
    _reassign(blocks, weights, rounded, 0.0, True, labels, np.empty_like(labels), notes, totals)
    return totals[:, :-1]


@kernel
def _score(
    blocks: np.ndarray, weights: np.ndarray, candidates: np.ndarray, costs: np.ndarray
) -> None:
    for agent in range(len(candidates)):
        centres, cost = candidates[agent], 0.0
        for block in range(len(blocks)):
            cost += add_up(nearest_two(blocks, block, centres)[1] * load(weights, block * WIDTH))
        costs[agent] = cost


@kernel
def _settle(
    blocks: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    rounds: int,
    tolerance: float,
    passes: int,
    costs: np.ndarray,
    notes: np.ndarray,
    centres: np.ndarray,
    totals: np.ndarray,
    labels: np.ndarray,
    spare: np.ndarray,
) -> int:
    for agent in range(len(candidates)):
        means, travelled, jumped, is_last = candidates[agent], 0.0, True, False
        for start in range(0, len(labels), WIDTH):
            store(labels, start, splat(_UNASSIGNED))
        for centre in range(len(means)):
            for column in range(totals.shape[1]):
                totals[centre, column] = 0
        allowed = min(rounds + 1, passes)
        for done in range(allowed):
            for centre in range(len(means)):
                for band in range(means.shape[1]):
                    centres[centre, band] = means[centre, band]
            is_last = is_last or done == allowed - 1
            visit_all = is_last or jumped
            costs[agent] = _reassign(
                blocks, weights, centres, travelled, visit_all, labels, spare, notes, totals
            )
            passes -= 1
            if is_last:
                break
            gain, longest, n_empty = _move(means, totals)
            travelled += 2 * longest
            jumped = n_empty > 0 and _refill(blocks, weights, means, centres, totals, spare)
            is_last = not jumped and gain <= tolerance * costs[agent]
    return passes


@kernel
def _reassign(
    blocks: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    travelled: float,
    visit_all: bool,
    labels: np.ndarray,
    spare: np.ndarray,
    notes: np.ndarray,
    totals: np.ndarray,
) -> float:
    """Bring labels and totals up to date, and return the cost, which is exact with `visit_all`.

    `travelled` bounds how much any point's lead over its second centre can have shrunk since the
    start. A block's `notes` are the value of `travelled` up to which it is safe, and its last cost.
    """
    cost = 0.0
    for block in range(len(blocks)):
        if visit_all or notes[block, 0] <= travelled:
            start = block * WIDTH
            index, best, second = nearest_two(blocks, block, centres)
            notes[block, 0] = travelled + smallest(square_root(second) - square_root(best))
            notes[block, 1] = add_up(best * load(weights, start))
            before = load(labels, start)
            changed = unequal(index, before)
            store(spare, 0, before)
            store(labels, start, index)
            while changed:
                lane = first_lane(changed)
                changed &= changed - 1
                weight = np.float64(weights[start + lane])
                if weight > 0:
                    _add(totals, labels[start + lane], blocks, block, lane, weight, 1.0)
                    if spare[lane] != _UNASSIGNED:
                        _add(totals, spare[lane], blocks, block, lane, -weight, -1.0)
        cost += notes[block, 1]
    return cost


@inline
def _add(
    totals: np.ndarray,
    label: float,
    blocks: np.ndarray,
    block: int,
    lane: int,
    weight: float,
    count: float,
) -> None:
    """A row of `totals` is the weighted sum of a class's points, their weight and their number."""
    centre, n_bands = np.uintp(np.int32(label)), blocks.shape[1]
    band = 0
    while band < n_bands:
        totals[centre, np.uintp(band)] += weight * blocks[block, np.uintp(band), np.uintp(lane)]
        band += 1
    totals[centre, np.uintp(n_bands)] += weight
    totals[centre, np.uintp(n_bands + 1)] += count


@inline
def _move(means: np.ndarray, totals: np.ndarray) -> tuple[float, float, int]:
    """Put each centre at its class's mean. Returns the gain, the longest move and the empties."""
    gain, longest, n_empty = 0.0, 0.0, 0
    for centre in range(len(means)):
        weight, moved = totals[centre, -2], 0.0
        if totals[centre, -1] == 0:
            n_empty += 1
        elif weight > 0:
            for band in range(means.shape[1]):
                mean = totals[centre, band] / weight
                moved += (mean - means[centre, band]) * (mean - means[centre, band])
                means[centre, band] = mean
        gain += weight * moved
        longest = moved if moved > longest else longest
    return gain, np.sqrt(longest), n_empty


@inline
def _refill(
    blocks: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    centres: np.ndarray,
    totals: np.ndarray,
    errors: np.ndarray,
) -> bool:
    """Move each empty class's centre to the point with the largest weighted error, if any has."""
    moved = False
    for start in range(0, len(errors), WIDTH):
        store(errors, start, splat(np.inf))
    for centre in range(len(means)):
        if totals[centre, -1]:
            for band in range(means.shape[1]):
                centres[centre, band] = means[centre, band]
            come_closer(blocks, weights, centres, centre, errors, errors)
    for centre in range(len(means)):
        if not totals[centre, -1]:
            worst = 0
            for point in range(len(errors)):
                worst = point if errors[point] > errors[worst] else worst
            if errors[worst] > 0:
                copy_point(blocks, worst, centres, centre)
                come_closer(blocks, weights, centres, centre, errors, errors)
                for band in range(means.shape[1]):
                    means[centre, band], totals[centre, band] = centres[centre, band], 0
                totals[centre, -2], moved = 0, True
    return moved
