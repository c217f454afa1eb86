"""Testing claims on an experiment's rows. Each check gives a verdict and what it measured."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path
from statistics import fmean, geometric_mean, median, stdev
from typing import Literal, NamedTuple, cast

from swarmseg.core.scores import SCORES
from swarmseg.metrics.records import MapRecord
from swarmseg.papers.experiments import GROWTH, Row
from swarmseg.report.formats import counted, number
from swarmseg.report.grouping import group_by, rival_name
from swarmseg.report.study.comparison import Comparison, Observation, compare
from swarmseg.report.study.contests import Contest, find_contests
from swarmseg.report.study.statistics import Pair, blocks_needed, holm, rank_sum_tests, sign_of

SOLVED = 1e-8  # a benchmark's cost counts as 0 below this, as is the custom

Verdict = Literal["holds", "fails", "mixed", "inconclusive", "not testable"]

MARGIN = 0.001  # a relative difference that is too small to matter
NEAR_BEST = 1.0  # in % of the objective
NEARLY_ALL, HALF = 0.9, 0.5
MOST_EXPONENT = 1.25  # linear growth is 1
FEWEST_SEEDS, FEWEST_RUNS = 3, 10  # of each method, for any verdict
FEWEST_FUNCTION_SEEDS = 5  # with fewer, no test passes once it is corrected for four rivals

_TITLES = {"seconds": "CPU time", "rounds": "Rounds of FCM"}
_NEEDS_SEEDS = "It takes more seeds."


class Evidence:
    def __init__(self, rows: list[Row], pictures: Path | None = None) -> None:
        self.rows, self.pictures = rows, pictures
        self.by_method = group_by(rows, rival_name)

    def with_form(self, method: str, variant: str) -> "Evidence":
        """With only one form of the method, which then goes by the method's name."""
        rows = (row for row in self.rows if row["method"] != method or row["variant"] == variant)
        return Evidence([row | {"variant": ""} for row in rows])

    @cached_property
    def contests(self) -> list[Contest]:
        """Where each image has its own k, the images still form one study."""
        asked = {row["clusters_asked"] for row in self.rows} - {"auto"}
        records = [
            row | {"clusters_asked": "own"}
            if len(asked) > 1 and row["clusters_asked"] in asked
            else row
            for row in self.rows
        ]
        return find_contests(cast("list[MapRecord]", records), self.pictures)

    def contest(self, score: str, method: str) -> Contest | None:
        """Return the contest on this score, at equal k, in which the method took part."""
        at_equal_k = (each for each in self.contests if each.clusters != "auto")
        on_score = (each for each in at_equal_k if each.score == score)
        return next((each for each in on_score if method in each.by_method), None)

    def per_image(
        self, measure: str, method: str, average: Callable[[Sequence[float]], float] | None = None
    ) -> dict[str, float]:
        """A score or a cost, averaged over the seeds, on each image where it is finite.

        Of times the median is taken, so that no one slow run decides a verdict.
        """
        average = average or (median if measure == "seconds" else fmean)
        averages = {}
        for image, runs in group_by(self.by_method[method], lambda row: row["image"]).items():
            values = [run["scores"].get(measure, run.get(measure)) for run in runs]
            if all(isinstance(value, int | float) for value in values):
                averages[image] = average(values)
        return averages

    def spreads(self, method: str) -> dict[str, float]:
        """On each image, the objective's deviation over the seeds, in % of its mean."""
        return self.per_image("objective", method, _relative_deviation) if self.is_repeated else {}

    @property
    def is_repeated(self) -> bool:
        return len({row["seed"] for row in self.rows}) > 1

    @property
    def is_scant(self) -> bool:
        n_seeds = len({row["seed"] for row in self.rows})
        return n_seeds < FEWEST_SEEDS or min(map(len, self.by_method.values())) < FEWEST_RUNS

    def costs(self, cost: str) -> dict[str, dict[str, list[float]]]:
        """Each seed's cost, by benchmark function and method."""
        return {
            function: {
                method: [max(run[cost], SOLVED) for run in seeds]
                for method, seeds in group_by(runs, rival_name).items()
            }
            for function, runs in group_by(self.rows, lambda row: row["function"]).items()
        }

    def on_functions(self, cost: str) -> dict[str, Comparison]:
        """The methods' ranks and tests on each benchmark function, seed by seed."""
        comparisons = {}
        for function, runs in group_by(self.rows, lambda row: row["function"]).items():
            observations = [
                Observation(function, rival_name(run), run["seed"], max(run[cost], SOLVED))
                for run in runs
            ]
            if comparison := compare(observations, subject="function"):
                comparisons[function] = comparison
        return comparisons


def _relative_deviation(values: Sequence[float]) -> float:
    return 100 * stdev(values) / (fmean(values) or math.inf)


class Finding(NamedTuple):
    verdict: Verdict
    measured: str

    def undecided(self) -> "Finding":
        """Keep what was measured, but draw no conclusion from so few runs."""
        if self.verdict in ("inconclusive", "not testable"):
            return self
        needs = f"A verdict takes {FEWEST_SEEDS} seeds, and {FEWEST_RUNS} runs of each method."
        return Finding("inconclusive", f"{self.measured} {needs}")


def overall(findings: Sequence[Finding]) -> Verdict:
    """What all testable checks agree on. If some pass and some fail, the verdict is mixed."""
    verdicts = {finding.verdict for finding in findings} - {"not testable"}
    if "mixed" in verdicts or {"holds", "fails"} <= verdicts:
        return "mixed"
    return "inconclusive" if len(verdicts) > 1 else next(iter(verdicts), "not testable")


def beats(evidence: Evidence, score: str, method: str, rival: str) -> Finding:
    """Check that the method beats the rival significantly, and by more than the margin.

    A difference beyond the margin that is not significant shows neither a lead nor its absence.
    """
    contest = evidence.contest(score, method)
    if not contest or not contest.comparison or rival not in contest.by_method:
        return _lacking(score, rival)
    pair = _pair(contest.comparison, method, rival)
    if not pair or not _can_differ(contest.comparison, pair):
        return Finding("inconclusive", f"{contest.title} against {rival}: too few runs to test.")
    at_equal_k = Evidence([dict(record) for record in contest.records])
    if (ratio := _ratio(at_equal_k, score, method, rival)) is None:
        return _lacking(score, rival)
    gain = ratio - 1 if contest.better == "higher" else 1 - ratio
    won, lost = (pair.wins, pair.losses) if pair.first == method else (pair.losses, pair.wins)
    return _finding(
        pair.winner == method and gain > MARGIN,
        f"{contest.title} against {rival}: {_change(ratio)}; won {won}, tied {pair.ties}, "
        f"lost {lost}; p = {number(pair.p_holm, 2)}.",
        is_open=not pair.winner and abs(gain) > MARGIN,
    )


def changes(evidence: Evidence, measure: str, method: str, rival: str, limit: float) -> Finding:
    """The ratio to the rival reaches the limit: from above for costs, from below for scores."""
    if (ratio := _ratio(evidence, measure, method, rival)) is None:
        return _lacking(measure, rival)
    is_score = measure in SCORES and SCORES[measure].better == "higher"
    return _finding(
        ratio >= limit if is_score else ratio <= limit,
        f"{_title(measure)} against {rival}: {ratio:.3f} times, "
        f"where at {'least' if is_score else 'most'} {limit:g} passes.",
    )


def steadier(evidence: Evidence, method: str, rival: str) -> Finding:
    if not evidence.is_repeated:
        return Finding("inconclusive", _NEEDS_SEEDS)
    own, other = (fmean(evidence.spreads(each).values()) for each in (method, rival))
    return _finding(
        own < other - 100 * MARGIN,
        f"Deviation of J over the seeds: {own:.3f}%, against {other:.3f}% for {rival}.",
    )


def ends_near_best(evidence: Evidence, method: str) -> Finding:
    contest = evidence.contest("objective", method)
    if not contest or not evidence.is_repeated:
        return Finding("inconclusive", _NEEDS_SEEDS)
    near = [gap <= NEAR_BEST for gap in contest.values[method]]
    found = _how_often(near, f"runs end within {NEAR_BEST:g}% of the image's best J")
    return _finding(found.verdict == "holds", found.measured)


def has_most_best_scores(
    evidence: Evidence, scores: Sequence[str], method: str, rivals: Sequence[str]
) -> Finding:
    """Check that the method is best most often. All within the margin count as best."""
    firsts = Counter(dict.fromkeys([method, *rivals], 0))
    for score in scores:
        means = {each: evidence.per_image(score, each) for each in firsts}
        for image in set.intersection(*map(set, means.values())):
            best = max(each[image] for each in means.values())
            firsts.update(each for each in means if best - means[each][image] <= MARGIN * abs(best))
    counts = ", ".join(f"{each} {count}" for each, count in firsts.items())
    return _finding(
        all(firsts[method] > firsts[rival] for rival in rivals), f"Best scores: {counts}."
    )


def is_last(evidence: Evidence, score: str, method: str, rivals: Sequence[str]) -> Finding:
    verdicts = [beats(evidence, score, rival, method).verdict for rival in rivals]
    ahead = verdicts.count("holds")
    verdict = overall([Finding(each, "") for each in verdicts])
    return Finding(
        verdict, f"{_title(score)}: {ahead} of {len(rivals)} swarms beat {method} significantly."
    )


def finds_true_k(evidence: Evidence, method: str) -> Finding:
    runs = [run for run in evidence.by_method[method] if run["true_clusters"]]
    if not runs:
        return Finding("not testable", "It takes a reference with classes.")
    found = [run["clusters"] == run["true_clusters"] for run in runs]
    return _how_often(found, "runs find the true k")


def agrees_on_k(evidence: Evidence, method: str) -> Finding:
    if not evidence.is_repeated:
        return Finding("inconclusive", _NEEDS_SEEDS)
    images = group_by(evidence.by_method[method], lambda row: row["image"]).values()
    agree = [a["clusters"] == b["clusters"] for runs in images for a, b in combinations(runs, 2)]
    return _how_often(agree, "pairs of runs on one image find the same k")


def leads_on_functions(
    functions: Sequence[Mapping[str, Sequence[float]]], method: str, most_losses: int
) -> list[Finding]:
    """For each rival: significantly ahead on more functions than behind, and behind on few."""
    if len(functions[0][method]) < FEWEST_FUNCTION_SEEDS:
        return [Finding("inconclusive", f"It takes {FEWEST_FUNCTION_SEEDS} seeds.")]
    signs: dict[str, list[str]] = {rival: [] for rival in functions[0] if rival != method}
    for costs in functions:
        tests = rank_sum_tests([(costs[method], costs[rival]) for rival in signs], "lower")
        p_values, ahead = zip(*filter(None, tests), strict=True)
        for own, p, is_ahead in zip(signs.values(), holm(p_values), ahead, strict=True):
            own.append(sign_of(p, is_ahead))
    return [
        _finding(
            won > lost <= most_losses,
            f"Against {rival}: ahead on {counted(won, 'function')}, level on {level}, "
            f"behind on {lost}.",
            is_open=won == lost == 0
            and any(median(f[method]) != median(f[rival]) for f in functions),
        )
        for rival, own in signs.items()
        for won, level, lost in [map(own.count, "+=-")]
    ]


def growth_exponents(evidence: Evidence, method: str) -> dict[str, float]:
    """For each size, the power of it with which the time grows."""
    return {
        size: math.log(median(run["seconds_enlarged"] / run["seconds"] for run in runs), GROWTH)
        for size, runs in group_by(evidence.by_method[method], lambda row: row["size"]).items()
    }


def grows_linearly(evidence: Evidence, method: str) -> list[Finding]:
    return [
        _finding(power <= MOST_EXPONENT, f"{method}: time grows as {size}^{power:.2f}.")
        for size, power in growth_exponents(evidence, method).items()
    ]


def _finding(passed: bool, measured: str, is_open: bool = False) -> Finding:
    return Finding("inconclusive" if is_open else "holds" if passed else "fails", measured)


def _how_often(outcomes: Sequence[bool], what: str) -> Finding:
    share = fmean(outcomes)
    verdict: Verdict = "holds" if share >= NEARLY_ALL else "mixed" if share >= HALF else "fails"
    return Finding(verdict, f"{sum(outcomes):,} of {len(outcomes):,} {what}.")


def _lacking(measure: str, rival: str) -> Finding:
    cause = "it takes a reference with classes" if measure == "accuracy" else "nothing to compare"
    return Finding("not testable", f"{_title(measure)} against {rival}: {cause}.")


def _ratio(evidence: Evidence, measure: str, method: str, rival: str) -> float | None:
    """The geometric mean over the images on which both have a positive mean."""
    own, other = (evidence.per_image(measure, each) for each in (method, rival))
    ratios = [own[image] / other[image] for image in own if own[image] > 0 < other.get(image, 0)]
    return geometric_mean(ratios) if ratios else None


def _pair(comparison: Comparison, method: str, rival: str) -> Pair | None:
    pairs = (each for each in comparison.pairs if {each.first, each.second} == {method, rival})
    return next(pairs, None)


def _can_differ(comparison: Comparison, pair: Pair) -> bool:
    n_methods = len({name for each in comparison.pairs for name in (each.first, each.second)})
    return pair.wins + pair.ties + pair.losses >= blocks_needed(n_methods)


def _title(measure: str) -> str:
    return _TITLES.get(measure) or SCORES[measure].title


def _change(ratio: float) -> str:
    return f"{abs(ratio - 1):.2%} {'higher' if ratio > 1 else 'lower'}"
