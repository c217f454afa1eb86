"""From checked settings to the plan of a run."""

from functools import cache
from pathlib import Path
from statistics import mode
from typing import Any

from swarmseg.core.errors import InputError, SettingsError
from swarmseg.core.layout import Layout
from swarmseg.core.limits import MAX_TILES
from swarmseg.core.run import Run, variant_label
from swarmseg.io import readers
from swarmseg.metrics.truth_files import find_truth, reference_files
from swarmseg.model.adopting import recorded_settings
from swarmseg.optimisers import methods
from swarmseg.settings import Settings
from swarmseg.settings.variants import combinations
from swarmseg.workflow.planning.jobs import with_jobs
from swarmseg.workflow.planning.steps import plan_steps
from swarmseg.workflow.planning.survey import survey_images
from swarmseg.workflow.results.plan import APPLIED, Image, Plan, Recipe
from swarmseg.workflow.results.receipts import digest, version

_MOST_FIGURES = 20  # each takes about as long as ten small images do to map


def make_plan(
    inputs: list["readers.Input"], settings: Settings, layout: Layout, survey: dict[str, Any]
) -> Plan:
    values = settings.model_dump(mode="json")
    # With `per-image`, a stack's pages are not taken as a volume.
    key = digest(plan_steps(values)["decode"].key, settings.model == "per-image")
    images, passed_over = survey_images(inputs, settings, survey, key)
    if not images:
        causes = [f" {name}: {reason}" for name, reason in passed_over.items()]
        raise InputError("".join([f"The dataset {settings.dataset} holds no image.", *causes[:1]]))
    _check_tile(images, settings.tile)
    steps = [name for name, image in images.items() if settings.change and not image.error]
    if settings.points and steps[1:]:
        raise InputError(
            f"`points` describe one step, and the dataset has {len(steps)}, such as {steps[0]}. "
            "Put the two dates that they describe in a folder of their own."
        )
    if settings.points and settings.model == "auto" and len(images) > 1 and not settings.change:
        values["model"] = "shared"  # labels anywhere train one model for all
    legend = saved_model = None
    if settings.applies_a_model:
        beside = Path(settings.model).with_name("legend.csv")
        legend = str(beside) if beside.exists() else None
        saved_model = digest(Path(settings.model).read_bytes())
    runs, recipes = _plan_runs(settings, saved_model, sum(not x.error for x in images.values()))
    plan = Plan(
        settings=values,
        steps=plan_steps(values),
        recipes=recipes,
        images=_with_shared_models(images, values["model"]),
        passed_over=passed_over,
        runs=runs,
        truth=_find_truth(settings, list(images), layout),
        legend=legend,
        start_folder=str(Path.cwd()),
    )
    return with_jobs(plan)


def _plan_runs(
    settings: Settings, saved_model: str | None, n_images: int
) -> tuple[list[Run], dict[str, list[Recipe]]]:
    """Return every run, and the recipes of each variant."""
    runs: list[Run] = []
    resolved: dict[str, tuple[dict[str, Any], list[Settings]]] = {}
    for method in settings.method_names:
        for variant in combinations(settings.variants, method):
            if (label := variant_label(variant)) not in resolved:
                resolved[label] = variant, [settings.resolved(x, variant) for x in (False, True)]
            own = resolved[label][1][0].model_copy(update={"method": [method]}).runs
            own = [run._replace(method=APPLIED) for run in own] if settings.applies_a_model else own
            runs += [run._replace(variant=label) for run in own]
    runs = list(dict.fromkeys(runs))
    is_open = settings.figure is None and not settings.title
    has_too_many = is_open and len(runs) * n_images > _MOST_FIGURES
    decided = {"figure": False} if has_too_many else {}
    recipes = {
        label: [_recipe(each.model_copy(update=decided), saved_model, variant) for each in kinds]
        for label, (variant, kinds) in resolved.items()
    }
    return runs, recipes


def _recipe(settings: Settings, saved_model: str | None, variant: dict[str, Any]) -> Recipe:
    steps = plan_steps(settings.model_dump(mode="json"), saved_model, variant)
    fingerprints = {
        name: methods.fingerprint(name, settings.parameters, settings.objective)
        for name in settings.method_names
    }
    return Recipe(steps, recorded_settings(settings), fingerprints)


def _with_shared_models(images: dict[str, Image], model: str) -> dict[str, Image]:
    """Images that share a model share its preset too, so most of them decide what all are."""
    groups: dict[str, list[Image]] = {}
    for image in images.values():
        image = image._replace(whole=image.whole if model == "auto" else "")
        name = "" if model == "shared" else image.whole or f"/{image.name}"
        groups.setdefault(name, []).append(image)
    decided: dict[str, Image] = {}
    for group in groups.values():
        is_scene = mode([image.is_scene for image in group if not image.error] or [False])
        decided |= {image.name: image._replace(is_scene=is_scene) for image in group}
    return {name: decided[name] for name in images}


def _check_tile(images: dict[str, Image], tile: int | None) -> None:
    for image in images.values():
        if tile and not image.error and image.pixels > MAX_TILES * tile**2:
            raise SettingsError(
                f"`tile={tile}` cuts {image.name} into more than {MAX_TILES:,} tiles. "
                "Choose a larger one, or leave the setting out."
            )


def _find_truth(settings: Settings, images: list[str], layout: Layout) -> dict[str, dict[str, str]]:
    if settings.truth is None:
        return {}

    @cache  # the pages of a stack, or all images, may have one reference
    def describe(found: Path | str) -> dict[str, str]:
        if isinstance(found, str):
            return {"error": found}
        return {"path": str(found), "version": version(reference_files(found))}

    references = find_truth(settings.truth, images, Path(settings.dataset or layout.example))
    return {image: describe(found) for image, found in references.items()}
