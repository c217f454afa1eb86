"""Denoising and the neighbourhood term, by filters over square windows of odd side.

Invalid pixels and the outside of the tile take no part in any window. Sums run in a fixed order,
so a pixel whose window lies in the tile gets the same bits in any tile. The inner loops run along
a row, where the compiler turns them into vector instructions.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from swarmseg.core.raster import Raster, Tile
from swarmseg.kernels.compiling import kernel
from swarmseg.model.features.derived import Derived, float_type

_RUN = 256  # pixels whose windows are sorted side by side


def denoise(raster: Raster, method: str, size: int) -> Raster:
    info = raster.info
    if method == "median":
        return Derived(raster, info, partial(median_filter, size=size), size // 2)
    compute = partial(nearest_neighbour_filter, size=size, gain=info.gain)
    return Derived(raster, replace(info, dtype=float_type(info).name), compute, size // 2)


def blend_neighbourhood(raster: Raster, weight: float, method: str, size: int) -> Raster:
    """Each pixel x becomes (x + weight * s) / (1 + weight), where s stands for its surroundings.

    Up to a factor and a constant, its squared distance to a centre c is then
    |x - c|^2 + weight * |s - c|^2: the objective of FCM_S1 (mean) or FCM_S2 (median).
    """
    dtype = float_type(raster.info)
    compute = partial(_blend, weight=weight, method=method, size=size, dtype=dtype)
    return Derived(raster, replace(raster.info, dtype=dtype.name), compute, size // 2)


def _blend(tile: Tile, weight: float, method: str, size: int, dtype: np.dtype) -> np.ndarray:
    surroundings = {"mean": mean_filter, "median": median_filter}[method](tile, size)
    blended = surroundings.astype(dtype, copy=False)
    for band, own in zip(blended, tile.pixels, strict=True):
        band += (np.where(tile.valid, own, band) - band) / dtype.type(1 + weight)
    return blended


def mean_filter(tile: Tile, size: int) -> np.ndarray:
    dtype = np.result_type(tile.pixels, np.float32)
    counts = _box_sums(np.pad(tile.valid, size // 2).astype(dtype), size).clip(min=1)
    means = np.empty(tile.pixels.shape, dtype)
    for mean, padded in zip(means, _padded_bands(tile, size, 0, dtype), strict=True):
        np.divide(_box_sums(padded, size), counts, out=mean)
    return means


def median_filter(tile: Tile, size: int) -> np.ndarray:
    """Filter each band in its stored type. An even count of values gives the lower middle one."""
    dtype = tile.pixels.dtype
    last = (np.finfo if dtype.kind == "f" else np.iinfo)(dtype).max  # invalid pixels sort last
    counts = _box_sums(np.pad(tile.valid, size // 2).view(np.uint8), size)
    middles = (counts.clip(min=1) - 1) // 2
    medians = np.empty(tile.pixels.shape, dtype)
    for median, padded in zip(medians, _padded_bands(tile, size, last, dtype), strict=True):
        _select(padded, size, _sorting_network(size * size), middles, median)
    return medians


def nearest_neighbour_filter(tile: Tile, size: int, gain: list[float]) -> np.ndarray:
    """The symmetric nearest neighbour mean (Harwood et al., 1987), over all bands at once.

    Of each two pixels that lie opposite in the window, the one nearer in value to the middle pixel
    counts. So the mean stays on one side of an edge, and no noise level has to be known.
    """
    dtype = np.result_type(tile.pixels, np.float32)
    padded = np.stack(list(_padded_bands(tile, size, 0, dtype)))
    penalties = np.where(np.pad(tile.valid, size // 2), dtype.type(0), dtype.type(np.inf))
    means = np.empty(tile.pixels.shape, dtype)
    _nearest_neighbour_means(padded, penalties, np.array(gain, dtype), size, means)
    return means


def _padded_bands(tile: Tile, size: int, filler: float, dtype: np.dtype) -> Iterator[np.ndarray]:
    """Each band with a margin. The margin and the invalid pixels hold `filler`."""
    height, width = tile.valid.shape
    radius, where = size // 2, True if tile.valid.all() else tile.valid
    for band in tile.pixels:
        padded = np.full((height + size - 1, width + size - 1), filler, dtype)
        np.copyto(padded[radius:-radius, radius:-radius], band, where=where)
        yield padded


@cache
def _sorting_network(n: int) -> np.ndarray:
    """Batcher's odd-even merge sort, as (n_steps, 2) places whose values are put in order."""
    steps = []
    for merged in (2**power for power in range((n - 1).bit_length())):
        for gap in (merged >> power for power in range(merged.bit_length())):
            for start in range(gap % merged, n - gap, 2 * gap):
                for low in range(start, min(start + gap, n - gap)):
                    if low // (2 * merged) == (low + gap) // (2 * merged):
                        steps.append((low, low + gap))
    return np.array(steps)


@kernel
def _box_sums(padded: np.ndarray, size: int) -> np.ndarray:
    height, width = padded.shape[0] - size + 1, padded.shape[1] - size + 1
    sums = np.zeros((height, width), padded.dtype)
    columns = np.empty(padded.shape[1], padded.dtype)
    for y in range(height):
        columns.fill(0)
        for dy in range(size):
            _add(columns, padded[y + dy])
        for dx in range(size):
            _add(sums[y], columns[dx:])
    return sums


@kernel
def _add(totals: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(totals)):
        totals[i] += values[i]


@kernel
def _select(
    padded: np.ndarray, size: int, network: np.ndarray, ranks: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with the value of the given rank in each pixel's window."""
    windows = np.zeros((size * size, _RUN), padded.dtype)
    for y in range(out.shape[0]):
        for start in range(0, out.shape[1], _RUN):
            length = min(_RUN, out.shape[1] - start)
            for place in range(size * size):
                values = padded[y + place // size, start + place % size :]
                for i in range(length):
                    windows[place, i] = values[i]
            for step in range(len(network)):
                low, high = windows[network[step, 0]], windows[network[step, 1]]
                for i in range(_RUN):
                    low[i], high[i] = min(low[i], high[i]), max(low[i], high[i])
            for i in range(length):
                out[y, start + i] = windows[ranks[y, start + i], i]


@kernel
def _nearest_neighbour_means(
    padded: np.ndarray, penalties: np.ndarray, gain: np.ndarray, size: int, means: np.ndarray
) -> None:
    """`penalties` is infinite where `padded` is not valid, and 0 elsewhere."""
    n_bands, height, width = means.shape
    radius, n_pairs = size // 2, size * size // 2
    first, second = np.empty(width, means.dtype), np.empty(width, means.dtype)
    for y in range(height):
        means[:, y].fill(0)
        for pair in range(n_pairs):
            y1, x1 = y + pair // size, pair % size
            y2, x2 = y + size - 1 - pair // size, size - 1 - x1
            _distances(padded, penalties, gain, y + radius, radius, y1, x1, first)
            _distances(padded, penalties, gain, y + radius, radius, y2, x2, second)
            for band in range(n_bands):
                own, total = padded[band, y + radius, radius:], means[band, y]
                a, b = padded[band, y1, x1:], padded[band, y2, x2:]
                for x in range(width):
                    a_step = a[x] - own[x] if first[x] < np.inf else own[x] - own[x]
                    b_step = b[x] - own[x]
                    # Of two that are equally near neither is favoured, or slopes would drift.
                    tied = (a_step + b_step) / np.float32(2) if first[x] < np.inf else a_step
                    step = b_step if second[x] < first[x] else tied
                    total[x] += a_step if first[x] < second[x] else step
        for band in range(n_bands):
            own, total = padded[band, y + radius, radius:], means[band, y]
            for x in range(width):
                total[x] = own[x] + total[x] / np.float32(n_pairs + 1)


@kernel
def _distances(
    padded: np.ndarray,
    penalties: np.ndarray,
    gain: np.ndarray,
    y: int,
    x: int,
    other_y: int,
    other_x: int,
    out: np.ndarray,
) -> None:
    """Squared distances between the pixels from (y, x) on and those from the other place on."""
    out.fill(0)
    _add(out, penalties[other_y, other_x:])
    for band in range(len(padded)):
        own, other, scale = padded[band, y, x:], padded[band, other_y, other_x:], gain[band]
        for i in range(len(out)):
            out[i] += (scale * (other[i] - own[i])) ** 2
