"""NumPy's .npy files, mapped into memory."""

import numpy as np

from swarmseg.io.readers.decoder import Decoder, Part
from swarmseg.io.readers.formats import BandAxis
from swarmseg.io.readers.formats.arrays import Mapped, count_pages, guess_axes, unnamed


def list_parts(path: str) -> list[Part]:
    shape = np.load(path, mmap_mode="r").shape
    if len(shape) < 2:
        return []
    return [Part(str(page)) for page in range(count_pages(shape, guess_axes(shape, None)))]


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    array = mapped(path)
    decoder = unnamed(array, array.shape, array.dtype, band_axis, int(key or 0))
    header = decoder.header
    header.block = (header.height, 1) if array.order == "F" else (1, header.width)
    return decoder


def mapped(path: str) -> Mapped:
    array = np.load(path, mmap_mode="r")
    return Mapped(path, array.dtype, array.offset, array.shape, "F" if np.isfortran(array) else "C")
