"""The traces of many searches as one curve for each method."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from statistics import median, median_high

from markupsafe import Markup

from swarmseg.metrics.records import MapRecord
from swarmseg.report.charts import convergence_chart
from swarmseg.report.grouping import group_by, objective_name, percent_above, rival_name

Curve = Sequence[tuple[float, float]]
POINTS = 40


def convergence_charts(records: Sequence[MapRecord]) -> list[Markup]:
    """Outside a study: a chart for each kind of objective that has traces."""
    kinds = {
        name: convergence_curves(runs) for name, runs in group_by(records, objective_name).items()
    }
    return [convergence_chart(each, name) for name in kinds for each in kinds[name].values()]


def convergence_curves(records: Sequence[MapRecord], within: str = "") -> dict[str, Curve]:
    """Each method's median percentage above the lowest objective that any trace has on an image.

    The records must share one kind of objective.
    """
    traced = [record for record in records if _traces_its_objective(record)]
    curves: dict[str, list[Curve]] = {rival_name(record, within): [] for record in traced}
    for rivals in group_by(traced, lambda record: (record["image"], record["clusters"])).values():
        best = min(cost for record in rivals for _, cost in record["trace"])
        for record in rivals:
            gaps = [(round(n) or 1, percent_above(cost, best)) for n, cost in record["trace"]]
            if finite := [(count, gap) for count, gap in gaps if math.isfinite(gap)]:
                curves[rival_name(record, within)].append(finite)
    return {method: median_curve(runs) for method, runs in curves.items() if runs}


def median_curve(runs: Sequence[Curve]) -> Curve:
    """The median of step curves, from where most have begun. One that has ended keeps its value."""
    first, last = median_high(run[0][0] for run in runs), max(run[-1][0] for run in runs)
    shares = [n / POINTS for n in range(POINTS + 1)]  # for a logarithmic axis, and a linear one
    counts = [first * (last / first) ** share for share in shares]
    counts = sorted({round(n) for n in counts + [first + (last - first) * s for s in shares]})
    return [(count, median(_gap_after(count, run) for run in runs)) for count in counts]


def _gap_after(evaluations: int, run: Curve) -> float:
    steps = bisect_right(run, (evaluations, math.inf))
    return run[steps - 1][1] if steps else math.inf


def _traces_its_objective(record: MapRecord) -> bool:
    """The methods that find k climb a density instead, and K-means can follow another objective."""
    if "objective" in record["details"] and "cost" not in record["details"]:
        return False
    if record["clusters_asked"] != "auto":
        return bool(record["trace"])
    from swarmseg.optimisers.methods import finds_k  # the report can otherwise spare NumPy

    return bool(record["trace"]) and not finds_k(record["method"])
