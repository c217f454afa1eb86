"""SIMD on pixels and labels in their stored types. Values are (n_bands, n), in C or F order."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from swarmseg.kernels.compiling import intrinsic
from swarmseg.kernels.lanes import WIDTH, Lanes, broadcast, shuffle

CACHE_LINE = 64
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


@intrinsic
def load_converted(_: Any, values: Any, band: Any, start: Any, factor: Any, term: Any) -> Any:
    """values[band, start : start + WIDTH] * factor + term, worked out in float64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        converted = _converted(context, builder, values, *arguments)
        return builder.fptrunc(converted, context.get_value_type(Lanes))

    return Lanes(values, types.intp, types.intp, types.float64, types.float64), emit


@intrinsic
def prefetch(_: Any, values: Any, band: Any, start: Any) -> Any:
    """Start fetching values[band, start : start + WIDTH]. It may lie beyond the array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = _address(context, builder, values, arguments[0], arguments[1:])
        _prefetch(builder, first, WIDTH * values.dtype.bitwidth // 8)

    return types.void(values, types.intp, types.intp), emit


@intrinsic
def load_four_bands(_: Any, values: Any, band: Any, start: Any, conversion: Any) -> Any:
    """`load_converted` for four bands in a row, where each pixel's bands lie side by side.

    Short loads that are then shuffled apart are faster than a load for each number.
    """
    four = types.UniTuple(Lanes, 4)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, band, start, terms = arguments
        pointer = ir.VectorType(context.get_data_type(values.dtype), 4).as_pointer()
        places = ([band, builder.add(start, start.type(lane))] for lane in range(WIDTH))
        addresses = (_address(context, builder, values, array, place) for place in places)
        parts = [builder.load(builder.bitcast(at, pointer), align=1) for at in addresses]
        # The processor cannot foresee these strides, so ask for a like share of the next block.
        ahead = [builder.mul(band, band.type(WIDTH)), builder.add(start, start.type(WIDTH))]
        _prefetch(
            builder,
            _address(context, builder, values, array, ahead),
            WIDTH * values.dtype.bitwidth // 2,
        )
        while len(parts) > 1:
            both = range(2 * parts[0].type.count)
            parts = [
                shuffle(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        bands = []
        for step in range(4):
            stored = shuffle(builder, parts[0], parts[0], range(step, 4 * WIDTH, 4))
            places = ([band.type(row), builder.add(band, band.type(step))] for row in range(2))
            scaling = [
                builder.load(_address(context, builder, conversion, terms, at)) for at in places
            ]
            wide = _scaled(builder, values.dtype, stored, *scaling)
            bands.append(builder.fptrunc(wide, context.get_value_type(Lanes)))
        return context.make_tuple(builder, four, bands)

    return four(values, types.intp, types.intp, conversion), emit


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
    return _scaled(builder, kind.dtype, stored, factor, term)


def _scaled(builder: Any, dtype: Any, stored: Any, factor: Any, term: Any) -> Any:
    if dtype in types.real_domain:
        wide = builder.fpext(stored, _DOUBLES)
    else:
        wide = (builder.sitofp if dtype.signed else builder.uitofp)(stored, _DOUBLES)
    factors, terms = broadcast(builder, factor), broadcast(builder, term)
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


def _prefetch(builder: Any, address: Any, n_bytes: int) -> None:
    """A hint, which does no harm beyond an array's end."""
    word, address = ir.IntType(32), builder.bitcast(address, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in range(0, n_bytes, CACHE_LINE):
        builder.call(function, [builder.gep(address, [word(offset)]), word(0), word(2), word(1)])


def _vector(builder: Any, numbers: list[Any]) -> Any:
    vector = ir.VectorType(numbers[0].type, WIDTH)(ir.Undefined)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
    return vector
