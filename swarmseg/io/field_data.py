"""Points and polygons that each have a class: what `points` and `truth` name."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from swarmseg.core.errors import InputError, listed
from swarmseg.io.tables import Line, clean_text, column_name, read_sheet, whole_number
from swarmseg.io.vectors import DEGREES, Shapes, read_shapes

# In order of preference: a table may have degrees beside the metres of some grid.
_AXES = (
    ("lon", "long", "lng", "longitude", "x", "easting"),
    ("lat", "latitude", "y", "northing"),
)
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


def read_field_data(path: str | Path, class_field: str) -> FieldData:
    """Read a CSV file in degrees, or any vector file. Features without a class are left out."""
    is_table = Path(path).suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")
    shapes = _read_table(Path(path)) if is_table else read_shapes(path)
    cells = [_class_name(cell) for cell in shapes.column(class_field, "class_field")]
    has_class = np.array([cell.lower() not in _NO_VALUE for cell in cells], bool)
    has_place = ~shapely.is_empty(shapes.geometries)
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
    spellings: dict[str, str] = {}
    for name, _ in Counter(cells[index] for index in kept).most_common():
        spellings.setdefault(name.casefold(), name)
    order = sorted(spellings, key=lambda key: (whole_number(key) or 0, key))
    indices = {key: index for index, key in enumerate(order)}
    attributes = {key: [column[i] for i in kept] for key, column in shapes.attributes.items()}
    return FieldData(
        replace(shapes, geometries=shapes.geometries[kept], attributes=attributes),
        [spellings[key] for key in order],
        np.array([indices[cells[index].casefold()] for index in kept]),
        notes,
    )


def _class_name(cell: str) -> str:
    text = clean_text(cell)
    return text if (number := whole_number(text)) is None else str(number)


def _read_table(path: Path) -> Shapes:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    sheet = read_sheet(path, lambda names: len(_axes(names)) == 2, "lon,lat,class")
    header = sheet.header.cells
    if twice := [name for name, n in Counter(map(str.lower, header)).items() if name and n > 1]:
        raise sheet.header.error(f"two columns are called {listed(twice)}")
    axes = _axes([column_name(cell) for cell in header])
    points = np.full(len(sheet.rows), shapely.Point())
    for index, row in enumerate(sheet.rows):
        if any(row.cells[column].lower() not in _NO_VALUE for column in axes):
            points[index] = shapely.Point(
                _degrees(row, header[axes[0]], row.cells[axes[0]], "ew"),
                _degrees(row, header[axes[1]], row.cells[axes[1]], "ns"),
            )
    columns = {name: [row.cells[i] for row in sheet.rows] for i, name in enumerate(header) if name}
    return Shapes(path.name, points, columns, DEGREES)


def _axes(names: list[str]) -> list[int]:
    """The columns of longitude and of latitude, as far as they are there."""
    bare = [_UNIT.sub("", name) for name in names]
    found = ([bare.index(name) for name in axis if name in bare] for axis in _AXES)
    return [columns[0] for columns in found if columns]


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
