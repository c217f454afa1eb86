"""Scratch files beside an output, through which workers on any node hand over what they made."""

import os
import shutil
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from swarmseg.core.files import naming_a_full_disk


class Ticket(NamedTuple):
    file: str
    offset: int
    size: int


class Spool(NamedTuple):
    folder: Path

    def put(self, content: bytes) -> Ticket:
        """Each thread appends to a file of its own, so there are few files and no locks."""
        name = f"{socket.gethostname()}.{os.getpid()}.{threading.get_ident()}"
        with (self.folder / name).open("ab") as file:
            return Ticket(name, file.tell(), file.write(content))

    def get(self, ticket: Ticket) -> bytes:
        return b"".join(self.get_each([ticket]))

    def get_each(self, tickets: Iterable[Ticket]) -> Iterator[bytes]:
        for name, neighbours in groupby(tickets, attrgetter("file")):
            with (self.folder / name).open("rb", buffering=0) as file:
                for _, offset, size in neighbours:
                    if len(content := os.pread(file.fileno(), size, offset)) != size:
                        raise OSError(
                            f"A worker's scratch file in {self.folder} is shorter than it was "
                            "written."
                        )
                    yield content


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """An empty hidden folder. Its name is fixed, so that what a killed run left is cleared."""
    folder = path.absolute().with_name(f".spool.{path.name}")  # workers may start elsewhere
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    try:
        with naming_a_full_disk(folder):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)  # after a failure, workers may still be writing


@contextmanager
def plainly_named(folder: Path) -> Iterator[Path]:
    """A link to the folder, for GDAL's bindings: they parse a path as a URL, in UTF-8 only."""
    with TemporaryDirectory(prefix="swarmseg-") as temporary:
        link = Path(temporary, "folder")
        link.symlink_to(folder)
        yield link
