"""From values of any type to the float32 blocks that the SIMD kernels read, and back."""

import math
from typing import Any, NamedTuple

import numpy as np

from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import WIDTH, store
from swarmseg.kernels.stored import CACHE_LINE, load_converted, load_four_bands


class Frame(NamedTuple):
    """Coordinates in which float32 loses little: (value - origin) / unit."""

    origin: np.ndarray  # (n_bands,)
    unit: float  # a power of two, so whole numbers stay exact

    @classmethod
    def around(cls, typical: np.ndarray, extent: float) -> "Frame":
        """For values within `extent` of one another, of which (n_bands, n) `typical` are some.

        The origin is a median, so that one wild value costs the others no digits. The extent
        becomes 2^32: its square still fits float32, as do those of steps 1e28 times smaller.
        """
        origin = np.sort(typical, axis=1)[:, typical.shape[1] // 2].astype(np.float64)
        return cls(origin, math.ldexp(1, max(math.frexp(extent)[1] - 32, -900)))

    def enter(self, centres: np.ndarray) -> np.ndarray:
        return (centres - self.origin) / self.unit

    def leave(self, centres: np.ndarray) -> np.ndarray:
        return centres * self.unit + self.origin

    def leave_squared(self, error: float) -> float:
        return float(error) * self.unit * self.unit

    def conversion(self, gain: Any = 1.0, offset: Any = 0.0) -> np.ndarray:
        """(2, n_bands): the factor and the term that take stored values into this frame."""
        terms = np.empty((2, len(self.origin)))
        terms[0], terms[1] = np.divide(gain, self.unit), self.enter(np.asarray(offset))
        return terms


def empty_lanes(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape) * 4
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(np.float32).reshape(shape)


def readable(values: np.ndarray) -> np.ndarray:
    """Return a read-only, packed view or copy, so that a kernel is compiled once for a type."""
    if values.dtype == np.bool_:
        values = values.view(np.uint8)
    dtype = np.dtype(np.float32) if values.dtype.char == "e" else values.dtype.newbyteorder("=")
    is_packed = values.flags.forc and values.flags.aligned
    view = values.astype(dtype, order="K" if is_packed else "C", copy=not is_packed).view()
    view.flags.writeable = False
    return view


def run_length(values: np.ndarray) -> int:
    """How many blocks to read band by band: enough to prefetch, if bands lie apart in memory."""
    return 16 if values.flags.c_contiguous else 1


def pack(values: np.ndarray, conversion: np.ndarray) -> np.ndarray:
    """(n_bands, n) values as (n_blocks, n_bands, WIDTH). The last value fills the last block."""
    n_bands, n = values.shape
    blocks = empty_lanes(-(-n // WIDTH), n_bands, WIDTH)
    values = readable(values)
    _pack_whole_blocks(values, conversion, run_length(values), blocks)
    if n % WIDTH:
        rest = np.minimum(np.arange(WIDTH) + n - n % WIDTH, n - 1)
        blocks[-1] = values[:, rest] * conversion[0, :, None] + conversion[1, :, None]
    return blocks


def points_at(blocks: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Some of the packed points, as (*indices.shape, n_bands) float64."""
    return blocks[indices // WIDTH, :, indices % WIDTH].astype(np.float64)


@kernel
def _pack_whole_blocks(
    values: np.ndarray, conversion: np.ndarray, run: int, blocks: np.ndarray
) -> None:
    n_blocks = values.shape[1] // WIDTH
    for first in range(0, n_blocks, run):
        fill(values, first, min(run, n_blocks - first), conversion, blocks, first)


@inline
def fill(
    values: np.ndarray, first: int, count: int, conversion: np.ndarray, blocks: np.ndarray, at: int
) -> None:
    """Convert `count` whole blocks of values, from block `first`, into `blocks[at:]`."""
    n_bands = len(values)
    in_fours = 0 if values.flags.c_contiguous else n_bands - n_bands % 4
    for band in range(0, in_fours, 4):
        for block in range(count):
            bands = load_four_bands(values, band, (first + block) * WIDTH, conversion)
            for step in range(4):
                store(blocks, ((at + block) * n_bands + band + step) * WIDTH, bands[step])
    for band in range(in_fours, n_bands):
        factor, term = conversion[0, band], conversion[1, band]
        for block in range(count):
            lanes = load_converted(values, band, (first + block) * WIDTH, factor, term)
            store(blocks, ((at + block) * n_bands + band) * WIDTH, lanes)
