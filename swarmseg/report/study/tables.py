"""The tables of a study, as rows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from swarmseg.report.grouping import group_by
from swarmseg.report.study.contests import Contest, mean_costs
from swarmseg.report.study.statistics import FEWEST_FRIEDMAN_BLOCKS, Pair, Summary, holm, summarise

Row = dict[str, Any]
KEYS = ("score", "clusters_asked")
COSTS = ("clusters", "seconds", "evaluations")


class Table(NamedTuple):
    name: str
    caption: str
    columns: tuple[str, ...]
    rows: list[Row]


def study_tables(contests: Sequence[Contest]) -> list[Table]:
    return [
        Table(
            "ranks",
            "Each method over all images and seeds, with its mean rank and mean costs",
            (*KEYS, "unit", "method", "mean_rank", *Summary._fields, *COSTS, "estimated"),
            [row for each in contests if each.can_be_pooled for row in _rank_rows(each)],
        ),
        Table(
            "friedman",
            "Friedman's test, with Holm's correction over the numbers of clusters",
            (*KEYS, "block", "blocks", "methods", "statistic", "p", "p_holm", "remarks"),
            _friedman_rows(contests),
        ),
        Table(
            "wilcoxon",
            "Wilcoxon's signed-rank tests, with Holm's correction over all pairs at one k",
            (*KEYS, "unit", *Pair._fields),
            [row for contest in contests for row in _wilcoxon_rows(contest)],
        ),
        Table(
            "summary",
            "Each method on each image, over its seeds",
            (*KEYS, "image", "method", *Summary._fields, *COSTS, "estimated"),
            [row for contest in contests for row in _summary_rows(contest)],
        ),
    ]


def _keys(contest: Contest) -> Row:
    unit = "% above the best" if contest.is_relative else None
    return {"score": contest.name, "clusters_asked": contest.clusters, "unit": unit}


def _summary_rows(contest: Contest) -> Iterator[Row]:
    repeats = group_by(contest.records, lambda record: (record["image"], record["method"]))
    for (image, method), runs in repeats.items():
        values: list[Any] = [record["scores"][contest.score] for record in runs]
        yield {
            **_keys(contest),
            "image": image,
            "method": method,
            **summarise(values, contest.better)._asdict(),
            **mean_costs(runs),
            "estimated": "yes" if any(contest.score in run["estimated"] for run in runs) else None,
        }


def _rank_rows(contest: Contest) -> Iterator[Row]:
    for method, summary in contest.summaries.items():
        yield {
            **_keys(contest),
            "method": method,
            "mean_rank": contest.comparison.ranks.get(method) if contest.comparison else None,
            **summary._asdict(),
            **contest.costs[method],
            "estimated": "yes" if contest.is_estimated else None,
        }


def _wilcoxon_rows(contest: Contest) -> list[Row]:
    pairs = contest.comparison.pairs if contest.comparison else []
    return [_keys(contest) | pair._asdict() for pair in pairs]


def _friedman_rows(contests: Sequence[Contest]) -> list[Row]:
    rows = []
    untested = f"Friedman's test needs 3 methods and {FEWEST_FRIEDMAN_BLOCKS} blocks."
    for contest in contests:
        if comparison := contest.comparison:
            test = comparison.friedman
            rows.append(
                {
                    **_keys(contest),
                    "block": comparison.block,
                    "blocks": comparison.n_blocks,
                    "methods": len(comparison.ranks),
                    **(test._asdict() if test else {}),
                    "remarks": " ".join(contest.remarks + ([] if test else [untested])),
                }
            )
    for family in group_by((row for row in rows if "p" in row), lambda row: row["score"]).values():
        for row, corrected in zip(family, holm([row["p"] for row in family]), strict=True):
            row["p_holm"] = float(corrected)
    return rows
