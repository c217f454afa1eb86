"""Naming and merging a model's classes by field points, which write its legend."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import Raster, RasterInfo
from swarmseg.core.tiles import Grid
from swarmseg.io.field_data import FieldData, read_field_data
from swarmseg.io.tables import whole_number
from swarmseg.io.vectors import OffImageError
from swarmseg.maps.legend.cover_colours import cover_colour
from swarmseg.maps.legend.parts import Images, add_splits
from swarmseg.maps.legend.stored import Named
from swarmseg.maps.legend.table import Row, Table
from swarmseg.maps.legend.voting import as_mixture, vote
from swarmseg.maps.sites import Sites, by_tile
from swarmseg.model.classifiers.mixture import Mixture
from swarmseg.model.classifiers.split import splits_of
from swarmseg.model.colours import class_colours
from swarmseg.model.model import Model
from swarmseg.model.splitting import shades, unsplit
from swarmseg.settings import Settings

_PIXELS_OF_A_POLYGON = 25
_MOST_NAMES = 255
_MOST_LISTED = 64


@dataclass(frozen=True)
class Observations:
    """Field data in a model's space."""

    names: list[str]
    values: np.ndarray  # (n_features, n)
    ballots: np.ndarray  # (n, n_names): the weight that each value gives to its name
    notes: list[str]

    @classmethod
    def of(cls, data: FieldData, spaces: Iterable[Raster]) -> "Observations":
        if len(data.names) > _MOST_NAMES:
            raise InputError(
                f"{data.shapes.name} has {len(data.names):,} different classes, and a map can take "
                f"{_MOST_NAMES}. Is `class_field` the right attribute?"
            )
        values, features, missed = [], [], None
        for space in spaces:
            try:
                pixels, owners = Sites(data.shapes, data.classes, space.info).voters(
                    _PIXELS_OF_A_POLYGON
                )
            except OffImageError as error:
                missed = missed or error
                continue
            for window, members in by_tile(pixels, Grid.square(*space.grid.whole[2:], 64)):
                tile, (rows, columns) = space.read(window), (pixels[members] - window[:2]).T
                valid = tile.valid[rows, columns]
                values += list(space.info.in_units(tile.pixels[:, rows, columns][:, valid]).T)
                features += owners[members][valid].tolist()
        if not features:
            masked = f"All of {data.shapes.name} lies on pixels that are masked or have no data."
            raise InputError(str(missed or masked))
        n_pixels = np.bincount(features, minlength=len(data.classes))
        # A polygon says more than a point, but its pixels are much alike.
        weights = 1 / np.sqrt(n_pixels[features])
        used, columns = np.unique(data.classes[features], return_inverse=True)
        notes = list(data.notes)
        if unused := np.count_nonzero(n_pixels == 0):
            lost = [name for index, name in enumerate(data.names) if index not in used]
            notes.append(
                f"{unused:,} of the {len(n_pixels):,} entries of {data.shapes.name} lie outside "
                f"the map or on masked pixels{f', among them all of {listed(lost)}' * bool(lost)}."
            )
        ballots = np.eye(len(used))[columns] * weights[:, None]
        return cls([data.names[index] for index in used], np.transpose(values), ballots, notes)

    def inside(self, model: Model) -> np.ndarray:
        """(k, n_names): the weight of the values that fall in each class."""
        totals = np.zeros((len(model.centres), len(self.names)))
        np.add.at(totals, model.classifier.label_values(self.values) - 1, self.ballots)
        return totals


def name_and_split(named: Named, images: Images, settings: Settings) -> Named:
    """Name the classes by the setting `points`, make the table's splits, and name their parts."""
    data = read_field_data(str(settings.points), settings.class_field)
    seen = Observations.of(data, (space for _, space in images()))
    mixture = as_mixture(unsplit(named.model).classifier, (space for _, space in images()))
    info = next(iter(images()))[0].info
    table, findings = _name_classes(named.table, named.model, seen, mixture, info)
    named = add_splits(replace(named, table=table, notes=named.notes + findings), images)
    return replace(named, table=_name_parts(named.table, named.model, seen), named_by=data.shapes)


def _name_classes(
    table: Table, model: Model, seen: Observations, mixture: Mixture, info: RasterInfo
) -> tuple[Table, list[str]]:
    """Fill in every row of the fit that the user has not, and say what the points showed."""
    rows, cuts, model = dict(table.rows), splits_of(model.classifier), unsplit(model)
    winners = vote(mixture, seen.values, seen.ballots)
    cut_with = {n for cut in cuts for n in cut.members[1:]}  # they stay in the class that was split
    free = [n for n in range(1, len(winners) + 1) if not rows[n].is_typed and n not in cut_with]
    heads = _typed_heads(table)
    # A class that a person has split stays one of its own; one with their colour leads its name.
    split = {n for n in free if rows[n].split > 1 and not rows[n].merge_into}
    alone = split & {cut.members[0] for cut in cuts if len(cut.members) == 1}
    free.sort(key=lambda n: (n not in split, not rows[n].typed_colour, -mixture.shares[n - 1]))
    for number in free:
        name, head = "", number
        if winners[number - 1] >= 0:
            name = seen.names[winners[number - 1]]
            head = number if number in alone else heads.setdefault(name.casefold(), number)
        merge_into = "" if head == number or number in split else str(head)
        rows[number] = rows[number].named(name, merge_into)
    for row in table.rows.values():
        if _is_renamed(row, rows, seen.names):
            head = heads.setdefault(row.name.casefold(), row.number)
            rows[row.number] = row._replace(
                merge_into="" if head == row.number else str(head), default_name=""
            )
    groups = {n: winners == winners[n - 1] for n in sorted(heads.values()) if n in free}
    usual = [cover_colour(rows[number].name) for number in groups]
    if any(usual) or any(members.sum() > 1 for members in groups.values()):
        colours = _colours(model, groups.values(), usual, mixture, info)
        for number, colour in zip(groups, colours, strict=True):
            rows[number] = rows[number].coloured(colour)
    named = replace(table, rows=rows)
    return named, _findings(named, seen, seen.inside(model), winners, mixture.shares)


def _name_parts(table: Table, model: Model, seen: Observations) -> Table:
    """A part of a split takes the name of most points in it, or else that of its class.

    If that class was merged and the points tell its parts apart, each is merged by its own name.
    """
    rows, inside = dict(table.rows), seen.inside(model)
    for split in splits_of(model.classifier):
        whole = rows[split.members[0]]
        votes = {n: inside[n - 1] for n in split.added}
        merged = {n for n, row in rows.items() if whole_number(row.merge_into) == whole.number}
        if merged <= {*split.members}:  # or its name is also that of pixels outside the cut
            votes[whole.number] = inside[np.subtract(split.members, 1)].sum(axis=0)
        names = {
            n: seen.names[own.argmax()] if own.any() else whole.name
            for n, own in sorted(votes.items())
            if not rows[n].is_typed
        }
        joins = len({*names.values()}) > 1 and any(rows[n].merge_into for n in names)
        others = [row for n, row in rows.items() if n not in names and not row.merge_into]
        heads = {row.name.casefold(): row.number for row in others if row.name} | _typed_heads(
            table
        )
        for n, name in names.items():
            is_merged = joins or (n == whole.number and whole.merge_into)
            head = heads.setdefault(name.casefold(), n) if is_merged else n
            rows[n] = rows[n].named(name, "" if head == n else str(head))
            if name != whole.name and (usual := cover_colour(name)):
                is_taken = any(cover_colour(row.name) == usual for row in others)
                rows[n] = rows[n].coloured(shades(usual, 2)[0] if is_taken else usual)
    return replace(table, rows=rows)


def _colours(
    model: Model, groups: Iterable[np.ndarray], usual: list[str], mixture: Mixture, info: RasterInfo
) -> list[str]:
    """For groups of classes. Many small classes have crowded each other out of their own."""
    centres, shares = model.centres, mixture.shares
    means = np.array([np.average(centres[each], 0, shares[each]) for each in groups])
    low, high = np.quantile(centres, [0.02, 0.98], axis=0, weights=shares, method="inverted_cdf")
    margin = 0.1 * (high - low)  # pixels reach further than their centres
    return class_colours(means, info, low - margin, high + margin, wishes=usual)


def _is_renamed(row: Row, rows: dict[int, Row], names: list[str]) -> bool:
    """Whether a person gave another name to a class that points had merged, which would hide it."""
    target = rows.get(whole_number(row.merge_into) or 0)
    if not (target and row.name and row.is_typed) or row.name.casefold() == target.name.casefold():
        return False
    return any(not row._replace(name=name).is_typed for name in names)


def _typed_heads(table: Table) -> dict[str, int]:
    """By name, the typed class that others of that name merge into, even if it was renamed."""
    typed = {row.number: row for row in table.rows.values() if row.is_typed}
    heads = {row.name.casefold(): number for number, row in typed.items() if not row.merge_into}
    for row in table.rows.values():
        if not row.is_typed and (target := whole_number(row.merge_into)) in typed:
            heads[row.name.casefold()] = target
    return heads


def _findings(
    table: Table, seen: Observations, inside: np.ndarray, winners: np.ndarray, shares: np.ndarray
) -> list[str]:
    rows = table.rows
    free = np.array([not rows[number].is_typed for number in range(1, len(winners) + 1)])

    def classes(chosen: np.ndarray) -> str:
        numbers = [str(number) for number in np.flatnonzero(chosen) + 1]
        all_of_them = ", ".join(numbers) if len(numbers) <= _MOST_LISTED else listed(numbers)
        return f"class{'es' * (len(numbers) > 1)} {all_of_them} ({shares @ chosen:.0%} of the map)"

    given = Counter(winners[free & (winners >= 0)].tolist())
    notes = [f"The points name {given.total()} classes and merge them into {len(given)}."]
    if len(given) == given.total():
        notes = [f"The points name {len(given)} of the classes."]
    if not free.all():
        notes[0] += f" What you typed for {classes(~free)} is kept."
    if (silent := free & (winners < 0)).any():
        notes.append(f"No point speaks for {classes(silent)}: add points there, or type a name.")
    if (bare := free & (winners >= 0) & ~inside.any(axis=1)).any():
        notes[0] += f" No point lies in {classes(bare)}, named after the most similar points."
    runner_up = np.sort(inside)[:, -2] if len(seen.names) > 1 else np.zeros(len(inside))
    is_mixed = (runner_up >= 1) & (runner_up >= 0.25 * inside.sum(axis=1))
    mixed = [
        f"{index + 1} ({' and '.join(seen.names[i] for i in np.argsort(-inside[index])[:2])})"
        for index in np.flatnonzero(is_mixed)
    ]
    if mixed:
        advice = "Try `split` in `legend.csv`."
        notes.append(f"The points show these classes to be mixed: {listed(mixed)}. {advice}")
    on_map = {row.name.casefold() for row in rows.values()}
    unseen = (name for index, name in enumerate(seen.names) if index not in winners)
    if lacking := [name for name in unseen if name.casefold() not in on_map]:
        notes.append(f"No class is named {listed(lacking)}. More `clusters` or points may help.")
    return [*seen.notes, *notes]
