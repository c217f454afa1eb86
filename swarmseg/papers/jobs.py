"""The jobs of `snakemake papers`: one for each experiment, and one that judges the claims."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from swarmseg.core.errors import SettingsError
from swarmseg.papers.experiments import EXPERIMENTS, Experiment
from swarmseg.settings.fitting import Fitting
from swarmseg.settings.spatial import Spatial
from swarmseg.workflow.results.plan import WHOLE_DATASET, Job, Plan, Step
from swarmseg.workflow.results.receipts import digest, source_digest

# Far below what one core does, so that a slow machine does not end a job.
_RUNS_IN_A_MINUTE, _VALUES_IN_A_MINUTE = 30, 2**28


def with_papers(plan: Plan, given: Mapping[str, Any]) -> Plan:
    """Each experiment becomes a step and a job of its name. `given` is what the user typed."""
    _check(plan)
    decoded = [("preprocess", name) for name in plan.jobs["preprocess"]]
    versions = [(image.name, image.version) for image in plan.images.values()]
    steps, jobs = {}, {}
    for name, experiment in EXPERIMENTS.items():
        settings = _settings(plan, experiment, seeds_are_given=given.get("seeds") is not None)
        minutes = _minutes(plan, experiment, settings["seeds"])
        if experiment.kind == "images":
            steps[name] = Step(settings, digest(settings, plan.steps["describe"].key))
            jobs[name] = Job(
                [], [], decoded, digest(steps[name].key, versions, plan.truth), minutes
            )
        else:
            steps[name] = Step(settings, digest(settings, source_digest()))
            jobs[name] = Job([], [], [], steps[name].key, minutes)
    key = digest([job.key for job in jobs.values()])
    claims = {WHOLE_DATASET: Job([], [], [("experiment", name) for name in jobs], key)}
    return replace(
        plan, steps=plan.steps | steps, jobs=plan.jobs | {"experiment": jobs, "claims": claims}
    )


def _minutes(plan: Plan, experiment: Experiment, seeds: int) -> int:
    runs = len(experiment.rivals) * seeds
    if experiment.kind != "images":
        return runs // 5
    values = sum(image.pixels * image.n_bands for image in plan.images.values() if not image.error)
    return int(runs * (len(plan.images) / _RUNS_IN_A_MINUTE + values / _VALUES_IN_A_MINUTE))


def _settings(plan: Plan, experiment: Experiment, seeds_are_given: bool) -> dict[str, Any]:
    """The user says how images are read and scored; the paper, how they are fitted."""
    settings = Fitting(init="box").model_dump() | Spatial().model_dump()
    settings["seed"] = plan.settings["seed"]
    settings["seeds"] = plan.settings["seeds"] if seeds_are_given else experiment.seeds
    if experiment.kind != "images":
        return settings
    return (
        plan.steps["score"].settings
        | settings
        | {"metrics": list(experiment.metrics), "points": None}
    )


def _check(plan: Plan) -> None:
    if plan.applies_a_model:
        raise SettingsError("The papers' experiments fit their own models. Leave `model` out.")
