"""`segment`: the pipeline's steps on one image, in this process."""

import csv
import os
import shutil
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from swarmseg.api.containers import Container, area_as_file, as_series
from swarmseg.api.segmentation import Segmentation
from swarmseg.core import parallel
from swarmseg.core.errors import InputError, SettingsError
from swarmseg.core.files import Scratch
from swarmseg.core.raster import ArrayLabels, Raster
from swarmseg.core.tiles import Window
from swarmseg.io import readers
from swarmseg.maps.legend import LEGEND, MODEL, Edits, name_classes
from swarmseg.model.adopting import recorded_settings, resolve_settings
from swarmseg.model.classifiers import Classified
from swarmseg.model.model import Model
from swarmseg.pipeline import fitting
from swarmseg.pipeline.class_map import ClassMap
from swarmseg.pipeline.reading import Decoded, decode, embed
from swarmseg.settings import Settings
from swarmseg.settings.model import WORKFLOW_ONLY


def segment(
    image: Any, *, cores: int | None = None, legend: Edits | None = None, **settings: Any
) -> Segmentation:
    """Turn one image into a class map.

    `image` is a path, an xarray object, or a NumPy or Dask array with bands last. With
    `change=True` it is `[before, after]`. `settings` are
    the workflow's keys, such as `clusters=8` or `method="hmrfo"`. A Dask array is read once to fit
    the model; its labels and objective are computed when they are asked for. `model` may be an
    earlier result, and `legend` names, merges or splits classes, as in `{1: "water"}`.
    """
    scratch = Scratch()
    settings["area"], area_folder = area_as_file(settings.get("area"))
    checked = _check(_as_files(settings, scratch.path))
    is_pair = checked.change and isinstance(image, list | tuple)
    if is_pair and len(image) != 2:
        raise InputError(f"`change=True` takes `[before, after]`, and got {len(image)} image(s).")
    is_path = all(isinstance(one, str | os.PathLike) for one in (image if is_pair else [image]))
    container = None
    if not is_path:
        container = Container(as_series(image, checked.band_axis) if is_pair else image, checked)
    with parallel.using(cores), ExitStack() as tidy:
        tidy.callback(scratch.remove)
        if container:
            source = readers.preprocessed(container.raster, checked)
            decoded = decode("", source)
        else:
            found = (readers.pair_source if is_pair else readers.only_source)(image, checked)
            source = readers.preprocessed(readers.open_image(found, checked), checked)
            decoded = decode(found.name, source, _store_for(source, scratch.path), checked.tile)
            decoded = replace(decoded, source=asdict(found))
        if checked.embedding != "none":
            folder = _folder_for_tokens(zlib.crc32(decoded.sample().values.tobytes()))
            decoded = embed(decoded, checked.embedding, folder.path, keep=folder)
        class_map = _fit_and_name(decoded, checked.resolved(source.info.is_scene), legend)
        class_map.label(scratch.path / "labels")
        measure: Callable[[], float]
        if container and container.is_lazy:
            labels = container.lazy(class_map.labels, keep=(scratch, area_folder))
            measure = partial(_objective, class_map)
            tidy.pop_all()
        else:
            labels, objective = _label_and_measure(class_map)
            class_map.labels = ArrayLabels(labels, class_map.labels.n_classes)
            measure = partial(float, objective)
        labels = container.wrap(labels) if container else source.info.as_stored(labels)
        result = Segmentation(labels, class_map, measure, keep=area_folder)
        if checked.truth:
            result.grade(checked.truth, "" if container or is_pair else image)
        class_map.read_from(source)  # the stored copy goes with the scratch folder
    return result


def _as_files(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return the settings, with any result, model, table or array written into `folder`."""
    files, model = {}, given.get("model")
    if isinstance(model, Segmentation):
        files["model"] = model.save_model(folder)
    elif isinstance(model, Model):
        model.save(files.setdefault("model", folder / MODEL))
    for key in ("points", "truth"):
        value: Any = given.get(key)
        if hasattr(value, "to_file"):  # GeoPandas, whose own column `fid` need be no key
            value.to_file(files.setdefault(key, folder / f"{key}.gpkg"), FID="swarmseg_fid")
        elif hasattr(value, "to_csv"):
            value.to_csv(files.setdefault(key, folder / f"{key}.csv"), index=False)
        elif hasattr(value, "__array__"):
            np.save(files.setdefault(key, folder / f"{key}.npy"), np.asarray(value))
        elif rows := _as_rows(key, value):
            columns = dict.fromkeys(column for row in rows for column in row)
            path = files.setdefault(key, folder / f"{key}.csv")
            with path.open("w", newline="", encoding="utf-8") as file:
                table = csv.DictWriter(file, list(columns))
                table.writeheader()
                table.writerows(rows)
    given = given | files
    paths = (
        key for key in ("model", "points", "truth") if isinstance(given.get(key), str | os.PathLike)
    )
    return given | {key: str(Path(given[key]).expanduser()) for key in paths}


def _as_rows(key: str, value: Any) -> list[Mapping[str, Any]]:
    """Return the rows of a dict of columns or of a list of dicts, and none for anything else."""
    if isinstance(value, Mapping):
        if len({np.shape(column)[:1] for column in value.values()} - {()}) != 1:
            raise SettingsError(f"The columns of `{key}` must be lists of one length.")
        columns = np.broadcast_arrays(*(np.array(column, object) for column in value.values()))
        return [dict(zip(value, cells, strict=True)) for cells in zip(*columns, strict=True)]
    is_table = isinstance(value, list | tuple) and all(isinstance(x, Mapping) for x in value)
    return list(value) if is_table else []


def _check(given: dict[str, Any]) -> Settings:
    if unused := sorted(given.keys() & WORKFLOW_ONLY):
        raise SettingsError(f"The setting `{unused[0]}` belongs to the workflow, not to `segment`.")
    settings = resolve_settings(given)
    if len(settings.runs) > 1 or settings.variants:
        raise SettingsError("`segment` takes one method, one k and one value for each setting.")
    return settings


def _store_for(source: Raster, scratch: Path) -> Path | None:
    """Reading a plain copy is several times as fast as decoding the file a second time."""
    has_room = 2 * source.info.n_bytes <= shutil.disk_usage(scratch).free
    return scratch / "pixels" / "image.zarr" if has_room and len(source.grid) > 1 else None


@lru_cache(maxsize=4)
def _folder_for_tokens(_image: int) -> Scratch:
    """The last few images keep their tokens, so that new labels need no new pass of the network."""
    return Scratch()


def _fit_and_name(image: Decoded, settings: Settings, edits: Edits | None) -> ClassMap:
    [run], beside, lessons = settings.runs, None, None
    if settings.applies_a_model:
        fitted, beside = fitting.load_saved(settings.model), Path(settings.model).with_name(LEGEND)
    else:
        fitter = fitting.own_fitter(image, fitting.describe(image, settings), settings)
        if settings.points:
            from swarmseg.pipeline.labels import place_labels
            from swarmseg.pipeline.teaching import Teacher, teach

            lessons = place_labels(settings.points, settings.class_field, {image.name: image.info})
            fitted, _ = teach(Teacher(fitter, [image]), lessons, run.seed)
        else:
            fitted = fitting.refine(fitter, fitter.search(run), run)
    model, search = fitted.recording(recorded_settings(settings))
    spaces = partial(fitting.spaces, model, [image], settings)
    named = name_classes(model, spaces, beside, edits, lessons.named_by if lessons else None)
    class_map = ClassMap(image, named, search, settings)
    if lessons:
        class_map.asked = lessons.marks["pixel"]
    return class_map


def _label_and_measure(class_map: ClassMap) -> tuple[np.ndarray, float]:
    """Return the whole map and the mean objective, from one reading of each tile."""
    labels, classified = class_map.labels, class_map.classified
    whole = np.empty((labels.grid.height, labels.grid.width), labels.dtype)

    def fill(window: Window) -> float:
        uncleaned, objective = classified.read_with_objective(window)
        whole[window.slices] = uncleaned if isinstance(labels, Classified) else labels.read(window)
        return objective

    total = sum(parallel.map_local(fill, classified.grid, "Labelling"))
    return whole, total / class_map.image.n_valid


def _objective(class_map: ClassMap) -> float:
    space, classifier = class_map.space, class_map.model.classifier

    def of_tile(window: Window) -> float:
        return classifier.objective(space.read(window), space.info)

    return sum(parallel.map_local(of_tile, space.grid)) / class_map.image.n_valid
