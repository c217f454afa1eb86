"""A model and its legend in a folder."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from swarmseg.core.errors import InputError
from swarmseg.maps.legend.classes import edited, is_edited, is_written_for, load_table, plain_table
from swarmseg.maps.legend.naming import (
    LEGEND,
    MODEL,
    NAMED_BY,
    Edits,
    Named,
    complete,
    keep_named_model,
    read_named_by,
)
from swarmseg.maps.legend.renaming import carry_names
from swarmseg.model.model import Model

if TYPE_CHECKING:
    from swarmseg.maps.legend.splitting import Images
    from swarmseg.settings import Settings


def name_classes(
    model: Model,
    images: "Images",
    settings: "Settings",
    source: Path | None = None,
    edits: Edits | None = None,
) -> Named:
    """Name, merge and split a model's classes in memory.

    `source` is the legend.csv beside an applied model. It need not exist.
    """
    start = load_named(source.parent, model) if source else Named(model, plain_table(model))
    if not isinstance(edits, Mapping | None):
        raise InputError('`legend` takes names or cells by class, such as {1: "water"}.')
    cells = {
        n: each if isinstance(each, Mapping) else {"name": each}
        for n, each in (edits or {}).items()
    }
    start.table = edited(start.table, cells, len(model.centres))
    return complete(start, images, settings)


def publish_legend(
    folder: Path, model: Model, images: "Images", settings: "Settings", source: Path | None = None
) -> Named:
    """Name a model's classes by the legend in `folder`, and save both there."""
    legend, notes, earlier = folder / LEGEND, [], []
    if source and source.exists():
        _copy_legend(source, folder, model)
    elif before := _named_otherwise(folder, model):
        kept = keep_named_model(folder)
        notes.append(carry_names(kept / LEGEND, before, legend, model, bool(settings.points)))
        model.save(folder / MODEL)
    as_read = legend.exists() and legend.read_bytes()
    start = load_named(folder, model)
    start.notes, start.named_by = notes, start.named_by or (source and read_named_by(source))
    if any(row.split > 1 for row in start.table.rows):
        with suppress(InputError):
            earlier.append(Model.load(folder / MODEL))
    named = complete(start, images, settings, earlier)
    if as_read != (legend.exists() and legend.read_bytes()):
        raise InputError(f"{legend} was saved during the run. Give the same command again.")
    named.save_legend(legend)
    named.model.save(folder / MODEL)
    return named


def legend_files(folder: Path) -> list[Path]:
    """The files whose change means that publishing and labelling must be redone."""
    return [folder / LEGEND, folder / NAMED_BY]


def load_named(folder: Path, model: Model) -> Named:
    """Read the legend that was published with this model."""
    return Named(model, load_table(folder / LEGEND, model), read_named_by(folder / LEGEND))


def retire_legend(folder: Path) -> bool:
    """Remove a legend that is no longer used. Return whether it had names, which are kept."""
    if had_names := is_edited(folder / LEGEND):
        keep_named_model(folder)
    (folder / LEGEND).unlink(missing_ok=True)
    return had_names


def _named_otherwise(folder: Path, model: Model) -> Model | None:
    """The model in the folder, if it has names that are not those of `model`'s classes."""
    legend = folder / LEGEND
    if not is_edited(legend) or is_written_for(legend, model):
        return None
    try:
        earlier = Model.load(folder / MODEL)
    except InputError:
        return None
    return earlier if is_written_for(legend, earlier) else None


def _copy_legend(source: Path, folder: Path, model: Model) -> None:
    """Maps follow the copy, which may be edited too. It is replaced when its source changes."""
    load_table(source, model)
    table, copy, last_copied = source.read_bytes(), folder / LEGEND, folder / ".legend.source"
    copied = last_copied.read_bytes() if last_copied.exists() else None
    if table == copied and copy.exists() and is_written_for(copy, model):
        return
    if is_edited(copy) and copy.read_bytes() not in (table, copied):
        keep_named_model(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for path in (copy, last_copied):
        path.write_bytes(table)
