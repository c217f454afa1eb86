"""The objective over all valid pixels, before and after refinement."""

import numpy as np

from swarmseg.kernels.pixels import tile_objective
from swarmseg.metrics.case import Scores
from swarmseg.metrics.scan import Part, Piece, Scorer


class Objective(Scorer):
    """Totals are the sums before and after, and the number of pixels."""

    def zeros(self) -> np.ndarray:
        return np.zeros(3)

    def measure(self, piece: Piece) -> list[Part]:
        case, tile = self.case, piece.space_tile
        before = after = tile_objective(tile, case.space.info, case.space_centres, case.fuzziness)
        if not np.array_equal(case.start_centres, case.space_centres):
            before = tile_objective(tile, case.space.info, case.start_centres, case.fuzziness)
        return [(..., np.array([before, after, np.count_nonzero(tile.valid)]))]

    def scores(self, total: np.ndarray) -> Scores:
        return {"objective_before": total[0] / total[2], "objective": total[1] / total[2]}
