"""From labels on decoded images to a model that maps their classes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swarmseg import __version__
from swarmseg.core.errors import InputError, listed
from swarmseg.core.limits import MAX_TAUGHT_CLASSES
from swarmseg.core.raster import Raster
from swarmseg.core.run import TAUGHT
from swarmseg.core.transitions import UNCHANGED, covers_of, transition_name
from swarmseg.io.field_data import index_classes
from swarmseg.kernels.compiling import clock
from swarmseg.maps.described import features_at, spread_pixels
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
from swarmseg.model.teaching.checking import Check
from swarmseg.model.teaching.learning import Examples, Regression, choose_landmarks
from swarmseg.pipeline.fitting import Fitted
from swarmseg.pipeline.labels import Lessons, describe_places
from swarmseg.pipeline.reading import Decoded

_PIXELS_FOR_WEIGHTS = 500


class _Seen(NamedTuple):
    """Labelled pixels that are valid."""

    marks: np.ndarray
    features: np.ndarray  # (n, n_features)
    in_space: np.ndarray  # (n, n_bands of the space)
    in_bands: np.ndarray  # (n, n_bands), in the image's own units


def teach(fitter: Fitter, images: Sequence[Decoded], lessons: Lessons, seed: int) -> Fitted:
    """Train on the lessons' pixels in these images. `fitter` has their scaling."""
    began, settings, scaling = clock(), fitter.settings, replace(fitter.scaling, reach=None)
    spaces = {x.name: scaling.apply(features.derive(x.raster(), settings)) for x in images}
    context = fit_context(fitter.scaling.reach, spaces, images)
    parts = [_look(image, spaces[image.name], context, lessons) for image in images]
    seen = _Seen(*map(np.concatenate, zip(*parts, strict=True)))
    # Labels that say only whether a place changed are learnt like any others.
    has_covers = settings.change and lessons.names[0].casefold() != UNCHANGED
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
    notes += check.notes(names, describe_places(suspects, lessons.images))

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
        baseline=Baseline.of(drawn.values, drawn.info, scaling, classifier, settings),
        names=names,
    )
    return Fitted(model, Search(classifier.centres, 0, [], clock() - began, notes))


def fit_context(
    reach: list[float] | None, spaces: Mapping[str, Raster], images: Sequence[Decoded]
) -> Context:
    """Weigh the features by their spread in the images. No label has a part in this."""
    context, sample = Context(None if reach is None else np.array(reach)), []
    for image in images:
        space, n = spaces[image.name], -(-_PIXELS_FOR_WEIGHTS // len(images))
        sample.append(features_at(space, context, spread_pixels(space.grid, image.n_valid, n)))
    drawn = np.concatenate(sample)
    return context.weighted(drawn[~np.isnan(drawn[:, 0])].T)


def _look(image: Decoded, space: Raster, context: Context, lessons: Lessons) -> _Seen:
    marks = lessons.on(image.name)
    marks = marks[marks["class"] >= 0]
    described = features_at(space, context, marks["pixel"])
    is_valid, n_bands = ~np.isnan(described[:, 0]), space.info.n_bands
    marks, described = marks[is_valid], described[is_valid]
    in_space = described[:, :n_bands] / np.asarray(context.weights)[:n_bands]
    return _Seen(
        marks, described, in_space, features_at(image.raster(), Context(None), marks["pixel"])
    )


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


def _losses(lessons: Lessons, used: np.ndarray, taught: np.ndarray) -> list[str]:
    given, notes = lessons.marks["label"][lessons.marks["class"] >= 0], []
    if n_masked := len(np.setdiff1d(given, used["label"])):
        notes.append(f"{n_masked:,} label(s) lie on pixels that are masked or have no data.")
    if lost := [name for index, name in enumerate(lessons.names) if index not in taught]:
        notes.append(f"No label of {listed(lost)} could be used, so the map lacks that.")
    return notes
