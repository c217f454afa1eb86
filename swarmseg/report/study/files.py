"""Writing a study's folder: its tables as CSV and LaTeX, and its figures as PDF.

pdfLaTeX compiles the LaTeX, whatever the names in it.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from swarmseg.core.files import replacing, write_csv
from swarmseg.core.run import file_name
from swarmseg.report.formats import MISSING, number
from swarmseg.report.grouping import group_by
from swarmseg.report.study.contests import Contest
from swarmseg.report.study.plots import Plot
from swarmseg.report.study.printed import Entry, Printed
from swarmseg.report.study.tables import Row, Table, study_tables

SPECIAL = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "±": r"$\pm$",
    "∞": r"$\infty$",
    "\N{EN DASH}": "--",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as options of the line break
    "*": "{*}",
    "-": "{-}",  # two would join into a dash
}
# Printable ASCII, and the accented letters that LaTeX sets without a further package.
PLAIN = re.compile("[ -~±∞\N{EN DASH}À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")

# Columns of running text wrap, so that a long name does not push a table off the page.
WIDTHS = {"image": "3.5cm", "block": "4cm", "remarks": "8cm"}


def write_study(
    folder: Path, charts: Mapping[Contest, Mapping[str, Plot]], printed: Sequence[Printed]
) -> list[Path]:
    """The tables of all rows are written as LaTeX too, but `study.tex` leaves them out."""
    tables, figures = study_tables(list(charts)), study_figures(charts)
    return write_tables_and_figures(folder, tables, figures, "study.tex", printed, ["classes"])


def study_figures(charts: Mapping[Contest, Mapping[str, Plot]]) -> dict[str, Plot]:
    """Give each contest's figures the names of their files."""
    figures = {}
    for contest, plots in charts.items():
        for kind, plot in plots.items():
            figures[contest.figure_file(kind)] = plot
    return figures


def write_tables_and_figures(
    folder: Path,
    tables: Sequence[Table],
    figures: Mapping[str, Plot],
    document: str,
    printed: Sequence[Printed] = (),
    gathered: Sequence[str] | None = None,
) -> list[Path]:
    """`figures` are by file name, and `document` is the LaTeX file that gathers them.

    It also has the printed tables, and those of the others that are `gathered`: by default, all.
    """
    kinds = group_by(printed, lambda table: f"{table.kind}.tex")
    sources = {name: "\n".join(map(latex_printed, own)) for name, own in kinds.items()}
    others = {f"{t.name}.tex": latex_tables(t) for t in tables if f"{t.name}.tex" not in sources}
    inputs = [*sources, *(name for name in others if gathered is None or name[:-4] in gathered)]
    sources |= others | {document: latex_document(inputs, figures)}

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
METHODS_ABREAST = 6
MOST_ROWS_OF_A_FLOAT = 30
MOST_WITH_ROOM = 13  # with more columns, headings are set one word to a line

PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,landscape,margin=15mm]{geometry}
\usepackage{booktabs,graphicx,longtable}
\setlength{\LTcapwidth}{\textwidth}
\setlength{\tabcolsep}{4pt}
% With no running text, tables would float away from their order, so here they stand still.
\makeatletter
\renewenvironment{table*}[1][]
  {\par\noindent\minipage{\linewidth}\def\@captype{table}}{\endminipage\par\bigskip}
\makeatother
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


def latex_printed(table: Printed) -> str:
    """A float that suits one or two columns of text. Many methods take several, many rows pages."""
    parts = []
    for part, start in enumerate(range(0, len(table.head) - 1, METHODS_ABREAST), 1):
        own = slice(start, start + METHODS_ABREAST)
        names = [table.head[0], *table.head[1:][own]]
        stacked = (escape(name).replace(",", r",\\").replace(" (", r"\\(") for name in names)
        head = _line([rf"\shortstack[l]{{{name}}}" for name in stacked])
        lines = [_line([_cell(name), *map(_entry, row[own])]) for name, row in table.rows.items()]
        alignment = ("p{3.5cm}" if max(map(len, table.rows)) > 40 else "l") + "r" * (len(names) - 1)
        caption = f"{table.title}{', continued' * (part > 1)}. {table.key}"
        label = table.label + f"-{part}" * (part > 1)
        frame = _floating if len(lines) <= MOST_ROWS_OF_A_FLOAT else _framed
        parts.append(frame(alignment, caption, label, head, lines))
    return "\n".join(parts)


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


def _entry(entry: Entry) -> str:
    text = re.sub(r"(?<=[\d)])e(-?\d+)", r"\\times10^{\1}", entry.text.replace(", ", r",\ "))
    text = re.sub(r",(?=\d)", "{,}", text).replace("±", r"\pm").replace("∞", r"\infty")
    text = text.replace(" (", r"\ (").replace(MISSING, r"\mbox{--}")
    return rf"{{\boldmath${text}$}}" if entry.is_bold else f"${text}$" * bool(text)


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
    label = file_name("-".join(filter(None, [table.name, score])))
    return _framed("".join(_alignment(each, rows) for each in columns), caption, label, head, lines)


def _floating(alignment: str, caption: str, label: str, head: str, lines: list[str]) -> str:
    """The table shrinks only if it is wider than the text."""
    return "\n".join(
        [
            r"\begin{table*}\centering",
            f"\\caption{{{escape(caption)}}}\\label{{tab:{label}}}\\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            f"\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{head}\n\\midrule",
            *lines,
            "\\bottomrule\n\\end{tabular}}\n\\end{table*}\n",
        ]
    )


def _framed(alignment: str, caption: str, label: str, head: str, lines: list[str]) -> str:
    return "\n".join(
        [
            f"\\begin{{longtable}}{{{alignment}}}",
            f"\\caption{{{escape(caption)}}}\\label{{tab:{label}}}\\\\",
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
