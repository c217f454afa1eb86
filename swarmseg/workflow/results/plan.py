"""The plan of a run: its images, runs and jobs. It is made once, and every job reads it."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from swarmseg import __version__
from swarmseg.core.errors import RunError
from swarmseg.core.files import read_json, write_json
from swarmseg.core.layout import Layout
from swarmseg.core.run import FITTED_MODELS, Run, file_name
from swarmseg.workflow.results.receipts import digest

PAPER_STAGES = ("experiment", "claims")  # these have jobs only if `papers` is asked for
STAGES = ("preprocess", "optimise", "refine", "evaluate", "report", *PAPER_STAGES)
WHOLE_DATASET = "all"  # the name of the report's job
APPLIED = "model"  # in place of a method's name, in the run that applies a saved model


class Image(NamedTuple):
    name: str
    source: dict[str, Any]  # what the readers need to open it
    version: str  # changes with its files
    pixels: int
    n_bands: int
    pixel_bytes: int
    in_place: bool  # read where it lies, with no cached copy
    error: str | None  # why it cannot be read, if its header shows that
    is_scene: bool = False
    whole: str = ""  # what it is a piece of, if the pieces share a model
    is_outside: bool = False  # its `error` is only that `area` misses it


class Job(NamedTuple):
    images: list[str]
    runs: list[Run]
    needs: list[tuple[str, str]]  # the stages and names of the jobs that come first
    key: str
    minutes: float = 0  # to ask of a cluster, besides what its images take


class Step(NamedTuple):
    """A kind of work that is cached on its own, such as decoding or searching."""

    settings: dict[str, Any]  # those that it may use
    key: str  # stands for them and for the code
    variant: str = ""  # the part of a run's variant that it depends on


class Recipe(NamedTuple):
    """How one variant is run on one kind of image."""

    steps: dict[str, Step]
    recorded: dict[str, Any]  # the settings that model.json keeps
    methods: dict[str, Any]  # what each method's runs depend on besides: its own parameters


@dataclass(frozen=True)
class Plan:
    """Work belongs to an image or, where that is None, to the whole dataset."""

    settings: dict[str, Any]
    steps: dict[str, Step]  # for work that belongs to no run
    recipes: dict[str, list[Recipe]]  # by variant: for a picture, and for a scene
    images: dict[str, Image]
    runs: list[Run]
    truth: dict[str, dict[str, str]]  # by image: `path` and `version`, or `error`
    legend: str | None  # the one beside an applied model
    start_folder: str  # a VRT may name its sources from there
    passed_over: dict[str, str] = field(default_factory=dict)  # other files, and the reasons
    jobs: dict[str, dict[str, Job]] = field(default_factory=dict)  # by stage and name
    forced: list[str] = field(default_factory=list)  # stages that must redo finished work
    is_fused: bool = False  # a refine job includes the work that only it waits for
    ends_at_a_target: bool = False  # whose job discards what the run has outdated
    id: str = field(default_factory=lambda: uuid4().hex)  # a job refuses any plan but its own
    version: str = __version__

    @property
    def applies_a_model(self) -> bool:
        return self.settings["model"] not in FITTED_MODELS

    @property
    def tries_all_methods(self) -> bool:
        return "all" in self.settings["method"]

    def has_own_model(self, image: str | None) -> bool:
        return image is not None and self.owner(image) == image and not self.images[image].whole

    def owner(self, image: str) -> str | None:
        """Return the image whose job fits this image's model, or None if the model is shared."""
        if self.applies_a_model or self.settings["model"] == "shared":
            return None
        return self.members(image)[0]

    def members(self, owner: str | None) -> list[str]:
        """The images that share a model with this one."""
        if owner is None:
            return list(self.images)
        whole = self.images[owner].whole
        return self._pieces[whole] if whole else [owner]

    @cached_property
    def graded_together(self) -> list[list[str]]:
        """For each model that maps several images that have a reference, those images."""
        by_owner: dict[str | None, list[str]] = {}
        for image in self.images:
            if "path" in self.truth.get(image, {}):
                by_owner.setdefault(self.owner(image), []).append(image)
        return [images for images in by_owner.values() if len(images) > 1]

    def model_folder(self, layout: Layout, owner: str | None, run: Run) -> Path:
        """A model lies beside its map or, if many maps share it, in `models`."""
        if owner and self.has_own_model(owner):
            return layout.map(owner, run)
        return layout.shared_model(run, self.images[owner].whole if owner else "")

    def recipe(self, image: str | None, run: Run) -> Recipe:
        return self.recipes[run.variant][self.images[image or next(iter(self.images))].is_scene]

    def step(self, name: str, image: str | None = None, run: Run | None = None) -> Step:
        return (self.recipe(image, run).steps if run else self.steps)[name]

    def folder_name(self, step: str, run: Run | None) -> str:
        """Where a step's work is kept. Runs that differ only in later settings share it."""
        if run is None:
            return ""
        variant = self.step(step, None, run).variant
        return file_name(variant) if step == "describe" else run._replace(variant=variant).name

    def sharing(self, step: str, runs: list[Run] | None = None) -> dict[str, list[Run]]:
        """The runs, grouped by the work of this step that they have in common."""
        groups: dict[str, list[Run]] = {}
        for run in runs or self.runs:
            groups.setdefault(self.folder_name(step, run), []).append(run)
        return groups

    def first_sharing(self, step: str, run: Run) -> Run:
        """Return the run that stands for all whose settings are the same up to this step."""
        wanted = self.step(step, None, run).variant
        return next(run for run in self.runs if self.step(step, None, run).variant == wanted)

    def key(self, step: str, image: str | None = None, run: Run | None = None) -> str:
        """Stands for everything that one piece of work depends on."""
        version = image and self.images[image].version
        truth = self.truth.get(image or "") if step == "score" else None
        fit = None
        if run and step != "describe":
            fingerprint = self.recipe(image, run).methods.get(run.method)
            fit = run.method, run.clusters, run.seed, fingerprint
        return digest(self.step(step, image, run).key, version, fit, truth)

    def save(self, path: Path) -> None:
        write_json(path, {each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def load(cls, layout: Layout, path: Path | None = None) -> "Plan":
        plan = read_json(path or layout.plan)
        if plan.get("version") != __version__:
            raise RunError(
                f"The results in {layout.root} are from another version of swarmseg. "
                "Give the command that made them again."
            )
        plan["steps"] = _steps(plan["steps"])
        for recipes in plan["recipes"].values():
            recipes[:] = [Recipe(_steps(steps), *others) for steps, *others in recipes]
        plan["images"] = {name: Image(*image) for name, image in plan["images"].items()}
        plan["runs"] = [Run(*run) for run in plan["runs"]]
        for jobs in plan["jobs"].values():
            for name, (images, runs, needs, *others) in jobs.items():
                needs = [tuple(need) for need in needs]
                jobs[name] = Job(images, [Run(*run) for run in runs], needs, *others)
        return cls(**plan)

    @cached_property
    def _pieces(self) -> dict[str, list[str]]:
        pieces: dict[str, list[str]] = {}
        for image in self.images.values():
            pieces.setdefault(image.whole, []).append(image.name)
        return pieces


def _steps(stored: dict[str, list[Any]]) -> dict[str, Step]:
    return {name: Step(*step) for name, step in stored.items()}
