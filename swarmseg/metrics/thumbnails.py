"""Small copies of an image and its map, from the same pixels."""

from dataclasses import replace

import numpy as np

from swarmseg.core.raster import Labels, Tile
from swarmseg.core.tiles import Window
from swarmseg.metrics.case import Case
from swarmseg.metrics.scan import Part, Piece, Tally
from swarmseg.metrics.sheets import Sheet, spread
from swarmseg.model.display import display_bands, display_bands_by_date


class Thumbnails(Tally):
    """Totals are (n, height, width): the labels, then three stored bands for each picture."""

    def __init__(
        self, case: Case, show_bands: list[int | str] | None = None, is_pair: bool = False
    ) -> None:
        super().__init__(case)
        info = case.raster.info
        height = info.slice_height
        self.sheet = sheet = Sheet.of(height, info.width, info.height // height)
        tops = np.multiply(sheet.slices, height)
        self.rows = np.add.outer(tops, spread(height, sheet.height)).ravel()
        self.columns = np.array(spread(info.width, sheet.width))
        choose = display_bands_by_date if is_pair else display_bands
        self.bands = np.ravel(choose(info, show_bands)).tolist()
        self.info = replace(
            info.with_bands(self.bands),
            height=sheet.n_rows * sheet.height,
            width=sheet.n_columns * sheet.width,
            rgb=[0, 1, 2],
            volume=None,
        )

    def zeros(self) -> np.ndarray:
        dtype = np.result_type(self.info.dtype, self.case.labels.dtype)
        return np.zeros((1 + len(self.bands), len(self.rows), len(self.columns)), dtype)

    def measure(self, piece: Piece) -> list[Part]:
        place, picks = self._picks(piece.window)
        labels = piece.labels[picks]
        stored = [np.where(labels, piece.tile.pixels[band][picks], 0) for band in self.bands]
        return [((slice(None), *place), np.array([labels, *stored]))]

    def pictures(self, total: np.ndarray) -> tuple[Tile, np.ndarray]:
        sheet = self._as_sheet(total)
        labels = sheet[0].astype(self.case.labels.dtype)
        return Tile(sheet[1:], labels > 0), labels

    def of_labels(self, labels: Labels) -> np.ndarray:
        """Another map of the image, such as its reference, at the same pixels."""
        small = np.zeros((1, len(self.rows), len(self.columns)), labels.dtype)
        for window in labels.grid:
            place, picks = self._picks(window)
            if small[0, *place].size:
                small[0, *place] = labels.read(window)[picks]
        return self._as_sheet(small)[0]

    def _picks(self, window: Window) -> tuple[tuple[slice, slice], tuple[np.ndarray, ...]]:
        """Where a window's pixels go, and which of them do."""
        down = slice(*np.searchsorted(self.rows, [window.top, window.bottom]))
        across = slice(*np.searchsorted(self.columns, [window.left, window.right]))
        picks = np.ix_(self.rows[down] - window.top, self.columns[across] - window.left)
        return (down, across), picks

    def _as_sheet(self, planes: np.ndarray) -> np.ndarray:
        """From slices that lie one below another to rows of them."""
        sheet = self.sheet
        blank = (sheet.n_rows * sheet.n_columns - len(sheet.slices)) * sheet.height
        cells = np.pad(planes, ((0, 0), (0, blank), (0, 0)))
        cells = cells.reshape(len(planes), sheet.n_rows, sheet.n_columns, sheet.height, sheet.width)
        if (volume := self.case.raster.info.volume) and volume.is_upside_down:
            cells = cells[..., ::-1, :]
        return cells.swapaxes(2, 3).reshape(len(planes), self.info.height, self.info.width)
