"""Fitting the field, whose logarithm is a polynomial, together with classes of brightness.

Two nearby cells of one class differ only by the field. So its slopes are fitted to the ratios in
such pairs, each class weighs by how even it is, and pairs across an edge are outliers. Fitting the
field to whole classes' means instead takes distant parts that truly differ, such as deep grey
matter and cortex, for bias, so that fit takes over only where no such parts show.
"""

from functools import partial, reduce
from itertools import product
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyvander

from swarmseg.io.bias_field.brightness import Brightness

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


def fit_field(brightness: Brightness, shape: tuple[int, int, int]) -> Field | None:
    """The field, which averages 1 over the foreground. None if the image shows none."""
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
    """(3, 2, n) indices of cells above 0. Those at either extreme may be clipped, and seem even."""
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
