"""Tasks on a dask.distributed cluster: local processes, Slurm jobs, or a running scheduler."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from importlib import import_module
from operator import call
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import dask
from distributed import Client, Future, KilledWorker, LocalCluster
from distributed.comm import CommClosedError

from swarmseg.core.errors import RunError
from swarmseg.core.parallel import slurm
from swarmseg.core.parallel.allocation import ALLOCATION

_CONNECT_SECONDS = 15
_SECONDS_WITHOUT_WORKERS = 40
_QUEUED_FOR_EACH_THREAD = 4
_WORKERS_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_KEPT = "Finished work is kept."


class Cluster:
    """Starts or connects at its first task, so that a job with none waits in no queue."""

    def __init__(
        self,
        scheduler: str,
        cores: int = 1,
        workers: int = 1,
        results: Path = Path(),
        extra_mb: int = 0,
    ) -> None:
        self.scheduler, self.cores, self.workers = scheduler, cores, workers
        self.results, self.extra_mb = results, extra_mb
        if scheduler == "slurm":  # its import sets a signal handler, which only the main thread may
            import_module("dask_jobqueue")
        self._client: Client | None = None
        self._slurm: Any = None
        self._opening, self._opened = threading.Lock(), ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def connect(self) -> Client:
        with self._opening:
            if self._client is None:
                self._client = self._opened.enter_context(self._open())
            return self._client

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Only a few tasks for each worker exist at a time, however many tiles there are."""
        client = self.connect()
        pending: deque[Future] = deque()
        try:
            # A task's result is sent once to each worker, and made again if its worker dies.
            shared = client.submit(lambda: function, pure=False, key=f"function-{uuid4().hex}")
            for index, item in enumerate(items):
                if index % 64 == 0:
                    limit = _QUEUED_FOR_EACH_THREAD * max(sum(client.nthreads().values()), 2)
                pending.append(client.submit(call, shared, item, pure=False))
                while len(pending) >= limit:
                    yield self._result(pending.popleft())
            while pending:
                yield self._result(pending.popleft())
        except KilledWorker:
            raise RunError(
                f"Several Dask workers died on one tile. Give them more memory, or choose a "
                f"smaller `tile`. {_KEPT}"
            ) from None
        except (CancelledError, CommClosedError, ConnectionError):
            raise RunError(f"The Dask scheduler `{self.scheduler}` was lost. {_KEPT}") from None

    def _open(self) -> Client:
        logging.getLogger("distributed").setLevel(logging.ERROR)
        target: Any = self.scheduler
        if self.scheduler == "slurm":
            target = self._slurm = self._opened.enter_context(
                slurm.start_workers(self.workers, self.results, self.extra_mb)
            )
        elif self.scheduler == "processes":
            variables = {f"{_WORKERS_ENVIRONMENT}.{key}": x for key, x in ALLOCATION.items()}
            self._opened.enter_context(dask.config.set(variables))
            local = LocalCluster(
                n_workers=self.cores,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                worker_dashboard_address="127.0.0.1:0",
                silence_logs=logging.ERROR,
            )
            target = self._opened.enter_context(local)
        try:
            return Client(
                target,
                timeout=_CONNECT_SECONDS,
                set_as_default=False,
                direct_to_workers=self.scheduler == "processes",
            )
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise RunError(
                f"Cannot reach the Dask scheduler `{self.scheduler}` ({error}). Start it, or "
                f"change the setting `scheduler`. {_KEPT}"
            ) from None

    def _result(self, future: Future) -> Any:
        last_seen = time.monotonic()
        while True:
            try:
                return future.result(timeout=5)
            except TimeoutError:
                if future.status == "error":  # its own; a lost result is being made again
                    raise
            if self.connect().nthreads() or (self._slurm and slurm.is_queued(self._slurm)):
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _SECONDS_WITHOUT_WORKERS:
                hint = " The Slurm jobs' logs are in `logs/dask`." if self._slurm else ""
                raise RunError(
                    f"The Dask scheduler `{self.scheduler}` has no worker.{hint} {_KEPT}"
                )
