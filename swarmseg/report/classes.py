"""What a map's classes add up to: their sizes, their separation and the variance they explain."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from swarmseg.core.units import area_unit, volume_unit
from swarmseg.metrics.records import ClassRecord, MapRecord

# The usual reading of the Jeffries-Matusita distance, on its scale from 0 to 2.
_SEPARATIONS = ((1.9, "distinct"), (1.0, "some overlap"), (0.0, "much overlap"))


class Sizes(NamedTuple):
    unit: str  # "pixels", or one of area or volume
    by_class: dict[int, float]

    @classmethod
    def of(cls, classes: Sequence[ClassRecord]) -> "Sizes":
        if any(each.get("volume_ml") for each in classes):
            sizes = {each["number"]: each.get("volume_ml") or 0 for each in classes}
            unit, factor = volume_unit(sum(sizes.values()))
            return cls(unit, {number: size * factor for number, size in sizes.items()})
        if any(each["area_m2"] for each in classes):
            sizes = {each["number"]: each["area_m2"] or 0 for each in classes}
            unit, factor = area_unit(sum(sizes.values()))
            return cls(unit, {number: size * factor for number, size in sizes.items()})
        return cls("pixels", {each["number"]: each["pixels"] for each in classes})

    @property
    def per_hectare(self) -> float | None:
        """How many of the unit a hectare has, if it is one of area."""
        return {"ha": 1, "m²": 1e4, "mm²": 1e10, "µm²": 1e16}.get(self.unit)

    @property
    def total(self) -> float:
        return sum(self.by_class.values())

    @property
    def largest(self) -> float:
        """The size from which `formats.amount` chooses its decimals. Pixels get none."""
        return max(*self.by_class.values(), 1000 if self.unit == "pixels" else 0)


class Pair(NamedTuple):
    first: ClassRecord
    second: ClassRecord
    separation: float

    @property
    def verdict(self) -> str:
        return next(word for least, word in _SEPARATIONS if self.separation >= least)


def held_classes(record: MapRecord) -> list[ClassRecord]:
    return [each for each in record["classes"] if each["pixels"]]


def largest_classes(classes: Sequence[ClassRecord], count: int) -> list[ClassRecord]:
    largest = sorted(classes, key=lambda each: -each["pixels"])[:count]
    return sorted(largest, key=lambda each: each["number"])


def closest_pairs(record: MapRecord) -> list[Pair]:
    held = {each["number"]: each for each in held_classes(record)}
    pairs = ((pair["classes"], pair["separation"]) for pair in record.get("closest", []))
    return [Pair(held[a], held[b], apart) for (a, b), apart in pairs if a in held and b in held]


def explained_variance(classes: Sequence[ClassRecord]) -> float | None:
    """The share of a band's variance that lies between the classes, averaged over bands that vary.

    Unlike the objective and PSNR, it reads the same for any units and any kind of image.
    """
    filled = [each for each in classes if each["pixels"]]
    weights = [each["share"] for each in filled]
    shares = []
    for band in range(len(filled[0]["mean"])):
        means = [each["mean"][band] or 0.0 for each in filled]
        centre = fmean(means, weights)
        between = fmean([(mean - centre) ** 2 for mean in means], weights)
        within = fmean([(each["deviation"][band] or 0.0) ** 2 for each in filled], weights)
        if within or min(means) < max(means):
            shares.append(between / (between + within))
    return fmean(shares) if shares else None
