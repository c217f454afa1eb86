"""One invocation of the workflow, as the Snakefile sees it."""

import os
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from logging import LogRecord
from pathlib import Path
from typing import Any, ClassVar

from snakemake.io import ancient
from snakemake.utils import available_cpu_count
from snakemake_interface_common.exceptions import ApiError

import swarmseg
from swarmseg.core.errors import SettingsError, SwarmsegError, explain, listed
from swarmseg.core.layout import done_file, log_file
from swarmseg.core.parallel import slurm
from swarmseg.workflow.planning import resources
from swarmseg.workflow.planning.engine import Engine
from swarmseg.workflow.planning.graph import Graph, JobId
from swarmseg.workflow.planning.launch import Launch
from swarmseg.workflow.results.closing import CLOSE, TARGETS
from swarmseg.workflow.results.plan import WHOLE_DATASET, Plan
from swarmseg.workflow.results.receipts import Receipt, digest

_PACKAGE = Path(swarmseg.__file__).parent


class Session:
    """`swarmseg run` plans before Snakemake moves to the results folder, and listens to it."""

    launched: ClassVar[Launch | None] = None
    listener: ClassVar[Callable[[LogRecord], None] | None] = None
    _known: ClassVar[dict[tuple[int, str], "Session"]] = {}

    @classmethod
    def of(cls, workflow: Any, config: dict[str, Any]) -> "Session":
        """Each `use rule` reads a module's Snakefile again, and all must share one run."""
        if (key := (id(workflow), repr(config))) not in cls._known:
            with _plain_errors():
                cls._known[key] = cls(Engine(workflow), config)
        return cls._known[key]

    def __init__(self, engine: Engine, config: dict[str, Any]) -> None:
        self._engine, self._in_graph = engine, defaultdict[str, set[JobId]](set)
        given = engine.given_settings(config)
        if not engine.is_main_process:  # a cluster job reads the Snakefile again, for one rule
            given = {"results": given.get("results")}
        self._launch = self.launched or Launch(given)
        engine.hide_tokens()
        self.layout, typed = self._launch.layout, self._launch.results_as_given
        # Snakemake tells paths apart by their spelling, and cannot take every character.
        self._base = Path() if self.layout.root == Path.cwd() else typed
        if self._base.resolve() != self.layout.root:
            self._base = self.layout.root
        if re.search("[{}]", str(self._base)) or not str(self._base).isprintable():
            self._base = alias_of(self.layout.root)
        roots = [typed, self.layout.root, os.path.relpath(self.layout.root)]
        spellings = "|".join(re.escape(os.path.normpath(f"{root}/maps")) for root in roots)
        self.maps_pattern = spellings.replace(r"\{", r"\x7b").replace(r"\}", r"\x7d")
        if Session.listener:
            engine.listen(Session.listener)
        if engine.is_main_process:
            engine.before_jobs(self._start)

    def path(self, name: str) -> str:
        return str(self._base / name)

    def receipt(self, stage: str, name: str = "{job}") -> str:
        return self.path(done_file(stage, name))

    def log(self, stage: str, name: str = "{job}") -> str:
        return self.path(log_file(stage, name))

    def needs(
        self, stage: str, name: str = WHOLE_DATASET, add_jobs: Callable[..., Plan] | None = None
    ) -> Callable[[Any], list[str]]:
        """An input function. It also tells Snakemake of a receipt that no longer holds.

        `add_jobs` plans a target's jobs once it is asked for, so that it costs other runs nothing.
        """

        def receipts(wildcards: Any) -> list[str]:
            job = stage, wildcards.get("job", name)
            if add_jobs and not self.plan.jobs[TARGETS[name].last_stage]:
                with _plain_errors():
                    self._launch.amend(partial(add_jobs, given=self._launch.given))
                self._graph.plan = self._launch.plan
            needs = self._graph.needs(job)
            if self._engine.is_main_process and self._graph.is_due(job):
                self._in_graph[stage].add(job)
                if stage != "preprocess" or Path(self.receipt(*job)).exists():
                    self._engine.force(self.receipt(*job))
            return [self.receipt(*need) for need in needs]

        return receipts

    def command(self, stage: str, name: str = WHOLE_DATASET) -> Callable[[Any], str]:
        """Runs a job with the very code that planned it."""
        # Or each thread would hold on to the most memory that it ever used.
        words = ["env", "MALLOC_ARENA_MAX=1"]
        if self._engine.uses_conda:
            words += [f"PYTHONPATH={self.layout.code}", "python"]
        else:  # an environment that is not activated has nothing on the PATH
            is_checkout = (_PACKAGE.parent / "Snakefile").exists()
            words += [*[f"PYTHONPATH={_PACKAGE.parent}"] * is_checkout, sys.executable]
        words += ["-P", "-m", "swarmseg.cli.stage", str(self.layout.root)]
        words += ["--quiet"] if self.launched and stage == CLOSE else []

        def command(wildcards: Any) -> str:
            return shlex.join([*words, *map("/".join, self._parts(stage, wildcards, name))])

        return command

    def threads(self, stage: str) -> Callable[[Any], int]:
        def claimed(wildcards: Any) -> int:
            if cores := self._engine.local_cores:
                n_due = len(self._in_graph[stage])
                return resources.share_of_cores(n_due, cores, available_cpu_count())
            useful = resources.useful_threads(self._graph.plan, self._parts(stage, wildcards))
            return min(useful, slurm.nodes().cores)

        return claimed

    def resources(self, stage: str) -> dict[str, Callable[..., int]]:
        def asking_for(kind: str) -> Callable[..., int]:
            return lambda wildcards, threads, attempt: getattr(
                resources.needs(self.plan, self._parts(stage, wildcards), threads, attempt), kind
            )

        return {kind: asking_for(kind) for kind in resources.Needs._fields}

    def maker(self, stage: str) -> Callable[[Any], list[str]]:
        """An input function for a file in a map's folder: the receipt of the job that writes it."""

        def receipt(wildcards: Any) -> list[str]:
            if job := self._graph.maker(stage, wildcards.image, wildcards.run):
                path = self.receipt(*job)
                return [path if self._graph.is_due(job) else ancient(path)]
            if not (self.layout.root / "maps" / wildcards.image / wildcards.run).exists():
                runs = listed([run.name for run in self.plan.runs])
                with _plain_errors():
                    raise SettingsError(
                        f"These settings make no maps/{wildcards.image}/{wildcards.run}. The "
                        f"images are {listed(list(self.plan.images))}, and the runs {runs}."
                    )
            return []

        return receipt

    def check(self, wildcards: Any, input: list[str]) -> str:
        """A command that fails if there is no such file, or only one from an earlier run."""
        receipts = filter(None, (Receipt.load(Path(path)) for path in input))
        for image, run, _, reason in (row for each in receipts for row in each.result["failures"]):
            if run == wildcards.run and wildcards.image.partition("#")[0] == image:
                return _failing(f"Skipped {image}: {reason}")
        path = f"{wildcards.maps}/{wildcards.image}/{wildcards.run}/{wildcards.file}"
        return f"test -e {shlex.quote(path)} || {_failing(f'These settings make no {path}.')}"

    @property
    def plan(self) -> Plan:
        return self._graph.plan

    @cached_property
    def _graph(self) -> Graph:
        if not self._engine.is_main_process:
            return Graph(Plan.load(self.layout), self.layout)
        forced = [Path(receipt).parent.name for receipt in self._ours("force")]
        # A job has to exist if the user names its rule, or if the papers share its pixels.
        is_apart = self._ours("until", "omit") or self.receipt(CLOSE, "papers") in self._ours(
            "target"
        )
        with _plain_errors():
            self._launch.amend(partial(replace, forced=forced, is_fused=not is_apart))
        return Graph(self._launch.plan, self.layout)

    def _ours(self, *kinds: str) -> list[str]:
        return list(filter(self._is_receipt, self._engine.outputs_of_rules(*kinds)))

    def _is_receipt(self, path: str) -> bool:
        return Path(path).parent.parent == Path(self.receipt(CLOSE)).parent.parent

    def _parts(self, stage: str, wildcards: Any, name: str = WHOLE_DATASET) -> list[JobId]:
        job = stage, wildcards.get("job", name)
        return [*self._graph.includes(job), job]

    def _start(self) -> bool:
        receipts = map(Path, filter(self._is_receipt, self._engine.outputs_due()))
        if not (due := [(path.parent.name, path.stem) for path in receipts]):
            return False
        try:
            parts = {part for job in due for part in [*self._graph.includes(job), job]}
            self._launch.start([name for stage, name in parts if stage == "preprocess"])
            if self._base.resolve() != self.layout.root:
                self._base.symlink_to(self.layout.root)
            if self._engine.uses_conda:
                self.layout.code.mkdir(exist_ok=True)
                (self.layout.code / "swarmseg").unlink(missing_ok=True)
                (self.layout.code / "swarmseg").symlink_to(_PACKAGE)
        except (SwarmsegError, OSError) as error:
            raise ApiError(explain(error)) from None  # the kind that is shown without a traceback
        return True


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
