"""Jobs. Starting one costs about as much as twenty photos do, so small work goes in batches."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

from swarmseg.core.run import Run
from swarmseg.settings.outputs import Outputs
from swarmseg.settings.running import Running
from swarmseg.workflow.results.plan import STAGES, WHOLE_DATASET, Image, Job, Plan
from swarmseg.workflow.results.receipts import digest

# Work is counted in pixels times bands.
_LARGE_IMAGE = 2**26
_FULL_JOB = 2**28
_LEAST_FOR_AN_IMAGE = 2**21
_NEITHER: list[Any] = [None]


def with_jobs(plan: Plan) -> Plan:
    jobs: dict[str, dict[str, Job]] = {stage: {} for stage in STAGES}

    def add(
        stage: str,
        name: str,
        step: str,
        images: list[str],
        runs: list[Run],
        needs: list[tuple[str, str]],
        *more: object,
    ) -> tuple[str, str]:
        versions = [(image, plan.images[image].version) for image in images]
        kinds = {plan.images[image].is_scene: image for image in images}.values() or _NEITHER
        keys = [plan.key(step, image, run) for image in kinds for run in runs or _NEITHER]
        is_recorded = step in ("publish", "label")
        recorded = [plan.recipe(i, run).recorded for i in kinds for run in runs if is_recorded]
        key = digest(keys, versions, runs, recorded, more)
        jobs[stage][name] = Job(images, runs, needs, key)
        return stage, name

    batches = dict(_batches(list(plan.images.values())))
    recipes = [] if plan.applies_a_model else chain(*plan.recipes.values())
    described = sorted({recipe.steps["describe"][1:] for recipe in recipes})
    decoded: dict[str, tuple[str, str]] = {}
    for name, images in batches.items():
        job = add("preprocess", name, "decode", images, [], [], described)
        decoded |= dict.fromkeys(images, job)
    shared: dict[tuple[str | None, Run], tuple[str, str]] = {}
    for owner in {
        plan.owner(image): None for image in plan.images if not plan.has_own_model(image)
    }:
        members = plan.members(owner)  # even an applied model reads them, to be named or split
        versions = [(image, plan.images[image].version) for image in members]
        pooled = sorted({decoded[image] for image in members})
        prefix, owners = (f"whole-{digest(owner)[:10]}", [owner]) if owner else ("shared", [])
        for runs in plan.sharing("search").values():
            name = f"{prefix}_{plan.folder_name('search', runs[0])}"
            job = add("optimise", name, "publish", owners, runs, pooled, versions, plan.legend)
            shared |= {(owner, run): job for run in runs}
    outputs = [plan.settings[key] for key in Outputs.model_fields]
    for batch, images in batches.items():
        truth = [plan.truth.get(image) for image in images]
        alone = [image for image in images if plan.has_own_model(image)]
        sharing = {plan.owner(image) for image in images if not plan.has_own_model(image)}
        for lot, runs in _lots(plan, sum(_work(plan.images[image]) for image in images)):
            name, pixels = f"{batch}_{lot}", [decoded[images[0]]]
            found = sorted({shared[owner, run] for owner in sharing for run in runs})
            if alone:
                searched = [first for first, *_ in plan.sharing("search", runs).values()]
                found.append(add("optimise", name, "search", alone, searched, pixels))
            mapped = add("refine", name, "label", images, runs, pixels + found, outputs, found)
            add("evaluate", name, "score", images, runs, [*pixels, mapped], truth, found)
    if plan.graded_together:  # one pairing of classes with labels, from all of a model's maps
        scoring = jobs["evaluate"].copy()
        needs = sorted({need for each in scoring.values() for need in each.needs})
        keys = digest([each.key for each in scoring.values()])
        paired = add("evaluate", "pairing", "pair", [], plan.runs, needs, keys)
        for name, each in scoring.items():
            key = digest(each.key, keys)
            jobs["evaluate"][name] = each._replace(needs=[*each.needs, paired], key=key)
    scored = [("evaluate", name) for name in jobs["evaluate"]]
    shown = {key: value for key, value in plan.settings.items() if key not in Running.model_fields}
    add(
        "report",
        WHOLE_DATASET,
        "report",
        [],
        [],
        scored,
        shown,
        plan.passed_over,
        [job.key for job in jobs["evaluate"].values()],
    )
    return replace(plan, jobs=jobs)


def is_large(image: Image) -> bool:
    return not image.error and image.pixels * image.n_bands > _LARGE_IMAGE


def _work(image: Image) -> int:
    if is_large(image):
        return _FULL_JOB
    return max(0 if image.error else image.pixels * image.n_bands, _LEAST_FOR_AN_IMAGE)


def _batches(images: list[Image]) -> Iterator[tuple[str, list[str]]]:
    yield from (
        (f"scene-{digest(image.name)[:10]}", [image.name]) for image in images if is_large(image)
    )
    small = {image.name: _work(image) for image in images if not is_large(image)}
    yield from ((f"batch{bits}", names) for bits, names in _split(small))


def _lots(plan: Plan, work: int) -> Iterator[tuple[str, list[Run]]]:
    """Variants that share a fit stay together, so that no two jobs do the same work."""
    by_fit = plan.sharing("search")
    for _, names in _split({name: work * len(runs) for name, runs in by_fit.items()}):
        lot = names[0] if len(names) == 1 else f"runs-{digest(names)[:10]}"
        yield lot, [run for name in names for run in by_fit[name]]


def _split(work: dict[str, int], bits: str = "") -> Iterator[tuple[str, list[str]]]:
    """Halve by the names' hashes until each part fits a job, so a new name changes one part."""
    if len(work) > 1 and sum(work.values()) > _FULL_JOB:
        halves: tuple[dict[str, int], ...] = ({}, {})
        for name, amount in work.items():
            halves[_hash(name) >> len(bits) & 1][name] = amount
        for bit, half in enumerate(halves):
            yield from _split(half, f"{bits}{bit}")
    elif work:
        yield bits, list(work)


@cache
def _hash(name: str) -> int:
    return int(digest(name), 16)
