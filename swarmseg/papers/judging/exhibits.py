"""The tables and figures of each kind of experiment."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean, median
from typing import NamedTuple

from swarmseg.core.scores import ALWAYS, SCORES
from swarmseg.optimisers.methods import finds_k
from swarmseg.papers.experiments import Experiment, Row
from swarmseg.papers.judging.checks import SOLVED, Evidence, growth_exponents
from swarmseg.report.convergence import median_curve
from swarmseg.report.grouping import group_by, rival_name
from swarmseg.report.study.comparison import matrix_of
from swarmseg.report.study.contests import OBJECTIVES
from swarmseg.report.study.figures import contest_figures, ranks_plot
from swarmseg.report.study.files import study_figures
from swarmseg.report.study.plots import Plot, convergence
from swarmseg.report.study.printed import Printed, printed_matrix, printed_tables
from swarmseg.report.study.statistics import summarise
from swarmseg.report.study.tables import Table, study_tables

_RUN_COLUMNS = ("image", "method", "variant", "seed", "clusters_asked", "clusters", "true_clusters")
_COST_COLUMNS = ("regions", "rounds", "evaluations", "seconds", "stopped_by", "estimated")
# Of the scores against classes, the papers use accuracy alone.
_SCORES_SHOWN = [score for score in SCORES if score not in (*ALWAYS, "kappa", "miou", "ari")]


class Exhibits(NamedTuple):
    tables: list[Table]  # the page shows the first
    figures: dict[str, Plot]  # by file name
    printed: Sequence[Printed] = ()


def exhibits_of(experiment: Experiment, evidence: Evidence) -> Exhibits:
    if not evidence.rows:
        return Exhibits([], {})
    make = {"images": _of_images, "generated": _of_known_k, "growth": _of_growth}
    return make.get(experiment.kind, _of_functions)(evidence)


def _of_images(evidence: Evidence) -> Exhibits:
    overview = [_overview_row(evidence, method) for method in evidence.by_method]
    columns = [*_RUN_COLUMNS, *OBJECTIVES, *_SCORES_SHOWN, *_COST_COLUMNS]
    runs = [
        {column: flat.get(column) for column in columns}
        for row in evidence.rows
        for flat in [row | row["scores"] | {"estimated": " ".join(row["estimated"]) or None}]
    ]
    tables = [
        _table("overview", "Each method's means over images and seeds", overview),
        *study_tables(evidence.contests),
        _table("runs", "Every run", runs),
    ]
    figures = study_figures(contest_figures(evidence.contests))
    return Exhibits(tables, figures, printed_tables(evidence.contests, variants_apart=False))


def _overview_row(evidence: Evidence, method: str) -> Row:
    def mean(values: dict[str, float]) -> float | None:
        return round(fmean(values.values()), 5) if values else None

    row: Row = {"method": method, "k": mean(evidence.per_image("clusters", method))}
    row["true k"] = mean(evidence.per_image("true_clusters", method))
    row |= dict.fromkeys(["J, % above the best", "J_m, % above the best", "deviation, %"])
    contest = evidence.contest("objective", method)
    if contest and not finds_k(method):  # peaks of a density do not aim at a low objective
        gap = contest.summaries[method].mean
        row[f"{contest.name}, % above the best"] = gap and round(gap, 5)
        row["deviation, %"] = mean(evidence.spreads(method))
    for score in _SCORES_SHOWN:
        row[SCORES[score].title] = mean(evidence.per_image(score, method))
    for cost in ("regions", "rounds", "evaluations", "seconds"):
        row[cost] = mean(evidence.per_image(cost, method))
    return row


def _of_functions(evidence: Evidence) -> Exhibits:
    groups = group_by(evidence.rows, lambda row: (row["function"], rival_name(row)))
    comparisons = evidence.on_functions("cost")
    overview: dict[str, Row] = {method: {"method": method} for method in evidence.by_method}
    summary = []
    for (function, method), runs in groups.items():
        costs = [run["cost"] for run in runs]
        overview[method][function] = median(costs)
        summary.append(
            {"function": function, "method": method}
            | summarise(costs)._asdict()
            | {"mean_rank": comparisons[function].ranks[method]}
        )
    for method, runs in evidence.by_method.items():
        overview[method] |= _means(runs, "evaluations")
        overview[method]["seconds"] = median(run["seconds"] for run in runs)
    tests = [
        {"function": function} | pair._asdict()
        for function, comparison in comparisons.items()
        for pair in comparison.pairs
    ]
    tables = [
        _table("overview", "The median cost on each function", list(overview.values())),
        _table("summary", "Each method on each function, over its seeds", summary),
        _table("wilcoxon", "Wilcoxon's tests, with Holm's correction on each function", tests),
        _table("runs", "Every run", [row | {"trace": None} for row in evidence.rows]),
    ]
    curves: dict[str, dict] = {function: {} for function in comparisons}
    for (function, method), runs in groups.items():
        traces = [[(n, max(cost, SOLVED)) for n, cost in run["trace"]] for run in runs]
        curve = median_curve([trace for trace in traces if trace])
        curves[function][method] = curve[: 1 + sum(cost > SOLVED for _, cost in curve)]
    caption = (
        f"The median over the first seeds. A curve ends at {SOLVED:g}, which counts as solved."
    )
    draw = partial(convergence, curves, "cost", gaps=False)
    figures = {"convergence.pdf": Plot("Convergence on each function", caption, draw, "page")}
    for function, each in comparisons.items():
        figures[f"ranks_{function}.pdf"] = ranks_plot(each, function)
    matrix = matrix_of(evidence.costs("cost"), list(evidence.by_method), "lower")
    title = f"Final costs, of at least {SOLVED:g}"
    return Exhibits(tables, figures, [printed_matrix(matrix, "costs", title, "Function")])


def _of_known_k(evidence: Evidence) -> Exhibits:
    overview = []
    for method, runs in evidence.by_method.items():
        row: Row = {"method": method}
        for image, repeats in group_by(runs, lambda run: run["image"]).items():
            row[image] = 100 * fmean(run["clusters"] == run["true_clusters"] for run in repeats)
        overview.append(row | _means(runs, "evaluations"))
    caption = "The runs that find the true k, in %"
    return Exhibits(
        [_table("overview", caption, overview), _table("runs", "Every run", evidence.rows)], {}
    )


def _of_growth(evidence: Evidence) -> Exhibits:
    overview = [{"method": each} | growth_exponents(evidence, each) for each in evidence.by_method]
    caption = "The power of each size with which the time grows"
    return Exhibits(
        [_table("overview", caption, overview), _table("runs", "Every run", evidence.rows)], {}
    )


def _means(runs: list[Row], *columns: str) -> Row:
    return {column: fmean(run[column] for run in runs) for column in columns}


def _table(name: str, caption: str, rows: list[Row]) -> Table:
    """Make a table of the columns in which any row has a value."""
    known = dict.fromkeys(column for row in rows for column in row)
    columns = (each for each in known if any(row.get(each) not in (None, "") for row in rows))
    return Table(name, caption, tuple(columns), rows)
