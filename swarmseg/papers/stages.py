"""What the jobs of `snakemake papers` do. Rows are cached image by image."""

from contextlib import suppress
from functools import partial

from swarmseg.core.layout import PAPERS
from swarmseg.papers.experiments import EXPERIMENTS, Row
from swarmseg.workflow.results.outcome import Failure, Outcome
from swarmseg.workflow.results.receipts import stamps
from swarmseg.workflow.stages.work import Done, StepFailed, Work


def run_stage(stage: str, job: str, work: Work, _image: None, _run: None) -> None:
    if stage == "claims":
        _judge(work)
    elif EXPERIMENTS[job].kind == "images":
        _measure_images(work, job)
    else:
        work.step(job, None, None, partial(_measure_without_images, work, job))


def _measure_images(work: Work, name: str) -> None:
    from swarmseg.papers.measuring.images import measure_image

    # One after another: threads that wait for each other's Python would spend CPU time on it.
    for image in work.plan.images:
        try:
            measure = partial(measure_image, work, name, image)
            measured = work.step(name, image, None, measure, work.plan.truth.get(image))
        except StepFailed as failed:
            work.outcome.failures.append(Failure(image, "", *failed.args))
        else:
            work.outcome.notes += [f"{image}: {warning}" for warning in measured["warnings"]]


def _measure_without_images(work: Work, name: str) -> Done:
    experiment, settings = EXPERIMENTS[name], work.settings(name)
    if experiment.kind == "generated":
        from swarmseg.papers.measuring.synthetic import find_known_k as measure
    elif experiment.kind == "growth":
        from swarmseg.papers.measuring.synthetic import time_growth as measure
    else:
        from swarmseg.papers.measuring.synthetic import minimise_functions as measure
    return Done({"rows": list(measure(experiment, settings))})


def _judge(work: Work) -> None:
    from swarmseg.papers.judging.page import write_papers

    plan, root = work.plan, work.layout.root
    outcome = Outcome.of(work.layout, plan, ["experiment"])
    skipped, notes = outcome.skipped(plan), sorted(set(outcome.notes))
    measured = ((name, _rows(work, name)) for name in EXPERIMENTS)
    written = write_papers(root / PAPERS, measured, skipped, notes, plan.settings)
    work.files |= stamps(written, root)


def _rows(work: Work, name: str) -> list[Row]:
    images = list(work.plan.images) if EXPERIMENTS[name].kind == "images" else [None]
    rows = []
    for image in images:
        with suppress(StepFailed):  # the experiment's job has listed it
            rows += work.result(name, image)["rows"]
    return rows
