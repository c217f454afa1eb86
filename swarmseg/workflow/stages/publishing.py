"""A model and its legend in the results folder. The two never part."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Raster
from swarmseg.core.run import Run
from swarmseg.io.vector_files import files_of
from swarmseg.maps.legend import MODEL, legend_files, publish_legend
from swarmseg.model.model import Model
from swarmseg.workflow.results.receipts import stamps
from swarmseg.workflow.stages.prepared import Prepared
from swarmseg.workflow.stages.work import Done, StepFailed, Work


def model_folder(work: Work, owner: str | None, run: Run) -> Path:
    """Beside its map or, if many maps share the model, in `models`."""
    if owner and work.plan.has_own_model(owner):
        return work.layout.map(owner, run)
    return work.layout.shared_model(run, work.plan.images[owner].whole if owner else "")


def publish(work: Work, owner: str | None, run: Run, fitted: dict[str, Any]) -> None:
    """The step's result has the model that maps are made with, and notes on its names."""
    # A fit knows nothing of the later settings, which its model records too.
    model, recorded = Model.from_json(fitted["model"]), work.plan.recipe(owner, run).recorded
    model = replace(model, settings=model.settings | recorded)
    plan = work.plan
    surveyed = plan.members(owner) if plan.settings["points"] else []
    rests_on = model.as_json(), plan.legend, [plan.images[image].version for image in surveyed]
    work.step("publish", owner, run, lambda: _write(work, owner, run, model), *rests_on)


def _write(work: Work, owner: str | None, run: Run, model: Model) -> Done:
    folder, settings = model_folder(work, owner, run), work.settings("publish", owner, run)
    source, root = Path(work.plan.legend) if work.plan.legend else None, work.layout.root
    points = map(Path, files_of(str(settings.points)) if settings.points else [])
    watched = stamps([*points, *([source] if source else [])], root)
    named = publish_legend(
        folder, model, lambda: _images(work, owner, run, model), settings, source
    )
    result = {"model": named.model.as_json(), "notes": named.warnings + named.notes}
    return Done(result, [folder / MODEL], watched | stamps(legend_files(folder), root))


def _images(
    work: Work, owner: str | None, run: Run, model: Model
) -> Iterator[tuple[Raster, Raster]]:
    """Each with the space that it is labelled in. One that cannot be used is reported then."""
    settings, plan = work.settings("publish", owner, run), work.plan
    for image in plan.members(owner):
        with suppress(StepFailed, InputError):
            prepared, applied = Prepared(work, image), model
            model.bands.require(prepared.bands, settings.colour_space)
            if plan.applies_a_model and plan.settings["adapt"]:
                from swarmseg.model.adapting import apply_model

                applied, _ = apply_model(model, prepared.info, prepared.sample(), settings, True)
            raster = prepared.raster()
            yield raster, applied.space(raster, settings)
