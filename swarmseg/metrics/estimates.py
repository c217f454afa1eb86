"""A sample's estimates as text, so that the console, the figure and the page show the same."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from swarmseg.core.units import area_unit
from swarmseg.metrics.records import ClassRecord, TruthRecord


class AreaEstimate(NamedTuple):
    numbers: list[int]  # of the map's classes that stand for it; none if the map lacks it
    name: str
    estimated: str  # such as "485 ± 95"
    mapped: str
    unit: str


def area_estimates(truth: TruthRecord | None, classes: Sequence[ClassRecord]) -> list[AreaEstimate]:
    """Return one for each row of accuracy.csv, or none unless a sample has estimated areas."""
    if not truth or all(row["estimated_ha"] is None for row in truth["accuracy"]):
        return []
    unit, factor = area_unit(sum(each["area_m2"] or 0 for each in classes))
    estimates = []
    for index, row in enumerate(truth["accuracy"]):
        own = [each for each in classes if truth["stands_for"][each["number"] - 1] == index]
        is_paired = own and not truth["by_name"] and index < len(truth["labels"])
        name = f"{own[0]['name']} ({row['name']})" if is_paired else row["name"]
        hectares = row["estimated_ha"], row["interval_ha"], row["mapped_ha"]
        area, interval, mapped = (10_000 * factor * (each or 0) for each in hectares)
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
