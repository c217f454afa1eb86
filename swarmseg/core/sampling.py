"""What one pass over an image learns: a sample of its pixels, and each band's extremes.

Pixels are chosen by their position in the whole image, so the sample does not depend on the tiles.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarmseg.core.errors import EmptyImageError
from swarmseg.core.files import replacing
from swarmseg.core.parallel import reduce_tasks
from swarmseg.core.raster import Raster, Tile
from swarmseg.core.tiles import Grid, Window

_MOST_PIXELS = 2**20
_MOST_VALUES = 2**23
_FEWEST_PIXELS = 2**12


@dataclass(frozen=True)
class Sample:
    """Stored values of valid pixels. One band of up to 16 bits is kept whole, as a histogram."""

    values: np.ndarray  # (n_bands, n)
    counts: np.ndarray | None  # (n,), for a histogram
    n_valid: int  # in the whole image, as are the extremes
    low: np.ndarray  # (n_bands,)
    high: np.ndarray
    # (2, n_features, n), where a scaling smooths: as it does that, and more coarsely
    smoothed: np.ndarray | None = None

    def drawn(self, size: int) -> "Sample":
        """Draw up to `size` of the pixels, such that each has the same weight."""
        return replace(self, values=draw_pixels(self.values, self.counts, size), counts=None)

    def save(self, path: Path) -> None:
        with replacing(path) as partial:
            np.savez(partial, **{key: part for key, part in vars(self).items() if part is not None})

    @classmethod
    def load(cls, path: Path) -> "Sample":
        with np.load(path) as parts:
            stored: dict[str, Any] = {"counts": None, **parts}
        stored["n_valid"] = int(stored["n_valid"])
        return cls(**stored)


def sample_size(n_bands: int) -> int:
    return max(min(_MOST_PIXELS, _MOST_VALUES // n_bands), _FEWEST_PIXELS)


def draw(n: int, weights: np.ndarray | None, size: int) -> np.ndarray:
    """Up to `size` indices of n values, such that each stands for the same weight.

    There is one from each equal slice of the weight, anywhere in it, so no pattern can alias.
    """
    if weights is None and n <= size:
        return np.arange(n)
    total = n if weights is None else weights.sum()
    places = (np.arange(size) + np.random.default_rng(0).random(size)) * (total / size)
    picks = places.astype(np.intp) if weights is None else weights.cumsum().searchsorted(places)
    return picks.clip(max=n - 1)


def draw_pixels(values: np.ndarray, weights: np.ndarray | None, size: int) -> np.ndarray:
    """Return the (n_bands, n) values that `draw` picks, with no copy if it picks all."""
    if weights is None and values.shape[1] <= size:
        return values
    return values.take(draw(values.shape[1], weights, size), axis=1)


def sample_pixels(
    raster: Raster,
    grid: Grid | None = None,
    also: Callable[[Window, Tile], None] | None = None,
    title: str | None = None,
    copy: Raster | None = None,
) -> Sample:
    """Read each window of `grid` once, and hand its tile to `also`, which may fill a `copy`."""
    info = raster.info
    wanted = sample_size(info.n_bands)
    spacing = _spacing(info.height * info.width, wanted)
    seen = _look(raster, grid or raster.grid, spacing, also, title)
    if seen.n_valid == 0:
        raise EmptyImageError("It has no valid pixel.")
    if seen.histogram is not None:
        levels = np.flatnonzero(seen.histogram)
        values = (levels + np.iinfo(info.dtype).min).astype(info.dtype)[None]
        return Sample(values, seen.histogram[levels], seen.n_valid, seen.low, seen.high)
    closer = _spacing(seen.n_valid, wanted)
    if 2 * closer**2 <= spacing**2:  # mostly nodata, which took most of the picks
        seen = _look(copy or raster, (copy or raster).grid, closer, None, title)
    return Sample(_in_position_order(seen), None, seen.n_valid, seen.low, seen.high)


class _Seen(NamedTuple):
    n_valid: int
    low: np.ndarray
    high: np.ndarray
    histogram: np.ndarray | None
    picks: list[tuple[np.ndarray, np.ndarray]]  # positions (n,) and values (n_bands, n)


def _spacing(n_pixels: int, wanted: int) -> int:
    return math.ceil(math.sqrt(n_pixels / wanted))


def _look(
    raster: Raster,
    grid: Grid,
    spacing: int,
    also: Callable[[Window, Tile], None] | None,
    title: str | None,
) -> _Seen:
    def look_at(window: Window) -> _Seen:
        tile = raster.read(window)
        if also:
            also(window, tile)
        return _see(tile, window, spacing, grid.width)

    return reduce_tasks(look_at, grid, _join, title, in_order=raster.sequential)


def _see(tile: Tile, window: Window, spacing: int, width: int) -> _Seen:
    pixels = tile.pixels.reshape(len(tile.pixels), -1)
    valid = tile.valid.ravel()
    n_valid = int(np.count_nonzero(valid))
    if n_valid == 0:
        nothing = np.empty(0)  # no view of the tile, which would keep all of it in memory
        return _Seen(0, nothing, nothing, None, [])
    usable = slice(None) if n_valid == len(valid) else valid
    # Band by band, as a copy of the whole tile would double its memory.
    low, high = np.array([(x.min(), x.max()) for x in (band[usable] for band in pixels)]).T
    if len(pixels) == 1 and pixels.dtype.kind in "iu" and pixels.itemsize <= 2:
        levels = pixels[0][usable].astype(np.intp) - np.iinfo(pixels.dtype).min
        return _Seen(n_valid, low, high, np.bincount(levels, minlength=256**pixels.itemsize), [])
    if spacing == 1:
        rows, columns = np.ogrid[window.slices]
        values = pixels if n_valid == len(valid) else pixels.compress(valid, axis=1)
        return _Seen(n_valid, low, high, None, [((rows * width + columns).ravel()[usable], values)])
    rows, columns = picks_in(window, spacing)
    inside = (rows - window.top) * window.width + columns - window.left
    keep = valid[inside]
    picks = (rows * width + columns)[keep], pixels.take(inside[keep], axis=1)
    return _Seen(n_valid, low, high, None, [picks])


def picks_in(window: Window, spacing: int) -> tuple[np.ndarray, np.ndarray]:
    """One pixel of each square of the image, at a hashed place so that no pattern can alias."""
    square_rows = np.arange(window.top // spacing, (window.bottom - 1) // spacing + 1)[:, None]
    square_columns = np.arange(window.left // spacing, (window.right - 1) // spacing + 1)
    noise = hashed((square_rows << 32) + square_columns)
    rows = square_rows * spacing + ((noise >> 24) * spacing >> 24)
    columns = square_columns * spacing + ((noise & 0xFFFFFF) * spacing >> 24)
    inside = (rows >= window.top) & (rows < window.bottom)
    inside &= (columns >= window.left) & (columns < window.right)
    return rows[inside], columns[inside]


def hashed(numbers: np.ndarray) -> np.ndarray:
    """48 bits for each number, which look random."""
    bits = (numbers + 1).astype(np.uint64)
    for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits *= np.uint64(odd)
        bits ^= bits >> np.uint64(29)
    return (bits >> np.uint64(16)).astype(np.int64)


def _join(first: _Seen, second: _Seen) -> _Seen:
    if not first.n_valid or not second.n_valid:
        return first if first.n_valid else second
    first.picks.extend(second.picks)
    return _Seen(
        first.n_valid + second.n_valid,
        np.minimum(first.low, second.low),
        np.maximum(first.high, second.high),
        None if first.histogram is None else first.histogram + second.histogram,
        first.picks,
    )


def _in_position_order(seen: _Seen) -> np.ndarray:
    positions, values = zip(*seen.picks, strict=True)
    order = np.argsort(np.concatenate(positions), kind="stable")
    return np.concatenate(values, axis=1).take(order, axis=1)
