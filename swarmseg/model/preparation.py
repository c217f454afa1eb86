"""From an image and its sample to what a model is fitted to, for the workflow and `segment`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarmseg.core.raster import Raster, RasterInfo
from swarmseg.core.sampling import Sample
from swarmseg.model import features
from swarmseg.model.features.scaling import PIXELS_TO_COMPRESS
from swarmseg.model.training import Stacked, Training, pool, sample_features

if TYPE_CHECKING:
    from swarmseg.settings import Settings

# The number of learned components, their whitening, and their deviation where the others' is 1.
# With eight bands, those for clusters are as many features as a mixture takes.
_FOR_CLUSTERS, FOR_LABELS = (24, 0.0, 0.5), (48, 0.4, 2.2)


@dataclass(frozen=True)
class Preparation:
    """The part of fitting that all runs on an image share."""

    sample: Sample  # the image's own, unless it has features or is smoothed
    feature_info: RasterInfo | None  # None where the features are the bands
    scaling: features.Scaling

    def training(self, info: RasterInfo) -> Training:
        return Training.of(self.sample, info, self.feature_info or info)

    def to_json(self) -> dict[str, Any]:
        """All but the sample."""
        derived = self.feature_info and asdict(self.feature_info)
        return {"derived": derived, "scaling": self.scaling.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any], sample: Sample) -> "Preparation":
        derived = stored["derived"] and RasterInfo.from_json(stored["derived"])
        return cls(sample, derived, features.Scaling.from_json(stored["scaling"]))


def prepare(
    raster: Raster, sample: Sample, settings: "Settings", title: str | None = None
) -> Preparation:
    """Derive the features, sample them and fit their scaling. `sample` is the raster's own."""
    derived = features.derive(raster, settings)
    if derived is not raster and features.is_pointwise(settings) and sample.counts is None:
        row = features.derive_alone(sample.values, raster.info, settings)  # saves a whole pass
        values = np.vstack([sample.values, row.read(row.grid.whole).pixels[:, 0]])
        sample = replace(sample, values=values)
    elif derived is not raster:
        sample = sample_features(raster, derived, title)
    fitted_to = sample.drawn(PIXELS_TO_COMPRESS) if settings.compress else sample
    training = partial(Training.of, fitted_to, raster.info, derived.info)  # too large to keep
    scaling = training().fit_scaling(settings)
    if settings.smoothing:
        scaling, [picked] = _with_smoothing(scaling, [raster], [sample.n_valid], settings)
        sample = replace(sample, values=picked.stored, counts=None, smoothed=picked.smoothed)
    if raster.tokens:
        scaling, [picked] = _with_embedding(scaling, training(), [raster], settings)
        sample = replace(sample, values=picked.stored, counts=None, smoothed=picked.smoothed)
    return Preparation(sample, None if derived is raster else derived.info, scaling)


def prepare_shared(
    trainings: Iterable[Training],
    valid_pixels: Sequence[int],
    rasters: Callable[[], Iterable[Raster]],
    settings: "Settings",
) -> tuple[Training, features.Scaling]:
    """One training set and one scaling for many images, which are looked at one at a time."""
    unsmoothed = (replace(each, smoothed=None) for each in trainings)
    training = pool(zip(unsmoothed, valid_pixels, strict=True), sum(valid_pixels))
    scaling = training.fit_scaling(settings)
    images: Iterable[_Smoothed] = ()
    if settings.smoothing:
        scaling, images = _with_smoothing(scaling, rasters(), valid_pixels, settings)
    if settings.embedding != "none":
        scaling, images = _with_embedding(scaling, training, list(rasters()), settings)
    if images:
        parts = (Training.of_stored(*image) for image in images)
        training = pool(zip(parts, valid_pixels, strict=True), sum(valid_pixels))
    return training, scaling


class _Smoothed(NamedTuple):
    stored: np.ndarray
    info: RasterInfo
    feature_info: RasterInfo
    smoothed: np.ndarray | None


def _with_smoothing(
    scaling: features.Scaling,
    rasters: Iterable[Raster],
    valid_pixels: Sequence[int],
    settings: "Settings",
) -> tuple[features.Scaling, list[_Smoothed]]:
    from swarmseg.model.smoothed_sample import fit_reaches, pick_from_patches, smooth_picked

    images, total = [], sum(valid_pixels)
    for raster, n_valid in zip(rasters, valid_pixels, strict=True):
        derived = features.derive(raster, settings)
        picked = pick_from_patches(raster, derived, scaling, n_valid, n_valid / total)
        images.append((picked, raster.info, derived.info))
    reaches = fit_reaches([each for picked, *_ in images for each in picked], settings.smoothing)
    parts = []
    for picked, info, feature_info in images:
        stored, smoothed = smooth_picked(picked, reaches)
        parts.append(_Smoothed(stored, info, feature_info, smoothed))
    return replace(scaling, reach=None if reaches is None else reaches[0].tolist()), parts


def add_embedding(
    scaling: features.Scaling,
    training: Training,
    rasters: Iterable[Raster],
    recipe: tuple[int, float, float],
) -> features.Scaling:
    """Return the scaling with a new projection of these images' tokens."""
    from swarmseg.model.features.embedding import Embedding

    n, whitening, weight = recipe
    scaled = scaling.transform(training.drawn(PIXELS_TO_COMPRESS).feature_values)
    deviation = weight * (np.sqrt(scaled.var(axis=1, dtype=float).sum()) or 1)
    tokens = [raster.tokens for raster in rasters]
    return replace(scaling, embedding=Embedding.fit(tokens, n, whitening, deviation))


def _with_embedding(
    scaling: features.Scaling, training: Training, rasters: Sequence[Raster], settings: "Settings"
) -> tuple[features.Scaling, Iterator[_Smoothed]]:
    """Add the learned features to a scaling, and sample each image again with them."""
    scaling = add_embedding(scaling, training, rasters, _FOR_CLUSTERS)

    def sampled(raster: Raster) -> _Smoothed:
        derived = features.derive(raster, settings)
        own = raster if derived is raster else Stacked(raster, derived)
        values = sample_features(own, scaling.apply(derived), "Sampling learned features").values
        stored, smoothed = np.split(values, [own.info.n_bands])
        return _Smoothed(stored, raster.info, derived.info, np.array([smoothed] * 2, np.float32))

    return scaling, map(sampled, rasters)
