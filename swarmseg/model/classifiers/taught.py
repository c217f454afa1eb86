"""Classes that labels have taught: kernel ridge regression on each pixel in its context."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from swarmseg.core.limits import MAX_CLASS_NUMBER, MAX_TAUGHT_CLASSES
from swarmseg.core.raster import RasterInfo, Tile, label_dtype
from swarmseg.core.tiles import Grid, Window
from swarmseg.kernels import landmarks
from swarmseg.model.classifiers.base import Classifier, by_number
from swarmseg.model.classifiers.nearest import NearestCentre
from swarmseg.model.features.context import Context

_LONGEST_SIDE = 512  # of the blocks of a tile whose features are held at once


@dataclass(frozen=True)
class Taught(Classifier):
    """A value that is taken alone has no context, and gets the class with the nearest centre."""

    kind = "taught"

    classes: np.ndarray  # (k,) pixel values, rising
    context: Context
    landmarks: np.ndarray  # (n_landmarks, n_features)
    coefficients: np.ndarray  # (n_landmarks, k)

    @property
    def numbers(self) -> np.ndarray:
        return self.classes

    @property
    def halo(self) -> int:
        return self.context.halo

    def chances(self, features: np.ndarray) -> np.ndarray:
        """Return (k, n) shares that sum to 1, for (n_features, n) features of the context."""
        scores = landmarks.score(features, self.landmarks, self.coefficients, True)[1]
        shares = np.maximum(scores + np.float32(1 / len(scores)), 0)
        return shares / shares.sum(axis=0)

    def winners(self, features: np.ndarray) -> np.ndarray:
        """Return the (n,) indices of the likeliest classes."""
        return landmarks.score(features, self.landmarks, self.coefficients, False)[0]

    def costs(self, values: np.ndarray) -> np.ndarray:
        return self._nearest.costs(values)

    def label(self, tile: Tile, info: RasterInfo) -> np.ndarray:
        return self.label_inside(tile, info, Window(0, 0, *tile.valid.shape).slices)

    def label_inside(self, tile: Tile, info: RasterInfo, part: tuple[slice, slice]) -> np.ndarray:
        labels = np.zeros(tile.valid.shape, label_dtype(len(self.centres)))
        numbers = self.classes.astype(labels.dtype)
        for block in _blocks(tile, part):
            winners = self.winners(self._describe(tile, info, block))
            labels[block.slices] = numbers.take(winners).reshape(block[2:])
        return labels[part] * tile.valid[part]

    def memberships(self, tile: Tile, info: RasterInfo, fuzziness: float = 2.0) -> np.ndarray:
        shares = np.zeros((len(self.classes), *tile.valid.shape), np.float32)
        for block in _blocks(tile, np.s_[0:, 0:]):
            chances = self.chances(self._describe(tile, info, block))
            shares[:, *block.slices] = chances.reshape(-1, *block[2:])
        return np.multiply(shares, tile.valid, out=shares)

    def objective(self, tile: Tile, info: RasterInfo, labels: np.ndarray | None = None) -> float:
        return self._nearest.objective(tile, info)

    def to_json(self) -> dict[str, Any]:
        arrays = vars(self) | vars(self.context) | {"centres": self._nearest.centres}
        del arrays["context"]
        return {"kind": self.kind} | {key: np.asarray(x).tolist() for key, x in arrays.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        arrays = {key: np.array(each, float) for key, each in stored.items() if each is not None}
        centres, classes = arrays["centres"], arrays["classes"].astype(int)
        context, (k, n_bands) = Context(arrays.get("reach"), arrays["weights"]), centres.shape
        n, n_features = len(arrays["landmarks"]), sum(context.block_sizes(n_bands))
        shapes: dict[str, tuple] = {"classes": (k,), "weights": (n_features,)}
        shapes |= {
            "reach": (min(len(arrays.get("reach", ())), n_bands),)
        }  # learned features have none
        shapes |= {"centres": (k, n_bands), **(own := cls._shapes(context, n, k, n_bands))}
        if (
            any(x.shape != shapes[key] or not np.isfinite(x).all() for key, x in arrays.items())
            or k > MAX_TAUGHT_CLASSES
            or np.diff([0, *classes, MAX_CLASS_NUMBER + 1]).min() < 1
        ):
            raise ValueError("its landmarks, weights and classes do not fit each other")
        centres = by_number(centres, classes)
        return cls(centres, classes, context, *(arrays[key] for key in own))

    @staticmethod
    def _shapes(context: Context, n: int, k: int, n_bands: int) -> dict[str, tuple]:
        """Return the shapes of the fields that follow `context`, for n landmarks and k classes."""
        return {"landmarks": (n, sum(context.block_sizes(n_bands))), "coefficients": (n, k)}

    @property
    def _nearest(self) -> NearestCentre:
        return NearestCentre(self.centres[self.classes - 1])

    def _describe(self, tile: Tile, info: RasterInfo, block: Window) -> np.ndarray:
        return self.context.describe(tile, info, block).reshape(-1, block.height * block.width)


def _blocks(tile: Tile, part: tuple[slice, slice]) -> Iterator[Window]:
    """Yield the blocks of a part of the tile that have valid pixels."""
    shape = tile.valid[part].shape
    sides = (math.ceil(side / math.ceil(side / _LONGEST_SIDE)) for side in shape)
    for top, left, *size in Grid(*shape, *sides):
        block = Window(part[0].start + top, part[1].start + left, *size)
        if tile.valid[block.slices].any():
            yield block
