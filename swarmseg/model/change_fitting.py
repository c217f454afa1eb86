"""`change=true`: telling changed pixels from the rest, and finding their kinds."""

from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from swarmseg.core.run import Run
from swarmseg.core.sampling import draw
from swarmseg.model import clustering, features
from swarmseg.model.classifiers.change import Change
from swarmseg.model.colours import distinct_colour
from swarmseg.model.features import alteration
from swarmseg.model.fitting import Fitter
from swarmseg.model.model import Model

UNCHANGED = "unchanged"

_GREY = "#e0e0e0"
_STRONG = "#1560bd", "#7b2d8e", "#d7191c", "#f28c00", "#00a0a0", "#e0439b", "#222222"
# The threshold is at least four deviations, or three for radar, whose votes are smoothed more.
_FALSE_ALARMS, _RADAR_FALSE_ALARMS = 6e-5, 0.0027
_BINS = 8
_TAIL = 99.8  # per cent; larger sizes would draw Otsu's threshold to a few roofs or clouds
# Opposite votes weigh a third, which keeps a new road. Speckle needs the plain mean.
_REACH, _RADAR_REACH = 4.0, 100.0
_FEWEST_OF_A_KIND = 50  # pixels of the sample


def fit_change(values: np.ndarray, scaling: features.Scaling, is_radar: bool) -> Change:
    """Fit to (n_features, n) pixels of equal weight. It has a single kind of change."""
    values = values.astype(np.float64)
    fitted_to = values[:, draw(values.shape[1], None, alteration.PIXELS)]
    axes = alteration.alteration_axes(fitted_to, alteration.units_of(scaling))
    sizes = alteration.sizes_of(values, axes)
    least = alteration.size_by_chance(_RADAR_FALSE_ALARMS if is_radar else _FALSE_ALARMS, axes)
    threshold = _threshold(sizes, least)
    centres = np.array([values.mean(axis=1), values[:, sizes.argmax()]])
    reach = (_RADAR_REACH if is_radar else _REACH) * bool(scaling.reach)
    return Change(centres, axes / threshold, reach)


def _threshold(sizes: np.ndarray, least: float) -> float:
    """Return Otsu's threshold or, as that misses mild changes beside strong ones, a gap below it."""
    from skimage.filters import threshold_otsu

    otsu = threshold_otsu(sizes.clip(max=np.percentile(sizes, _TAIL)).astype(np.float32))
    if otsu <= least:
        return least
    counts, edges = np.histogram(sizes, _BINS, (least, otsu))
    return float(edges[counts.argmin() + 1])


def change_colours(n: int, taken: list[str]) -> list[str]:
    """Return n strong colours, as changes are small and must stand out."""
    colours = list(taken)
    for wanted in islice(cycle(_STRONG), n):
        colours.append(distinct_colour(wanted, colours))
    return colours[len(taken) :]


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
        colours = [_GREY, *change_colours(len(kinds), [_GREY])]
        names = [UNCHANGED, *(f"change {number + 2}" for number in range(len(kinds)))]
        return replace(model, colours=colours, names=names), fit
