"""Receipts, by which finished work is recognised.

A receipt is written after its work. It holds a key that stands for the inputs, settings and code,
and the size and time of each file that the work rests on. If any differs, the work is redone.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import swarmseg
from swarmseg.core.files import read_json, write_json
from swarmseg.core.ownership import checksum, recorded

# A file's size and time and, for an output, its checksum. An empty stamp asks only for a file.
Stamp = list[int] | None
PRESENT: Stamp = []


def digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()


@cache
def source_digest() -> str:
    """Stands for this package's source, so that no result outlives the code that made it."""
    total = hashlib.blake2b(digest_size=10)
    for path in sorted(Path(swarmseg.__file__).parent.rglob("*.*")):
        if path.suffix in (".py", ".html", ".css", ".js"):
            total.update(path.read_bytes())
    return total.hexdigest()


def stamp(path: str | Path) -> Stamp:
    """What tells one version of an output from another. None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - pathlib would double the cost of a repeat run
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def stamps(paths: Iterable[Path], root: Path) -> dict[str, Stamp]:
    """The stamps of files, and of all files inside folders.

    Those under `root` are named relative to it, so that a results folder can be moved.
    """
    found: dict[str, Stamp] = {}
    for path in paths:
        inside = [f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names]
        checksums = [] if inside else recorded(path)[-1:]
        for file in inside or [str(path)]:
            now = stamp(file)
            found[file.removeprefix(f"{root}/")] = now and now + checksums
    return found


def version(paths: Iterable[str | Path]) -> str:
    """Changes with any change to these inputs, even one that keeps their sizes and dates."""
    found = []
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116
            found.append(f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return digest(found)


@dataclass(frozen=True)
class Receipt:
    key: str
    files: dict[str, Stamp] = field(default_factory=dict)
    result: Any = None
    failure: list[str] | None = None  # the name of the error's class, and its message

    @classmethod
    def load(cls, path: Path) -> "Receipt | None":
        try:
            return cls(**read_json(path))
        except (OSError, TypeError, ValueError):  # a damaged receipt only costs its work
            return None

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    def holds(self, key: str, root: Path) -> bool:
        return key == self.key and all(
            is_unchanged(os.path.join(root, path), was)  # noqa: PTH118
            for path, was in self.files.items()
        )


def is_unchanged(path: str, was: Stamp) -> bool:
    now = stamp(path)
    if now is None or was is None:
        return now == was
    if was == PRESENT or now == was[:2]:
        return True
    # Snakemake changes the time of an output that is asked for by its path.
    return len(was) == 3 and now[0] == was[0] and checksum(Path(path)) == was[2]
