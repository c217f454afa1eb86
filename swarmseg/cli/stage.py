"""What the workflow's rules call: some of the plan's jobs, one after another, in one process."""

import gc
import os
import sys
from argparse import ArgumentParser  # click would add to the start of every job
from functools import partial
from pathlib import Path

from swarmseg.core.errors import RunError, SwarmsegError, explain
from swarmseg.core.layout import Layout
from swarmseg.core.ownership import guarding
from swarmseg.workflow.results.locks import mark_working
from swarmseg.workflow.results.outcome import CLOSE, close
from swarmseg.workflow.results.plan import PAPER_STAGES, Plan


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("jobs", nargs="+", metavar="STAGE/NAME")
    parser.add_argument("--plan", required=True, help="the id of the plan that the jobs are from")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--quiet", action="store_true")
    given = parser.parse_args()
    layout, jobs = Layout(given.results), [job.split("/") for job in given.jobs]
    stage, name = jobs[-1]
    # Dask owns the threads. Libraries read these as they load.
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "GDAL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    with guarding(layout.root), mark_working(layout):
        if (plan := Plan.load(layout)).id != given.plan:
            raise RunError(f"A later run has taken over {layout.root}, so this job does not run.")
        if stage == CLOSE:
            sys.exit(0 if close(layout, plan, name, given.quiet) else 1)
        from swarmseg.workflow.stages.job import run_jobs
        from swarmseg.workflow.stages.work import Work

        outside = None
        if stage in PAPER_STAGES:
            from swarmseg.papers.stages import run_stage

            outside = partial(run_stage, stage, name)
        run_jobs(Work(plan, layout), jobs, given.threads, outside)
    gc.freeze()  # or the interpreter would walk through them all as it exits


if __name__ == "__main__":
    try:
        main()
    except (SwarmsegError, OSError) as error:
        sys.exit(explain(error))
