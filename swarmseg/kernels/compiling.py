"""Compiling loops with numba, and keeping their machine code for later processes.

numba notices an edit to a kernel's own file, but not to a helper in another. So each version of
the sources gets a folder of its own. Compiled code may only use names from `kernel_sources`, and
a test holds it to that.
"""

import fcntl
import hashlib
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba import extending
from numba.core import event

# NumPy's error model does not test each divisor for zero, which would keep loops scalar.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_folder_of_kernel: dict[Any, Path | None] = {}

_KERNELS = Path(__file__).parent


def kernel(function: Callable) -> Any:
    """Compile a module-level function at its first call, and keep the code for later processes.

    It runs without the GIL. Indices are not checked, and dividing by zero raises nothing.
    """
    folder = _cache_folder(function.__module__.split(".")[1])
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        compiled: Any = numba.njit(function, nogil=True, cache=folder is not None, **_OPTIONS)
    finally:
        config.CACHE_DIR = users_folder
    # It is pickled by name, so that a worker loads the cached code and does not compile a copy.
    compiled.__reduce_ex__ = lambda protocol: function.__qualname__
    _folder_of_kernel[compiled] = folder
    return compiled


def inline(function: Callable) -> Any:
    """Mark a part of a kernel, which is compiled into each kernel that calls it."""
    return extending.register_jitable(forceinline=True, **_OPTIONS)(function)


def intrinsic(definition: Callable) -> Any:
    """numba's decorator for hand-written instructions. Calls leave out the first argument."""
    return extending.intrinsic(definition)


def clock() -> float:
    """Return seconds on a clock that stands still while this thread compiles or loads a kernel."""
    return time.perf_counter() - _compiler_visits.seconds


class _CompilerVisits(event.Listener, threading.local):
    """Follows each thread into numba's compiler and out again. Visits can be nested."""

    def __init__(self) -> None:
        self.open: list[ExitStack] = []
        self.seconds = self._entered = 0.0

    def on_start(self, _: event.Event) -> None:
        if not self.open:
            self._entered = time.perf_counter()
        self.open.append(ExitStack())

    def on_end(self, _: event.Event) -> None:
        if self.open:  # another thread may have been compiling as this module was imported
            self.open.pop().close()
            if not self.open:
                self.seconds += time.perf_counter() - self._entered


class _SavingInTurn(event.Listener):
    """Locks the cache from the end of a compilation until numba has saved the code.

    Two processes that save at once can otherwise file one signature's code under the other's.
    """

    def on_start(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"] in _folder_of_kernel:
            _announce()

    def on_end(self, compilation: event.Event) -> None:
        if folder := _folder_of_kernel.get(compilation.data["dispatcher"]):
            with suppress(OSError):  # some network file systems have no locks
                lock = _compiler_visits.open[-1].enter_context((folder / "lock").open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX)


@cache
def _announce() -> None:
    print("swarmseg: compiling kernels for a few seconds; later runs skip this.", file=sys.stderr)


def kernel_sources(layer: str) -> list[Path]:
    """List the files of this package, and those that define kernels in a layer such as `maps`."""
    modules = (_KERNELS.parent / layer).rglob("[a-z]*.py")
    compiled = [path for path in modules if b"kernels.compiling" in path.read_bytes()]
    return sorted({*_KERNELS.glob("[a-z]*.py"), *compiled})


@cache
def _cache_folder(layer: str) -> Path | None:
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


_compiler_visits = _CompilerVisits()
event.register("numba:compiler_lock", _compiler_visits)
event.register("numba:compile", _SavingInTurn())
