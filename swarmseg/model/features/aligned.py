"""Undoing the shift between two dates.

It acts on the stored copy: while a file is decoded, a margin would cost whole blocks.
"""

from dataclasses import replace

import numpy as np

from swarmseg.core.raster import Raster, Tile
from swarmseg.core.tiles import Window
from swarmseg.kernels.shifting import blend_towards


class Aligned(Raster):
    """The later date moves by whole pixels. Each goes half of the rest, so both blur alike."""

    def __init__(self, pair: Raster) -> None:
        self.pair, self.info = pair, replace(pair.info, shift=None)
        self.grid, self.sequential = pair.grid, pair.sequential
        self.random_access = pair.random_access
        shift = np.array(pair.info.shift)
        self.whole = shift.round().astype(int)
        self.half = (shift - self.whole) / 2

    def read(self, window: Window) -> Tile:
        margin, (top, left, height, width) = int(abs(self.whole).max()) + 1, window
        frame = Window(top - margin, left - margin, height + 2 * margin, width + 2 * margin)
        outer = self.grid.grow(window, margin)
        pixels, valid = self.pair.read(outer)
        if outer != frame:
            sides = zip(outer.within(frame), frame[2:], strict=True)
            padding = [(inside.start, side - inside.stop) for inside, side in sides]
            pixels, valid = np.pad(pixels, [(0, 0), *padding]), np.pad(valid, padding)
        moved = np.empty((len(pixels), height, width), pixels.dtype)
        present = np.ones((height, width), bool)
        for date, (own, out) in enumerate(
            zip(np.split(pixels, 2), np.split(moved, 2), strict=True)
        ):
            (down, right), part = date * self.whole, self.half if date else -self.half
            at = Window(down + margin - 1, right + margin - 1, height + 2, width + 2).slices
            blend_towards(own[:, *at], valid[at], part[0], part[1], out)
            present &= valid[at][1:-1, 1:-1]
        return Tile(moved, present)
