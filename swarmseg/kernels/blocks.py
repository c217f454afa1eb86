"""From values of any type to the float32 blocks that the SIMD kernels read, and back."""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import WIDTH, Lanes, store

RUN = 16  # blocks filled band by band: long enough to prefetch, short enough to stay in cache
_CACHE_LINE = 64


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
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(np.float32).reshape(shape)


def readable(values: np.ndarray) -> np.ndarray:
    """A form of the array that kernels take: one for each type, as each is compiled apart."""
    if values.dtype == np.bool_:
        values = values.view(np.uint8)
    dtype = np.dtype(np.float32) if values.dtype.char == "e" else values.dtype.newbyteorder("=")
    is_packed = values.flags.forc and values.flags.aligned
    view = values.astype(dtype, order="K" if is_packed else "C", copy=not is_packed).view()
    view.flags.writeable = False
    return view


def pack(values: np.ndarray, conversion: np.ndarray) -> np.ndarray:
    """(n_bands, n) values as (n_blocks, n_bands, WIDTH). The last value fills the last block."""
    n_bands, n = values.shape
    blocks = empty_lanes(-(-n // WIDTH), n_bands, WIDTH)
    _pack_whole_blocks(readable(values), conversion, blocks)
    if n % WIDTH:
        rest = np.minimum(np.arange(WIDTH) + n - n % WIDTH, n - 1)
        blocks[-1] = values[:, rest] * conversion[0, :, None] + conversion[1, :, None]
    return blocks


def points_at(blocks: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Some of the packed points, as (*indices.shape, n_bands) float64."""
    return blocks[indices // WIDTH, :, indices % WIDTH].astype(np.float64)


@kernel
def _pack_whole_blocks(values: np.ndarray, conversion: np.ndarray, blocks: np.ndarray) -> None:
    n_blocks = values.shape[1] // WIDTH
    for first in range(0, n_blocks, RUN):
        fill(values, first, min(RUN, n_blocks - first), conversion, blocks, first)


@inline
def fill(
    values: np.ndarray, first: int, count: int, conversion: np.ndarray, blocks: np.ndarray, at: int
) -> None:
    """Convert `count` whole blocks of values, from block `first`, into `blocks[at:]`."""
    n_bands = len(values)
    for band in range(n_bands):
        factor, term = conversion[0, band], conversion[1, band]
        for block in range(count):
            lanes = load_converted(values, band, (first + block) * WIDTH, factor, term)
            store(blocks, ((at + block) * n_bands + band) * WIDTH, lanes)


@intrinsic
def load_converted(_: Any, values: Any, row: Any, start: Any, factor: Any, term: Any) -> Any:
    """values[row, start : start + WIDTH] * factor + term, worked out in float64."""
    doubles = ir.VectorType(ir.DoubleType(), WIDTH)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = _load_row(context, builder, values, *arguments[:3])
        if isinstance(values.dtype, types.Integer):
            wide = (builder.sitofp if values.dtype.signed else builder.uitofp)(stored, doubles)
        else:
            wide = builder.fpext(stored, doubles)
        factors, terms = (_vector(builder, [number] * WIDTH) for number in arguments[3:])
        converted = builder.fadd(builder.fmul(wide, factors), terms)
        return builder.fptrunc(converted, context.get_value_type(Lanes))

    return Lanes(values, types.intp, types.intp, types.float64, types.float64), emit


@intrinsic
def store_whole(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write whole numbers into a contiguous array of unsigned integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())
        builder.store(builder.fptoui(arguments[2], kind), address, align=1)

    return types.void(array, types.intp, Lanes), emit


def _load_row(context: Any, builder: Any, kind: Any, array: Any, row: Any, start: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)

    def address(lane: int) -> Any:
        column = builder.add(start, start.type(lane))
        return cgutils.get_item_pointer(context, builder, kind, array, [row, column])

    if kind.layout != "C":
        return _vector(builder, [builder.load(address(lane)) for lane in range(WIDTH)])
    vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
    return builder.load(builder.bitcast(address(0), vector.as_pointer()), align=1)


def _vector(builder: Any, numbers: list[Any]) -> Any:
    vector = ir.VectorType(numbers[0].type, WIDTH)(ir.Undefined)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
    return vector
