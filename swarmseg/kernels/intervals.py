"""The optimal split of sorted numbers into k intervals, by dynamic programming.

The best start of the last interval never moves left as its end moves right, so each of the k
layers is solved by divide and conquer, in O(n log n) steps.
"""

import numpy as np

from swarmseg.kernels.compiling import kernel

_STARTS_IN_MEMORY = 2**25


def best_intervals(values: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """The index at which each interval starts, for at least k sorted, distinct float64 values."""
    middle = len(values) // 2
    centred = (values - values[middle]) / ((values[-1] - values[0]) or 1)
    terms = np.stack([weights, weights * centred, weights * centred * centred], axis=1)
    # Running sums go outwards from the middle, so that a wild value spoils none but its own.
    below = -terms[:middle][::-1].cumsum(axis=0)[::-1]
    sums = np.concatenate([below, np.zeros((1, 3)), terms[middle:].cumsum(axis=0)])
    return np.array(_split(sums, k))


def _split(sums: np.ndarray, k: int) -> list[int]:
    n = len(sums) - 1
    if k > 2 and k * n > _STARTS_IN_MEMORY:
        # Too many starts to keep: meet in the middle to find one, and solve both sides apart.
        half = k // 2
        from_left, from_right = _layers(sums, half, 1)[0], _layers(-sums[::-1], k - half, 1)[0]
        cut = int((from_left + from_right[::-1]).argmin())
        right = _split(sums[cut:], k - half)
        return _split(sums[: cut + 1], half) + [cut + start for start in right]
    starts, end, found = _layers(sums, k, k)[1], n, []
    for layer in reversed(range(k)):
        end = int(starts[layer, end])
        found.append(end)
    return found[::-1]


def _layers(sums: np.ndarray, k: int, n_kept: int) -> tuple[np.ndarray, np.ndarray]:
    """The least error of each prefix in k intervals, and the last layers' best starts."""
    errors, starts = np.full(len(sums), np.inf), np.zeros((n_kept, len(sums)), np.int32)
    errors[0] = 0
    for layer in range(k):
        before, errors = errors, np.full(len(sums), np.inf)
        _next_layer(sums, before, layer, errors, starts[layer % n_kept])
    return errors, starts


@kernel
def _next_layer(
    sums: np.ndarray, before: np.ndarray, layer: int, errors: np.ndarray, starts: np.ndarray
) -> None:
    """Solve ends at ever finer strides, each between the starts of its two solved neighbours."""
    n, stride = len(sums) - 1, 1
    while 2 * stride <= n - layer:
        stride *= 2
    while stride:
        for end in range(layer + stride, n + 1, 2 * stride):
            low = starts[end - stride] if end - stride > layer else layer
            high = min(starts[end + stride] if end + stride <= n else n, end - 1) if layer else 0
            starts[end] = low
            for start in range(low, high + 1):
                mass, first = sums[end, 0] - sums[start, 0], sums[end, 1] - sums[start, 1]
                error = before[start]
                if end - start > 1 and mass > 0:
                    error += sums[end, 2] - sums[start, 2] - first * first / mass
                if error < errors[end]:
                    errors[end], starts[end] = error, start
        stride //= 2
