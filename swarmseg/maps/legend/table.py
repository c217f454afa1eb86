"""`legend.csv` as it was typed: reading it, and writing it back with the user's own columns.

The column `written_for` holds a code in up to three parts. The first stands for the model, so
that names are never put on another model's classes. The second stands for the row as swarmseg
wrote it, which tells it from one that a person has changed. The third, in a row that a split
added, lists the classes that it was cut from.
"""

import csv
import difflib
import hashlib
import io
import re
import uuid
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from swarmseg.core.errors import InputError
from swarmseg.core.files import replacing
from swarmseg.io.tables import Line, clean_text, column_name, read_sheet, whole_number

EDITABLE = ("name", "colour", "merge_into", "split")
COLUMNS = ("class", *EDITABLE, "written_for")
MOST_PARTS = 32
_OTHER_SPELLINGS = {"color": "colour", "merge": "merge_into", "split_into": "split"}
_FORMULA = "(?=[-=+@])"


class Row(NamedTuple):
    """One class. Empty cells and missing columns are empty text."""

    number: int
    name: str = ""
    colour: str = ""  # "#rrggbb"
    merge_into: str = ""  # a number or a name
    split: int = 1
    model: str = ""  # the parts of `written_for`, as are the next two
    seal: str = ""
    cut_from: tuple[int, ...] = ()
    own: tuple[str, ...] = ()  # the cells in the user's own columns
    place: str = "legend.csv"  # the file and the line, for messages

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}.")

    def sealed(self) -> "Row":
        """Marked as swarmseg's own writing."""
        return self._replace(
            seal=letters(f"{self.name}\n{self.merge_into}")[:4] + letters(self.colour)[:4]
        )

    def named(self, name: str, merge_into: str) -> "Row":
        """By swarmseg. A colour that a person chose is still known to be theirs."""
        row = self._replace(name=name, merge_into=merge_into)
        return row._replace(seal=row.sealed().seal[:4] + self.seal[4:])

    def moved(self, merge_into: str) -> "Row":
        """For a person: whatever they type in it from now on is theirs."""
        return self._replace(merge_into=merge_into, seal=letters("")[:4] + self.seal[4:])

    def coloured(self, colour: str) -> "Row":
        """By swarmseg, unless a person has chosen one."""
        if self.colour and self.seal[4:] != self.sealed().seal[4:]:
            return self
        row = self._replace(colour=colour)
        return row._replace(seal=self.seal[:4] + row.sealed().seal[4:])

    @property
    def is_named(self) -> bool:
        return self.name not in ("", plain_name(self.number)) or bool(self.merge_into)

    @property
    def is_sealed(self) -> bool:
        return self.seal == self.sealed().seal

    @property
    def is_typed(self) -> bool:
        """Whether a person has named or merged it."""
        return self.is_named and self.seal[:4] != self.sealed().seal[:4]

    def edited(self, cells: dict[str, str]) -> "Row":
        """With these cells of the `EDITABLE` columns, as a person would type them."""
        typed = {column: clean_text(str(text)) for column, text in cells.items()}
        row = self._replace(
            name=typed.get("name", self.name), merge_into=typed.get("merge_into", self.merge_into)
        )
        if "colour" in typed:
            row = row._replace(colour=typed["colour"] and self._colour(typed["colour"]))
        if "split" in typed:
            parts = whole_number(typed["split"] or "1")
            if parts is None or parts > MOST_PARTS:
                raise self.error(
                    f"`split` is {typed['split']!r}, but must be empty or a number of classes "
                    f"from 2 to {MOST_PARTS}"
                )
            row = row._replace(split=max(parts, 1))
        return row

    def _colour(self, cell: str) -> str:
        if match := re.fullmatch(r"#?([0-9a-f]{6})", cell.lower()):
            return f"#{match[1]}"
        from PIL import ImageColor

        try:
            return f"#{bytes(ImageColor.getrgb(cell.replace(' ', ''))[:3]).hex()}"
        except ValueError:
            raise self.error(f"`colour` is {cell!r}; write it like #1f78b4 or darkgreen") from None


@dataclass
class Table:
    rows: list[Row] = field(default_factory=list)
    own_columns: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    delimiter: str = ","
    encoding: str = "utf-8"  # with the byte order mark if it had one: Excel needs that for accents

    @classmethod
    def read(cls, path: Path) -> "Table":
        """Empty if there is no file. An InputError names the line of anything that is wrong."""
        content = path.read_bytes() if path.exists() else b""
        if not content.removeprefix(BOM_UTF8).strip():
            return cls()
        sheet = read_sheet(path, lambda names: "class" in names, ",".join(COLUMNS))
        names = [_OTHER_SPELLINGS.get(name, name) for name in map(column_name, sheet.header.cells)]
        _check_header(sheet.header, names)
        own = [
            index
            for index, name in enumerate(names)
            if name not in COLUMNS and (name or any(line.cells[index] for line in sheet.rows))
        ]
        rows: dict[int, Row] = {}
        for line in sheet.rows:
            row = _parse_row(line, names)._replace(own=tuple(line.cells[index] for index in own))
            if rows.setdefault(row.number, row) is not row:
                raise row.error(f"class {row.number} already has a row")
        own_columns = [sheet.header.cells[index] for index in own]
        encoding = "utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"
        return cls(list(rows.values()), own_columns, sheet.titles, sheet.delimiter, encoding)

    def save(self, path: Path) -> None:
        text = io.StringIO()
        text.writelines(f"{title}\r\n" for title in self.titles)
        writer = csv.writer(text, delimiter=self.delimiter)
        writer.writerows([[*COLUMNS, *self.own_columns], *map(_cells, self.rows)])
        write_beside_a_legend(path, text.getvalue(), self.encoding)

    def equals(self, other: "Table") -> bool:
        first, second = ([_cells(row) for row in sorted(each.rows)] for each in (self, other))
        return first == second

    @property
    def is_plain(self) -> bool:
        """Whether it holds nothing that would be missed: no name, and nothing a person typed."""
        rows = sorted(self.rows)
        # Tables without the column `split` have one seal, for all their colours.
        whole = letters(" ".join(row.colour for row in rows))
        return not self.titles and all(
            (row.is_sealed or row.seal == whole)
            and not (row.is_named or row.split > 1 or any(row.own))
            for row in rows
        )


def write_beside_a_legend(path: Path, text: str, encoding: str = "utf-8") -> None:
    # Jobs that share a model may all get here at once, so each writes under a name of its own.
    private = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    with replacing(private) as partial:
        partial.write_bytes(text.encode(encoding))
    private.replace(path)


def plain_name(number: int) -> str:
    return f"class {number}"


def letters(content: str | bytes) -> str:
    """A digest in consonants, which no spreadsheet takes for a number, a date or a typing error."""
    digits = hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()
    return digits[:8].translate(str.maketrans("0123456789abcdef", "bcdfghjklmnpqrst"))


def _check_header(header: Line, names: list[str]) -> None:
    """A misspelt column must not be passed over as one of the user's own."""
    missing = [name for name in COLUMNS if name not in names]
    for name in names:
        if name in COLUMNS and names.count(name) > 1:
            raise header.error(f"two columns are called `{name}`")
        for close in difflib.get_close_matches(name, missing, 1, 0.55):
            # Many tables lack `split`, and have a column such as `site` or `plot`.
            is_slip = close != "split" or difflib.get_close_matches(name, [close], 1, 0.8)
            if name not in COLUMNS and is_slip:
                raise header.error(f"there is a column `{name}`, but none called `{close}`")


def _parse_row(line: Line, names: list[str]) -> Row:
    cell = dict.fromkeys(COLUMNS, "") | dict(zip(names, line.cells, strict=True))
    number = whole_number(cell["class"])
    if not number:
        raise line.error(f"`class` is {cell['class']!r}, but must be a whole number from 1")
    model, seal, sources, *_ = f"{cell['written_for'].lower()}--".split("-")
    cut_from = tuple(map(int, re.findall(r"\d{1,5}", sources)))
    row = Row(number, model=model, seal=seal, cut_from=cut_from, place=line.place)
    return row.edited({column: re.sub(rf"^\./{_FORMULA}", "", cell[column]) for column in EDITABLE})


def _cells(row: Row) -> list[int | str]:
    name, merge_into = (re.sub(f"^{_FORMULA}", "./", text) for text in (row.name, row.merge_into))
    code = "-".join([row.model, row.seal, "+".join(map(str, row.cut_from))]).rstrip("-")
    split = row.split if row.split > 1 else ""
    return [row.number, name, row.colour, merge_into, split, code, *row.own]
