"""A classifier that cuts one class of another into several, and leaves the rest as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from swarmseg.core.raster import Labels, Raster, RasterInfo, Tile, label_dtype
from swarmseg.core.tiles import Window
from swarmseg.model import classifiers
from swarmseg.model.classifiers.base import Classified, Classifier


@dataclass(frozen=True)
class Split(Classifier):
    """The first part keeps its label. The others get the numbers after the parent's last."""

    kind = "split"

    parent: Classifier
    members: list[int]  # the class that is cut, and then those that were merged into it
    parts: Classifier
    whole: list[float]  # the centre that the class had, in the image's own units

    @classmethod
    def of(
        cls, parent: Classifier, members: list[int], parts: Classifier, whole: list[float]
    ) -> Self:
        return cls(np.vstack([parent.centres, parts.centres[1:]]), parent, members, parts, whole)

    @property
    def added(self) -> range:
        """The numbers of all parts but the first."""
        return range(len(self.parent.centres) + 1, len(self.centres) + 1)

    @property
    def numbers(self) -> np.ndarray:
        return np.append(self.parent.numbers, self.added)

    @property
    def is_fuzzy(self) -> bool:  # type: ignore[override]
        return self.parent.is_fuzzy

    @property
    def halo(self) -> int:
        return max(self.parent.halo, self.parts.halo)

    def costs(self, values: np.ndarray) -> np.ndarray:
        costs, excess = self.parent.costs(values), self.parts.costs(values)
        excess -= excess.min(axis=0)
        added = costs[self._rows].min(axis=0) + excess[1:]
        costs[self._rows] += excess[0]
        return np.vstack([costs, added])

    def label(self, tile: Tile, info: RasterInfo) -> np.ndarray:
        return self._cut(self.parent.label(tile, info), self.parts.label(tile, info))

    def _cut(self, labels: np.ndarray, parts: np.ndarray) -> np.ndarray:
        dtype = label_dtype(len(self.centres))
        added = parts.astype(dtype) + (len(self.parent.centres) - 1)
        return np.where(np.isin(labels, self.members) & (parts > 1), added, labels)

    def map(self, space: Raster, clean: Callable[[Labels, np.ndarray], Labels]) -> Labels:
        """The parts are cleaned inside the cleaned class, so that no border of that moves."""
        labels, parts = self.parent.map(space, clean), Classified(space, self.parts)
        inside = _Combined(labels, parts, self._inside, parts.n_classes)
        cleaned = clean(inside, self.parts.centres)
        return _Combined(
            labels, parts if cleaned is inside else cleaned, self._cut, len(self.centres)
        )

    def memberships(self, tile: Tile, info: RasterInfo, fuzziness: float = 2.0) -> np.ndarray:
        shares, parts = (
            each.memberships(tile, info, fuzziness) for each in (self.parent, self.parts)
        )
        added = shares[self._rows].sum(axis=0) * parts[1:]
        shares[self._rows] *= parts[0]
        return np.concatenate([shares, added])

    def objective(self, tile: Tile, info: RasterInfo, labels: np.ndarray | None = None) -> float:
        """That of the fit, which a split is no part of."""
        return self.parent.objective(tile, info)

    def started_from(self, centres: np.ndarray) -> Classifier:
        return self.parent.started_from(centres[: len(self.parent.centres)])

    def to_json(self) -> dict[str, Any]:
        nested = {"parent": self.parent.to_json(), "parts": self.parts.to_json()}
        return {"kind": self.kind, "members": self.members, "whole": self.whole, **nested}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parent, parts = map(classifiers.from_json, (stored["parent"], stored["parts"]))
        if not stored["members"] or not {*stored["members"]} <= {*parent.numbers}:
            raise ValueError("it splits a class that it does not have")
        return cls.of(parent, stored["members"], parts, stored["whole"])

    def _inside(self, labels: np.ndarray, parts: np.ndarray) -> np.ndarray:
        return parts * np.isin(labels, self.members)

    @property
    def _rows(self) -> np.ndarray:
        return self.parent.numbers.searchsorted(self.members)


def splits_of(classifier: Classifier) -> list[Split]:
    """In the order in which they were made."""
    return [*splits_of(classifier.parent), classifier] if isinstance(classifier, Split) else []


class _Combined(Labels):
    def __init__(self, labels: Labels, parts: Labels, combine: Callable, n_classes: int) -> None:
        self.labels, self.parts, self.combine = labels, parts, combine
        self.grid, self.n_classes = labels.grid, n_classes

    def read(self, window: Window) -> np.ndarray:
        return self.combine(self.labels.read(window), self.parts.read(window))
