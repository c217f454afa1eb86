"""What a taught model knows of a pixel: its values, its field, its texture and its surroundings.

All are smoothed forms of the model's space. Each block of features has a set share in a distance.
Learned features, which come last in the space and have no reach, are a block as they are.
"""

import math
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from swarmseg.core.raster import RasterInfo, Tile
from swarmseg.core.tiles import Grid, Window
from swarmseg.kernels.atrous import smooth

_FINE_GAPS, _COARSE_GAPS, _WIDE_GAPS = (1, 2, 4), (2, 4, 8, 16), (1, 2, 5, 12)
_FINE_REACH, _COARSE_REACH = 2, 3  # times the reach that smooths a map without labels
# In a busy scene the usual step is large, and creeks and roads would be smoothed away. So in the
# first band, which is about brightness, the reach is at most this many deviations.
_LONGEST_REACH = 1.5
_ACROSS_EDGES = 1e4  # a reach that no edge stops
_SMOOTHEST = 0.02  # added to squared steps, so that a flat area has a logarithm
# The relative deviations of the pixel, its small field, its large field and that one's texture,
# and its surroundings and their texture.
_WEIGHTS = (0.3, 1.0, 1.0, 0.4, 0.6, 0.3)
_LEARNED_WEIGHT = 2.2  # times the deviation of all those together
_DEVIATION = 0.8  # of all features together; a label's say falls by e over a distance of 1


@dataclass(frozen=True)
class Context:
    reach: np.ndarray | None  # (n_bands,), as in `Scaling`; without it a pixel is taken alone
    weights: np.ndarray | None = None  # (n_features,)

    @classmethod
    def of(cls, reach: list[float] | None, sample: np.ndarray) -> "Context":
        """Start from a scaling's reach and a (n_bands, n) sample of its space."""
        if reach is None:
            return cls(None)
        longest = _LONGEST_REACH * sample[0].std(dtype=float) or np.inf
        return cls(np.array([min(reach[0], longest), *reach[1:]]))

    @property
    def halo(self) -> int:
        return 0 if self.reach is None else 1 + sum(_FINE_GAPS) + sum(_COARSE_GAPS)

    def block_sizes(self, n_bands: int) -> list[int]:
        if self.reach is None:
            return [n_bands]
        n = len(self.reach)
        return [n, n_bands - n, n, n, 1, n, 1]  # the second is that of the learned features

    def weighted(self, sample: np.ndarray) -> "Context":
        """Set the weights by a (n_features, n) sample of features that have none yet."""
        sizes = self.block_sizes(len(sample) - sum(self.block_sizes(0)))
        blocks = np.split(sample.var(axis=1, dtype=float), np.cumsum(sizes)[:-1])
        shares = np.insert(_WEIGHTS, 1, _LEARNED_WEIGHT * math.hypot(*_WEIGHTS))[: len(sizes)]
        shares /= math.hypot(*shares[np.flatnonzero(sizes)])
        deviations = [math.sqrt(block.sum()) or 1.0 for block in blocks]
        return replace(self, weights=np.repeat(_DEVIATION * shares / deviations, sizes))

    def describe(self, tile: Tile, info: RasterInfo, window: Window) -> np.ndarray:
        """Return (n_features, height, width) for a window of a tile that also holds its halo."""
        outer = Grid(len(tile.valid), tile.valid.shape[1], 1, 1).grow(window, self.halo)
        own, valid = tile.pixels[:, *outer.slices], tile.valid[outer.slices]
        part = window.within(outer)
        if not valid.all():
            own = np.where(valid, own, 0)
        own = (info.in_units(own) if info.is_scaled else own).astype(np.float32, copy=False)
        blocks = [own[:, *part]]
        if self.reach is not None:
            own = own[: len(self.reach)]
            # Roughness is smoothed along with the values, so it too stays inside its field.
            rough = np.concatenate([own, _roughness(own, valid, self.reach)])
            reach, whole = self.reach, Window(0, 0, *valid.shape).slices
            fine = smooth(rough, valid, _FINE_REACH * reach, _FINE_GAPS, whole)
            blocks += [
                fine[:-1, *part],
                smooth(fine, valid, _COARSE_REACH * reach, _COARSE_GAPS, part),
                smooth(fine, valid, _ACROSS_EDGES * reach[:1], _WIDE_GAPS, part),
            ]
        weights = np.ones(sum(map(len, blocks))) if self.weights is None else self.weights
        features = np.empty((len(weights), window.height, window.width), np.float32)
        for plane, weight, out in zip(chain(*blocks), weights, features, strict=True):
            np.multiply(plane, np.float32(weight), out=out)
        return features


def _roughness(values: np.ndarray, valid: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Return the logarithm of each pixel's squared steps upwards and to the left, as one band."""
    down, across = np.zeros_like(values[0, 1:]), np.zeros_like(values[0, :, 1:])
    for band, unit in zip(values, reach.astype(np.float32), strict=True):
        for total, step in (down, band[1:] - band[:-1]), (across, band[:, 1:] - band[:, :-1]):
            step *= 1 / unit
            total += np.square(step, out=step)
    steps = np.full(valid.shape, _SMOOTHEST, np.float32)
    steps[1:] += down * (valid[1:] & valid[:-1])
    steps[:, 1:] += across * (valid[:, 1:] & valid[:, :-1])
    return np.log(steps)[None]
