"""The space of a scaling that compresses or smooths, in float32."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg.core.raster import Raster, Tile
from swarmseg.core.slices import join_rows, with_margin
from swarmseg.core.tiles import Window
from swarmseg.kernels import atrous, projection
from swarmseg.model.features.derived import with_float_bands

if TYPE_CHECKING:
    from swarmseg.model.features.scaling import Scaling

GAPS = (1, 2, 4)  # between the taps of each pass of smoothing
HALO = sum(GAPS)


@dataclass(frozen=True)
class Projection:
    """All of a scaling but its smoothing, as `kernels.projection` takes it."""

    conversion: np.ndarray
    limits: np.ndarray | None
    weights: np.ndarray

    @classmethod
    def of(cls, scaling: "Scaling", gain: Any = 1.0, offset: Any = 0.0) -> "Projection":
        """For stored values with this gain and offset."""
        mean, deviation, compression = scaling.mean, scaling.deviation, scaling.compression
        axes = np.eye(len(mean)) if scaling.axes is None else np.array(scaling.axes)
        origin, unit, terms = mean, deviation, np.zeros(len(axes))
        if compression:
            origin, unit, axes = compression.dark, compression.knee, axes / deviation
            terms = -(axes * mean).sum(axis=1)
        conversion = np.array([np.divide(gain, unit), np.subtract(offset, origin) / unit])
        limits = compression.limits if compression else None
        return cls(conversion, limits, np.column_stack([axes, terms]))

    def __call__(self, stored: np.ndarray) -> np.ndarray:
        """From (n_bands, ...) to (n_features, ...)."""
        flat = stored.reshape(len(stored), -1)
        features = projection.project(flat, self.conversion, self.limits, self.weights)
        return features.reshape(-1, *stored.shape[1:])


class Projected(Raster):
    def __init__(self, source: Raster, scaling: "Scaling") -> None:
        self.source, self.reach = source, scaling.reach
        self.project = Projection.of(scaling, source.info.gain, source.info.offset)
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
