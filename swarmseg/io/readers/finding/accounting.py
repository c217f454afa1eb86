"""The files that may hold an image and are part of none, each with the reason."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from swarmseg.io.readers import endings
from swarmseg.io.readers.finding.grouping import SIDE_FILE
from swarmseg.io.readers.finding.listing import inputs_in_archive
from swarmseg.io.readers.source import Input, Source

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading


def passed_over(found: Input, images: Iterable[Source], reading: "Reading") -> dict[str, str]:
    """Return the input's files that none of its images reads, whatever rule left them out."""
    used = {path for image in images for path in _paths(image)}
    return dict(_unused(found, used, reading, "It holds no array that could be an image."))


def _paths(source: Source) -> list[str]:
    return [path for member in source.members for path in _paths(member)] or [source.path]


def _unused(
    found: Input, used: set[str], reading: "Reading", reason: str
) -> Iterator[tuple[str, str]]:
    is_joined = found.is_series or found.is_mosaic
    if found.source or found.is_dicom or (found.path in used and not is_joined):
        return
    members = found.members
    if not (members or found.reason) and endings.is_archive_name(found.path):
        members = inputs_in_archive(found, reading)
    elif not members:
        yield found.name, found.reason or reason
    for member in members:
        is_band_file = found.members and not is_joined
        yield from _unused(member, used, reading, SIDE_FILE if is_band_file else reason)
