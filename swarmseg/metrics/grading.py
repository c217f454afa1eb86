"""From the counts that a reference of any kind gives to the account of it, and a map's scores."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import Labels
from swarmseg.maps.legend import plain_name
from swarmseg.metrics.accuracy import StratifiedSample
from swarmseg.metrics.case import Agreement, Scores
from swarmseg.metrics.records import AccuracyRecord, ClassRecord, ReferenceKind, TruthRecord
from swarmseg.metrics.sample_design import Design, as_sample

_CODE = re.compile(r"#[0-9a-f]{6}|[-+.e\d]+")  # a label that is a colour or a number
_MOST_DRAWN = 5000


@dataclass
class Counts:
    kind: ReferenceKind  # whether "points" are a sample is for `grade` to find
    labels: list[str]  # the reference's classes
    confusion: np.ndarray  # a row for each label, a column for each of the map's classes
    reference: Labels | None = None  # 1 + the index into `labels`
    notes: list[str] = field(default_factory=list)
    points: np.ndarray | None = None  # (n, 4): row, column, index into `labels`, the map's class
    design: Design = field(default_factory=Design)


def grade(
    counts: Counts, classes: list[ClassRecord], pairing: Mapping[str, int] | None = None
) -> Agreement:
    """Judge a named map by its names, and any other by pairing its classes with the labels.

    `pairing` is that of a model that made several maps, from `pair_for_all`.
    """
    confusion, notes = counts.confusion, list(counts.notes)
    pixels, hectares = np.zeros((2, confusion.shape[1]))
    for each in classes:
        pixels[each["number"] - 1] = each["pixels"]
        hectares[each["number"] - 1] = (each["area_m2"] or 0) / 10_000

    stands_for = _pairs_by_name(counts.labels, classes, len(pixels), notes)
    by_name = stands_for is not None
    if stands_for is None and pairing:
        rows = {pairing.get(label): row for row, label in enumerate(counts.labels)}
        stands_for = np.array([rows.get(number, -1) for number in range(1, len(pixels) + 1)])
    elif stands_for is None:
        stands_for = best_pairs(confusion)
    names = list(counts.labels)
    for each in classes:  # one that the reference lacks is wrong wherever it is, and has a row
        if stands_for[each["number"] - 1] < 0 and each["pixels"]:
            names += [each["name"]] if each["name"] not in names[len(counts.labels) :] else []
            stands_for[each["number"] - 1] = names.index(each["name"], len(counts.labels))

    sample = None
    if counts.points is not None:
        sample = as_sample(counts.design, counts.points, confusion, stands_for, pixels, hectares)
        notes += _caveats(sample, counts.design)
    matrix = np.zeros((len(names), len(names)))  # true classes by mapped ones
    np.add.at(matrix.T[:, : len(confusion)], stands_for.clip(0), confusion.T)
    mapped_ha = np.bincount(stands_for.clip(0), hectares, len(names)) if hectares.any() else None
    rows_of_classes = _rows(names, matrix, mapped_ha, sample)
    if sample:
        scores = pair_scores(sample.confusion(len(names)) * pixels.sum(), np.arange(len(names)))
        sizes = np.bincount(stands_for.clip(0), hectares if hectares.any() else pixels, len(names))
        _add_intervals(rows_of_classes, sample, sizes / sizes.sum(), hectares.sum())
    else:
        scores = pair_scores(confusion, np.where(stands_for < len(confusion), stands_for, -1))
    record = TruthRecord(
        kind="sample" if sample else counts.kind,
        assessment=_assessment(counts, bool(sample), pixels.sum(), by_name, bool(pairing)),
        by_name=by_name,
        labels=counts.labels,
        confusion=confusion.tolist(),
        accuracy=rows_of_classes,
        stands_for=[None if row < 0 else row for row in stands_for.tolist()],
        overall=scores["accuracy"],
        overall_interval=None,
    )
    if sample:
        inside = sample.true >= 0
        is_right = inside & (sample.mapped == sample.true)
        record["overall_interval"] = sample.interval(is_right, inside, 1)
    if counts.points is not None:
        record["points"] = counts.points[:: len(counts.points) // _MOST_DRAWN + 1].tolist()
    return Agreement(scores, record, notes, reference=counts.reference)


def _rows(
    names: list[str],
    counts: np.ndarray,
    mapped_ha: np.ndarray | None,
    sample: StratifiedSample | None,
) -> list[AccuracyRecord]:
    """Return the accuracies: those of the square matrix of counts, or of a sample's areas."""
    matrix = sample.confusion(len(names)) if sample else counts
    right, true, mapped = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    n_true, n_mapped = counts.sum(axis=1), counts.sum(axis=0)
    return [
        AccuracyRecord(
            name=name,
            samples=int(n_true[at]),
            mapped_ha=None if mapped_ha is None else round(float(mapped_ha[at]), 8),
            estimated_ha=None,
            interval_ha=None,
            estimated_share=None,
            share_interval=None,
            users_accuracy=float(right[at] / mapped[at]) if n_mapped[at] else None,
            users_interval=None,
            producers_accuracy=float(right[at] / true[at]) if n_true[at] else None,
            producers_interval=None,
            dice=float(2 * right[at] / both) if n_true[at] + n_mapped[at] else None,
            iou=float(right[at] / (both - right[at])) if n_true[at] + n_mapped[at] else None,
        )
        for at, (name, both) in enumerate(zip(names, true + mapped, strict=True))
    ]


def _add_intervals(
    rows: list[AccuracyRecord], sample: StratifiedSample, mapped: np.ndarray, hectares: float
) -> None:
    """Add the estimated areas too. `mapped` is each row's share of the map."""
    inside, shares = sample.true >= 0, sample.confusion(len(rows)).sum(axis=1)
    for at, row in enumerate(rows):
        claimed, actual = sample.mapped == at, sample.true == at
        if row["users_accuracy"] is not None:
            row["users_interval"] = sample.interval(claimed & actual, claimed, mapped[at])
        if row["producers_accuracy"] is not None:
            row["producers_interval"] = sample.interval(claimed & actual, actual)
        interval = sample.interval(actual, inside, 1)
        row["estimated_share"], row["share_interval"] = float(shares[at]), interval
        if hectares:
            row["estimated_ha"] = round(float(hectares * shares[at]), 8)
            row["interval_ha"] = round(float(hectares * interval), 8)


def _assessment(
    counts: Counts, is_sample: bool, n_pixels: float, by_name: bool, is_shared: bool
) -> str:
    total = int(counts.confusion.sum())
    if is_sample:
        drawn = "a stratified random sample of {:,} points"
        assumed = "{:,} points, taken to be a random sample within each of the map's classes"
        how = (
            "Areas and area-weighted accuracies were estimated from "
            f"{(drawn if counts.design.strata else assumed).format(total)} (Olofsson et al., "
            "2014), with 95% intervals widened for errors that the sample may have missed"
        )
    else:
        source = "a reference raster" if counts.kind == "raster" else "reference polygons"
        ground = f"pixels of {source} ({100 * total / n_pixels:.3g}% of the map)"
        units = "reference points" if counts.kind == "points" else ground
        how = f"Accuracy was counted on the {total:,} {units}, without weighting by area"
    if by_name:
        return f"{how}."
    where = " over all maps of the model" * is_shared
    return f"{how}; classes were paired one to one with the labels so that most agree{where}."


def _caveats(sample: StratifiedSample | None, design: Design) -> list[str]:
    if design.is_mostly_blank:
        return [
            "Most of the reference's points were passed over, so the rest are no random sample, "
            "and no area is estimated. Fill them in by rising `id`, and stop where you like."
        ]
    if sample is None:
        return [
            "The reference's points are no sample of the whole of this map, so no area is "
            "estimated. `swarmseg sample` draws one that is."
        ]
    notes = []
    if design.strata is None:
        notes.append(
            "The reference does not say how its points were drawn. The estimates hold only if "
            "that was at random, as `swarmseg sample` does it, and not by hand."
        )
    if unknown := sample.weights @ sample.is_unknown:
        notes.append(
            f"Classes that cover {100 * unknown:.3g}% of the map have fewer than two points each, "
            "so their whole area is added to the intervals."
        )
    return notes


def pair_for_all(references: Iterable[Counts]) -> dict[str, int]:
    """Return each label's class, from the counts of all the maps that one model made."""
    rows: dict[str, np.ndarray] = {}
    for counts in references:
        for label, row in zip(counts.labels, counts.confusion, strict=True):
            rows[label] = rows.get(label, 0) + row
    labels, pairs = list(rows), best_pairs(np.array([*rows.values()])).tolist() if rows else []
    return {labels[row]: number for number, row in enumerate(pairs, 1) if row >= 0}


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
    # A map that was taught numbers keeps them when some of its classes are given names.
    has_own_numbers = any(name == str(number) for number, name in named.items())
    for each in classes:
        by_number = rows.get(str(each["number"]), -1) if has_own_numbers else -1
        pairs[each["number"] - 1] = rows.get(each["name"].casefold(), by_number)
    if pairs.max() >= 0:
        if lacking := [label for row, label in enumerate(labels) if row not in pairs]:
            notes.append(
                f"No class of the map is named {listed(lacking)}, which the reference has."
            )
        return pairs
    if all(map(_CODE.fullmatch, labels)):
        notes.append(
            "The reference has numbers or colours, not the map's names, so classes were paired "
            "one to one."
        )
        return None
    raise InputError(
        f"Its classes ({listed(labels)}) share no name with the map's "
        f"({listed(list(named.values()))}). Use the same names in both."
    )


def best_pairs(confusion: np.ndarray) -> np.ndarray:
    """For each map class (a column) its true class (a row) or -1: one to one, with most right."""
    from scipy.optimize import linear_sum_assignment

    used, pairs = np.flatnonzero(confusion.any(axis=0)), np.full(confusion.shape[1], -1)
    rows, picks = linear_sum_assignment(confusion[:, used], maximize=True)
    pairs[used[picks]] = rows
    return pairs


def pair_scores(confusion: np.ndarray, pairs: np.ndarray) -> Scores:
    """A class without a partner, on either side, counts as wrong."""
    true, mapped, total = confusion.sum(axis=1), confusion.sum(axis=0), float(confusion.sum())
    columns = np.flatnonzero(pairs >= 0)
    rows = pairs[columns]
    correct = np.bincount(rows, confusion[rows, columns], len(true))
    claimed = np.bincount(rows, mapped[columns], len(true))

    accuracy, chance = correct.sum() / total, (true * claimed).sum() / total**2
    return {
        "accuracy": float(accuracy),
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 - 1e-12 else None,
        "miou": (correct[true > 0] / (true + claimed - correct)[true > 0]).mean(),
        "ari": _adjusted_rand_index(confusion, true, mapped),
    }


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
