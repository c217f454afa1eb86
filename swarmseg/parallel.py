"""The one place where work is spread over threads, processes or nodes, on Dask."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, reduce
from typing import Protocol, TypeVar

from swarmseg.progress import tracked

Item = TypeVar("Item", covariant=True)
Result = TypeVar("Result")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


class Items(Protocol[Item]):
    """A list, a range or a `Grid`."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Item: ...


@contextmanager
def using(threads: int) -> Iterator[None]:
    """Run the block's tasks on at most this many threads."""
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)


def n_workers() -> int:
    """How many tasks run at once here. Inside a task it is 1."""
    threads = _threads.get()
    if threads == 1:
        return 1
    from dask.system import CPU_COUNT

    return min(threads or CPU_COUNT, CPU_COUNT)


def map_tasks(
    function: Callable[[Item], Result],
    items: Items[Item],
    title: str | None = None,
    in_order: bool = False,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order. Only a few results are held at a time.

    The function may run in another process, so it must pickle and can change nothing in this one.
    Tasks that it starts itself run one after another, as all do with `in_order`. With a title,
    long work shows its progress.
    """
    if in_order or len(items) == 1 or n_workers() == 1:
        results = (function(items[index]) for index in range(len(items)))
        return tracked(results, len(items), title)
    return tracked(_on_threads(function, items, n_workers()), len(items), title)


def _on_threads(
    function: Callable[[Item], Result], items: Items[Item], workers: int
) -> Iterator[Result]:
    from dask.threaded import get

    def run(index: int) -> Result:
        with using(1):
            return function(items[index])

    for start in range(0, len(items), 16 * workers):
        wave = range(start, min(start + 16 * workers, len(items)))
        graph = {f"task-{index}": (partial(run, index),) for index in wave}
        yield from get(graph, list(graph), num_workers=workers)


def reduce_tasks(
    function: Callable[[Item], Result],
    items: Items[Item],
    combine: Callable[[Result, Result], Result],
    title: str | None = None,
    in_order: bool = False,
) -> Result:
    """Combine the results from left to right, so that sums do not depend on the core count."""
    return reduce(combine, map_tasks(function, items, title, in_order))
