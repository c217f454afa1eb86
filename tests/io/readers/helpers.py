"""Writing small files, and reading them back through the public functions."""

import warnings

import numpy as np
import rasterio
from affine import Affine

from swarmseg.core.raster import Tile
from swarmseg.io import readers
from swarmseg.settings import Settings
from swarmseg.workflow.planning.survey import survey_images

UTM = "EPSG:32633"


def noise(*shape, dtype=np.uint8, seed=0):
    """Values from 1 to 199, so that none is a usual nodata."""
    return np.random.default_rng(seed).integers(1, 200, shape).astype(dtype)


def grid(size=10, left=500_000, top=4_000_000):
    return Affine(size, 0, left, 0, -size, top)


def write(path, pixels, *, mask=None, colormap=None, attributes=(), **profile):
    """A georeferenced raster of (n_bands, height, width) or (height, width)."""
    pixels = pixels.reshape(-1, *pixels.shape[-2:])
    count, height, width = pixels.shape
    profile = {"driver": "GTiff", "crs": UTM, "transform": grid(), "dtype": pixels.dtype} | profile
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(path, "w", count=count, height=height, width=width, **profile) as file,
    ):
        for name, value in dict(attributes).items():
            setattr(file, name, value)
        if colormap:
            file.write_colormap(1, colormap)
        file.write(pixels)
        if mask is not None:
            file.write_mask(mask)
    return path


def whole(raster):
    """The image, put together from the windows of its grid."""
    info = raster.info
    pixels = np.empty((info.n_bands, info.height, info.width), info.dtype)
    valid = np.empty(pixels.shape[1:], bool)
    for window in raster.grid:
        tile = raster.read(window)
        assert tile.pixels.dtype == info.dtype
        assert tile.pixels.shape == (info.n_bands, window.height, window.width)
        pixels[:, *window.slices], valid[window.slices] = tile
    return Tile(pixels, valid)


def open_file(path, **settings):
    return readers.open_path(path, Settings(**settings))


def read(path, **settings):
    return whole(open_file(path, **settings))


def passed_over_in(dataset, **given):
    settings = Settings(**given)
    return survey_images(readers.find_inputs(dataset, settings), settings, {}, "")[1]


def images_in(dataset, **given):
    settings = Settings(**given)
    return {
        entry.source.name: entry
        for found in readers.find_inputs(dataset, settings)
        for entry in readers.survey(found, settings)
    }
