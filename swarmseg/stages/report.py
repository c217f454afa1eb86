"""Gather every map's record into the tables and the page."""

from contextlib import suppress

from swarmseg.report import write_report
from swarmseg.results.failures import list_skipped, outcome_of, write_skipped
from swarmseg.results.layout import SKIPPED
from swarmseg.results.receipts import stamps
from swarmseg.stages.work import StepFailed, Work


def report(work: Work, _image: None, _run: None) -> None:
    plan, layout = work.plan, work.layout
    records = []
    for image in plan.images:
        for run in plan.runs:
            with suppress(StepFailed):
                work.result("label", image, run)
                records.append(work.result("score", image, run)["record"])
    failures, _ = outcome_of(layout, plan, ["refine", "evaluate"])
    skipped = list_skipped(failures, plan.tries_all_methods)
    write_skipped(layout, skipped)
    written = write_report(layout.root, records, skipped, plan.settings)
    work.files |= stamps([*written, layout.root / SKIPPED], layout.root)
