"""The pixels that a model is fitted to, from one image or pooled from many."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.raster import Raster, RasterInfo, Tile
from swarmseg.core.sampling import Sample, draw, sample_pixels, sample_size
from swarmseg.core.tiles import Window
from swarmseg.model import features

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_STRIPS_IN_A_TILE = 4


@dataclass(frozen=True)
class Training:
    """The same pixels twice: as the image has them, and as the features that are clustered."""

    info: RasterInfo
    values: np.ndarray  # (n_bands, n) of any number type, in the image's own units
    feature_info: RasterInfo
    feature_values: np.ndarray  # (n_features, n); `values` itself where nothing is derived
    weights: np.ndarray | None  # (n,)
    smoothed: np.ndarray | None = None  # as in `Sample`

    @classmethod
    def of(cls, sample: Sample, info: RasterInfo, feature_info: RasterInfo) -> "Training":
        """From a sample of the image's bands, which are followed by its features if it has any."""
        return cls.of_stored(sample.values, info, feature_info, sample.smoothed, sample.counts)

    @classmethod
    def of_stored(
        cls,
        stored: np.ndarray,
        info: RasterInfo,
        feature_info: RasterInfo,
        smoothed: np.ndarray | None,
        weights: np.ndarray | None = None,
    ) -> "Training":
        values, derived = stored[: info.n_bands], stored[info.n_bands :]
        values = info.in_units(values) if info.is_scaled else values
        feature_values = feature_info.in_units(derived) if len(derived) else values
        return cls(info, values, feature_info, feature_values, weights, smoothed)

    def drawn(self, size: int) -> "Training":
        """Draw up to `size` of the pixels, such that each has the same weight."""
        picks = draw(self.values.shape[1], self.weights, size)
        values = feature_values = self.values.take(picks, axis=1)
        if self.feature_values is not self.values:
            feature_values = self.feature_values.take(picks, axis=1)
        smoothed = None if self.smoothed is None else self.smoothed[..., picks]
        return Training(self.info, values, self.feature_info, feature_values, None, smoothed)

    def fit_scaling(self, settings: "Settings") -> features.Scaling:
        if settings.change:
            from swarmseg.model.features.alteration import PIXELS, fit_pair_scaling

            return fit_pair_scaling(self.drawn(PIXELS).feature_values, self.feature_info, settings)
        return features.fit_scaling(self.feature_values, self.weights, self.feature_info, settings)


def sample_features(raster: Raster, derived: Raster, title: str | None = None) -> Sample:
    """A sample with the image's bands first, and then the same pixels' features."""
    return sample_pixels(Stacked(raster, derived), title=title)


def pool(parts: Iterable[tuple[Training, int]], n_valid: int) -> Training:
    """One sample of many images, given each one's count of valid pixels and the sum of those.

    Every pixel of the dataset counts the same. The parts are thinned one at a time as they come.
    """
    kept = []
    for part, count in parts:
        share = -(-sample_size(part.info.n_bands) * count // n_valid)
        kept.append(_thinned(part, share, count))
    first = kept[0]
    values = feature_values = np.concatenate([part.values for part in kept], axis=1)
    if first.feature_values is not first.values:
        feature_values = np.concatenate([part.feature_values for part in kept], axis=1)
    weights = np.concatenate([np.asarray(part.weights) for part in kept])
    smoothed = None
    if first.smoothed is not None:
        smoothed = np.concatenate([np.asarray(part.smoothed) for part in kept], axis=2)
    return Training(first.info, values, first.feature_info, feature_values, weights, smoothed)


def _thinned(part: Training, size: int, n_valid: int) -> Training:
    weights = np.ones(part.values.shape[1]) if part.weights is None else part.weights
    if len(weights) <= size:
        return replace(part, weights=weights * (n_valid / weights.sum()))
    return replace(
        replace(part, weights=weights).drawn(size), weights=np.full(size, n_valid / size)
    )


class Stacked(Raster):
    """An image's bands, and then those that are derived from it."""

    def __init__(self, first: Raster, second: Raster) -> None:
        self.parts, self.grid = (first, second), first.grid
        self.random_access = first.random_access
        if first.random_access:  # each band is held twice, and in floats
            rows = -(-first.grid.tile_height // _STRIPS_IN_A_TILE)
            self.grid = replace(first.grid, tile_height=rows)
        self.info = replace(first.info, band_names=first.info.band_names + second.info.band_names)

    def read(self, window: Window) -> Tile:
        first, second = (part.read(window) for part in self.parts)
        return Tile(np.concatenate([first.pixels, second.pixels]), first.valid & second.valid)
