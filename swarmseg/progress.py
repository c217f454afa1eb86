"""Progress that a person can follow: silent for quick work, a bar or a few lines for long work."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

_QUIET_SECONDS = 3


def tracked(steps: Iterable[Step], total: int, title: str | None) -> Iterator[Step]:
    remaining, started = iter(steps), time.monotonic()
    for done, step in enumerate(remaining, 1):
        yield step
        if title and done < total and time.monotonic() - started > _QUIET_SECONDS:
            yield from _shown(remaining, done, total, title)


def _shown(steps: Iterator[Step], done: int, total: int, title: str) -> Iterator[Step]:
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}% {bar} {remaining} left"
    if sys.stderr.isatty():
        yield from tqdm(steps, title, total, initial=done, bar_format=layout, leave=False)
    else:  # a log file gets whole lines, and few of them
        layout = layout.replace(" {bar}", ",") + "\n"
        yield from tqdm(steps, title, total, initial=done, bar_format=layout, mininterval=15)
