"""A guide to how well labels predict each other, which needs no reference."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swarmseg.core.errors import listed

_CLEAR_LEAD = 0.5  # of another class's score over that of a label's own
_FEWEST_GROUPS = 4  # of a class, before one of its labels can be said to stand out
_MOST_PAIRS = 3


@dataclass(frozen=True)
class Check:
    """Each array has an entry for each label: a point, or a polygon as a whole."""

    classes: np.ndarray
    predicted: np.ndarray  # with the label's polygon or neighbourhood left out
    is_checked: np.ndarray  # false if its class has no labels elsewhere
    looks_wrong: np.ndarray

    @classmethod
    def of(
        cls, scores: np.ndarray, classes: np.ndarray, groups: np.ndarray, labels: np.ndarray
    ) -> "Check":
        """From the (n, k) left-out scores of pixels, and each one's class, group and label."""
        n_groups = np.bincount(np.unique([classes, groups], axis=1)[0])
        _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
        means = np.zeros((len(firsts), scores.shape[1]))
        np.add.at(means, labels, scores / np.bincount(labels)[labels, None])
        classes = classes[firsts]
        lead = means.max(axis=1) - means[np.arange(len(means)), classes]
        looks_wrong = (lead > _CLEAR_LEAD) & (n_groups[classes] >= _FEWEST_GROUPS)
        return cls(classes, means.argmax(axis=1), n_groups[classes] > 1, looks_wrong)

    def notes(self, names: Sequence[str], places: Sequence[str]) -> list[str]:
        """`places` say where each label that looks wrong is."""
        given, predicted = self.classes[self.is_checked], self.predicted[self.is_checked]
        notes = []
        if len(given):
            notes.append(
                f"As a guide, {np.mean(given == predicted):.0%} of {len(given):,} labels get their "
                "class when their polygon or neighbourhood is left out. This is not the map's "
                "accuracy; `swarmseg sample` draws points to measure that."
            )
        if alone := [names[each] for each in np.unique(self.classes[~self.is_checked])]:
            notes.append(f"The guide cannot check {listed(alone)}: label each in a second place.")
        pairs = Counter(map(tuple, np.sort([given, predicted], axis=0).T[given != predicted]))
        if common := pairs.most_common(_MOST_PAIRS):
            confused = ", ".join(f"{names[a]} and {names[b]} ({n:,})" for (a, b), n in common)
            notes.append(f"The labels that the guide confuses most are {confused}.")
        suspects = [
            f"{names[self.classes[index]]} at {place} looks like {names[self.predicted[index]]}"
            for index, place in zip(np.flatnonzero(self.looks_wrong), places, strict=True)
        ]
        if suspects:
            more = f"; and {len(suspects) - 3:,} more" if len(suspects) > 3 else ""
            notes.append(f"Look at these labels again: {'; '.join(suspects[:3])}{more}.")
        return notes
