"""One invocation of the workflow: the input functions, resources and commands of its rules.

Snakemake cannot see into a batch, so each job has the plan as an input, which is new whenever
Snakemake starts. It is marked `ancient` for the jobs whose receipts still hold, and so only the
others run. Changed `params` could not do this: Snakemake records those by working folder, while
a results folder can be run from anywhere.
"""

import os
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from snakemake.io import ancient
from snakemake.utils import available_cpu_count

from swarmseg.core.errors import SettingsError, SwarmsegError, explain, listed
from swarmseg.core.files import Scratch
from swarmseg.core.layout import METRICS, REPORT, done_file, log_file
from swarmseg.core.ownership import guarding, is_as_written
from swarmseg.core.parallel import slurm
from swarmseg.workflow.planning import folders, resources
from swarmseg.workflow.planning.engine import Engine
from swarmseg.workflow.planning.graph import Graph, JobId
from swarmseg.workflow.planning.launch import Launch
from swarmseg.workflow.results.outcome import CLOSE, TARGETS, Outcome
from swarmseg.workflow.results.plan import STAGES, WHOLE_DATASET, Plan
from swarmseg.workflow.results.receipts import Receipt, digest

_BESIDE_A_MAP = {
    "refine": r"(labels|labels\.ome|memberships|confidence)\.tif|labels\.nii\.gz|model\.json"
    r"|polygons\.gpkg|(composite|clear_views)\.tif",
    "evaluate": r"(classes|accuracy|zones)\.csv|preview\.png|figure\.(png|pdf)",
}
# As an input, it makes Snakemake pass over our rule, and take the file as it is or from another.
_NOT_OURS = "<swarmseg does not write this file>"


class Session:
    launched: ClassVar[Launch | None] = None  # by `swarmseg run`, where the user's paths hold
    _known: ClassVar[dict[tuple[int, str], "Session"]] = {}

    @classmethod
    def of(cls, workflow: Any, config: dict[str, Any], snakefile: str) -> "Session":
        """Each `use rule` reads a module's Snakefile again, and all must share one run."""
        if (key := (id(workflow), repr(config))) not in cls._known:
            with _plain_errors():
                engine = Engine(workflow, is_alone=snakefile == workflow.main_snakefile)
                cls._known[key] = cls(engine, config)
        return cls._known[key]

    def __init__(self, engine: Engine, config: dict[str, Any]) -> None:
        self._engine, self._due = engine, defaultdict[str, set[JobId]](set)
        given = engine.given_settings(config)
        if not engine.is_main_process:  # a cluster job reads the Snakefile again, for one rule
            given = {"results": given.get("results")}
        self._launch = self.launched or Launch(given)
        engine.hide_tokens(self._launch.settings.dataset)
        self.layout, typed = self._launch.layout, self._launch.results_as_given
        # Snakemake tells paths apart by their spelling, and cannot take every character.
        self._base = Path() if self.layout.root == Path.cwd() else typed
        if self._base.resolve() != self.layout.root:
            self._base = self.layout.root
        if re.search("[{}]", str(self._base)) or not str(self._base).isprintable():
            self._base = alias_of(self.layout.root)
        roots = [self._base, typed, self.layout.root, os.path.relpath(self.layout.root)]
        spellings = "|".join(re.escape(os.path.normpath(f"{root}/_")[:-1]) for root in roots)
        self._roots = spellings.replace(r"\{", r"\x7b").replace(r"\}", r"\x7d")

    def receipt(self, stage: str, name: str = "{job}") -> str:
        return str(self._base / done_file(stage, name))

    def log(self, stage: str, name: str = "{job}") -> str:
        return str(self._base / log_file(stage, name))

    def in_results(self, pattern: str) -> str:
        """Return a regular expression for these paths, however the results folder is spelt."""
        return f"(?:{self._roots})(?:{pattern})"

    def needs(self, stage: str, name: str = WHOLE_DATASET) -> Callable[[Any], list[str]]:
        """Return an input function that gives the plan, and the receipts of earlier jobs."""

        def inputs(wildcards: Any) -> list[str]:
            job = stage, wildcards.get("job", name)
            earlier = [self.receipt(*need) for need in self._graph.needs(job)]
            if self._engine.is_main_process and self._graph.is_due(job):
                self._due[stage].add(job)
                if not self._graph.is_freed(job):
                    return [self._new_plan, *earlier]
            plan = str(self._base / "cache" / self.layout.plan.name)
            return [ancient(plan if Path(plan).exists() else self._new_plan), *earlier]

        return inputs

    def target(self, name: str, add_jobs: Callable[..., Plan] | None = None) -> Callable[..., Any]:
        """`add_jobs` plans a target's jobs once it is asked for, so that others pay nothing."""

        def inputs(wildcards: Any) -> list[str]:
            if add_jobs and not self._graph.plan.jobs[TARGETS[name].last_stage]:
                with _plain_errors():
                    plan = add_jobs(self._graph.plan, self._launch.given)
                self._launch.plan = self._graph.plan = plan
                if self._engine.runs_jobs:
                    plan.save(self.layout.plan)
            files = [self.layout.root / page for page in (REPORT, METRICS) if name == "all"]
            if self._engine.deletes_output:
                files = sorted(self._deletable)
            shown = filter(Path.exists, files if self._engine.only_inspects else [])
            paths = [str(self._base / path.relative_to(self.layout.root)) for path in shown]
            return [*self.needs(CLOSE, name)(wildcards), *paths]

        return inputs

    def command(self, stage: str, name: str = WHOLE_DATASET) -> Callable[..., str]:
        words = self._launch.job_command(self._engine.uses_conda)
        words += ["--quiet"] if self.launched and stage == CLOSE else []

        # Taking `input` tells Snakemake that a change in the command is no reason to rerun.
        def command(wildcards: Any, input: list[str]) -> str:
            jobs = map("/".join, self._parts(stage, wildcards, name))
            return shlex.join([*words, "--plan", self._graph.plan.id, *jobs])

        return command

    def threads(self, stage: str) -> Callable[[Any], int]:
        def claimed(wildcards: Any) -> int:
            if cores := self._engine.local_cores:
                return resources.share_of_cores(len(self._due[stage]), cores, available_cpu_count())
            useful = resources.useful_threads(self._graph.plan, self._parts(stage, wildcards))
            return min(useful, slurm.nodes().cores)

        return claimed

    def resources(self, stage: str) -> dict[str, Callable[..., int]]:
        def asking_for(kind: str) -> Callable[..., int]:
            def amount(wildcards: Any, threads: int, attempt: int) -> int:
                parts = self._parts(stage, wildcards)
                return getattr(resources.needs(self._graph.plan, parts, threads, attempt), kind)

            return amount

        return {kind: asking_for(kind) for kind in resources.Needs._fields}

    def maker(self, wildcards: Any) -> list[str]:
        """The input function of a file by its path: the receipt of the job that writes it."""
        name = os.path.relpath(Path(wildcards.path).resolve(), self.layout.root)
        if self._engine.deletes_output:
            return [] if self.layout.root / name in self._deletable else [_NOT_OURS]
        if self._engine.only_inspects and Path(wildcards.path).exists():
            with guarding(self.layout.root):  # Snakemake's API can delete outputs too
                if not is_as_written(self.layout.root / name):
                    return [_NOT_OURS]
        if job := self._job_writing(name):
            return [self.receipt(*job) if self._graph.is_due(job) else ancient(self.receipt(*job))]
        return [_NOT_OURS]

    def check(self, wildcards: Any, input: list[str]) -> str:
        """Return a command that fails if there is no such file, or only an earlier run's."""
        outcome = Outcome.from_receipts(Receipt.load(Path(path)) for path in input)
        for image, run, _, reason in outcome.failures:
            if re.search(f"maps/{re.escape(image)}(#[^/]*)?/{re.escape(run)}/", wildcards.path):
                return _failing(f"Skipped {image}: {reason}")
        missing = _failing(f"These settings make no {wildcards.path}.")
        return f"test -e {shlex.quote(wildcards.path)} || {missing}"

    @cached_property
    def _graph(self) -> Graph:
        """Made when Snakemake first asks about a job of ours. If jobs will run, the run starts."""
        engine, launch = self._engine, self._launch
        if not engine.is_main_process:
            return Graph(Plan.load(self.layout), self.layout)
        forced = list(filter(engine.is_forced, STAGES))
        # Decoding needs jobs of its own if the user may stop there, or if the papers share it.
        is_fused = not (engine.stops_early or engine.is_target("papers"))
        with _plain_errors():
            if engine.runs_jobs:
                ends = engine.ends_at_a_target
                launch.start(forced=forced, is_fused=is_fused, ends_at_a_target=ends)
                engine.lift_rate_limit()
                if self._base.resolve() != self.layout.root:
                    self._base.symlink_to(self.layout.root)
                if engine.uses_conda:
                    launch.link_code()
            return Graph(replace(launch.plan, forced=forced, is_fused=is_fused), self.layout)

    @cached_property
    def _new_plan(self) -> str:
        """A dry run writes nothing into the results, so there a temporary file stands in."""
        if self._engine.runs_jobs:
            return str(self._base / "cache" / self.layout.plan.name)
        self._scratch = Scratch()
        self._graph.plan.save(self._scratch.path / self.layout.plan.name)
        return str(self._scratch.path / self.layout.plan.name)

    @cached_property
    def _deletable(self) -> set[Path]:
        return set(folders.written_by(self._graph.plan, self.layout))

    def _job_writing(self, name: str) -> JobId | None:
        if name in (REPORT, METRICS):
            return "report", WHOLE_DATASET
        for stage, files in _BESIDE_A_MAP.items():
            if match := re.fullmatch(f"maps/(.+)/([^/]+)/(?:{files})", name):
                job, plan = self._graph.maker(stage, match[1], match[2]), self._graph.plan
                if job or (self.layout.root / name).parent.exists():
                    return job
                with _plain_errors():
                    raise SettingsError(
                        f"These settings make no {Path(name).parent}. The images are "
                        f"{listed(list(plan.images))}, and the runs "
                        f"{listed([run.name for run in plan.runs])}."
                    )
        return None

    def _parts(self, stage: str, wildcards: Any, name: str = WHOLE_DATASET) -> list[JobId]:
        job = stage, wildcards.get("job", name)
        return [*self._graph.includes(job), job]


def alias_of(results: Path) -> Path:
    """Where a link stands in for a results folder whose name Snakemake cannot take."""
    return Path(".snakemake", f"swarmseg-{digest(results)}")


def _failing(message: str) -> str:
    return f"(printf 'swarmseg: %s\\n' {shlex.quote(message)} >&2; false)"


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (SwarmsegError, OSError) as error:
        sys.exit(explain(error))
