"""Weighted K-means on packed points.

`blocks` is (n_blocks, n_bands, WIDTH) and `weights` is (n_blocks * WIDTH,), both float32.
A row of (k, n_bands + 2) `totals` is the weighted sum of a class's points, their weight and their
number. `means` are the centres in float64, and `centres` their float32 copies.

A round costs little more than its distances: only points that change class touch the sums, and a
block is passed over until the centres have moved far enough for one of its points to change.
"""

from typing import NamedTuple

import numpy as np

from swarmseg.kernels.blocks import empty_lanes
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import (
    WIDTH,
    add_up,
    first_lane,
    load,
    not_less,
    smaller,
    smallest,
    splat,
    square_root,
    store,
    unequal,
)
from swarmseg.kernels.nearest import nearest_two
from swarmseg.kernels.seeding import come_closer, copy_point

_UNASSIGNED = -1.0
_GAINS_TO_COME = 12  # a run seldom gains more than this many times its last round's gain

# A point is worth a closer look if its second centre is at most this share farther than its first.
_WIDEST_BORDER = 0.3
_BANDS_BETWEEN_CHECKS = 8


class Converged(NamedTuple):
    candidates: np.ndarray  # (n, k, n_bands)
    costs: np.ndarray  # (n,) weighted sums; infinite for those that the passes did not reach
    passes: int  # over the points, for all candidates together
    labels: np.ndarray  # (n_blocks * WIDTH,) float32 indices of the last candidate's classes


def score(blocks: np.ndarray, weights: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The weighted sum of squared errors for each of (n, k, n_bands) candidates."""
    costs, errors = np.zeros(len(candidates)), empty_lanes(len(candidates), WIDTH)
    _score(blocks, weights, np.ascontiguousarray(candidates, np.float32), errors, costs)
    return costs


def iterate(
    blocks: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    passes: int,
    rounds: int,
    tolerance: float,
    ceiling: float,
    transfers: bool,
) -> Converged:
    """Run K-means from each candidate, for at most `rounds` each and `passes` in all.

    A run ends when a round gains at most `tolerance` of the cost (at 0, when no label changes),
    or when it is unlikely to get below `ceiling`. With `transfers` it then tries Hartigan's rule.
    """
    n, k, n_bands = candidates.shape
    means, costs = np.array(candidates, np.float64, order="C"), np.full(n, np.inf)
    rules = int(rounds), float(tolerance), float(ceiling), transfers
    labels, spare = np.empty((2, len(weights)), np.float32)
    classes = np.empty((k, n_bands), np.float32), np.empty((k, n_bands + 2))
    bounds = np.empty((len(blocks), 2))
    left = _iterate(blocks, weights, means, passes, rules, costs, *classes, labels, spare, bounds)
    return Converged(means, costs, passes - left, labels)


def sums(blocks: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(k, n_bands + 1): each class's weighted sum of points, and then its weight."""
    totals = np.zeros((len(centres), centres.shape[1] + 2))
    labels = np.full(len(weights), _UNASSIGNED, np.float32)
    rounded, bounds = np.ascontiguousarray(centres, np.float32), np.zeros((len(blocks), 2))
    _reassign(blocks, weights, rounded, 0.0, True, labels, np.empty_like(labels), bounds, totals)
    return totals[:, :-1]


@kernel
def _score(
    blocks: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    errors: np.ndarray,
    costs: np.ndarray,
) -> None:
    for block in range(len(blocks)):
        for agent in range(len(candidates)):
            store(errors, agent * WIDTH, nearest_two(blocks, block, candidates[agent])[1])
        # In a loop of its own, as each sum would hold up the distances behind it.
        for agent in range(len(candidates)):
            costs[agent] += add_up(load(errors, agent * WIDTH) * load(weights, block * WIDTH))


@kernel
def _iterate(
    blocks: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    passes: int,
    rules: tuple[int, float, float, bool],
    costs: np.ndarray,
    centres: np.ndarray,
    totals: np.ndarray,
    labels: np.ndarray,
    spare: np.ndarray,
    bounds: np.ndarray,
) -> int:
    """Returns the passes that are left. A run's last pass finds its exact cost and labels."""
    rounds, tolerance, ceiling, transfers = rules
    for agent in range(len(candidates)):
        means, drift, jumped, is_last = candidates[agent], 0.0, True, False
        _forget(labels, totals)
        kept_for_others = passes - min(rounds + 1, passes)
        while passes > kept_for_others:
            passes -= 1
            is_last = is_last or passes == kept_for_others
            _round_off(means, centres)
            cost = _reassign(
                blocks, weights, centres, drift, is_last or jumped, labels, spare, bounds, totals
            )
            if is_last:
                costs[agent] = cost
                break
            gain, longest, n_empty = _move_to_means(means, totals)
            drift += 2 * longest
            jumped = n_empty > 0 and _refill(blocks, weights, means, centres, totals, spare)
            is_pruned = cost - _GAINS_TO_COME * gain > ceiling
            is_last = not jumped and (is_pruned or gain <= tolerance * cost)
            if (
                is_last
                and transfers
                and not (is_pruned or n_empty or passes == kept_for_others + 1)
            ):
                passes -= 1
                gain = _transfer(blocks, weights, means, centres, labels, totals)
                jumped, is_last = True, gain <= tolerance * cost
    return passes


@inline
def _forget(labels: np.ndarray, totals: np.ndarray) -> None:
    for start in range(0, len(labels), WIDTH):
        store(labels, start, splat(_UNASSIGNED))
    for centre in range(len(totals)):
        for column in range(totals.shape[1]):
            totals[centre, column] = 0


@inline
def _round_off(means: np.ndarray, centres: np.ndarray) -> None:
    for centre in range(len(means)):
        for band in range(means.shape[1]):
            centres[centre, band] = means[centre, band]


@kernel
def _reassign(
    blocks: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    drift: float,
    visit_all: bool,
    labels: np.ndarray,
    spare: np.ndarray,
    bounds: np.ndarray,
    totals: np.ndarray,
) -> float:
    """Bring labels and totals up to date, and return the cost, which is exact with `visit_all`.

    `drift` bounds how much any point's lead over its second centre can have shrunk since the
    start. A block's `bounds` are the value of `drift` up to which it is safe, and its last cost.
    """
    cost = 0.0
    for block in range(len(blocks)):
        if visit_all or bounds[block, 0] <= drift:
            start = block * WIDTH
            index, best, second = nearest_two(blocks, block, centres)
            bounds[block, 0] = drift + smallest(square_root(second) - square_root(best))
            bounds[block, 1] = add_up(best * load(weights, start))
            before = load(labels, start)
            changed = unequal(index, before)
            store(spare, 0, before)
            store(labels, start, index)
            while changed:
                lane = first_lane(changed)
                changed &= changed - 1
                weight = np.float64(weights[start + lane])
                if weight > 0:
                    _add_point(totals, labels[start + lane], blocks, block, lane, weight, 1.0)
                    if spare[lane] != _UNASSIGNED:
                        _add_point(totals, spare[lane], blocks, block, lane, -weight, -1.0)
        cost += bounds[block, 1]
    return cost


@inline
def _add_point(
    totals: np.ndarray,
    label: float,
    blocks: np.ndarray,
    block: int,
    lane: int,
    weight: float,
    count: float,
) -> None:
    centre, n_bands = np.uintp(np.int32(label)), blocks.shape[1]
    band = 0
    while band < n_bands:
        totals[centre, np.uintp(band)] += weight * blocks[block, np.uintp(band), np.uintp(lane)]
        band += 1
    totals[centre, np.uintp(n_bands)] += weight
    totals[centre, np.uintp(n_bands + 1)] += count


@inline
def _move_to_means(means: np.ndarray, totals: np.ndarray) -> tuple[float, float, int]:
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


@kernel
def _transfer(
    blocks: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
) -> float:
    """Hartigan's rule: move each point that gains once both means follow it. Returns the gain.

    A heavy point holds its own centre near, so plain K-means never lets it go.
    """
    gain, lightest = 0.0, np.inf
    for centre in range(len(means)):
        lightest = totals[centre, -2] if totals[centre, -2] < lightest else lightest
    for block in range(len(blocks)):
        _, best, second = nearest_two(blocks, block, centres)
        border = smaller(
            load(weights, block * WIDTH) * splat(2.5 / lightest), splat(_WIDEST_BORDER)
        )
        near = not_less(best + best * border, second)
        while near:
            lane = first_lane(near)
            near &= near - 1
            point = block * WIDTH + lane
            weight, own = np.float64(weights[point]), np.intp(labels[point])
            if 0 < weight < 0.99 * totals[own, -2]:
                other, saving = _best_transfer(blocks, block, lane, weight, own, means, totals)
                if saving > 0:
                    gain, labels[point] = gain + saving, other
                    _add_point(totals, np.float32(own), blocks, block, lane, -weight, -1.0)
                    _add_point(totals, labels[point], blocks, block, lane, weight, 1.0)
                    for band in range(means.shape[1]):
                        means[own, band] = totals[own, band] / totals[own, -2]
                        means[other, band] = totals[other, band] / totals[other, -2]
    return gain


@inline
def _best_transfer(
    blocks: np.ndarray,
    block: int,
    lane: int,
    weight: float,
    own: int,
    means: np.ndarray,
    totals: np.ndarray,
) -> tuple[int, float]:
    """Return the class whose error the point would raise least, and the saving of a move."""
    mass = totals[own, -2]
    relief = _distance(blocks, block, lane, means, own, np.inf) * mass / (mass - weight)
    burden, other = relief, own
    for centre in range(len(means)):
        mass = totals[centre, -2]
        too_far = burden * (mass + weight) / mass if centre != own else 0.0
        distance = _distance(blocks, block, lane, means, centre, too_far)
        if distance < too_far:
            burden, other = distance * mass / (mass + weight), centre
    return other, weight * (relief - burden)


@inline
def _distance(
    blocks: np.ndarray, block: int, lane: int, means: np.ndarray, centre: int, too_far: float
) -> float:
    """A point's squared distance to a mean, or some part of it that is `too_far` already."""
    distance, band = 0.0, 0
    while band < means.shape[1] and (band % _BANDS_BETWEEN_CHECKS or distance < too_far):
        difference = blocks[block, np.uintp(band), lane] - means[centre, np.uintp(band)]
        distance += difference * difference
        band += 1
    return distance
