"""The run that brings the results up to date with a saved legend, and its progress."""

import os
import re
import signal
import subprocess
from collections import deque
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from swarmseg.workflow.results.outcome import DOING

_STAGES = tuple(
    DOING[stage] for stage in ("preprocess", "optimise", "refine", "evaluate", "report")
)
_PROGRESS = re.compile(r"(\d+)%, .* left$")  # a long step tells this now and then
_WORTH_TELLING = re.compile(r"^Skipped | kept (as|in) ")
_MOST_MESSAGES, _LAST_LINES = 12, 4
_SECONDS_TO_STOP = 3
_NO_TOKEN = (
    "Tokens are not stored. Give your own command again, or start the viewer with the whole "
    "address in `SWARMSEG_DATASET`."
)


class Rerun:
    """Follows what the run prints."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # so that `stop` reaches its jobs too
        )
        self._doing, self._stage, self._share = "Starting…", 0, 0.0
        self._last: deque[str] = deque(maxlen=_LAST_LINES)
        self._messages: deque[str] = deque(maxlen=_MOST_MESSAGES)
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return self._reader.is_alive()

    def progress(self) -> dict[str, Any]:
        if self.is_running:
            return {"is_running": True, "doing": self._doing, "share": self._share}
        has_failed = self._process.returncode != 0
        messages = list(self._messages or (self._last if has_failed else ()))
        if any("access was refused" in each for each in messages):
            messages.append(_NO_TOKEN)
        return {"is_running": False, "has_failed": has_failed, "messages": messages}

    def stop(self) -> None:
        """Finished work is kept. Not SIGINT, which children of a background process ignore."""
        # Snakemake deadlocks if SIGTERM comes while it records a job. A killed run resumes too.
        for each in (signal.SIGTERM, signal.SIGKILL):
            if self.is_running:
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, each)
                self._reader.join(_SECONDS_TO_STOP)

    def _read(self) -> None:
        with self._process:
            for line in self._process.stdout or ():
                self._follow(line.strip().removeprefix("swarmseg: "))

    def _follow(self, line: str) -> None:
        self._last.append(line)
        if _WORTH_TELLING.search(line):
            self._messages.append(line)
        elif percent := _PROGRESS.search(line):
            self._advance(line, int(percent[1]) / 100)
        elif line.startswith(_STAGES):
            self._stage = list(map(line.startswith, _STAGES)).index(True)
            self._advance(f"{line}…", 0.1)

    def _advance(self, doing: str, share_of_stage: float) -> None:
        self._doing = doing
        self._share = max(self._share, (self._stage + share_of_stage) / len(_STAGES))
