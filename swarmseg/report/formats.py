"""Numbers and settings as people read them."""

import math
import os
import re
from typing import Any
from urllib.parse import quote

from markupsafe import Markup, escape

from swarmseg.metrics.estimates import percent
from swarmseg.report.grouping import printed_score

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


def shown_score(record: Any, name: str) -> str:
    """Return one of a map's scores, with its interval if it has one."""
    if name == "accuracy" and record["truth"]:
        return percent(record["scores"][name], record["truth"]["overall_interval"])
    return score(printed_score(record, name), name)


def amount(value: float | None, largest: float) -> str:
    """Hectares or millilitres, with the decimals that suit the largest of their column."""
    if value is None:
        return MISSING
    decimals = max(0, 3 - math.floor(math.log10(largest or 1)))
    return f"<{10**-decimals:.{decimals}f}" if 0 < value < 10**-decimals else fixed(value, decimals)


def prose(text: str) -> Markup:
    """A message, in which what stands between backticks is code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def listed(words: list[str]) -> str:
    """Join words as a sentence does: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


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
