"""A first look at an image's pixels: all of a small image, and a lattice of windows in a large one.

The lattice follows from the file alone, so no decision depends on the setting `tile`.
"""

from collections.abc import Callable

import numpy as np

from swarmseg.core.parallel import map_local
from swarmseg.core.tiles import Window
from swarmseg.io.products.description import Levels
from swarmseg.io.readers.decoder import Decoder, Header, decoding

_VALUES = 2**22
_FEWEST_ACROSS, _MOST_ACROSS = 4, 16
_ROWS_FROM_THE_TOP = 256

Read = Callable[[Window], tuple[np.ndarray, np.ndarray]]


def is_small(header: Header, n_bands: int) -> bool:
    return header.height * header.width * n_bands <= _VALUES


def look(
    read: Read, header: Header, n_bands: int, closely: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Values and whether they are present, each (n_bands, n), of what `read` gives in windows."""
    windows = _windows(header, n_bands, closely)
    seen = list(map(read, windows) if header.sequential else map_local(read, windows))
    values, present = (
        [part.reshape(n_bands, -1) for part in parts] for parts in zip(*seen, strict=True)
    )
    return np.concatenate(values, axis=1), np.concatenate(present, axis=1)


def levels(decoder: Decoder, bands: list[int]) -> Levels:
    """Return the levels of the values above 0, which may be fill."""

    def read(window: Window) -> tuple[np.ndarray, np.ndarray]:
        pixels, mask = decoder.read(window, bands)
        return pixels, (pixels > 0) & (True if mask is None else mask)

    with decoding():
        values, present = look(read, decoder.header, len(bands))
    if not present.any():
        return Levels()
    return Levels(*np.quantile(values[present], [0.0005, 0.01, 0.9], method="nearest").tolist())


def _windows(header: Header, n_bands: int, closely: bool) -> list[Window]:
    height, width = header.height, header.width
    if is_small(header, n_bands):
        return [Window(0, 0, height, width)]
    if header.sequential and not closely:
        rows = max(min(_ROWS_FROM_THE_TOP, _VALUES // n_bands // width), 1)
        return [Window(0, 0, min(rows, height), width)]
    across = _FEWEST_ACROSS
    if closely:  # up to a quarter of its blocks
        n_blocks = -(-height // header.block[0]) * -(-width // header.block[1])
        across = min(max(int(n_blocks**0.5) // 2, across), _MOST_ACROSS)
    side = max(int((_VALUES / 4 / n_bands) ** 0.5) // across, 1)
    if header.block[1] >= width:  # a strip is decoded whole in any case
        depth = max(side * side // width, 1)
        return [
            Window(top, 0, n, width) for top, n in _spans(height, depth, across**2, header.block[0])
        ]
    return [
        Window(top, left, n_rows, n_columns)
        for top, n_rows in _spans(height, side, across, header.block[0])
        for left, n_columns in _spans(width, side, across, header.block[1])
    ]


def _spans(length: int, side: int, count: int, block: int) -> list[tuple[int, int]]:
    """Evenly spread starts and lengths, each moved back so that it lies in few blocks."""
    starts = ((2 * index + 1) * length // (2 * count) for index in range(count))
    starts = (start - min(start % block, max(start % block + side - block, 0)) for start in starts)
    return [(start, min(side, length - start)) for start in dict.fromkeys(starts)]
