"""Evening out uneven light and MRI bias, by dividing an image by a smooth field.

The field's logarithm is a polynomial. It is fitted to the image's brightness on a coarse grid,
whose size does not grow with the image. Two nearby cells of one class differ only by the field.
So its slopes are fitted to the ratios in such pairs, each class weighs by how even it is, and
pairs across an edge are outliers. A fit to whole classes takes over only where no class has parts
that truly differ, as deep grey matter and cortex do.
"""

from dataclasses import replace
from functools import partial, reduce
from itertools import product
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyvander

from swarmseg.core.parallel import map_tasks
from swarmseg.core.raster import Raster, Tile
from swarmseg.core.slices import RasterSlice, slice_windows
from swarmseg.core.tiles import Window

_MOST_SLICES, _CELLS_IN_A_SLICE, _CELLS_IN_A_PICTURE = 48, 256, 512
_DENOISED_SIDE = 3
_NOISE_RANGES, _EVENEST_SHARE = 4, 0.05
_DEGREE, _DEGREE_OF_PAIRS = 4, 3
_N_PAIRS, _N_TOUCHING, _FEWEST_PAIRS = 40_000, 8_000, 100
_REACH, _LEAST_REACH = 0.034, 6  # between the two of a pair: a share of each axis, and pixels
_N_CLASSES, _N_ITERATIONS = 7, 20
_EVENNESS_POWER = 3
_LEAST_SPREAD, _FIRST_SPREAD = 0.002, 0.02
_CURVATURE_PENALTY = 0.002
_OUTLIER_SPREADS = 2.5
_FOREGROUND = 0.25  # of the bright cells' level
_WEAK_PART, _WEAK_FIELD = 0.007, (0.022, 0.035)
_TOUCHING_REACH = np.array([0, 1.4, 1.4])
_MOST_CLASSES, _N_CLASS_STEPS = 5, 12
_STEPS_WITH_FIXED_FIELD = 4  # or the field would bend to fit wrong means
# Of neighbours' residuals in sign, which is 0 for noise and 1 for a smooth misfit.
_NO_AGREEMENT, _MOST_AGREEMENT = 0.04, 0.08


class Brightness(NamedTuple):
    values: np.ndarray  # (slices, rows, columns), 0 where nothing is valid
    denoised: np.ndarray  # so that noise does not hide which class is the evenest
    places: tuple[np.ndarray, ...]  # of the cells on each axis, in the image's own indices


def _coarse_brightness(raster: Raster) -> Brightness:
    info = raster.info
    most = _CELLS_IN_A_SLICE if info.volume else _CELLS_IN_A_PICTURE
    lengths = info.slice_height, info.width
    cell = -(-lengths[0] // most), -(-lengths[1] // most)
    rows, columns = (
        np.arange(0, length, side) + (side - 1) / 2
        for length, side in zip(lengths, cell, strict=True)
    )
    picked = np.linspace(0, info.depth - 1, min(info.depth, _MOST_SLICES)).round().astype(int)
    values, denoised = np.empty((2, len(picked), len(rows), len(columns)), np.float32)
    for means, calm, index in zip(values, denoised, picked.tolist(), strict=True):
        plane = RasterSlice(raster, index) if info.volume else raster
        totals = np.zeros((2, *means.shape))
        add_up = partial(_add_up_cells, plane, cell)
        for part, sums in map_tasks(add_up, plane.grid, in_order=raster.sequential):
            totals[:, *part.slices] += sums
        means[:] = totals[0] / np.maximum(totals[1], 1)
        calm[:] = _denoised(means) * (totals[1] > 0) if max(cell) < _DENOISED_SIDE else means
    return Brightness(values, denoised, (picked, rows, columns))


def _add_up_cells(
    raster: Raster, cell: tuple[int, int], window: Window
) -> tuple[Window, np.ndarray]:
    """Which cells a window meets, and for each the sum of all bands and the count of pixels."""
    tile, info = raster.read(window), raster.info
    total = np.full(tile.valid.shape, float(sum(info.offset)))
    for band, gain in zip(tile.pixels, info.gain, strict=True):
        total += np.where(tile.valid, band, 0) * gain
    sums = np.stack([total * tile.valid, tile.valid])
    for axis, (span, side) in enumerate(zip(window.slices, cell, strict=True), 1):
        starts = np.arange(-(span.start % side), span.stop - span.start, side).clip(0)
        sums = np.add.reduceat(sums, starts, axis)
    return Window(window.top // cell[0], window.left // cell[1], *sums.shape[1:]), sums


def _denoised(values: np.ndarray) -> np.ndarray:
    """Average the 3 x 3 cells that are near their median, so that no edge blurs into a slope."""
    near = np.sort(sliding_window_view(np.pad(values, 1, "edge"), (3, 3)).reshape(*values.shape, 9))
    ranges = (near[..., 6] - near[..., 2])[values > 0]
    tolerance = _NOISE_RANGES * np.quantile(ranges, _EVENEST_SHARE) if len(ranges) else 0
    is_alike = np.abs(near - near[..., 4:5]) <= tolerance
    return (near * is_alike).sum(axis=-1) / is_alike.sum(axis=-1)


class Field(NamedTuple):
    coefficients: np.ndarray  # of the powers of slice, row and column, each placed from -1 to 1
    low: float  # the logarithm's range in the foreground, beyond which it is held
    high: float
    shape: tuple[int, int, int]

    def in_slice(self, index: int, rows: slice, columns: slice) -> np.ndarray:
        places = np.array([index]), np.r_[rows], np.r_[columns]
        slices, down, across = map(_powers, places, self.shape)
        # Summed in a fixed order, so that a pixel's value does not depend on its window.
        in_plane = (slices[0, :, None, None] * self.coefficients).sum(axis=0)
        logarithm = np.zeros((len(down), len(across)), np.float32)
        for power, part in zip(down.T, in_plane, strict=True):
            logarithm += np.outer(power.astype("f4"), (across * part).sum(axis=1).astype("f4"))
        return np.exp(logarithm.clip(self.low, self.high, logarithm), logarithm)


def _fit_field(brightness: Brightness, shape: tuple[int, int, int]) -> Field | None:
    """Fit a field that averages 1 over the foreground, or return None if the image shows none."""
    lengths = np.array(brightness.values.shape)
    reach = lengths * (_LEAST_REACH / np.array(shape)).clip(_REACH, 0.5)
    pairs = _nearby_pairs(brightness.denoised, reach, _N_PAIRS)
    if pairs.shape[-1] < _FEWEST_PAIRS:
        return None
    by_degree = sorted(product(*map(range, lengths.clip(max=_DEGREE + 1))), key=sum)
    exponents = np.array([each for each in by_degree if 0 < sum(each) <= _DEGREE])

    def terms_at(cells: np.ndarray, wanted: np.ndarray | slice = slice(None)) -> np.ndarray:
        axes = zip(brightness.places, shape, exponents[wanted].T, cells, strict=True)
        powers = (_powers(places, length)[:, own][at] for places, length, own, at in axes)
        return reduce(np.multiply, powers)

    degrees = exponents.sum(axis=1)
    is_cubic = degrees <= _DEGREE_OF_PAIRS
    values, terms = brightness.denoised[tuple(pairs)].astype(float), terms_at(pairs, is_cubic)
    solution = _fit_pairs(values, terms, is_curved=degrees[is_cubic] > 1)
    evened = values[0] / np.exp(terms[0] @ solution)
    foreground = terms_at(pairs[:, 0, evened > _FOREGROUND * _bright_level(evened)])

    # The noise of a dark background is not the same as that of the rest.
    is_bright = brightness.denoised > _FOREGROUND * _bright_level(values)
    touching = _nearby_pairs(brightness.values * is_bright, _TOUCHING_REACH, _N_TOUCHING)
    touching = touching[..., np.unique(touching[:, 0], axis=1, return_index=True)[1]]
    by_classes = None
    if touching.shape[-1] >= _FEWEST_PAIRS:
        noisy, denoised = (cells[tuple(touching)] / values.mean() for cells in brightness[:2])
        by_classes = _fit_classes(noisy, denoised, terms_at(touching), degrees, solution)
    solution = (
        _without_weak_parts(solution, foreground[:, is_cubic]) if by_classes is None else by_classes
    )
    if not solution.any():
        return None
    logarithm = foreground[:, : len(solution)] @ solution
    coefficients = np.zeros((_DEGREE + 1,) * 3)
    coefficients[tuple(exponents[: len(solution)].T)] = solution
    coefficients[0, 0, 0] = -logarithm.mean()
    logarithm -= logarithm.mean()
    return Field(coefficients, float(logarithm.min()), float(logarithm.max()), shape)


def _bright_level(values: np.ndarray) -> float:
    return float(np.median(values[values >= values.mean()]))


def _without_weak_parts(solution: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Fade out what is so weak that it is more likely the subject's own variation."""
    # In this basis each coefficient is the deviation that its part adds to the lower degrees'.
    basis = np.linalg.qr((terms - terms.mean(axis=0)) / np.sqrt(len(terms)), mode="r")
    parts = basis @ solution
    parts *= parts**4 / (parts**4 + _WEAK_PART**4)
    parts *= np.interp(np.linalg.norm(parts), _WEAK_FIELD, [0, 1])
    return np.linalg.lstsq(basis, parts, rcond=1e-6)[0]


def _powers(indices: np.ndarray, length: int) -> np.ndarray:
    return polyvander((2 * indices + 1) / length - 1, _DEGREE)


def _nearby_pairs(values: np.ndarray, reach: np.ndarray, count: int) -> np.ndarray:
    """Draw (3, 2, n) indices of cells above 0, but not at an extreme, which may be clipped."""
    is_lit = (values > max(values.min(), 0)) & (values < values.max())
    rng, lit = np.random.default_rng(0), np.flatnonzero(is_lit)
    if not len(lit):
        return np.empty((3, 2, 0), int)
    first = np.array(np.unravel_index(rng.choice(lit, count), values.shape))
    offsets = np.rint(rng.uniform(-1, 1, first.shape) * reach[:, None]).astype(int)
    second = (first + offsets).clip(0, np.array(values.shape)[:, None] - 1)
    is_usable = is_lit[tuple(second)] & (first != second).any(axis=0)
    return np.stack([first, second], axis=1)[..., is_usable]


def _fit_pairs(values: np.ndarray, terms: np.ndarray, is_curved: np.ndarray) -> np.ndarray:
    """Reweighted least squares under Tukey's biweight, in turn with K-means steps."""
    ratios, steps = np.log(values[0] / values[1]), terms[0] - terms[1]
    solution = np.zeros(steps.shape[1])
    centres = np.quantile(values, (np.arange(_N_CLASSES) + 0.5) / _N_CLASSES)
    for iteration in range(_N_ITERATIONS):
        levels = (values / np.exp(terms @ solution)).mean(axis=0)
        classes = np.searchsorted((centres[1:] + centres[:-1]) / 2, levels)
        misfits, spreads = np.abs(ratios - steps @ solution), np.empty(len(ratios))
        for number in np.unique(classes):
            members = classes == number
            centres[number] = levels[members].mean()
            # Not the median, as in a fine pattern most pairs lie across an edge.
            spreads[members] = 2 * np.quantile(misfits[members], 0.25)
        centres.sort()
        # At first the field itself is part of every misfit.
        spreads = spreads.clip(_LEAST_SPREAD + _FIRST_SPREAD * 0.6**iteration)
        inlying = (1 - (misfits / (_OUTLIER_SPREADS * spreads)) ** 2).clip(0) ** 2
        weights = inlying / spreads**_EVENNESS_POWER
        weighted = steps.T * weights
        normal = weighted @ steps
        penalty = _CURVATURE_PENALTY * normal.diagonal()[~is_curved].mean() * is_curved
        solution = np.linalg.lstsq(normal + np.diag(penalty), weighted @ ratios)[0]
    return solution


class _Fit(NamedTuple):
    solution: np.ndarray
    agreement: float
    information: float  # Schwarz's criterion, which is lower for a better or a simpler fit


def _fit_classes(
    values: np.ndarray,
    denoised: np.ndarray,
    terms: np.ndarray,
    degrees: np.ndarray,
    start: np.ndarray,
) -> np.ndarray | None:
    """Fit the field to whole classes of (2, n) touching cells, or return None if none fits.

    This compares distant cells, so it is far more exact under noise than nearby pairs are. But it
    takes parts of a class that truly differ for bias. So a fit counts only if its residuals are
    noise. The fewest classes and then the lowest degree that achieve this are taken.
    """
    terms, passable = terms - terms[0].mean(axis=0), None
    # Denoised cells fall into their classes more surely, unless the pattern is fine.
    for n_classes, guide in product(range(2, _MOST_CLASSES + 1), [denoised, values]):
        fit = partial(_fit_means_and_field, values, guide, terms, n_classes)
        # Degree by degree, as a supple field that starts far off bends one class into another.
        fits = [fit(start[:0], 0)]
        for degree in range(1, degrees.max() + 1):
            fits.append(fit(fits[-1].solution, (degrees <= degree).sum()))
        fits.append(fit(start, len(degrees)))
        best = min(fits, key=attrgetter("information"))
        if best.agreement < _NO_AGREEMENT:
            return best.solution
        if passable is None and best.agreement < _MOST_AGREEMENT:
            passable = best.solution
    return passable


def _fit_means_and_field(
    values: np.ndarray,
    guide: np.ndarray,
    terms: np.ndarray,
    n_classes: int,
    start: np.ndarray,
    n_terms: int,
) -> _Fit:
    """K-means on `guide`, with a Gauss-Newton step for the field and the means together."""
    terms, solution = terms[..., :n_terms].copy(), np.pad(start, (0, n_terms - len(start)))
    field = np.exp(terms @ solution)
    low, high = np.quantile(guide / field, [0.05, 0.95])
    means = np.linspace(low, high, n_classes)
    for iteration in range(_N_CLASS_STEPS):
        classes = np.searchsorted((means[1:] + means[:-1]) / 2, guide / field)
        fitted = means[classes[0]] * field[0]
        by_field = terms[0].T * (fitted * (iteration >= _STEPS_WITH_FIXED_FIELD))
        slopes = np.vstack([by_field, (classes[0] == np.arange(n_classes)[:, None]) * field[0]])
        step = np.linalg.lstsq(slopes @ slopes.T, slopes @ (values[0] - fitted))[0]
        solution, means = solution + step[:-n_classes], np.sort(means + step[-n_classes:])
        field = np.exp((terms @ solution).clip(-3, 3))
    residuals, count = values - means[classes] * field, values.shape[1]
    # A class tells of the field by the square of its brightness.
    weights = (classes[0] == classes[1]) * means[classes[0]] ** 2
    agreement = weights @ np.sign(residuals).prod(axis=0) / weights.sum() if weights.any() else 1
    misfit = count * np.log(np.mean(residuals[0] ** 2) + 1e-12)
    return _Fit(solution, agreement, misfit + len(solution) * np.log(count))


def correct_bias(raster: Raster, is_wanted: bool = True) -> Raster:
    """Divide the image by its field. It keeps its type, so later steps treat it as before."""
    if not is_wanted:
        return raster
    info = raster.info
    shape = info.depth, info.slice_height, info.width
    field = _fit_field(_coarse_brightness(raster), shape)
    if field is None:
        return _Corrected(raster, None, "No bias field was found, so it is left as it is.")
    low, high = np.exp([field.low, field.high])
    return _Corrected(raster, field, f"It is divided by a bias field of {low:.2f} to {high:.2f}.")


class _Corrected(Raster):
    def __init__(self, source: Raster, field: Field | None, note: str) -> None:
        self._source, self._field = source, field
        self.info = replace(source.info, notes=[*source.info.notes, note])
        self.grid, self.sequential = source.grid, source.sequential

    def read(self, window: Window) -> Tile:
        if self._field is None:
            return self._source.read(window)
        (stored, valid), info = self._source.read(window), self.info
        pieces = slice_windows(window, info.slice_height)
        field = np.concatenate([self._field.in_slice(at, *piece.slices) for at, piece in pieces])
        pixels = np.empty_like(stored)
        for target, band, gain, offset in zip(pixels, stored, info.gain, info.offset, strict=True):
            zero = -offset / gain  # the stored value that stands for no light
            values = np.where(valid, band, 0).astype(np.result_type(band, field))
            evened = (values - zero) / field + zero
            if band.dtype.kind != "f":
                limits = np.iinfo(band.dtype)
                highest = 2**info.bits - 1 if info.bits else limits.max
                evened = np.rint(evened).clip(limits.min, highest)
            target[:] = evened
        return Tile(pixels, valid)
