"""The tables of a study, as rows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from swarmseg.metrics.records import MapRecord
from swarmseg.report.grouping import group_by
from swarmseg.report.study.contests import Contest, mean_costs
from swarmseg.report.study.statistics import FEWEST_FRIEDMAN_BLOCKS, Pair, Summary, holm, summarise

Row = dict[str, Any]
KEYS = ("score", "clusters_asked")
COSTS = ("clusters", "seconds", "evaluations")
_SIGN_WORDS: dict[str | None, str] = {"+": "plus", "=": "equal", "-": "minus"}  # no formulas
COUNTS = tuple(_SIGN_WORDS.values())


class Table(NamedTuple):
    name: str
    caption: str
    columns: tuple[str, ...]
    rows: list[Row]


def study_tables(contests: Sequence[Contest]) -> list[Table]:
    tables = [
        Table(
            "ranks",
            "Each method over all images and seeds, with its mean rank and mean costs",
            (
                *KEYS,
                "unit",
                "method",
                "mean_rank",
                *Summary._fields,
                *COSTS,
                "estimated",
                "variant",
                *COUNTS,
            ),
            [row for each in contests if each.can_be_pooled for row in _rank_rows(each)],
        ),
        Table(
            "friedman",
            "Friedman's test, with Holm's correction over the numbers of clusters",
            (*KEYS, "block", "blocks", "methods", "statistic", "p", "p_holm", "remarks", "variant"),
            _friedman_rows(contests),
        ),
        Table(
            "wilcoxon",
            "Wilcoxon's signed-rank tests, with Holm's correction over all pairs at one k",
            (*KEYS, "unit", *Pair._fields, "variant"),
            [row for contest in contests for row in _wilcoxon_rows(contest)],
        ),
        Table(
            "summary",
            "Each method on each image, over its seeds",
            (*KEYS, "image", "method", *Summary._fields, *COSTS, "estimated", "variant", "sign"),
            [row for contest in contests for row in _summary_rows(contest)],
        ),
    ]
    if rows := [row for each in contests if each.is_leading for row in _class_rows(each)]:
        caption = "Dice and IoU of each reference class on each image, over the seeds"
        tables.append(Table("classes", caption, tuple(rows[0]), rows))
    if rows := [
        row for each in contests if each.score == "objective" for row in _threshold_rows(each)
    ]:
        caption = "The thresholds of each method's median run"
        tables.append(Table("thresholds", caption, tuple(rows[0]), rows))
    return tables


def _keys(contest: Contest) -> Row:
    return {
        "score": contest.name,
        "clusters_asked": contest.clusters,
        "unit": contest.unit,
        "variant": contest.within,
    }


def _who(runs: Sequence[MapRecord]) -> Row:
    return {"method": runs[0]["method"], "variant": runs[0].get("variant")}


def _summary_rows(contest: Contest) -> Iterator[Row]:
    repeats = group_by(contest.records, lambda record: (record["image"], contest.rival(record)))
    for (image, method), runs in repeats.items():
        cell = contest.matrix.rows[image][method]
        yield {
            **_keys(contest),
            **_who(runs),
            "image": image,
            **cell.summary._asdict(),
            **mean_costs(runs),
            "estimated": "yes" if any(contest.score in run["estimated"] for run in runs) else None,
            "sign": _SIGN_WORDS.get(cell.sign),
        }


def _class_rows(contest: Contest) -> Iterator[Row]:
    for method, runs in contest.by_method.items():
        for (image, label), seeds in contest.overlaps[method].items():
            dice, iou = (summarise(scores, "higher") for scores in zip(*seeds, strict=True))
            yield {
                "clusters_asked": contest.clusters,
                "image": image,
                **_who(runs),
                "class": label,
                "runs": dice.runs,
                "dice": dice.mean,
                "dice_deviation": dice.deviation,
                "iou": iou.mean,
                "iou_deviation": iou.deviation,
            }


def _threshold_rows(contest: Contest) -> Iterator[Row]:
    for (image, method), text in contest.thresholds.items():
        who = _who(contest.by_method[method])
        yield {"clusters_asked": contest.clusters, "image": image, **who, "thresholds": text}


def _rank_rows(contest: Contest) -> Iterator[Row]:
    for method, summary in contest.summaries.items():
        yield {
            **_keys(contest),
            **_who(contest.by_method[method]),
            **dict(zip(COUNTS, contest.matrix.counts(method) or (), strict=False)),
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
                    "remarks": " ".join(comparison.remarks + ([] if test else [untested])),
                }
            )
    for family in group_by((row for row in rows if "p" in row), lambda row: row["score"]).values():
        for row, corrected in zip(family, holm([row["p"] for row in family]), strict=True):
            row["p_holm"] = float(corrected)
    return rows
