"""From decoded images to a model with named classes, whether it is fitted or a saved one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Raster
from swarmseg.core.run import Run
from swarmseg.core.sampling import sample_pixels
from swarmseg.model import adapting
from swarmseg.model.bands import Bands
from swarmseg.model.clustering import Search
from swarmseg.model.features.derived import calibrated
from swarmseg.model.fitting import Fitter
from swarmseg.model.model import Model
from swarmseg.model.preparation import Preparation, prepare, prepare_shared
from swarmseg.pipeline.reading import Decoded, Held

if TYPE_CHECKING:
    from swarmseg.settings import Settings


class Fitted(NamedTuple):
    """A model, and the search that found it."""

    model: Model
    search: Search

    def recording(self, settings: Mapping[str, Any]) -> "Fitted":
        """Add the settings that the model keeps, some of which act only after the fit."""
        return self._replace(
            model=replace(self.model, settings={**self.model.settings, **settings})
        )

    def to_json(self) -> dict[str, Any]:
        return {"model": self.model.as_json(), "search": self.search.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Fitted":
        return cls(Model.from_json(stored["model"]), Search.from_json(stored["search"]))


def describe(image: Decoded, settings: "Settings") -> Preparation:
    """Derive the image's features, sample them and fit their scaling."""
    return prepare(image.raster(), image.sample(), settings, "Deriving features")


def own_fitter(image: Decoded, described: Preparation, settings: "Settings") -> Fitter:
    """Return what fits any number of runs to one image."""
    training, rasters = described.training(image.info), _scored_in_full([image], settings)
    if settings.change:
        from swarmseg.model.change_fitting import ChangeFitter

        return ChangeFitter(training, described.scaling, image.bands, [], settings)
    return Fitter(training, described.scaling, image.bands, rasters, settings)


def shared_fitter(
    images: Sequence[Decoded], described: Callable[[Decoded], Preparation], settings: "Settings"
) -> Fitter:
    """Return what fits one model to many images, which are looked at one at a time."""
    if not images:
        raise InputError("No image is left to fit a shared model to.")
    if matched := _with_common_gain(images, settings):
        images, described = matched, partial(describe, settings=settings)
        settings = settings.model_copy(update={"adapt": True})
    training, scaling = prepare_shared(
        (described(image).training(image.info) for image in images),
        [image.n_valid for image in images],
        lambda: (image.raster() for image in images),
        settings,
    )
    bands = reduce(Bands.widened, (image.bands for image in images))
    return Fitter(training, scaling, bands, _scored_in_full(images, settings), settings)


def _with_common_gain(images: Sequence[Decoded], settings: "Settings") -> list[Decoded]:
    """Return the images with their gains evened out, or none if they are not to be adapted."""
    if not (images[0].info.volume if settings.adapt is None else settings.adapt):
        return []
    levels = np.array([adapting.levels_of(image.info, image.sample()) for image in images])
    if not (settings.adapt or adapting.differ_by_gain([image.info for image in images], levels)):
        return []
    matched, keep_type = [], settings.colour_space != "stored"
    for image, calibration in zip(images, adapting.to_common_levels(levels), strict=True):
        raster = calibrated(image.raster(), calibration, keep_type)
        sample = partial(sample_pixels, raster) if keep_type else image.sample
        matched.append(replace(image, info=raster.info, raster=Held(raster), sample=sample))
    return matched


def with_commonest_bands(images: Sequence[Decoded], colour_space: str) -> list[Decoded]:
    """Return the images that can share a model. The others are refused when they are labelled."""
    kinds: dict[tuple[str, ...], list[Bands]] = {}
    for bands in (image.bands for image in images):
        kinds.setdefault((*bands.names, bands.dtype, bands.kind), []).append(bands)
    if not kinds:
        return []
    commonest = max(kinds.values(), key=len)
    usual, matching = reduce(Bands.widened, commonest), []
    for image in images:
        with suppress(InputError):
            usual.require(image.bands, colour_space)
            matching.append(image)
    return matching


def refine(fitter: Fitter, search: Search, run: Run) -> Fitted:
    model, fit = fitter.refine(search, run)
    if fitter.settings.adapt:  # its centres are in no image's own units
        model = replace(model, settings={"adapt": True})
    return Fitted(model, replace(search, seconds=search.seconds + fit.seconds))


def load_saved(path: str) -> Fitted:
    model = Model.load(path)
    return Fitted(model, Search(model.classifier.centres, evaluations=0, trace=[]))


def adjusted(model: Model, image: Decoded, settings: "Settings") -> tuple[Model, list[str]]:
    """Return the model that labels this image, and notes on how well a saved one fits it."""
    model.bands.require(image.bands, settings.colour_space)
    if settings.change:
        if (model.bands.low, model.bands.high) != (image.bands.low, image.bands.high):
            raise InputError(
                "A model of change holds the light of its own two dates, so it maps no others. "
                "Leave out `model`, and set `change=true`."
            )
        return model, []
    adapt = model.settings.get("adapt", False) if settings.adapt is None else settings.adapt
    if model.scaling.embedding or not (settings.applies_a_model or adapt):
        return model, []
    return adapting.apply_model(model, image.info, image.sample(), settings, adapt)


def spaces(
    model: Model, images: Iterable[Decoded], settings: "Settings"
) -> Iterator[tuple[Raster, Raster]]:
    """Yield each image's pixels and the features that it is labelled by, for naming classes."""
    for image in images:
        with suppress(InputError):  # it is reported when the image is labelled
            raster = image.raster()
            yield raster, adjusted(model, image, settings)[0].space(raster, settings)


def _scored_in_full(images: Sequence[Decoded], settings: "Settings") -> list[Raster]:
    return [image.raster() for image in images] if settings.fitness == "exact" else []
