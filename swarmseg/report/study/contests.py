"""A study as contests: the runs that may be compared on one score, at one k."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from swarmseg.core.run import file_name
from swarmseg.core.scores import REGION_SCORES, SCORES, TRUTH_SCORES
from swarmseg.metrics.records import MapRecord
from swarmseg.report.formats import counted
from swarmseg.report.grouping import (
    group_by,
    is_entropy,
    median_run,
    objective_name,
    percent_above,
    printed_score,
    rival_name,
    score_of,
    variant_parts,
)
from swarmseg.report.study.comparison import Comparison, Matrix, Observation, compare, matrix_of
from swarmseg.report.study.statistics import Better, Summary, merge_ties, summarise
from swarmseg.settings.features import Features

OBJECTIVES = ("objective", "objective_before")
# Variants of these measure their objectives on different scales.
_SCALES = {"preset", "fuzziness", "tsallis_q", *Features.model_fields}
_LEADING = ("accuracy", "pri", "psnr", "ssim", "fsim", "q", "objective")


@dataclass(frozen=True, eq=False)
class Contest:
    clusters: int | str  # as asked
    score: str  # its column in metrics.csv
    better: Better
    records: list[MapRecord]  # all have the score; for an objective, all have the same kind
    within: str = ""  # for an objective, the part of their variant that all records share
    is_leading: bool = False  # the contest by which the maps of its k are shown
    pictures: Path | None = None  # for that one, the folder from which their paths start

    def rival(self, record: MapRecord) -> str:
        return rival_name(record, self.within)

    def figure_file(self, kind: str) -> str:
        parts = [kind, self.name, f"k{self.clusters}", self.within]
        return "_".join(map(file_name, filter(None, parts))) + ".pdf"

    @property
    def name(self) -> str:
        """The score, with a name such as `J`, `J_m` or `kapur` in place of `objective`."""
        return self.score.replace("objective", objective_name(self.records[0]))

    @property
    def title(self) -> str:
        if self.score in OBJECTIVES:
            name = objective_name(self.records[0])
            name = f"{name.title()} entropy" if self.is_entropy else name
            name += " before refinement" * (self.score == "objective_before")
            return f"{name} ({self.within})" if self.within else name
        return SCORES[self.score].title

    @property
    def is_entropy(self) -> bool:
        return is_entropy(self.records[0], self.score)

    @property
    def unit(self) -> str | None:
        """That of the pooled scores, if they are relative."""
        return f"% {'below' if self.is_entropy else 'above'} the best" if self.is_relative else None

    @cached_property
    def yardsticks(self) -> list[str]:
        """`exact` cannot lose, so it only shows the optimum wherever two others compete."""
        exact = [name for name, runs in self.by_method.items() if runs[0]["method"] == "exact"]
        return exact if len(self.by_method) - len(exact) > 1 else []

    @property
    def is_relative(self) -> bool:
        """Whether the score's size depends on the image's, so that only ratios can be pooled."""
        return self.score in OBJECTIVES or self.score in REGION_SCORES

    @property
    def is_fair(self) -> bool:
        """Methods that choose their own k can be compared only by their agreement with truth."""
        return self.clusters != "auto" or self.score in TRUTH_SCORES

    @property
    def can_be_pooled(self) -> bool:
        """Whether a mean over images says anything; a gap to the best at another k does not."""
        return self.is_fair or not self.is_relative

    @property
    def is_estimated(self) -> bool:
        return any(self.score in record["estimated"] for record in self.records)

    @cached_property
    def by_method(self) -> dict[str, list[MapRecord]]:
        return group_by(self.records, self.rival)

    @cached_property
    def costs(self) -> dict[str, dict[str, float]]:
        return {method: mean_costs(runs) for method, runs in self.by_method.items()}

    @cached_property
    def observations(self) -> list[Observation]:
        """Scores that can be pooled: relative ones as percentages above the image's best."""
        observations = []
        for image, runs in group_by(self.records, lambda record: record["image"]).items():
            values = [score_of(record, self.score) for record in runs]
            if self.score == "objective_before":  # measured from the best that refinement reached
                values += [score_of(record, "objective") for record in runs]
            merged = merge_ties([value for value in values if value is not None]).tolist()
            best = min(merged)
            for record, value in zip(runs, merged, strict=False):
                pooled = percent_above(value, best) if self.is_relative else value
                observations.append(Observation(image, self.rival(record), record["seed"], pooled))
        return observations

    @cached_property
    def values(self) -> dict[str, list[float]]:
        """Each method's observations, in the order of the ranking."""
        runs = group_by(self.observations, lambda each: each.method)
        ranked = self.comparison.ranks if self.comparison else {}
        return {method: [each.value for each in runs[method]] for method in ranked | runs}

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        return {method: summarise(values, self.better) for method, values in self.values.items()}

    @cached_property
    def comparison(self) -> Comparison | None:
        rivals = [each for each in self.observations if each.method not in self.yardsticks]
        if not self.is_fair or not (found := compare(rivals, self.better)):
            return None
        caveats = [f"{name} is an exact solution, and is not ranked." for name in self.yardsticks]
        if infinite := sum(math.isinf(each.value) for each in self.observations):
            left_out = counted(infinite, "infinite value")
            caveats.append(f"Averages, ranks and tests of {self.title} leave out {left_out}.")
        if partial := ", ".join(self.partial_methods):
            caveats.append(f"The means of {partial} cover fewer images, so compare them with care.")
        if self.records[0].get("shares_fit"):
            caveats.append(
                "All images share one fit, so they are not independent blocks: the p-values are "
                "too small, and a significant lead may be chance."
            )
        return replace(found, remarks=found.remarks + caveats)

    @cached_property
    def best_methods(self) -> list[str]:
        """The methods that ran on every image and share the best mean. Empty if all tie."""
        means = {
            method: summary.mean
            for method, summary in self.summaries.items()
            if summary.mean is not None and self.is_fair
            if method not in self.partial_methods + self.yardsticks
        }
        merged = merge_ties(list(means.values())).tolist()
        best = (min if self.better == "lower" else max)(merged, default=None)
        leaders = [method for method, mean in zip(means, merged, strict=True) if mean == best]
        return leaders if len(leaders) < len(means) else []

    @cached_property
    def partial_methods(self) -> list[str]:
        """The methods that lack an image which another method has."""
        counted_in = [each for each in self.observations if math.isfinite(each.value)]
        n_images = len({each.subject for each in counted_in})
        runs = group_by(counted_in, lambda each: each.method)
        return [name for name in runs if len({each.subject for each in runs[name]}) < n_images]

    @cached_property
    def matrix(self) -> Matrix:
        return self.matrix_among({method: method for method in self.by_method})

    def matrix_among(self, headings: Mapping[str, str]) -> Matrix:
        """Compare some of the methods, each under its heading."""
        values: dict[str, dict[str, list[float]]] = {}
        for record in self.records:
            if heading := headings.get(self.rival(record)):
                seeds = values.setdefault(record["image"], {}).setdefault(heading, [])
                seeds.append(printed_score(record, self.score) or 0)
        unranked = [headings[method] for method in self.yardsticks if method in headings]
        better = "higher" if self.is_entropy else self.better
        matrix = matrix_of(values, list(headings.values()), better, unranked)
        return matrix if self.is_fair else matrix.unjudged()

    @cached_property
    def thresholds(self) -> dict[tuple[str, str], str]:
        """By image and method, those of the median run, unless a refinement has moved them."""
        found = (
            run
            for run in self.records
            if "thresholds" in run["details"]
            and run.get("settings", {}).get("refinement", "none") == "none"
        )
        return {
            key: ", ".join(f"{each:.5g}" for each in median_run(seeds)["details"]["thresholds"])
            for key, seeds in group_by(found, lambda run: (run["image"], self.rival(run))).items()
        }

    @cached_property
    def overlaps(self) -> dict[str, dict[tuple[str, str], list[tuple[float, float]]]]:
        """Each seed's Dice and IoU, by method, and by image and reference class."""
        found: dict[str, dict] = {method: {} for method in self.by_method}
        for record in self.records:
            if truth := record.get("truth"):
                for row in truth["accuracy"][: len(truth["labels"])]:
                    seeds = found[self.rival(record)].setdefault((record["image"], row["name"]), [])
                    seeds.append((row["dice"] or 0.0, row["iou"] or 0.0))
        return found

    @cached_property
    def mean_overlaps(self) -> dict[str, dict[str, list[float]]]:
        """Mean Dice and IoU over images and seeds, by reference class and method."""
        runs: dict[str, dict[str, list]] = {}
        for method, own in self.overlaps.items():
            for (_, label), seeds in own.items():
                runs.setdefault(label, {}).setdefault(method, []).extend(seeds)
        return {
            label: {method: np.mean(seeds, axis=0).tolist() for method, seeds in row.items()}
            for label, row in runs.items()
        }


def find_contests(records: Sequence[MapRecord], pictures: Path | None = None) -> list[Contest]:
    """`pictures` is the folder from which the records' paths start, if the maps are to be shown."""
    contests = []
    for clusters, runs in group_by(records, lambda record: record["clusters_asked"]).items():
        found = []
        for score in dict.fromkeys([*OBJECTIVES, *SCORES]):
            better = SCORES[score].better
            scored = [record for record in runs if score_of(record, score) is not None]
            if better and scored:
                kinds = group_by(scored, _scale if score in OBJECTIVES else lambda _: ("", ""))
                for kind in sorted(kinds, key=lambda kind: kind[0]):
                    found.append(Contest(clusters, score, better, kinds[kind], kind[1]))
        shown = [each for score in _LEADING for each in found if each.score == score]
        leading = max(shown, key=lambda each: len(each.records), default=None)
        for each in found:
            is_leading = each is leading
            contests.append(
                replace(each, is_leading=True, pictures=pictures) if is_leading else each
            )
    return contests


def _scale(record: MapRecord) -> tuple[str, str]:
    shared = (part for part in variant_parts(record) if part.partition("=")[0] in _SCALES)
    return objective_name(record), ",".join(shared)


def mean_costs(records: Sequence[MapRecord]) -> dict[str, float]:
    """What a method's runs cost, and how many classes they found, on average."""
    return {
        "seconds": fmean(record["seconds"] for record in records),
        "evaluations": fmean(record["evaluations"] for record in records),
        "clusters": fmean(record["clusters"] for record in records),
    }
