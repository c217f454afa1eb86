"""`change=true`: telling changed pixels from the rest, and finding their kinds."""

from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from swarmseg.core.run import Run
from swarmseg.core.sampling import draw
from swarmseg.core.transitions import UNCHANGED
from swarmseg.model import clustering
from swarmseg.model.classifiers.change import Change
from swarmseg.model.colours import distinct_colour
from swarmseg.model.features import alteration
from swarmseg.model.fitting import Fitter
from swarmseg.model.model import Model

_PALE = "#e6dfc3"  # grey would pass for the chequers of nodata
_STRONG = "#1560bd", "#7b2d8e", "#d7191c", "#f28c00", "#00a0a0", "#e0439b", "#222222"
_FALSE_ALARMS = 0.0027  # three deviations: the threshold is never lower
_BINS = 8
_PIXELS = 2**16
_TAIL = 99.8  # per cent; larger sizes would draw Otsu's threshold to a few roofs or clouds
# Opposite votes weigh a third, which keeps a new road. Speckle needs the plain mean.
_REACH, _RADAR_REACH = 4.0, 100.0
_FEWEST_OF_A_KIND = 50  # pixels of the sample


def _threshold(sizes: np.ndarray, least: float) -> float:
    """Otsu's threshold misses mild changes beside strong ones, so any gap below it is taken."""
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
        drawn = self.scaled[:, draw(self.scaled.shape[1], self.training.weights, _PIXELS)]
        fitted_to = drawn[:, draw(drawn.shape[1], None, alteration.PIXELS)].astype(np.float64)
        axes = alteration.alteration_axes(fitted_to, alteration.units_of(self.scaling))
        sizes = alteration.sizes_of(drawn, axes)
        least = alteration.size_by_chance(_FALSE_ALARMS, axes)
        self.keenest_axes = axes / least  # for covers, which must differ as well
        reach = _RADAR_REACH if alteration.is_radar(self.training.info) else _REACH
        centres = np.array([drawn.mean(axis=1, dtype=float), drawn[:, sizes.argmax()]])
        axes = axes / _threshold(sizes, least)
        self.change = Change(centres, axes, reach * bool(self.settings.smoothing))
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
        model = self._model(self.class_means(change), change, run)
        colours = [_PALE, *change_colours(len(kinds), [_PALE])]
        return replace(model, colours=colours, names=[UNCHANGED]), fit
