"""An image's map under one run: what the refine stage writes, and evaluation reads."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from swarmseg.core.raster import Labels, Raster
from swarmseg.core.run import Run
from swarmseg.maps.legend import LEGEND, MODEL, Legend, load_named
from swarmseg.model.model import Model
from swarmseg.workflow.results.receipts import Stamp
from swarmseg.workflow.stages.prepared import Prepared
from swarmseg.workflow.stages.publishing import model_folder
from swarmseg.workflow.stages.work import Work

if TYPE_CHECKING:
    from swarmseg.settings import Settings


class Mapped:
    def __init__(self, work: Work, image: str, run: Run) -> None:
        self.work, self.image, self.run = work, image, run
        self.prepared = Prepared(work, image)
        self.owner = work.plan.owner(image)
        if not work.plan.applies_a_model:
            work.result("describe", image, run)  # the image's own fault comes before the model's
        self.fitted: dict[str, Any] = work.result("fit", self.owner, run)
        self.published: dict[str, Any] = work.result("publish", self.owner, run)
        self.model = Model.from_json(self.published["model"])
        self.legend_path = model_folder(work, self.owner, run) / LEGEND
        self.folder = work.layout.map(image, run)
        volume = self.prepared.info.volume
        self.labels_path = self.folder / (volume.labels_name if volume else "labels.tif")
        self.model_path = self.folder / MODEL

    def settings(self, step: str) -> "Settings":
        return self.work.settings(step, self.image, self.run)

    @property
    def version(self) -> Stamp:
        """Changes whenever the map is written."""
        return self.work.version("label", self.image, self.run)

    @cached_property
    def raster(self) -> Raster:
        return self.prepared.raster()

    @cached_property
    def applied(self) -> tuple[Model, list[str]]:
        """The model for this image, which `adapt` adjusts, and what to say of a saved one's fit."""
        if not self.work.plan.applies_a_model:
            return self.model, []
        from swarmseg.model.adapting import apply_model

        prepared, adapt = self.prepared, self.work.plan.settings["adapt"]
        return apply_model(
            self.model, prepared.info, prepared.sample(), self.settings("label"), adapt
        )

    @cached_property
    def space(self) -> Raster:
        return self.applied[0].space(self.raster, self.settings("label"))

    @cached_property
    def legend(self) -> Legend:
        return load_named(self.legend_path.parent, self.model).legend

    @property
    def notes(self) -> list[str]:
        """What was assumed in reading the image, fitting its model and naming its classes."""
        plan = self.work.plan
        notes = [*dict.fromkeys(self.prepared.info.notes + self.space.info.notes)]
        if (whole := plan.images[self.image].whole) and (
            others := len(plan.members(self.image)) - 1
        ):
            notes.append(
                f"It shares its classes with {others} other piece(s) of {whole}. "
                "`model=per-image` gives each its own."
            )
        return [*notes, *self.fitted["notes"], *self.published["notes"], *self.applied[1]]

    def written_labels(self) -> Labels:
        from swarmseg.io.writers.volumes import open_written

        return open_written(self.labels_path, len(self.model.centres))
