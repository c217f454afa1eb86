"""Points and polygons that each have a class: what `points` and `truth` name."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from swarmseg.core.errors import InputError, listed
from swarmseg.core.transitions import UNCHANGED, transition_name
from swarmseg.io.tables import Line, clean_text, column_name, read_sheet, whole_number
from swarmseg.io.vectors import DEGREES, OffImageError, Shapes, read_shapes

# In order of preference: a table may have degrees beside the metres of some grid.
_AXES = (
    ("lon", "long", "lng", "longitude", "x", "easting"),
    ("lat", "latitude", "y", "northing"),
)
_PIXEL_AXES = ("column", "col"), ("row",)
_UNIT = re.compile(r"_(dd|deg|degrees|wgs_?84|[en])$")
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "-", "?")
_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_SEXAGESIMAL = re.compile(
    rf"([nsew]?) ?([-+]?){_NUMBER}(?: ?[°º] ?(?:{_NUMBER} ?['\u2032\u2019] ?"
    rf"(?:{_NUMBER} ?(?:\"|''|\u2033|\u201d))?)?)? ?([nsew]?)"
)


@dataclass(frozen=True)
class FieldData:
    shapes: Shapes
    names: list[str]  # of the classes, each once
    classes: np.ndarray  # (n,) indices into `names`
    notes: list[str]
    passed_over: float = 0  # the share of entries without a class, up to the last that has one


@dataclass(frozen=True)
class PixelShapes(Shapes):
    """Shapes with x in columns and y in rows. An attribute `slice` moves each to that slice."""

    def in_pixels(self, info: Any) -> np.ndarray:
        placed = self.geometries.copy()
        if any(cells := optional_column(self, "slice")):
            xy, owners = shapely.get_coordinates(placed, return_index=True)
            slices = np.array([whole_number(cell or "0") for cell in cells], float)[owners]
            is_inside = (xy[:, 1] >= 0) & (xy[:, 1] < info.slice_height) & ~np.isnan(slices)
            xy[:, 1] = np.where(is_inside, xy[:, 1] + slices * info.slice_height, -1)
            placed = shapely.set_coordinates(placed, xy)
        is_inside = shapely.contains(shapely.box(0, 0, info.width, info.height), placed)
        if not is_inside.any():
            slices = f", in each of {info.depth} slices" * (info.depth > 1)
            raise OffImageError(
                f"{self.name} lies outside the image, which has {info.slice_height} rows and "
                f"{info.width} columns{slices}. They count from 0."
            )
        return np.where(is_inside, placed, np.full(1, shapely.Point()))


def read_entries(path: str | Path) -> Shapes:
    """Read a table in degrees or in pixels, or any vector file."""
    is_table = Path(path).suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")
    return _with_transitions(_read_table(Path(path)) if is_table else read_shapes(path))


def _with_transitions(shapes: Shapes) -> Shapes:
    """Make the class of an entry that has none from its columns `before` and `after`."""
    keys = {key.strip().casefold(): key for key in shapes.attributes}
    if not {"before", "after"} <= keys.keys():
        return shapes
    dates = (map(_class_name, shapes.attributes[keys[date]]) for date in ("before", "after"))
    made = [
        "" if {first.lower(), second.lower()} & {*_NO_VALUE} else transition_name(first, second)
        for first, second in zip(*dates, strict=True)
    ]
    given = shapes.attributes.get(key := keys.get("class", "class"), made)
    cells = [own.strip() or other for own, other in zip(given, made, strict=True)]
    return replace(shapes, attributes=shapes.attributes | {key: cells})


def read_field_data(path: str | Path, class_field: str, image: str = "") -> FieldData:
    """Read the entries of a file that have both a place and a class.

    Rows and columns are left out if a column `image` says that they are in another image.
    """
    shapes = read_entries(path)
    if image and isinstance(shapes, PixelShapes):
        named = (
            sorted([f"/{x or image}", f"/{image}"], key=len)
            for x in optional_column(shapes, "image")
        )
        shapes = subset(shapes, np.flatnonzero([longer.endswith(name) for name, longer in named]))
        if not len(shapes.geometries):
            raise OffImageError(f"The column `image` of {shapes.name} does not name this image.")
    cells = np.array(shapes.column(class_field, "class_field"), object)
    has_class, has_place = index_classes(cells)[1] >= 0, ~shapely.is_empty(shapes.geometries)
    kept = np.flatnonzero(has_class & has_place)
    if not len(kept):
        raise InputError(
            f"Nothing in {shapes.name} has both a place and a class. Fill in `{class_field}`, "
            "or set `class_field`."
        )
    notes = [
        f"{shapes.name} gives no {what} for {(~has).sum():,} of its {len(has):,} entries."
        for what, has in (("class", has_class), ("place", has_place))
        if not has.all()
    ]
    # A sample's `id` is a random order, so it may be given up at any point, and sorted at will.
    ids = [whole_number(cell) or n for n, cell in enumerate(optional_column(shapes, "id"), 1)]
    passed_over = 1 - has_class[np.less_equal(ids, np.take(ids, kept).max())].mean()
    return FieldData(subset(shapes, kept), *index_classes(cells[kept]), notes, passed_over)


def index_classes(cells: Collection[str]) -> tuple[list[str], np.ndarray]:
    """Return the classes' names in order, and each cell's index among them, or -1 if it has none.

    Spellings that differ only in case are one class, which gets the commonest.
    """
    cleaned = {cell: _class_name(cell) for cell, _ in Counter(cells).most_common()}
    spellings: dict[str, str] = {}
    for name in cleaned.values():
        if name.lower() not in _NO_VALUE:
            spellings.setdefault(name.casefold(), name)
    order = sorted(spellings, key=lambda key: (whole_number(key) or 0, key != UNCHANGED, key))
    indices = {key: index for index, key in enumerate(order)}
    of_cell = {cell: indices.get(name.casefold(), -1) for cell, name in cleaned.items()}
    return [spellings[key] for key in order], np.array([of_cell[cell] for cell in cells], int)


def subset(shapes: Shapes, kept: np.ndarray) -> Shapes:
    """Return the shapes with these rising indices."""
    if len(kept) == len(shapes.geometries):
        return shapes
    attributes = {key: [column[i] for i in kept] for key, column in shapes.attributes.items()}
    return replace(shapes, geometries=shapes.geometries[kept], attributes=attributes)


def optional_column(shapes: Shapes, name: str) -> list[str]:
    found = (cells for key, cells in shapes.attributes.items() if column_name(key) == name)
    return next(found, [""] * len(shapes.geometries))


def _class_name(cell: str) -> str:
    text = re.sub(r"^\./(?=[-=+@])", "", clean_text(cell))  # as `write_csv` guards a formula
    return text if (number := whole_number(text)) is None else str(number)


def _read_table(path: Path) -> Shapes:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    sheet = read_sheet(path, lambda names: bool(_axes(names)), "lon,lat,class or row,column,class")
    header = sheet.header.cells
    if twice := [name for name, n in Counter(map(str.lower, header)).items() if name and n > 1]:
        raise sheet.header.error(f"two columns are called {listed(twice)}")
    axes = _axes([column_name(cell) for cell in header])
    placed = {
        kind: [
            index
            for index, row in enumerate(sheet.rows)
            if row.cells[x].lower() not in _NO_VALUE or row.cells[y].lower() not in _NO_VALUE
        ]
        for kind, (x, y) in axes.items()
    }
    kind = max(placed, key=lambda kind: len(placed[kind]))
    (x, y), parse = axes[kind], _degrees if kind is Shapes else _pixel_centre
    places = [
        (parse(row, header[x], row.cells[x], "ew"), parse(row, header[y], row.cells[y], "ns"))
        for row in map(sheet.rows.__getitem__, placed[kind])
    ]
    points = np.full(len(sheet.rows), shapely.Point())
    points[placed[kind]] = shapely.points(np.reshape(places, (-1, 2)))
    columns = {name: [row.cells[i] for row in sheet.rows] for i, name in enumerate(header) if name}
    return kind(path.name, points, columns, DEGREES if kind is Shapes else None)


def _axes(names: list[str]) -> dict[type[Shapes], list[int]]:
    """Find the columns of x and y in degrees, and those in pixels, as far as both are there."""
    bare, pairs = [_UNIT.sub("", name) for name in names], {}
    for kind, spellings in (Shapes, _AXES), (PixelShapes, _PIXEL_AXES):
        found = [[bare.index(name) for name in axis if name in bare] for axis in spellings]
        if all(found):
            pairs[kind] = [columns[0] for columns in found]
    return pairs


def _pixel_centre(row: Line, column: str, cell: str, _sides: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
        raise row.error(f"`{column}` is {cell!r}; write whole pixels, with no mark for thousands")
    if not re.fullmatch(r"(?i)-?\d{1,9}([.,]\d*)?(e[-+]?0?[0-8])?", cell):
        raise row.error(f"`{column}` is {cell!r}, but must be a number of pixels, from 0")
    return round(float(cell.replace(",", "."))) + 0.5


def _degrees(row: Line, column: str, cell: str, sides: str) -> float:
    """Parse an angle such as `-3.5`, `-3,5`, `3.5 W` or `3°30'0"W`."""
    text = cell.lower().replace(",", ".").replace("\u2212", "-")
    if re.fullmatch(rf"[-+]?{_NUMBER}e[-+]?\d\d?", text):
        return float(text)
    if not (match := _SEXAGESIMAL.fullmatch(text)):
        raise row.error(f"`{column}` is {cell!r}, but must be in degrees, such as -3.7038")
    before, sign, *parts, after = match.groups()
    if before + after not in sides:
        raise row.error(f"`{column}` is {cell!r}, so longitude and latitude are swapped")
    size = sum(float(part or 0) / 60**power for power, part in enumerate(parts))
    return -size if sign == "-" or before + after == sides[1] else size
