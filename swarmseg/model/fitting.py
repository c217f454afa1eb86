"""From training pixels to a model, in the two steps that the workflow caches."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swarmseg import __version__
from swarmseg.core.raster import Raster
from swarmseg.core.run import Run, short_name
from swarmseg.core.sampling import draw
from swarmseg.kernels.compiling import clock
from swarmseg.model import clustering, features
from swarmseg.model.bands import Bands
from swarmseg.model.baseline import PIXELS, Baseline
from swarmseg.model.classifiers import Classifier, FuzzyCMeans, NearestCentre
from swarmseg.model.classifiers.thresholds import Thresholds
from swarmseg.model.colours import class_colours
from swarmseg.model.model import Model
from swarmseg.model.training import Training

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_PIXELS_FOR_MIXTURE = 2**15
_ACROSS_EDGES = 1e6  # a reach that no edge stops


class Fitter:
    """Fits any number of runs to one set of pixels. Only `fitness=exact` reads the rasters."""

    def __init__(
        self,
        training: Training,
        scaling: features.Scaling,
        bands: Bands,
        rasters: Sequence[Raster],
        settings: "Settings",
    ) -> None:
        self.training, self.scaling, self.bands, self.settings = training, scaling, bands, settings
        self.spaces = [scaling.apply(features.derive(raster, settings)) for raster in rasters]
        if training.smoothed is None:
            self.scaled = searched = scaling.transform(training.feature_values)
        else:
            # Coarse features give classes of whole fields, which a mixture carries to the fine.
            self.scaled, coarse = training.smoothed
            searched = coarse if settings.refinement == "mixture" else self.scaled
        self.points = clustering.Points(searched, training.weights)
        self._searched = searched

    def search(self, run: Run, checkpoint: Path | None = None) -> "clustering.Search":
        return clustering.search(self.points, run, self.settings, self.spaces, checkpoint)

    def refine(self, found: "clustering.Search", run: Run) -> tuple[Model, "clustering.Fit"]:
        fit = clustering.refine(found, self.points, run, self.settings, self.spaces)
        began = clock()
        classifier = self._classifier(fit)
        fit = replace(fit, seconds=fit.seconds + clock() - began)
        training = self.training
        in_bands = training.feature_values is training.values and self.scaling.invertible
        if in_bands and self.points.distinct(len(fit.centres)) is None:
            centres = self.scaling.inverse(classifier.centres.T).T
        else:  # also for a perfect fit, which the scaling's rounding would spoil
            centres = self.class_means(classifier)
        if in_bands:  # so that the centres which users see are exactly those that label
            classifier = replace(classifier, centres=self.scaling.transform(centres.T).T)
        darkest_first = np.lexsort([*centres.T, centres.mean(axis=1)])
        centres = np.ascontiguousarray(centres[darkest_first])
        classifier = classifier.reordered(darkest_first)
        return self._model(centres, classifier, run), fit

    def _model(self, centres: np.ndarray, classifier: Classifier, run: Run) -> Model:
        training, drawn = self.training, self._drawn
        tail = drawn.shape[1] // 50
        low, high = np.sort(drawn)[:, [tail, -1 - tail]].T.astype(np.float64)
        baseline = Baseline.of(drawn, training.info, self.scaling, classifier, self.settings)
        shares = baseline.shares if baseline else None
        as_map = self.settings.refinement == "mixture"
        return Model(
            method=short_name(run.method),
            seed=run.seed,
            centres=centres,
            scaling=self.scaling,
            classifier=classifier,
            bands=self.bands,
            colours=class_colours(centres, training.info, low, high, shares, as_map),
            settings={},
            version=__version__,
            baseline=baseline,
        )

    def _classifier(self, fit: "clustering.Fit") -> Classifier:
        is_perfect = self.points.distinct(len(fit.centres)) is not None
        if self.settings.refinement == "mixture" and not is_perfect:
            from swarmseg.model.mixture_fitting import fit_mixture

            picks = draw(self.scaled.shape[1], self.training.weights, _PIXELS_FOR_MIXTURE)
            searched, scaled = self._searched[:, picks], self.scaled[:, picks]
            # Votes are shared by likeness in the bands alone, as learned features have no edges.
            reach = self.scaling.reach
            reach = reach and reach + [_ACROSS_EDGES] * (len(scaled) - len(reach))
            return fit_mixture(searched, scaled, fit.centres, reach)
        if fit.thresholds is not None:
            return Thresholds(fit.centres, fit.thresholds)
        if fit.fuzzy:
            return FuzzyCMeans(fit.centres, self.settings.fuzziness)
        return NearestCentre(fit.centres)

    def class_means(self, classifier: Classifier) -> np.ndarray:
        """Each class's mean in the image's own bands, as (k, n_bands)."""
        values, weights = self.training.values, self.training.weights
        classes = classifier.label_values(self.scaled).astype(np.intp)
        n = len(classifier.centres) + 1  # class 0 is no class
        sizes, members = np.bincount(classes, weights, n), np.zeros(n, np.intp)
        for number, centre in enumerate(classifier.centres, 1):
            if sizes[number]:
                members[number] = (classes == number).argmax()
            else:  # a fuzzy centre may be nearest to no pixel
                members[number] = np.square(self.scaled.T - centre).sum(axis=1).argmin()
        compression = self.scaling.compression if self.settings.colour_space == "stored" else None
        means = np.empty((n, len(values)))
        for band, stored in enumerate(values):  # one at a time, as a cube in floats is large
            pixels = stored.astype(float)
            if compression:  # wild values move no mean either
                pixels = pixels.clip(compression.low[band], compression.high[band])
            # Measured from a member, a class of one value has exactly that mean.
            offsets = pixels - pixels[members][classes]
            sums = np.bincount(classes, offsets if weights is None else offsets * weights, n)
            means[:, band] = pixels[members] + sums / np.where(sizes, sizes, 1)
        return means[1:]

    @cached_property
    def _drawn(self) -> np.ndarray:
        """Some pixels of equal weight, in the image's own bands."""
        return self.training.drawn(PIXELS).values
