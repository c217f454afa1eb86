"""Which figures a contest has, by the stems of their files."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from swarmseg.metrics.records import MapRecord
from swarmseg.report import formats
from swarmseg.report.convergence import convergence_curves
from swarmseg.report.grouping import group_by, median_run, printed_score
from swarmseg.report.study import plots
from swarmseg.report.study.comparison import Comparison
from swarmseg.report.study.contests import Contest
from swarmseg.report.study.plots import Panel, Plot, printable

Item = TypeVar("Item")
Figures = Iterator[tuple[str, Plot]]

MOST_IMAGES = 48  # that have figures of their own
_CURVES_ON_A_SHEET, _ROWS_ON_A_SHEET, _METHODS_ON_A_SHEET = 12, 6, 7
_SHEETS_ON_THE_PAGE = 3  # of maps; the page links to the others


def contest_figures(contests: Sequence[Contest]) -> dict[Contest, dict[str, Plot]]:
    """The files and the page share these, so that each figure is drawn once."""
    return {contest: dict(_figures_of(contest)) for contest in contests}


def _figures_of(contest: Contest) -> Figures:
    is_objective = contest.score == "objective"
    if is_objective and (len(contest.by_method) > 1 or not contest.within):
        yield from _of_objective(contest)
    if contest.comparison and contest.comparison.ranks and contest.score != "objective_before":
        on_page = is_objective or contest.is_leading
        yield "critical_difference", critical_plot(contest.comparison, contest.title, on_page)
    if contest.pictures:
        yield from _of_maps(contest, contest.pictures)


def critical_plot(comparison: Comparison, quantity: str, on_page: bool = True) -> Plot:
    return Plot(
        f"Mean ranks by {quantity}",
        "The best is on the left. The dots on one bar are methods that the test cannot tell apart. "
        + comparison.account,
        partial(plots.critical_differences, comparison.ranks, comparison.groups, quantity),
        "page" if max(map(len, comparison.ranks)) > 30 else "column",
        on_page,
    )


def ranks_plot(comparison: Comparison, quantity: str) -> Plot:
    draw = partial(plots.mean_ranks, comparison.ranks, comparison.behind_leader, quantity)
    caption = f"Hollow dots are significantly behind the leader. {comparison.account}"
    return Plot(f"Ranking by {quantity}", caption, draw, on_page=False)


def _of_objective(contest: Contest) -> Figures:
    gap = f"{contest.title.partition(' (')[0]}, {contest.unit}"
    if curves := convergence_curves(contest.records, contest.within):
        caption = "The median over images and seeds, before refinement."
        draw = partial(plots.convergence, {"": curves}, gap, gaps=True)
        yield "convergence", Plot("Convergence", caption, draw)
    gaps = {method: list(filter(math.isfinite, each)) for method, each in contest.values.items()}
    if contest.is_fair and len({record["run"] for record in contest.records}) > 1:
        caption = "Median, quartiles and extremes of all runs, after any refinement."
        draw = partial(plots.boxes, {method: each for method, each in gaps.items() if each}, gap)
        yield "box", Plot("Spread of results", caption, draw)
    if contest.comparison and contest.comparison.ranks:
        yield "ranks", ranks_plot(contest.comparison, contest.title)
    traced = [
        (f"{number}. {printable(image, 26)}", curves)
        for number, (image, runs) in enumerate(_by_image(contest), 1)
        if (curves := convergence_curves(runs, contest.within))
    ]
    for number, sheet in enumerate(_sheets(traced * (len(traced) > 1), _CURVES_ON_A_SHEET), 1):
        caption = "The median over seeds, measured from the best value that any search found there."
        caption += _which_images(contest, len(sheet))
        draw = partial(plots.convergence, dict(sheet), gap, gaps=True)
        plot = Plot("Convergence on each image", caption, draw, "page", number == 1)
        yield f"convergence_by_image{number}", plot


def _of_maps(contest: Contest, root: Path) -> Figures:
    rows = []
    for image, runs in _by_image(contest):
        row = {}
        for method, seeds in group_by(runs, contest.rival).items():
            if drawn := [run for run in seeds if "preview" in run]:
                run = median_run(drawn)
                note = formats.score(printed_score(run, contest.score), contest.score)
                row[method] = Panel(root / run["preview"], note, root / run["picture"])
                row["image"] = Panel(root / run["picture"])
                if "reference" in run:
                    row.setdefault("reference", Panel(root / run["reference"]))
        rows += [(image, row)] if row else []
    shown = ["image", *(["reference"] if any("reference" in row for _, row in rows) else [])]
    caption = f"Each method's median run by its objective, with {contest.title} below its map."
    sheets = [
        (dict(images), [*shown, *methods])
        for images in _sheets(rows, _ROWS_ON_A_SHEET)
        for methods in _sheets(list(contest.by_method), _METHODS_ON_A_SHEET)
    ]
    for number, (images, columns) in enumerate(sheets, 1):
        draw, on_page = partial(plots.panels, images, columns), number <= _SHEETS_ON_THE_PAGE
        told = caption + _which_images(contest, len(images))
        yield f"maps{number}", Plot("Segmented images", told, draw, "photos", on_page)


def _which_images(contest: Contest, n_shown: int) -> str:
    total = len({record["image"] for record in contest.records})
    return f" This sheet has {n_shown} of the {total:,} images." if n_shown < total else ""


def _by_image(contest: Contest) -> list[tuple[str, list[MapRecord]]]:
    return list(group_by(contest.records, lambda record: record["image"]).items())[:MOST_IMAGES]


def _sheets(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """Divide the items evenly among the fewest sheets of at most `most`."""
    size = math.ceil(len(items) / math.ceil(len(items) / most)) if items else 1
    return [items[start : start + size] for start in range(0, len(items), size)]
