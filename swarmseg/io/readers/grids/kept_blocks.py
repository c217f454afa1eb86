"""What one tile has decoded and later ones need: a block that tiles cut across, or its edges."""

import threading
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Block = TypeVar("Block")

MOST_BYTES = 96 * 2**20  # a row of blocks across a Sentinel-2 scene's 10 m or 20 m bands
_MOST_SPENT = 9  # blocks that stay after their last tile, for a thread that lags behind


@dataclass
class _Entry:
    n_bytes: int
    block: Any = None
    is_spent: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


class KeptBlocks:
    """Threads that want the same block wait for one decoding of it."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}  # the oldest first
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple:
        return kept_blocks, ()

    def get(self, key: Hashable, decode: Callable[[], Block], n_bytes: int) -> Block:
        entries = self._entries
        with self._lock:
            entry = entries.setdefault(key, _Entry(n_bytes))
            while sum(each.n_bytes for each in entries.values()) > MOST_BYTES:
                del entries[min(entries, key=lambda key: not entries[key].is_spent)]
        with entry.lock:
            if entry.block is None:
                entry.block = decode()
            return entry.block

    def release(self, key: Hashable) -> None:
        """If tiles are read in order, none will need the block again."""
        entries = self._entries
        with self._lock:
            if key in entries:
                entries[key].is_spent = True
            for spent in [key for key in entries if entries[key].is_spent][:-_MOST_SPENT]:
                del entries[spent]


_in_use = weakref.WeakSet[KeptBlocks]()


def kept_blocks() -> KeptBlocks:
    """One for all open images, so that a mosaic's memory does not grow with its scenes."""
    kept = next(iter(_in_use), None) or KeptBlocks()
    _in_use.add(kept)
    return kept
