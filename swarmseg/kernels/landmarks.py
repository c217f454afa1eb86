"""Class scores as weighted sums of exp(-distance) to a few landmarks in the feature space."""

from typing import Any

import numpy as np

from swarmseg.kernels.blocks import empty_lanes, readable
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import (
    WIDTH,
    add_squared_difference,
    exp2,
    larger,
    load,
    multiply_add,
    splat,
    square_root,
    store,
    where_less,
)

_AT_ONCE = 4  # landmarks, so that the processor never waits for one sum
_TO_BASE_2 = -np.log2(np.e)
_FARTHEST = -80.0  # powers of two below this would end in subnormal numbers, which are slow


def score(
    features: np.ndarray, landmarks: np.ndarray, coefficients: np.ndarray, with_scores: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best class of (n_features, n) pixels, from 0, and if asked their (k, n) scores.

    `landmarks` is (n_landmarks, n_features), and `coefficients` is (n_landmarks, k).
    """
    (n_features, n), k = features.shape, coefficients.shape[1]
    padding = (0, -len(landmarks) % _AT_ONCE), (0, 0)
    winners, scores = np.empty(n, np.uint8), np.empty((k if with_scores else 0, n), np.float32)
    _score(
        readable(np.ascontiguousarray(features, np.float32)),
        np.ascontiguousarray(np.pad(landmarks, padding), np.float32),
        np.ascontiguousarray(np.pad(coefficients, padding), np.float32),
        empty_lanes(n_features, WIDTH),
        empty_lanes(k + 1, WIDTH),
        winners,
        scores,
    )
    return winners, scores


@inline
def _similarity(squared_distance: Any) -> Any:
    return exp2(larger(square_root(squared_distance) * splat(_TO_BASE_2), splat(_FARTHEST)))


@kernel
def _score(
    features: np.ndarray,
    landmarks: np.ndarray,
    coefficients: np.ndarray,
    run: np.ndarray,
    sums: np.ndarray,
    winners: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`run` holds the pixels that are worked on. `sums` has their scores, and then their class."""
    k = coefficients.shape[1]
    for start in range(0, len(winners), WIDTH):
        count = min(WIDTH, len(winners) - start)
        for feature in range(len(run)):
            if count == WIDTH:
                store(run, feature * WIDTH, load(features, feature * len(winners) + start))
            else:
                for lane in range(WIDTH):
                    run[feature, lane] = features[feature, start + min(lane, count - 1)]
        for each in range(k):
            store(sums, each * WIDTH, splat(0.0))
        for first in range(0, len(landmarks), _AT_ONCE):
            a = b = c = d = splat(0.0)
            for feature in range(len(run)):
                value = load(run, feature * WIDTH)
                a = add_squared_difference(a, value, splat(landmarks[first, feature]))
                b = add_squared_difference(b, value, splat(landmarks[first + 1, feature]))
                c = add_squared_difference(c, value, splat(landmarks[first + 2, feature]))
                d = add_squared_difference(d, value, splat(landmarks[first + 3, feature]))
            a, b, c, d = _similarity(a), _similarity(b), _similarity(c), _similarity(d)
            for each in range(k):
                total = multiply_add(a, splat(coefficients[first, each]), load(sums, each * WIDTH))
                total = multiply_add(b, splat(coefficients[first + 1, each]), total)
                total = multiply_add(c, splat(coefficients[first + 2, each]), total)
                total = multiply_add(d, splat(coefficients[first + 3, each]), total)
                store(sums, each * WIDTH, total)
        best, winner = load(sums, 0), splat(0.0)
        for each in range(1, k):
            total = load(sums, each * WIDTH)
            best, winner = larger(best, total), where_less(best, total, splat(each), winner)
        store(sums, k * WIDTH, winner)
        for lane in range(count):
            winners[np.uintp(start + lane)] = np.int32(sums[k, lane])
        for each in range(len(scores)):
            for lane in range(count):
                scores[each, np.uintp(start + lane)] = sums[each, lane]
