"""A study's tables as a paper prints them. The page and the LaTeX files show the same ones."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from swarmseg.core.run import file_name
from swarmseg.report.formats import MISSING, fixed, number
from swarmseg.report.grouping import group_by, method_title, plain_part, variant_parts
from swarmseg.report.study.comparison import Matrix
from swarmseg.report.study.contests import Contest
from swarmseg.report.study.statistics import Summary

_MOST_DIGITS = 6


class Entry(NamedTuple):
    text: str
    is_bold: bool = False


class Printed(NamedTuple):
    kind: str  # the stem of its file
    label: str
    title: str
    key: str  # how to read it
    head: list[str]
    rows: dict[str, list[Entry]]  # by the text in the first column


KINDS = ("ranking", "matrices", "thresholds", "variants")  # in the order in which they are printed


def printed_tables(contests: Sequence[Contest], variants_apart: bool = True) -> list[Printed]:
    """Scores before refinement are left out where they repeat the final ones."""
    final = [each.matrix for each in contests if each.score == "objective"]
    tables: list[Printed] = []
    for contest in sorted(contests, key=_importance):
        if contest.score == "objective_before" and contest.matrix in final:
            continue
        label = "-".join(filter(None, [contest.name, f"k{contest.clusters}", contest.within]))
        title = f"{contest.title} at k = {contest.clusters}"
        if contest.score == "objective" or contest.is_leading:
            tables += _ranking(contest, label, title)
        if contest.score == "objective" and contest.thresholds:
            tables.append(_thresholds(contest, label))
        if variants_apart:
            leading = next(c for c in contests if c.is_leading and c.clusters == contest.clusters)
            tables += _matrices(contest, leading, label, title)
        else:
            tables.append(printed_matrix(contest.matrix, label, title))
    tables = [table._replace(label=file_name(f"{table.kind}-{table.label}")) for table in tables]
    return sorted(tables, key=lambda table: KINDS.index(table.kind))


def _importance(contest: Contest) -> tuple[bool, bool, bool]:
    return contest.score != "objective", not contest.is_leading, contest.score == "objective_before"


def _ranking(contest: Contest, label: str, title: str) -> Iterator[Printed]:
    if not (comparison := contest.comparison) or not comparison.ranks:
        return
    rows = {}
    for method, rank in comparison.ranks.items():
        rows[method] = [Entry(fixed(rank, 2)), Entry(MISSING), Entry(MISSING)]
        if pair := comparison.against_leader.get(method):
            counts = [pair.wins, pair.ties, pair.losses][:: -1 if pair.first == method else 1]
            p = Entry(number(pair.p_holm, 2), bool(pair.winner))
            rows[method][1:] = Entry("/".join(map(str, counts))), p
    head = ["Method", "Mean rank", f"{next(iter(rows))} won/tied/lost", "Corrected p"]
    key = f"{comparison.account} A significant p is bold."
    yield Printed("ranking", label, f"Ranking by {title}", key, head, rows)


def _thresholds(contest: Contest, label: str) -> Printed:
    found, methods = contest.thresholds, contest.matrix.methods
    rows = {
        image: [Entry(found.get((image, method), MISSING)) for method in methods]
        for image, _ in found
    }
    is_scaled = any(record["scale"] != "none" for record in contest.records)
    key = "Those of each method's median run. Each is the highest level of its class"
    key += ", in scaled values." if is_scaled else "."
    title = f"Thresholds by {contest.title} at k = {contest.clusters}"
    return Printed("thresholds", label, title, key, ["Image", *methods], rows)


def _matrices(contest: Contest, leading: Contest, label: str, title: str) -> Iterator[Printed]:
    """A setting that varies for all methods makes a table for each value.

    Where one varies only for some, each of those appears once, in its best form by the leading
    score, and its variants have a table of their own.
    """
    firsts = {rival: runs[0] for rival, runs in contest.by_method.items()}
    if len({record["method"] for record in firsts.values()}) == 1:
        yield printed_matrix(contest.matrix, label, title)
        return
    parts = {rival: variant_parts(record) for rival, record in firsts.items()}
    shared = set.intersection(*({part.split("=")[0] for part in own} for own in parts.values()))
    ranks = leading.comparison.ranks if leading.comparison else {}

    def part_of(rival: str, is_shared: bool) -> str:
        own = (part for part in parts[rival] if part not in contest.within.split(","))
        own = (part for part in own if (part.split("=")[0] in shared) == is_shared)
        return ",".join(plain_part(firsts[rival], part) for part in own)

    for condition, rivals in group_by(firsts, lambda rival: part_of(rival, True)).items():
        name, heading = (
            (f"{label}-{condition}", f"{title}, {condition}") if condition else (label, title)
        )
        headings, note = {}, ""
        for method, forms in group_by(rivals, lambda rival: method_title(firsts[rival])).items():
            best = min(forms, key=lambda form: ranks.get(leading.rival(firsts[form]), math.inf))
            headings[best] = method
            if len(forms) > 1:
                chosen = f"the best by {leading.title}" if ranks else "the first"
                note += (
                    f" {method} has {part_of(best, False)}, {chosen} of its {len(forms)} variants."
                )
                own = contest.matrix_among({form: part_of(form, False) for form in forms})
                table = printed_matrix(own, f"{name}-{method}", f"Variants of {method}: {heading}")
                yield table._replace(kind="variants")
        table = printed_matrix(contest.matrix_among(headings), name, heading)
        yield table._replace(key=table.key + note)


def printed_matrix(matrix: Matrix, label: str, title: str, subject: str = "Image") -> Printed:
    rows = {}
    for name, row in matrix.rows.items():
        texts = matched_digits([cell.summary for cell in row.values()])
        entries = {
            method: Entry(f"{text} ({cell.sign})" if cell.sign else text, cell.is_best)
            for (method, cell), text in zip(row.items(), texts, strict=True)
        }
        rows[name] = [entries.get(method, Entry(MISSING)) for method in matrix.methods]
    cells = [cell for row in matrix.rows.values() for cell in row.values()]
    key = "Mean ± deviation over the seeds." * any(cell.summary.runs > 1 for cell in cells)
    key += " Bold is a row's best before rounding." * any(cell.is_best for cell in cells)
    if any(counts := list(map(matrix.counts, matrix.methods))):
        rows["+/=/-"] = [Entry("/".join(map(str, each or ()))) for each in counts]
        key += (
            f" +, = and -: in that row alone, {matrix.methods[0]} is better, not significantly "
            "different or worse (Wilcoxon's rank-sum test at the 5% level, uncorrected)."
        )
    return Printed("matrices", label, title, key.strip(), [subject, *matrix.methods], rows)


def matched_digits(row: Sequence[Summary]) -> list[str]:
    """Write a row's means and deviations to one decimal place: the least deviation's second digit.

    Where the means are tiny or far apart, each has an exponent, which its deviation shares.
    """
    sizes = [abs(each.mean) for each in row if each.mean] or [1]
    is_plain = 1e-3 <= max(sizes) < 1e4 * min(sizes)
    most = _MOST_DIGITS - 1 - _power(max(sizes))
    least_deviation = min((each.deviation for each in row if each.deviation), default=None)
    decimals = max(0, min(most, 1 - _power(least_deviation)) if least_deviation else most)
    texts = []
    for each in row:
        values = [value for value in (each.mean, each.deviation) if value is not None]
        if is_plain or not any(values):
            texts.append(" ± ".join(fixed(value, decimals) for value in values) or "∞")
        else:
            power = _power(max(map(abs, values)))
            digits = " ± ".join(fixed(value / 10.0**power, 2) for value in values)
            texts.append(f"({digits})e{power}" if len(values) > 1 else f"{digits}e{power}")
    return texts


def _power(size: float) -> int:
    return math.floor(math.log10(size))
