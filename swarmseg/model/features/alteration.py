"""How two dates differ where the ground did not, which is what a change is measured against.

Values are (2 * n, n_pixels): the earlier date's n bands or features, and then the later one's.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg, special

from swarmseg.core.errors import InputError
from swarmseg.core.raster import RasterInfo
from swarmseg.model.features.projected import one_blas_thread, principal_axes
from swarmseg.model.features.scaling import Compression, Scaling

if TYPE_CHECKING:
    from swarmseg.settings import Settings

PIXELS = 2**14
_ROUNDS = 12
# No band is trusted to be steadier than this share of its deviation. Without it, two nearly equal
# dates would make a change of any wisp of haze.
_LEAST_NOISE = 0.1
_SURELY_CHANGED = 0.01  # the chance of so large a difference on unchanged ground
_RADAR = {"vv", "vh", "hh", "hv"}
_RADAR_KNEE = 0.1  # of the bright end: under so sharp a logarithm, speckle is additive
_WILDEST = 1e4  # knees


def is_radar(info: RasterInfo) -> bool:
    return not _RADAR.isdisjoint(info.roles)


def alteration_axes(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return (n, 2 * n + 1) weights of [values, 1], which give unchanged ground unit noise.

    This is Nielsen's reweighted MAD (2007): differences of canonical variates, which no gain or
    offset alters. `units` say how large a band's deviation is in each row of the values.
    """
    n, weights, noise = len(values) // 2, np.ones(values.shape[1]), np.diag(_LEAST_NOISE * units)
    with one_blas_thread():
        for _ in range(_ROUNDS):
            centred = values - (mean := np.average(values, 1, weights))[:, None]
            spread = (centred * weights) @ centred.T / weights.sum() + 0.01 * noise**2
            first, second = _whitening(spread[:n, :n]), _whitening(spread[n:, n:])
            left, correlations, right = np.linalg.svd(first @ spread[:n, n:] @ second.T)
            axes = np.hstack([left.T @ first, -right @ second])
            axes /= np.sqrt(2 * (1 - correlations))[:, None]
            # Reweighting shrinks the spread, so the median pixel sets the unit.
            unit = np.median(np.square(axes @ centred).sum(axis=0)) / special.chdtri(n, 0.5)
            axes = _whitening(unit * np.eye(n) + axes @ noise**2 @ axes.T) @ axes
            weights = special.chdtrc(n, np.square(axes @ centred).sum(axis=0)) + 1e-9
        return np.column_stack([axes, -axes @ mean])


def sizes_of(values: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.einsum("af,fn->an", axes[:, :-1], values) + axes[:, -1:], axis=0)


def size_by_chance(chance: float, axes: np.ndarray) -> float:
    """Return the size that unchanged ground exceeds with this chance, were its noise normal."""
    return float(np.sqrt(special.chdtri(len(axes), chance)))


def fit_pair_scaling(values: np.ndarray, info: RasterInfo, settings: "Settings") -> Scaling:
    """Give both dates the same features, in which the same ground has the same values.

    Each date is compressed and standardised by its unchanged pixels, which evens out the light.
    """
    before, after = info.bands_by_date.values()  # indices follow the bands of both dates
    if not len(before) == len(after) == len(values) / 2:
        raise InputError(
            "`change=true` needs the same features on both dates. Give `indices` by name or by "
            "roles, as in `nir/red`, and leave out `colour_space`."
        )
    order = np.array(before + after)
    values = values.astype(np.float64)
    rough = _standardised(values, order, settings)
    features = rough.transform(values)
    axes = alteration_axes(features, units_of(rough))
    steady = values[:, sizes_of(features, axes) < size_by_chance(_SURELY_CHANGED, axes)]
    dark, bright = np.percentile(steady, [1, 90], axis=1)
    knee = np.where(bright > dark, bright - dark, rough.deviation)
    if is_radar(info):  # in decibels it is negative, and a logarithm already
        is_linear = (dark >= 0) & (bright > 0)
        dark, knee = dark * ~is_linear, np.where(is_linear, _RADAR_KNEE * bright, 100 * knee)
    ends = dark, knee, dark - _WILDEST * knee, dark + _WILDEST * knee
    compression = Compression(*(each.tolist() for each in ends))
    plain = Scaling("none", [0.0] * len(dark), [1.0] * len(dark), None, compression)
    scaling = _standardised(plain.transform(steady).astype(np.float64), order, settings)
    return replace(scaling, compression=compression)


def units_of(scaling: Scaling) -> np.ndarray:
    """Return how far each feature moves with noise of one deviation in every band.

    Haze moves neighbouring bands together, so a cube's many bands do not average it out.
    """
    axes = np.array(scaling.axes)
    return np.linalg.norm(axes, axis=1) * np.sqrt(axes.shape[1] / len(axes))


def _standardised(values: np.ndarray, order: np.ndarray, settings: "Settings") -> Scaling:
    mean, deviation = values.mean(axis=1), values.std(axis=1)
    deviation[np.ptp(values, axis=1) == 0] = 1
    dates = np.hstack(np.split(((values.T - mean) / deviation).T[order], 2))
    own = principal_axes(dates, None, settings.components or len(dates), settings.whitening)
    axes = linalg.block_diag(own, own)[:, order.argsort()]
    return Scaling("components", mean.tolist(), deviation.tolist(), axes.tolist())


def _whitening(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(covariance))
