"""The one rule for users' files: nothing that swarmseg did not write, or that was edited, is lost.

In a guarded results folder each output's checksum is recorded, outside the cache. A file that
matches its record may be replaced or removed. Any other is the user's, and is renamed instead.
"""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from isal import isal_zlib

from swarmseg.core.progress import say

RECORDS = ".written"
# What a GIS keeps beside a file: statistics, overviews, attribute tables and unsaved edits.
_SIDECARS = (".aux.xml", ".ovr", ".ovr.aux.xml", ".vat.dbf", ".vat.cpg", "-wal", "-shm", "-journal")
_guarded: list[Path] = []


@contextmanager
def guarding(results: Path) -> Iterator[None]:
    """Apply the rule to this folder, in all threads. Elsewhere, files are simply replaced."""
    _guarded.append(results)
    try:
        yield
    finally:
        _guarded.remove(results)


def put_in_place(new: Path, path: Path) -> None:
    """Move a finished file or folder to `path`. What described the earlier one goes."""
    if not (record := _record_of(path)):
        _remove(*_sidecars(path), *filter(Path.is_dir, [path]))
        new.replace(path)
        return
    content, written = checksum(new), _read(record)
    if content in written and path.name.endswith(_SIDECARS) and path.exists():
        return  # it would say nothing new, so what the user added stays in effect
    if path.is_dir() or _is_the_user_s(path, [*written, content]):
        discard(path)
    elif content not in written:
        for sidecar in _sidecars(path):
            discard(sidecar)
    # Recorded first, or a run that is killed here would take the new file for the user's.
    _write(record, [*written, content])
    new.replace(path)
    if written:
        _write(record, [content])


def discard(path: Path) -> None:
    """Remove an output and its sidecars. Those that are the user's are renamed."""
    files = list(filter(os.path.lexists, [path, *_sidecars(path)]))
    theirs = [file for file in files if _is_the_user_s(file, recorded(file))]
    kept = files if path in theirs else theirs
    if kept:
        labels = (f"edited{number or ''}" for number in count())
        label = next(x for x in labels if not any(_renamed(file, x).exists() for file in files))
        for file in kept:
            file.rename(_renamed(file, label))
        say(f"Your {kept[0].name} is kept as {_renamed(kept[0], label)}.")
    _remove(*files, *filter(None, map(_record_of, files)))


def discard_others(folder: Path, keep: Collection[Path] = ()) -> bool:
    """Discard what swarmseg once wrote in a folder, but for `keep`. Returns whether it had."""
    kept = {file for path in keep for file in (path, *_sidecars(path))}
    others = [path for path in sorted(folder.glob("*")) if path not in kept and recorded(path)]
    for path in others:
        with suppress(FileNotFoundError):  # another job was quicker
            discard(path)
    with suppress(OSError):
        folder.rmdir()
    return bool(others)


def is_as_written(path: Path) -> bool:
    """Return whether swarmseg wrote this output, and nobody has changed it since."""
    return bool(written := recorded(path)) and not _is_the_user_s(path, written)


def recorded(path: Path) -> list[int]:
    """The checksum of what was written there, after an earlier one's if a run was killed."""
    record = _record_of(path)
    return _read(record) if record else []


def checksum(path: Path) -> int:
    total = 0
    for part in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with part.open("rb") as file:
            while block := file.read(2**20):
                total = isal_zlib.crc32(block, total)
    return total


def _is_the_user_s(path: Path, written: list[int]) -> bool:
    if not path.exists() or not _record_of(path):
        return False
    log = Path(f"{path}-wal")  # SQLite has edits there that are not in the file yet
    return checksum(path) not in written or (log.exists() and log.stat().st_size > 0)


def _record_of(path: Path) -> Path | None:
    """None for what is no output. A legend is there to be edited, and is merged, not replaced."""
    for results in _guarded:
        name = str(path).removeprefix(f"{results}/")
        is_output = name != str(path) and not name.startswith(("cache/", "logs/"))
        if is_output and path.name != "legend.csv" and not path.name.startswith("."):
            digest = hashlib.blake2b(os.fsencode(name), digest_size=10)
            return results / RECORDS / digest.hexdigest()
    return None


def _read(record: Path) -> list[int]:
    try:
        return [int(word) for word in record.read_bytes().split()]
    except (FileNotFoundError, ValueError):
        return []


def _write(record: Path, checksums: list[int]) -> None:
    record.parent.mkdir(exist_ok=True)
    partial = record.with_suffix(".partial")
    partial.write_text(" ".join(map(str, checksums)))
    partial.replace(record)


def _sidecars(path: Path) -> list[Path]:
    return [Path(f"{path}{ending}") for ending in _SIDECARS]


def _renamed(path: Path, label: str) -> Path:
    stem, *endings = path.name.split(".")
    return path.with_name(".".join([stem, label, *endings]))


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():  # half of a folder would look edited
            hidden = path.with_name(f".removed.{path.name}")
            shutil.rmtree(hidden, ignore_errors=True)
            shutil.rmtree(path.rename(hidden))
        else:
            path.unlink(missing_ok=True)
