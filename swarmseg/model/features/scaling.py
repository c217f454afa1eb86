"""The one part of the features that is fitted: the map from bands to the clustered space."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg.core.raster import Raster, RasterInfo
from swarmseg.core.sampling import draw_pixels
from swarmseg.model.features.derived import Derived, Rescaled, with_float_bands

if TYPE_CHECKING:
    from swarmseg.model.features.embedding import Embedding
    from swarmseg.model.features.projected import Projection
    from swarmseg.settings import Settings

PIXELS_TO_COMPRESS = 2**16

_TAIL = 1  # per cent of the pixels, at each end, that lie outside a band's usual range
_SOFTEST = 0.2  # the knee, as a share of that range
_SHARPEST = 0.3  # and as a share of the median's height above its dark end
_WILDEST = 2  # values count as lying at most so many ranges outside the usual one
_LONG_TAIL = 2.5  # interquartile ranges from the median; a normal distribution's is 1.7
_SIGNED_KNEE = 0.1  # interquartile ranges


@dataclass(frozen=True)
class Compression:
    """A logarithm for each band, so that ratios count and bright tails do not.

    It is sign(z) * log2(1 + |z|), for z = (value - dark) / knee and values held from low to high.
    All four follow the band's own values, so its gain makes no difference.
    """

    dark: list[float]
    knee: list[float]
    low: list[float]
    high: list[float]

    @classmethod
    def fit(cls, values: np.ndarray) -> "Compression":
        """Fit to (n_bands, n) values. The longer a band's bright tail, the sharper its knee."""
        ordered = np.sort(values, axis=1)
        outside = values.shape[1] * _TAIL // 100
        places = [0, outside, values.shape[1] // 2, -1 - outside, -1]
        least, dark, median, bright, most = ordered[:, places].T.astype(np.float64)
        span = np.where(bright > dark, bright - dark, np.where(most > least, most - least, 1))
        # Where half of the band is one value, the median says nothing of the tail.
        middle = np.where(median > dark, (median - dark) / span, 1)
        # A log-normal band is symmetric again under a knee of about middle ** 2. One below
        # `dark` would be sharper than the plain logarithm.
        knee = np.max([4 * middle**2 * span, _SHARPEST * middle * span, abs(dark)], axis=0)
        knee = np.minimum(knee, _SOFTEST * span)
        low, high = dark - span * _WILDEST / 4, bright + span * _WILDEST
        # A signed band with two long tails, such as a radar's cross term, is compressed about 0.
        lower, upper = ordered[:, [values.shape[1] // 4, -1 - values.shape[1] // 4]].T
        has_tails = np.minimum(median - dark, bright - median) > _LONG_TAIL * (upper - lower)
        is_signed = (lower < 0) & (upper > 0) & has_tails
        knee = np.where(is_signed, _SIGNED_KNEE * (upper - lower), knee)
        low = np.where(is_signed, dark - span * _WILDEST, low)
        dark = np.where(is_signed, 0, dark)
        return cls(*(each.tolist() for each in (dark, knee, low, high)))

    @property
    def limits(self) -> np.ndarray:
        """The least and the greatest z of each band, as (2, n_bands)."""
        return np.subtract([self.low, self.high], self.dark) / self.knee


@dataclass(frozen=True)
class Scaling:
    """(value - mean) / deviation for each band, and then a projection on `axes`, if there are any.

    A compression comes before both, and smoothing after. Values have their bands on the first axis.
    """

    name: str  # none, zscore or components
    mean: list[float]
    deviation: list[float]
    axes: list[list[float]] | None = None  # (n_components, n_bands), whitening included
    compression: Compression | None = None
    reach: list[float] | None = None  # of the smoothing, in each feature: see kernels/atrous.py
    embedding: "Embedding | None" = None  # its features follow the others in `apply`

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Scaling":
        stored = fields.get("compression")
        if learned := fields.get("embedding"):
            from swarmseg.model.features.embedding import Embedding

            fields = fields | {"embedding": Embedding(**learned)}
        return replace(cls(**fields), compression=Compression(**stored) if stored else None)

    @property
    def n_features(self) -> int:
        return len(self.axes or self.mean) + (len(self.embedding.axes) if self.embedding else 0)

    @property
    def invertible(self) -> bool:
        is_square = self.axes is None or len(self.axes) == len(self.mean)
        return is_square and not (self.compression or self.reach or self.embedding)

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Scale (n_bands, n) values. They have no neighbours, so nothing is smoothed."""
        if self.compression:
            return self.projection()(values)
        if self.name == "none":
            return values
        if self.axes is None:
            centred = values - _column(self.mean)
            return np.divide(centred, _column(self.deviation), out=centred)
        from swarmseg.model.features.projected import project  # numba is slow to import

        weights = np.divide(self.axes, self.deviation)
        return project(np.ascontiguousarray(values), np.array(self.mean), weights, np.float64)

    def projection(self, gain: Any = 1.0, offset: Any = 0.0) -> "Projection":
        """Return all but the smoothing, for stored values with this gain and offset."""
        from swarmseg.model.features.projected import Projection

        mean, deviation, compression = self.mean, self.deviation, self.compression
        axes = np.eye(len(mean)) if self.axes is None else np.array(self.axes)
        origin, unit, terms = mean, deviation, np.zeros(len(axes))
        if compression:
            origin, unit, axes = compression.dark, compression.knee, axes / deviation
            terms = -(axes * mean).sum(axis=1)
        conversion = np.array([np.divide(gain, unit), np.subtract(offset, origin) / unit])
        limits = compression.limits if compression else None
        return Projection(conversion, limits, np.column_stack([axes, terms]))

    def inverse(self, values: np.ndarray) -> np.ndarray:
        """Turn features back into bands. What dropped components held is lost."""
        if self.axes is not None:
            axes = np.array(self.axes)  # orthogonal, but not of unit length
            values = np.einsum("cb,cn->bn", axes / (axes**2).sum(axis=1, keepdims=True), values)
        return values * _column(self.deviation) + _column(self.mean)

    def apply(self, raster: Raster) -> Raster:
        """The raster whose units are those of the clustered space."""
        if self.embedding:
            return self.embedding.extend(replace(self, embedding=None).apply(raster), raster.tokens)
        if self.compression or self.reach:
            from swarmseg.model.features.projected import Projected

            return Projected(
                raster, self.projection(raster.info.gain, raster.info.offset), self.reach
            )
        if self.name == "none":
            return raster
        info = raster.info
        gain = np.divide(info.gain, self.deviation)
        offset = np.subtract(info.offset, self.mean) / self.deviation
        if self.axes is None:
            scaled = replace(info, gain=gain.tolist(), offset=offset.tolist())
            return Rescaled(raster, scaled)
        from swarmseg.model.features.projected import project_tile

        names = [f"component_{number + 1}" for number in range(len(self.axes))]
        origin = np.divide(-offset, gain, out=np.zeros_like(gain), where=gain != 0)
        compute = partial(project_tile, origin=origin, weights=np.multiply(self.axes, gain))
        return Derived(raster, with_float_bands(info, names, np.dtype(np.float32)), compute)


def fit_scaling(
    values: np.ndarray, weights: np.ndarray | None, info: RasterInfo, settings: "Settings"
) -> Scaling:
    """Fit to a sample, (n_bands, n) in the units of `info`. The weights need not add up to 1."""
    if not settings.compress:
        return _fit_linear(values, weights, info, settings)
    values = draw_pixels(values, weights, PIXELS_TO_COMPRESS)
    n_bands, compression = len(values), Compression.fit(values)
    compressed = Scaling("none", [0.0] * n_bands, [1.0] * n_bands, None, compression)
    linear = _fit_linear(compressed.transform(values), None, info, settings)
    return replace(linear, compression=compression)


def _fit_linear(
    values: np.ndarray, weights: np.ndarray | None, info: RasterInfo, settings: "Settings"
) -> Scaling:
    name = settings.scale
    if name == "auto":
        name = "zscore" if info.kind == "multiband" else "none"
    mean, deviation = [0.0] * len(values), [1.0] * len(values)
    if name == "none" and not settings.components:
        return Scaling(name, mean, deviation)
    moments = [_mean_and_deviation(band, weights) for band in values]
    mean = [band_mean for band_mean, _ in moments]
    if name == "zscore":
        deviation = [band_deviation or 1.0 for _, band_deviation in moments]
    scaling = Scaling("zscore", mean, deviation)
    if not settings.components:
        return scaling
    from swarmseg.model.features.projected import principal_axes

    axes = principal_axes(
        scaling.transform(values), weights, settings.components, settings.whitening
    )
    return Scaling("components", mean, deviation, axes.tolist())


def _mean_and_deviation(band: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    # Measured from a value of its own, a constant band has no deviation at all, not just little.
    shifted = np.subtract(band, band[0], dtype=np.float64)
    mean = np.average(shifted, weights=weights)
    shifted -= mean
    return float(band[0] + mean), float(np.sqrt(np.average(shifted**2, weights=weights)))


def _column(numbers: list[float]) -> np.ndarray:
    return np.array(numbers)[:, None]
