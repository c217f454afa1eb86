"""Classes of two dates: unchanged ground, and kinds of change."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from swarmseg.core.raster import RasterInfo, Tile, label_dtype
from swarmseg.core.tiles import Window
from swarmseg.kernels import atrous, projection
from swarmseg.model.classifiers.nearest import NearestCentre


def change_votes(values: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return (n,) votes from -1 to 1 of (n_features, n) values. Above 0 they mean a change."""
    as_they_are = np.outer([1.0, 0.0], np.ones(len(values)))
    differences = projection.project(values, as_they_are, None, axes)
    return (2 * np.sqrt(np.einsum("an,an->n", differences, differences)) - 2).clip(-1, 1)


@dataclass(frozen=True)
class Change(NearestCentre):
    """Class 1 is unchanged. A changed pixel gets the nearest of the other centres."""

    kind = "change"

    axes: np.ndarray  # as `alteration_axes` gives them, in units of the threshold
    reach: float  # of the votes, which run from -1 to 1; at 0 neighbours have no say

    @property
    def halo(self) -> int:
        return int(self.reach > 0)

    def votes(self, values: np.ndarray) -> np.ndarray:
        return change_votes(values, self.axes)

    def tile_votes(self, tile: Tile) -> np.ndarray:
        """Return (height, width) votes, in which a lone pixel yields to its neighbours."""
        votes = self.votes(tile.pixels.reshape(len(tile.pixels), -1)).reshape(1, *tile.valid.shape)
        if not self.halo:
            return np.where(tile.valid, votes[0], 0)
        whole = Window(0, 0, *tile.valid.shape).slices
        return atrous.smooth(votes, tile.valid, np.array([self.reach]), (1,), whole)[0]

    def costs(self, values: np.ndarray) -> np.ndarray:
        costs = super().costs(values)
        costs[0] = np.where(self.votes(values) > 0, costs.max(axis=0) + 1, 0)
        return costs

    def label(self, tile: Tile, info: RasterInfo) -> np.ndarray:
        kinds = self._kinds.label(tile, info).astype(label_dtype(len(self.centres)), copy=False)
        return kinds * (self.tile_votes(tile) > 0) + tile.valid

    def label_values(self, values: np.ndarray) -> np.ndarray:
        return self.costs(values).argmin(axis=0) + 1

    def memberships(self, tile: Tile, info: RasterInfo, fuzziness: float = 2.0) -> np.ndarray:
        changed = (self.tile_votes(tile) + 1) / 2
        kinds = self._kinds.memberships(tile, info, fuzziness) * changed
        return np.concatenate([[(1 - changed) * tile.valid], kinds], dtype=np.float32)

    def started_from(self, centres: np.ndarray) -> Self:
        return self  # the search saw only the changed pixels, so its objective is another

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        change = super().from_json(stored)
        k, n_features = change.centres.shape
        if k < 2 or change.axes.shape != (n_features / 2, n_features + 1) or change.reach < 0:
            raise ValueError("its axes of change do not fit its centres")
        return change

    @property
    def _kinds(self) -> NearestCentre:
        return NearestCentre(self.centres[1:])
