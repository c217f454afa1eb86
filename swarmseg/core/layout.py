"""Where each file goes in a results folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from swarmseg.core.run import Run

REPORT, METRICS, SKIPPED = "report.html", "metrics.csv", "skipped.csv"
TRACES, VOLUMES = "traces.csv", "volumes.csv"
PAPERS = "papers/index.html"


def done_file(stage: str, job: str) -> str:
    """A rule's output. Jobs have made-up names, so that no user's file name is a wildcard."""
    return f"cache/jobs/{stage}/{job}.done"


def log_file(stage: str, job: str) -> str:
    return f"logs/{stage}/{job}.log"


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def plan(self) -> Path:
        return self.cache / "plan.json"

    @property
    def survey(self) -> Path:
        return self.cache / "survey.json"

    @property
    def outdated(self) -> Path:
        """Holds a note of each map whose tables and figures are still those of an earlier one."""
        return self.cache / "outdated"

    @property
    def unfinished_save(self) -> Path:
        """Holds the settings that the viewer changed, until a run has reached its target."""
        return self.cache / "saving.json"

    @property
    def pixel_caches(self) -> Path:
        return self.cache / "pixels"

    @property
    def code(self) -> Path:
        """Holds a link to this package alone, for jobs that run in a conda environment."""
        return self.cache / "code"

    @property
    def example(self) -> Path:
        return self.root / "example"

    def pixels(self, image: str) -> Path:
        """The folder of an image's decoded pixels and samples: all that takes much space."""
        return self.pixel_caches / _short(image)

    def work(self, image: str | None, subfolder: str = "") -> Path:
        """The folder of receipts for an image or, without one, for the whole dataset."""
        return self.cache / "work" / ("shared" if image is None else _short(image)) / subfolder

    def map(self, image: str, run: Run) -> Path:
        return self.root / "maps" / image / run.name

    def shared_model(self, run: Run, whole: str = "") -> Path:
        return self.root / "models" / whole / run.name


def _short(name: str) -> str:
    return hashlib.blake2b(name.encode(errors="surrogateescape"), digest_size=8).hexdigest()
