"""How time and memory follow the size of a scene and the number of cores. Prints Markdown tables.

SOURCE is as for compare.py. `huge` needs about 25 GB of free disk. The serial shares of the
parts on cores need py-spy on the PATH, which `uv run --with py-spy` gives.
"""

import os
import re
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
from inputs import Inputs
from measuring import (
    PLAIN,
    all_cores,
    compile_kernels,
    empty,
    megabytes,
    print_table,
    seconds,
    time_command,
    time_workflow,
)

from swarmseg.core.layout import Layout
from swarmseg.core.parallel.allocation import ALLOCATION
from swarmseg.workflow.results.plan import STAGES, Plan

HEADER = ["the whole default job on", "million pixels", "time", "ns a pixel", "peak MB"]
_TILED_STAGES = "preprocess", "refine", "evaluate"
_SAMPLES = 200  # in a second
_ON_TASKS = "_on_threads"  # where the main thread waits for a pass over the tiles
_STARTING = re.compile("_find_and_load|_compile_for_args")


def _job(title, image, pixels, results, repeats, **settings):
    job = time_workflow("all", image, results, repeats, **settings)
    per_pixel = f"{1e9 * job.seconds / pixels:.0f}"
    return title, f"{pixels / 1e6:,.0f}", seconds(job.seconds), per_pixel, megabytes(job.peak_mb)


def sizes(inputs, results, repeats):
    cases = [(6000, False), (10_980, False), (10_980, True), (19_000, False), (19_000, True)]
    rows = (
        _job(
            f"{side:,}² x 4, {'strips' if strips else 'tiles'}",
            inputs.scene(side, strips),
            side**2,
            results,
            repeats,
        )
        for side, strips in cases
    )
    print_table(HEADER, rows)


def huge(inputs, results, _repeats):
    cases = [
        ("a VRT of 54,900² x 4", inputs.mosaic(10_980, 5), 54_900**2),
        ("a cube of 2,304² x 200 (2.1 GB)", inputs.cube(2304), 2304**2),
    ]
    print_table(HEADER, (_job(*case, results, 1) for case in cases))


def dates(inputs, results, repeats, side=2048):
    job = partial(_job, results=results, repeats=repeats, mosaic="median", composite=True)
    rows = (
        job(f"the median of {count} dates of {side:,}²", inputs.dates(side, count), count * side**2)
        for count in (4, 40)
    )
    print_table(HEADER, rows)


def cores(inputs, results, repeats, dataset=Inputs.scene, side=10_980, **settings):
    """Each stage on one core and on all. What it takes on a tiny scene is its start-up."""
    many = all_cores()

    def measured(side, core_counts):
        given = {key: x(inputs, side) if callable(x) else x for key, x in settings.items()}
        jobs = _Jobs(dataset(inputs, side), results, given)
        return [
            [*(jobs.seconds(stage, n, repeats) for n in core_counts), *jobs.serial(stage)]
            for stage in _TILED_STAGES
        ]

    def row(stage, tiny, large):
        times = tiny[0], *large[:2]
        alone, together = (each - tiny[0] for each in large[:2])
        cells = [stage, *map(seconds, times), f"{alone / together:.2f}x"]
        if not (serial := [max(x - y, 0) for x, y in zip(large[2:], tiny[1:], strict=True)]):
            return cells
        share = sum(serial) / alone
        gain = 1 / (share + (1 - share) / 16)  # Amdahl's law
        return [*cells, *(f"{x:.2f} s" for x in serial), f"{share:.0%}", f"{gain:.1f}x"]

    header = ["stage", "start-up", "1 core", f"{many} cores", "gain after start-up"]
    header += ["under the lock", "between tasks", "serial share", "gain from 16, predicted"]
    print_table(header, map(row, _TILED_STAGES, measured(512, [1]), measured(side, [1, many])))


class _Jobs:
    """The jobs of a finished run, which can each be done again by itself."""

    def __init__(self, dataset, results, settings):
        time_workflow("all", dataset, results, 1, **settings)
        self.layout = Layout(results)
        self.plan = Plan.load(self.layout)
        replace(self.plan, forced=list(STAGES)).save(self.layout.plan)

    def seconds(self, stage, n_cores, repeats, profiler=()):
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:n_cores]))
        command = ["env", *(f"{key}={value}" for key, value in ALLOCATION.items())]
        command += ["taskset", "--cpu-list", allowed, *profiler, sys.executable]
        command += ["-m", "swarmseg.cli.stage", "--plan", self.plan.id, "--threads", n_cores]
        command += [self.layout.root, *(f"{stage}/{name}" for name in self.plan.jobs[stage])]
        before = partial(empty, self.layout.pixel_caches) if stage == "preprocess" else list
        return time_command(command, repeats, before).seconds

    def serial(self, stage):
        """The seconds in which tasks or Dask hold Python's lock, and those in which no task runs.

        The latter include assembling files and waiting for the disk. Without py-spy there are none.
        """
        if not shutil.which("py-spy"):
            return []
        holding, all_ = self._stacks(stage, "--gil"), self._stacks(stage, "--idle")
        locked = (x for stack, x in holding if "MainThread" not in stack or _ON_TASKS in stack)
        between = (x for stack, x in all_ if "MainThread" in stack and _ON_TASKS not in stack)
        return [sum(locked), sum(between)]

    def _stacks(self, stage, option):
        """Each sampled stack with its seconds, but for imports and the loading of kernels."""
        profile = self.layout.root.with_name("profile.txt")
        spy = ["py-spy", "record", option, "--threads", "--nonblocking", "--rate", _SAMPLES]
        self.seconds(stage, all_cores(), 1, [*spy, "--format", "raw", "--output", profile, "--"])
        stacks = (line.rsplit(" ", 1) for line in profile.read_text().splitlines())
        return [(stack, int(n) / _SAMPLES) for stack, n in stacks if not _STARTING.search(stack)]


PARTS = {
    "sizes": sizes,
    "cores": cores,
    "kmeans_cores": partial(cores, side=21_960, **PLAIN),
    "points_cores": partial(cores, points=Inputs.points),
    "change_cores": partial(cores, dataset=Inputs.two_dates, change=True),
    "huge": huge,
    "dates": dates,
}


@click.command(help=__doc__)
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(PARTS)))
@click.option("--repeats", default=3, show_default=True, help="Times are medians of this many.")
def main(source, only, repeats):
    inputs = Inputs(source)
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch) / "results"
        compile_kernels(inputs.scene(512), results)
        for part in only or PARTS:
            PARTS[part](inputs, results, repeats)


if __name__ == "__main__":
    main()
