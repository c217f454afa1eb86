"""A sample's estimates as text, so that the console, the figure and the page show the same."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from swarmseg.core.units import area_unit
from swarmseg.metrics.records import ClassRecord, TruthRecord


class AreaEstimate(NamedTuple):
    numbers: list[int]  # of the map's classes that stand for it; none if the map lacks it
    name: str
    estimated: str  # such as "485 ± 95"
    mapped: str
    unit: str


def area_estimates(truth: TruthRecord | None, classes: Sequence[ClassRecord]) -> list[AreaEstimate]:
    """Return one for each row of accuracy.csv, or none unless the reference is a sample.

    Where the pixels' size is unknown, the areas are in per cent of the map.
    """
    if not truth or truth["kind"] != "sample":
        return []
    unit, whole = "%", 100.0
    if square_metres := sum(each["area_m2"] or 0 for each in classes):
        unit, factor = area_unit(square_metres)
        whole = factor * square_metres
    size: Literal["area_m2", "share"] = "area_m2" if square_metres else "share"
    estimates = []
    for index, row in enumerate(truth["accuracy"]):
        own = [each for each in classes if truth["stands_for"][each["number"] - 1] == index]
        is_paired = own and not truth["by_name"] and index < len(truth["labels"])
        name = f"{own[0]['name']} ({row['name']})" if is_paired else row["name"]
        area, interval = (whole * (x or 0) for x in (row["estimated_share"], row["share_interval"]))
        mapped = whole * sum(each[size] or 0 for each in own) / (square_metres or 1)
        form = f",.{max(0, 1 - math.floor(math.log10(interval))) if interval else 2}f"
        estimated = f"{area:{form}} ± {interval:{form}}"  # with two digits of the interval
        numbers = [each["number"] for each in own]
        estimates.append(AreaEstimate(numbers, name, estimated, f"{mapped:{form}}", unit))
    return estimates


def percent(share: float | None, interval: float | None = None) -> str:
    """Rounding never turns a little into nothing, or nearly all into all."""
    if share is None:
        return "\N{EN DASH}"
    if interval is not None:
        return f"{percent(share)} ± {percent(interval)}"
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 - 1e-9 else f"{share:.1%}"
