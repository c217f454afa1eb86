"""Listing a dataset's inputs from their names. Every run does this, so it decodes nothing."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from swarmseg.core.errors import InputError
from swarmseg.core.files import LOCK
from swarmseg.core.urls import is_url
from swarmseg.io import products
from swarmseg.io.readers import endings
from swarmseg.io.readers.endings import medical_format
from swarmseg.io.readers.finding.grouping import (
    SIDE_FILE,
    gather_scenes,
    named_apart,
    with_acquisitions,
)
from swarmseg.io.readers.finding.repeats import without_repeats
from swarmseg.io.readers.source import Input

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_UNNAMED = "It is a TIFF, JPEG or PNG without such an ending. Rename it to map it."
_ZARR_MARKERS = {"zarr.json", ".zarray", ".zgroup"}
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir"}


def find_inputs(
    dataset: Path | str, settings: "Settings", leave_out: Sequence[Path] = ()
) -> list[Input]:
    """The inputs in a folder and below it, or the one that `dataset` is, sorted by name."""
    products.by_setting(settings.product)
    if is_url(dataset) or (str(dataset).lower().endswith("json") and Path(dataset).is_file()):
        from swarmseg.io.remote.inputs import named_inputs

        return _as_asked(named_inputs(dataset, settings.legacy_products), "series", settings)
    root = os.path.abspath(dataset)  # noqa: PTH100 (sidecars lie beside a link, so it is kept)
    if not os.access(root, os.F_OK):
        raise InputError(f"The dataset {dataset} does not exist. Check the setting `dataset`.")
    title = Path(root).name
    if not Path(root).is_dir():
        return _as_asked([Input(title, root, [root, *endings.sidecars_of(root)])], root, settings)
    unwanted = {_identity(path) for path in leave_out if os.access(path, os.F_OK)}
    inputs = inputs_in_folder(root, unwanted - {_identity(root)})
    if all(item.reason for item in inputs):
        raise InputError(
            f"The dataset {dataset} holds no image in a format that swarmseg reads, such as TIFF, "
            "PNG or JPEG. Check the setting `dataset`."
            + "".join(f" {item.name}: {item.reason}" for item in inputs[:1])
        )
    if settings.stack:
        inputs = with_acquisitions(without_repeats(gather_scenes(inputs, settings.product)))
    named = (item if item.name else replace(item, name=title) for item in inputs)
    return _as_asked(sorted(named_apart(named), key=lambda item: item.name), root, settings)


def inputs_in_folder(
    folder: str, unwanted: set[tuple[int, int]], is_packed: bool = False
) -> list[Input]:
    """List a folder's files. Beside a DICOMDIR, or packed with DICOM, pictures are a viewer's."""
    inputs = list(_walk(folder, "", unwanted))
    discs = tuple(
        f"{folder if is_packed else item.path}/"
        for item in inputs
        if item.is_dicom
        and (is_packed or any(Path(file).name.upper() == "DICOMDIR" for file in item.files))
    )
    return [
        replace(item, reason="It is a picture that comes with DICOM files, such as a logo.")
        if item.path.startswith(discs) and endings.split_ending(item.name)[1] in endings.PICTURES
        else item
        for item in inputs
    ]


def _as_asked(inputs: list[Input], root: str, settings: "Settings") -> list[Input]:
    if settings.stack != "all" and not settings.change:
        return inputs
    files = [file for item in inputs for file in item.files]
    versions = "".join(item.remote_version for item in inputs)
    return [Input(Path(root).name, root, files, inputs, is_series=True, remote_version=versions)]


def _identity(path: str | Path) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_dev, status.st_ino


def _walk(folder: str, name: str, unwanted: set[tuple[int, int]]) -> Iterator[Input]:
    """`unwanted` includes the folders above this one, which ends a loop of links."""
    try:
        identity = _identity(folder)
        if identity in unwanted:
            return
        entries = {entry.name: entry for entry in os.scandir(folder)}
    except OSError:
        yield Input(name, folder, [folder])  # its survey gives the cause
        return
    if name and LOCK in entries:
        return
    if not _ZARR_MARKERS.isdisjoint(entries):
        yield Input(name, folder, _files_below(folder))
        return
    prefix = f"{name}/" if name else ""
    images, others = [], set()
    for entry in entries.values():
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
            below = _walk(entry.path, prefix + entry.name, unwanted | {identity})
            are_masks = entry.name == "QI_DATA" and "IMG_DATA" in entries  # of Sentinel-2
            yield from (replace(item, reason=SIDE_FILE) for item in below) if are_masks else below
        elif _is_image_or_archive(entry):
            images.append(entry)
        else:
            others.add(entry.name)
    raw = {other for other in others if _is_raw_image(other, others)}
    medical = {other: medical_format(entries[other].path) for other in sorted(others - raw)}
    images += [entries[other] for other in others if other in raw or medical[other] == "nifti"]
    files_of_dicom = (other for other in medical if medical[other] == "dicom")
    if members := [Input(prefix + other, entries[other].path, []) for other in files_of_dicom]:
        yield Input(name, folder, [member.path for member in members], members, is_dicom=True)
    for other, kind in medical.items():
        reason = _UNNAMED if kind == "picture" else not kind and endings.why_not_read(other)
        if reason:
            yield Input(prefix + other, entries[other].path, [], reason=reason)
    unwanted_inodes = {inode for _, inode in unwanted}
    for entry in images:
        if entry.inode() in unwanted_inodes and _identity(entry.path) in unwanted:
            continue
        sidecars = sorted(others.intersection(endings.sidecar_names(entry.name))) if others else []
        files = [entry.path, *(entries[sidecar].path for sidecar in sidecars)]
        yield Input(prefix + entry.name, entry.path, files)


def _is_image_or_archive(entry: os.DirEntry) -> bool:
    if endings.split_ending(entry.name)[1] in endings.BY_CONTENT:
        return entry.is_file() and endings.holds_a_raster(entry.path)
    return endings.is_image_name(entry.name) or endings.is_archive_name(entry.name)


def _is_raw_image(name: str, siblings: set[str]) -> bool:
    stem, ending = endings.split_ending(name)
    headers = {f"{name}.hdr", f"{name}.HDR"}
    if ending in endings.RAW:
        headers |= {f"{stem}.hdr", f"{stem}.HDR"}
    return not headers.isdisjoint(siblings)


def _files_below(folder: str) -> list[str]:
    return sorted(f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
