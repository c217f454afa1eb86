"""Choose a map's scores, and gather them all."""

import math
from typing import TYPE_CHECKING

from swarmseg.core.errors import EmptyImageError, InputError
from swarmseg.core.scores import ALWAYS, REGION_SCORES, SCORES, TRUTH_SCORES
from swarmseg.metrics.case import Agreement, Case, Evaluation, Scores
from swarmseg.metrics.classes import Errors, Separation, Sizes, class_records, closest_pairs, psnr
from swarmseg.metrics.objective import FuzzyValidity, Objective
from swarmseg.metrics.records import ClassRecord
from swarmseg.metrics.scan import Scorer, scan
from swarmseg.metrics.ssim import Ssim
from swarmseg.metrics.thumbnails import Thumbnails
from swarmseg.metrics.value_range import ValueRange, value_range

if TYPE_CHECKING:
    from swarmseg.settings.model import Settings

_DEFAULT = ("psnr", "ssim", "fsim", "vpc", "vpe")
_DEFAULT_IF_SMALL = ("f", "f_prime", "q")
_SMALL_VALUES = 2**23  # pixels times bands


def evaluate(case: Case, settings: "Settings") -> Evaluation:
    """Judge a map. A reference that cannot be used costs only its own scores."""
    wanted = _wanted(case, settings.metrics)
    values = value_range(case, settings.data_range)
    sizes, errors, separation = Sizes(case), Errors(case), Separation(case, settings.exact_scores)
    thumbnails = Thumbnails(case, settings.show_bands, settings.change)
    scorers = _scorers(case, wanted, values, settings.exact_scores)
    totals = scan(case, [sizes, errors, thumbnails, separation, *scorers], "Scoring")
    valid_pixels = int(totals[sizes][0, 1:].sum())
    if not valid_pixels:
        raise EmptyImageError("It has no valid pixel.")
    thumbnail, label_thumbnail = thumbnails.pictures(totals[thumbnails])

    scores: Scores = {"data_range": values.span}
    scores["psnr"] = psnr(totals[errors], valid_pixels, values.span)
    estimated: list[str] = []
    for scorer in scorers:
        found = scorer.scores(totals.pop(scorer))
        scores |= found
        estimated += found if scorer.estimated else []
    if wanted.intersection(REGION_SCORES):
        from swarmseg.metrics.homogeneity import region_scores

        scores |= region_scores(case, values)
    classes = class_records(case, totals[sizes], totals[errors])
    truth = _agreement(case, classes, settings)
    scores |= truth.scores

    shown = {name: _as_json(scores[name]) for name in SCORES if name in wanted & scores.keys()}
    return Evaluation(
        valid_pixels=valid_pixels,
        scores=shown,
        estimated=[name for name in estimated if shown.get(name) is not None],
        classes=classes,
        truth=truth.record,
        notes=truth.notes,
        truth_error=truth.error,
        closest=closest_pairs(totals[separation]),
        thumbnail=thumbnail,
        thumbnail_info=thumbnails.info,
        label_thumbnail=label_thumbnail,
        reference_thumbnail=thumbnails.of_labels(truth.reference) if truth.reference else None,
    )


def _wanted(case: Case, chosen: list[str] | None) -> set[str]:
    if chosen is None:
        info = case.raster.info
        is_small = info.height * info.width * info.n_bands <= _SMALL_VALUES
        chosen = [*_DEFAULT, *(_DEFAULT_IF_SMALL if is_small else ())]
    wanted = {*ALWAYS, *(SCORES if "all" in chosen else chosen)}
    # Whoever gives a reference wants it used, even if the list does not say so.
    return wanted if wanted.intersection(TRUTH_SCORES) else wanted.union(TRUTH_SCORES)


def _scorers(case: Case, wanted: set[str], values: ValueRange, exact: bool) -> list[Scorer]:
    scorers: list[Scorer] = [Objective(case, exact)]
    if "ssim" in wanted:
        scorers.append(Ssim(case, exact, values.span))
    if wanted & {"fsim", "fsimc"}:
        from swarmseg.metrics.fsim import Fsim

        scorers.append(Fsim(case, exact, values, with_colour="fsimc" in wanted))
    if wanted & {"vpc", "vpe"} and case.classifier.is_fuzzy:
        scorers.append(FuzzyValidity(case, exact))
    return scorers


def _agreement(case: Case, classes: list[ClassRecord], settings: "Settings") -> Agreement:
    if case.truth is None:
        return Agreement()
    from swarmseg.metrics.truth import compare_with_truth

    try:
        return compare_with_truth(case, case.truth, classes, settings)
    except InputError as error:
        return Agreement(error=f"The reference {case.truth.name} cannot be used. {error}")


def _as_json(score: float | None) -> float | str | None:
    if score is None or math.isnan(score):
        return None
    return "inf" if score == math.inf else float(score)
