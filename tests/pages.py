"""Following a page of the manual as its reader does."""

import csv
import re
import shlex
from contextlib import chdir

from click.testing import CliRunner

from swarmseg.cli.main import swarmseg
from swarmseg.core.files import write_csv
from tests.viewers import fetch, viewing
from tests.workflows import CHECKOUT, call, warm_python


def text_of(page):
    return (CHECKOUT / "docs" / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def commands(page):
    """The words of each line in the page's `sh` blocks."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def run(command, folder):
    """Only Snakemake and the viewer get a process of their own, which costs seconds of imports."""
    if command[:2] == ["swarmseg", "view"]:
        with chdir(folder), viewing(*command[2:]) as (address, _):
            assert fetch(address)[0] == 200
    elif command[0] == "snakemake" or command[:2] == ["swarmseg", "run"]:
        call([warm_python(), "-m", *command], folder)
    else:
        assert command[0] == "swarmseg"
        with chdir(folder):
            done = CliRunner().invoke(swarmseg, command[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output


def follow(page, folder, class_of=None):
    """Run the page's commands. `class_of(row)` fills in the questions and the sample."""
    for command in commands(page):
        run(command, folder)
        table = {"ask": "questions.csv", "sample": "sample.csv"}.get(command[1])
        if table and class_of:
            [path] = folder.rglob(table)
            rows = list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
            write_csv(path, list(rows[0]), [row | {"class": class_of(row)} for row in rows])


def run_python(page, folder):
    """Run the page's `python` blocks, and return their variables."""
    variables = {}
    with chdir(folder):
        exec("".join(blocks(page, "python")), variables)
    return variables
