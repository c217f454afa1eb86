"""Logarithms and powers of two on lanes, to float32's precision. LLVM has no vector form."""

import math
from typing import Any

from swarmseg.kernels.compiling import inline
from swarmseg.kernels.lanes import (
    bit_pattern,
    larger,
    multiply_add,
    nearest_whole,
    power_of_two,
    splat,
)

_LOG_SERIES = tuple(2 / math.log(2) / n for n in (9, 7, 5, 3, 1))
_EXP_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in range(7, -1, -1))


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
