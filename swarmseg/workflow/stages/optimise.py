"""The steps that make a model: search for centres, fit to them, and publish it with its legend.

`owner` is the image whose job does this, or None for a model of the whole dataset.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from swarmseg.core.errors import EmptyImageError
from swarmseg.core.run import Run
from swarmseg.io.vector_files import files_of
from swarmseg.maps.legend import MODEL, legend_files, publish_legend
from swarmseg.model.clustering import Search
from swarmseg.model.fitting import Fitter
from swarmseg.model.model import Model
from swarmseg.pipeline import fitting
from swarmseg.pipeline.reading import Decoded
from swarmseg.workflow.results.receipts import stamps
from swarmseg.workflow.stages import cached
from swarmseg.workflow.stages.work import Done, StepFailed, Work

if TYPE_CHECKING:
    from swarmseg.pipeline.labels import Lessons


def optimise(work: Work, owner: str | None, run: Run) -> None:
    if not (work.plan.applies_a_model or work.plan.settings["points"]):
        work.step("search", owner, run, partial(_search, work, owner, run), _pool(work, owner, run))
    if not work.plan.has_own_model(owner):  # many refine jobs will use it at the same time
        fit_and_publish(work, owner, run)


def fit_and_publish(work: Work, owner: str | None, run: Run) -> None:
    plan = work.plan
    labelled = plan.members(owner) if plan.settings["points"] else []
    versions = [(image, plan.images[image].version) for image in labelled]
    fit = partial(_teach if labelled else _fit, work, owner, run)
    stored = work.step("fit", owner, run, fit, versions or _pool(work, owner, run))
    model = fitting.Fitted.from_json(stored).recording(plan.recipe(owner, run).recorded).model
    rests_on = model.as_json(), plan.legend, versions
    work.step("publish", owner, run, partial(_publish, work, owner, run, model), *rests_on)


def _search(work: Work, owner: str | None, run: Run) -> Done:
    folder = work.folder("search", owner, run)
    # Named by its key, so that no other search can resume from it.
    key = work.key("search", owner, run, (_pool(work, owner, run),))
    search = _fitter(work, owner, run).search(run, folder / f"checkpoint-{key}")
    for checkpoint in folder.glob("checkpoint-*"):
        checkpoint.unlink()
    return Done(search.to_json())


def _fit(work: Work, owner: str | None, run: Run) -> Done:
    if work.plan.applies_a_model:
        return Done(fitting.load_saved(work.plan.settings["model"]).to_json())
    search = Search.from_json(work.result("search", owner, run))
    return Done(fitting.refine(_fitter(work, owner, run), search, run).to_json())


def _teach(work: Work, owner: str | None, run: Run) -> Done:
    from swarmseg.pipeline.teaching import Teacher, teach

    watched = stamps(_label_files(work), work.layout.root)
    settings, described = work.settings("fit", owner, run), partial(cached.described, work, run)
    lessons = _lessons(work, owner)
    images = [image for image in _readable(work, owner, run) if len(lessons.on(image.name))]
    fitted, _ = teach(Teacher.of(images, described, settings), lessons, run.seed)
    return Done(fitted.to_json(), watched=watched)


def _label_files(work: Work) -> list[Path]:
    return [Path(file) for path in work.plan.settings["points"] or [] for file in files_of(path)]


@lru_cache(maxsize=1)
def _lessons(work: Work, owner: str | None) -> "Lessons":
    from swarmseg.pipeline.labels import NoLabelError, place_labels

    settings, images = work.plan.settings, {x.name: x.info for x in _readable(work, owner)}
    if not images:
        work.result("decode", work.plan.members(owner)[0])  # which raises that image's own fault
    try:
        return place_labels(settings["points"], settings["class_field"], images)
    except NoLabelError:
        if owner and len(work.plan.images) > 1:  # each has its own model, and the others go on
            raise EmptyImageError("It has no labels.") from None
        raise


def _publish(work: Work, owner: str | None, run: Run, model: Model) -> Done:
    folder, settings = work.model_folder(owner, run), work.settings("publish", owner, run)
    source, root = Path(work.plan.legend) if work.plan.legend else None, work.layout.root
    watched = stamps([*_label_files(work), *([source] if source else [])], root)
    named = publish_legend(
        folder,
        model,
        lambda: fitting.spaces(model, _readable(work, owner), settings),
        source,
        _lessons(work, owner).named_by if settings.points else None,
    )
    result = {"model": named.model.as_json(), "notes": named.notes, "warnings": named.warnings}
    return Done(result, [folder / MODEL], watched | stamps(legend_files(folder), root))


def _readable(work: Work, owner: str | None, run: Run | None = None) -> Iterator[Decoded]:
    """Yield the model's images that were decoded and, if a run is given, described for it."""
    for image in work.plan.members(owner):
        with suppress(StepFailed):
            decoded = cached.decoded(work, image)
            if run:
                work.result("describe", image, run)
            yield decoded


def _pool(work: Work, owner: str | None, run: Run) -> list[tuple[str, str]]:
    """Return the names and versions of the images that a shared model is fitted to."""
    if work.plan.applies_a_model or work.plan.has_own_model(owner):
        return []
    pooled = _pooled(work, owner, work.plan.first_sharing("describe", run))
    return [(image.name, work.plan.images[image.name].version) for image in pooled]


@lru_cache(maxsize=1)
def _pooled(work: Work, owner: str | None, run: Run) -> list[Decoded]:
    colour_space = work.settings("describe", owner, run).colour_space
    return fitting.with_commonest_bands(list(_readable(work, owner, run)), colour_space)


def _fitter(work: Work, owner: str | None, run: Run) -> Fitter:
    return _fitter_of_variant(work, owner, work.plan.first_sharing("search", run))


@lru_cache(maxsize=2)  # an image's runs come one after another, and share its summary
def _fitter_of_variant(work: Work, owner: str | None, run: Run) -> Fitter:
    settings, described = work.settings("search", owner, run), partial(cached.described, work, run)
    if owner and work.plan.has_own_model(owner):
        image = cached.decoded(work, owner)
        return fitting.own_fitter(image, described(image), settings)
    images = _pooled(work, owner, work.plan.first_sharing("describe", run))
    return fitting.shared_fitter(images, described, settings)
