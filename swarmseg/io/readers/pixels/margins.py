"""A tile with a margin, without decoding the eight whole tiles that the margin lies in.

Each tile is decoded once more for its edges, which are kept until its neighbours have been read.
"""

from collections.abc import Callable
from functools import partial
from uuid import uuid4

import numpy as np

from swarmseg.core.raster import Tile
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.placing import overlap
from swarmseg.io.readers.grids.kept_blocks import MOST_BYTES, kept_blocks

_WIDEST = 16

Read = Callable[[Window], Tile]


class Margins:
    def __init__(self, grid: Grid, pixel_bytes: int) -> None:
        self._grid, self._kept, self._identity = grid, kept_blocks(), uuid4()
        self._n_bytes = 2 * _WIDEST * (grid.tile_height + grid.tile_width) * pixel_bytes

    def pays(self, block: tuple[int, int]) -> bool:
        """Whether keeping edges saves work: the stored blocks are large, and the edges fit."""
        grid = self._grid
        is_large = 2 * block[0] >= grid.tile_height and 2 * block[1] >= grid.tile_width
        return is_large and 2 * (grid.n_columns + 2) * self._n_bytes <= MOST_BYTES

    def read(self, read: Read, window: Window) -> Tile:
        """A window that is not much of a tile and a margin is passed on to `read`."""
        grid, pieces = self._grid, self._grid.pieces(window)
        index = grid.index_at(window.top + window.height // 2, window.left + window.width // 2)
        tile = grid[index]
        is_narrow = overlap(window, grid.grow(tile, _WIDEST)) == window
        is_large = 4 * window.height * window.width > tile.height * tile.width
        if not (is_narrow and is_large and len(pieces) > 1):
            return read(window)
        own = overlap(window, tile)
        assert own
        middle = read(own)
        pixels = np.empty((len(middle.pixels), window.height, window.width), middle.pixels.dtype)
        valid = np.empty(pixels.shape[1:], bool)
        for piece in pieces:
            place, part = (own, middle) if piece == own else self._edge_with(piece, read)
            here, there = piece.within(window), piece.within(place)
            pixels[:, *here], valid[here] = part.pixels[:, *there], part.valid[there]
        self._kept.release((self._identity, index - grid.n_columns - 1))
        return Tile(pixels, valid)

    def _edge_with(self, piece: Window, read: Read) -> tuple[Window, Tile]:
        index = self._grid.index_at(piece.top, piece.left)
        cut = partial(_edges, read, self._grid[index])
        edges = self._kept.get((self._identity, index), cut, self._n_bytes)
        return next(edge for edge in edges if overlap(edge[0], piece) == piece)


def _edges(read: Read, tile: Window) -> list[tuple[Window, Tile]]:
    pixels, valid = read(tile)
    height, width = min(_WIDEST, tile.height), min(_WIDEST, tile.width)
    edges = [tile._replace(top=top, height=height) for top in (tile.top, tile.bottom - height)]
    edges += [tile._replace(left=left, width=width) for left in (tile.left, tile.right - width)]
    return [
        (edge, Tile(pixels[:, *edge.within(tile)].copy(), valid[edge.within(tile)].copy()))
        for edge in edges
    ]
