"""Turning an image upright, as its orientation tag says."""

import weakref
from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from swarmseg.core.tiles import Grid, Window
from swarmseg.io.readers.decoder import Decoded, Decoder, Shared

_ROWS_AT_A_TIME = 64


def upright(decoder: Decoder) -> Decoder:
    header = decoder.header
    is_turned = header.orientation in range(2, 9) and not header.georeference.is_placed
    if not is_turned:
        return decoder
    turned = Turned(decoder, header.orientation)
    turned.header.notes.append(f"It is turned as its orientation tag ({header.orientation}) says.")
    return turned


class Turned(Decoder):
    def __init__(self, stored: Decoder, orientation: int) -> None:
        self._stored = stored
        header = stored.header
        self._flips_rows = orientation in (3, 4, 6, 7)
        self._flips_columns = orientation in (2, 3, 7, 8)
        self._transposes = orientation >= 5
        if self._flips_rows and header.sequential and not header.has_mask:
            self._stored = _Spooled(stored)  # its last row is needed first
        self.header = replace(header, orientation=1)
        if self._transposes:
            self.header.height, self.header.width = header.width, header.height
            self.header.block = header.block[1], header.block[0]

    def read(self, window: Window, bands: list[int]) -> Decoded:
        if self._transposes:
            window = Window(window.left, window.top, window.width, window.height)
        if self._flips_rows:
            window = window._replace(top=self._stored.header.height - window.bottom)
        if self._flips_columns:
            window = window._replace(left=self._stored.header.width - window.right)
        pixels, mask = self._stored.read(window, bands)
        return Decoded(self._turn(pixels), None if mask is None else self._turn(mask))

    def _turn(self, array: np.ndarray) -> np.ndarray:
        array = array[..., :: -1 if self._flips_rows else 1, :: -1 if self._flips_columns else 1]
        return array.swapaxes(-1, -2) if self._transposes else array


class _Spooled(Decoder):
    """Copies an image that decodes only from the top to a temporary file. It keeps no mask."""

    def __init__(self, stored: Decoder) -> None:
        self.header = stored.header
        self._file = Shared(partial(_spool, stored))

    def read(self, window: Window, bands: list[int]) -> Decoded:
        header = self.header
        shape = header.height, len(header.bands), header.width
        rows, columns = window.slices
        pixels = np.memmap(self._file.get(), header.dtype, "r", shape=shape)
        return Decoded(np.asarray(pixels[rows, bands, columns]).swapaxes(0, 1))


def _spool(stored: Decoder) -> IO[bytes]:
    header = stored.header
    file = TemporaryFile()  # noqa: SIM115
    weakref.finalize(stored, file.close)
    for window in Grid(header.height, header.width, _ROWS_AT_A_TIME, header.width):
        pixels = stored.read(window, list(range(len(header.bands)))).pixels
        file.write(pixels.swapaxes(0, 1).tobytes())
    file.flush()
    return file
