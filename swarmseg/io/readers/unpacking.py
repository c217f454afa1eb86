"""Temporary copies of what cannot be decoded where it lies: gzipped files, and some archives.

A file in such an archive has the path `/unpacked//data/a.zip/name`, which any process can open.
"""

import gzip
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import IO

from swarmseg.core.errors import InputError
from swarmseg.core.files import Scratch
from swarmseg.core.limits import MAX_ARCHIVE_DEPTH
from swarmseg.io.readers import archives, endings

PREFIX = "/unpacked/"
_CHUNK = 2**20
_copying = Lock()


def on_disk(path: str) -> str:
    """Return a path at which the file can be opened. A copy lasts until this process ends."""
    if packed := archives.split(path, PREFIX):
        path = str(_folder_of(packed[0]) / packed[1])
    if endings.is_gzipped_image(path) and Path(path).is_file():
        return str(_folder_of(path) / Path(path).stem)
    return path


def _folder_of(path: str) -> Path:
    with _copying:  # a second copy would be removed while it is read
        return _copy_of(path, *archives.version(path)).path


@cache
def _copy_of(path: str, *_version: int) -> Scratch:
    copy, room = Scratch(), archives.most_bytes(path)
    with archives.reporting_damage():
        if endings.is_archive_name(path):
            written = _unpack(path, copy.path, MAX_ARCHIVE_DEPTH)
        else:
            for sidecar in endings.sidecars_of(path):
                shutil.copy(sidecar, copy.path)
            written = _write(gzip.open(path), copy.path / Path(path).stem)  # type: ignore[arg-type]  # noqa: SIM115
        for n_bytes in written:
            if (room := room - n_bytes) < 0:
                raise InputError(
                    "It unpacks to over 200 times its size. Unpack it if you trust it."
                )
    return copy


def _unpack(archive: str, folder: Path, depth: int) -> Iterator[int]:
    """Yield the size of each piece that is written. An inner archive becomes a folder."""
    for member in archives.members_of(archive):
        if archives.is_hidden(member.name) or not (file := member.open()):
            continue
        path = folder / member.name.lstrip("/")
        yield from _write(file, path)
        if depth > 1 and endings.is_archive_name(path.name) and _is_whole(str(path)):
            inner = path.rename(path.with_name(f".{path.name}"))
            yield from _unpack(str(inner), path, depth - 1)
            inner.unlink()


def _is_whole(archive: str) -> bool:
    with suppress(InputError):
        return bool(archives.names_in(archive))
    return False


def _write(packed: IO[bytes], path: Path) -> Iterator[int]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with packed, path.open("wb") as file:
        while piece := packed.read(_CHUNK):
            yield file.write(piece)
