"""SIMD on pixels and labels in their stored types. Values are (n_bands, n), in C or F order."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from swarmseg.kernels.compiling import intrinsic
from swarmseg.kernels.lanes import WIDTH, Lanes

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


@intrinsic
def load_converted(_: Any, values: Any, band: Any, start: Any, factor: Any, term: Any) -> Any:
    """values[band, start : start + WIDTH] * factor + term, worked out in float64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        converted = _converted(context, builder, values, *arguments)
        return builder.fptrunc(converted, context.get_value_type(Lanes))

    return Lanes(values, types.intp, types.intp, types.float64, types.float64), emit


@intrinsic
def add_squared_errors(_: Any, errors: Any, at: Any, source: Any, labels: Any, means: Any) -> Any:
    """errors[at:][:WIDTH] += (converted values - means[band, their labels]) ** 2, in float64.

    `source` is a tuple of the arguments of `load_converted`.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, band, start, factor, term = cgutils.unpack_tuple(builder, arguments[2])
        converted = _converted(context, builder, source[0], values, band, start, factor, term)
        places = []
        for lane in range(WIDTH):
            pixel = builder.add(start, start.type(lane))
            label = builder.load(_address(context, builder, labels, arguments[3], [pixel]))
            places.append([band, builder.zext(label, band.type)])
        difference = builder.fsub(converted, _gather(context, builder, means, arguments[4], places))
        address = _vector_at(context, builder, errors, arguments[0], [arguments[1]])
        total = builder.fadd(builder.load(address, align=8), builder.fmul(difference, difference))
        builder.store(total, address, align=8)

    return types.void(errors, types.intp, source, labels, means), emit


@intrinsic
def store_whole(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write whole numbers into a contiguous array of unsigned integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _vector_at(context, builder, array, arguments[0], [arguments[1]])
        kind = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        builder.store(builder.fptoui(arguments[2], kind), address, align=1)

    return types.void(array, types.intp, Lanes), emit


def _converted(
    context: Any, builder: Any, kind: Any, array: Any, band: Any, start: Any, factor: Any, term: Any
) -> Any:
    if kind.layout == "C":
        stored = builder.load(_vector_at(context, builder, kind, array, [band, start]), align=1)
    else:
        places = ([band, builder.add(start, start.type(lane))] for lane in range(WIDTH))
        stored = _gather(context, builder, kind, array, places)
    if kind.dtype in types.real_domain:
        wide = builder.fpext(stored, _DOUBLES)
    else:
        wide = (builder.sitofp if kind.dtype.signed else builder.uitofp)(stored, _DOUBLES)
    factors, terms = _vector(builder, [factor] * WIDTH), _vector(builder, [term] * WIDTH)
    return builder.fadd(builder.fmul(wide, factors), terms)


def _address(context: Any, builder: Any, kind: Any, array: Any, place: list[Any]) -> Any:
    array = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, array, place)


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, place: list[Any]) -> Any:
    vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
    return builder.bitcast(_address(context, builder, kind, array, place), vector.as_pointer())


def _gather(context: Any, builder: Any, kind: Any, array: Any, places: Any) -> Any:
    numbers = [builder.load(_address(context, builder, kind, array, place)) for place in places]
    return _vector(builder, numbers)


def _vector(builder: Any, numbers: list[Any]) -> Any:
    vector = ir.VectorType(numbers[0].type, WIDTH)(ir.Undefined)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
    return vector
