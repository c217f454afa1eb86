"""A gain and an offset for each band, which make an image look as another does."""

from dataclasses import dataclass

import numpy as np

from swarmseg.core.raster import RasterInfo


@dataclass(frozen=True)
class Calibration:
    gain: list[float]
    offset: list[float]

    @classmethod
    def identity(cls, n_bands: int) -> "Calibration":
        return cls([1.0] * n_bands, [0.0] * n_bands)

    @classmethod
    def between(cls, seen: np.ndarray, wanted: np.ndarray) -> "Calibration":
        """Map each band's low and high value to the wanted ones. A flat band is only shifted."""
        old, new = seen[1] - seen[0], wanted[1] - wanted[0]
        gain = np.divide(new, old, out=np.ones(len(old)), where=(old > 0) & (new > 0))
        return cls(gain.tolist(), (wanted[0] - gain * seen[0]).tolist())

    def then(self, other: "Calibration") -> "Calibration":
        gain, offset = np.multiply([self.gain, self.offset], other.gain)
        return Calibration(gain.tolist(), (offset + other.offset).tolist())

    def inverse(self) -> "Calibration":
        gain = np.reciprocal(self.gain)
        return Calibration(gain.tolist(), (-gain * self.offset).tolist())

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Bands are on the first axis."""
        return (values.T * self.gain + self.offset).T


def to_stored(values: np.ndarray, info: RasterInfo) -> np.ndarray:
    """The inverse of `RasterInfo.in_units`, as nearly as the stored type allows."""
    return nearest_in(np.dtype(info.dtype), ((values.T - info.offset) / info.gain).T)


def nearest_in(dtype: np.dtype, values: np.ndarray) -> np.ndarray:
    if dtype.kind in "iu":
        values = values.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.ascontiguousarray(values, dtype)
