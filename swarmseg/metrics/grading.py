"""From the counts that a reference of any kind gives to a map's scores and estimates."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import Labels
from swarmseg.maps.legend import plain_name
from swarmseg.metrics.accuracy import StratifiedSample, estimates, overall_accuracy
from swarmseg.metrics.case import Agreement, Scores
from swarmseg.metrics.records import ClassRecord, TruthRecord

_CODE = re.compile(r"#[0-9a-f]{6}|[-+.e\d]+")  # a label that is a colour or a number
_MOST_DRAWN = 5000


class Design(NamedTuple):
    """The strata that a sample was drawn from."""

    used: np.ndarray  # the stratum of each point that grades the map
    unused: np.ndarray  # and of each other one
    hectares: np.ndarray  # (n_strata,)


@dataclass
class Counts:
    kind: Literal["raster", "points", "polygons"]
    labels: list[str]  # the reference's classes
    confusion: np.ndarray  # a row for each label, a column for each of the map's classes
    reference: Labels | None = None  # 1 + the index into `labels`
    notes: list[str] = field(default_factory=list)
    points: np.ndarray | None = None  # (n, 4): row, column, index into `labels`, the map's class
    design: Design | None = None


def grade(counts: Counts, classes: list[ClassRecord]) -> Agreement:
    """A named map is judged by its names, and any other by the best pairing of classes."""
    confusion, notes = counts.confusion, list(counts.notes)
    pixels, hectares = np.zeros((2, confusion.shape[1]))
    for each in classes:
        pixels[each["number"] - 1] = each["pixels"]
        hectares[each["number"] - 1] = (each["area_m2"] or 0) / 10_000

    by_name = _pairs_by_name(counts.labels, classes, len(pixels), notes)
    pairs = best_pairs(confusion) if by_name is None else by_name
    scores, record = pair_scores(confusion, counts.labels, pairs)

    names, stands_for = list(counts.labels), pairs.copy()
    for each in classes:  # one that the reference lacks is wrong wherever it is, and has a row
        if pairs[each["number"] - 1] < 0 and each["pixels"]:
            names += [each["name"]] if each["name"] not in names[len(counts.labels) :] else []
            stands_for[each["number"] - 1] = names.index(each["name"], len(counts.labels))
    sample = _sample(counts, stands_for, pixels, hectares, notes)
    mapped_ha = np.bincount(stands_for.clip(0), hectares, len(names)) if hectares.any() else None
    record["kind"], record["by_name"] = counts.kind, by_name is not None
    unit = "points" if counts.kind == "points" else "pixels"
    record["assessment"] = f"Accuracy was assessed on {confusion.sum():,} reference {unit}."
    record["stands_for"] = [None if row < 0 else row for row in pairs.tolist()]
    record["accuracy"] = estimates(sample, names, mapped_ha)
    overall = overall_accuracy(sample)
    record["overall"], record["overall_interval"] = overall
    if counts.points is not None:
        record["points"] = counts.points[:: len(counts.points) // _MOST_DRAWN + 1].tolist()
    if hectares.any() and confusion.sum() < pixels.sum():
        notes += _caveats(sample, overall, hectares.sum())
    return Agreement(scores, record, notes, reference=counts.reference)


def _pairs_by_name(
    labels: list[str], classes: list[ClassRecord], n_classes: int, notes: list[str]
) -> np.ndarray | None:
    """Each map class's index in `labels`, or -1. None if the map or the reference has no names."""
    named = {
        each["number"]: each["name"]
        for each in classes
        if each["name"] not in ("", plain_name(each["number"]))
    }
    if not named:
        return None
    rows = {label.casefold(): row for row, label in enumerate(labels)}
    pairs = np.full(n_classes, -1)
    for each in classes:
        pairs[each["number"] - 1] = rows.get(each["name"].casefold(), -1)
    if pairs.max() >= 0:
        if lacking := [label for row, label in enumerate(labels) if row not in pairs]:
            notes.append(
                f"No class of the map is named {listed(lacking)}, which the reference has."
            )
        return pairs
    if all(map(_CODE.fullmatch, labels)):
        notes.append(
            "The reference has numbers or colours, not the map's names, so classes were paired "
            "for the best fit."
        )
        return None
    raise InputError(
        f"Its classes ({listed(labels)}) share no name with the map's "
        f"({listed(list(named.values()))}). Use the same names in both."
    )


def _sample(
    counts: Counts,
    stands_for: np.ndarray,
    pixels: np.ndarray,
    hectares: np.ndarray,
    notes: list[str],
) -> StratifiedSample:
    """The strata that the points were drawn from if they cover this map, or else its classes."""
    if counts.design is not None and counts.points is not None:
        used, unused, areas = counts.design
        if areas.sum() >= 0.999 * hectares.sum() > 0:
            _, _, true, classes = counts.points.T
            strata, outside = np.concatenate([used, unused]), np.full(len(unused), -1)
            mapped, true = (np.append(each, outside) for each in (stands_for[classes - 1], true))
            weights = areas / hectares.sum()
            sizes = np.rint(weights * pixels.sum())
            return StratifiedSample(strata, mapped, true, np.ones(len(true)), weights, sizes)
        notes.append("The sample's strata do not cover this map, so estimates may be biased.")
    sizes = hectares if hectares.any() else pixels
    return StratifiedSample.by_map_class(counts.confusion, stands_for, sizes / sizes.sum(), pixels)


def _caveats(sample: StratifiedSample, overall: list, hectares: float) -> list[str]:
    notes = [
        "Weighted by area, the accuracy is {:.1%} ± {:.1%}. That and the estimates in "
        "`accuracy.csv` hold only for a probability sample, such as `swarmseg sample` draws: "
        "not for polygons or hand-picked points.".format(*overall)
    ]
    if (sample.mapped == sample.true).all():
        notes.append(
            "The reference shows no error, so intervals are 0, but rare errors may remain."
        )
    if unknown := sample.weights @ sample.is_unknown * hectares:
        notes.append(
            f"Classes that cover {unknown:,.1f} ha have fewer than two reference pixels each, so "
            "their whole area is added to the intervals."
        )
    return notes


def best_pairs(confusion: np.ndarray) -> np.ndarray:
    """For each map class (a column) its true class (a row) or -1: one to one, with most right."""
    from scipy.optimize import linear_sum_assignment

    used, pairs = np.flatnonzero(confusion.any(axis=0)), np.full(confusion.shape[1], -1)
    rows, picks = linear_sum_assignment(confusion[:, used], maximize=True)
    pairs[used[picks]] = rows
    return pairs


def pair_scores(
    confusion: np.ndarray, names: list[str], pairs: np.ndarray
) -> tuple[Scores, TruthRecord]:
    """A class without a partner, on either side, counts as wrong."""
    true, mapped, total = confusion.sum(axis=1), confusion.sum(axis=0), float(confusion.sum())
    columns = np.flatnonzero(pairs >= 0)
    rows = pairs[columns]
    correct = np.bincount(rows, confusion[rows, columns], len(true))
    claimed = np.bincount(rows, mapped[columns], len(true))

    accuracy, chance = correct.sum() / total, (true * claimed).sum() / total**2
    iou = correct / (true + claimed - correct)
    scores: Scores = {
        "accuracy": accuracy,
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else None,
        "miou": iou.mean(),
        "ari": _adjusted_rand_index(confusion, true, mapped),
    }
    partner = dict(zip(rows[::-1].tolist(), (columns[::-1] + 1).tolist(), strict=True))
    record = TruthRecord(
        labels=names,
        matched_class=[partner.get(row) for row in range(len(true))],
        confusion=confusion.tolist(),
        precision=[float(a / b) if b else None for a, b in zip(correct, claimed, strict=True)],
        recall=(correct / true).tolist(),
        f1=(2 * correct / (true + claimed)).tolist(),
        iou=iou.tolist(),
    )
    return scores, record


def compare_partitions(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The Rand index, and the variation of information in bits, of two flat arrays of numbers."""
    first, second = first.astype(np.int64), second.astype(np.int64)
    joint = np.unique(first * (second.max() + 1) + second, return_counts=True)[1]
    sizes = np.bincount(first), np.bincount(second)
    differing = _pairs(sizes[0]) + _pairs(sizes[1]) - 2 * _pairs(joint)
    rand_index = 1 - differing / max(_pairs(np.array([len(first)])), 1)
    return rand_index, max(2 * _entropy(joint) - _entropy(sizes[0]) - _entropy(sizes[1]), 0)


def _adjusted_rand_index(confusion: np.ndarray, true: np.ndarray, mapped: np.ndarray) -> float:
    both, first, second = _pairs(confusion), _pairs(true), _pairs(mapped)
    if both == first == second:
        return 1.0
    by_chance = first * second / _pairs(true.sum(keepdims=True))
    return (both - by_chance) / ((first + second) / 2 - by_chance)


def _pairs(counts: np.ndarray) -> float:
    """The pairs of pixels that share a group. In floats, as billions of pixels overflow int64."""
    return float((counts * (counts - 1.0)).sum() / 2)


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())
