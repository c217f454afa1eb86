"""How a model fitted its own pixels, which is what another image is compared with."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg.core.calibration import to_stored
from swarmseg.core.raster import RasterInfo
from swarmseg.model import features
from swarmseg.model.classifiers import Classifier

if TYPE_CHECKING:
    from swarmseg.settings import Settings

PIXELS = 8192
_KEPT = 0.9  # of each class's pixels, the nearest: clouds then move no mean
_FARTHEST_MOVE = 0.3  # in the spread of the classes


@dataclass(frozen=True)
class Baseline:
    """Pixels are taken one by one, without filters, so that a sample is enough to measure it."""

    means: np.ndarray  # (k, n_bands), in the image's own units
    anchors: np.ndarray  # (n_ways, 2, n_bands): a low and a high value of each band, in a few ways
    shares: np.ndarray | None  # (k,)
    distance: float | None  # the usual one from a pixel to its class's centre, in the features

    @classmethod
    def measure(
        cls,
        values: np.ndarray,
        info: RasterInfo,
        scaling: features.Scaling,
        classifier: Classifier,
        settings: "Settings",
    ) -> tuple["Baseline", np.ndarray]:
        """Return the baseline and the labels of (n_bands, n) values in the image's own units."""
        # In their own type, for which the kernels are compiled already.
        scaled = scaling.transform(_pointwise_features(values, info, settings))
        values, k = values.astype(np.float64, copy=False), len(classifier.numbers)
        numbers = classifier.label_values(scaled).astype(np.intp)
        labels = classifier.numbers.searchsorted(numbers)
        distances = np.sqrt(np.square(scaled - classifier.centres.T[:, numbers - 1]).sum(axis=0))
        sizes, order = np.bincount(labels, minlength=k), np.lexsort([distances, labels])
        means = [
            values[:, members[: int(np.ceil(_KEPT * len(members)))]].mean(axis=1)
            if len(members)
            else values[:, 0]
            for members in np.split(order, sizes.cumsum()[:-1])
        ]
        usual = np.sort(distances)[len(distances) // 2]
        return cls(np.array(means), np.empty(0), sizes / len(labels), float(usual)), labels

    @classmethod
    def guessed(cls, centres: np.ndarray, scaling: features.Scaling) -> "Baseline":
        """Make up a baseline for a model of format 1, which stores none."""
        n_bands, anchors = centres.shape[1], []
        if set(scaling.deviation) != {1}:
            mean, deviation = np.array([scaling.mean, scaling.deviation])[:, :n_bands]
            anchors = [[mean, mean + deviation]]
        return cls(centres, np.array(anchors), None, None)

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        info: RasterInfo,
        scaling: features.Scaling,
        classifier: Classifier,
        settings: "Settings",
    ) -> "Baseline | None":
        if scaling.embedding:  # a pixel alone has no learned features
            return None
        measured = cls.measure(values, info, scaling, classifier, settings)[0]
        return replace(measured, anchors=anchors_of(values))

    def farther(self, other: "Baseline") -> float:
        """How many times as far from their classes the other's pixels lie, if that is known."""
        return (other.distance or 0) / self.distance if self.distance else 1.0

    def misfit(self, other: "Baseline") -> float:
        """0 for the model's own pixels. It grows as classes move, spread or change in size."""
        assert other.shares is not None
        spread = np.sqrt(self.means.var(axis=0).sum()) or 1
        moves = np.sqrt(np.square(other.means - self.means).sum(axis=1)) / spread
        resized = (other.shares == 0).mean()
        if self.shares is not None:
            resized = abs(other.shares - self.shares).sum() / 2
        # Capped, as clouds or a flood move a few classes far, whatever the light.
        return float(
            other.shares @ moves.clip(max=_FARTHEST_MOVE)
            + resized / 4
            + np.log(max(self.farther(other), 1))
        )

    def to_json(self) -> dict[str, Any]:
        return {key: np.asarray(each).tolist() for key, each in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Baseline":
        means, anchors, shares = (
            np.array(stored[key], float) for key in ("means", "anchors", "shares")
        )
        return cls(means, anchors, shares, float(stored["distance"]))


def anchors_of(values: np.ndarray) -> np.ndarray:
    """Return three low and high values for each band: by moments, dark half and bright half."""
    values = np.sort(values, axis=1).astype(np.float64)
    dark, median, bright = values[:, values.shape[1] * np.array([2, 50, 95]) // 100].T
    mean = values.mean(axis=1)
    return np.array([[mean, mean + values.std(axis=1)], [dark, median], [median, bright]])


def _pointwise_features(values: np.ndarray, info: RasterInfo, settings: "Settings") -> np.ndarray:
    if not settings.indices and settings.colour_space == "stored":
        return values
    derived = features.derive_alone(to_stored(values.astype(np.float64), info), info, settings)
    return derived.info.in_units(derived.read(derived.grid.whole).pixels[:, 0])
