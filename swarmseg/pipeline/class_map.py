"""A named model on one image: labelling it, and scoring the labels."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg import metrics
from swarmseg.core.raster import Labels, Raster
from swarmseg.core.run import Run
from swarmseg.core.slices import LabelsSlice, RasterSlice
from swarmseg.maps.labelling import label_image
from swarmseg.maps.legend import Named
from swarmseg.model.classifiers import Classified
from swarmseg.model.clustering import Search, refinement_of
from swarmseg.optimisers import methods
from swarmseg.pipeline.fitting import adjusted
from swarmseg.pipeline.reading import Decoded

if TYPE_CHECKING:
    from swarmseg.io.vectors import Shapes
    from swarmseg.metrics.grading import Counts
    from swarmseg.settings import Settings


class ClassMap:
    labels: Labels  # set by `label`, or by whoever holds them already
    asked = np.zeros((0, 2), int)  # the rows and columns that `points` gave, where they are at hand

    def __init__(self, image: Decoded, named: Named, search: Search, settings: "Settings") -> None:
        self.image, self.named, self.search, self.settings = image, named, search, settings
        self.info, self.legend = image.info, named.legend
        self.model, self._on_its_fit = adjusted(named.model, image, settings)

    @cached_property
    def raster(self) -> Raster:
        return self.image.raster()

    @cached_property
    def space(self) -> Raster:
        """The image as the model sees it."""
        return self.model.space(self.raster, self.settings)

    @property
    def classified(self) -> Classified:
        """The model's own labels, before any cleaning or merging."""
        return Classified(self.space, self.model.classifier)

    @property
    def notes(self) -> list[str]:
        """What was assumed in reading the image, fitting its model and naming its classes."""
        on_reading = dict.fromkeys(self.info.notes + self.space.info.notes)
        on_names = self.named.warnings + self.named.notes
        if self.model.names:  # the console shows only the first notes
            return [*self.search.notes, *on_reading, *on_names, *self._on_its_fit]
        return [*on_reading, *self.search.notes, *on_names, *self._on_its_fit]

    def settings_as_used(self, run: Run) -> dict[str, Any]:
        """Return the settings that shaped the map, with the defaults that they stood for."""
        used, is_picture = dict(self.model.settings), self.model.bands.kind != "multiband"
        if used.get("scale") == "auto":
            used["scale"] = "none" if is_picture else "zscore"
        if used.get("colour_space") == "auto":
            used["colour_space"] = "lab" if is_picture else "stored"
        if run.method in methods.METHOD_NAMES:
            used["parameters"] = dict(vars(methods.build(run.method, self.settings.parameters)))
            if self.settings.budget:  # which ends the search instead
                used["parameters"].pop("iterations", None)
        if "refinement" in used and not self.settings.applies_a_model:
            used["refinement"] = refinement_of(run, self.settings)
        return used

    def label(self, scratch: Path) -> None:
        """Set `labels`, which are computed as they are read. Cleaning keeps files in `scratch`."""
        self.labels = self.legend.apply(label_image(self.model, self.space, self.settings, scratch))

    def score(
        self,
        truth: Path | None = None,
        with_scores: bool = True,
        pairing: dict[str, int] | None = None,
    ) -> "metrics.Evaluation":
        """Measure the classes, and judge the map by its image and by the reference `truth`."""
        settings = (
            self.settings if with_scores else self.settings.model_copy(update={"metrics": []})
        )
        evaluation = metrics.evaluate(replace(self.case(truth), pairing=pairing), settings)
        if (cost := self.search.details.get("cost")) is None:
            return evaluation
        own_objective = {"objective_before": cost, "objective": cost}  # in place of K-means' J
        estimated = [name for name in evaluation.estimated if name not in own_objective]
        return replace(evaluation, scores=evaluation.scores | own_objective, estimated=estimated)

    def count_reference(self, truth: Path) -> "Counts":
        from swarmseg.metrics.truth import count_reference

        return count_reference(self.case(), truth, self.settings)

    def case(self, truth: Path | None = None) -> "metrics.Case":
        return metrics.Case(
            raster=self.raster,
            space=self.space,
            labels=self.labels,
            centres=self.model.centres,
            classifier=self.model.classifier,
            start_centres=self.search.centres,
            low=np.array(self.image.bands.low),
            high=np.array(self.image.bands.high),
            names=self.legend.names,
            colours=self.legend.colours,
            truth=truth,
            image=self.image.name,
            named_by=self._own_labels(),
            sample=self.image.sample(),
        )

    def _own_labels(self) -> "Shapes | None":
        """Return what taught the classes. Rows and columns are only those of this image."""
        shapes, name = self.named.named_by, Path(self.image.name).name
        if not (shapes and name and "image" in shapes.attributes):
            return shapes
        from swarmseg.io.field_data import subset

        is_own = [Path(each).name in (name, "") for each in shapes.attributes["image"]]
        return subset(shapes, np.flatnonzero(is_own)) if any(is_own) else None

    def read_from(self, raster: Raster) -> None:
        """Take the same pixels from elsewhere, as before a stored copy is deleted."""
        raster = self.raster.tokens.attach(raster) if self.raster.tokens else raster
        self.raster, self.space = raster, self.model.space(raster, self.settings)

    def slice(self, index: int) -> "ClassMap":
        """Return one slice of a volume's map, as the map of a plain image."""
        one = copy(self)
        one.raster, one.space = RasterSlice(self.raster, index), RasterSlice(self.space, index)
        one.labels = LabelsSlice(self.labels, index, self.info.slice_height)
        one.info = one.raster.info
        return one
