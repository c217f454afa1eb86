"""`swarmseg ask`: the places where labels are worth most, in a table beside each map."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from swarmseg.core.errors import RunError
from swarmseg.core.files import write_csv
from swarmseg.core.layout import Layout
from swarmseg.io.field_data import PixelShapes, subset
from swarmseg.io.placing import transformer_between
from swarmseg.io.tables import column_name
from swarmseg.io.vectors import DEGREES, OffImageError
from swarmseg.maps.sites import Sites, places_of
from swarmseg.pipeline import asking
from swarmseg.pipeline.labels import Images, LabelFile, entries_by_image, read_labels
from swarmseg.workflow.results.plan import Plan
from swarmseg.workflow.stages import cached
from swarmseg.workflow.stages.mapped import Mapped
from swarmseg.workflow.stages.work import StepFailed, Work

QUESTIONS = "questions.csv"
_MOST_SHOWN = 4


def ask(results: Path, size: int) -> Iterator[str]:
    """Write a table beside each map of the last run: the earlier points, and then new places."""
    layout, start = Layout(results.resolve()), Path.cwd()
    if not layout.plan.exists():
        raise RunError(f"{results} holds no results. Give the folder that `swarmseg run` wrote.")
    work = Work(Plan.load(layout), layout)
    with suppress(OSError):
        os.chdir(work.plan.start_folder)  # a VRT may name its sources from there
    maps, settings = [], work.plan.settings
    for image, run in product(work.plan.images, work.plan.runs):
        with suppress(StepFailed, RunError):
            maps.append(Mapped(work, image, run))
    if not maps:
        raise RunError(f"{results} holds no map of its last run. Let `swarmseg run` finish first.")
    images, field = {x.image: x.decoded.info for x in maps}, settings["class_field"]
    given = read_labels(settings["points"] or [], field, images)
    # A table cannot hold polygons, so their files stay among the `points`.
    paths = [Path(file.path) for file in given if not _has_only_points(file)]
    for mapped in maps:
        path = mapped.folder / QUESTIONS
        files = given + read_labels([path] * path.exists(), field, images)
        places = [_place(file, images, mapped.image, field) for file in files]
        mapped.decoded = cached.decoded_even_if_freed(work, mapped.image)
        asked = np.concatenate([np.zeros((0, 2), int), *(pixels for pixels, _ in places)])
        new = asking.ask(mapped.class_map, np.unique(asked, axis=0), size)
        earlier = _without_repeats([row for _, rows in places for row in rows])
        rows = earlier + [{"image": mapped.image} | _renamed(row, field) for row in new]
        cells = (cell for row in [*rows[::-1], {field: ""}] for cell in row.items())
        columns = dict.fromkeys(key for key, cell in cells if cell is not None)
        write_csv(path, list(columns), rows)
        paths.append(path)
        kept = f", below {len(earlier):,} earlier ones" * bool(earlier)
        yield f"{os.path.relpath(path, start)}: {len(new)} places{kept}"
    shown = [os.path.relpath(path, start) for path in paths]
    points = ",".join(shown) if len(shown) <= _MOST_SHOWN else "FILE,FILE,..."
    yield f"Fill in `{field}`, or leave it empty where you cannot tell."
    yield f"Then run again with {shlex.quote(f'points={points}')}"


def _has_only_points(file: LabelFile) -> bool:
    return not shapely.get_type_id(file.shapes.geometries).any()


def _place(
    file: LabelFile, images: Images, image: str, field: str
) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """Return the pixels that a file labels in one image, and its rows if it has only points."""
    shapes, pixels = file.shapes, np.zeros((0, 2), int)
    columns = {column_name(key) or key: cells for key, cells in shapes.attributes.items()}
    columns.pop(column_name(field), None)
    rows = [
        dict(zip([field, *columns], x, strict=True))
        for x in zip(file.cells, *columns.values(), strict=True)
    ]
    for name, (info, chosen) in zip(images, entries_by_image(shapes, images), strict=True):
        with suppress(OffImageError):
            sites = Sites(subset(shapes, chosen), np.zeros(len(chosen), int), info)
            pixels = sites.training_pixels()[0] if name == image else pixels
            if isinstance(shapes, PixelShapes):
                places = places_of(sites.points, info)
                for index, place in zip(chosen[sites.point_features], places, strict=True):
                    rows[index] |= place | {"image": name}
    if not _has_only_points(file):
        return pixels, []
    if shapes.crs:
        xy, owners = shapely.get_coordinates(shapes.geometries, return_index=True)
        degrees = np.round(transformer_between(shapes.crs, DEGREES).transform(*xy.T), 8).T.tolist()
        for index, (lon, lat) in zip(owners, degrees, strict=True):
            rows[index] |= {"lon": lon, "lat": lat}
    return pixels, rows


def _without_repeats(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join rows that differ only in cells which one of them leaves empty."""
    by_place: dict[tuple, list[dict[str, Any]]] = {}
    for row in rows:
        keys = ("image", "lon", "lat") if row.get("lon") else ("image", "slice", "row", "column")
        others = by_place.setdefault(tuple(str(row.get(key) or "") for key in keys), [])
        filled = {key: cell for key, cell in row.items() if cell not in ("", None)}
        for other in others:
            if all(str(other.get(key, cell)) == str(cell) for key, cell in filled.items()):
                other |= filled
                break
        else:
            others.append(filled)
    return [row for others in by_place.values() for row in others]


def _renamed(row: dict[str, Any], field: str) -> dict[str, Any]:
    return {field if key == "class" else key: cell for key, cell in row.items()}
