"""From an image's bands to the bands that are clustered."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.raster import Raster, RasterInfo, Tile
from swarmseg.core.tiles import Grid, Window
from swarmseg.model.features.cielab import to_cielab
from swarmseg.model.features.indices import add_indices
from swarmseg.model.features.noise import Noisy

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_POINTWISE = {"denoise": "none", "neighbourhood": 0, "noise": "none"}


def derive(raster: Raster, settings: "Settings") -> Raster:
    """Align two dates, denoise, add indices, change the colour space and blend in neighbours.

    Nothing is fitted: a derived pixel depends only on the pixels near it, so a model means the
    same on any scene. With nothing to do, the answer is `raster` itself.
    """
    is_picture = raster.info.kind != "multiband"
    is_lab = settings.colour_space == "lab" or (settings.colour_space == "auto" and is_picture)
    lab = partial(to_cielab, stored=raster.info) if is_lab else None
    if raster.info.shift:
        from swarmseg.model.features.aligned import Aligned

        raster = Aligned(raster)
    if settings.noise != "none":
        raster = Noisy(raster, settings.noise, settings.noise_level, settings.noise_seed)
    if settings.denoise != "none":
        from swarmseg.model.features.filters import denoise  # numba is slow to import

        raster = denoise(raster, settings.denoise, settings.denoise_size)
    if settings.indices:
        raster = add_indices(raster, settings.indices, lab)
    elif lab:
        raster = lab(raster)
    if settings.neighbourhood:
        from swarmseg.model.features.filters import blend_neighbourhood

        raster = blend_neighbourhood(
            raster,
            settings.neighbourhood,
            settings.neighbourhood_filter,
            settings.neighbourhood_size,
        )
    return raster


def is_pointwise(settings: "Settings") -> bool:
    """Whether a pixel's features follow from its own values alone."""
    return all(getattr(settings, key) == value for key, value in _POINTWISE.items())


def derive_alone(stored: np.ndarray, info: RasterInfo, settings: "Settings") -> Raster:
    """The pointwise features of (n_bands, n) stored values, as an image of one row."""
    return derive(_Row(stored, info), settings.model_copy(update=_POINTWISE))


class _Row(Raster):
    def __init__(self, stored: np.ndarray, info: RasterInfo) -> None:
        self.info = replace(info, height=1, width=stored.shape[1], volume=None, shift=None)
        self.grid, self.pixels = Grid.square(1, stored.shape[1], stored.shape[1]), stored[:, None]

    def read(self, window: Window) -> Tile:
        return Tile(self.pixels[:, *window.slices], np.ones(window[2:], bool))
