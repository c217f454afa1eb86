"""Deflated TIFF strips that are too large to hold, which the libraries inflate whole.

Reading one strip of 8,000 x 8,000 x 3 uint16 peaks at 109 MB this way, at 559 MB through tifffile
and at 1,121 MB through GDAL. Only the first does not grow with the image.
"""

from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from isal import isal_zlib

from swarmseg.core.errors import InputError
from swarmseg.core.tiles import Window
from swarmseg.io.readers.decoder import Decoded, PerThread
from swarmseg.io.readers.formats.gdal import GdalDecoder

_LONG_STRIP_BYTES = 2**25
_BYTES_AT_A_TIME = 2**20
_DEFLATE = (8, 32946)
_STORED_AS_SHOWN = (0, 1, 2, 3, 5)  # photometric: the two greys, RGB, palette and CMYK
_HORIZONTAL, _FLOATING_POINT = 2, 3  # predictors


def applies_to(page: Any) -> bool:
    if page.is_tiled or page.compression not in _DEFLATE or page.dtype is None:
        return False
    strip_bytes = page.rowsperstrip * page.imagewidth * page.samplesperpixel * page.dtype.itemsize
    return (
        strip_bytes > _LONG_STRIP_BYTES
        and page.photometric in _STORED_AS_SHOWN
        and page.bitspersample == 8 * page.dtype.itemsize
        and page.dtype.kind in "uif"
        and page.fillorder == 1
        and all(page.databytecounts)
    )


class _Stream:
    """The inflated bytes of one strip, which can only be read forwards."""

    def __init__(self, path: str, strip: int, start: int, length: int) -> None:
        self.strip, self.position = strip, 0
        self._path, self._next, self._end = Path(path), start, start + length
        self._inflater = isal_zlib.decompressobj()

    def read(self, start: int, count: int) -> bytearray:
        kept = bytearray()
        while self.position < start + count:
            goal = start if self.position < start else start + count
            compressed = self._inflater.unconsumed_tail or self._fetch()
            piece = self._inflater.decompress(
                compressed, min(goal - self.position, _BYTES_AT_A_TIME)
            )
            if not piece and (self._inflater.eof or not compressed):
                raise InputError("It is damaged or cut off: a strip ends too early.")
            if self.position >= start:
                kept += piece
            self.position += len(piece)
        return kept

    def finish(self) -> None:
        """Inflate what is left, as the checksum comes last."""
        while not self._inflater.eof and (rest := self._inflater.unconsumed_tail or self._fetch()):
            self._inflater.decompress(rest, _BYTES_AT_A_TIME)

    def _fetch(self) -> bytes:
        with self._path.open("rb") as file:
            file.seek(self._next)
            compressed = file.read(min(_BYTES_AT_A_TIME // 4, self._end - self._next))
        self._next += len(compressed)
        return compressed


class LongStrips(GdalDecoder):
    """GDAL still gives the header and the mask."""

    def __init__(self, path: str, pattern: str, page: Any) -> None:
        super().__init__(path, "GTiff", pattern)
        self.header.block, self.header.sequential = (1, self.header.width), True
        n_planes, *_, self._n_samples = page.shaped
        self._rows_in_strip, self._predictor = page.rowsperstrip, page.predictor
        self._strips_in_plane = len(page.dataoffsets) // n_planes
        self._stored_type = page.dtype.newbyteorder(page.parent.byteorder)
        strips = enumerate(zip(page.dataoffsets, page.databytecounts, strict=True))
        self._starts = [partial(_Stream, path, strip, *extent) for strip, extent in strips]
        self._streams = PerThread(dict)  # by plane

    def read(self, window: Window, bands: list[int]) -> Decoded:
        pixels = np.empty((len(bands), window.height, window.width), self.header.dtype)
        step = max(4 * _BYTES_AT_A_TIME // (self.header.width * self._n_samples), 1)
        top = window.top
        while top < window.bottom:
            count = min(window.bottom - top, step, self._rows_in_strip - top % self._rows_in_strip)
            planes = {band // self._n_samples for band in bands}
            rows = {plane: self._read_rows(plane, top, count) for plane in planes}
            for target, band in zip(pixels[:, top - window.top :], bands, strict=True):
                plane, sample = divmod(band, self._n_samples)
                target[:count] = rows[plane][:, window.left : window.right, sample]
            top += count
        return Decoded(pixels, self._read_mask(window, bands))

    def _read_rows(self, plane: int, top: int, count: int) -> np.ndarray:
        """(count, width, samples), from within one strip."""
        strip, row = divmod(top, self._rows_in_strip)
        strip += plane * self._strips_in_plane
        row_bytes = self.header.width * self._n_samples * self._stored_type.itemsize
        streams = self._streams.get()
        stream = streams.get(plane)
        if not stream or stream.strip != strip or stream.position > row * row_bytes:
            stream = streams[plane] = self._starts[strip]()
        data = stream.read(row * row_bytes, count * row_bytes)
        if row + count == self._rows_in_strip or top + count == self.header.height:
            stream.finish()
        shape = count, self.header.width, self._n_samples
        if self._predictor == _FLOATING_POINT:  # always stored from the highest byte down
            shuffled = np.frombuffer(data, self.header.dtype).reshape(shape)
            return imagecodecs.floatpred_decode(shuffled, axis=1)
        rows = np.frombuffer(data, self._stored_type).reshape(shape)
        rows = rows.astype(self.header.dtype, copy=False)
        if self._predictor == _HORIZONTAL:
            whole_numbers = rows.view(f"u{rows.itemsize}")
            imagecodecs.delta_decode(whole_numbers, axis=1, out=whole_numbers)
        return rows
