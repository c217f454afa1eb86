"""Windows, and the grids that cut an image into them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_BYTES_IN_A_TILE = 2**24


class Window(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def within(self, outer: "Window") -> tuple[slice, slice]:
        """Where this window lies in an array that was read from `outer`."""
        return self._replace(top=self.top - outer.top, left=self.left - outer.left).slices


@dataclass(frozen=True)
class Grid:
    """An image's size and its tiles' size. Iterating gives the tiles' windows, row by row."""

    height: int
    width: int
    tile_height: int
    tile_width: int

    @classmethod
    def square(cls, height: int, width: int, side: int) -> "Grid":
        return cls(height, width, side, side)

    @property
    def n_rows(self) -> int:
        return -(-self.height // self.tile_height)

    @property
    def n_columns(self) -> int:
        return -(-self.width // self.tile_width)

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.height, self.width)

    def __len__(self) -> int:
        return self.n_rows * self.n_columns

    def __getitem__(self, index: int) -> Window:
        row, column = divmod(range(len(self))[index], self.n_columns)
        top, left = row * self.tile_height, column * self.tile_width
        height = min(self.tile_height, self.height - top)
        return Window(top, left, height, min(self.tile_width, self.width - left))

    def __iter__(self) -> Iterator[Window]:
        return (self[index] for index in range(len(self)))

    def index_at(self, row: int, column: int) -> int:
        """The index of the tile that holds a pixel."""
        return row // self.tile_height * self.n_columns + column // self.tile_width

    def pieces(self, window: Window) -> list[Window]:
        """The window, cut along the tiles' edges."""
        return [
            Window(top, left, height, width)
            for top, height in _cut(window.top, window.bottom, self.tile_height)
            for left, width in _cut(window.left, window.right, self.tile_width)
        ]

    def grow(self, window: Window, halo: int) -> Window:
        """The window with a margin, as far as the image reaches."""
        top, left = max(window.top - halo, 0), max(window.left - halo, 0)
        bottom, right = min(window.bottom + halo, self.height), min(window.right + halo, self.width)
        return Window(top, left, bottom - top, right - left)


def default_side(n_bands: int, itemsize: int = 2) -> int:
    """A power of two, up to 1024, that keeps a tile near the same size for any band count."""
    side, itemsize = 1024, max(itemsize, 2)  # 8-bit pixels become as many floats as 16-bit ones
    while side * side * n_bands * itemsize > _BYTES_IN_A_TILE:
        side //= 2
    return side


def _cut(start: int, stop: int, step: int) -> list[tuple[int, int]]:
    """The starts and lengths of the pieces that multiples of `step` cut a range into."""
    marks = range(start - start % step, stop, step)
    return [(max(mark, start), min(mark + step, stop) - max(mark, start)) for mark in marks]
