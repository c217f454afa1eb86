"""Ordered maps and reductions that hold only a few results at a time."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from swarmseg.core.progress import Progress

if TYPE_CHECKING:
    from swarmseg.core.parallel.cluster import Cluster

Item = TypeVar("Item")
Listed = TypeVar("Listed", covariant=True)
Result = TypeVar("Result")

_TASKS_FOR_EACH_THREAD = 32


class Items(Protocol[Listed]):
    """A list, a range or a `Grid`."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Listed]: ...
    def __getitem__(self, index: int, /) -> Listed: ...


class _Engine(NamedTuple):
    threads: int | None = None
    cluster: "Cluster | None" = None


_engine = ContextVar("engine", default=_Engine())  # noqa: B039 - it is immutable


@contextmanager
def using(
    threads: int | None,
    scheduler: str = "threads",
    workers: int = 1,
    results: Path = Path(),
    extra_mb: int = 0,
) -> Iterator[None]:
    """Run the block's tasks on at most this many threads, or on a Dask cluster.

    Slurm's `workers` keep their logs and keys in the `results` folder. Each of their cores
    gets `extra_mb` of memory beyond the usual.
    """
    with ExitStack() as stack:
        cluster = None
        if scheduler != "threads":
            from swarmseg.core.parallel.cluster import Cluster

            cluster = stack.enter_context(
                Cluster(scheduler, _usable(threads), workers, results, extra_mb)
            )
        stack.callback(_engine.reset, _engine.set(_Engine(threads, cluster)))
        yield


def n_workers() -> int:
    """How many tasks run at once in this process. Inside a task it is 1."""
    return _usable(_engine.get().threads)


def map_tasks(
    function: Callable[[Item], Result],
    items: Items[Item],
    title: str | None = None,
    in_order: bool = False,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order. This is for work on tiles.

    The function may run on another node, so it must pickle and can change nothing in this process.
    With `in_order`, tasks run here, one after another. With a title, long work shows its progress.
    """
    cluster = _engine.get().cluster
    if in_order:
        return _one_by_one(function, items, title)
    if cluster is None or len(items) <= 1:
        return map_local(function, items, title)
    return _counted(cluster.map(partial(_alone, function), items), len(items), title)


def map_local(
    function: Callable[[Item], Result], items: Items[Item], title: str | None = None
) -> Iterator[Result]:
    """Do as `map_tasks` does, but on this process's threads, for data that is in memory."""
    is_serial = len(items) <= 1 or n_workers() == 1
    return (_one_by_one if is_serial else _on_threads)(function, items, title)


def reduce_tasks(
    function: Callable[[Item], Result],
    items: Items[Item],
    combine: Callable[[Result, Result], Result],
    title: str | None = None,
    in_order: bool = False,
) -> Result:
    """Combine the results from left to right, so that sums do not depend on the core count."""
    return reduce(combine, map_tasks(function, items, title, in_order))


def _usable(threads: int | None) -> int:
    if threads == 1:
        return 1
    from dask.system import CPU_COUNT

    return min(threads or CPU_COUNT, CPU_COUNT)


def _counted(results: Iterator[Result], total: int, title: str | None) -> Iterator[Result]:
    with Progress(title, total) as progress:
        for result in results:
            progress.advance()
            yield result


def _one_by_one(
    function: Callable[[Item], Result], items: Items[Item], title: str | None
) -> Iterator[Result]:
    return _counted(map(function, items), len(items), title)


def _on_threads(
    function: Callable[[Item], Result], items: Items[Item], title: str | None
) -> Iterator[Result]:
    from dask.threaded import get

    threads, cluster = n_workers(), _engine.get().cluster
    size = _TASKS_FOR_EACH_THREAD * threads
    with Progress(title, len(items)) as progress:
        after_each_task = (None, None, None, lambda *_: progress.advance(), None)
        for start in range(0, len(items), size):
            wave = range(start, min(start + size, len(items)))
            # Dask starts with the last key in the alphabet, and neighbours should run together.
            graph = {
                f"task-{wave.stop - index:06}": (partial(_alone, function, items[index], cluster),)
                for index in wave
            }
            yield from get(
                graph, list(graph), pool=_pool(os.getpid(), threads), callbacks=[after_each_task]
            )


@cache
def _pool(_process: int, threads: int) -> ThreadPoolExecutor:
    """Dask's own pool would pass to a forked process without its threads, and hang there."""
    return ThreadPoolExecutor(threads)


def _alone(
    function: Callable[[Item], Result], item: Item, cluster: "Cluster | None" = None
) -> Result:
    """A task has one thread, so the tasks that it starts itself run one after another."""
    token = _engine.set(_Engine(1, cluster))
    try:
        return function(item)
    finally:
        _engine.reset(token)
