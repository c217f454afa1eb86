"""What `swarmseg run` shows while Snakemake works, in place of its log."""

import os
import re
import sys
from collections import Counter
from contextlib import AbstractContextManager, redirect_stderr
from io import StringIO
from typing import Any

import click

from swarmseg.cli.summary import counted, summarise
from swarmseg.core.errors import DISK_FULL, explain
from swarmseg.workflow.planning.launch import Launch
from swarmseg.workflow.results.outcome import DOING

_MOST_LINES = 18  # of the summary, which leaves some for the progress
_STEPS_SHOWN = 4  # of a stage with many jobs
_SAID_BY_THE_JOB = "RuleException:\nCalledProcessError"


class Console(StringIO):
    """It takes the place of standard error, to which Snakemake writes one message at a time."""

    def __init__(self, launch: Launch, target: str) -> None:
        super().__init__()
        self._launch, self._target, self._terminal = launch, target, sys.stderr
        self._verbose = self._has_failed = self._is_finished = False
        self._due: dict[str, int] = {}
        self._started, self._done = set[str](), Counter[str]()

    def following(self, verbose: bool) -> AbstractContextManager[Any]:
        """With `verbose`, Snakemake's messages are shown as they are."""
        self._verbose = verbose
        return redirect_stderr(self)

    def write(self, message: str) -> int:
        if self._verbose or message.startswith("swarmseg: "):
            self._terminal.write(message if self._verbose else f"{message.rstrip()}\n")
        if message.startswith("Job stats:"):
            self._due = {rule: int(n) for rule, n in re.findall(r"(?m)^(\w+) +(\d+)$", message)}
        elif message.startswith("Nothing to be done"):
            self._is_finished = True
        elif started := re.search(r"(?m)^(?:local)?rule (\w+):", message):
            self._on_start(started[1])
        elif finished := re.search(r"Finished jobid: \d+ \(Rule: (\w+)\)", message):
            self._on_finish(finished[1])
        elif failed := re.search(r"Error in rule (\w+):", message):
            self._on_failure(failed[1], message)
        # After a failed job, Snakemake only says so again in other words.
        elif re.match(r"(?i).*(error|exception|warning)", message) and not self._has_failed:
            self._show(_plain(message))
        return len(message)

    def close_run(self, has_succeeded: bool) -> None:
        if self._is_finished:
            lines = summarise(self._launch, self._target, _MOST_LINES)
            click.echo("\n".join(map(click.format_filename, lines)))
        elif self._started and not has_succeeded:
            self._show("The run stopped. Finished work is kept, and the same command resumes it.")

    def _on_start(self, rule: str) -> None:
        if rule not in self._started and rule in DOING:
            what = {
                "refine": counted(len(self._launch.plan.images), "image"),
                "evaluate": "the maps",
            }
            self._show(f"{DOING[rule]} {what.get(rule, '')}".strip())
        self._started.add(rule)
        self._is_finished = rule == self._target

    def _on_finish(self, rule: str) -> None:
        self._done[rule] += 1
        done, due = self._done[rule], self._due.get(rule, 0)
        is_a_step = done < due and _STEPS_SHOWN * done // due > _STEPS_SHOWN * (done - 1) // due
        if is_a_step and rule in DOING:
            self._show(f"{DOING[rule]}: {done} of {due} jobs done")

    def _on_failure(self, rule: str, message: str) -> None:
        """A target's own job fails if an image did, which the summary tells."""
        self._has_failed = True
        if rule != self._target:
            said = re.search(r"message: (?!None)(.*)", message)
            log = re.search(r"log: (.*?) \(check", message)
            where = log and f"See {self._launch.layout.root / log[1]}."
            self._show(" ".join(filter(None, ["A job failed.", said and said[1], where])))

    def _show(self, line: str) -> None:
        if line and not self._verbose:
            click.echo(line, self._terminal)


def _plain(message: str) -> str:
    """Snakemake keeps its own records in the results folder, so it meets a full disk too."""
    if message.startswith(_SAID_BY_THE_JOB):
        return ""
    for number in DISK_FULL:
        if os.strerror(number) in message:
            return explain(OSError(number, ""))
    return message.removeprefix("WorkflowError:\n").removeprefix("Error: ").strip()
