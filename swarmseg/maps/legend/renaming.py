"""Carrying a legend's names over to the classes of a model that was fitted again."""

from dataclasses import replace

import numpy as np

from swarmseg.core.errors import listed
from swarmseg.maps.legend.stored import Named, model_code
from swarmseg.model.classifiers.split import splits_of
from swarmseg.model.model import Model

# A match is clear if it is at most this share of the distance to any other class.
_CLEAR = 0.5


def carry_names(old: Named, model: Model, has_points: bool = False) -> Named:
    """Make a legend for `model` from another fit's, and say what became of the names.

    Classes that match the same old class are merged. With `has_points`, points are about to name
    the classes, so only typed names are reported.
    """
    if model_code(old.model) == model_code(model):
        return old
    before, legend, rows = old.table.rows, old.legend, Named.plain(model).table.rows
    # The name that points give a class which the user has renamed, so that they keep joining it.
    aliases = {r.merge_into: r.name for r in before.values() if has_points and not r.is_typed}
    heirs: dict[int, int] = {}
    matches = _clear_matches(old, model)
    for number, match in matches.items():
        row, split = before[match], rows[number].split
        if not (row.name or row.typed_colour or any(row.own) or legend.targets.count(match) > 1):
            continue
        if (heir := heirs.setdefault(match, number)) == number:
            row = row._replace(number=number, split=split, default_merge="", whole=())
            rows[number] = row if row.colour else row.coloured(legend.colours[match - 1])
        elif row.is_typed and str(match) not in aliases:
            rows[number] = rows[number]._replace(name=row.name, merge_into=str(heir))
        else:
            rows[number] = rows[number].named(aliases.get(str(match), row.name), str(heir))

    new = Named(model, replace(old.table, rows=rows), old.named_by)
    named = [n for n in legend.shown if before[n].name and (before[n].is_typed or not has_points)]
    if kept := [f"{before[n].name} is class {heirs[n]}" for n in named if n in heirs]:
        new.notes.append(f"The classes were fitted again. Names followed them: {', '.join(kept)}.")
    if lost := dict.fromkeys(before[n].name for n in named if n not in heirs):
        new.warnings.append(
            f"The classes were fitted again. No class clearly matches {', '.join(lost)}."
        )
    if named and not has_points and (unclear := [str(n) for n in rows if n not in matches]):
        new.notes.append(f"These classes match no earlier one: {listed(unclear)}.")
    if any(row.split > 1 for row in before.values()):
        new.warnings.append("Splits were not repeated on the new classes.")
    return new


def _clear_matches(old: Named, new: Model) -> dict[int, int]:
    """Find the old map's class that each new class clearly is, by the bands that both have."""
    shared = [name for name in old.model.bands.names if name in new.bands.names]
    centres, targets = _old_classes(old)
    before = centres[:, [old.model.bands.names.index(name) for name in shared]]
    after = new.centres[:, [new.bands.names.index(name) for name in shared]]
    spread = np.concatenate([before, after]).std(axis=0)
    before, after = (each / np.where(spread > 0, spread, 1) for each in (before, after))
    distances = np.linalg.norm(after[:, None] - before, axis=2)
    # In other units, all new classes would lie nearest to the darkest old one, yet far from it.
    is_near = distances.min(axis=1) <= np.linalg.norm(np.ptp(after, axis=0))
    numbers = np.arange(1, len(after) + 1)
    matches = {int(n): _clearly_nearest(distances[n - 1], targets) for n in numbers[is_near]}
    names = {0: "", **{number: row.name for number, row in old.table.rows.items()}}
    found = {names[match] for match in matches.values()}
    for target, to_new in zip(targets, distances.T, strict=True):
        if names[target] and names[target] not in found:  # the class that holds it now is mixed
            matches.pop(_clearly_nearest(to_new, numbers), None)
    return {number: match for number, match in matches.items() if match}


def _old_classes(old: Named) -> tuple[np.ndarray, np.ndarray]:
    """List the centres and their classes in the map, and each split class as it was before.

    A class whose parts have different names is none of them, and is listed as class 0.
    """
    centres, targets, rows = [*old.model.centres], old.legend.targets, old.table.rows
    wholes = []
    for split in splits_of(old.model.classifier):
        first, *merged = split.members
        names = {rows[old.table.chain(n)[-1]].name for n in (first, *split.added)}
        is_one_cover = len(names) == 1 or names <= {"", *rows[first].whole[:1]}
        centres.append(split.whole)
        wholes.append(targets[first - 1] if is_one_cover else 0)
        for number in merged:
            targets[number - 1] = wholes[-1]
    return np.array(centres), np.array(targets + wholes)


def _clearly_nearest(distances: np.ndarray, classes: np.ndarray) -> int:
    nearest = classes[distances.argmin()]
    rivals = distances[classes != nearest]
    return int(nearest) if len(rivals) and distances.min() < _CLEAR * rivals.min() else 0
