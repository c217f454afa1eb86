"""Numbers and settings as people read them."""

import math
import os
from typing import Any
from urllib.parse import quote

MISSING = "\N{EN DASH}"
DECIMALS = {"psnr": 2} | dict.fromkeys(
    ("ssim", "fsim", "fsimc", "vpc", "vpe", "kappa", "miou", "ari", "pri", "voi"), 3
)


def number(value: float | str | None, digits: int = 4) -> str:
    """Significant digits, without an exponent for everyday sizes. "inf" is infinity."""
    if value is None:
        return MISSING
    value = float(value)
    if math.isinf(value):
        return "∞"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e10 else f"{value:,.{digits}g}"


def fixed(value: float | None, decimals: int) -> str:
    """For columns, whose decimal points should line up."""
    return MISSING if value is None else f"{value:,.{decimals}f}"


def score(value: float | str | None, name: str) -> str:
    if value is None or isinstance(value, str) or math.isinf(value):
        return number(value)
    if name == "accuracy":
        return percent(value)
    return fixed(value, DECIMALS[name]) if name in DECIMALS else number(value, 5)


def percent(share: float | None) -> str:
    """Rounding never turns a little into nothing, or nearly all into all."""
    if share is None:
        return MISSING
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 - 1e-9 else f"{share:.1%}"


def area(square_metres: float | None, largest: float) -> str:
    """An area in the unit that suits the largest of its column."""
    if square_metres is None:
        return MISSING
    unit, size = ("km²", 1e6) if largest >= 1e6 else ("ha", 1e4) if largest >= 1e4 else ("m²", 1)
    amount = square_metres / size
    return f"<0.01 {unit}" if 0 < amount < 0.01 else f"{amount:,.2f} {unit}"


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def link(path: str) -> str:
    """A relative path as a URL, even if the file system's name for it is not UTF-8."""
    return "./" + quote(os.fsencode(path))


def setting(value: Any) -> str:
    """A setting or a method's finding, much as it would be typed."""
    if isinstance(value, dict):
        return ", ".join(f"{key}={setting(each)}" for key, each in value.items()) or MISSING
    if isinstance(value, list | tuple):
        return ", ".join(map(setting, value)) or MISSING
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, bool):
        return str(value).lower()
    return MISSING if value is None else str(value)
