"""The pixels of a Cloud Optimised GeoTIFF: an image and its overviews, as compressed blocks.

A task reads a window of two by two blocks. It compresses those, and the one block that they make
in the first overview. It leaves every fourth pixel for the next pass, which does the same for the
next two levels on a sixteenth of the data. So the source is read once, and no level is held whole.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

from swarmseg.core.parallel import map_tasks
from swarmseg.core.raster import read_by_tiles
from swarmseg.core.tiles import Grid, Window, default_side
from swarmseg.io.writers.spool import Spool, Ticket

Reader = Callable[[Window], np.ndarray]  # gives (height, width, n_bands)

_LARGEST_TOP_LEVEL = 512
DEFLATE_LEVEL = 1


@dataclass(frozen=True)
class Pyramid:
    """The layout of a file. It follows from the image alone, never from tiles or cores."""

    height: int
    width: int
    n_bands: int
    dtype: np.dtype
    predictor: bool = False  # store each value's difference from its left neighbour

    @property
    def side(self) -> int:
        return default_side(self.n_bands) // 2

    @property
    def levels(self) -> list[Grid]:
        """The blocks of the image and of its overviews, each half the size of the one before."""
        sizes = [(self.height, self.width)]
        while max(sizes[-1]) > _LARGEST_TOP_LEVEL:
            sizes.append((-(-sizes[-1][0] // 2), -(-sizes[-1][1] // 2)))
        # Validators take a block that is exactly as wide as its level for a strip.
        return [
            Grid.square(h, w, self.side // 2 if w == self.side else self.side) for h, w in sizes
        ]

    @property
    def needs_bigtiff(self) -> bool:
        """Judged on the uncompressed blocks, with room for tags and for data that DEFLATE grows."""
        n_pixels = sum(len(level) * level.tile_height * level.tile_width for level in self.levels)
        return n_pixels * self.n_bands * self.dtype.itemsize > 0.98 * 2**32


class _Compressed(NamedTuple):
    blocks: dict[tuple[int, int], Ticket]  # by level, and by index in that level
    reduced: Ticket | None  # every fourth pixel of every fourth row, if another pass follows


def compress_blocks(
    pyramid: Pyramid, read: Reader, tiles: Grid, spool: Spool, title: str
) -> list[list[Ticket]]:
    """Compress each level's blocks into the spool, row by row. `read` is cheap on `tiles`."""
    levels = pyramid.levels
    # Windows grow with tiles that are larger than usual, or each tile would be decoded many times.
    span = 2 * pyramid.side * max(1, min(tiles.tile_height, tiles.tile_width) // default_side(1))
    blocks: dict[tuple[int, int], Ticket] = {}
    for first in range(0, len(levels), 2):
        windows = Grid.square(levels[first].height, levels[first].width, span)
        task = partial(_compress_window, pyramid, first, partial(read_by_tiles, read, tiles), spool)
        reduced = []
        for done in map_tasks(task, windows, None if first else title):
            blocks |= done.blocks
            reduced += [done.reduced] if done.reduced else []
        tiles = Grid.square(-(-windows.height // 4), -(-windows.width // 4), span // 4)
        read = partial(_read_piece, pyramid, spool, reduced, tiles)
    return [[blocks[n, index] for index in range(len(level))] for n, level in enumerate(levels)]


def _compress_window(
    pyramid: Pyramid, first: int, read: Reader, spool: Spool, window: Window
) -> _Compressed:
    pixels, levels, blocks = read(window), pyramid.levels, {}
    for depth, level in enumerate(levels[first : first + 2]):
        side, top, left = level.tile_height, window.top >> depth, window.left >> depth
        for block in Grid.square(pixels.shape[0], pixels.shape[1], side):
            index = level.index_at(top + block.top, left + block.left)
            blocks[first + depth, index] = spool.put(_encode(pixels[block.slices], side, pyramid))
        pixels = _halve(pixels)
    return _Compressed(blocks, spool.put(pixels.tobytes()) if first + 2 < len(levels) else None)


def _halve(pixels: np.ndarray) -> np.ndarray:
    """Nearest-neighbour: a mean of two classes would be a third that is not there."""
    return np.ascontiguousarray(pixels[::2, ::2])


def _encode(pixels: np.ndarray, side: int, pyramid: Pyramid) -> bytes:
    block = np.zeros((side, side, pyramid.n_bands), pyramid.dtype)
    inside = block[: pixels.shape[0], : pixels.shape[1]]
    inside[:] = pixels
    if pyramid.predictor:
        inside[:, 1:] -= pixels[:, :-1]
    return deflate(block.data)


def deflate(content: bytes | memoryview) -> bytes:
    """ISA-L is three times as fast on class maps as libdeflate, for a tenth more bytes.

    About one thread in 3,000 encodes the same pixels in other bytes, by its stack's address.
    """
    return isal_zlib.compress(content, DEFLATE_LEVEL)


def _read_piece(
    pyramid: Pyramid, spool: Spool, tickets: list[Ticket], pieces: Grid, piece: Window
) -> np.ndarray:
    content = spool.get(tickets[pieces.index_at(piece.top, piece.left)])
    return np.frombuffer(content, pyramid.dtype).reshape(piece.height, piece.width, -1)
