"""What `segment` gives: a map that can show, tabulate, grade and save itself."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmseg import metrics
from swarmseg.core.errors import InputError
from swarmseg.core.files import Scratch, write_csv
from swarmseg.core.ownership import discard_others, guarding
from swarmseg.maps.legend import MODEL
from swarmseg.metrics.classes import measure_classes
from swarmseg.metrics.records import AccuracyRecord, ClassRecord, TruthRecord
from swarmseg.metrics.tables import class_rows, write_tables
from swarmseg.metrics.truth_files import find_truth
from swarmseg.pipeline import presenting, writing
from swarmseg.pipeline.class_map import ClassMap

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Segmentation:
    def __init__(
        self, labels: Any, class_map: ClassMap, measure: Callable[[], float], keep: object = None
    ) -> None:
        self.labels = labels
        """Classes from 1, and 0 for nodata: the same kind of array as the input."""
        self.model = class_map.model
        """`model.save(path)` writes a model.json, which the setting `model` applies."""
        self.centres = class_map.model.centres
        """A row of band values for each class, in the image's own units."""
        self.evaluations = class_map.search.evaluations
        self.trace = class_map.search.trace
        """Pairs of evaluations so far and the best objective so far."""
        self.notes = class_map.notes
        """What was assumed about the image, how k was chosen, and what points showed."""
        self._map, self._measure = class_map, measure
        self._keep = keep  # such as a folder that the map reads from
        self._evaluation: metrics.Evaluation | None = None

    def __repr__(self) -> str:
        info = self._map.info
        return f"<Segmentation of {info.height} x {info.width} pixels: {self.names}>"

    @cached_property
    def objective(self) -> float:
        """The mean of J, or of J_m for a fuzzy method, over all valid pixels, after scaling."""
        details = self._map.search.details
        return details["cost"] if "cost" in details else self._measure()

    @property
    def names(self) -> dict[int, str]:
        """The map's classes, by their numbers."""
        legend = self._map.legend
        return {number: legend.names[number - 1] for number in legend.shown}

    @property
    def classes(self) -> list[dict[str, Any]]:
        """The rows of classes.csv, as `pandas.DataFrame` takes them."""
        return class_rows(self._classes, self._map.info.band_names)

    @property
    def zones(self) -> list[dict[str, Any]]:
        """The rows of zones.csv; none unless `area` has several features."""
        return presenting.zone_rows(self._map)

    @property
    def scores(self) -> dict[str, float | None]:
        """The scores of metrics.csv."""
        self._evaluation = self._evaluation or self._map.score()
        scores = self._evaluation.scores
        return {name: None if score is None else float(score) for name, score in scores.items()}

    @property
    def accuracy(self) -> list[AccuracyRecord]:
        """The rows of accuracy.csv; none without `truth`."""
        return self.reference["accuracy"] if self.reference else []

    @property
    def reference(self) -> TruthRecord | None:
        """The account of `truth`: its `kind`, `assessment`, `overall` and `overall_interval`."""
        return self._evaluation.truth if self._evaluation else None

    def sample(
        self, size: int | None = None, *, margin: float | None = None, seed: int = 0
    ) -> list[dict[str, Any]]:
        """Draw the rows that `swarmseg sample` writes. Fill in `class`, and `grade` by them."""
        from swarmseg.metrics.accuracy_sample import draw_sample

        class_map = self._map
        names = class_map.legend.names
        return draw_sample(class_map.labels, class_map.info, names, size, margin, seed)

    def ask(self, n: int = 10) -> list[dict[str, Any]]:
        """Return the n places where a label is worth most, as rows with an empty `class`.

        Fill that in, add the rows to any earlier ones, and give them all as `points`.
        """
        from swarmseg.pipeline.asking import ask

        return ask(self._map, self._map.asked, n)

    def plot(self, ax: "Axes | None" = None, title: str = "") -> "Figure":
        """Draw the map with its legend and, if it is georeferenced, a scale bar and north arrow."""
        from matplotlib import pyplot

        ax = ax or pyplot.subplots(figsize=(9, 6), layout="constrained")[1]
        title = title or self._map.settings.title or ""
        return presenting.draw(self._map, self._classes, self.reference, title, ax)

    def save(
        self,
        folder: str | Path,
        *,
        polygons: bool = False,
        memberships: bool = False,
        zarr: bool = False,
        composite: bool = False,
    ) -> None:
        """Write the map, its model, legend and tables, as the workflow does beside a map.

        A file there that an earlier `save` did not write, or that was edited, is renamed.
        """
        folder, class_map = Path(folder).expanduser().absolute(), self._map
        is_wanted = {"polygons": polygons, "memberships": memberships, "zarr": zarr}
        is_wanted["composite"] = composite
        with guarding(folder):
            discard_others(folder, keep=[self.save_model(folder)])
            writing.write_labels(folder, class_map)
            for name in filter(is_wanted.get, is_wanted):
                writing.EXTRAS[name](folder, class_map)
            write_tables(folder, self._classes, self.reference, class_map.info.band_names)
            presenting.write_zones(folder, self.zones)
            presenting.write_transitions(folder, class_map, self._classes)
            presenting.write_figure(folder, class_map, self._classes, self.reference)
        for warning in presenting.figure_warnings(class_map):
            warnings.warn(warning, stacklevel=2)

    def save_model(self, folder: Path) -> Path:
        """Write just the model and its legend, and give the path for the setting `model`."""
        replace(self._map.named, model=self.model).save(folder)
        return folder / MODEL

    def grade(self, truth: str | Path | list[dict[str, Any]], image: str | Path = "") -> None:
        """Compare the map with a reference: a file, or the filled-in rows of `sample`.

        The image's path picks its reference from a folder or a stack.
        """
        if isinstance(truth, list):
            scratch, rows = Scratch(), truth
            write_csv(truth := scratch.path / "sample.csv", list(rows[0] if rows else ()), rows)
        name = Path(image).name
        found = find_truth(Path(truth), [name], Path(image))[name]
        if isinstance(found, str):
            raise InputError(found)
        self._evaluation = self._map.score(found)
        if self._evaluation.truth_error:
            raise InputError(self._evaluation.truth_error)
        self.notes = [*self._map.notes, *self._evaluation.notes]

    @cached_property
    def _classes(self) -> list[ClassRecord]:
        return self._evaluation.classes if self._evaluation else measure_classes(self._map.case())
