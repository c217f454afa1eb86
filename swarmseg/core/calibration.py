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

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Bands are on the first axis."""
        return (values.T * self.gain + self.offset).T


def to_stored(values: np.ndarray, info: RasterInfo) -> np.ndarray:
    """The inverse of `RasterInfo.in_units`, as nearly as the stored type allows."""
    stored = ((values.T - info.offset) / info.gain).T
    if np.dtype(info.dtype).kind in "iu":
        stored = stored.round().clip(np.iinfo(info.dtype).min, np.iinfo(info.dtype).max)
    return np.ascontiguousarray(stored, info.dtype)
