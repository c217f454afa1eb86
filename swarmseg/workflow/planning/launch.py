"""From given settings to a run that has started. Nothing is written or locked before `start`."""

import sys
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import swarmseg
from swarmseg.core.files import Scratch
from swarmseg.core.layout import Layout
from swarmseg.core.parallel.allocation import ALLOCATION
from swarmseg.core.progress import say
from swarmseg.core.urls import pass_on_to_jobs
from swarmseg.model.adopting import overruled, resolve_settings
from swarmseg.workflow.planning import folders
from swarmseg.workflow.planning.graph import Graph
from swarmseg.workflow.planning.planner import make_plan
from swarmseg.workflow.planning.survey import find_inputs
from swarmseg.workflow.results.locks import claim
from swarmseg.workflow.results.plan import Plan
from swarmseg.workflow.results.receipts import Receipt
from swarmseg.workflow.results.repeating import remember


class Launch:
    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given, settings = given, resolve_settings(given)
        if isinstance(settings.dataset, str):  # a URL, now without its token
            self.given = {**given, "dataset": settings.dataset}
        if unused := overruled(given, settings):
            say(f"The model decides `{'`, `'.join(unused)}`; your values are not used.")
        self.results_as_given = settings.results.expanduser()
        self.settings = folders.with_absolute_paths(settings)
        self.layout, self._start_folder = Layout(self.settings.results), Path.cwd()
        self._import_path = [str(Path(entry).absolute()) for entry in sys.path]
        folders.check_results_folder(self.settings)

    @cached_property
    def plan(self) -> Plan:
        receipt = Receipt.load(self.layout.survey)
        self._survey: dict[str, Any] = receipt.result if receipt else {}
        with chdir(self._start_folder):
            inputs = find_inputs(self.settings.dataset or self._example(), self.settings)
            return make_plan(inputs, self.settings, self.layout, self._survey)

    def start(self, **options: Any) -> None:
        """Take the results folder, and leave the plan there with these fields changed."""
        if self.settings.dataset:
            self.plan  # noqa: B018 - a mistake is found before anything is written
        self._lock = claim(self.layout)
        if not self.settings.dataset:
            self._example(self.layout.example)
        plan = self.plan = replace(self.plan, **options)
        graph = Graph(plan, self.layout)
        due = [job for name, job in plan.jobs["refine"].items() if graph.is_due(("refine", name))]
        if due:
            folders.check_disk(plan, self.layout, {image for job in due for image in job.images})
            _check_scheduler(self.settings.scheduler)
        Receipt("", result=self._survey).save(self.layout.survey)
        plan.save(self.layout.plan)
        pass_on_to_jobs()
        remember(self.layout, self.given, plan)

    def job_command(self, uses_conda: bool) -> list[str]:
        """Return what runs a job with this very code, and with all else that can be imported."""
        own = (sys.prefix, sys.base_prefix)
        path = [entry for entry in self._import_path if not entry.startswith(own)]
        if uses_conda:
            path.insert(0, str(self.layout.code))
        # An environment that is not activated has nothing on the PATH.
        python = "python" if uses_conda else sys.executable
        environment = ALLOCATION | {"PYTHONPATH": ":".join(dict.fromkeys(path))}
        variables = [f"{key}={value}" for key, value in environment.items()]
        return ["env", *variables, python, "-P", "-m", "swarmseg.cli.stage", str(self.layout.root)]

    def link_code(self) -> None:
        """Let jobs in a conda environment import this package, and no other from beside it."""
        self.layout.code.mkdir(exist_ok=True)
        (self.layout.code / "swarmseg").unlink(missing_ok=True)
        (self.layout.code / "swarmseg").symlink_to(Path(swarmseg.__file__).parent)

    def _example(self, folder: Path | None = None) -> Path:
        """Return the example's folder. Before `start`, a temporary one may stand in for it."""
        from swarmseg.workflow.planning.example import NAMES, build_example

        if all((self.layout.example / name).exists() for name in NAMES):
            return self.layout.example
        self._stand_in = Scratch()
        return build_example(folder or self._stand_in.path)


def _check_scheduler(scheduler: str) -> None:
    """One message now, rather than one from each job."""
    if ":" in scheduler:
        from swarmseg.core.parallel.cluster import Cluster

        with Cluster(scheduler) as cluster:
            cluster.connect()
