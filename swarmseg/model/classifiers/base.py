"""What labels, memberships and scores ask of a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from swarmseg.core.raster import Labels, Raster, RasterInfo, Tile
from swarmseg.core.slices import join_rows, with_margin
from swarmseg.core.tiles import Window


@dataclass(frozen=True)
class Classifier(ABC):
    """Tiles are those of the model's space, and `info` gives their units.

    A subclass's fields are what `model.json` keeps: arrays, numbers and text.
    """

    kind: ClassVar[str]
    is_fuzzy: ClassVar[bool] = False  # whether memberships were fitted, and so are worth scoring

    centres: np.ndarray  # (last number, n_features): where each class lies

    @property
    def numbers(self) -> np.ndarray:
        """The k pixel values of its classes, which only labels can give gaps."""
        return np.arange(1, len(self.centres) + 1)

    @property
    def halo(self) -> int:
        """How far away a pixel's neighbours have a say in its label and memberships."""
        return 0

    @abstractmethod
    def costs(self, values: np.ndarray) -> np.ndarray:
        """(k, n) costs of (n_features, n) values. Taken alone, a value gets the cheapest class."""

    @abstractmethod
    def label(self, tile: Tile, info: RasterInfo) -> np.ndarray:
        """(height, width) labels, and 0 where the tile is not valid."""

    def label_inside(self, tile: Tile, info: RasterInfo, part: tuple[slice, slice]) -> np.ndarray:
        """The labels of a part of a tile. The rest is its halo."""
        return self.label(tile, info)[part]

    def label_values(self, values: np.ndarray) -> np.ndarray:
        """(n,) labels of (n_features, n) values, each taken alone."""
        return self.numbers[self.costs(values).argmin(axis=0)]

    @abstractmethod
    def memberships(self, tile: Tile, info: RasterInfo, fuzziness: float = 2.0) -> np.ndarray:
        """(k, height, width) float32 shares that sum to 1, and 0 where the tile is not valid.

        `fuzziness` is for a classifier that has no memberships of its own.
        """

    @abstractmethod
    def objective(self, tile: Tile, info: RasterInfo, labels: np.ndarray | None = None) -> float:
        """The sum over valid pixels. `labels` are those of `label`, if the caller has them."""

    def map(self, space: Raster, clean: Callable[[Labels, np.ndarray], Labels]) -> Labels:
        """Its map of a space. `clean` takes labels and their classes' centres."""
        return clean(Classified(space, self), self.centres)

    def started_from(self, centres: np.ndarray) -> "Classifier":
        """What scores a search's centres, so that its objective compares with this one's."""
        return replace(self, centres=centres)

    def reordered(self, order: np.ndarray) -> Self:
        """The classes with these indices, in that order."""
        return replace(self, centres=self.centres[order])

    def to_json(self) -> dict[str, Any]:
        stored = {each.name: np.asarray(getattr(self, each.name)).tolist() for each in fields(self)}
        return {"kind": self.kind, **stored}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        arrays = {
            key: np.array(each, float) for key, each in stored.items() if isinstance(each, list)
        }
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("its classifier has numbers that are not finite")
        return cls(**stored | arrays)


def by_number(rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Put the row of class n at index n - 1. A number that is no class gets the mean row."""
    spread = np.tile(rows.mean(axis=0), (numbers[-1], 1))
    spread[numbers - 1] = rows
    return spread


class Classified(Labels):
    """The class map of a space, worked out window by window as it is read."""

    def __init__(self, space: Raster, classifier: Classifier) -> None:
        self.space, self.classifier = space, classifier
        self.grid, self.n_classes = space.grid, len(classifier.centres)

    def read(self, window: Window) -> np.ndarray:
        tiles = with_margin(self.space, window, self.classifier.halo)
        parts = [self.classifier.label_inside(x, self.space.info, inner) for x, inner in tiles]
        return np.ascontiguousarray(join_rows(parts))

    def memberships(self, window: Window, fuzziness: float) -> np.ndarray:
        shares = partial(self.classifier.memberships, info=self.space.info, fuzziness=fuzziness)
        tiles = with_margin(self.space, window, self.classifier.halo)
        return np.ascontiguousarray(join_rows([shares(tile)[:, *inner] for tile, inner in tiles]))

    def read_with_objective(self, window: Window) -> tuple[np.ndarray, float]:
        """The labels and the objective's sum, from one reading of the space."""
        parts, total = [], 0.0
        for tile, inner in with_margin(self.space, window, self.classifier.halo):
            parts.append(
                np.ascontiguousarray(self.classifier.label_inside(tile, self.space.info, inner))
            )
            inside = Tile(np.ascontiguousarray(tile.pixels[:, *inner]), tile.valid[inner])
            total += self.classifier.objective(inside, self.space.info, parts[-1])
        return join_rows(parts), total
