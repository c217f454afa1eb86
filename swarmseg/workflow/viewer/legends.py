"""A map's legend as the page edits it, and saving it without losing another's changes."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmseg.core.errors import InputError, SwarmsegError
from swarmseg.maps.legend import Named, edit_legend, load_named, model_code, plain_name
from swarmseg.model.classifiers.split import splits_of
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
        named = load_named(shown.legend_path.parent, shown.model)
        _ = named.legend  # refuses a row for a class that the map lacks
    except InputError as error:
        named, restriction = (
            Named.plain(shown.model),
            f"{error} Mend it; your edits are kept.",
        )
    sizes = Sizes.of(record["classes"]) if record else _estimated_sizes(shown)
    return {
        "version": digest(stamp(shown.labels_path)),
        "legend_version": version,
        "model": model_code(shown.model),
        "classes": _classes(named, sizes),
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
        edit_legend(shown.legend_path.parent, shown.model, edits)


def _version(shown: ShownMap) -> str:
    path = shown.legend_path
    return hashlib.sha256(path.read_bytes() if path.exists() else b"").hexdigest()


def _classes(named: Named, sizes: Sizes) -> list[dict[str, Any]]:
    cut_from = {
        n: each.members[0] for each in splits_of(named.model.classifier) for n in each.added
    }
    return [
        {
            "number": number,
            "name": row.name or plain_name(number),
            "colour": row.colour or named.model.colours[number - 1],
            "merge_into": row.merge_into,
            "split": "" if row.split == 1 else str(row.split),
            "cut_from": cut_from.get(number),
            "size": sizes.by_class.get(number, 0),
        }
        for number, row in sorted(named.table.rows.items())
    ]


def _estimated_sizes(shown: ShownMap) -> Sizes:
    labels = np.concatenate([shown.pixels.read(picks) for picks in glance(shown.image.info)])
    return Sizes("pixels", dict(enumerate(np.bincount(labels.ravel()).tolist())))
