"""Projecting pixels on a scaling's axes. It stands apart because numba is slow to import."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

import numpy as np
from threadpoolctl import threadpool_limits

from swarmseg.core.raster import Raster, Tile
from swarmseg.core.slices import join_rows, with_margin
from swarmseg.core.tiles import Window
from swarmseg.kernels import atrous, projection
from swarmseg.kernels.compiling import kernel
from swarmseg.model.features.derived import with_float_bands

GAPS = (1, 2, 4)  # between the taps of each pass of smoothing
HALO = sum(GAPS)

# Below this share of the largest variance a component is rounding, which whitening would blow up.
_NEGLIGIBLE_VARIANCE = 1e-10
_RUN = 512  # pixels that are projected at once, so that their sums stay in the cache
_blas_threads = Lock()  # their number is global, and fits may run side by side


@dataclass(frozen=True)
class Projection:
    """All of a scaling but its smoothing, as `kernels.projection` takes it."""

    conversion: np.ndarray
    limits: np.ndarray | None
    weights: np.ndarray

    def __call__(self, stored: np.ndarray) -> np.ndarray:
        """From (n_bands, ...) to (n_features, ...)."""
        flat = stored.reshape(len(stored), -1)
        features = projection.project(flat, self.conversion, self.limits, self.weights)
        return features.reshape(-1, *stored.shape[1:])


class Projected(Raster):
    def __init__(self, source: Raster, project: Projection, reach: list[float] | None) -> None:
        self.source, self.project, self.reach = source, project, reach
        names = [f"component_{number + 1}" for number in range(len(self.project.weights))]
        self.info = with_float_bands(source.info, names, np.dtype(np.float32))
        self.grid, self.sequential = source.grid, source.sequential
        self.random_access = source.random_access

    def read(self, window: Window) -> Tile:
        parts = []
        for (pixels, valid), inner in with_margin(self.source, window, HALO if self.reach else 0):
            features = self.project(pixels)
            if self.reach:
                features = atrous.smooth(features, valid, np.array(self.reach), GAPS, inner)
            parts.append((features, valid[inner]))
        return Tile(*map(join_rows, zip(*parts, strict=True)))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep results the same on any machine, as rounding follows the number of threads."""
    with _blas_threads, threadpool_limits(1, "blas"):
        yield


def principal_axes(
    centred: np.ndarray, weights: np.ndarray | None, at_most: int, whitening: float
) -> np.ndarray:
    """The leading axes of (n_bands, n) values with mean 0, as (n_components, n_bands)."""
    total = centred.shape[1] if weights is None else weights.sum()
    if weights is not None:
        centred = centred * np.sqrt(weights)
    with one_blas_thread():
        variances, vectors = np.linalg.eigh(centred @ centred.T / total)
    variances, axes = variances[::-1][:at_most], vectors.T[::-1][:at_most]
    if variances[0] <= 0:
        return axes[:1]
    kept = variances > _NEGLIGIBLE_VARIANCE * variances[0]
    variances, axes = variances[kept], axes[kept]
    signs = np.sign(axes[np.arange(len(axes)), abs(axes).argmax(axis=1)])
    return axes * (signs / np.sqrt(variances) ** whitening)[:, None]


def project_tile(tile: Tile, origin: np.ndarray, weights: np.ndarray) -> np.ndarray:
    flat = np.ascontiguousarray(tile.pixels).reshape(len(origin), -1)
    return project(flat, origin, weights, np.float32).reshape(-1, *tile.valid.shape)


@kernel
def project(values: np.ndarray, origin: np.ndarray, weights: np.ndarray, dtype: type) -> np.ndarray:
    """weights @ (values - origin), for (n_bands, n) values and (n_components, n_bands) weights.

    Unlike BLAS, it rounds a pixel in the same way wherever the pixel lies in the array.
    """
    n_components, n_bands = weights.shape
    projected: np.ndarray = np.empty((n_components, values.shape[1]), dtype)
    sums, centred = np.zeros((n_components, _RUN)), np.zeros(_RUN)
    for start in range(0, values.shape[1], _RUN):
        sums.fill(0)
        for band in range(n_bands):
            run, middle = values[band, start : start + _RUN], origin[band]
            for i in range(len(run)):
                centred[i] = run[i] - middle
            for component in range(n_components):
                weight, total = weights[component, band], sums[component]
                for i in range(len(run)):
                    total[i] += weight * centred[i]
        for component in range(n_components):
            out = projected[component, start : start + _RUN]
            for i in range(len(out)):
                out[i] = sums[component, i]
    return projected
