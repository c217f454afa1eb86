"""From labels on decoded images to a model that maps their classes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarmseg import __version__
from swarmseg.core.errors import InputError, listed
from swarmseg.core.limits import MAX_TAUGHT_CLASSES
from swarmseg.core.raster import Raster, RasterInfo
from swarmseg.core.run import TAUGHT
from swarmseg.core.tiles import Window
from swarmseg.core.transitions import UNCHANGED, covers_of, transition_name
from swarmseg.io.field_data import index_classes
from swarmseg.kernels.compiling import clock
from swarmseg.maps.areas import pixel_areas
from swarmseg.maps.described import Described, features_at, spread_pixels
from swarmseg.maps.legend.cover_colours import colours_for_names
from swarmseg.model import features
from swarmseg.model.baseline import PIXELS, Baseline
from swarmseg.model.classifiers.base import by_number
from swarmseg.model.classifiers.taught import Taught
from swarmseg.model.classifiers.transitions import Transitions, cover_pairs, features_by_date
from swarmseg.model.clustering import Search
from swarmseg.model.features.context import Context
from swarmseg.model.fitting import Fitter
from swarmseg.model.model import Model, colours_by_number
from swarmseg.model.preparation import FOR_LABELS, Preparation, add_embedding
from swarmseg.model.teaching.checking import Check
from swarmseg.model.teaching.learning import Examples, Regression, choose_landmarks
from swarmseg.pipeline.fitting import Fitted, own_fitter, shared_fitter, with_commonest_bands
from swarmseg.pipeline.labels import Lessons, describe_places
from swarmseg.pipeline.reading import Decoded

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_PIXELS_FOR_WEIGHTS = 500
_SHARP_SQUARE_METRES, _FEWEST_FOR_A_NETWORK = 4, 200  # a pixel's area, and pixels along a side
_SUGGESTION = (
    "In a sharp colour picture, `embedding=dinov2-small` often gives a much better map from the "
    "same labels. It needs the extra `learned`."
)


class _Seen(NamedTuple):
    """Labelled pixels that are valid."""

    marks: np.ndarray
    features: np.ndarray  # (n, n_features)
    in_space: np.ndarray  # (n, n_bands of the space)
    in_bands: np.ndarray  # (n, n_bands), in the image's own units


class Teacher:
    """All that no label has a part in. With it, training again costs only the new labels."""

    def __init__(self, fitter: Fitter, images: Sequence[Decoded]) -> None:
        """`fitter` has the scaling of these images, which have labels."""
        self.fitter, self.images, self.scaling = fitter, images, replace(fitter.scaling, reach=None)
        if self.scaling.embedding:
            rasters = (image.raster() for image in images)
            self.scaling = add_embedding(self.scaling, fitter.training, rasters, FOR_LABELS)
        spaces = {image.name: self._space(image) for image in images}
        self.context = fit_context(fitter.scaling.reach, spaces, images)
        self._described = {name: Described(x, self.context) for name, x in spaces.items()}
        self.bands = {image.name: Described(image.raster(), Context(None)) for image in images}

    @classmethod
    def of(
        cls,
        images: Sequence[Decoded],
        prepared: Callable[[Decoded], Preparation],
        settings: "Settings",
    ) -> "Teacher":
        images = with_commonest_bands(images, settings.colour_space)
        if len(images) == 1:
            return cls(own_fitter(images[0], prepared(images[0]), settings), images)
        return cls(shared_fitter(images, prepared, settings), images)

    def described(self, image: Decoded) -> Described:
        """Return what gives the features of any image that the model applies to."""
        self.fitter.bands.require(image.bands, self.fitter.settings.colour_space)
        return self._described.get(image.name) or Described(self._space(image), self.context)

    def _space(self, image: Decoded) -> Raster:
        return self.scaling.apply(features.derive(image.raster(), self.fitter.settings))


def teach(teacher: Teacher, lessons: Lessons, seed: int) -> tuple[Fitted, np.ndarray]:
    """Train on the lessons' pixels. Also return a mark of each label that looks wrong."""
    began, fitter, scaling, context = clock(), teacher.fitter, teacher.scaling, teacher.context
    parts = [_look(teacher, image, lessons) for image in teacher.images]
    seen = _Seen(*map(np.concatenate, zip(*parts, strict=True)))
    # Labels that say only whether a place changed are learnt like any others.
    has_covers = fitter.settings.change and lessons.names[0].casefold() != UNCHANGED
    if has_covers:
        lessons, seen = _by_date(lessons, seen, context)
    taught, classes = np.unique(seen.marks["class"], return_inverse=True)
    notes = [*lessons.notes, *_losses(lessons, seen.marks, taught)]
    names = [lessons.names[index] for index in taught]
    if len(names) < 2:
        have = f"only the class {names[0]}" if names else "no class"
        need = f"The labels give {have} to the image's valid pixels, and a map needs two or more."
        raise InputError(" ".join([need, *notes]))

    # A polygon says more than a point, but its pixels are much alike.
    labels = np.unique(seen.marks["label"], return_inverse=True)[1]
    examples = Examples(seen.features, classes, 1 / np.sqrt(np.bincount(labels)[labels]))
    landmarks = choose_landmarks(examples)
    regression = Regression(examples, landmarks)
    groups = np.unique(seen.marks["group"], return_inverse=True)[1]
    check = Check.of(regression.left_out(groups), classes, groups, labels)
    suspects = seen.marks[np.unique(labels, return_index=True)[1][check.looks_wrong]]
    places = describe_places(suspects, lessons.images)
    if has_covers:
        notes.append("The guide counts each label twice: as the cover before, and the cover after.")
        dates = np.where(suspects["label"] > lessons.marks["label"].max(), "after", "before")
        places = [f"{place} ({date})" for place, date in zip(places, dates, strict=True)]
    notes += check.notes(names, places)

    if not (scaling.embedding or fitter.settings.change) and _is_sharp(teacher.images[0].info):
        notes.append(_SUGGESTION)

    def means(values: np.ndarray) -> np.ndarray:
        rows = [values[classes == index].mean(axis=0, dtype=float) for index in range(len(names))]
        return by_number(np.array(rows), numbers)

    numbers, colours = np.take(lessons.numbers, taught), colours_for_names(lessons.names)
    classifier = Taught(means(seen.in_space), numbers, context, landmarks, regression.coefficients)
    centres, colours = means(seen.in_bands), [colours[index] for index in taught]
    if has_covers:
        from swarmseg.model.change_fitting import ChangeFitter, change_colours

        assert isinstance(fitter, ChangeFitter)
        classifier, names = _with_transitions(classifier, names, fitter.keenest_axes)
        centres, numbers = fitter.class_means(classifier), classifier.numbers
        colours += change_colours(len(names) - len(colours), colours)
    drawn = fitter.training.drawn(PIXELS)
    model = Model(
        method=TAUGHT,
        seed=seed,
        centres=centres,
        scaling=scaling,
        classifier=classifier,
        bands=fitter.bands,
        colours=colours_by_number(colours, numbers),
        settings={},
        version=__version__,
        baseline=Baseline.of(drawn.values, drawn.info, scaling, classifier, fitter.settings),
        names=names,
    )
    return Fitted(model, Search(classifier.centres, 0, [], clock() - began, notes)), suspects


def fit_context(
    reach: list[float] | None, spaces: Mapping[str, Raster], images: Sequence[Decoded]
) -> Context:
    """Weigh the features by their spread in the images. No label has a part in this."""
    n = -(-_PIXELS_FOR_WEIGHTS // len(images))
    spread = [(spaces[x.name], spread_pixels(spaces[x.name].grid, x.n_valid, n)) for x in images]

    def sample(context: Context) -> np.ndarray:
        drawn = np.concatenate([features_at(space, context, pixels) for space, pixels in spread])
        return drawn[~np.isnan(drawn[:, 0])].T

    context = Context.of(reach, sample(Context(None)))
    return context.weighted(sample(context))


def _look(teacher: Teacher, image: Decoded, lessons: Lessons) -> _Seen:
    marks = lessons.on(image.name)
    marks = marks[marks["class"] >= 0]
    describe = teacher.described(image)
    described = describe(marks["pixel"])
    is_valid, n_bands = ~np.isnan(described[:, 0]), describe.space.info.n_bands
    marks, described = marks[is_valid], described[is_valid]
    in_space = described[:, :n_bands] / np.asarray(teacher.context.weights)[:n_bands]
    return _Seen(marks, described, in_space, teacher.bands[image.name](marks["pixel"]))


def _by_date(lessons: Lessons, seen: _Seen, context: Context) -> tuple[Lessons, _Seen]:
    """Make two examples of a cover from each labelled pixel: one before and one after."""
    names, covers = index_classes([cover for name in lessons.names for cover in covers_of(name)])
    if covers.min() < 0 or len(names) ** 2 > MAX_TAUGHT_CLASSES:
        most = math.isqrt(MAX_TAUGHT_CLASSES)
        raise InputError(
            f"A change map takes up to {most} covers, and transitions such as `forest to cleared`. "
            f"The labels have {listed(lessons.names)}."
        )
    marks = np.tile(seen.marks, 2)
    marks["class"] = covers.reshape(-1, 2)[seen.marks["class"]].ravel("F")
    marks["label"][len(seen.marks) :] += lessons.marks["label"].max() + 1
    dates = features_by_date(context, seen.in_space.shape[1])
    described = np.vstack([seen.features[:, own] for own in dates])
    halves = (np.vstack(np.hsplit(both, 2)) for both in (seen.in_space, seen.in_bands))
    numbers = list(range(1, len(names) + 1))
    return replace(lessons, names=names, numbers=numbers), _Seen(marks, described, *halves)


def _with_transitions(
    covers: Taught, names: list[str], axes: np.ndarray
) -> tuple[Taught, list[str]]:
    pairs = cover_pairs(len(names))
    centres = covers.centres[covers.classes - 1][pairs].reshape(len(pairs), -1)
    learnt = covers.context, covers.landmarks, covers.coefficients
    classifier = Transitions(centres, np.arange(len(pairs)) + 1, *learnt, axes)
    return classifier, [transition_name(names[before], names[after]) for before, after in pairs]


def _is_sharp(info: RasterInfo) -> bool:
    """A picture that does not give its scale may well be sharp."""
    is_colour = info.kind == "colour" or (info.dtype == "uint8" and info.n_bands in (3, 4))
    if not is_colour or info.volume or min(info.height, info.width) < _FEWEST_FOR_A_NETWORK:
        return False
    areas = pixel_areas(info.georeference, info.height, info.width)
    return not areas or areas.read(Window(0, 0, 1, 1)).item() <= _SHARP_SQUARE_METRES


def _losses(lessons: Lessons, used: np.ndarray, taught: np.ndarray) -> list[str]:
    given, notes = lessons.marks["label"][lessons.marks["class"] >= 0], []
    if n_masked := len(np.setdiff1d(given, used["label"])):
        notes.append(f"{n_masked:,} label(s) lie on pixels that are masked or have no data.")
    if lost := [name for index, name in enumerate(lessons.names) if index not in taught]:
        notes.append(f"No label of {listed(lost)} could be used, so the map lacks that.")
    return notes
