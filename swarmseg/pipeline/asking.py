"""The places in an image where a label would be worth most."""

from dataclasses import replace
from typing import Any

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.limits import MAX_QUESTIONS
from swarmseg.core.raster import Raster
from swarmseg.maps.described import features_at, spread_pixels
from swarmseg.model.classifiers.change import Change, change_votes
from swarmseg.model.classifiers.taught import Taught
from swarmseg.model.classifiers.transitions import Transitions
from swarmseg.model.features import derive
from swarmseg.model.features.context import Context
from swarmseg.model.splitting import unsplit
from swarmseg.model.teaching import questions
from swarmseg.pipeline import fitting
from swarmseg.pipeline.class_map import ClassMap
from swarmseg.pipeline.labels import places_of
from swarmseg.pipeline.reading import Held
from swarmseg.pipeline.teaching import fit_context
from swarmseg.settings import check_settings

_CANDIDATES = 1500
_SEARCHED = 50_000  # pixels, for those that changed
_MOST_KNOWN = 500  # earlier places that are weighed; none at all is ever asked again
_NEIGHBOURS = np.array([[0, 0], [-2, 0], [2, 0], [0, -2], [0, 2]])


def ask(class_map: ClassMap, asked: np.ndarray, n: int) -> list[dict[str, Any]]:
    """Return up to n rows with an empty `class`. `asked` has (n, 2) earlier rows and columns."""
    if not 1 <= n <= MAX_QUESTIONS:
        raise InputError(f"Ask for 1 to {MAX_QUESTIONS} places at a time, not {n}.")
    classifier = unsplit(class_map.model).classifier
    if isinstance(classifier, Taught):
        space, context = class_map.space, classifier.context
    else:
        space, context = _as_for_teaching(class_map)
    pixels = spread_pixels(space.grid, class_map.image.n_valid, _CANDIDATES, seed=len(asked))
    if isinstance(classifier, Change | Transitions):  # changes are rare, and matter most
        more = spread_pixels(space.grid, class_map.image.n_valid, _SEARCHED, seed=len(asked) + 1)
        has_changed = change_votes(features_at(space, Context(None), more).T, classifier.axes) > 0
        pixels = np.unique([*pixels[::2], *more[has_changed][: _CANDIDATES // 3]], axis=0)
    pixels = pixels[~np.isin(*(each @ [space.info.width, 1] for each in (pixels, asked)))]
    pixels, candidates, contrasts = _candidates(space, context, pixels)
    if not len(pixels):
        return []
    known = features_at(space, context, asked[:: len(asked) // _MOST_KNOWN + 1])
    known, doubts = known[~np.isnan(known[:, 0])], np.ones(len(pixels))
    if isinstance(classifier, Taught):
        doubts = questions.doubt(classifier.chances(candidates.T))
        known = known if len(known) or isinstance(classifier, Transitions) else classifier.landmarks
    if len(known):
        chosen = questions.next_questions(candidates, contrasts, doubts, known, n)
    else:
        chosen = questions.first_questions(candidates, contrasts, n)
    return [place | {"class": ""} for place in places_of(pixels[chosen], class_map.info)]


def _as_for_teaching(class_map: ClassMap) -> tuple[Raster, Context]:
    """Describe an image as its answers will be, whatever features its clusters have."""
    image = replace(class_map.image, raster=Held(class_map.raster))
    settings, scaling = class_map.settings, class_map.model.scaling
    if not settings.change:
        settings = check_settings({"preset": "landcover"})
        scaling = fitting.describe(image, settings).scaling
    space = replace(scaling, reach=None).apply(derive(class_map.raster, settings))
    return space, fit_context(scaling.reach, {image.name: space}, [image])


def _candidates(space: Raster, context: Context, pixels: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the valid pixels, their features, and how much they differ from their neighbours."""
    around = (pixels[:, None] + _NEIGHBOURS).clip(0, np.subtract(space.grid.whole[2:], 1))
    described = features_at(space, context, around.reshape(-1, 2))
    described = described.reshape(*around.shape[:2], described.shape[1])
    is_valid = ~np.isnan(described[:, 0, 0])
    own, others = described[is_valid, :1], described[is_valid, 1:]
    contrasts = np.nan_to_num(np.linalg.norm(others - own, axis=2).max(axis=1), nan=np.inf)
    return pixels[is_valid], own[:, 0], contrasts
