"""Writing a study's folder: its tables as CSV and LaTeX, and its figures as PDF.

pdfLaTeX compiles the LaTeX, whatever the names in it.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from swarmseg.core.files import replacing, write_csv
from swarmseg.core.run import file_name
from swarmseg.report.formats import number
from swarmseg.report.grouping import group_by
from swarmseg.report.study.comparison import Cell, Matrix
from swarmseg.report.study.contests import Contest
from swarmseg.report.study.plots import Plot
from swarmseg.report.study.tables import Row, Table, study_tables

SPECIAL = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "±": r"$\pm$",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as options of the line break
    "*": "{*}",
    "-": "{-}",  # two would join into a dash
}
# Printable ASCII, and the accented letters that LaTeX sets without a further package.
PLAIN = re.compile("[ -~±À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")

# Columns of running text wrap, so that a long name does not push a table off the page.
WIDTHS = {"image": "3.5cm", "block": "4cm", "remarks": "8cm"}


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
    """Return the matrices by title, without those before refinement that repeat the final ones."""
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


WIDTHS |= {"claim": "3.5cm", "measured": "5.5cm", "rule": "4.5cm", "our_form_measured": "5.5cm"}
WIDTHS |= {"first": "4cm", "second": "4cm", "winner": "4cm", "variant": "2.8cm"}
METHODS_ABREAST = 5
MOST_WITH_ROOM = 13  # with more columns, headings are set one word to a line

PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,landscape,margin=15mm]{geometry}
\usepackage{booktabs,graphicx,longtable}
\setlength{\LTcapwidth}{\textwidth}
\setlength{\tabcolsep}{4pt}
\begin{document}
\small\raggedright
"""


def escape(text: str) -> str:
    """Letters of other scripts become code points, which any installation can print."""
    return "".join(
        SPECIAL.get(letter, letter) if PLAIN.match(letter) else f"(U+{ord(letter):04X})"
        for letter in text
    )


def latex_tables(table: Table) -> str:
    """A `longtable` for each score, if the rows have one. They need booktabs and longtable."""
    parts = group_by(table.rows, lambda row: row.get("score"))
    return "\n".join(_longtable(table, score, rows) for score, rows in parts.items())


def latex_matrices(matrices: Mapping[str, Matrix]) -> str:
    """Typeset the matrices under their titles. One with many methods takes several tables."""
    tables = []
    for title, matrix in matrices.items():
        for start in range(0, len(matrix.methods), METHODS_ABREAST):
            methods = matrix.methods[start : start + METHODS_ABREAST]
            rows = [
                [_cell(name), *(_mean_and_deviation(row.get(method)) for method in methods)]
                for name, row in matrix.rows.items()
            ]
            lines = list(map(_line, rows))
            if any(counts := list(map(matrix.counts, methods))):
                totals = ["/".join(map(str, each or ())) for each in counts]
                lines += [r"\midrule", _line(["$+$/$=$/$-$", *totals])]
            names = (escape(m).replace(",", r",\\").replace(" (", r"\\(") for m in methods)
            head = _line(["", *(rf"\shortstack[l]{{{name}}}" for name in names)])
            alignment = "p{3.5cm}" + "l" * len(methods)
            tables.append(_framed(alignment, f"{title}. {matrix.key}", head, lines))
    return "\n".join(tables)


def latex_document(inputs: Sequence[str], figures: Mapping[str, Plot]) -> str:
    """Everything in one document, given the files of the tables and the figures."""
    parts = [f"\\input{{{name}}}\n" for name in inputs]
    for name, plot in figures.items():
        width = "0.48" if plot.size == "column" else "0.9"
        picture = f"[width=\\linewidth,height={width}\\textheight,keepaspectratio]{{{name}}}"
        parts.append(
            f"\\parbox[t]{{{width}\\textwidth}}{{\\centering\\includegraphics{picture}\\\\"
            f"{escape(f'{name}: {plot.title}. {plot.caption}')}\\bigskip}}\n"
        )
    return f"{PREAMBLE}{''.join(parts)}\\end{{document}}\n"


def _mean_and_deviation(cell: Cell | None) -> str:
    if cell is None:
        return "--"
    mean, deviation = cell.summary.mean, cell.summary.deviation
    text = r"\infty" if mean is None else _number(mean, 6)
    text += "" if deviation is None else rf" \pm {_number(deviation, 2)}"
    text = rf"{{\boldmath${text}$}}" if cell.is_best else f"${text}$"
    return f"{text} $({cell.sign})$" if cell.sign else text


def _longtable(table: Table, score: str | None, rows: list[Row]) -> str:
    # The caption names the score and its unit, and a column with nothing to say is left out.
    columns = [
        column
        for column in table.columns
        if column not in ("score", "unit")
        and any(row.get(column) not in (None, "") for row in rows)
        and (column != "infinite" or any(row[column] for row in rows))
    ]
    unit = rows[0]["unit"] if "unit" in table.columns else None
    caption = table.caption + (f": {score}" if score else "") + (f", in {unit}" if unit else "")
    head = _line([_heading(column, len(columns) > MOST_WITH_ROOM) for column in columns])
    lines = [_line([_cell(row.get(column)) for column in columns]) for row in rows]
    return _framed("".join(_alignment(column, rows) for column in columns), caption, head, lines)


def _framed(alignment: str, caption: str, head: str, lines: list[str]) -> str:
    return "\n".join(
        [
            f"\\begin{{longtable}}{{{alignment}}}",
            f"\\caption{{{escape(caption)}}}\\\\",
            f"\\toprule\n{head}\n\\midrule\n\\endfirsthead",
            f"\\toprule\n{head}\n\\midrule\n\\endhead",
            "\\bottomrule\n\\endfoot",
            *lines,
            "\\end{longtable}\n",
        ]
    )


def _heading(column: str, is_crowded: bool) -> str:
    words = escape(column.replace("_", " ")).split()
    if is_crowded and len(words) > 1:
        return r"\shortstack{" + r"\\".join(words) + "}"
    return " ".join(words)


def _alignment(column: str, rows: list[Row]) -> str:
    if column in WIDTHS and any(len(row.get(column) or "") > 12 for row in rows):
        return f"p{{{WIDTHS[column]}}}"
    return "l" if any(isinstance(row.get(column), str) for row in rows) else "r"


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(value: Any) -> str:
    if value is None:
        return "--"
    if isinstance(value, str):
        return re.sub(r"(/|\\_|,|=)", r"\1\\allowbreak{}", escape(value))
    return f"${_number(value, 5)}$"


def _number(value: float, significant: int) -> str:
    digits, _, exponent = number(value, significant).replace(",", "{,}").partition("e")
    return f"{digits}\\times10^{{{int(exponent)}}}" if exponent else digits
