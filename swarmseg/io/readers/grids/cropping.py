"""A window of an image as an image of its own, which decodes each stored block about once."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol
from uuid import uuid4

import numpy as np

from swarmseg.core.tiles import Grid, Window
from swarmseg.io.placing import Placed, moved, overlap, place_of, window_on
from swarmseg.io.readers.decoder import Decoded, Decoder
from swarmseg.io.readers.grids.kept_blocks import kept_blocks

_LEAST_SIDE = 256  # smaller blocks are read together


class Area(Protocol):
    def inside(self, window: Window) -> np.ndarray:
        """(height, width) bool: the pixels of the window that are to be mapped."""


class Cropped(Decoder):
    """With an `area` on the whole image, what lies outside it is hidden and is not decoded."""

    def __init__(self, decoder: Decoder, window: Window, area: Area | None = None) -> None:
        self._decoder, self._window, self._area = decoder, window, area
        whole = decoder.header
        place = place_of(window, whole)._asdict() if whole.georeference.transform else {}
        self.header = replace(whole, **place, is_chunked=False, notes=list(whole.notes))
        self._blocks, self._kept, self._identity = None, kept_blocks(), uuid4()
        if 1 < whole.block[1] < whole.width and 1 < whole.block[0] < whole.height:
            sides = (side * -(-_LEAST_SIDE // side) for side in whole.block)
            self._blocks = Grid(whole.height, whole.width, *sides)

    def read(self, window: Window, bands: list[int]) -> Decoded:
        return self._read(self._decoder.read, window, bands)

    def read_each(self, window: Window, bands: list[int]) -> Decoded:
        return self._read(self._decoder.read_each, window, bands)

    def _read(self, read: Callable[..., Decoded], window: Window, bands: list[int]) -> Decoded:
        window = moved(window, self._window.top, self._window.left)
        shape = window.height, window.width
        inside = self._area.inside(window) if self._area else np.ones(shape, bool)
        pixels, mask = np.zeros((len(bands), *shape), self.header.dtype), inside
        # Backwards, as GDAL fetches ever further ahead of one who reads a remote file in order.
        for piece in self._blocks.pieces(window)[::-1] if self._blocks else [window]:
            here, block = (..., *piece.within(window)), self._block_of(piece)
            key = self._identity, read.__name__, block, *bands
            decode = partial(read, block, bands)
            if inside[here].any():
                size = block.height * block.width * len(bands) * self.header.dtype.itemsize
                part = self._kept.get(key, decode, size) if self._blocks else decode()
                there = ..., *piece.within(block)
                if pixels.dtype != part.pixels.dtype:  # a stack's type follows the bands asked for
                    pixels = pixels.astype(part.pixels.dtype)
                pixels[here] = part.pixels[there]
                if part.mask is not None:
                    if part.mask.ndim > mask.ndim:
                        mask = np.repeat(mask[None], len(part.mask), axis=0)
                    mask[here] &= part.mask[there]
            if self._blocks and (piece.bottom, piece.right) == (block.bottom, block.right):
                self._kept.release(key)
        return Decoded(pixels, mask)

    def _block_of(self, piece: Window) -> Window:
        if not self._blocks:
            return piece
        block = overlap(self._blocks[self._blocks.index_at(piece.top, piece.left)], self._window)
        assert block
        return block


def cut_like(decoder: Decoder, image: Placed) -> Decoder:
    """The part that lies under an image, if there is such a part with the very same pixels."""
    whole = Window(0, 0, decoder.header.height, decoder.header.width)
    window = window_on(decoder.header, image)
    is_part = window and window != whole and overlap(window, whole) == window
    return Cropped(decoder, window) if window and is_part else decoder
