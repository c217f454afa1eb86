"""From a fitted model and a legend's table to the classes that a map has."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from swarmseg.core.errors import InputError
from swarmseg.maps.legend.cover_colours import with_cover_colours
from swarmseg.maps.legend.parts import Images, add_splits, keep_splits
from swarmseg.maps.legend.renaming import carry_names
from swarmseg.maps.legend.stored import LEGEND, RECORD, Named, model_code, read_named, read_record
from swarmseg.maps.legend.table import Edits
from swarmseg.model.model import Model

if TYPE_CHECKING:
    from swarmseg.io.vectors import Shapes


def name_classes(
    model: Model,
    images: Images,
    source: Path | None = None,
    edits: Edits | None = None,
    named_by: "Shapes | None" = None,
) -> Named:
    """Name, merge and split a model's classes. `source` is the legend beside an applied model."""
    if not isinstance(edits, Mapping | None):
        raise InputError('`legend` takes names or cells by class, such as {1: "water"}.')
    start = _load(source.parent, model, images) if source else Named.plain(model)
    start = replace(start, table=start.table.edited(edits or {}), source=[])
    return _apply(start, model, images, named_by)


def publish_legend(
    folder: Path,
    model: Model,
    images: Images,
    source: Path | None = None,
    named_by: "Shapes | None" = None,
) -> Named:
    """Name a model's classes by the legend in `folder`, and save both there.

    `named_by` are the labels that have just taught the model.
    """
    path = folder / LEGEND
    as_read = path.exists() and path.read_bytes()
    if source and source.exists():
        start = _copy_or_source(folder, source, model, images)
    else:
        start = replace(read_named(folder, model), source=[])
    start = carry_names(start, model, images, folder)
    named = _apply(start, model, images, named_by)
    if as_read != (path.exists() and path.read_bytes()):
        raise InputError(f"{path} was saved during the run. Give the same command again.")
    named.save(folder)
    return named


def load_named(folder: Path, model: Model) -> Named:
    """Read the legend that was saved with this model."""
    return _load(folder, model, list)


def edit_legend(folder: Path, model: Model, edits: Edits) -> None:
    """Type these cells into a folder's legend. After an InputError the file is unchanged."""
    named = read_named(folder, model, model)
    if model_code(named.model) != model_code(model):
        raise InputError(f"{folder / LEGEND} is for an earlier fit. Run again, and then edit it.")
    named = replace(named, model=model)
    edited, last = replace(named, table=named.table.edited(edits)), read_record(folder)
    if named.entries - edited.entries - (last.entries if last else set()):  # no run has seen them
        named.keep_as_earlier(folder)
    edited.write_table(folder / LEGEND)


def _load(folder: Path, model: Model, images: Images) -> Named:
    return replace(carry_names(read_named(folder, model, model), model, images), model=model)


def _copy_or_source(folder: Path, source: Path, model: Model, images: Images) -> Named:
    """Maps follow the copy in `folder`, which may be edited too, until its source changes."""
    given, path = _load(source.parent, model, images), folder / LEGEND
    given.source = [model_code(model), *sorted(given.entries)]
    if path.exists():
        copy = read_named(folder, model)
        is_current = copy.source == given.source
        if not (folder / RECORD).exists() and model_code(copy.model) == model_code(model):
            is_current = path.stat().st_mtime > source.stat().st_mtime
        if is_current:
            return replace(copy, source=given.source, named_by=copy.named_by or given.named_by)
    return given


def _apply(start: Named, model: Model, images: Images, named_by: "Shapes | None") -> Named:
    """Carry out the table's splits, which alone read the images."""
    named = add_splits(keep_splits(start, model, images), images)
    named.named_by = named_by or named.named_by
    if not (model.names or any(row.is_named for row in named.table.rows.values())):
        named.named_by = None
    return replace(named, table=with_cover_colours(named.table, named.model.colours))
