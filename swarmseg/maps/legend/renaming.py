"""Carrying a legend's names over to the classes of a model that was fitted again."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from swarmseg.core.errors import listed
from swarmseg.maps.legend.overlap import count_overlap
from swarmseg.maps.legend.parts import Images
from swarmseg.maps.legend.stored import LEGEND, Named, model_code
from swarmseg.maps.legend.table import Row
from swarmseg.model.classifiers.split import splits_of
from swarmseg.model.model import Model

_CLEAR = 2 / 3  # of a new class's pixels
_STRICT = 0.9  # of both classes' pixels, without an earlier map
_FEWEST_PIXELS = 20


def carry_names(old: Named, model: Model, images: Images, folder: Path | None = None) -> Named:
    """Make a legend for `model` from another fit's, and say what became of the names.

    Classes that match the same old class are merged. `folder` is where the other fit was published.
    """
    if model_code(old.model) == model_code(model):
        return old
    if model.is_taught:
        return _carry_by_name(old, model)
    before, legend, rows = old.table.rows, old.legend, Named.plain(model).table.rows
    heirs: dict[int, int] = {}
    matches = _clear_matches(old, model, images, folder) if old.entries else {}
    for number, match in matches.items():
        row, split = before[match], rows[number].split
        if not (row.name or row.typed_colour or any(row.own) or legend.targets.count(match) > 1):
            continue
        if (heir := heirs.setdefault(match, number)) == number:
            row = row._replace(number=number, split=split, default_merge="", whole=())
            rows[number] = row if row.colour else row.coloured(legend.colours[match - 1])
        elif row.is_typed:
            rows[number] = rows[number]._replace(name=row.name, merge_into=str(heir))
        else:
            rows[number] = rows[number].named(row.name, str(heir))

    new = Named(model, replace(old.table, rows=rows), old.named_by)
    named = [n for n in legend.shown if before[n].name]
    if kept := [f"{before[n].name} is class {heirs[n]}" for n in named if n in heirs]:
        new.notes.append(f"The classes were fitted again. Names followed them: {', '.join(kept)}.")
    if lost := dict.fromkeys(before[n].name for n in named if n not in heirs):
        new.warnings.append(
            f"The classes were fitted again. No class clearly matches {', '.join(lost)}."
        )
    if named and (unclear := [str(n) for n in rows if n not in matches]):
        new.notes.append(f"These classes match no earlier one: {listed(unclear)}.")
    if any(row.split > 1 for row in before.values()):
        new.warnings.append("Splits were not repeated on the new classes.")
    return new


def _carry_by_name(old: Named, model: Model) -> Named:
    """Labels give a class the same name in every fit, though perhaps another number."""
    plain, rows = Named.plain(model), []
    numbers = {name.casefold(): n for n, name in model.taught_names.items()}
    heirs = {n: numbers.get(name.casefold()) for n, name in old.model.taught_names.items()}
    for row in old.table.rows.values():
        if heir := heirs.get(row.number):
            merge_into = str(heirs.get(int(row.merge_into or 0)) or "")
            split = plain.table.rows[heir].split
            rows.append(
                row._replace(
                    number=heir,
                    merge_into=merge_into,
                    split=split,
                    colour=row.typed_colour,
                    default_colour="",
                )
            )
        elif row.is_typed or row.split > 1:
            plain.warnings = [f"The classes have changed, so not all of {LEGEND} was kept."]
    if any(row.split > 1 for row in old.table.rows.values()):
        plain.warnings.append("Splits were not repeated on the new classes.")
    return replace(plain, table=replace(old.table, rows=plain.table.rows).with_rows(rows))


def _clear_matches(old: Named, new: Model, images: Images, folder: Path | None) -> dict[int, int]:
    """Find the old map's class that clearly most pixels of each new class were in."""
    counts, is_mapped = count_overlap(old, _covers(old), new, images, folder)
    counts[0] = 0
    of_old = counts / counts.sum(axis=0).clip(1)
    # Any class lies mostly in a cover that fills most of the map, so that takes a larger share.
    needed = ((1 + counts.sum(axis=0) / max(counts.sum(), 1)) / 2).clip(_CLEAR)
    names = ["", *(old.table.rows.get(n, Row(n)).name for n in range(1, counts.shape[1]))]
    matches = {}
    for number, pixels in enumerate(counts):
        if not (match := int(pixels.argmax())) or pixels[match] < _FEWEST_PIXELS:
            continue
        share = pixels[match] / pixels.sum()
        is_clear = share >= needed[match]
        if not is_mapped:
            is_clear = min(share, of_old[number, match]) >= _STRICT
        swallowed = {names[n] for n in np.flatnonzero(of_old[number] > 0.5)} - {"", names[match]}
        if is_clear and not swallowed:
            matches[number] = match
    return matches


def _covers(old: Named) -> np.ndarray:
    """For 0 and each class, its class in the map. Parts without names of their own are one."""
    covers, rows = np.array([0, *old.legend.targets]), old.table.rows
    for split in splits_of(old.model.classifier):
        parts = covers[[split.members[0], *split.added]]
        names = {rows[n].name for n in parts}
        if len(names) == 1 or names <= {"", *rows[split.members[0]].whole[:1]}:
            covers[np.isin(covers, parts)] = parts[0]
    return covers
