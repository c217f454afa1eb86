"""Reading a CSV table as people and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from swarmseg.core.errors import InputError

_DELIMITERS = ",;\t|"


class Line(NamedTuple):
    place: str  # the file and the line, for messages
    cells: list[str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}.")


class Sheet(NamedTuple):
    titles: list[str]  # the lines of text above the header
    header: Line
    rows: list[Line]  # those that are not empty, each as long as the header
    delimiter: str


def read_sheet(path: Path, is_header: Callable[[list[str]], bool], example: str) -> Sheet:
    """The table below the first line whose `column_name`s satisfy `is_header`."""
    lines = io.StringIO(_read_text(path), newline=None).readlines()
    for index, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            header = next(_records(path, [line.rstrip("\n")], index, delimiter))
            if is_header([column_name(cell) for cell in header.cells]):
                titles = [text.rstrip(f"\n {delimiter}") for text in lines[:index]]
                rows = _records(path, lines[index + 1 :], index + 1, delimiter, len(header.cells))
                return Sheet(
                    [title for title in titles if title and not title.startswith("sep=")],
                    header,
                    [_fitted(row, header) for row in rows if any(row.cells)],
                    delimiter,
                )
    found = next((line.strip()[:80] for line in lines if line.strip()), "")
    raise InputError(f"{path}, line 1: there is no header such as {example}; it begins {found!r}.")


def column_name(cell: str) -> str:
    """`Merge into` as `merge_into`."""
    return re.sub(r"[\W_]+", "_", cell).strip("_").lower()


def clean_text(cell: str) -> str:
    """Remove control characters, which have no place in the XML that names end up in."""
    return re.sub(r"[\s\x00-\x1f\ufffe\uffff]+", " ", unicodedata.normalize("NFC", cell)).strip()


def whole_number(cell: str) -> int | None:
    """Parse a whole number, also as a spreadsheet formats one: `3`, `3.0` or `3,00`."""
    match = re.fullmatch(r"(\d{1,9})([.,]0{1,2})?", cell)
    return int(match[1]) if match else None


def positive_numbers(cells: list[str], column: str) -> list[float]:
    """Parse a column of numbers in any spreadsheet's format: `1234.5`, `1,234.5` or `1.234,5`."""
    bare = [re.sub(r"[\s'\u2019]", "", cell) for cell in cells]
    readings = []
    for group, point in (",.", ".,"):
        form = rf"([1-9]\d{{0,2}}(\{group}\d{{3}})+|\d+)(\{point}\d+)?([eE][-+]?\d\d?)?"
        if all(re.fullmatch(form, cell) for cell in bare):
            readings.append([float(cell.replace(group, "").replace(point, ".")) for cell in bare])
    with_comma = next((cell for cell in cells if "," in cell), None)
    if len(readings) == 2 and with_comma:
        raise InputError(
            f"`{column}` has {with_comma!r}, whose comma may mark thousands or decimals. Save the "
            "column without thousands separators, or with another number of decimals."
        )
    if not readings or not all(readings[0]):
        odd = (cell for cell in cells if not re.fullmatch(r"[\d\s'.,]*[1-9][\d\s'.,]*", cell))
        raise InputError(
            f"`{column}` has {next(odd, with_comma or cells[0])!r}, but every row needs a number "
            "above 0 there, all in one format."
        )
    return readings[0]


def _read_text(path: Path) -> str:
    if path.suffix.lower() == ".xlsx":
        from swarmseg.io.vectors import sheet_as_csv

        return sheet_as_csv(path)
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8; save it as CSV UTF-8.") from None


def _records(
    path: Path, lines: list[str], n_skipped: int, delimiter: str, width: int = 0
) -> Iterator[Line]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    while reader.line_num < len(lines):
        start = reader.line_num
        line = Line(f"{path}, line {n_skipped + start + 1}", [])
        try:
            cells = next(reader)
        except csv.Error as error:
            raise line.error(str(error)) from None
        # A second stray quote closes the first. The lines of a real note do not look like rows.
        joined = lines[start : reader.line_num]
        n_rows = sum(text.count(delimiter) >= max(width - 1, 1) for text in joined)
        if "\n" in "".join(cells) and (n_rows > 1 or "".join(joined).count('"') % 2):
            raise line.error('a " is not closed, so the rows below it are taken for one cell')
        yield line._replace(cells=[clean_text(cell) for cell in cells])


def _fitted(row: Line, header: Line) -> Line:
    width = len(header.cells)
    if any(row.cells[width:]):
        raise row.error("there are more cells than columns; put a cell with a comma in quotes")
    return row._replace(cells=[*row.cells, *[""] * width][:width])
