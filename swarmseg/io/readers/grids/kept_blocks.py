"""A window's own tiles cut across a file's blocks, so a decoded block waits for its other tiles."""

import threading
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeVar

from swarmseg.io.readers.decoder import Shared

Block = TypeVar("Block")

_MOST_BYTES = 96 * 2**20  # a row of blocks across a Sentinel-2 scene's 10 m or 20 m bands
_MOST_SPENT = 9  # blocks that stay after their last tile, for a thread that lags behind


@dataclass
class _Entry:
    block: Shared
    n_bytes: int
    is_spent: bool = False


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
            entry = entries.setdefault(key, _Entry(Shared(decode), n_bytes))
            while sum(each.n_bytes for each in entries.values()) > _MOST_BYTES:
                del entries[min(entries, key=lambda key: not entries[key].is_spent)]
        block: Block = entry.block.get()
        return block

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
