"""How time and memory follow the size of a scene and the number of cores. Prints Markdown tables.

SOURCE is as for compare.py. `huge` needs about 25 GB of free disk.
"""

import os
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
from swarmseg.workflow.results.plan import STAGES, Plan

HEADER = ["the whole default job on", "million pixels", "time", "ns a pixel", "peak MB"]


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


def cores(inputs, results, repeats, side=10_980, **settings):
    """Each stage on one core and on all. Its time on a tiny scene is its start-up."""
    many = all_cores()
    start_up = _stage_times(inputs.scene(512), results, [1], repeats, settings)[0]
    one, all_ = _stage_times(inputs.scene(side), results, [1, many], repeats, settings)
    for times in (start_up, one, all_):
        times["all stages"] = sum(times.values())

    def row(stage):
        alone, together = one[stage] - start_up[stage], all_[stage] - start_up[stage]
        measured = [stage, *map(seconds, (start_up[stage], one[stage], all_[stage]))]
        if alone < 0.5:  # too little work to tell from noise
            return [*measured, "", "", seconds(all_[stage]), seconds(all_[stage])]
        serial = min(max((many * together / alone - 1) / (many - 1), 0), 1)  # Amdahl's law
        predicted = (start_up[stage] + alone * (serial + (1 - serial) / n) for n in (16, 64))
        return [*measured, f"{alone / together:.2f}x", f"{serial:.0%}", *map(seconds, predicted)]

    header = ["stage", "start-up", "1 core", f"{many} cores", "gain after start-up", "serial share"]
    print_table([*header, "16 cores, predicted", "64 cores, predicted"], map(row, one))


def _stage_times(scene, results, core_counts, repeats, settings):
    """The jobs of a finished run, each done again by itself on each number of cores."""
    time_workflow("all", scene, results, 1, **settings)
    layout = Layout(results)
    plan = Plan.load(layout)
    replace(plan, forced=list(STAGES)).save(layout.plan)
    before = {"preprocess": lambda: empty(layout.pixel_caches)}

    def alone(stage, n_cores):
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:n_cores]))
        command = ["env", "MALLOC_ARENA_MAX=1", "taskset", "--cpu-list", allowed, sys.executable]
        command += ["-m", "swarmseg.cli.stage", "--plan", plan.id, "--threads", n_cores, results]
        jobs = [f"{stage}/{name}" for name in plan.jobs[stage]]
        return time_command([*command, *jobs], repeats, before.get(stage, list)).seconds

    stages = [stage for stage in STAGES if plan.jobs[stage]]
    return [{stage: alone(stage, n_cores) for stage in stages} for n_cores in core_counts]


PARTS = {
    "sizes": sizes,
    "cores": cores,
    "kmeans_cores": partial(cores, side=21_960, **PLAIN),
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
