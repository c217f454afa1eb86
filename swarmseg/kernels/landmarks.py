"""Class scores as weighted sums of similarities to a few landmarks in the feature space.

The similarity is (1 - distance / 8)^8, and 0 from there on. It is close to exp(-distance), for a
third of the instructions.
"""

import numpy as np
from llvmlite.binding import get_host_cpu_features

from swarmseg.kernels.blocks import empty_lanes, readable
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import (
    WIDTH,
    larger,
    load,
    multiply_add,
    splat,
    square_root,
    store,
    where_less,
)

# Sums that are worked on at once. With fewer the processor would wait, and more would not fit its
# registers. The results are the same.
_AT_ONCE = 4 if get_host_cpu_features().get("avx512f") else 2
_RANGE = 8


def similarity_at(distances: np.ndarray) -> np.ndarray:
    return np.square(np.square(np.square(np.maximum(1 - distances / _RANGE, 0))))


def score(
    features: np.ndarray, landmarks: np.ndarray, coefficients: np.ndarray, with_scores: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best class of (n_features, n) pixels, from 0, and if asked their (k, n) scores.

    `landmarks` is (n_landmarks, n_features), and `coefficients` is (n_landmarks, k).
    """
    (n_features, n), k = features.shape, coefficients.shape[1]
    # Squared distances are dot products here, which lose few digits this near the origin.
    origin = landmarks.mean(axis=0).astype(np.float32)
    centred = landmarks - origin
    factors = np.column_stack([-2 * centred, np.square(centred).sum(axis=1)])
    padding = [(0, -size % _AT_ONCE) for size in coefficients.shape]
    coefficients = np.ascontiguousarray(np.pad(coefficients, padding).T, np.float32)
    winners, scores = np.empty(n, np.uint8), np.empty((k if with_scores else 0, n), np.float32)
    _score(
        readable(np.ascontiguousarray(features, np.float32)),
        origin,
        np.ascontiguousarray(np.pad(factors, (padding[0], (0, 0))), np.float32),
        coefficients,
        k,
        empty_lanes(n_features + 1, WIDTH),
        empty_lanes(coefficients.shape[1], WIDTH),
        empty_lanes(len(coefficients) + 1, WIDTH),
        winners,
        scores,
    )
    return winners, scores


@inline
def _multiply(factors: np.ndarray, rows: np.ndarray, products: np.ndarray) -> None:
    """products = factors @ rows"""
    for first in range(0, len(factors), _AT_ONCE):
        a = b = c = d = splat(0.0)
        for row in range(len(rows)):
            value, own = load(rows, row * WIDTH), factors[first:, row]
            a, b = multiply_add(value, splat(own[0]), a), multiply_add(value, splat(own[1]), b)
            if _AT_ONCE == 4:
                c, d = multiply_add(value, splat(own[2]), c), multiply_add(value, splat(own[3]), d)
        store(products, first * WIDTH, a)
        store(products, (first + 1) * WIDTH, b)
        if _AT_ONCE == 4:
            store(products, (first + 2) * WIDTH, c)
            store(products, (first + 3) * WIDTH, d)


@kernel
def _score(
    features: np.ndarray,
    origin: np.ndarray,
    factors: np.ndarray,
    coefficients: np.ndarray,
    k: int,
    run: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
    winners: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`run` holds the pixels that are worked on. `sums` has their scores, and then their class."""
    zero, one = splat(0.0), splat(1.0)
    store(run, len(features) * WIDTH, one)
    for start in range(0, len(winners), WIDTH):
        count, own_square = min(WIDTH, len(winners) - start), zero
        for feature in range(len(features)):
            if count == WIDTH:
                value = load(features, feature * len(winners) + start)
            else:
                for lane in range(WIDTH):
                    run[feature, lane] = features[feature, start + min(lane, count - 1)]
                value = load(run, feature * WIDTH)
            value = value - splat(origin[feature])
            own_square = multiply_add(value, value, own_square)
            store(run, feature * WIDTH, value)
        _multiply(factors, run, terms)
        for at in range(0, terms.size, WIDTH):
            distance = square_root(larger(load(terms, at) + own_square, zero))
            term = larger(multiply_add(distance, splat(-1 / _RANGE), one), zero)
            for _ in range(3):
                term = term * term
            store(terms, at, term)
        _multiply(coefficients, terms, sums)
        best, winner = load(sums, 0), zero
        for each in range(1, k):
            total = load(sums, each * WIDTH)
            best, winner = larger(best, total), where_less(best, total, splat(each), winner)
        store(sums, k * WIDTH, winner)
        for lane in range(count):
            winners[np.uintp(start + lane)] = np.int32(sums[k, lane])
        for each in range(len(scores)):
            for lane in range(count):
                scores[each, np.uintp(start + lane)] = sums[each, lane]
