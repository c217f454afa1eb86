"""What swarmseg reads from Snakemake's `workflow` object and its settings."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from snakemake.settings.enums import Quietness

from swarmseg.core.errors import SettingsError
from swarmseg.core.urls import has_token, is_url, without_tokens
from swarmseg.settings import sources

_CONFIG = Path("config/config.yaml")


class Engine:
    """`is_alone` is false if the Snakefile is a module, or is included in another."""

    def __init__(self, workflow: Any, is_alone: bool) -> None:
        self._workflow, self._is_alone = workflow, is_alone
        self.is_main_process: bool = workflow.is_main_process
        self.uses_conda = "conda" in map(str, workflow.deployment_settings.deployment_method)

    def given_settings(self, config: dict[str, Any]) -> dict[str, Any]:
        workflow = self._workflow
        if workflow.resource_settings.cores == 0:  # Snakemake would wait for ever
            raise SettingsError("`--cores` must be at least 1.")
        files, pairs = workflow.configfiles, workflow.config_settings.config_args or []
        if not self._is_alone:  # the other workflow's `config` has keys of its own
            return sources.from_config(sources.only_ours(config), files, pairs)
        defaults = sources.from_file(_CONFIG) if _CONFIG.exists() else {}
        for path in files:  # for the faults that Snakemake lets through
            sources.from_file(Path(path))
        return defaults | sources.from_config(config, files, pairs)

    def hide_tokens(self, dataset: object) -> None:
        """Snakemake logs its command, repeats it for cluster jobs, and puts `config` in reports."""
        workflow = self._workflow
        is_typed = is_url(dataset) and any(map(has_token, sys.argv))
        if is_typed and Quietness.HOST not in (workflow.output_settings.quiet or ()):
            raise SettingsError(
                "Snakemake would write the token of `dataset` into its log. Add `--quiet host`, or "
                "put the whole address in `SWARMSEG_DATASET` and leave the token out of `dataset`."
            )
        if pairs := workflow.config_settings.config_args:
            pairs[:] = [without_tokens(one) if one.startswith("dataset=") else one for one in pairs]
        if self._is_alone and is_url(workflow.config.get("dataset")):
            workflow.config["dataset"] = without_tokens(workflow.config["dataset"])

    # The rest is known only once Snakemake builds its graph of jobs.

    @property
    def only_inspects(self) -> bool:
        """Whether the graph serves an option such as `--report`, and not a run or a dry run."""
        return self._workflow.executor_plugin is None

    @property
    def runs_jobs(self) -> bool:
        return self.is_main_process and not (self.only_inspects or self._workflow.dryrun)

    @property
    def deletes_output(self) -> bool:
        return self.only_inspects and "--delete-all-output" in sys.argv

    @property
    def local_cores(self) -> int | None:
        """The cores that were asked for, or None if jobs go to a cluster."""
        workflow, asked = self._workflow, self._workflow.resource_settings
        # A dry run hides its executor, but only a cluster's has a limit on jobs.
        is_local = workflow.local_exec and not (workflow.dryrun and asked.nodes)
        return (asked.cores or 1) if is_local and self.is_main_process else None

    def is_forced(self, rule: str) -> bool:
        asked = self._workflow.dag_settings
        return asked.forceall or _names(asked.forcerun, rule)

    def is_target(self, rule: str) -> bool:
        return _names(self._workflow.dag_settings.targets, rule)

    @property
    def stops_early(self) -> bool:
        return bool(self._workflow.dag_settings.until or self._workflow.dag_settings.omit_from)

    @property
    def ends_at_a_target(self) -> bool:
        """Whether the job of `all` or `maps` will run last, as it does unless files are named."""
        targets = set(self._workflow.dag_settings.targets) or {"all"}
        return self._is_alone and not self.stops_early and bool(targets & {"all", "maps"})

    def lift_rate_limit(self) -> None:
        """The limit on jobs per second guards a cluster. Here it would delay the exit by 1 s."""
        if self._is_alone and self.local_cores:
            self._workflow.scheduling_settings.max_jobs_per_timespan = None


def _names(given: Iterable[Any], rule: str) -> bool:
    """A module's rules may have a prefix."""
    return any(str(name) == rule or str(name).endswith(f"_{rule}") for name in given)
