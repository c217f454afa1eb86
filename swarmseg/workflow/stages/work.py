"""The steps of one job, each of which is skipped if its receipt still holds."""

import logging
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from threading import Lock
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from swarmseg.core.errors import DISK_FULL, DamagedCacheError, RunError, SwarmsegError
from swarmseg.core.files import naming_a_full_disk
from swarmseg.core.layout import Layout
from swarmseg.core.ownership import discard, discard_others, recorded
from swarmseg.core.run import Run
from swarmseg.workflow.results.outcome import Outcome
from swarmseg.workflow.results.plan import Plan
from swarmseg.workflow.results.receipts import PRESENT, Receipt, Stamp, digest, stamp, stamps

if TYPE_CHECKING:
    from swarmseg.settings import Settings

log = logging.getLogger("swarmseg")


class Done(NamedTuple):
    result: Any = None  # plain JSON
    files: Sequence[Path] = ()  # those written; if one of them changes, the step is redone
    watched: Mapping[str, Stamp] = {}  # likewise, but they are the user's to edit
    sidecars: Sequence[Path] = ()  # a GIS adds to these, so only their loss counts


class StepFailed(Exception):
    """A step of this image failed, now or in an earlier stage. Holds the kind and the reason."""


class _Checked(SimpleNamespace):
    """Stands in for `Settings`, whose values the planner has checked."""

    def model_copy(self, *, update: Mapping[str, Any]) -> "_Checked":
        return _Checked(**{**vars(self), **update})


class Work:
    def __init__(self, plan: Plan, layout: Layout) -> None:
        self.plan, self.layout = plan, layout
        self.begin_job(forced=False)

    def begin_job(self, forced: bool) -> None:
        self.forced = forced
        self.files: dict[str, Stamp] = {}  # all that this job vouches for
        self.outcome = Outcome()
        self._locks: dict[Path, Lock] = {}

    def settings(self, step: str, image: str | None = None, run: Run | None = None) -> "Settings":
        """Return only the settings in the step's key, so that it cannot use any other unseen."""
        return cast("Settings", _Checked(**self.plan.step(step, image, run).settings))

    def step(
        self, name: str, image: str | None, run: Run | None, do: Callable[[], Done], *depends: Any
    ) -> Any:
        """The result of `do`, from its receipt if there is one. `depends` join its key."""
        # Variants that share a step get here at once.
        with self._locks.setdefault(self._receipt_path(name, image, run), Lock()):
            return self._step(name, image, run, do, depends)

    def _step(
        self, name: str, image: str | None, run: Run | None, do: Callable[[], Done], depends: tuple
    ) -> Any:
        path, root = self._receipt_path(name, image, run), self.layout.root
        key = self.key(name, image, run, depends)
        receipt = Receipt.load(path)
        if self.forced or not receipt or receipt.failure or not receipt.holds(key, root):
            label = " ".join([name, image or "the dataset", run.name if run else ""]).strip()
            earlier = receipt.files if receipt else {}
            try:
                with naming_a_full_disk(root):
                    receipt = self._receipt(key, do(), earlier)
                receipt.save(path)
                log.info("%s: done", label)
            except Exception as error:
                receipt = Receipt(key, failure=failure_of(error, label))
                receipt.save(path)
        self.files |= receipt.files | stamps([path], root)
        return _result(receipt)

    def result(self, name: str, image: str | None, run: Run | None = None) -> Any:
        """What a step of an earlier stage gave."""
        receipt = Receipt.load(self._receipt_path(name, image, run))
        if receipt is None:
            raise RunError("The cache changed during the run. Run the same command again.")
        return _result(receipt)

    def version(self, name: str, image: str | None, run: Run | None) -> Stamp:
        """Changes whenever a step is done again."""
        return stamp(self._receipt_path(name, image, run))

    def model_folder(self, owner: str | None, run: Run) -> Path:
        return self.plan.model_folder(self.layout, owner, run)

    def folder(self, step: str, image: str | None, run: Run | None) -> Path:
        return self.layout.work(image, self.plan.folder_name(step, run))

    def key(self, name: str, image: str | None, run: Run | None, depends: tuple[Any, ...]) -> str:
        return digest(self.plan.key(name, image, run), depends)

    def _receipt(self, key: str, done: Done, earlier: Iterable[str]) -> Receipt:
        root = self.layout.root
        files = stamps(done.files, root) | dict(done.watched)
        files |= dict.fromkeys(stamps(done.sidecars, root), PRESENT)
        for path in (root / name for name in earlier if name not in files):
            if recorded(path):  # the step wrote it last time, and not now
                discard(path)
                if path.name == "labels.tif":  # of a page that its stack no longer has
                    discard_others(path.parent)
        return Receipt(key, files, done.result)

    def _receipt_path(self, name: str, image: str | None, run: Run | None) -> Path:
        return self.folder(name, image, run) / f"{name}.json"


def failure_of(error: Exception, label: str) -> list[str]:
    """One image's fault is recorded, so that the others finish. The whole run's is raised."""
    is_full = isinstance(error, OSError) and error.errno in DISK_FULL
    if is_full or isinstance(error, RunError):
        raise error
    if isinstance(error, StepFailed):
        return list(error.args)
    if isinstance(error, DamagedCacheError):
        shutil.rmtree(error.args[0], ignore_errors=True)
    if isinstance(error, SwarmsegError | OSError):
        log.error("%s: %s", label, error)
        return [type(error).__name__, str(error)]
    log.error("%s: failed", label, exc_info=error)
    return [type(error).__name__, f"swarmseg failed ({error!r}); `logs` has the details."]


def _result(receipt: Receipt) -> Any:
    if receipt.failure:
        raise StepFailed(*receipt.failure)
    return receipt.result
