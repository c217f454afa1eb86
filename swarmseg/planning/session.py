"""One invocation of the workflow, as the Snakefile sees it."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from snakemake.utils import available_cpu_count

import swarmseg
from swarmseg.errors import SwarmsegError, explain
from swarmseg.model.adopting import overruled, resolve_settings
from swarmseg.parallel import slurm
from swarmseg.planning import folders, resources
from swarmseg.planning.planner import make_plan
from swarmseg.planning.survey import find_inputs
from swarmseg.results.failures import list_skipped, outcome_of, write_skipped
from swarmseg.results.layout import PAPERS, REPORT, Layout, done_file
from swarmseg.results.locks import claim
from swarmseg.results.plan import STAGES, WHOLE_DATASET, Plan
from swarmseg.results.receipts import Receipt
from swarmseg.settings import Settings, sources

_CONFIG = Path("config/config.yaml")
_MOST_LISTED = 20


class Session:
    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        with _plain_errors():
            self._given = given = _given_settings(workflow.config_settings)
            if workflow.is_main_process:
                settings = resolve_settings(given)
                if unused := overruled(given, settings):
                    _say(f"The model decides `{'`, `'.join(unused)}`; your values are not used.")
                self._plan_run(folders.with_absolute_paths(settings))
            else:  # a cluster job parses the Snakefile again, and must see the same jobs
                results = Path(given.get("results") or Settings().results)
                self.layout = Layout(results.expanduser().resolve())
                self.plan = Plan.load(self.layout)
        _keep_report_path(workflow, Path.cwd())
        # Rules then name no path of the user's, which could hold braces or commas.
        os.chdir(self.layout.root)

    def outputs(self, stage: str) -> list[str]:
        return [done_file(stage, name) for name in self.plan.jobs[stage]]

    def outputs_on_demand(
        self, stage: str, add_jobs: Callable[[Plan, dict[str, Any]], Plan]
    ) -> Callable[[Any], list[str]]:
        """Plan a target's jobs only once it is asked for, so that it costs other runs nothing."""

        def outputs(_wildcards: Any) -> list[str]:
            if not self.plan.jobs[stage]:
                with _plain_errors():
                    self.plan = add_jobs(self.plan, self._given)
                self._forget_outdated_jobs()
            return self.outputs(stage)

        return outputs

    def needs(self, stage: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: [
            done_file(*job) for job in self.plan.jobs[stage][_name(wildcards)].needs
        ]

    def key(self, stage: str) -> Callable[[Any], str]:
        """Stands for a job's settings, input files and code."""
        return lambda wildcards: self.plan.jobs[stage][_name(wildcards)].key

    def threads(self, stage: str) -> Callable[[Any], int]:
        def claimed(wildcards: Any) -> int:
            if self.workflow.is_main_process and self._executes_locally():
                asked = self.workflow.resource_settings.cores or 1
                return resources.share_of_cores(self._n_due[stage], asked, available_cpu_count())
            useful = resources.useful_threads(self.plan, stage, _name(wildcards))
            return min(useful, slurm.nodes().cores)

        return claimed

    def resources(self, stage: str) -> dict[str, Callable[..., int]]:
        def asking_for(kind: str) -> Callable[..., int]:
            return lambda wildcards, threads, attempt: getattr(
                resources.needs(self.plan, stage, _name(wildcards), threads, attempt), kind
            )

        return {kind: asking_for(kind) for kind in resources.Needs._fields}

    @property
    def stage(self) -> str:
        """The command that runs a job."""
        if not self._uses_conda():
            # An environment that is not activated has nothing on the PATH.
            return f"{shlex.quote(sys.executable)} -P -m swarmseg stage"
        return f"PYTHONPATH={shlex.quote(str(self.layout.code))} python -P -m swarmseg stage"

    def start(self) -> None:
        """Called once Snakemake knows that there is work to do."""
        due = [job for job in self.workflow.dag.needrun_jobs() if job.name in STAGES]
        decoded = [
            self.plan.jobs[job.name][_name(job.wildcards)]
            for job in due
            if job.name == "preprocess"
        ]
        asked = self.workflow.dag_settings
        forced = [stage for stage in STAGES if asked.forceall or stage in map(str, asked.forcerun)]
        with _plain_errors():
            images = [image for job in decoded for image in job.images]
            folders.check_disk(self.plan, self.layout, images)
            self._check_scheduler()
            if self._uses_conda():
                self._link_package()
            replace(self.plan, forced=forced).save(self.layout)
        if self._executes_locally():
            # Snakemake's limit on submissions makes it wait a second at exit, or spin if it is 0.
            self.workflow.scheduler.job_rate_limiter = None
        self._stages_due = {job.name for job in due}

    def finish(self) -> None:
        """Say where the results are and what has no map. A bad file fails the run only now."""
        reported, judged = "report" in self._stages_due, "claims" in self._stages_due
        stages = ["refine", "evaluate"] if reported else [] if judged else ["refine"]
        stages += ["experiment"] if judged else []
        failures, warnings = outcome_of(self.layout, self.plan, stages)
        skipped = list_skipped(failures, self.plan.tries_all_methods)
        if judged:
            _say("The verdicts are in", self.layout.root / PAPERS)
        elif not reported:
            write_skipped(self.layout, skipped)
        if reported or not judged:
            _say("Results are in", self.layout.root / ("report.html" if reported else "maps"))
        lines = warnings + [f"Skipped {row['image']}: {row['reason']}" for row in skipped]
        for line in lines[:_MOST_LISTED]:
            _say(line)
        if len(lines) > _MOST_LISTED:
            _say(f"... and {len(lines) - _MOST_LISTED} more: see skipped.csv and the report.")
        if any(row["is_error"] for row in skipped):
            sys.exit(1)

    def _executes_locally(self) -> bool:
        # A dry run hides its executor, but only a cluster's has a limit on jobs.
        rehearses_a_cluster = self.workflow.dryrun and self.workflow.resource_settings.nodes
        return self.workflow.local_exec and not rehearses_a_cluster

    def _uses_conda(self) -> bool:
        return "conda" in map(str, self.workflow.deployment_settings.deployment_method)

    def _link_package(self) -> None:
        """The conda environment has the libraries; the code is the one that planned the run."""
        link = self.layout.code / "swarmseg"
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(Path(swarmseg.__file__).parent)

    def _check_scheduler(self) -> None:
        """One message now, rather than one from each job."""
        if ":" in (address := self.plan.settings["scheduler"]):
            from swarmseg.parallel.cluster import Cluster

            with Cluster(address, cores=1, workers=1) as cluster:
                cluster.connect()

    def _plan_run(self, settings: Settings) -> None:
        self.layout = Layout(settings.results)
        folders.check_results_folder(settings)
        inputs = settings.dataset and find_inputs(settings.dataset, settings)
        self._lock = claim(self.layout)
        if not inputs:
            from swarmseg.planning.example import build_example

            inputs = find_inputs(build_example(self.layout.example), settings)
        self.plan = make_plan(inputs, settings, self.layout)
        self._forget_outdated_jobs()

    def _forget_outdated_jobs(self) -> None:
        """Snakemake sees only a job's receipt, so one that no longer holds has to go."""
        self._n_due = dict.fromkeys(STAGES, 0)
        for stage, jobs in self.plan.jobs.items():
            for name, job in jobs.items():
                path = self.layout.root / done_file(stage, name)
                receipt = Receipt.load(path)
                if (
                    not receipt
                    or not receipt.holds(job.key, self.layout.root)
                    or self._failed(receipt)
                ):
                    path.unlink(missing_ok=True)
                    self._n_due[stage] += 1

    def _failed(self, receipt: Receipt) -> bool:
        skipped = list_skipped(receipt.result["failures"], self.plan.tries_all_methods)
        return any(row["is_error"] for row in skipped)


def _given_settings(config: Any) -> dict[str, Any]:
    """Read from the sources again, as Snakemake has turned some of their text into numbers."""
    given: dict[str, Any] = {}
    for path in [*([_CONFIG] if _CONFIG.exists() else []), *config.configfiles]:
        given |= sources.from_file(path)
    return given | sources.from_pairs(config.config_args or [])


def _keep_report_path(workflow: Any, start: Path) -> None:
    """Write Snakemake's own `--report` where the user started, not over ours in the results."""
    create_report = workflow.create_report

    def from_start(*, report_settings: Any, **others: Any) -> Any:
        if hasattr(report_settings, "path"):
            report_settings.path = start / (report_settings.path or REPORT)
        return create_report(report_settings=report_settings, **others)

    workflow.create_report = from_start


def _name(wildcards: Any) -> str:
    return wildcards.get("job", WHOLE_DATASET)


def _say(*words: object) -> None:
    print("swarmseg:", *words, file=sys.stderr)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (SwarmsegError, OSError) as error:
        sys.exit(explain(error))
