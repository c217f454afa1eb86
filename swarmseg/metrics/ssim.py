"""Structural similarity (Wang, Bovik, Sheikh & Simoncelli, 2004), with its Gaussian window."""

from collections.abc import Sequence

import numpy as np

from swarmseg.core.tiles import Window
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.metrics.case import Case
from swarmseg.metrics.scan import MeanScorer, Piece, for_kernel, side_by_side

_RADIUS = 5
_TAPS = 2 * _RADIUS + 1
_BELL = np.exp(-0.5 * (np.arange(-_RADIUS, _RADIUS + 1) / 1.5) ** 2)
_WEIGHTS = tuple(_BELL[_RADIUS:] / _BELL.sum())  # from the middle outwards
_C1, _C2 = 0.01**2, 0.03**2  # for a data range of 1
_STRIP = 128  # columns at a time, so that the rows under a window stay in the cache
_ROW = _STRIP + _TAPS - 1
_MOMENTS = 4 * _ROW  # a row each of a, b, a^2 + b^2 and ab, end to end


class Ssim(MeanScorer):
    """The mean over bands and over the windows that hold only valid pixels."""

    names = ("ssim",)

    def __init__(self, case: Case, exact: bool, span: float) -> None:
        super().__init__(case, exact)
        self.span = span

    @property
    def halo(self) -> int:
        return 0 if self.estimated else _RADIUS

    def sum_over(self, piece: Piece, windows: Sequence[Window] | None) -> list[float]:
        labels = side_by_side(piece.labels, piece, windows) if windows else piece.outer_labels
        counted = _wholly_valid(labels > 0)
        if not counted.any():
            return [0, 0]
        pixels = piece.outer_tile.pixels
        if windows:
            pixels = side_by_side(piece.tile.pixels, piece, windows)
        labels = for_kernel(labels)
        bands = enumerate(for_kernel(pixels))
        total = sum(self._sum_band(band, stored, labels, counted) for band, stored in bands)
        return [total / len(pixels), float(np.count_nonzero(counted))]

    def _sum_band(
        self, band: int, stored: np.ndarray, labels: np.ndarray, counted: np.ndarray
    ) -> float:
        # Moments are taken about the band's middle, so that values far from zero lose no digits.
        info, span = self.case.raster.info, self.span
        middle = (float(self.case.low[band]) + float(self.case.high[band])) / 2
        units = info.gain[band] / span, (info.offset[band] - middle) / span, middle / span
        class_values = (self.case.class_values(band) - middle) / span
        class_values[0] = 0
        scratch = np.zeros(_MOMENTS), np.zeros(2 * _TAPS * _MOMENTS), np.zeros(_MOMENTS)
        sums = np.zeros(_STRIP)
        _add_similarity(stored, units, labels, class_values, counted, scratch, sums)
        return sums.sum()


def _wholly_valid(valid: np.ndarray) -> np.ndarray:
    """For each window inside the array, whether all of it is valid."""
    for step in (1, 2, 4, 3):  # each run of valid pixels grows to 2, 4, 8 and then 11
        valid = valid[step:] & valid[:-step]
        valid = valid[:, step:] & valid[:, :-step]
    return np.ascontiguousarray(valid)


@kernel
def _add_similarity(
    stored: np.ndarray,
    units: tuple[float, float, float],
    labels: np.ndarray,
    class_values: np.ndarray,
    counted: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    sums: np.ndarray,
) -> None:
    """Add up one band's similarity, by column of a strip. `counted` is 10 smaller each way.

    Scratch holds the moments of the row that is being read, a ring of the last 11 rows smoothed
    across, and the windows' means. The ring has each row twice, so that any 11 lie in order.
    """
    gain, offset, middle = units
    raw, ring, means = scratch
    for left in range(0, counted.shape[1], _STRIP):
        width = min(_STRIP, counted.shape[1] - left)
        for row in range(len(stored)):
            for x in range(width + _TAPS - 1):
                label = labels[row, np.uintp(left + x)]
                a, b = stored[row, np.uintp(left + x)] * gain + offset, class_values[label]
                raw[np.uintp(x)], raw[np.uintp(_ROW + x)] = a if label else 0.0, b
            for x in range(_ROW):
                a, b = raw[x], raw[_ROW + x]
                raw[2 * _ROW + x], raw[3 * _ROW + x] = a * a + b * b, a * b
            newest = row % _TAPS * _MOMENTS
            for x in range(_MOMENTS - _TAPS + 1):
                across = _smoothed(raw, x, 1)
                ring[np.uintp(newest + x)] = ring[np.uintp(newest + x + _TAPS * _MOMENTS)] = across
            if row >= _TAPS - 1:
                for x in range(_MOMENTS):
                    means[x] = _smoothed(ring, newest + _MOMENTS + x, _MOMENTS)
                _add_row(means, middle, counted[row - _TAPS + 1, left:], width, sums)


@inline
def _smoothed(values: np.ndarray, first: int, step: int) -> float:
    """The taps are written out, as a loop over them would keep the one around it from SIMD."""
    at = first + _RADIUS * step
    return (
        _WEIGHTS[0] * values[np.uintp(at)]
        + _WEIGHTS[1] * (values[np.uintp(at - step)] + values[np.uintp(at + step)])
        + _WEIGHTS[2] * (values[np.uintp(at - 2 * step)] + values[np.uintp(at + 2 * step)])
        + _WEIGHTS[3] * (values[np.uintp(at - 3 * step)] + values[np.uintp(at + 3 * step)])
        + _WEIGHTS[4] * (values[np.uintp(at - 4 * step)] + values[np.uintp(at + 4 * step)])
        + _WEIGHTS[5] * (values[np.uintp(at - 5 * step)] + values[np.uintp(at + 5 * step)])
    )


@inline
def _add_row(
    means: np.ndarray, middle: float, counted: np.ndarray, width: int, sums: np.ndarray
) -> None:
    for x in range(width):
        a, b = means[x], means[np.uintp(_ROW + x)]
        variances = means[np.uintp(2 * _ROW + x)] - a * a - b * b
        covariance = means[np.uintp(3 * _ROW + x)] - a * b
        a, b = a + middle, b + middle
        above = (2 * a * b + _C1) * (2 * covariance + _C2)
        similarity = above / ((a * a + b * b + _C1) * (variances + _C2))
        sums[x] += similarity if counted[x] else 0.0
