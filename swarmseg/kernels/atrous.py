"""The edge-avoiding a-trous filter: passes of 3 x 3 taps that lie ever farther apart.

A neighbour weighs (1 - d^2)^4, where d is its distance with each feature measured in its `reach`,
and nothing from d = 1 on. So a line or a speck that stands out by more is left exactly as it is.
Each pass lowers the noise, so the next one has a shorter reach.

Rows stream through `rows`, (n_rows, n_channels, length) float32, where each pass keeps the few
that it needs in a ring, so the work stays in the processor's cache. Invalid pixels and the margins
hold `FAR`, which is beyond any reach.
"""

import numpy as np

from swarmseg.kernels.blocks import empty_lanes, readable
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import (
    WIDTH,
    add_squared_difference,
    larger,
    load,
    multiply_add,
    splat,
    store,
)

FAR = np.float32(1e30)
MARGIN = WIDTH // 2  # on each side of a row; no gap is wider
_SHARPENING = 3.0  # each pass divides the squared reach by this


def smooth(
    features: np.ndarray,
    valid: np.ndarray,
    reach: np.ndarray,
    gaps: tuple[int, ...],
    part: tuple[slice, slice],
) -> np.ndarray:
    """A part of (n_features, height, width) float32 features, smoothed. It is 0 where not valid.

    Features beyond the last entry of `reach` are smoothed too, but stop no smoothing.
    """
    down, across = part
    shape = len(features), down.stop - down.start, across.stop - across.start
    smoothed = np.empty(shape, np.float32)
    rows = make_rows(ring_rows(gaps) + 1, len(features), valid.shape[1], FAR)
    _smooth(
        *packed(features, valid),
        np.array(gaps),
        np.append(reach, np.ones(len(features) - len(reach))).astype(np.float32),
        len(reach),
        rows,
        empty_lanes(8, WIDTH),
        down.start,
        across.start,
        smoothed,
    )
    return smoothed


def packed(features: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a tile's arrays as read-only and packed, with the features in float32."""
    return (
        readable(np.ascontiguousarray(features, np.float32)),
        readable(np.ascontiguousarray(valid)),
    )


def ring_rows(gaps: tuple[int, ...]) -> int:
    return sum(2 * gap + 1 for gap in gaps)


def make_rows(n_rows: int, n_channels: int, width: int, filler: float | np.float32) -> np.ndarray:
    rows = empty_lanes(n_rows, n_channels, -(-width // WIDTH) * WIDTH + 2 * MARGIN)
    rows.fill(filler)
    return rows


@inline
def ring(first: int, size: int, y: int, gap: int) -> tuple[int, int, int]:
    """Where rows y - gap, y and y + gap lie in the ring that starts at row `first`."""
    return first + (y - gap) % size, first + y % size, first + (y + gap) % size


@inline
def load_row(
    features: np.ndarray, valid: np.ndarray, reach: np.ndarray, y: int, rows: np.ndarray, row: int
) -> None:
    """Row y, which may lie below the tile."""
    is_inside, source = y < len(valid), np.uintp(min(y, len(valid) - 1))
    for channel in range(len(features)):
        factor = np.float32(1) / reach[channel]
        for x in range(valid.shape[1]):
            value = features[channel, source, x] * factor
            is_used = is_inside & (valid[source, x] != 0)
            rows[np.uintp(row), channel, np.uintp(MARGIN + x)] = value if is_used else FAR


@kernel
def average_row(
    guide: np.ndarray,
    n_guides: int,
    guide_rows: tuple[int, int, int],
    values: np.ndarray,
    value_rows: tuple[int, int, int],
    gap: int,
    sharpness: float,
    weights: np.ndarray,
    target: int,
) -> None:
    """One pass over the middle one of three rows of `values`, into their row `target`."""
    length, one = guide.shape[2], splat(1.0)
    guide_size, size = guide.shape[1] * length, values.shape[1] * length
    guide_own, own = guide_rows[1] * guide_size, value_rows[1] * size
    guide_taps, taps = _taps(guide_rows, guide_size, gap), _taps(value_rows, size, gap)
    for x in range(MARGIN, length - MARGIN, WIDTH):
        total = one
        for tap in range(0, 8, 2):
            first = second = splat(0.0)
            for feature in range(n_guides):
                at = feature * length + x
                value = load(guide, guide_own + at)
                first = add_squared_difference(first, load(guide, guide_taps[tap] + at), value)
                second = add_squared_difference(
                    second, load(guide, guide_taps[tap + 1] + at), value
                )
            first, second = _weight(first, sharpness), _weight(second, sharpness)
            store(weights, tap * WIDTH, first)
            store(weights, (tap + 1) * WIDTH, second)
            total = total + (first + second)
        share = one / total
        for channel in range(values.shape[1]):
            at = channel * length + x
            # By differences, so that a flat area keeps its bits.
            value, change = load(values, own + at), splat(0.0)
            for tap in range(8):
                step = load(values, taps[tap] + at) - value
                change = multiply_add(step, load(weights, tap * WIDTH), change)
            store(values, target * size + at, multiply_add(change, share, value))


@inline
def _taps(rows: tuple[int, int, int], size: int, gap: int) -> tuple[int, ...]:
    up, own, down = rows[0] * size, rows[1] * size, rows[2] * size
    return up - gap, up, up + gap, own - gap, own + gap, down - gap, down, down + gap


@inline
def _weight(squared_distance: float, sharpness: float) -> float:
    near = larger(multiply_add(squared_distance, splat(sharpness), splat(1.0)), splat(0.0))
    near = near * near
    return near * near


@kernel
def _smooth(
    features: np.ndarray,
    valid: np.ndarray,
    gaps: np.ndarray,
    reach: np.ndarray,
    n_guides: int,
    rows: np.ndarray,
    weights: np.ndarray,
    top: int,
    left: int,
    smoothed: np.ndarray,
) -> None:
    newest, y, last = np.intp(0), np.intp(-1), len(rows) - 1
    while y < top + smoothed.shape[1] - 1:
        load_row(features, valid, reach, newest, rows, newest % (2 * gaps[0] + 1))
        y, first, sharpness = newest, np.intp(0), -1.0
        for level in range(len(gaps)):
            gap = gaps[level]
            y -= gap
            taps = ring(first, 2 * gap + 1, y, gap)
            first += 2 * gap + 1
            target = last if first == last else first + y % (2 * gaps[level + 1] + 1)
            if y >= 0:
                average_row(rows, n_guides, taps, rows, taps, gap, sharpness, weights, target)
            sharpness *= _SHARPENING
        if y >= top:
            for channel in range(len(smoothed)):
                unit = reach[channel]
                for x in range(smoothed.shape[2]):
                    value = rows[np.uintp(last), channel, np.uintp(MARGIN + left + x)]
                    smoothed[channel, np.uintp(y - top), x] = (
                        value * unit if value < FAR else np.float32(0)
                    )
        newest += 1
