"""A study's folder: its tables as CSV and LaTeX, and its figures as PDF."""

from collections.abc import Sequence
from pathlib import Path

from swarmseg.files import replacing, write_csv
from swarmseg.report.charts.pdf import write_pdf
from swarmseg.report.study.contests import Contest
from swarmseg.report.study.latex import latex_document, latex_tables
from swarmseg.report.study.tables import study_tables


def write_study(folder: Path, contests: Sequence[Contest]) -> list[Path]:
    figures = {
        f"{kind}_{contest.name}_k{contest.clusters}.pdf": drawing
        for contest in contests
        for kind, drawing in contest.charts.items()
    }
    tables = study_tables(contests)
    sources = {f"{table.name}.tex": latex_tables(table) for table in tables}
    sources["study.tex"] = latex_document(tables, list(figures))

    for name, drawing in figures.items():
        write_pdf(folder / name, drawing)
    for table in tables:
        write_csv(folder / f"{table.name}.csv", table.columns, table.rows)
    for name, source in sources.items():
        with replacing(folder / name) as partial:
            partial.write_text(source, encoding="utf-8")
    return [folder / name for name in (*figures, *sources, *(f"{t.name}.csv" for t in tables))]
