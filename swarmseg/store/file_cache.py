"""Keeping a large store out of the system's file cache, where the disk is fast enough for that.

Filling fresh memory can cost more than reading a fast disk again, above all in a virtual machine,
and it pushes out what other programs had there. These are hints, which change no data.
"""

import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

WORTH_KEEPING_BYTES = 2**28 if sys.platform == "linux" else sys.maxsize

_just_written: deque[Path] = deque(maxlen=5)


def release_once_on_disk(path: Path) -> None:
    """The first hint starts writing a file out. The second, a few files later, frees its memory.

    A disk that has not kept up still needs that memory, so there the file stays in the cache.
    """
    _just_written.append(path)
    for written in {path, _just_written[0]}:
        with suppress(OSError), written.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def left_as_found(file: BinaryIO, start: int, size: int, is_large: bool) -> Iterator[None]:
    """Free a range's memory after reading it, unless it was in the cache before."""
    is_cached = not is_large or _is_cached(file, start + size // 2)
    yield
    if not is_cached:
        os.posix_fadvise(file.fileno(), start, size, os.POSIX_FADV_DONTNEED)


def _is_cached(file: BinaryIO, position: int) -> bool:
    try:
        os.preadv(file.fileno(), [bytearray(1)], position, os.RWF_NOWAIT)
    except OSError as error:  # any other than this one: the file system cannot tell
        return not isinstance(error, BlockingIOError)
    return True
