"""`segment`: the workflow's steps on one image, in this process."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from swarmseg.api.arguments import as_files
from swarmseg.api.containers import Container
from swarmseg.api.segmentation import Segmentation, Sources
from swarmseg.core import parallel
from swarmseg.core.errors import SettingsError
from swarmseg.core.files import Scratch
from swarmseg.core.raster import ArrayLabels, Labels, Raster
from swarmseg.core.sampling import Sample, sample_pixels
from swarmseg.core.tiles import Window
from swarmseg.io import readers
from swarmseg.io.bias_field import correct_bias
from swarmseg.io.store import copy_to_store
from swarmseg.maps.labelling import label_image
from swarmseg.maps.legend import LEGEND, Edits, name_classes
from swarmseg.model import clustering
from swarmseg.model.adapting import apply_model
from swarmseg.model.adopting import recorded_settings, resolve_settings
from swarmseg.model.bands import Bands
from swarmseg.model.classifiers import Classified
from swarmseg.model.fitting import Fitter
from swarmseg.model.model import Model
from swarmseg.model.preparation import prepare
from swarmseg.settings import Settings
from swarmseg.settings.outputs import Outputs

_WORKFLOW_ONLY = {
    *("dataset", "results", "seeds", "scheduler", "workers"),
    *Outputs.model_fields,
}


def segment(
    image: Any, *, cores: int | None = None, legend: Edits | None = None, **settings: Any
) -> Segmentation:
    """Turn one image into a class map.

    `image` is a path, an xarray object, or a NumPy or Dask array with bands last. `settings` are
    the workflow's keys, such as `clusters=8` or `method="hmrfo"`. A Dask array is read once to fit
    the model; its labels and objective are computed when they are asked for. `model` may be an
    earlier result, and `legend` names, merges or splits classes, as in `{1: "water"}`.
    """
    scratch = Scratch()
    checked = _check(as_files(settings, scratch.path))
    container = None if isinstance(image, str | os.PathLike) else Container(image, checked)
    with parallel.using(cores), ExitStack() as tidy:
        raster: Raster
        measure: Callable[[], float]
        tidy.callback(scratch.remove)
        if container:
            source = raster = correct_bias(container.raster, checked.bias_field)
            sample = sample_pixels(raster)
        else:
            source = readers.open_path(image if isinstance(image, str) else Path(image), checked)
            raster, sample = _read(source, checked, scratch.path)
        checked = checked.resolved(raster.info.is_scene)
        model, found = _fit(raster, sample, checked)
        space = model.space(raster, checked)
        beside = Path(checked.model).with_name(LEGEND) if checked.applies_a_model else None
        named = name_classes(model, lambda: [(raster, space)], checked, beside, legend)
        model = named.model
        classes = named.legend.apply(label_image(model, space, checked, scratch.path / "labels"))
        if container and container.is_lazy:
            labels = container.lazy(classes, keep=scratch)
            measure = partial(_objective, space, model, sample.n_valid)
            tidy.pop_all()
        else:
            labels, total = _label_and_measure(classes, space, model)
            measure = partial(float, total / sample.n_valid)
            classes = ArrayLabels(labels, classes.n_classes)
        labels = container.wrap(labels) if container else raster.info.as_stored(labels)
        notes = [*dict.fromkeys(raster.info.notes + space.info.notes), *found.notes, *named.notes]
        bands = Bands.of(raster.info, sample)
        if "cost" in found.details:  # of another objective, as in metrics.csv
            measure = partial(float, found.details["cost"])
        sources = Sources(source, bands, classes, named, found.centres, checked, measure)
        result = Segmentation(
            labels, model.centres, model, found.evaluations, found.trace, notes, sources
        )
        if checked.truth:
            result.grade(checked.truth, "" if container else image)
    return result


def _check(given: dict[str, Any]) -> Settings:
    if unused := sorted(given.keys() & _WORKFLOW_ONLY):
        raise SettingsError(f"The setting `{unused[0]}` belongs to the workflow, not to `segment`.")
    settings = resolve_settings(given)
    if len(settings.runs) > 1 or settings.variants:
        raise SettingsError("`segment` takes one method, one k and one value for each setting.")
    return settings


def _read(raster: Raster, settings: Settings, scratch: Path) -> tuple[Raster, Sample]:
    info = raster.info
    if (
        raster.in_place
        or len(raster.grid) == 1
        or 2 * info.n_bytes > shutil.disk_usage(scratch).free
    ):
        return raster, sample_pixels(raster)
    # Reading a plain copy is several times as fast as decoding the file a second time.
    return copy_to_store(raster, scratch / "pixels" / "image.zarr", settings.tile, "Decoding")


def _fit(raster: Raster, sample: Sample, settings: Settings) -> tuple[Model, clustering.Search]:
    bands = Bands.of(raster.info, sample)
    if settings.applies_a_model:
        model = Model.load(settings.model)
        model.bands.require(bands, settings.colour_space)
        model, notes = apply_model(model, raster.info, sample, settings, settings.adapt)
        return model, clustering.Search(model.classifier.centres, 0, trace=[], notes=notes)
    prepared = prepare(raster, sample, settings)
    fitter = Fitter(prepared.training(raster.info), prepared.scaling, bands, [raster], settings)
    found = fitter.search(settings.runs[0])
    return fitter.refine(found, settings.runs[0], recorded_settings(settings))[0], found


def _label_and_measure(labels: Labels, space: Raster, model: Model) -> tuple[np.ndarray, float]:
    """The whole map and the objective's sum, from one reading of each tile."""
    whole = np.empty((labels.grid.height, labels.grid.width), labels.dtype)
    classified = Classified(space, model.classifier)

    def fill(window: Window) -> float:
        uncleaned, objective = classified.read_with_objective(window)
        whole[window.slices] = uncleaned if isinstance(labels, Classified) else labels.read(window)
        return objective

    return whole, sum(parallel.map_local(fill, space.grid, "Labelling"))


def _objective(space: Raster, model: Model, n_valid: int) -> float:
    def of_tile(window: Window) -> float:
        return model.classifier.objective(space.read(window), space.info)

    return sum(parallel.map_local(of_tile, space.grid)) / n_valid
