"""From a fitted model and its legend's table to the classes that a map has."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.progress import say
from swarmseg.maps.legend.classes import Legend, is_edited, load_table
from swarmseg.maps.legend.table import Table, write_beside_a_legend
from swarmseg.model.model import Model
from swarmseg.model.splitting import unsplit

if TYPE_CHECKING:
    from swarmseg.io.vectors import Shapes
    from swarmseg.maps.legend.splitting import Images
    from swarmseg.settings import Settings

MODEL, LEGEND = "model.json", "legend.csv"
# Beside a legend: where the points lie that named it, so that they never grade a map of it.
NAMED_BY = "legend.points.json"
# By class: its name, or its cells such as {"name": "water", "colour": "blue", "split": 2}.
Edits = Mapping[int, str | Mapping[str, Any]]


@dataclass
class Named:
    model: Model  # with the table's splits
    table: Table
    named_by: "Shapes | None" = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # what changes a result

    @property
    def legend(self) -> Legend:
        return Legend.of(self.table, self.model.colours)

    def save(self, folder: Path) -> None:
        """Write the model and its legend, and keep what was named there before."""
        if is_edited(folder / LEGEND) and not self._is_in(folder / LEGEND):
            keep_named_model(folder)
        self.model.save(folder / MODEL)
        self.save_legend(folder / LEGEND)

    def _is_in(self, path: Path) -> bool:
        try:
            return self.table.equals(load_table(path, self.model))
        except InputError:
            return False

    def save_legend(self, path: Path) -> None:
        """A table that would read the same is left as it was typed."""
        if not path.exists() or not self.table.equals(Table.read(path)):
            self.table.save(path)
        beside = path.with_name(NAMED_BY)
        if self.named_by:
            shapes = [shape.wkt for shape in self.named_by.geometries]
            content = json.dumps({"crs": self.named_by.crs, "shapes": shapes})
            if not beside.exists() or beside.read_bytes() != content.encode():
                write_beside_a_legend(beside, content)
        else:
            beside.unlink(missing_ok=True)


def complete(
    start: Named,
    images: "Images",
    settings: "Settings",
    earlier: Sequence[Model] = (),
) -> Named:
    """Apply the setting `points` and the table's splits. Only for those are the images read."""
    model, table, named_by, notes = start.model, start.table, start.named_by, list(start.notes)
    fitted = unsplit(model)

    if settings.points:
        from swarmseg.io.field_data import read_field_data
        from swarmseg.maps.legend import field_points
        from swarmseg.maps.legend.voting import as_mixture

        data = read_field_data(settings.points, settings.class_field)
        seen = field_points.Observations.of(data, (space for _, space in images()))
        mixture = as_mixture(fitted.classifier, (space for _, space in images()))
        info = next(iter(images()))[0].info
        table, findings = field_points.name_by_points(table, fitted, seen, mixture, info)
        named_by, notes = data.shapes, notes + findings
    if model is not fitted or any(row.split > 1 or row.cut_from for row in table.rows):
        from swarmseg.maps.legend.splitting import split_classes

        model, table = split_classes(model, table, images, earlier)
        if settings.points:
            table = field_points.name_parts(table, model, seen)
        cuts = []
        for row in (row for row in table.rows if row.split > 1):
            parts = [each.number for each in table.rows if each.cut_from[:1] == (row.number,)]
            cuts.append(f"Class {row.number} is split into {_and([row.number, *parts])}.")
        notes += [" ".join(cuts)] if cuts else []
    Legend.of(table, model.colours)  # a mistake is found before anything is written
    return Named(model, table, named_by if any(row.is_named for row in table.rows) else None, notes)


def keep_named_model(folder: Path) -> Path:
    """Move a model and its legend into a new folder inside theirs, which is returned."""
    kept = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
    kept.mkdir()
    for name in (MODEL, LEGEND):
        if (folder / name).exists():
            (folder / name).rename(kept / name)
    if (folder / NAMED_BY).exists():  # names that follow a refit still come from those points
        shutil.copyfile(folder / NAMED_BY, kept / NAMED_BY)
    say(f"The classes have changed. The earlier model and its names are kept in {kept}.")
    return kept


def read_named_by(legend_path: Path) -> "Shapes | None":
    path = legend_path.with_name(NAMED_BY)
    if not path.exists():
        return None
    import shapely

    from swarmseg.io.vectors import Shapes

    try:
        stored = json.loads(path.read_bytes())
        return Shapes(path.name, shapely.from_wkt(np.array(stored["shapes"])), {}, stored["crs"])
    except (KeyError, TypeError, ValueError, shapely.GEOSException):
        raise InputError(f"{path} is damaged. Delete it, and give `points` again.") from None


def _and(numbers: list[int]) -> str:
    return f"{', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"
