"""A map's legend as the page edits it, and saving it without losing another's changes."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmseg.core.errors import InputError, SwarmsegError
from swarmseg.maps.legend.classes import (
    Legend,
    edited,
    load_table,
    merge_target,
    model_code,
    plain_table,
)
from swarmseg.maps.legend.table import Row, Table, plain_name
from swarmseg.report.classes import Sizes
from swarmseg.workflow.results.receipts import digest, stamp
from swarmseg.workflow.viewer.pixels import glance
from swarmseg.workflow.viewer.results import ShownMap

_EARLIER = "An earlier command made this map. To edit its classes here, give that command again."


class ConflictError(SwarmsegError):
    """What the page shows is no longer what is on disk."""


def describe_map(shown: ShownMap) -> dict[str, Any]:
    version = _version(shown)  # before the table, so that a change in between is a conflict
    restriction, record = "" if shown.is_current else _EARLIER, shown.record
    try:
        table = load_table(shown.legend_path, shown.model)
        Legend.of(table, shown.model.colours)
    except InputError as error:
        table, restriction = plain_table(shown.model), f"{error} Mend the file, then reload."
    sizes = Sizes.of(record["classes"]) if record else _estimated_sizes(shown)
    rows = {row.number: row for row in table.rows}
    return {
        "version": digest(stamp(shown.labels_path)),
        "legend_version": version,
        "model": model_code(shown.model),
        "classes": [
            _cells(rows.get(number, Row(number)), table, shown.model.colours)
            | {"size": sizes.by_class.get(number, 0)}
            for number in range(1, len(shown.model.colours) + 1)
        ],
        "unit": None if sizes.unit == "pixels" else sizes.unit,
        "is_estimated": not record,
        "is_outdated": shown.is_outdated,
        "n_sharing": shown.n_sharing,
        "restriction": restriction,
        "notes": shown.notes,
    }


def save_legend(shown: ShownMap, version: str, edits: Mapping[int, Mapping[str, str]]) -> None:
    """`version` is that of the legend which the page showed."""
    if not shown.is_current:
        raise InputError(_EARLIER)
    if version != _version(shown):
        raise ConflictError(
            "Nothing was saved, as legend.csv has changed on disk. The list now shows that file, "
            "with your changes on top if its classes are the same. Check it, and save again."
        )
    if edits:
        table = load_table(shown.legend_path, shown.model)
        edited(table, edits, len(shown.model.colours)).save(shown.legend_path)


def _version(shown: ShownMap) -> str:
    path = shown.legend_path
    return hashlib.sha256(path.read_bytes() if path.exists() else b"").hexdigest()


def _cells(row: Row, table: Table, colours: list[str]) -> dict[str, Any]:
    target = merge_target(row, table, len(colours)) if row.merge_into else row.number
    return {
        "number": row.number,
        "name": row.name or plain_name(row.number),
        "colour": row.colour or colours[row.number - 1],
        "merge_into": "" if target == row.number else str(target),
        "split": "" if row.split == 1 else str(row.split),
        "cut_from": row.cut_from[0] if row.cut_from else None,
    }


def _estimated_sizes(shown: ShownMap) -> Sizes:
    labels = np.concatenate([shown.pixels.read(picks) for picks in glance(shown.image.info)])
    return Sizes("pixels", dict(enumerate(np.bincount(labels.ravel()).tolist())))
