"""The folder in which numba keeps the machine code of our kernels.

numba notices an edit to a kernel's own file, but not to a helper in another. So each version of
the sources gets a folder of its own. Compiled code may only use names from `kernel_sources`, and
a test holds it to that.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba

_KERNELS = Path(__file__).parent


def kernel_sources(layer: str) -> list[Path]:
    """List the files of this package, and those that define kernels in a layer such as `maps`."""
    modules = (_KERNELS.parent / layer).rglob("[a-z]*.py")
    compiled = [path for path in modules if b"kernels.compiling" in path.read_bytes()]
    return sorted({*_KERNELS.glob("[a-z]*.py"), *compiled})


@cache
def cache_folder(layer: str) -> Path | None:
    """Return the folder for a layer's kernels, or None if no folder can be written."""
    texts = [numba.__version__.encode(), *map(Path.read_bytes, kernel_sources(layer))]
    for root in _roots():
        folder = root / f"{layer}-{hashlib.sha256(b''.join(texts)).hexdigest()[:16]}"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder) as trial:
                trial.write(bytes(4096))  # a full disk may still take an empty file
            return folder
    return None


def _roots() -> Iterator[Path]:
    """List the places where kernels may be kept, in order of preference."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen) / "swarmseg"
    else:
        yield _KERNELS / "__pycache__"
    with suppress(RuntimeError):  # a user with no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swarmseg"
    with suppress(OSError):
        private = Path(tempfile.gettempdir()) / f"swarmseg-kernels-{os.getuid()}"
        private.mkdir(mode=0o700, exist_ok=True)
        status = private.lstat()
        # These files are run as code, so nobody else may be able to put one there.
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            yield private
