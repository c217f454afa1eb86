"""A saved or shared model on an image: how well it fits, and `adapt`.

Between dates, light and haze change each band by about a gain and an offset. Adapting finds those,
and leaves the classes alone, so they keep their meaning however much of the land has changed.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.calibration import Calibration
from swarmseg.core.raster import RasterInfo
from swarmseg.core.sampling import Sample
from swarmseg.model.baseline import PIXELS, Baseline, anchors_of
from swarmseg.model.model import Model
from swarmseg.model.splitting import unsplit

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_ROUNDS = 40
_TOLERANCE = 1e-3  # of a round's move, in each band's deviation
_MUCH_FARTHER = 1.5  # times the distance at which the model's own pixels lay from their classes
_MANY_MOVED = 0.08  # of the pixels
_WORTH_A_LOOK = 0.03  # a misfit
_SAME_GAIN = 0.05  # scans whose bright values differ by less are taken as they are
_SAME_CONTRAST = 0.07  # the usual difference between scans in their mean over their bright value


def levels_of(info: RasterInfo, sample: Sample) -> np.ndarray:
    """Return each band's dark, mean and bright value, as (3, n_bands)."""
    (mean, _), (dark, _), (_, bright) = anchors_of(info.in_units(sample.drawn(PIXELS).values))
    return np.array([dark, mean, bright])


def differ_by_gain(infos: Sequence[RasterInfo], levels: np.ndarray) -> bool:
    """Whether these are medical scans of one contrast in arbitrary units, as MRI has them.

    CT has fixed units, in which air and fat are negative.
    """
    dark, mean, bright = levels.swapaxes(0, 1)
    are_scans = all(info.volume and info.volume.format == "nifti" for info in infos)
    if not (are_scans and (mean > 0).all() and (bright > 0).all() and (dark > -0.1 * bright).all()):
        return False
    contrast = np.log(mean / bright)
    are_alike = np.median(abs(contrast - np.median(contrast, axis=0))) < _SAME_CONTRAST
    return bool(are_alike and np.ptp(np.log(bright), axis=0).max() > _SAME_GAIN)


def to_common_levels(levels: np.ndarray) -> list[Calibration]:
    """Map each image's dark and bright values to the medians of all images'."""
    ends = levels[:, [0, 2]]
    usual = np.median(ends, axis=0)
    return [Calibration.between(own, usual) for own in ends]


def apply_model(
    model: Model, info: RasterInfo, sample: Sample, settings: "Settings", adapt: bool
) -> tuple[Model, list[str]]:
    """The model to label an image with, and what its user should know."""
    image = _Image(unsplit(model), info, sample, settings)
    given = model.calibration or Calibration.identity(info.n_bands)
    before, labels = image.measure(given)
    farther = image.own.farther(before)
    is_suspect = info.is_scene and image.own.misfit(before) > _WORTH_A_LOOK
    if not (adapt or is_suspect or farther > _MUCH_FARTHER):
        return model, []
    best = image.calibrate(given) if adapt or info.is_scene else given
    after, adapted_labels = image.measure(best)
    moved = float((labels != adapted_labels).mean())
    if adapt:
        notes = [
            f"`adapt` gave each band a gain and an offset, which moved {moved:.0%} of the pixels "
            "to another class."
        ]
        if (farther := image.own.farther(after)) > _MUCH_FARTHER:
            notes.append(
                f"Even so, the model fits this image much worse than its own: {_far(farther)}."
            )
        return replace(model, calibration=best), notes
    reasons = [_far(farther)] if farther > _MUCH_FARTHER else []
    if moved > _MANY_MOVED and image.own.misfit(after) < image.own.misfit(before) / 2:
        reasons.append(f"light or haze seems to put {moved:.0%} of its pixels in another class")
    note = (
        f"The model fits this image much worse than its own: {', and '.join(reasons)}. "
        "`adapt=true` corrects for light and haze; for other ground, fit a new model."
    )
    return model, [note] if reasons else []


def _far(farther: float) -> str:
    return (
        f"its pixels lie {farther:.2g} times as far from their classes"
        if farther < 100
        else "its pixels lie far from all classes"
    )


class _Image:
    def __init__(
        self, model: Model, info: RasterInfo, sample: Sample, settings: "Settings"
    ) -> None:
        self.model, self.settings = model, settings
        self.info = replace(info, dates=list(model.bands.dates))  # as in `Model.space`
        self.values = info.in_units(sample.drawn(PIXELS).values)
        self.own = model.baseline or Baseline.guessed(model.centres, model.scaling)

    def measure(self, calibration: Calibration) -> tuple[Baseline, np.ndarray]:
        model, values = self.model, calibration.transform(self.values)
        return Baseline.measure(values, self.info, model.scaling, model.classifier, self.settings)

    def calibrate(self, given: Calibration) -> Calibration:
        """The best of several starts, as clouds or a flood mislead each of them in another way."""
        starts = [given, *map(Calibration.between, anchors_of(self.values), self.own.anchors)]
        found = [given, *map(self._align_classes, starts)]
        return min(found, key=lambda each: self.own.misfit(self.measure(each)[0]))

    def _align_classes(self, calibration: Calibration) -> Calibration:
        """Label, move the classes' means onto the model's own by a line in each band, repeat."""
        own = self.own
        deviation = own.means.std(axis=0) + np.finfo(float).tiny
        for _ in range(_ROUNDS):
            seen = self.measure(calibration)[0]
            # A class that has grown, vanished or changed its looks says little about the light.
            shares = [each for each in (seen.shares, own.shares) if each is not None]
            weights = np.sqrt(np.min(shares, axis=0))
            errors = np.square((seen.means - own.means) / deviation).mean(axis=1)
            if np.count_nonzero(weights) < 2 or not (usual := np.median(errors[weights > 0])):
                break
            weights /= 1 + errors / (4 * usual)
            step = Calibration.between(_moments(seen.means, weights), _moments(own.means, weights))
            calibration = calibration.then(step)
            if (abs(step.transform(seen.means.T).T - seen.means) <= _TOLERANCE * deviation).all():
                break
        return calibration


def _moments(means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each band's mean, and that plus its deviation."""
    mean = np.average(means, axis=0, weights=weights)
    deviation = np.sqrt(np.average(np.square(means - mean), axis=0, weights=weights))
    return np.array([mean, mean + deviation])
