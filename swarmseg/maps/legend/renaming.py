"""Carrying a legend's names over to the classes of a model that was fitted again."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from swarmseg.core.errors import listed
from swarmseg.maps.legend.classes import Legend, plain_table
from swarmseg.maps.legend.table import Table, plain_name
from swarmseg.model.model import Model

# A match is clear if it is at most this share of the distance to any class of another name.
_CLEAR = 0.5


def carry_names(
    old_path: Path, old: Model, new_path: Path, new: Model, has_points: bool = False
) -> str:
    """Write the legend of `new` from that of `old`, and say in a sentence what became of it.

    The paths may be the same. Classes that were merged, or that match one old class, are merged.
    With `has_points`, those are about to name the rest, so only typed names are spoken of.
    """
    before = Table.read(old_path)
    legend, rows = Legend.of(before, old.colours), {row.number: row for row in before.rows}
    named = [n for n in legend.shown if legend.names[n - 1] != plain_name(n)]
    recoloured = {n for n in legend.shown if n in rows and not rows[n].is_sealed}
    worth_keeping = {*named, *recoloured, *(n for n in legend.shown if legend.targets.count(n) > 1)}

    # What points call a class that a person renamed: all that they give this name will join it.
    aliases = {
        int(row.merge_into): row.name
        for row in before.rows
        if has_points and row.merge_into.isdigit() and not row.is_typed
    }

    table = replace(before, rows=plain_table(new).rows)
    heirs: dict[int, int] = {}
    matches = _clear_matches(old, legend, new)
    for index, (row, match) in enumerate(zip(table.rows, matches, strict=True)):
        if match not in worth_keeping:
            continue
        heir = heirs.setdefault(match, row.number)
        row = row._replace(name=legend.names[match - 1] if match in named else row.name)
        if heir != row.number:
            row = row._replace(name=aliases.get(match, row.name), merge_into=str(heir))
        elif match in rows:
            row = row._replace(colour=legend.colours[match - 1], own=rows[match].own)
        # What points wrote, points may write again.
        is_theirs = match in recoloured and not (row.merge_into and match in aliases)
        table.rows[index] = row if is_theirs else row.sealed()
    table.save(new_path)

    named = [n for n in named if not has_points or rows[n].is_typed]
    kept = [f"{legend.names[n - 1]} is class {heirs[n]}" for n in named if n in heirs]
    lost = dict.fromkeys(legend.names[n - 1] for n in named if n not in heirs)
    unclear = [str(number) for number, match in enumerate(matches, 1) if not (match or has_points)]
    said = ["The classes were fitted again."]
    said += [f"Names followed them: {', '.join(kept)}."] if kept else []
    said += [f"No class clearly matches {', '.join(lost)}."] if lost else []
    said += [f"These classes match no earlier one: {listed(unclear)}."] if unclear and named else []
    said += ["Splits were not repeated."] if any(row.split > 1 for row in before.rows) else []
    return " ".join(said)


def _clear_matches(old: Model, legend: Legend, new: Model) -> list[int]:
    """For each new class, the old map's class that it clearly is, or 0. By the bands both have."""
    shared = [name for name in old.bands.names if name in new.bands.names]
    before, after = (
        model.centres[:, [model.bands.names.index(name) for name in shared]] for model in (old, new)
    )
    spread = np.concatenate([before, after]).std(axis=0)
    offsets = (after[:, None] - before) / np.where(spread > 0, spread, 1)
    targets, matches = np.array(legend.targets), []
    for distances in np.linalg.norm(offsets, axis=2):
        nearest = targets[distances.argmin()]
        rivals = distances[targets != nearest]
        is_clear = len(rivals) and distances.min() < _CLEAR * rivals.min()
        matches.append(int(nearest) if is_clear else 0)
    return matches
