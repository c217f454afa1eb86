"""All that the viewer knows of a results folder. Requests name images and runs, never paths."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from swarmseg.core.errors import InputError, RunError
from swarmseg.core.layout import Layout
from swarmseg.core.raster import Raster, RasterInfo
from swarmseg.core.tiles import Window
from swarmseg.io.writers.cog import WrittenLabels
from swarmseg.io.writers.pyramid import Pyramid
from swarmseg.io.writers.volumes import open_written
from swarmseg.maps.legend import LEGEND, MODEL
from swarmseg.metrics.records import MapRecord
from swarmseg.model.classifiers import Classified
from swarmseg.model.display import display_bands, display_bands_by_date
from swarmseg.model.model import Model
from swarmseg.workflow.results.plan import Plan
from swarmseg.workflow.results.receipts import digest, stamp
from swarmseg.workflow.results.repeating import earlier_plans
from swarmseg.workflow.results.samples import MAP_FILES
from swarmseg.workflow.stages.cached import SAMPLE, decoded, open_source, overview_of
from swarmseg.workflow.stages.mapped import Mapped
from swarmseg.workflow.stages.work import StepFailed, Work
from swarmseg.workflow.viewer.pixels import ImagePixels, MapPixels


@dataclass(frozen=True)
class ShownMap:
    image: ImagePixels
    labels_path: Path
    legend_path: Path
    model: Model
    n_sharing: int  # maps with this legend
    is_current: bool  # made by the last command, so that repeating it follows the legend
    mapped: Mapped | None = None  # also None if that command failed to make it anew

    @cached_property
    def pixels(self) -> MapPixels:
        info, n_classes = self.image.info, len(self.model.centres)
        if info.volume:
            return MapPixels([open_written(self.labels_path, n_classes)])
        depths = range(len(Pyramid(info.height, info.width, 1, np.dtype(np.uint8)).levels))
        return MapPixels([WrittenLabels(self.labels_path, n_classes, depth) for depth in depths])

    @property
    def record(self) -> MapRecord | None:
        """There is none after `snakemake maps`, or until a new map has been scored."""
        table, labels = stamp(self.labels_path.with_name("classes.csv")), stamp(self.labels_path)
        scored = table and labels and table[1] >= labels[1] and self._result("score")
        return scored["record"] if scored else None

    @property
    def notes(self) -> list[str]:
        return record["notes"] if (record := self.record) else self._result("label") or []

    @property
    def is_outdated(self) -> bool:
        """Whether the legend was changed after the map was written."""
        legend, labels = stamp(self.legend_path), stamp(self.labels_path)
        return not legend or not labels or legend[1] > labels[1]

    def memberships(self, row: int, column: int) -> list[float] | None:
        if not self.mapped:
            return None
        if self.mapped.model.scaling.embedding and not self.image.raster().tokens:
            return None  # `swarmseg clean` has freed them
        fuzziness = self.mapped.settings.fuzziness
        return self._classified.memberships(Window(row, column, 1, 1), fuzziness).ravel().tolist()

    @cached_property
    def _classified(self) -> Classified:
        """By the model beside the map, which is the one that `adapt` adjusted."""
        assert self.mapped
        model = Model.load(self.mapped.folder / MODEL)
        space = model.space(self.image.raster(), self.mapped.settings)
        return Classified(space, model.classifier)

    def _result(self, step: str) -> Any:
        with suppress(RunError, StepFailed):
            if mapped := self.mapped:
                return mapped.work.result(step, mapped.image, mapped.run)
        return None


class Results:
    """Everything is looked up again once its files have changed."""

    def __init__(self, root: Path) -> None:
        self.layout = Layout(root.resolve())
        if not self.layout.plan.exists():
            raise RunError(
                f"{root} holds no results to view. Give the folder that `swarmseg run` wrote, "
                "with its `cache` folder."
            )
        self._lock = RLock()
        self._load = lru_cache(1)(self._load_plan)
        self._image, self._map = lru_cache(2)(self._open_image), lru_cache(8)(self._open_map)
        if not self.images():
            raise RunError(f"{root} holds no map yet. Let `swarmseg run` finish first.")

    @property
    def work(self) -> Work:
        return self._current()[0]

    def images(self) -> dict[str, str]:
        """The names of those that have a map, by their ids."""
        found = self._current()[1].items()
        return {key: name for key, (name, _) in found if next(self._map_files(name), None)}

    def find(self, key: str) -> tuple[str, Work]:
        """Return an image's name, and the work of the last command that mapped it."""
        if found := self._current()[1].get(key):
            return found
        raise InputError("That image is no longer among the results. Reload the page.")

    def version_of(self, key: str) -> str:
        """Changes whenever the image is read anew."""
        return digest(self.work.version("decode", self.find(key)[0], None))

    def bands_shown(self, key: str) -> list[int]:
        name, work = self.find(key)
        step = work.plan.step("score", name, work.plan.runs[0])
        info, chosen = self.image(key).info, step.settings.get("show_bands")
        return (
            display_bands_by_date(info, chosen)[0]
            if self.is_change(key)
            else display_bands(info, chosen)
        )

    def is_change(self, key: str) -> bool:
        return bool(self.find(key)[1].plan.settings.get("change"))

    def runs(self, key: str) -> dict[str, bool]:
        """The names of an image's runs, and whether each is one of the last command's."""
        (name, work), info = self.find(key), self.image(key).info
        on_disk = {path.parent.name: path for path in self._map_files(name)}
        runs = {run.name: work is self.work for run in work.plan.runs if run.name in on_disk}
        for run in sorted(on_disk.keys() - runs.keys()):
            if open_written(on_disk[run], 1).grid.whole[2:] == (info.height, info.width):
                runs[run] = False
        return runs

    def image(self, key: str) -> ImagePixels:
        name, work = self.find(key)
        with self._lock:
            # The sample is written last, so the cached pixels are whole if it is there.
            is_cached = (self.layout.pixels(name) / SAMPLE).exists()
            return self._image(work, name, is_cached, self.version_of(key))

    def map(self, key: str, run: str) -> ShownMap:
        name, work = self.find(key)
        labels = next((path for path in self._map_files(name) if path.parent.name == run), None)
        if not labels:
            raise InputError("That map is no longer among the results. Reload the page.")
        with self._lock:
            return self._map(work, self.image(key), name, labels, str(stamp(labels)))

    def _current(self) -> tuple[Work, dict[str, tuple[str, Work]]]:
        with self._lock:
            return self._load(str(stamp(self.layout.plan)))

    def _load_plan(self, _version: str) -> tuple[Work, dict[str, tuple[str, Work]]]:
        """Return the last command's work and, by id, each image with the work that mapped it."""
        plan = Plan.load(self.layout)
        works = [Work(each, self.layout) for each in (*earlier_plans(self.layout), plan)]
        named = {name: work for work in works for name in work.plan.images}
        last_first = sorted(named.items(), key=lambda item: item[1] is not works[-1])
        return works[-1], {digest(name): (name, work) for name, work in last_first}

    def _map_files(self, image: str) -> Iterator[Path]:
        maps = self.layout.map(image, self.work.plan.runs[0]).parent
        folders = (path.parent for path in maps.glob(f"*/{MODEL}"))
        paths = (folder / name for folder in folders for name in MAP_FILES)
        return filter(Path.exists, paths)

    def _open_image(self, work: Work, image: str, is_cached: bool, _version: str) -> ImagePixels:
        prepared = decoded(work, image)

        def open_raster() -> Raster:
            raster = prepared.raster() if is_cached else open_source(work, image)
            if _size(raster.info) != _size(prepared.info):
                raise InputError("The image has changed since it was mapped.")
            return raster

        return ImagePixels(prepared.info, open_raster, overview_of(work, image, prepared.info))

    def _open_map(
        self, work: Work, image: ImagePixels, name: str, labels: Path, _version: str
    ) -> ShownMap:
        folder, is_last = labels.parent, work is self.work
        owner = work.plan.owner(name)
        run = next((run for run in work.plan.runs if run.name == folder.name), None)
        legend = work.model_folder(owner, run or work.plan.runs[0]).with_name(folder.name) / LEGEND
        n_sharing = len(work.plan.members(owner))
        if run:
            # If a mistake in the legend stopped the run, this is where it can be mended.
            with suppress(StepFailed, RunError):
                mapped = Mapped(work, name, run)
                return ShownMap(image, labels, legend, mapped.model, n_sharing, is_last, mapped)
        elif (folder / LEGEND).exists():
            legend = folder / LEGEND
        model = Model.load(folder / MODEL)
        return ShownMap(image, labels, legend, model, n_sharing, is_last and bool(run))


def _size(info: RasterInfo) -> tuple[int, int, int]:
    return info.height, info.width, info.n_bands
