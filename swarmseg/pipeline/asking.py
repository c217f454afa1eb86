"""The places in an image where a label would be worth most."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.limits import MAX_QUESTIONS
from swarmseg.core.raster import Raster
from swarmseg.maps.described import Described, features_at, spread_pixels
from swarmseg.maps.sites import places_of
from swarmseg.model.classifiers.change import Change, change_votes
from swarmseg.model.classifiers.taught import Taught
from swarmseg.model.classifiers.transitions import Transitions
from swarmseg.model.features import derive
from swarmseg.model.features.context import Context
from swarmseg.model.splitting import unsplit
from swarmseg.model.teaching import questions
from swarmseg.pipeline import fitting
from swarmseg.pipeline.class_map import ClassMap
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
    taught = classifier if isinstance(classifier, Taught) else None
    space, context = (class_map.space, taught.context) if taught else _as_for_teaching(class_map)
    axes = classifier.axes if isinstance(classifier, Change | Transitions) else None
    drawn = Candidates.draw(Described(space, context), class_map.image.n_valid, len(asked), axes)
    if not len(chosen := drawn.choose(taught, asked, n)):
        return []
    return [place | {"class": ""} for place in places_of(chosen, class_map.info)]


class Candidates(NamedTuple):
    """Random valid pixels to choose questions among."""

    describe: Described
    pixels: np.ndarray
    features: np.ndarray
    contrasts: np.ndarray

    @classmethod
    def draw(
        cls, describe: Described, n_valid: int, seed: int = 0, axes: np.ndarray | None = None
    ) -> "Candidates":
        """`axes` are those of a change map."""
        space = describe.space
        pixels = spread_pixels(space.grid, n_valid, _CANDIDATES, seed)
        if axes is not None:  # changes are rare, and matter most
            more = spread_pixels(space.grid, n_valid, _SEARCHED, seed + 1)
            has_changed = change_votes(features_at(space, Context(None), more).T, axes) > 0
            pixels = np.unique([*pixels[::2], *more[has_changed][: _CANDIDATES // 3]], axis=0)
        return cls(describe, *_candidates(space, describe.context, pixels))

    def choose(self, taught: Taught | None, asked: np.ndarray, n: int) -> np.ndarray:
        """Return up to n rows and columns that are not among those `asked`."""
        width = self.describe.space.info.width
        is_new = ~np.isin(self.pixels @ [width, 1], asked @ [width, 1])
        pixels, candidates = self.pixels[is_new], self.features[is_new]
        contrasts = self.contrasts[is_new]
        if not len(pixels):
            return pixels
        known = self.describe(asked[:: len(asked) // _MOST_KNOWN + 1])
        known, doubts = known[~np.isnan(known[:, 0])], np.ones(len(pixels))
        if taught:
            doubts = questions.doubt(taught.chances(candidates.T))
            known = known if len(known) or isinstance(taught, Transitions) else taught.landmarks
        if len(known):
            return pixels[questions.next_questions(candidates, contrasts, doubts, known, n)]
        return pixels[questions.first_questions(candidates, contrasts, n)]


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
