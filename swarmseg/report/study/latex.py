"""Tables and figures as LaTeX that pdfLaTeX compiles, whatever the names in them."""

import re
from collections.abc import Sequence
from typing import Any

from swarmseg.report.formats import number
from swarmseg.report.grouping import group_by
from swarmseg.report.study.tables import Row, Table

SPECIAL = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as options of the line break
    "*": "{*}",
    "-": "{-}",  # two would join into a dash
}
# Printable ASCII, and the accented letters that LaTeX sets without a further package.
PLAIN = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")

# Columns of running text wrap, so that a long name does not push a table off the page.
WIDTHS = {"image": "4.5cm", "block": "4cm", "remarks": "8cm"}
WIDTHS |= {"claim": "5cm", "measured": "9cm", "rule": "6cm"}
MOST_WITH_ROOM = 13  # with more columns, headings are set one word to a line

PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,landscape,margin=15mm]{geometry}
\usepackage{booktabs,graphicx,longtable}
\setlength{\LTcapwidth}{\textwidth}
\setlength{\tabcolsep}{4pt}
\begin{document}
\small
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


def latex_document(tables: Sequence[Table], figures: Sequence[str]) -> str:
    """Everything in one document, given the figures' file names."""
    pictures = "".join(
        f"\\parbox[t]{{0.32\\textwidth}}{{\\centering {escape(name)}\\\\"
        f"\\includegraphics[width=\\linewidth]{{{name}}}\\medskip}}\n"
        for name in figures
    )
    inputs = "".join(f"\\input{{{table.name}.tex}}\n" for table in tables)
    return (
        f"{PREAMBLE}\\begin{{flushleft}}\n{pictures}\\end{{flushleft}}\n{inputs}\\end{{document}}\n"
    )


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
    return "\n".join(
        [
            f"\\begin{{longtable}}{{{''.join(_alignment(column, rows) for column in columns)}}}",
            f"\\caption{{{escape(caption)}}}\\\\",
            f"\\toprule\n{head}\n\\midrule\n\\endfirsthead",
            f"\\toprule\n{head}\n\\midrule\n\\endhead",
            "\\bottomrule\n\\endfoot",
            *(_line([_cell(row.get(column)) for column in columns]) for row in rows),
            "\\end{longtable}\n",
        ]
    )


def _heading(column: str, is_crowded: bool) -> str:
    words = escape(column.replace("_", " ")).split()
    if is_crowded and len(words) > 1:
        return r"\shortstack{" + r"\\".join(words) + "}"
    return " ".join(words)


def _alignment(column: str, rows: list[Row]) -> str:
    if column in WIDTHS:
        return f"p{{{WIDTHS[column]}}}"
    return "l" if any(isinstance(row.get(column), str) for row in rows) else "r"


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(value: Any) -> str:
    if value is None:
        return "--"
    if isinstance(value, str):
        return escape(value).replace("/", r"/\allowbreak{}").replace(r"\_", r"\_\allowbreak{}")
    digits, _, exponent = number(value, 5).replace(",", "{,}").partition("e")
    return f"${digits}\\times10^{{{int(exponent)}}}$" if exponent else f"${digits}$"
