"""Explicit SIMD for kernels: `Lanes` is WIDTH float32 values that are worked on at once.

LLVM lowers it to whatever the processor has (AVX-512, AVX2, NEON). `+ - * /` work between two
Lanes. Indices are flat, into C-contiguous float32 arrays, and are not checked.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from swarmseg.kernels.compiling import inline, intrinsic

WIDTH = 32
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)

# LLVM has no logarithm or power for vectors. These series reach float32's precision.
_LOG_SERIES = tuple(2 / math.log(2) / n for n in (9, 7, 5, 3, 1))
_EXP_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in range(7, -1, -1))


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


Lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _emitting(build: Callable) -> Callable:
    return lambda context, builder, signature, arguments: build(builder, *arguments)


def _define_operator(symbol: Callable, instruction: Callable) -> None:
    type_callable(symbol)(lambda context: lambda a, b: Lanes if a == b == Lanes else None)
    lower_builtin(symbol, Lanes, Lanes)(_emitting(instruction))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def call(builder: Any, name: str, *arguments: Any) -> Any:
    vector = arguments[0].type
    kind, name = ir.FunctionType(vector, [vector] * len(arguments)), f"{name}.v{vector.count}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)


def shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    picks = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
    return builder.shuffle_vector(first, second, picks)


def broadcast(builder: Any, value: Any, width: int = WIDTH) -> Any:
    empty = ir.VectorType(value.type, width)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return shuffle(builder, first, first, [0] * width)


def select_less(builder: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), if_less, otherwise)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return select_less(builder, a, b, a, b)


def _fold(builder: Any, combine: Callable, lanes: Any) -> Any:
    """Combine halves until one value is left, in the same order on every processor."""
    half = WIDTH // 2
    while half:
        upper = shuffle(builder, lanes, lanes, [i ^ half for i in range(WIDTH)])
        lanes, half = combine(builder, lanes, upper), half // 2
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def is_packed(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return (Lanes(array, types.intp), emit) if is_packed(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return (types.void(array, types.intp, Lanes), emit) if is_packed(array) else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Any number, as a float32 in every lane."""
    return Lanes(types.float32), _emitting(broadcast)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c"""
    build = _emitting(lambda builder, *terms: call(builder, "fmuladd", *terms))
    return Lanes(Lanes, Lanes, Lanes), build


@intrinsic
def add_squared_difference(_: Any, total: Any, a: Any, b: Any) -> Any:
    def build(builder: Any, total: Any, a: Any, b: Any) -> Any:
        difference = builder.fsub(a, b)
        return call(builder, "fmuladd", difference, difference, total)

    return Lanes(Lanes, Lanes, Lanes), _emitting(build)


@intrinsic
def square_root(_: Any, a: Any) -> Any:
    return Lanes(Lanes), _emitting(lambda builder, a: call(builder, "sqrt", a))


@intrinsic
def where_less(_: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    return Lanes(Lanes, Lanes, Lanes, Lanes), _emitting(select_less)


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    return Lanes(Lanes, Lanes), _emitting(_smaller)


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    return Lanes(Lanes, Lanes), _emitting(lambda builder, a, b: select_less(builder, b, a, a, b))


@intrinsic
def smallest(_: Any, a: Any) -> Any:
    return types.float32(Lanes), _emitting(lambda builder, a: _fold(builder, _smaller, a))


@intrinsic
def add_up(_: Any, a: Any) -> Any:
    return types.float32(Lanes), _emitting(lambda builder, a: _fold(builder, ir.IRBuilder.fadd, a))


@intrinsic
def not_less(_: Any, a: Any, b: Any) -> Any:
    """An integer with a bit set for each lane in which a >= b, or either is NaN."""
    return types.int64(Lanes, Lanes), _emitting(lambda builder, a, b: _mask(builder, ">=", a, b))


@intrinsic
def unequal(_: Any, a: Any, b: Any) -> Any:
    """An integer with a bit set for each lane in which a != b."""
    return types.int64(Lanes, Lanes), _emitting(lambda builder, a, b: _mask(builder, "!=", a, b))


def _mask(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_unordered(comparison, a, b), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


@intrinsic
def first_lane(_: Any, mask: Any) -> Any:
    """The lowest bit that is set. `mask &= mask - 1` clears it."""
    build = _emitting(lambda builder, mask: builder.cttz(mask, ir.IntType(1)(0)))
    return types.int64(types.int64), build


@intrinsic
def bit_pattern(_: Any, a: Any) -> Any:
    """Each lane's bits read as an integer, and that as a float. Logarithms start from this."""
    build = _emitting(lambda builder, a: builder.sitofp(builder.bitcast(a, _INTEGERS), _FLOATS))
    return Lanes(Lanes), build


@intrinsic
def power_of_two(_: Any, whole: Any) -> Any:
    """2 ** whole, for whole numbers from -126 to 127. It is 0 for -127."""

    def build(builder: Any, whole: Any) -> Any:
        biased = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS([127] * WIDTH))
        return builder.bitcast(builder.shl(biased, _INTEGERS([23] * WIDTH)), _FLOATS)

    return Lanes(Lanes), _emitting(build)


@intrinsic
def nearest_whole(_: Any, a: Any) -> Any:
    return Lanes(Lanes), _emitting(lambda builder, a: call(builder, "rint", a))


@inline
def _series(x: Any, coefficients: tuple[float, ...]) -> Any:
    total = splat(0.0)
    for coefficient in coefficients:
        total = multiply_add(total, x, splat(coefficient))
    return total


@inline
def log2(x: Any) -> Any:
    """Exactly 0 at 1. Anything below 2^-126 counts as that."""
    x = larger(x, splat(2.0**-126))
    whole = nearest_whole(multiply_add(bit_pattern(x), splat(2.0**-23), splat(-127.0)))
    near_one = x * power_of_two(splat(0.0) - whole)
    z = (near_one - splat(1.0)) / (near_one + splat(1.0))
    return multiply_add(z, _series(z * z, _LOG_SERIES), whole)


@inline
def exp2(x: Any) -> Any:
    """For x up to 127. Exactly 0 below -127."""
    x = larger(x, splat(-127.0))
    whole = nearest_whole(x)
    return _series(x - whole, _EXP_SERIES) * power_of_two(whole)
