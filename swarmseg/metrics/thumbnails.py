"""Small copies of an image and its map, from the same pixels."""

import math

import numpy as np

from swarmseg.metrics.case import Case
from swarmseg.metrics.scan import Part, Piece, Tally
from swarmseg.raster import Tile

_LONGEST_SIDE = 720
_MOST_VALUES = 2**22


class Thumbnails(Tally):
    """Totals are (1 + n_bands, height, width): the labels, then the bands in their own units."""

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        info = case.raster.info
        fitting = math.sqrt(_MOST_VALUES / (info.height * info.width * info.n_bands))
        scale = min(1, _LONGEST_SIDE / max(info.height, info.width), fitting)
        self.rows, self.columns = _spread(info.height, scale), _spread(info.width, scale)

    def zeros(self) -> np.ndarray:
        return np.zeros((1 + self.case.raster.info.n_bands, len(self.rows), len(self.columns)))

    def measure(self, piece: Piece) -> list[Part]:
        window = piece.window
        down = slice(*np.searchsorted(self.rows, [window.top, window.bottom]))
        across = slice(*np.searchsorted(self.columns, [window.left, window.right]))
        rows, columns = self.rows[down] - window.top, self.columns[across] - window.left
        labels = piece.labels.take(rows, 0).take(columns, 1)
        stored = np.where(labels, piece.tile.pixels.take(rows, 1).take(columns, 2), 0)
        values = self.case.raster.info.in_units(stored)
        return [((0, down, across), labels), ((slice(1, None), down, across), values)]

    def pictures(self, total: np.ndarray) -> tuple[Tile, np.ndarray]:
        labels = total[0].astype(self.case.labels.dtype)
        return Tile(total[1:], labels > 0), labels


def _spread(length: int, scale: float) -> np.ndarray:
    """The middle pixels of equal parts of an axis."""
    count = max(round(length * scale), 1)
    return (2 * np.arange(count) + 1) * length // (2 * count)
