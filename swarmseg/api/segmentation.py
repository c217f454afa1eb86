"""What `segment` gives: a map that can show, tabulate, grade and save itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg import metrics
from swarmseg.core.errors import InputError
from swarmseg.core.ownership import discard_others, guarding
from swarmseg.core.raster import Labels, Raster
from swarmseg.core.slices import LabelsSlice
from swarmseg.maps.legend import MODEL, Named
from swarmseg.maps.presenting import borders, present, zone_rows
from swarmseg.metrics.classes import measure_classes
from swarmseg.metrics.records import AccuracyRecord, ClassRecord
from swarmseg.metrics.tables import class_rows, write_tables
from swarmseg.metrics.truth_files import find_truth
from swarmseg.model.bands import Bands
from swarmseg.model.classifiers import Classified
from swarmseg.model.model import Model
from swarmseg.settings import Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Sources:
    """What a result's tables and files are made from, when they are asked for."""

    raster: Raster
    bands: Bands
    labels: Labels
    named: Named
    start_centres: np.ndarray
    settings: Settings
    measure: Callable[[], float]

    def case(self, truth: Path | None = None, image: str = "") -> "metrics.Case":
        model, legend = self.named.model, self.named.legend
        return metrics.Case(
            raster=self.raster,
            space=model.space(self.raster, self.settings),
            labels=self.labels,
            centres=model.centres,
            classifier=model.classifier,
            start_centres=self.start_centres,
            low=np.array(self.bands.low),
            high=np.array(self.bands.high),
            names=legend.names,
            colours=legend.colours,
            truth=truth,
            named_by=self.named.named_by,
            image=image,
        )

    def write_maps(self, folder: Path, polygons: bool, memberships: bool, zarr: bool) -> None:
        from swarmseg.io.writers.cog import write_labels
        from swarmseg.io.writers.volumes import write_label_volume
        from swarmseg.io.writers.zarr_map import write_zarr_labels
        from swarmseg.maps.memberships import write_memberships
        from swarmseg.maps.polygons import write_polygons

        model, legend, info = self.named.model, self.named.legend, self.raster.info
        place, classes = info.georeference, (legend.names, legend.colours)
        if volume := info.volume:
            write_label_volume(folder / volume.labels_name, self.labels, volume, *classes)
        else:
            write_labels(folder / "labels.tif", self.labels, place, *classes)
        if polygons:
            write_polygons(folder / "polygons.gpkg", self.labels, place, legend)
        if memberships:
            classified = Classified(model.space(self.raster, self.settings), model.classifier)
            write_memberships(folder, classified, self.settings.fuzziness, legend, place)
        if zarr:
            write_zarr_labels(folder / "labels.zarr", self.labels, place, *classes)


@dataclass
class Segmentation:
    labels: Any
    """Classes from 1, darkest first, and 0 for nodata: the same kind of array as the input."""
    centres: np.ndarray
    """A row of band values for each class, in the image's own units."""
    model: Model = field(repr=False)
    """`model.save(path)` writes a model.json, which the setting `model` applies."""
    evaluations: int
    trace: list[list[float]] = field(repr=False)
    """Pairs of evaluations so far and the best objective so far."""
    notes: list[str]
    """What was assumed about the image, how k was chosen, and what points showed."""
    _sources: Sources = field(repr=False)
    _evaluation: "metrics.Evaluation | None" = field(default=None, repr=False)

    @cached_property
    def objective(self) -> float:
        """The mean of J, or of J_m for a fuzzy method, over all valid pixels, after scaling."""
        return self._sources.measure()

    @property
    def names(self) -> dict[int, str]:
        """The map's classes, by their numbers."""
        legend = self._sources.named.legend
        return {number: legend.names[number - 1] for number in legend.shown}

    @property
    def classes(self) -> list[dict[str, Any]]:
        """The rows of classes.csv, as `pandas.DataFrame` takes them."""
        return class_rows(self._classes, self._sources.raster.info.band_names)

    @property
    def zones(self) -> list[dict[str, Any]]:
        """The rows of zones.csv; none unless `area` has several features."""
        own = self._sources
        return zone_rows(own.labels, own.raster.info, own.named.legend, own.settings)

    @property
    def scores(self) -> dict[str, float | None]:
        """The scores of metrics.csv."""
        if not self._evaluation:
            self._evaluation = metrics.evaluate(self._sources.case(), self._sources.settings)
        scores = self._evaluation.scores
        return {name: None if score is None else float(score) for name, score in scores.items()}

    @property
    def accuracy(self) -> list[AccuracyRecord]:
        """The rows of accuracy.csv; none without `truth`."""
        truth = self._evaluation and self._evaluation.truth
        return truth["accuracy"] if truth else []

    def plot(self, ax: "Axes | None" = None, title: str = "") -> "Figure":
        """The map with its legend and, if it is georeferenced, a scale bar and a north arrow."""
        from matplotlib import pyplot

        return self._draw(title, ax or pyplot.subplots(figsize=(9, 6), layout="constrained")[1])

    def save(
        self,
        folder: str | Path,
        *,
        polygons: bool = False,
        memberships: bool = False,
        zarr: bool = False,
    ) -> None:
        """Write the map, its model, legend and tables, as the workflow does beside a map.

        A file there that an earlier `save` did not write, or that was edited, is renamed.
        """
        folder, sources = Path(folder).expanduser().absolute(), self._sources
        info, legend = sources.raster.info, sources.named.legend
        if info.volume and (polygons or memberships or zarr):
            raise InputError("A volume is saved without polygons, memberships or Zarr.")
        with guarding(folder):
            discard_others(folder, keep=[self.save_model(folder)])
            sources.write_maps(folder, polygons, memberships, zarr)
            truth = self._evaluation.truth if self._evaluation else None
            write_tables(folder, self._classes, truth, info.band_names)
            wanted = sources.settings.figure
            title = "" if (info.georeference.transform if wanted is None else wanted) else None
            present(folder, sources.labels, info, legend, self._areas, sources.settings, title)

    def save_model(self, folder: Path) -> Path:
        """Write just the model and its legend, and give the path for the setting `model`."""
        self._sources.named.save(folder)
        return folder / MODEL

    def grade(self, truth: str | Path, image: str | Path = "") -> None:
        """Compare the map with a reference. The image's path picks it from a folder or a stack."""
        name = Path(image).name
        found = find_truth(Path(truth), [name], Path(image))[name]
        if isinstance(found, str):
            raise InputError(found)
        self._evaluation = metrics.evaluate(self._sources.case(found, name), self._sources.settings)
        if self._evaluation.truth_error:
            raise InputError(self._evaluation.truth_error)
        self.notes += self._evaluation.notes

    def _draw(self, title: str, ax: "Axes | None") -> "Figure":
        from swarmseg.maps.map_figure import draw_map

        sources, info = self._sources, self._sources.raster.info
        legend, lines = sources.named.legend, borders(info, sources.settings)
        middle = LabelsSlice(sources.labels, info.depth // 2, info.slice_height)  # of a volume
        return draw_map(middle, info.georeference, legend, title, ax, self._areas, lines)

    @property
    def _areas(self) -> dict[int, float | None]:
        return {each["number"]: each["area_m2"] for each in self._classes}

    @cached_property
    def _classes(self) -> list[ClassRecord]:
        return (
            self._evaluation.classes if self._evaluation else measure_classes(self._sources.case())
        )
