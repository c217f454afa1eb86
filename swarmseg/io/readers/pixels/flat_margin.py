"""A margin of one value, such as the air around a stripped brain or the ground beside a swath.

A pixel is in the margin if only that value lies between it and the edge, along its row or its
column. In a volume, the way may also lead through the slices to the margin of the first or the
last. The same value further inside is data.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from swarmseg.core.parallel import map_local
from swarmseg.core.slices import slice_windows
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.readers.decoder import Decoded, Decoder, Header

FEWEST_LEVELS = 16  # of measurements; fewer are codes or a drawing
# Along a slice's edge, in all or for each pixel. Noise that is clipped to one value has more.
_FEW_BREAKS, _FEW_BREAKS_A_PIXEL = 16, 0.01
_FEWEST_BESIDE_A_SWATH = 32  # pixels
_LARGEST_SLICE = 4096**2  # pixels; larger ones are traced one by one, to bound the memory
# Compression frays a swath's edge. Its dents may hold these shares of the margin and of the data.
_DENTS_OF_MARGIN, _DENTS_OF_DATA = 0.1, 0.02


class InsideMargin(Decoder):
    """Hides the margin. Making one reads the whole image, and keeps two numbers for each line."""

    def __init__(self, decoder: Decoder, bands: list[int], value: np.ndarray, grid: Grid) -> None:
        header = decoder.header
        self._decoder, self.header = decoder, replace(header, has_mask=True, is_chunked=False)
        self._height = height = _slice_height(header)
        depth = header.height // height
        # The width of the margin at either end of each slice's rows, and of its columns.
        self._across = np.full((2, depth, height), header.width, np.int32)
        self._down = np.full((2, depth, header.width), height, np.int32)
        # Likewise, in slices, at either end of each line through the volume.
        is_deep = depth > 1 and height * header.width <= _LARGEST_SLICE
        shape = 2, height, header.width
        self._through = np.full(shape, depth, np.min_scalar_type(depth)) if is_deep else None
        self._depth = depth
        self._levels: set[float] = set()
        self._n_data = 0
        scan = partial(_scan, decoder, bands, value)
        scans = map(scan, grid) if header.sequential else map_local(scan, grid)
        for window, (is_data, levels) in zip(grid, scans, strict=True):
            self._n_data += int(np.count_nonzero(is_data))
            if len(self._levels) <= FEWEST_LEVELS:
                self._levels.update(levels)
            for index, piece, part in self._slices(window, is_data):
                rows, columns = piece.slices
                _narrow(self._across[:, index, rows], part, piece.left, header.width)
                _narrow(self._down[:, index, columns], part.T, piece.top, height)
                if self._through is not None:
                    widths, ends = self._through[:, rows, columns], self._from_ends(index)
                    np.minimum(widths, ends, out=widths, where=part, casting="unsafe")
        if self._through is not None:
            for widths, index in zip(self._through, (0, depth - 1), strict=True):
                widths[self._inside_slice(index, Window(0, 0, height, header.width))] = 0

    @property
    def surrounds_data(self) -> bool:
        """Whether it takes most of the edge, in a few stretches, and measurements lie inside."""
        edge = np.concatenate([*self._across, *self._down], axis=1) > 0
        few = max(_FEW_BREAKS, _FEW_BREAKS_A_PIXEL * edge.shape[1])
        is_whole = np.diff(edge).sum(axis=1).mean() <= few
        has_corners = self._across[:, 0, [0, -1]].all()
        is_around = has_corners and edge.mean() > 0.5
        return bool(is_around and is_whole and len(self._levels) > FEWEST_LEVELS)

    @property
    def borders_a_swath(self) -> bool:
        """Whether measurements fill a convex shape, as they do not along a coast or a forest."""
        import shapely

        header, (left, right) = self.header, self._across[:, 0]
        n_flat = header.height * header.width - self._n_data
        if len(self._levels) <= FEWEST_LEVELS or n_flat < _FEWEST_BESIDE_A_SWATH:
            return False
        rows = np.flatnonzero(left < header.width)
        ends = np.r_[np.c_[left[rows], rows], np.c_[header.width - 1 - right[rows], rows]]
        hull = shapely.multipoints(ends).convex_hull
        steps = np.diff(shapely.get_coordinates(hull), axis=0).astype(int)
        n_in_hull = hull.area + np.gcd(*steps.T).sum() / 2 + 1  # by Pick's theorem
        most = min(_DENTS_OF_MARGIN * n_flat, _DENTS_OF_DATA * self._n_data)
        return bool(n_in_hull - self._n_data <= most)

    def read(self, window: Window, bands: list[int]) -> Decoded:
        return self._masked(window, *self._decoder.read(window, bands))

    def read_each(self, window: Window, bands: list[int]) -> Decoded:
        return self._masked(window, *self._decoder.read_each(window, bands))

    def _masked(self, window: Window, pixels: np.ndarray, mask: np.ndarray | None) -> Decoded:
        inside = np.empty((window.height, window.width), bool)
        for index, piece, part in self._slices(window, inside):
            part[:] = self._inside_slice(index, piece)
            if self._through is not None:
                part &= (self._through[:, *piece.slices] <= self._from_ends(index)).all(axis=0)
        return Decoded(pixels, inside if mask is None else mask & inside)

    def _inside_slice(self, index: int, piece: Window) -> np.ndarray:
        rows, columns = np.ogrid[piece.slices]
        left, right = self._across[:, index, rows]
        top, bottom = self._down[:, index, columns]
        inside = (columns >= left) & (columns < self.header.width - right)
        return inside & (rows >= top) & (rows < self._height - bottom)

    def _from_ends(self, index: int) -> np.ndarray:
        return np.reshape([index, self._depth - 1 - index], (2, 1, 1))

    def _slices(self, window: Window, plane: np.ndarray) -> list[tuple[int, Window, np.ndarray]]:
        """Return each slice that the window meets, its place there, and its rows of the plane."""
        pieces = list(slice_windows(window, self._height))
        parts = np.split(plane, np.cumsum([piece.height for _, piece in pieces[:-1]], dtype=int))
        return [(*piece, part) for piece, part in zip(pieces, parts, strict=True)]


def corner_value(decoder: Decoder, bands: list[int]) -> np.ndarray | None:
    """Return the value, as (n_bands, 1, 1), that the first slice has in all four corners.

    In a single band, 0 in one corner is enough.
    """
    header = decoder.header
    ends = (0, _slice_height(header) - 1), (0, header.width - 1)
    values = (decoder.read(Window(y, x, 1, 1), bands).pixels for y in ends[0] for x in ends[1])
    if len(bands) == 1:
        corners = list(values)
        values = (value for value in corners if all(corners) or not value)
    first = next(values)
    return first if all(np.array_equal(first, value) for value in values) else None


def _slice_height(header: Header) -> int:
    return header.height // (header.volume.depth if header.volume else 1)


def _scan(
    decoder: Decoder, bands: list[int], value: np.ndarray, window: Window
) -> tuple[np.ndarray, list[float]]:
    """Return where a window differs from the value, and some of the levels that it has there."""
    pixels = decoder.read(window, bands).pixels
    is_data = (pixels != value).any(axis=0)
    data = pixels[0][is_data]
    return is_data, np.unique(data[:: len(data) // 4096 + 1])[: FEWEST_LEVELS + 1].tolist()


def _narrow(widths: np.ndarray, is_data: np.ndarray, start: int, length: int) -> None:
    """Lessen the (2, n) widths by a part of n lines of this length, which begins at `start`."""
    before = start + is_data.argmax(axis=1)
    after = length - start - is_data.shape[1] + is_data[:, ::-1].argmax(axis=1)
    np.minimum(widths, [before, after], out=widths, where=is_data.any(axis=1), casting="unsafe")
