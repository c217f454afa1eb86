"""Completing pixels that lack some bands, so that each is classed by the bands that it has.

Typical pixels are found in a sample. A pixel takes its missing values from the typical pixel that
is nearest in the bands that it has, so the result depends on no other pixel of its tile.
"""

import warnings
from copy import deepcopy

import numpy as np

from swarmseg.core.raster import Tile

_SAMPLE, _N_TYPICAL, _N_DONORS = 2048, 96, 5


class GapFiller:
    def __init__(self, values: np.ndarray, present: np.ndarray) -> None:
        """Keep a sample. Stored values and whether they are present are (n_bands, n)."""
        self._rng = np.random.default_rng(0)
        usable = np.flatnonzero(present.any(axis=0))
        picks = self._rng.choice(usable, min(len(usable), _SAMPLE), replace=False)
        self._values, self._present = values[:, picks], present[:, picks]
        self.expects_gaps = bool((present.any(axis=0) != present.all(axis=0)).any())
        self._typical = self._find_typical() if self.expects_gaps else None

    def _find_typical(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the typical pixels as (n_bands, n), and the weight of each band."""
        from scipy.cluster.vq import kmeans2

        sample = np.ma.masked_array(self._values.T, ~self._present.T, dtype=float)
        mean, deviation = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
        deviation[deviation == 0] = 1
        complete = _completed(((sample - mean) / deviation).filled(0), self._present.T)
        typical = np.unique(complete, axis=0)
        if len(typical) > _N_TYPICAL:
            with warnings.catch_warnings(action="ignore"):  # an empty cluster does no harm
                typical = kmeans2(complete, _N_TYPICAL, minit="++", rng=deepcopy(self._rng))[0]
        typical = np.ascontiguousarray((typical * deviation + mean).T)
        return typical if self._values.dtype.kind == "f" else typical.round(), deviation**-2

    def complete(self, pixels: np.ndarray, present: np.ndarray) -> Tile:
        if present.all() or (present == present[0]).all():
            return Tile(pixels, present[0])
        from swarmseg.kernels.gaps import complete_pixels

        self._typical = self._typical or self._find_typical()
        flat = pixels.reshape(len(pixels), -1).copy()
        complete_pixels(flat, present.reshape(flat.shape), *self._typical)
        return Tile(flat.reshape(pixels.shape), np.asarray(present.any(axis=0)))


def _completed(sample: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Fill each missing value of (n, n_bands), given as 0, from the nearest pixels with it."""
    has, squares = present.astype(float), sample**2
    shared = has @ has.T
    distances = squares @ has.T + has @ squares.T - 2 * sample @ sample.T
    # Each band that two pixels do not share counts a little against their being alike.
    distances = (distances + 0.1) / np.maximum(shared, 1e-9)
    order = distances.argsort(axis=1, kind="stable")
    complete = sample.copy()
    for band in np.flatnonzero(present.any(axis=0)):
        lacking = np.flatnonzero(~present[:, band])
        nearest = order[lacking][present[:, band][order[lacking]]]
        donors = nearest.reshape(len(lacking), present[:, band].sum())[:, :_N_DONORS]
        complete[lacking, band] = np.median(sample[donors, band], axis=1)
    return complete
