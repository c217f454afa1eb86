"""The folder `papers`: the verdicts as a page and a table, and a folder for each experiment."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import ChoiceLoader, FileSystemLoader

from swarmseg import __version__
from swarmseg.core.files import replacing, write_csv
from swarmseg.core.layout import SKIPPED
from swarmseg.core.ownership import discard_others
from swarmseg.metrics.records import Skipped
from swarmseg.papers.experiments import EXPERIMENTS, PRINTED, Experiment, Row
from swarmseg.papers.judging.checks import Evidence, Finding, Verdict, overall
from swarmseg.papers.judging.claims import CLAIMS, Claim
from swarmseg.papers.judging.exhibits import exhibits_of
from swarmseg.report.rendering import environment
from swarmseg.report.study.files import write_tables_and_figures
from swarmseg.report.study.plots import Plot
from swarmseg.report.study.printed import Printed
from swarmseg.report.study.tables import Table


class Judged(NamedTuple):
    claim: Claim
    verdict: Verdict
    findings: list[Finding]
    ours: "Judged | None" = None  # the same claim for our form of the method, if that differs


class Section(NamedTuple):
    """What the page says of one experiment."""

    name: str
    experiment: Experiment
    n_runs: int
    n_seeds: int
    estimated: list[str]  # the scores that come from a sample of windows
    claims: list[Judged]
    overview: Table | None
    figures: list[Plot]
    printed: Sequence[Printed]
    files: list[Path]


def judge(name: str, evidence: Evidence) -> list[Judged]:
    """Judge each claim on the method as its paper prints it, and also on our form of it."""
    experiment = EXPERIMENTS[name]
    if not experiment.ours:
        return [_judged(claim, evidence) for claim in CLAIMS[name]]
    printed, ours = (evidence.with_form(experiment.methods[0], form) for form in (PRINTED, ""))
    return [_judged(claim, printed)._replace(ours=_judged(claim, ours)) for claim in CLAIMS[name]]


def _judged(claim: Claim, evidence: Evidence) -> Judged:
    nothing = [Finding("not testable", "Nothing could be measured.")]
    findings = claim.check(evidence) if evidence.rows else nothing
    if evidence.rows and evidence.is_scant:
        findings = [each.undecided() for each in findings]
    return Judged(claim, overall(findings), findings)


def write_papers(
    page: Path,
    measured: Iterable[tuple[str, list[Row]]],
    skipped: Sequence[Skipped],
    warnings: Sequence[str],
    settings: Mapping[str, Any],
) -> list[Path]:
    """`measured` has each experiment's name and rows. Returns the files written."""
    folder = page.parent
    sections = [
        _write_experiment(folder / name, Evidence(rows, folder.parent)) for name, rows in measured
    ]
    write_csv(folder / SKIPPED, ["image", "reason"], skipped)
    claims = write_tables_and_figures(folder, [_claims_table(sections)], {}, "verdicts.tex")
    text = _template().render(
        name=Path(settings.get("dataset") or "example").name,
        sections=sections,
        counts=Counter(judged.verdict for section in sections for judged in section.claims),
        skipped=skipped,
        warnings=warnings,
        version=__version__,
    )
    with replacing(page) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")
    return [page, folder / SKIPPED, *claims, *(file for each in sections for file in each.files)]


def _write_experiment(folder: Path, evidence: Evidence) -> Section:
    experiment = EXPERIMENTS[folder.name]
    tables, figures, printed = exhibits_of(experiment, evidence)
    files = (
        write_tables_and_figures(folder, tables, figures, "experiment.tex", printed)
        if tables
        else []
    )
    discard_others(folder, files)
    return Section(
        name=folder.name,
        experiment=experiment,
        n_runs=len(evidence.rows),
        n_seeds=len({row["seed"] for row in evidence.rows}),
        estimated=sorted({score for row in evidence.rows for score in row.get("estimated", ())}),
        claims=judge(folder.name, evidence),
        overview=tables[0] if tables else None,
        figures=list(figures.values()),
        printed=printed,
        files=files,
    )


def _claims_table(sections: Sequence[Section]) -> Table:
    rows = [
        {
            "experiment": section.name,
            "claim": claim.statement,
            "verdict": verdict,
            "measured": " ".join(finding.measured for finding in findings),
            "rule": claim.rule,
            "our_form": ours and ours.verdict,
            "our_form_measured": ours and " ".join(each.measured for each in ours.findings),
        }
        for section in sections
        for claim, verdict, findings, ours in section.claims
    ]
    return Table("claims", "The papers' claims", tuple(rows[0]), rows)


def _template() -> Any:
    templates = environment()
    loaders: Any = [FileSystemLoader(Path(__file__).parent), templates.loader]
    return templates.overlay(loader=ChoiceLoader(loaders)).get_template("papers.html")
