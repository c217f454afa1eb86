"""The table in `legend.csv`: reading it as it was typed, editing it, and writing it back."""

import csv
import difflib
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from swarmseg.core.errors import InputError
from swarmseg.io.tables import Line, clean_text, column_name, read_sheet, whole_number

EDITABLE = ("name", "colour", "merge_into", "split")
COLUMNS = ("class", *EDITABLE, "written_for")
MOST_PARTS = 32
_OTHER_SPELLINGS = {"color": "colour", "merge": "merge_into", "split_into": "split"}
_FORMULA = "(?=[-=+@])"

# By class: its name, or its cells such as {"name": "water", "colour": "blue", "split": 2}.
Edits = Mapping[int, str | Mapping[str, Any]]


class Row(NamedTuple):
    """One class. An empty name or colour stands for the model's own."""

    number: int
    name: str = ""
    colour: str = ""  # "#rrggbb"
    merge_into: str = ""
    split: int = 1  # 0 if the file has no such column
    written_for: str = ""
    own: Sequence[str] = ()  # the cells in the user's own columns
    place: str = "legend.csv"  # the file and the line, for messages
    # The rest is not in the file. A cell that differs from its default was typed by the user.
    default_name: str = ""
    default_colour: str = ""
    default_merge: str = ""
    whole: Sequence[str] = ()  # `name` and `merge_into` as they were when the class was split

    @property
    def is_named(self) -> bool:
        return bool(self.name or self.merge_into)

    @property
    def is_typed(self) -> bool:
        """Whether the user has named or merged the class."""
        is_default = (self.name, self.merge_into) == (self.default_name, self.default_merge)
        return self.is_named and not is_default

    @property
    def typed_colour(self) -> str:
        return "" if self.colour == self.default_colour else self.colour

    def named(self, name: str, merge_into: str) -> "Row":
        """Give the class a name and a merge that are not the user's."""
        row = self._replace(name=name, merge_into=merge_into)
        return row._replace(default_name=name, default_merge=merge_into)

    def coloured(self, colour: str) -> "Row":
        """Give the class a colour, unless the user has chosen one."""
        return self._replace(colour=self.typed_colour or colour, default_colour=colour)

    def following(self, last: "Row") -> "Row":
        """Add what is known of the row's last version and cannot be read from the file."""
        is_renamed = (self.name, self.merge_into) != (last.name, last.merge_into)
        return self._replace(
            default_name=last.default_name,
            default_colour=last.default_colour,
            default_merge=last.default_merge,
            whole=() if is_renamed and self.split != last.split else last.whole,
        )

    def edited(self, cells: Mapping[str, Any]) -> "Row":
        """Type these cells of the `EDITABLE` columns into the row."""
        typed: dict[str, Any] = {column: clean_text(str(text)) for column, text in cells.items()}
        if unknown := sorted(typed.keys() - set(EDITABLE)):
            raise InputError(f"A legend has {', '.join(EDITABLE)}, but no `{unknown[0]}`.")
        if typed.get("name") == plain_name(self.number):
            typed["name"] = ""
        if typed.get("colour"):
            typed["colour"] = self._colour(typed["colour"])
        if "split" in typed:
            typed["split"] = self._n_parts(typed["split"])
        return self._replace(**typed)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}.")

    def _n_parts(self, cell: str) -> int:
        n_parts = whole_number(cell or "1")
        if n_parts is None or n_parts > MOST_PARTS:
            raise self.error(
                f"`split` is {cell!r}, but must be empty or a number of classes "
                f"from 2 to {MOST_PARTS}"
            )
        return max(n_parts, 1)

    def _colour(self, cell: str) -> str:
        if match := re.fullmatch(r"#?([0-9a-f]{6})", cell.lower()):
            return f"#{match[1]}"
        from PIL import ImageColor

        try:
            return f"#{bytes(ImageColor.getrgb(cell.replace(' ', ''))[:3]).hex()}"
        except ValueError:
            raise self.error(f"`colour` is {cell!r}; write it like #1f78b4 or darkgreen") from None


@dataclass(frozen=True)
class Table:
    rows: dict[int, Row] = field(default_factory=dict)
    own_columns: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    delimiter: str = ","
    encoding: str = "utf-8"  # with the byte order mark if it had one: Excel needs that for accents

    @classmethod
    def read(cls, path: Path) -> "Table":
        """A missing file is an empty table. An InputError names the line of a mistake."""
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
            row = _parse_row(line, names)._replace(own=[line.cells[index] for index in own])
            if rows.setdefault(row.number, row) is not row:
                raise row.error(f"class {row.number} already has a row")
        own_columns = [sheet.header.cells[index] for index in own]
        encoding = "utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"
        return cls(rows, own_columns, sheet.titles, sheet.delimiter, encoding)

    def as_csv(self) -> bytes:
        text = io.StringIO()
        text.writelines(f"{title}\r\n" for title in self.titles)
        writer = csv.writer(text, delimiter=self.delimiter)
        writer.writerow([*COLUMNS, *self.own_columns])
        for _, row in sorted(self.rows.items()):
            name = re.sub(f"^{_FORMULA}", "./", row.name or plain_name(row.number))
            split = row.split if row.split > 1 else ""
            own = row.own or [""] * len(self.own_columns)
            cells = [row.number, name, row.colour, row.merge_into, split, row.written_for]
            writer.writerow([*cells, *own])
        return text.getvalue().encode(self.encoding)

    def with_rows(self, rows: Iterable[Row]) -> "Table":
        """Add these rows, each in place of any that has its number."""
        return replace(self, rows=self.rows | {row.number: row for row in rows})

    def edited(self, edits: Edits) -> "Table":
        rows = []
        for number, cells in edits.items():
            if number not in self.rows:
                raise InputError(f"There is no class {number}; the last is {max(self.rows)}.")
            row = self.rows[number]._replace(place=f"Class {number}")
            cells = cells if isinstance(cells, Mapping) else {"name": cells}
            rows.append(row.edited(cells).following(row))
        return self.with_rows(rows).with_numbered_merges()

    def with_numbered_merges(self) -> "Table":
        """Turn each `merge_into` into a number, so that it survives a change of name."""
        merged = (row for row in self.rows.values() if row.merge_into)
        table = self.with_rows(row._replace(merge_into=self._target(row)) for row in merged)
        for number in sorted(table.rows):
            table.chain(number)  # refuses a circle
        return table

    def chain(self, number: int) -> list[int]:
        """List a class, the class that it is merged into, and so on."""
        chain = [number]
        while (row := self.rows[chain[-1]]).merge_into:
            if (target := int(row.merge_into)) in chain:
                circle = " into ".join(map(str, [*chain[chain.index(target) :], target]))
                raise row.error(
                    f"the merges go in a circle ({circle}); empty one `merge_into` cell"
                )
            chain.append(target)
        return chain

    def _target(self, row: Row) -> str:
        if (target := whole_number(row.merge_into)) not in self.rows:
            named = [
                each
                for each in self.rows.values()
                if (each.name or plain_name(each.number)).casefold() == row.merge_into.casefold()
            ]
            if len(named) > 1:
                named = [each for each in named if not each.merge_into]
            if len(named) != 1:
                raise row.error(
                    f"`merge_into` is {row.merge_into!r}, but must be empty, a number from 1 to "
                    f"{max(self.rows)} or a name that just one class has"
                )
            target = named[0].number
        return "" if target == row.number else str(target)


def plain_name(number: int) -> str:
    return f"class {number}"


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
    cells = dict(zip(names, line.cells, strict=True))
    if not (number := whole_number(cells["class"])):
        raise line.error(f"`class` is {cells['class']!r}, but must be a whole number from 1")
    row = Row(number, split=0, written_for=cells.get("written_for", "").lower(), place=line.place)
    typed = (column for column in EDITABLE if column in cells)
    return row.edited({column: re.sub(rf"^\./{_FORMULA}", "", cells[column]) for column in typed})
