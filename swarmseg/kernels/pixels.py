"""Labels, objectives and memberships of pixels, straight from their stored values.

Centres are (k, n_bands), in the units of stored * gain + offset.
"""

from typing import Any

import numpy as np

from swarmseg.kernels import fuzzy
from swarmseg.kernels.blocks import (
    RUN,
    Frame,
    empty_lanes,
    fill,
    load_converted,
    pack,
    readable,
    store_whole,
)
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import WIDTH, first_lane, not_less, splat, square_root
from swarmseg.kernels.nearest import nearest_two
from swarmseg.raster import RasterInfo, Tile, label_dtype

_ROUNDING = 2.0**-22  # four times float32's relative error


def label_tile(tile: Tile, info: RasterInfo, centres: np.ndarray) -> np.ndarray:
    """(height, width) labels 1..k by the nearest centre, and 0 where the tile is not valid."""
    values = tile.pixels.reshape(len(tile.pixels), -1)
    labels = label_values(values, centres, tile.valid, info.gain, info.offset)
    return labels.reshape(tile.valid.shape)


def tile_objective(
    tile: Tile, info: RasterInfo, centres: np.ndarray, fuzziness: float | None = None
) -> float:
    """The sum over valid pixels of K-means' squared error, or with a fuzziness of FCM's."""
    if fuzziness is None:
        values = readable(tile.pixels.reshape(len(tile.pixels), -1))
        labels = label_values(values, centres, tile.valid, info.gain, info.offset)
        return squared_error(values, labels, centres, None, info.gain, info.offset)
    values = valid_values(tile)
    blocks, framed, frame = _packed_beside(centres, values, info.gain, info.offset)
    weights = (np.arange(len(blocks) * WIDTH) < values.shape[1]).astype(np.float32)
    costs = fuzzy.score(blocks, weights, np.zeros_like(weights), framed[None], fuzziness)
    return frame.leave_squared(costs[0])


def tile_memberships(
    tile: Tile, info: RasterInfo, centres: np.ndarray, fuzziness: float
) -> np.ndarray:
    """(k, height, width) float32 memberships that sum to 1, and 0 where the tile is not valid."""
    shares = memberships(valid_values(tile), centres, fuzziness, info.gain, info.offset)
    if tile.valid.all():
        return shares.reshape(-1, *tile.valid.shape)
    planes = np.zeros((len(centres), *tile.valid.shape), np.float32)
    for plane, share in zip(planes, shares, strict=True):
        plane[tile.valid] = share
    return planes


def valid_values(tile: Tile) -> np.ndarray:
    """A tile's valid pixels as stored, (n_bands, n)."""
    values = tile.pixels.reshape(len(tile.pixels), -1)
    return values if tile.valid.all() else values.compress(tile.valid.ravel(), axis=1)


def label_values(
    values: np.ndarray,
    centres: np.ndarray,
    valid: np.ndarray | None = None,
    gain: Any = 1.0,
    offset: Any = 0.0,
) -> np.ndarray:
    """(n,) labels 1..k of (n_bands, n) values: those that float64 gives, at float32's speed."""
    n_bands, n = values.shape
    frame = _frame_of(centres, n_bands)
    framed = np.ascontiguousarray(frame.enter(centres))
    valid = np.ones(n, bool) if valid is None else valid
    labels = np.empty(n, label_dtype(len(centres)))
    _label(
        readable(values),
        readable(valid.reshape(1, n)),
        frame.conversion(gain, offset),
        framed,
        framed.astype(np.float32),
        _ROUNDING * np.sqrt(np.square(framed).sum(axis=1).max()),
        empty_lanes(RUN, n_bands, WIDTH),
        labels,
    )
    return labels


def squared_error(
    values: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray | None = None,
    gain: Any = 1.0,
    offset: Any = 0.0,
) -> float:
    """The float64 sum of squared distances from labelled values to their centres."""
    conversion = Frame(np.zeros(len(values)), 1.0).conversion(gain, offset)
    centres = np.array(centres, np.float64, order="C")
    weights = np.empty(0) if weights is None else weights
    return _squared_error(readable(values), conversion, labels, centres, readable(weights))


def memberships(
    values: np.ndarray, centres: np.ndarray, fuzziness: float, gain: Any = 1.0, offset: Any = 0.0
) -> np.ndarray:
    """(k, n) float32 fuzzy memberships of (n_bands, n) values."""
    blocks, framed, _ = _packed_beside(centres, values, gain, offset)
    return fuzzy.memberships(blocks, framed, fuzziness)[:, : values.shape[1]]


def _frame_of(centres: np.ndarray, n_bands: int) -> Frame:
    if centres.ndim != 2 or centres.shape[1] != n_bands or not len(centres):
        raise ValueError(f"Centres of shape {centres.shape} do not fit {n_bands} bands.")
    # One centre has no extent; its size is then the best guess at that of the values.
    extent = np.ptp(centres, axis=0).max() or np.abs(centres).max()
    return Frame.around(centres.T, extent)


def _packed_beside(
    centres: np.ndarray, values: np.ndarray, gain: Any, offset: Any
) -> tuple[np.ndarray, np.ndarray, Frame]:
    frame = _frame_of(centres, len(values))
    frame = frame._replace(unit=frame.unit * 2**32)  # room for pixels far beyond the centres
    return pack(values, frame.conversion(gain, offset)), frame.enter(centres), frame


@kernel
def _label(
    values: np.ndarray,
    valid: np.ndarray,
    conversion: np.ndarray,
    centres: np.ndarray,
    rounded: np.ndarray,
    rounding: float,
    blocks: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Label in float32, and again in float64 wherever `rounding` could have changed the winner."""
    n_blocks = len(labels) // WIDTH
    shrink = splat(1 - _ROUNDING * (len(values) + 4))
    for first in range(0, n_blocks, RUN):
        count = min(RUN, n_blocks - first)
        fill(values, first, count, conversion, blocks, np.intp(0))
        for block in range(count):
            start = (first + block) * WIDTH
            index, best, second = nearest_two(blocks, block, rounded)
            is_valid = load_converted(valid, 0, start, 1.0, 0.0)
            store_whole(labels, start, (index + splat(1.0)) * is_valid)
            doubts = not_less(square_root(best) + splat(2 * rounding), square_root(second) * shrink)
            doubts &= not_less(is_valid, splat(1.0))
            while doubts:
                pixel = start + first_lane(doubts)
                labels[pixel] = _exact_label(values, pixel, conversion, centres)
                doubts &= doubts - 1
    for pixel in range(n_blocks * WIDTH, len(labels)):
        labels[pixel] = _exact_label(values, pixel, conversion, centres) * valid[0, pixel]


@inline
def _exact_label(
    values: np.ndarray, pixel: int, conversion: np.ndarray, centres: np.ndarray
) -> int:
    label, best = 1, np.inf
    for centre in range(len(centres)):
        distance = 0.0
        for band in range(len(values)):
            value = values[band, pixel] * conversion[0, band] + conversion[1, band]
            difference = value - centres[centre, band]
            distance += difference * difference
        if distance < best:
            label, best = centre + 1, distance
    return label


@kernel
def _squared_error(
    values: np.ndarray,
    conversion: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Label 0 counts for nothing. With no weights, every other value counts once."""
    total = 0.0
    for pixel in range(len(labels)):
        if labels[pixel]:
            centre, error = np.uintp(labels[pixel] - 1), 0.0
            for band in range(len(values)):
                value = values[band, pixel] * conversion[0, band] + conversion[1, band]
                difference = value - centres[centre, band]
                error += difference * difference
            total += error * weights[pixel] if len(weights) else error
    return total
