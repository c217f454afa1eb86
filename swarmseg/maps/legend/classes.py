"""The legend: each class's name and colour, and the merges between classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Labels
from swarmseg.core.tiles import Window
from swarmseg.io.tables import whole_number
from swarmseg.maps.legend.table import EDITABLE, Row, Table, letters, plain_name
from swarmseg.model.classifiers.splitting import splits_of
from swarmseg.model.model import Model
from swarmseg.model.splitting import unsplit


@dataclass(frozen=True)
class Legend:
    """Each list has an entry for every class from 1, also for those that were merged away."""

    names: list[str]  # empty for a class that was merged away
    colours: list[str]  # "#rrggbb"
    targets: list[int]  # the number that a class's pixels get: its own, unless it is merged

    @classmethod
    def plain(cls, colours: Sequence[str]) -> "Legend":
        numbers = list(range(1, len(colours) + 1))
        return cls([plain_name(number) for number in numbers], list(colours), numbers)

    @classmethod
    def of(cls, table: Table, colours: Sequence[str]) -> "Legend":
        """For classes of these colours. A class without a row, or an empty cell, stays plain."""
        plain = cls.plain(colours)
        names, colours = plain.names, plain.colours
        for row in table.rows:
            if row.number > len(names):
                raise row.error(f"there is no class {row.number}; the last is {len(names)}")
            names[row.number - 1] = row.name or names[row.number - 1]
            colours[row.number - 1] = row.colour or colours[row.number - 1]
        targets = [chain[-1] for chain in merge_chains(table, len(names))]
        for index, target in enumerate(targets):
            if target != index + 1:
                names[index], colours[index] = "", colours[target - 1]
        return cls(names, colours, targets)

    @property
    def shown(self) -> list[int]:
        """The classes that the map can hold."""
        return sorted(set(self.targets))

    @property
    def has_merges(self) -> bool:
        return len(self.shown) < len(self.targets)

    def apply(self, labels: Labels) -> Labels:
        return MergedLabels(labels, self.targets) if self.has_merges else labels


class MergedLabels(Labels):
    def __init__(self, labels: Labels, targets: Sequence[int]) -> None:
        self.labels, self.grid, self.n_classes = labels, labels.grid, labels.n_classes
        self.lookup = np.array([0, *targets], self.dtype)

    def read(self, window: Window) -> np.ndarray:
        return self.lookup.take(self.labels.read(window))


def load_legend(path: Path, model: Model) -> Legend:
    return Legend.of(load_table(path, model), model.colours)


def load_table(path: Path, model: Model) -> Table:
    """The model's table: that in the file, unless it is missing or a plain one of another model."""
    table, plain = Table.read(path), plain_table(model)
    codes, code = {row.model for row in table.rows} - {""}, plain.rows[0].model
    if codes == {code}:
        return table
    if table.rows and not codes:  # it was written by hand, and need not know the model's splits
        rows = {row.number: row for row in table.rows}
        for row in (row for row in plain.rows if row.split > 1 or row.cut_from):
            typed = rows.get(row.number, row)
            split = typed.split if typed.split > 1 else row.split
            rows[row.number] = typed._replace(split=split, cut_from=row.cut_from)
        return replace(table, rows=list(rows.values()))
    if not table.is_plain:
        raise InputError(
            f"{path} was edited for other classes: the model has changed since. Rename or delete "
            "the file to get a new table. Or, if its rows still fit, replace "
            f"{min(codes - {code}, default=code)} with {code} in its `written_for` column."
        )
    return plain


def plain_table(model: Model) -> Table:
    code, numbered = model_code(model), enumerate(model.colours, 1)
    rows = [Row(n, plain_name(n), colour, model=code).sealed() for n, colour in numbered]
    for split in splits_of(model.classifier):
        source = split.members[0] - 1
        rows[source] = rows[source]._replace(split=len(split.parts.centres))
        for index in range(len(split.parent.centres), len(split.centres)):
            rows[index] = rows[index]._replace(cut_from=tuple(split.members))
    return Table(rows)


def edit_legend(
    path: Path, edits: Mapping[int, Mapping[str, str]], n_classes: int | None = None
) -> Table:
    """Type these cells, by class and column, into the file. After an InputError it is unchanged."""
    table = edited(Table.read(path), edits, n_classes)
    table.save(path)
    return table


def edited(
    table: Table, edits: Mapping[int, Mapping[str, str]], n_classes: int | None = None
) -> Table:
    """`n_classes` is needed only if the table may lack its last rows."""
    rows = {row.number: row for row in table.rows}
    n_classes = max(n_classes or 0, *rows, 0)
    for number, cells in edits.items():
        if not 1 <= number <= n_classes:
            raise InputError(f"There is no class {number}; the last is {n_classes}.")
        if unknown := sorted(cells.keys() - set(EDITABLE)):
            raise InputError(f"A legend has {', '.join(EDITABLE)}, but no `{unknown[0]}`.")
        row = rows.get(number, Row(number))._replace(place=f"Class {number}")
        rows[number] = row.edited(dict(cells))
    table = replace(table, rows=list(rows.values()))
    merge_chains(table, n_classes)  # refuses a circle
    return table


def is_edited(path: Path) -> bool:
    """Whether the file holds names, or anything else that a person would miss."""
    try:
        return not Table.read(path).is_plain
    except InputError:
        return True


def is_written_for(path: Path, model: Model) -> bool:
    """Whether the file is for this model, or for any. One with a mistake is an InputError."""
    return {row.model for row in Table.read(path).rows} <= {"", model_code(model)}


def merge_chains(table: Table, n_classes: int) -> list[list[int]]:
    """For each class: itself, the class that it is merged into, and so on."""
    merges = {
        row.number: (merge_target(row, table, n_classes), row)
        for row in table.rows
        if row.merge_into
    }
    return [_follow(number, merges) for number in range(1, n_classes + 1)]


def merge_target(row: Row, table: Table, n_classes: int) -> int:
    target = whole_number(row.merge_into)
    if target is not None and 1 <= target <= n_classes:
        return target
    wanted = row.merge_into.casefold()
    named = [
        each for each in table.rows if (each.name or plain_name(each.number)).casefold() == wanted
    ]
    if len(named) > 1:
        named = [each for each in named if not each.merge_into]
    if len(named) != 1:
        raise row.error(
            f"`merge_into` is {row.merge_into!r}, but must be empty, a number from 1 to "
            f"{n_classes} or a name that just one class has"
        )
    return named[0].number


def model_code(model: Model) -> str:
    """Coarse enough to ignore the rounding in which one type of CPU differs from another."""
    fractions, exponents = np.frexp(unsplit(model).centres.astype(np.float32))
    return letters(np.stack([np.rint(fractions * 1024), exponents]).astype("<i4").tobytes())


def _follow(number: int, merges: dict[int, tuple[int, Row]]) -> list[int]:
    chain = [number]
    while number in merges and merges[number][0] != number:
        number, row = merges[number]
        if number in chain:
            circle = " into ".join(map(str, [*chain[chain.index(number) :], number]))
            raise row.error(f"the merges go in a circle ({circle}); empty one `merge_into` cell")
        chain.append(number)
    return chain
