"""What every job does around its stage: logging, threads, failures, and its receipt."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import product
from typing import Any

from swarmseg.core import parallel
from swarmseg.core.layout import Layout, done_file, log_file
from swarmseg.core.run import Run
from swarmseg.workflow.results.outcome import DOING, Failure
from swarmseg.workflow.results.plan import Job
from swarmseg.workflow.results.receipts import Receipt
from swarmseg.workflow.stages.work import StepFailed, Work, failure_of, log

_NEITHER: list[Any] = [None]
_MB_FOR_A_NETWORK = 1000  # a Dask worker that nears its limit pauses, and PyTorch frees nothing


def run_jobs(
    work: Work, jobs: list[list[str]], threads: int, outside: Callable[..., None] | None = None
) -> None:
    """Each job is a stage and a name. `outside` is the function of a stage in another package."""
    plan, root, last_stage = work.plan, work.layout.root, jobs[-1][0]
    _log_to_file(work.layout, *jobs[-1])
    with suppress(OSError):  # another node may not have it
        os.chdir(plan.start_folder)
    extra_mb = _MB_FOR_A_NETWORK if plan.settings["embedding"] != "none" else 0
    with parallel.using(
        threads, plan.settings["scheduler"], plan.settings["workers"], root, extra_mb
    ):
        for stage, name in jobs:
            job, path = plan.jobs[stage][name], root / done_file(stage, name)
            # An evaluate job decodes only if the pixels of its refine job have been freed.
            is_a_fallback = last_stage == "evaluate" and stage == "preprocess"
            if is_a_fallback and (done := Receipt.load(path)) and done.holds(job.key, root):
                continue
            work.begin_job(stage in plan.forced)
            function = outside or getattr(import_module(f"{__package__}.{stage}"), stage)
            # The jobs of a large dataset are counted by whoever started them.
            title = DOING.get(stage) if len(plan.jobs[stage]) == 1 else None
            _call_for_each(function, work, job, title)
            Receipt(job.key, work.files, work.outcome.to_json()).save(path)


def _call_for_each(function: Callable[..., None], work: Work, job: Job, title: str | None) -> None:
    """For each of the job's images and runs. A job may have neither."""

    def call(task: tuple[str | None, Run | None]) -> None:
        image, run = task
        try:
            function(work, image, run)
        except Exception as error:
            if task == (None, None) and not isinstance(error, StepFailed):
                raise  # the fault is no image's
            failure = failure_of(error, image or "the dataset")
            work.outcome.failures.append(Failure(image or "", run.name if run else "", *failure))

    tasks = list(product([*job.images] or _NEITHER, [*job.runs] or _NEITHER))
    list(parallel.map_local(call, tasks, title))


def _log_to_file(layout: Layout, stage: str, name: str) -> None:
    path = layout.root / log_file(stage, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(filename=path, encoding="utf-8", format="%(asctime)s %(message)s")
    logging.raiseExceptions = False  # the log's disk may be full
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
