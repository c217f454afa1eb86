"""Gather every map's record into the tables and the page."""

from itertools import product

from swarmseg.report import write_report
from swarmseg.workflow.results.outcome import Outcome
from swarmseg.workflow.results.receipts import stamps
from swarmseg.workflow.stages.work import Work


def report(work: Work, _image: None, _run: None) -> None:
    plan, layout = work.plan, work.layout
    unscored = Outcome.of(layout, plan, ["evaluate"]).failed
    records = [
        work.result("score", image, run)["record"]
        for image, run in product(plan.images, plan.runs)
        if (image, run.name) not in unscored
    ]
    # A map that was scored can still lack an output that was asked for.
    outcome = Outcome.of(layout, plan, ["refine", "evaluate"])
    written = write_report(layout.root, records, outcome.skipped(plan), plan.settings)
    work.files |= stamps([*written, outcome.write_skipped(layout, plan)], layout.root)
