"""How well the model fits all valid pixels: its objective, and Bezdek's Vpc and Vpe."""

from collections.abc import Sequence

import numpy as np

from swarmseg.core.raster import Tile
from swarmseg.core.tiles import Window
from swarmseg.metrics.case import Case, Scores
from swarmseg.metrics.scan import MeanScorer, Part, Piece, Scorer, side_by_side, strip_spacing

_MEMBERSHIPS_AT_ONCE = 2**19
_TINY = np.finfo(np.float32).tiny


class Objective(Scorer):
    """Totals are the sums before and after, and the number of pixels."""

    def __init__(self, case: Case, exact: bool) -> None:
        super().__init__(case)
        self.one_in = strip_spacing(case, exact)
        self.estimated = self.one_in > 1

    def zeros(self) -> np.ndarray:
        return np.zeros(3)

    def measure(self, piece: Piece) -> list[Part]:
        return [(..., self._sums(strip.space_tile)) for strip in piece.strips(self.one_in)]

    def _sums(self, tile: Tile) -> np.ndarray:
        case = self.case
        before = after = case.classifier.objective(tile, case.space.info)
        if not np.array_equal(case.start_centres, case.classifier.centres):
            start = case.classifier.started_from(case.start_centres)
            before = start.objective(tile, case.space.info)
        return np.array([before, after, np.count_nonzero(tile.valid)])

    def scores(self, total: np.ndarray) -> Scores:
        return {"objective_before": total[0] / total[2], "objective": total[1] / total[2]}


class FuzzyValidity(MeanScorer):
    names = ("vpc", "vpe")

    def sum_over(self, piece: Piece, windows: Sequence[Window] | None) -> list[float]:
        info, classifier = self.case.space.info, self.case.classifier
        pixels, valid = piece.space_tile
        if windows:
            pixels, valid = (side_by_side(layer, piece, windows) for layer in (pixels, valid))
        coefficient = entropy = 0.0
        step = max(_MEMBERSHIPS_AT_ONCE // (len(classifier.centres) * valid.shape[1]), 1)
        for top in range(0, len(valid), step):
            rows = Tile(pixels[:, top : top + step], valid[top : top + step])
            shares = classifier.memberships(rows, info)
            coefficient += np.square(shares).sum(dtype=float)
            entropy -= (shares * np.log(np.maximum(shares, _TINY))).sum(dtype=float)
        return [coefficient, entropy, float(np.count_nonzero(valid))]
