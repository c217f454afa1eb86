"""A map beside its reference labels."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import ArrayLabels, Labels
from swarmseg.maps.regions.connected import label_regions
from swarmseg.metrics.case import Agreement, Case
from swarmseg.metrics.grading import Counts, compare_partitions, grade
from swarmseg.metrics.overlaps import (
    MOST_CLASSES,
    NEAR,
    Overlaps,
    Recoded,
    class_of_each,
    count_overlaps,
    too_many_values,
    unpack,
)
from swarmseg.metrics.records import ClassRecord, TruthRecord
from swarmseg.metrics.reference import category_names, open_reference, read_annotators
from swarmseg.metrics.truth_files import is_vector

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_LOSSY_SUFFIXES = (".jpg", ".jpeg")
_NO_OVERLAP = "It labels none of the image's valid pixels."


def compare_with_truth(
    case: Case, path: Path, classes: list[ClassRecord], settings: "Settings"
) -> Agreement:
    """Raises `InputError` for a reference that is unreadable, on another grid or not of labels."""
    if annotators := read_annotators(path, case.raster.info):
        return _with_annotators(case, annotators, settings.truth_ignore)
    return grade(count_reference(case, path, settings), classes, case.pairing)


def count_reference(case: Case, path: Path, settings: "Settings") -> Counts:
    """Count how much of each of the reference's classes lies in each class of the map."""
    labels, info, ignore = case.labels, case.raster.info, settings.truth_ignore
    if is_vector(path):
        from swarmseg.io.field_data import read_field_data
        from swarmseg.metrics.field_truth import count_sites

        data = read_field_data(path, settings.class_field, case.image)
        counts = count_sites(data, ignore, labels, info, case.named_by)
    else:
        if case.named_by:
            from swarmseg.metrics.field_truth import without

            labels = without(labels, case.named_by, info)
        counts = _count_pixels(case, labels, path, ignore)
    if case.named_by and counts.kind != "points":
        counts.notes.append("The pixels that named the map do not grade it.")
    return counts


def _count_pixels(case: Case, labels: Labels, path: Path, ignore: int | str | None) -> Counts:
    reference, notes = open_reference(path, case), []
    is_colour = reference.info.n_bands == 3
    is_lossy = path.suffix.lower() in _LOSSY_SUFFIXES
    overlaps = count_overlaps(reference, labels, with_clues=is_colour or is_lossy)
    values, counts, rows = _without_noise(overlaps, is_colour, is_lossy)
    is_noisy = len(values) < len(overlaps.values)
    if is_noisy:
        notes.append(
            f"The reference is noisy: its {len(overlaps.values):,} values "
            f"were taken for the nearest of {len(values)} classes."
        )
    if len(values) > MOST_CLASSES:
        raise too_many_values(len(values))

    colours, palette = _channels(values, is_colour), reference.header.palette
    if isinstance(ignore, str) and palette is not None:
        colours = palette[:, :3].take(values, axis=0, mode="clip").astype(float)
    keep = counts[:, 1:].any(axis=1) & ~_is_ignored(colours, ignore, NEAR if is_noisy else 0)
    if not keep.any():
        raise InputError(_NO_OVERLAP)
    named = dict(enumerate(category_names(path)))
    names = [
        f"#{value:06x}" if is_colour else named.get(value) or _number(value)
        for value in values[keep].tolist()
    ]
    classes = Recoded(reference, overlaps.values, (keep.cumsum() * keep)[rows])
    return Counts("raster", names, counts[keep, 1:], classes, notes)


def _with_annotators(
    case: Case, annotators: list[np.ndarray], ignore: int | str | None
) -> Agreement:
    """Annotators draw regions, not classes, so the map is split into its connected regions."""
    regions = label_regions(case.labels.read(case.labels.grid.whole))[0]
    scores = []
    for segments in annotators:
        known = (regions > 0) & (segments != ignore if isinstance(ignore, int) else True)
        if known.any():
            scores.append(compare_partitions(regions[known], segments[known]))
    if not scores:
        raise InputError(_NO_OVERLAP)
    record = TruthRecord(
        kind="regions",
        assessment=(
            "The map's connected regions were compared with those that each annotator drew, by "
            "the probabilistic Rand index and the variation of information."
        ),
        by_name=False,
        labels=[],
        confusion=[],
        accuracy=[],
        stands_for=[],
        overall=None,
        overall_interval=None,
    )
    shown = ArrayLabels(annotators[0], int(annotators[0].max()))
    means = dict(zip(("pri", "voi"), np.mean(scores, axis=0), strict=True))
    return Agreement(means, record, reference=shown)


def _without_noise(
    overlaps: Overlaps, is_colour: bool, is_lossy: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values that are classes, their counts, and which of them each stored value is."""
    values, counts, clues = overlaps
    if not len(values) or not (is_colour or is_lossy):
        return values, counts, np.arange(len(values))
    colours = _channels(values, is_colour)
    if not is_lossy and (colours == colours[:, :1]).all():  # label numbers, saved as grey colours
        return values, counts, np.arange(len(values))
    classes = class_of_each(colours, counts.sum(axis=1), clues, is_lossy)
    mains, rows = np.unique(classes, return_inverse=True)
    merged = np.zeros((len(mains), counts.shape[1]), np.int64)
    np.add.at(merged, rows, counts)
    return values[mains], merged, rows


def _channels(values: np.ndarray, is_colour: bool) -> np.ndarray:
    return unpack(values) if is_colour else values[:, None].astype(float)


def _is_ignored(colours: np.ndarray, ignore: int | str | None, tolerance: int) -> np.ndarray:
    """A number also stands for that grey in a colour mask, and a grey for that number."""
    if ignore is None:
        return np.zeros(len(colours), bool)
    wanted = list(bytes.fromhex(ignore[1:])) if isinstance(ignore, str) else [ignore]
    return np.abs(colours - wanted).max(axis=1) <= tolerance


def _number(value: float) -> str:
    return str(int(value)) if value == int(value) else f"{value:.7g}"
