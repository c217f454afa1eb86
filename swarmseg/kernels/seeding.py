"""Placing centres where the error is: greedy k-means++, and moving the least useful centres.

Randomness comes in as numbers in [0, 1), so that the caller's generator decides everything.
"""

import numpy as np

from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import WIDTH, add_up, load, smaller, splat, store
from swarmseg.kernels.nearest import distance_to, nearest_two


def spread_out(blocks: np.ndarray, weights: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """(n, k, n_bands) k-means++ starts, from (n, k, trials) numbers.

    Each centre is the best of its trials, which are points drawn by their weighted squared error.
    """
    candidates = np.empty((*numbers.shape[:2], blocks.shape[1]), np.float32)
    _spread_out(blocks, weights, numbers, candidates, *np.empty((2, len(weights)), np.float32))
    return candidates


def relocate(
    blocks: np.ndarray, weights: np.ndarray, candidates: np.ndarray, numbers: np.ndarray
) -> np.ndarray:
    """(n, k, n_bands) candidates with some centres moved; `numbers` is (n, moves, 1 + rivals).

    Of the rivals, drawn at random, the one that would be missed least moves to a point drawn by
    its weighted squared error.
    """
    moved = np.array(candidates, np.float32, order="C")
    errors, lanes = np.empty(len(weights), np.float32), np.empty((2, WIDTH), np.float32)
    _relocate(blocks, weights, moved, numbers, errors, lanes, np.zeros(moved.shape[:2]))
    return moved


@kernel
def _spread_out(
    blocks: np.ndarray,
    weights: np.ndarray,
    numbers: np.ndarray,
    candidates: np.ndarray,
    errors: np.ndarray,
    spare: np.ndarray,
) -> None:
    for agent in range(len(candidates)):
        centres, total = candidates[agent], 0.0
        for start in range(0, len(errors), WIDTH):
            store(errors, start, splat(np.inf))
            total += add_up(load(weights, start))
        for centre in range(len(centres)):
            chosen, least = 0, np.inf
            for trial in range(numbers.shape[2] if centre else 1):
                point = _draw(errors if centre else weights, numbers[agent, centre, trial] * total)
                copy_point(blocks, point, centres, centre)
                cost = come_closer(blocks, weights, centres, centre, errors, spare)
                if cost < least:
                    chosen, least = point, cost
            copy_point(blocks, chosen, centres, centre)
            total = come_closer(blocks, weights, centres, centre, errors, errors)


@kernel
def _relocate(
    blocks: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    numbers: np.ndarray,
    errors: np.ndarray,
    lanes: np.ndarray,
    worth: np.ndarray,
) -> None:
    for agent in range(len(candidates)):
        centres, total = candidates[agent], 0.0
        for block in range(len(blocks)):
            index, best, second = nearest_two(blocks, block, centres)
            weight = load(weights, block * WIDTH)
            total += add_up(best * weight)
            store(errors, block * WIDTH, best * weight)
            store(lanes, 0, index)
            store(lanes, WIDTH, (second - best) * weight)
            for lane in range(WIDTH):
                worth[agent, np.uintp(np.int32(lanes[0, lane]))] += lanes[1, lane]
        for move in range(numbers.shape[1]):
            loser = np.intp(numbers[agent, move, 1] * len(centres))
            for rival in range(2, numbers.shape[2]):
                other = np.intp(numbers[agent, move, rival] * len(centres))
                loser = other if worth[agent, other] < worth[agent, loser] else loser
            copy_point(blocks, _draw(errors, numbers[agent, move, 0] * total), centres, loser)


@inline
def come_closer(
    blocks: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    centre: int,
    errors: np.ndarray,
    lowered: np.ndarray,
) -> float:
    """Write each point's weighted error once this centre is added, and return their sum."""
    total = 0.0
    for block in range(len(blocks)):
        start = block * WIDTH
        error = distance_to(blocks, block, centres, centre) * load(weights, start)
        error = smaller(error, load(errors, start))
        store(lowered, start, error)
        total += add_up(error)
    return total


@inline
def copy_point(blocks: np.ndarray, point: int, centres: np.ndarray, centre: int) -> None:
    for band in range(centres.shape[1]):
        centres[centre, band] = blocks[point // WIDTH, band, point % WIDTH]


@inline
def _draw(shares: np.ndarray, target: float) -> int:
    """The point at which the running sum of the shares passes the target."""
    point = 0
    while point + WIDTH < len(shares) and add_up(load(shares, point)) <= target:
        target -= add_up(load(shares, point))
        point += WIDTH
    while point + 1 < len(shares) and shares[point] <= target:
        target -= shares[point]
        point += 1
    return point
