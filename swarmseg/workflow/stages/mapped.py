"""An image's map under one run: where its files are, and the steps that it rests on."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from swarmseg.core.run import Run
from swarmseg.io.writers.volumes import open_written
from swarmseg.maps.legend import load_named
from swarmseg.model.clustering import Search
from swarmseg.model.model import Model
from swarmseg.pipeline.class_map import ClassMap
from swarmseg.pipeline.writing import labels_path
from swarmseg.workflow.results.receipts import Stamp
from swarmseg.workflow.stages.cached import decoded
from swarmseg.workflow.stages.work import Work


class Mapped:
    """`step` is the one whose settings the map sees."""

    def __init__(self, work: Work, image: str, run: Run, step: str = "label") -> None:
        self.work, self.image, self.run = work, image, run
        self.settings, self.decoded = work.settings(step, image, run), decoded(work, image)
        owner = work.plan.owner(image)
        if not work.plan.applies_a_model:
            work.result("describe", image, run)  # the image's own fault comes before the model's
        self._search = work.result("fit", owner, run)["search"]
        self.published: dict[str, Any] = work.result("publish", owner, run)
        self.model = Model.from_json(self.published["model"])
        self.model_folder = work.model_folder(owner, run)
        self.folder = work.layout.map(image, run)
        self.labels_path = labels_path(self.folder, self.decoded.info)

    @property
    def version(self) -> Stamp:
        """Changes whenever the map is written."""
        return self.work.version("label", self.image, self.run)

    @cached_property
    def class_map(self) -> ClassMap:
        named = load_named(self.model_folder, self.model)
        named.notes, named.warnings = self.published["notes"], self.published["warnings"]
        return ClassMap(self.decoded, named, Search.from_json(self._search), self.settings)

    def written(self) -> ClassMap:
        """Return the map with the labels that are in its file."""
        self.class_map.labels = open_written(self.labels_path, len(self.model.centres))
        return self.class_map

    def pages(self) -> Iterator[tuple[Path, ClassMap]]:
        """Yield the folder and the map of each page, if the image is a TIFF or Zarr stack."""
        if names := self.work.plan.images[self.image].source["pages"]:
            volume = self.written()
            for index, name in enumerate(names):
                yield self.work.layout.map(name, self.run), volume.slice(index)

    @property
    def notes(self) -> list[str]:
        plan, notes = self.work.plan, self.class_map.notes
        whole, n_others = plan.images[self.image].whole, len(plan.members(self.image)) - 1
        if whole and n_others:
            notes.append(
                f"It shares its classes with {n_others} other piece(s) of {whole}. "
                "`model=per-image` gives each its own."
            )
        return notes
