"""A model with its legend, and their files in a folder.

`legend.csv` is the user's to edit. A record beside it holds the table as it was last
written, with its model. The record tells typed cells from defaults, and supplies the earlier legend
once the user has overwritten that. Without it, every name in the table counts as typed.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.files import read_json
from swarmseg.core.progress import say
from swarmseg.maps.legend.classes import Legend
from swarmseg.maps.legend.table import Row, Table, plain_name
from swarmseg.model.classifiers.split import splits_of
from swarmseg.model.model import Model
from swarmseg.model.splitting import unsplit

if TYPE_CHECKING:
    from swarmseg.io.vectors import Shapes

MODEL, LEGEND, RECORD = "model.json", "legend.csv", "legend.record.json"
# Where the labels lie that gave the classes, so that they never grade a map of it.
NAMED_BY = "legend.points.json"


@dataclass
class Named:
    model: Model
    table: Table  # with a row for each of the model's classes
    named_by: "Shapes | None" = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # what changes a result
    source: list[str] = field(default_factory=list)  # the applied model's code and `entries`

    @classmethod
    def plain(cls, model: Model) -> "Named":
        parts = {
            split.members[0]: len(split.parts.centres) for split in splits_of(model.classifier)
        }
        names, numbers = model.taught_names, model.classifier.numbers.tolist()
        rows = (Row(n, split=parts.get(n, 1)).named(names.get(n, ""), "") for n in numbers)
        return cls(model, Table().with_rows(rows))

    @property
    def legend(self) -> Legend:
        return Legend.of(self.table, self.model.colours)

    @property
    def entries(self) -> set[str]:
        """The titles and cells that a user would miss, in a form that can be compared."""
        code, entries = model_code(self.model), set(self.table.titles)
        taught = self.model.taught_names
        for row in self.table.rows.values():
            name = "" if row.name == taught.get(row.number) else row.name
            cells = name, row.typed_colour, row.merge_into, row.split - 1, *row.own
            entries |= {f"{code} {row.number} {i} {cell}" for i, cell in enumerate(cells) if cell}
        return entries

    def save(self, folder: Path) -> None:
        """Write the model and its legend. One whose entries they lack is first set aside."""
        last = read_record(folder)
        spare = self.entries | set(last.source if last and self.source else ())
        on_disk = _entries_in(folder, self.model)
        if last and last.entries - spare - on_disk:
            last.keep_as_earlier(folder)
        if on_disk - spare:
            _set_aside(folder)
        self.write_legend(folder)
        self.model.save(folder / MODEL)

    def keep_as_earlier(self, folder: Path) -> None:
        kept = _earlier_folder(folder)
        self.write_legend(kept)
        _write_json(kept / MODEL, self.model.as_json())

    def write_table(self, path: Path) -> None:
        """Write the table alone. A file that already says the same is left as it was typed."""
        code, colours = model_code(self.model), dict(enumerate(self.model.colours, 1))
        content = self.table.with_rows(
            row._replace(colour=row.colour or colours.get(number, ""), written_for=code)
            for number, row in self.table.rows.items()
        ).as_csv()
        with suppress(InputError):
            if Table.read(path).as_csv() == content:
                return
        _write(path, content)

    def write_legend(self, folder: Path) -> None:
        self.write_table(folder / LEGEND)
        rows = [row._replace(place=LEGEND)._asdict() for row in self.table.rows.values()]
        table = asdict(replace(self.table, rows={})) | {"rows": rows}
        record = {"model": self.model.as_json(), "table": table, "source": self.source}
        _write_json(folder / RECORD, record)
        if self.named_by:
            shapes = [shape.wkt for shape in self.named_by.geometries]
            stored = {"crs": self.named_by.crs, "shapes": shapes}
            if "image" in self.named_by.attributes:  # they are in the pixels of these
                stored["images"] = self.named_by.attributes["image"]
            _write_json(folder / NAMED_BY, stored)
        else:
            (folder / NAMED_BY).unlink(missing_ok=True)


def read_named(folder: Path, fallback: Model, *likely: Model) -> Named:
    """Read a folder's legend with the model that it was written for.

    A table without codes is for the first of: a `likely` model, the folder's own, and `fallback`.
    """
    table, last = Table.read(folder / LEGEND), read_record(folder)
    codes = {row.written_for.partition("-")[0] for row in table.rows.values()} - {""}
    if not table.rows:
        return Named.plain(fallback)
    models = chain(likely, _models(folder, last, fallback))
    model = next((each for each in models if codes <= {model_code(each)}), None)
    if not model:
        if any(row.is_named or row.split > 1 or any(row.own) for row in table.rows.values()):
            raise InputError(
                f"{folder / LEGEND} was edited for other classes: the model has changed since. "
                "Rename or delete the file to get a new table. Or, if its rows still fit, empty "
                "its `written_for` column."
            )
        return replace(Named.plain(fallback), notes=[f"{LEGEND} was for another model."])
    if last and model_code(last.model) != model_code(model):
        last = None
    table = _completed(table, model)
    if last:
        known = table.rows.keys() & last.table.rows
        table = table.with_rows(table.rows[n].following(last.table.rows[n]) for n in known)
    return Named(model, table, _read_points(folder / NAMED_BY), source=last.source if last else [])


def legend_files(folder: Path) -> list[Path]:
    """The files whose change means that publishing and labelling must be redone."""
    return [folder / LEGEND, folder / RECORD, folder / NAMED_BY]


def is_edited(folder: Path) -> bool:
    """Whether a folder's legend holds anything that a user would miss."""
    model = next(_models(folder, read_record(folder)), None)
    return bool(_entries_in(folder, model)) if model else (folder / LEGEND).exists()


def retire_legend(folder: Path) -> bool:
    """Remove a legend that is no longer used. Return whether it was edited, and so is kept."""
    if was_edited := is_edited(folder):
        _set_aside(folder)
    for path in legend_files(folder):
        path.unlink(missing_ok=True)
    return was_edited


def _set_aside(folder: Path) -> None:
    """Move a folder's model into a new folder inside it, with a copy of its legend."""
    kept = _earlier_folder(folder)
    for path in filter(Path.exists, [*legend_files(folder), folder / MODEL]):
        shutil.copyfile(path, kept / path.name)
    if (last := read_record(folder)) and not (kept / MODEL).exists():
        _write_json(kept / MODEL, last.model.as_json())
    (folder / MODEL).unlink(missing_ok=True)


def model_code(model: Model) -> str:
    """Identify a fit, coarsely enough to ignore the rounding in which types of CPU differ.

    A taught model is known by its classes, so its legend holds while labels are added.
    """
    if model.is_taught:
        return _letters(json.dumps(model.taught_names).encode())
    fractions, exponents = np.frexp(unsplit(model).centres.astype(np.float32))
    return _letters(np.stack([np.rint(fractions * 1024), exponents]).astype("<i4").tobytes())


def _letters(content: bytes) -> str:
    """A digest in consonants, which no spreadsheet takes for a number, a date or a typing error."""
    digits = hashlib.sha256(content).hexdigest()
    return digits[:8].translate(str.maketrans("0123456789abcdef", "bcdfghjklmnpqrst"))


def _completed(table: Table, model: Model) -> Table:
    """Give each class a row, and empty the colours that are the model's own."""
    has_splits = any(row.split for row in table.rows.values())
    rows = {number: _migrated(row) for number, row in table.rows.items()}
    plain_rows = Named.plain(model).table.rows
    for number in sorted(rows.keys() - plain_rows.keys()):
        if number < len(model.centres):
            raise rows[number].error(f"there is no class {number}")
    for number, plain in plain_rows.items():
        row = rows.get(number, Row(number))
        if plain.name:
            row = row._replace(name=row.name or plain.name, default_name=plain.name)
        colour = "" if row.colour == model.colours[number - 1] else row.colour
        rows[number] = row._replace(colour=colour, split=row.split if has_splits else plain.split)
    complete = (row._replace(split=row.split or 1) for row in rows.values())
    return table.with_rows(complete).with_numbered_merges()


def _migrated(row: Row) -> Row:
    """Recover the defaults of version 0.2, which put their checksums after the model's code."""
    checksums = row.written_for.partition("-")[2]
    naming = f"{row.name or plain_name(row.number)}\n{row.merge_into}"
    if checksums[:4] == _letters(naming.encode())[:4]:
        row = row.named(row.name, row.merge_into)
    if checksums[4:8] == _letters(row.colour.encode())[:4]:
        row = row._replace(default_colour=row.colour)
    return row


def _models(folder: Path, last: Named | None, *others: Model) -> Iterator[Model]:
    """Yield the models that a folder's legend may be for, the likeliest first."""
    with suppress(InputError):
        yield Model.load(folder / MODEL)
    yield from [last.model, *others] if last else others
    for path in sorted(folder.glob(f"earlier-*/{MODEL}")):
        with suppress(InputError):
            yield Model.load(path)


def _entries_in(folder: Path, fallback: Model) -> set[str]:
    """A legend that cannot be used gets an entry that no other has, so that it is kept."""
    try:
        named = read_named(folder, fallback)
    except InputError as error:
        return {str(error)}
    return {*named.notes, *named.entries} if (folder / LEGEND).exists() else set()


def _earlier_folder(folder: Path) -> Path:
    kept = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
    kept.mkdir()
    say(f"The earlier legend and its model are kept in {kept}.")
    return kept


def read_record(folder: Path) -> Named | None:
    with suppress(OSError, KeyError, TypeError, ValueError):  # the legend works without it
        record = read_json(folder / RECORD)
        rows = (Row(**row) for row in record["table"].pop("rows"))
        model, table = Model.from_json(record["model"]), Table(**record["table"]).with_rows(rows)
        return Named(model, table, source=record["source"])
    return None


def _read_points(path: Path) -> "Shapes | None":
    if not path.exists():
        return None
    import shapely

    from swarmseg.io.field_data import PixelShapes
    from swarmseg.io.vectors import Shapes

    try:
        stored = read_json(path)
        geometries = shapely.from_wkt(np.array(stored["shapes"], object))
        if "images" in stored:
            return PixelShapes(path.name, geometries, {"image": stored["images"]}, None)
        return Shapes(path.name, geometries, {}, stored["crs"])
    except (KeyError, TypeError, ValueError, shapely.GEOSException):
        raise InputError(f"{path} is damaged. Delete it, and give `points` again.") from None


def _write_json(path: Path, content: object) -> None:
    _write(path, json.dumps(content).encode())


def _write(path: Path, content: bytes) -> None:
    """Replace a file at once. It is not recorded as an output, so no run ever discards it."""
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".partial.{path.name}")
        partial.write_bytes(content)
        partial.replace(path)
