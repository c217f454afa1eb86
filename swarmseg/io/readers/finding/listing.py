"""The images in an input: a file's pages or variables, a scene, or an archive's contents."""

import posixpath
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from swarmseg.core.errors import InputError
from swarmseg.core.limits import MAX_ARCHIVE_DEPTH
from swarmseg.io.readers import archives, endings, formats, unpacking
from swarmseg.io.readers.decoder import check_pages, decoding
from swarmseg.io.readers.finding import scenes
from swarmseg.io.readers.finding.grouping import gather_scenes, named_apart
from swarmseg.io.readers.finding.inputs import inputs_in_folder
from swarmseg.io.readers.source import Input, Source

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading


class Found(NamedTuple):
    source: Source
    error: str | None = None


def images_in(found: Input, reading: "Reading", as_volumes: bool = False) -> list[Found]:
    """List an input's images. Without `as_volumes`, each page of a stack is one of them."""
    if found.reason:
        return []
    if found.source:
        return [Found(found.source)]
    try:
        with decoding():
            if endings.is_archive_name(found.path) and not found.members:
                inputs = inputs_in_archive(found, reading)
            elif not found.members:
                parts = _parts_of(found, reading)
                may_be_channels = as_volumes and reading.stack and not reading.legacy_products
                if may_be_channels and parts[1:] and (key := formats.key_of_channels(found.path)):
                    return [Found(Source(found.name, found.path, key))]
                return [*map(Found, _with_volumes(found, parts) if as_volumes else parts)]
            elif found.is_dicom:
                return [Found(source) for source in _dicom_volumes(found)]
            elif scene := not found.is_series and scenes.scene_of_files(found, reading):
                return [Found(_completed(scene, found, reading))]
            else:
                inputs = found.members
    except InputError as error:
        return [Found(Source(found.name, found.path), str(error))]
    return [image for item in inputs for image in images_in(item, reading, as_volumes)]


def _parts_of(found: Input, reading: "Reading") -> list[Source]:
    parts = formats.list_parts(found.path)
    check_pages(len(parts))
    if len(parts) == 1:
        return [_completed(Source(found.name, found.path, parts[0].key), found, reading)]
    pages = [Source(part.label, found.path, part.key) for part in parts]
    scene, pages = (
        scenes.scene_of_variables(found, pages, reading) if reading.stack else (None, pages)
    )
    named = [
        replace(page, name=f"{found.name}#{page.name or number}")
        for number, page in enumerate(pages, 1)
    ]
    return [scene, *named] if scene else named


def _completed(source: Source, found: Input, reading: "Reading") -> Source:
    source, notes = scenes.with_side_files(source, reading), [*source.notes, *found.notes]
    return replace(source, notes=notes, acquisition=found.acquisition)


def inputs_in_archive(archive: Input, reading: "Reading") -> list[Input]:
    """An archive's only image has the archive's name."""
    is_unpacked = archives.must_be_unpacked(archive.path)
    inputs = _unpacked(archive) if is_unpacked else archives.images_in(archive)
    if reading.stack:
        inputs = gather_scenes(inputs, reading.product)
    is_alone = sum(not item.reason for item in inputs) == 1

    def renamed(item: Input, is_member: bool = False) -> Input:
        name = f"{archive.name}/{item.name or ('dicom' if item.is_dicom else 'bands')}"
        name = archive.name if is_alone and not (item.reason or is_member) else name
        return replace(item, name=name, members=[renamed(one, True) for one in item.members])

    return list(named_apart(map(renamed, inputs)))


def _unpacked(archive: Input) -> list[Input]:
    inside = f"{unpacking.PREFIX}{archive.path}"
    folder = unpacking.on_disk(inside)

    def packed(item: Input) -> Input:
        path, reason = inside + item.path.removeprefix(folder), item.reason
        if endings.is_archive_name(item.name) and not item.members:
            reason = f"It is damaged, or over {MAX_ARCHIVE_DEPTH} archives deep. Unpack it."
        elif (ending := endings.split_ending(item.name)[1]) in endings.UNSUPPORTED | {
            ".mat",
            ".npy",
        }:
            reason = f"The format {ending} is not read in an archive."
        return replace(item, path=path, members=[*map(packed, item.members)], reason=reason)

    return [*map(packed, inputs_in_folder(folder, set(), is_packed=True))]


def _with_volumes(found: Input, pages: list[Source]) -> list[Source]:
    """Put each volume in place of its pages. One of several is named by them, as `a.tif#1-27`."""
    stacks = formats.list_volumes(found.path, [page.part for page in pages])
    times = Counter(stack.series for stack in stacks)
    sources = dict(enumerate(pages))
    for stack in stacks:
        names = [sources.pop(index).name for index in stack.pages]
        last = names[-1].rpartition("#")[2].rpartition("/")[2]
        name = f"{names[0]}-{last}" if len(names) < len(pages) else found.name
        whole = found.name + (f"#{stack.series}" if len(times) > 1 else "")
        sources[stack.pages[0]] = Source(
            name,
            found.path,
            stack.key,
            notes=found.notes,
            pages=names,
            whole=whole if times[stack.series] > 1 else "",
        )
    return [sources[index] for index in sorted(sources)]


def _dicom_volumes(found: Input) -> list[Source]:
    """A volume in one file is named by that, and one of many files by their folder and a number."""
    from swarmseg.io.readers.formats import dicom

    members = {posixpath.basename(member.path): member for member in found.members}
    parts = dicom.list_in([unpacking.on_disk(member.path) for member in found.members])
    files = [dicom.files_of(part.key) for part in parts]
    owners = [found if len(names) > 1 else members[min(names)] for names in files]
    counts, numbers = Counter(owner.name for owner in owners), Counter[str]()
    sources = []
    for part, owner in zip(parts, owners, strict=True):
        numbers[owner.name] += 1
        number = f"#{numbers[owner.name]}" if counts[owner.name] > 1 else ""
        sources.append(Source(owner.name + number, owner.path, part.key))
    return sources
