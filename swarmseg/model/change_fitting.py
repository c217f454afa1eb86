"""`change=true`: telling changed pixels from the rest, and finding their kinds."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from swarmseg.core.run import Run
from swarmseg.core.sampling import draw
from swarmseg.model import clustering, features
from swarmseg.model.classifiers.change import Change
from swarmseg.model.colours import class_colours
from swarmseg.model.features import alteration
from swarmseg.model.fitting import Fitter
from swarmseg.model.model import Model

UNCHANGED = "unchanged"

_GREY = "#e0e0e0"
_FALSE_ALARMS = 0.0027  # three deviations: the threshold is never lower
_TAIL = 99.8  # per cent; larger sizes would draw Otsu's threshold to a few roofs or clouds
# Opposite votes weigh a third, which keeps a new road. Speckle needs the plain mean.
_REACH, _RADAR_REACH = 4.0, 100.0
_FEWEST_OF_A_KIND = 50  # pixels of the sample


def fit_change(values: np.ndarray, scaling: features.Scaling, is_radar: bool) -> Change:
    """Fit to (n_features, n) pixels of equal weight. It has a single kind of change."""
    from skimage.filters import threshold_otsu

    values = values.astype(np.float64)
    fitted_to = values[:, draw(values.shape[1], None, alteration.PIXELS)]
    axes = alteration.alteration_axes(fitted_to, alteration.units_of(scaling))
    sizes = alteration.sizes_of(values, axes)
    otsu = threshold_otsu(sizes.clip(max=np.percentile(sizes, _TAIL)).astype(np.float32))
    threshold = max(otsu, alteration.size_by_chance(_FALSE_ALARMS, axes))
    centres = np.array([values.mean(axis=1), values[:, sizes.argmax()]])
    reach = (_RADAR_REACH if is_radar else _REACH) * bool(scaling.reach)
    return Change(centres, axes / threshold, reach)


class ChangeFitter(Fitter):
    """The swarm sees only the pixels that changed, with their features on both dates."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        drawn = self.scaled[:, draw(self.scaled.shape[1], self.training.weights, 2**16)]
        self.change = fit_change(drawn, self.scaling, alteration.is_radar(self.training.info))
        changed = drawn[:, self.change.votes(drawn) > 0]
        self.points = clustering.Points(changed if changed.size else self.change.centres[1:].T)

    def search(self, run: Run, checkpoint: Path | None = None) -> "clustering.Search":
        most = self.points.n // _FEWEST_OF_A_KIND
        if run.clusters != "auto" or most < 2:
            kinds = most if run.clusters == "auto" else min(run.clusters - 1, most)
            run = run._replace(clusters=max(kinds, 1))
        return clustering.search(self.points, run, self.settings, (), checkpoint)

    def refine(self, found: "clustering.Search", run: Run) -> tuple[Model, "clustering.Fit"]:
        fit = clustering.refine(found, self.points, run, self.settings)
        before, after = np.split(fit.centres, 2, axis=1)
        kinds = fit.centres[(after - before)[:, 0].argsort()]  # by the change in brightness
        change = replace(self.change, centres=np.vstack([self.change.centres[0], kinds]))
        model = self._model(self._class_means(change), change, run)
        # A kind has the colour of what the ground became.
        info, wishes = self.training.info, [_GREY] + [""] * len(kinds)
        later = list(info.bands_by_date.values())[1]
        low, high = np.percentile(self._drawn[later], [2, 98], axis=1)
        shown = model.centres[:, later], info.with_bands(later), low, high
        colours = class_colours(*shown, as_map=True, wishes=wishes)
        names = [UNCHANGED, *(f"change {number + 2}" for number in range(len(kinds)))]
        return replace(model, colours=colours, names=names), fit
