"""The model that the answers so far give. It is trained as a run does it, and labels on demand."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Raster
from swarmseg.core.run import TAUGHT, Run
from swarmseg.core.tiles import Window
from swarmseg.io.vector_files import files_of
from swarmseg.maps.legend import Named, load_named
from swarmseg.maps.legend.cover_colours import colours_for_names
from swarmseg.model.adopting import resolve_settings
from swarmseg.model.change_fitting import ChangeFitter
from swarmseg.model.classifiers import Classified
from swarmseg.model.classifiers.taught import Taught
from swarmseg.model.model import Model
from swarmseg.model.teaching.questions import doubt
from swarmseg.pipeline import asking, fitting
from swarmseg.pipeline.labels import Lessons, NoLabelError, place_labels
from swarmseg.pipeline.reading import Decoded
from swarmseg.pipeline.teaching import Teacher, teach
from swarmseg.workflow.results.receipts import stamp, version
from swarmseg.workflow.results.repeating import last_given, typed_command
from swarmseg.workflow.stages import cached
from swarmseg.workflow.stages.work import StepFailed, Work
from swarmseg.workflow.viewer.answers import Answers
from swarmseg.workflow.viewer.pixels import ImagePixels, Picks, Thinned

POINTS = "points.csv"
_FIRST_QUESTIONS = 8  # at the swarm's centres
_QUICKLY_LABELLED = 2**20  # pixels; a larger image is thinned when it is seen from afar


class Learnt(NamedTuple):
    labelled: tuple[str, ...]  # the images whose scaling and features the model has
    lessons: Lessons | None = None
    model: Model | None = None
    suspects: np.ndarray | None = None  # the marks that look wrong
    notes: tuple[str, ...] = ()


class Teaching:
    """It serves one command. The answers go into a file of their own, beside that one's labels."""

    def __init__(self, work: Work) -> None:
        self.work, self.path, self._lock = work, work.layout.root / POINTS, RLock()
        self._infos = {image.name: image.info for image in self._readable()}
        # Images with unlike bands cannot share a model. `per-image` would take a volume apart.
        infos = self._infos.values()
        are_unlike = len({x.n_bands for x in infos}) > 1 and not any(x.volume for x in infos)
        self._sharing = {"model": "per-image"} if are_unlike else {}
        given = last_given(work.layout) | self._sharing | {"points": [str(self.path)]}
        self._settings = resolve_settings(given)
        self._decoded = lru_cache(8)(self._open)
        self._teacher, self._learn = lru_cache(2)(self._make_teacher), lru_cache(1)(self._teach)
        self._candidates = lru_cache(2)(self._draw_candidates)
        self._last_seen: dict[str, tuple[str, np.ndarray]] = {}
        self._changes: dict[str, list[float]] = defaultdict(list)

    @property
    def files(self) -> list[str]:
        """What `points` must be for a run to make this map."""
        given = [each for each in self.work.plan.settings["points"] or [] if each != str(self.path)]
        return given + [str(self.path)] * self.path.exists()

    @property
    def changed_settings(self) -> dict[str, Any]:
        return {"points": self.files} | self._sharing

    def answers(self, image: str) -> Answers:
        return Answers(self.path, self._settings.class_field, image, self._infos)

    def learnt(self, image: str) -> Learnt:
        with self._lock:
            owner = image if self._settings.model == "per-image" else None
            learnt = self._learn(owner, self._version())
            return learnt._replace(labelled=learnt.labelled or (image,))

    def describe(self, image: str) -> dict[str, Any]:
        now, (_, lessons, model, suspects, notes) = self._version(), self.learnt(image)
        state: dict[str, Any] = {"answers": self.answers(image).read(), "notes": notes}
        state["file"] = str(self.path).removeprefix(f"{self.work.plan.start_folder}/")
        if not lessons:
            return state
        marks = lessons.on(image)
        labels = np.c_[marks["pixel"], marks["class"], marks["is_point"]][marks["class"] >= 0]
        colours = dict(zip(lessons.names, colours_for_names(lessons.names), strict=True))
        state |= {"labels": labels.tolist(), "names": lessons.names}
        if self._settings.model == "per-image":
            state["offered"] = [lessons.names[index] for index in np.unique(labels[:, 2])]
        if model and suspects is not None:
            colours |= dict(zip(model.names, self._colours(image, model), strict=True))
            own = suspects[suspects["image"] == [*lessons.images].index(image)]
            state |= {
                "version": now,
                "palette": [colours[name] for name in model.names],
                "suspects": own["pixel"].tolist(),
                "changes": self._curve(image, now),
                "command": typed_command(self.work.layout, self.changed_settings),
                "is_saved": self._is_saved(image),
            }
        return state | {"colours": [colours[name] for name in lessons.names]}

    def question(self, image: str) -> list[int] | None:
        """Return the row and column to ask about next. It depends only on the files."""
        labelled, lessons, model, *_ = self.learnt(image)
        asked = np.reshape([each[:2] for each in self.answers(image).read()], (-1, 2)).astype(int)
        asked = np.unique(
            np.vstack([asked, lessons.on(image)["pixel"] if lessons else asked]), axis=0
        )
        with self._lock:
            candidates, firsts = self._candidates(labelled, image)
            chosen = [
                x for x in firsts if x not in asked.tolist() and len(asked) < _FIRST_QUESTIONS
            ]
            taught = _taught(model) if model else None
            return next(iter(chosen or candidates.choose(taught, asked, 1).tolist()), None)

    def guess(self, image: str, row: int, column: int) -> tuple[list[Any], list[Any]]:
        """Return a pixel's chances, the highest first, and each class's mean spectrum."""
        labelled, _, model, *_ = self.learnt(image)
        if not model:
            return [], []
        with self._lock:
            features = self._candidates(labelled, image)[0].describe(np.array([[row, column]]))
        if np.isnan(features).any():
            return [], []
        chances = _taught(model).chances(features.T).ravel().tolist()
        spectra = model.centres[model.classifier.numbers - 1].tolist()
        means = [*zip(spectra, self._colours(image, model), model.names, strict=True)]
        return sorted(zip(chances, model.names, strict=True), reverse=True), means

    def tile(self, image: str, pixels: ImagePixels, picks: Picks) -> np.ndarray:
        """Return each pixel's class, counted from 1, plus 256 times its doubt from 0 to 255."""
        labelled, _, model, *_ = self.learnt(image)
        if not model:
            raise InputError("The labels no longer give a map.")
        info, (rows, columns) = pixels.info, picks
        with self._lock:
            settings = self._teacher(labelled).fitter.settings
            model.bands.require(self._decoded(image).bands, settings.colour_space)
        step = rows.step if info.slice_height * info.width > _QUICKLY_LABELLED else 1
        index, top = divmod(rows.start, info.slice_height)
        thinned: Raster = Thinned(pixels, index, step)
        if model.scaling.embedding:
            thinned = self._decoded(image).raster().tokens.attach(thinned, step)
        height, width = ((each[-1] - each[0]) // step + 1 for each in picks)
        window = Window(top // step, columns.start // step, height, width)
        shares = Classified(model.space(thinned, settings), model.classifier).memberships(window, 2)
        shares = shares[:, :: rows.step // step, :: rows.step // step]
        coded = shares.argmax(axis=0) + 1 + 256 * np.rint(255 * doubt(shares))
        return (coded * shares.any(axis=0)).astype("<u2")

    def _version(self) -> str:
        return version(file for path in self.files for file in files_of(path))

    def _teach(self, owner: str | None, _version: str) -> Learnt:
        learnt, infos = Learnt(()), {owner: self._infos[owner]} if owner else self._infos
        try:
            if self.files:
                lessons = place_labels(self.files, self._settings.class_field, infos)
                learnt = Learnt(tuple(name for name in infos if len(lessons.on(name))), lessons)
                fitted, suspects = teach(
                    self._teacher(learnt.labelled), lessons, self._settings.seed
                )
                return Learnt(*learnt[:2], fitted.model, suspects, tuple(fitted.search.notes))
        except NoLabelError:
            pass
        except InputError as error:
            return learnt._replace(notes=(str(error),))
        return learnt

    def _make_teacher(self, labelled: tuple[str, ...]) -> Teacher:
        settings = self._settings.resolved(self.work.plan.images[labelled[0]].is_scene)
        images = [self._decoded(name) for name in labelled]
        return Teacher.of(images, lambda image: fitting.describe(image, settings), settings)

    def _draw_candidates(
        self, labelled: tuple[str, ...], image: str
    ) -> tuple[asking.Candidates, list[list[int]]]:
        decoded, teacher = self._decoded(image), self._teacher(labelled)
        axes = teacher.fitter.keenest_axes if isinstance(teacher.fitter, ChangeFitter) else None
        drawn = asking.Candidates.draw(teacher.described(decoded), decoded.n_valid, 0, axes)
        return drawn, drawn.choose(None, np.zeros((0, 2), int), _FIRST_QUESTIONS).tolist()

    def _curve(self, image: str, now: str) -> list[float]:
        """Return the share of the candidates whose class each answer has changed."""
        with self._lock:
            labelled, _, model, *_ = self.learnt(image)
            then, before = self._last_seen.get(image, ("", None))
            if model and then != now:
                candidates = self._candidates(labelled, image)[0].features
                after = np.take(model.names, _taught(model).chances(candidates.T).argmax(axis=0))
                self._last_seen[image] = now, after
                self._changes[image] += [] if before is None else [float(np.mean(before != after))]
            return self._changes[image]

    def _colours(self, image: str, model: Model) -> list[str]:
        """Return the colours that the saved map will have, which follow its legend."""
        plan, named = self.work.plan, Named.plain(model)
        with suppress(InputError):
            named = load_named(
                self.work.model_folder(plan.owner(image), Run(TAUGHT, "auto", 0)), model
            )
        return [named.legend.colours[number - 1] for number in model.classifier.numbers]

    def _is_saved(self, image: str) -> bool:
        plan, layout = self.work.plan, self.work.layout
        if plan.settings["points"] != self.files or layout.unfinished_save.exists():
            return False
        fitted = self.work.version("fit", plan.owner(image), plan.runs[0]) or [0, 0]
        return all((stamp(path) or fitted)[1] <= fitted[1] for path in self.files)

    def _open(self, image: str) -> Decoded:
        return cached.decoded_even_if_freed(self.work, image)

    def _readable(self) -> Iterator[Decoded]:
        for image in self.work.plan.images:
            with suppress(StepFailed):
                yield cached.decoded(self.work, image)


def _taught(model: Model) -> Taught:
    assert isinstance(model.classifier, Taught)
    return model.classifier
