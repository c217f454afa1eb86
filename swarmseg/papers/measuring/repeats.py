"""What all experiments share: their seeds, and their clock."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from swarmseg import parallel

if TYPE_CHECKING:
    from swarmseg.settings import Settings

Result = TypeVar("Result")


def seeds_of(settings: "Settings") -> range:
    return range(settings.seed, settings.seed + settings.seeds)


def timed(function: Callable[..., Result], *arguments: Any, **named: Any) -> tuple[Result, float]:
    """The result, and the CPU seconds that it took on this one thread.

    Unlike the time on the wall, that does not count waiting for other jobs.
    """
    with parallel.using(1):
        began = time.thread_time()
        result = function(*arguments, **named)
        return result, time.thread_time() - began
