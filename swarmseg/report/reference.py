"""A map beside its reference labels, as the page shows it."""

import colorsys
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from swarmseg.metrics.estimates import area_estimates
from swarmseg.metrics.records import ClassRecord, TruthRecord

AGREES, DIFFERS = "#c9d6e6", "#d6263b"
_GOLDEN_TURN = 0.381966
_OFFERED, _MOST_COMPARED = 12, 64


class Column(NamedTuple):
    """A column of the confusion matrix."""

    title: str
    label: int  # the index of the label that it is right about, or one past the labels
    counts: list[int]  # for each label


class Reference:
    def __init__(self, truth: TruthRecord, classes: Sequence[ClassRecord]) -> None:
        self.truth, self.labels = truth, truth["labels"]
        self.unit = "points" if truth["kind"] in ("sample", "points") else "pixels"
        self.stands_for, self.estimates = truth["stands_for"], area_estimates(truth, classes)
        self._classes = {each["number"]: each for each in classes}

    def classes_for(self, row: int) -> list[ClassRecord]:
        """Return the map's classes that stand for a row of accuracy.csv."""
        numbers = (n for n, index in enumerate(self.stands_for, 1) if index == row)
        return [self._classes[number] for number in numbers if number in self._classes]

    @cached_property
    def colours(self) -> list[str]:
        """A label looks like its class, so that the two pictures can be compared by eye."""
        colours: list[str] = []
        taken = [each["colour"] for each in self._classes.values()]
        for label in range(len(self.labels)):
            own = [each["colour"] for each in self.classes_for(label)]
            is_free = own and own[0] not in colours
            colours.append(own[0] if is_free else _spare_colour(label, taken + colours))
        return colours

    @cached_property
    def columns(self) -> list[Column]:
        """The map's classes under their own names, in the order of their labels."""
        confusion, rows = self.truth["confusion"], range(len(self.truth["accuracy"]))
        return [
            Column(
                own[0]["name"], at, [sum(row[c["number"] - 1] for c in own) for row in confusion]
            )
            for at in rows
            if (own := self.classes_for(at))
        ]

    def dots(self, most: int, as_differences: bool) -> Iterator[tuple[str, str]]:
        """A colour and an SVG path for each kind of point, with the wrong ones on top."""
        paths: dict[str, str] = {}
        points = self.truth.get("points", [])
        for row, column, label, number in points[:: 1 + (len(points) - 1) // most or 1]:
            verdict = AGREES if number and self.stands_for[number - 1] == label else DIFFERS
            colour = verdict if as_differences else self.colours[label]
            paths[colour] = paths.get(colour, "") + f"M{column} {row}h0"
        return iter(sorted(paths.items(), key=lambda pair: pair[0] == DIFFERS))


def region_colours(count: int) -> list[str]:
    """Return colours that tell an annotator's regions apart."""
    colours = ["#808080"]
    for region in range(count):
        colours.append(_spare_colour(region, colours))
    return colours[1:]


def _spare_colour(label: int, taken: list[str]) -> str:
    """Choose, among a few colours set aside for this label, the farthest from those in use."""
    steps = range(label * _OFFERED, (label + 1) * _OFFERED)
    offered = [colorsys.hsv_to_rgb(n * _GOLDEN_TURN % 1, 0.7, 0.95 - 0.2 * (n % 3)) for n in steps]
    spares = (bytes(round(255 * channel) for channel in each) for each in offered)
    others = [bytes.fromhex(colour[1:]) for colour in taken[-_MOST_COMPARED:]]
    return f"#{max(spares, key=lambda spare: min(math.dist(spare, each) for each in others)).hex()}"
