"""Distances from a block of points to centres: the part that all clustering kernels share.

`blocks` is (n_blocks, n_bands, WIDTH) float32 and `centres` is (k, n_bands) float32. Differences
are squared, never expanded into dot products, which lose digits.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from swarmseg.kernels.compiling import inline, intrinsic
from swarmseg.kernels.lanes import (
    WIDTH,
    Lanes,
    add_squared_difference,
    broadcast,
    call,
    is_packed,
    load,
    select_less,
    splat,
)

_COMMON_BANDS = 3, 4  # colour, and colour with near infrared
_TOGETHER = 4  # each load serves so many centres, and so many sums are in flight at once


@inline
def distance_to(blocks: np.ndarray, block: int, centres: np.ndarray, centre: int) -> Any:
    """The squared distances from one block to one centre."""
    n_bands = blocks.shape[1]
    total = splat(0.0)
    for band in range(n_bands):
        values = load(blocks, (block * n_bands + band) * WIDTH)
        total = add_squared_difference(total, values, splat(centres[np.uintp(centre), band]))
    return total


@intrinsic
def nearest_two(_: Any, blocks: Any, block: Any, centres: Any) -> Any:
    """For one block: the nearest centre's index, and the squared distances to it and to the next.

    Ties go to the lowest index. What a caller does not use is compiled away.
    """
    three = types.UniTuple(Lanes, 3)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        points = context.make_array(blocks)(context, builder, arguments[0])
        table = context.make_array(centres)(context, builder, arguments[2])
        k, n_bands = cgutils.unpack_tuple(builder, table.shape)
        start = builder.mul(builder.mul(arguments[1], n_bands), k.type(WIDTH))
        # Without AVX-512 the sums of a whole block do not fit the registers, so halves take turns.
        width = WIDTH if binding.get_host_cpu_features().get("avx512f") else WIDTH // 2
        results = [cgutils.alloca_once(builder, context.get_value_type(Lanes)) for _ in three]
        with _plain_loop(builder, k.type(0), k.type(WIDTH), width) as lane:
            first = builder.gep(points.data, [builder.add(start, lane)])
            ranking = _Ranking(builder, first, width, table.data, n_bands)
            for result, part in zip(results, ranking.of(k), strict=True):
                at = builder.gep(builder.bitcast(result, points.data.type), [lane])
                builder.store(part, builder.bitcast(at, part.type.as_pointer()), align=4)
        return context.make_tuple(builder, three, list(map(builder.load, results)))

    is_valid = is_packed(blocks) and is_packed(centres)
    return (three(blocks, types.intp, centres), emit) if is_valid else None


class _Ranking:
    """Writes the instructions that rank the centres for some lanes of a block."""

    def __init__(self, builder: Any, points: Any, width: int, centres: Any, n_bands: Any) -> None:
        self._builder, self._points, self._centres = builder, points, centres
        self._vector, self._n_bands = ir.VectorType(ir.FloatType(), width), n_bands
        starts = (self._vector([start] * width) for start in (0.0, np.inf, np.inf))
        self._ranks = [cgutils.alloca_once_value(builder, start) for start in starts]

    def of(self, k: Any) -> list[Any]:
        builder, number = self._builder, k.type
        others, end = builder.append_basic_block(), builder.append_basic_block()
        cases = builder.switch(self._n_bands, others)
        for n_bands in _COMMON_BANDS:
            builder.position_at_end(builder.append_basic_block())
            cases.add_case(number(n_bands), builder.block)
            self._enter_each(number(0), k, 1, n_bands)
            builder.branch(end)
        builder.position_at_end(others)
        in_groups = builder.and_(k, number(-_TOGETHER))
        self._enter_each(number(0), in_groups, _TOGETHER)
        self._enter_each(in_groups, k, 1)
        builder.branch(end)
        builder.position_at_end(end)
        return list(map(builder.load, self._ranks))

    def _enter_each(self, start: Any, stop: Any, together: int, n_bands: int = 0) -> None:
        """With `n_bands`, there is no loop over bands, and the points stay in registers."""
        builder = self._builder
        with _plain_loop(builder, start, stop, together) as first:
            group = [builder.add(first, first.type(step)) for step in range(together)]
            totals = [cgutils.alloca_once_value(builder, self._vector(None)) for _ in group]
            if n_bands:
                for band in range(n_bands):
                    self._add_band(first.type(band), group, totals)
            else:
                with _plain_loop(builder, first.type(0), self._n_bands) as band:
                    self._add_band(band, group, totals)
            for centre, total in zip(group, totals, strict=True):
                self._enter(centre, builder.load(total))

    def _add_band(self, band: Any, group: list[Any], totals: list[Any]) -> None:
        builder = self._builder
        at = builder.gep(self._points, [builder.mul(band, band.type(WIDTH))])
        values = builder.load(builder.bitcast(at, self._vector.as_pointer()), align=4)
        for centre, total in zip(group, totals, strict=True):
            at = builder.gep(self._centres, [builder.add(builder.mul(centre, self._n_bands), band)])
            gap = builder.fsub(values, broadcast(builder, builder.load(at), self._vector.count))
            builder.store(call(builder, "fmuladd", gap, gap, builder.load(total)), total)

    def _enter(self, centre: Any, distance: Any) -> None:
        builder = self._builder
        index, best, second = map(builder.load, self._ranks)
        number = broadcast(builder, builder.sitofp(centre, ir.FloatType()), self._vector.count)
        loser = select_less(builder, best, distance, distance, best)
        ranked = [
            select_less(builder, distance, best, number, index),
            select_less(builder, distance, best, distance, best),
            select_less(builder, loser, second, loser, second),
        ]
        for value, variable in zip(ranked, self._ranks, strict=True):
            builder.store(value, variable)


@contextmanager
def _plain_loop(builder: Any, start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    """A loop that LLVM does not unroll: with a few bands, that costs more than it saves."""
    with cgutils.for_range_slice(builder, start, stop, start.type(step)) as (index, _):
        yield index
        last = builder.block
    hint = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    loop = builder.module.add_metadata([hint, str(len(builder.module.metadata))])
    loop.operands = loop, hint  # a loop's identity is a node that starts with itself
    last.terminator.set_metadata("llvm.loop", loop)
