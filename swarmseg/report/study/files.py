"""A study's folder: its tables as CSV and LaTeX, and its figures as PDF."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from swarmseg.core.files import replacing, write_csv
from swarmseg.core.run import file_name
from swarmseg.report.study.contests import Contest
from swarmseg.report.study.latex import latex_document, latex_matrices, latex_tables
from swarmseg.report.study.matrices import Matrix
from swarmseg.report.study.plots import Plot
from swarmseg.report.study.tables import Table, study_tables


def write_study(folder: Path, charts: Mapping[Contest, Mapping[str, Plot]]) -> list[Path]:
    contests = list(charts)
    tables, figures = study_tables(contests), study_figures(charts)
    return write_tables_and_figures(folder, tables, figures, "study.tex", study_matrices(contests))


def study_figures(charts: Mapping[Contest, Mapping[str, Plot]]) -> dict[str, Plot]:
    """Give each contest's figures the names of their files."""
    figures = {}
    for contest, plots in charts.items():
        for kind, plot in plots.items():
            parts = [kind, contest.name, f"k{contest.clusters}", contest.within]
            figures["_".join(map(file_name, filter(None, parts))) + ".pdf"] = plot
    return figures


def study_matrices(contests: Sequence[Contest]) -> dict[str, Matrix]:
    """Without refinement, the objective before it would only repeat the objective."""
    matrices: dict[str, Matrix] = {}
    final = [each.matrix for each in contests if each.score == "objective"]
    for each in contests:
        if each.score != "objective_before" or each.matrix not in final:
            matrices[f"{each.title} at k = {each.clusters}"] = each.matrix
    return matrices


def write_tables_and_figures(
    folder: Path,
    tables: Sequence[Table],
    figures: Mapping[str, Plot],
    document: str,
    matrices: Mapping[str, Matrix] = {},
) -> list[Path]:
    """`figures` are by file name, and `document` is the LaTeX file that gathers everything."""
    sources = {"matrices.tex": latex_matrices(matrices)} if matrices else {}
    sources |= {f"{table.name}.tex": latex_tables(table) for table in tables}
    sources[document] = latex_document(list(sources), figures)

    for name, plot in figures.items():
        plot.save(folder / name)
    for table in tables:
        write_csv(folder / f"{table.name}.csv", table.columns, table.rows)
    for name, source in sources.items():
        with replacing(folder / name) as partial:
            partial.write_text(source, encoding="utf-8")
    return [folder / name for name in (*figures, *sources, *(f"{t.name}.csv" for t in tables))]
