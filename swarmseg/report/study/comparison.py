"""Methods compared on one score, from plain rows.

A `Comparison` has their ranks and tests over all blocks. A `Matrix` is the table that papers print,
with each method's mean and deviation on each image.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

import numpy as np

from swarmseg.report.formats import counted, listed
from swarmseg.report.grouping import group_by
from swarmseg.report.study.statistics import (
    Better,
    Friedman,
    Pair,
    Summary,
    blocks_needed,
    friedman,
    mean_ranks,
    merge_ties,
    rank_sum_tests,
    sign_of,
    summarise,
    wilcoxon,
)

SIGNS = ("+", "=", "-")


class Observation(NamedTuple):
    subject: str  # an image, or a benchmark function
    method: str
    seed: int
    value: float


@dataclass(frozen=True)
class Comparison:
    block: str  # what one block is, in words
    n_blocks: int  # those behind the ranks and Friedman's test
    ranks: dict[str, float]  # the best first
    friedman: Friedman | None
    pairs: list[Pair]
    remarks: list[str]  # the limits of what the tests show

    @property
    def leaders(self) -> list[str]:
        """The methods that share the best mean rank. None leads if all do."""
        best = [name for name, rank in self.ranks.items() if rank == min(self.ranks.values())]
        return best if len(best) < len(self.ranks) else []

    @property
    def verdict(self) -> str:
        if not self.leaders:
            return "All methods have the same mean rank." if self.ranks else "No ranking."
        first, *equals = self.leaders
        place = f"{', '.join(self.leaders)} share first place" if equals else f"{first} ranks first"
        if unranked := [method for method in self.against_leader if method not in self.ranks]:
            place += f" (not ranked: {', '.join(unranked)})"
        if ahead := [name for name, pair in self.against_leader.items() if pair.winner == name]:
            return f"{place}, but by the size of the differences it is behind {listed(ahead)}."
        if self.behind_leader:
            rivals = f"{len(self.behind_leader)} of {counted(len(self.against_leader), 'rival')}"
            return f"{place}; {first if equals else 'it'} is significantly ahead of {rivals}."
        if self.n_blocks < blocks_needed(len(self.against_leader) + 1):
            return f"{place}, but the runs are too few to test that."
        return f"{place}, but not significantly ahead of any method."

    @property
    def account(self) -> str:
        """The verdict, with its test and all of its caveats."""
        test = (
            "The test is Wilcoxon's signed-rank test at the 5% level, with Holm's correction, on "
            f"{counted(self.n_blocks, 'block')}; a block is {self.block}."
        )
        return " ".join([self.verdict, test, *self.remarks])

    @property
    def groups(self) -> list[list[str]]:
        """Sets of methods among which the test finds no difference. Each such pair is in one."""
        differ = {frozenset(pair[:2]) for pair in self.pairs if pair.winner}
        groups: list[list[str]] = []
        for pair in combinations(self.ranks, 2):
            if frozenset(pair) in differ or any({*pair} <= {*group} for group in groups):
                continue
            members = set(pair)
            for method in self.ranks:
                if not any(frozenset((method, member)) in differ for member in members):
                    members.add(method)
            groups.append([method for method in self.ranks if method in members])
        return groups

    @property
    def against_leader(self) -> dict[str, Pair]:
        """Each other method's test against the first in the ranking."""
        leader = next(iter(self.ranks), None)
        return {
            pair.second if pair.first == leader else pair.first: pair
            for pair in self.pairs
            if leader in (pair.first, pair.second)
        }

    @property
    def behind_leader(self) -> list[str]:
        tests = self.against_leader
        return [method for method, pair in tests.items() if pair.winner not in (None, method)]


def compare(
    observations: Sequence[Observation], better: Better = "lower", subject: str = "image"
) -> Comparison | None:
    """Rank and test the methods, if there are two. Values that are not finite are left out.

    A block is a subject, with each method's mean over its seeds. If the subjects are too few for
    any test to pass, a block is one seed on one subject, and says nothing of other subjects.
    """
    finite = [each for each in observations if math.isfinite(each.value)]
    methods = list(dict.fromkeys(each.method for each in finite))
    if len(methods) < 2:
        return None
    needed = blocks_needed(len(methods))
    n_subjects = len({each.subject for each in finite})
    by_seed = n_subjects < needed and len({each.seed for each in finite}) > 1
    scores = _score_table(finite, methods, by_seed)
    ranked, complete = _complete_part(scores, methods)
    ranks = dict(zip(ranked, mean_ranks(complete, better).tolist(), strict=True)) if ranked else {}

    remarks = []
    if by_seed:
        remarks.append(f"The tests speak only of the {counted(n_subjects, subject)} given.")
    if len(scores) < needed:
        remarks.append(
            f"Too few blocks: no pair of {len(methods)} methods can differ significantly "
            f"with fewer than {needed}."
        )
    if unranked := [method for method in methods if method not in ranks]:
        remarks.append(f"Not ranked, for lack of runs: {', '.join(unranked)}.")
    if ranks and (dropped := len(scores) - len(complete)):
        remarks.append(f"Ranks leave out {counted(dropped, 'block')} in which a method has no run.")
    return Comparison(
        f"one seed on one {subject}" if by_seed else f"one {subject}, averaged over its seeds",
        len(complete),
        dict(sorted(ranks.items(), key=lambda item: item[1])),
        friedman(complete),
        wilcoxon(scores, methods, better),
        remarks,
    )


def _score_table(rows: Sequence[Observation], methods: list[str], by_seed: bool) -> np.ndarray:
    """(n_blocks, n_methods), with NaN where a method has no run."""
    blocks = group_by(rows, lambda each: (each.subject, each.seed if by_seed else None))
    table = np.full((len(blocks), len(methods)), np.nan)
    for row, block in zip(table, blocks.values(), strict=True):
        for method, runs in group_by(block, lambda each: each.method).items():
            row[methods.index(method)] = fmean(each.value for each in runs)
        row[:] = merge_ties(row)
    return table


def _complete_part(scores: np.ndarray, methods: list[str]) -> tuple[list[str], np.ndarray]:
    """The methods to rank, and their scores in the blocks that have them all.

    A method that misses most blocks is dropped itself, so that it does not cost the others theirs.
    """
    kept = np.isfinite(scores).mean(axis=0) > 0.5
    complete = scores[np.isfinite(scores[:, kept]).all(axis=1)][:, kept]
    if kept.sum() < 2 or not len(complete):
        return [], np.empty((0, 0))
    return [method for method, keep in zip(methods, kept, strict=True) if keep], complete


class Cell(NamedTuple):
    summary: Summary
    is_best: bool  # by its mean, in its row
    sign: str | None  # "+" if the first method is significantly better than this one


class Matrix(NamedTuple):
    methods: list[str]  # the first is the one that the others are tested against
    rows: dict[str, dict[str, Cell]]  # by subject and method

    def counts(self, method: str) -> list[int] | None:
        """On how many subjects the first method is better than this one, level and worse."""
        signs = Counter(row[method].sign for row in self.rows.values() if method in row)
        return [signs[sign] for sign in SIGNS] if signs.keys() - {None} else None

    def unjudged(self) -> "Matrix":
        """For scores that must not be compared."""
        rows = {
            name: {method: Cell(cell.summary, False, None) for method, cell in row.items()}
            for name, row in self.rows.items()
        }
        return Matrix(self.methods, rows)


def matrix_of(
    values: Mapping[str, Mapping[str, Sequence[float]]],
    methods: Sequence[str],
    better: Better,
    unranked: Collection[str] = (),
) -> Matrix:
    """`values` has the seeds' scores by subject and method. The `unranked` are never the best."""
    methods = sorted(methods, key=lambda method: method in unranked)
    first = methods[0]
    tested = [(name, m) for name, row in values.items() if first in row for m in row if m != first]
    samples = [(values[name][first], values[name][method]) for name, method in tested]
    tests = zip(tested, rank_sum_tests(samples, better), strict=True)
    signs = {cell: sign_of(*test) for cell, test in tests if test}
    rows = {}
    for name, row in values.items():
        rivals = [method for method in row if method not in unranked]
        means = merge_ties([sum(row[each]) / len(row[each]) for each in rivals]).tolist()
        best = (min if better == "lower" else max)(means) if len(rivals) > 1 else None
        leaders = [method for method, mean in zip(rivals, means, strict=True) if mean == best]
        rows[name] = {
            method: Cell(summarise(seeds, better), method in leaders, signs.get((name, method)))
            for method, seeds in row.items()
        }
    return Matrix(list(methods), rows)
