"""What came of a run's jobs: the work that gave no map, and what the user must be told."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from swarmseg.core.errors import EmptyImageError, NotApplicableError
from swarmseg.core.files import write_csv
from swarmseg.core.layout import PAPERS, REPORT, SKIPPED, Layout, done_file
from swarmseg.core.progress import say
from swarmseg.metrics.records import Skipped
from swarmseg.workflow.results.outdated import discard_noted
from swarmseg.workflow.results.plan import Plan
from swarmseg.workflow.results.receipts import PRESENT, Receipt, digest

CLOSE = "close"  # in place of a stage's name, for a target's own job
DOING = {
    "preprocess": "Decoding",
    "optimise": "Searching",
    "refine": "Mapping",
    "evaluate": "Scoring",
    "report": "Writing the report",
    "experiment": "Experimenting",
}


class Target(NamedTuple):
    last_stage: str
    fallible: list[str]  # the stages in which an image can fail
    place: str

    def key(self, plan: Plan) -> str:
        return digest([job.key for job in plan.jobs[self.last_stage].values()], plan.passed_over)


TARGETS = {
    "all": Target("report", ["refine", "evaluate"], REPORT),
    "maps": Target("refine", ["refine"], "maps"),
    "papers": Target("claims", ["experiment"], PAPERS),
}


class Failure(NamedTuple):
    image: str
    run: str
    kind: str  # the name of the error's class
    reason: str


@dataclass
class Outcome:
    """It is the result in a job's receipt."""

    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # such as why a reference was not used
    warnings: list[str] = field(default_factory=list)  # these change a result, and are never cut

    @classmethod
    def of(cls, layout: Layout, plan: Plan, stages: Iterable[str]) -> "Outcome":
        """Gather the outcomes of these stages' finished jobs."""
        paths = (done_file(stage, name) for stage in stages for name in plan.jobs[stage])
        return cls.from_receipts(Receipt.load(layout.root / path) for path in paths)

    @classmethod
    def from_receipts(cls, receipts: Iterable[Receipt | None]) -> "Outcome":
        outcome = cls()
        for receipt in filter(None, receipts):
            outcome.failures += [Failure(*failure) for failure in receipt.result["failures"]]
            outcome.notes += receipt.result["notes"]
            outcome.warnings += receipt.result["warnings"]
        return outcome

    def to_json(self) -> dict[str, Any]:
        return {key: sorted(set(items)) for key, items in vars(self).items()}

    @property
    def failed(self) -> set[tuple[str, str]]:
        """The images and runs that lack something."""
        return {(failure.image, failure.run) for failure in self.failures}

    def skipped(self, plan: Plan) -> list[Skipped]:
        """List each cause once for each image. `method=all` leaves out what cannot apply."""
        listed = {
            (image, reason): Skipped(
                image=image, reason=reason, is_error=kind != EmptyImageError.__name__
            )
            for image, _, kind, reason in self.failures
            if not (plan.tries_all_methods and kind == NotApplicableError.__name__)
        }
        for name, reason in plan.passed_over.items():
            listed[name, reason] = Skipped(image=name, reason=reason, is_error=False)
        return [listed[key] for key in sorted(listed)]

    def has_errors(self, plan: Plan) -> bool:
        return any(row["is_error"] for row in self.skipped(plan))

    def write_skipped(self, layout: Layout, plan: Plan) -> Path:
        write_csv(layout.root / SKIPPED, ["image", "reason"], self.skipped(plan))
        return layout.root / SKIPPED

    def lines(self, plan: Plan, most: int) -> list[str]:
        """Return all warnings, and at most so many lines about the rest."""
        skipped = sorted(self.skipped(plan), key=lambda row: not row["is_error"])
        are_many = len(plan.passed_over) > 2  # as a product's side files are
        rows = (row for row in skipped if not (are_many and row["image"] in plan.passed_over))
        lines = [f"Skipped {row['image']}: {row['reason']}" for row in rows]
        lines += [f"{len(plan.passed_over):,} files are passed over: see {SKIPPED}."] * are_many
        lines += sorted(set(self.notes))
        if len(lines) > most:
            more = len(lines) - most + 1
            lines[most - 1 :] = [f"... and {more} more: see {SKIPPED} and the report."]
        return [*sorted(set(self.warnings)), *lines]


def close(layout: Layout, plan: Plan, name: str, quiet: bool) -> bool:
    """Tell the user where a target's results are. Return whether every image was usable."""
    target = TARGETS[name]
    outcome = Outcome.of(layout, plan, target.fallible)
    if name == "maps":
        outcome.write_skipped(layout, plan)
    if name != "papers":
        stages = {*target.fallible, target.last_stage}
        done = (layout.root / done_file(stage, job) for stage in stages for job in plan.jobs[stage])
        receipts = filter(None, map(Receipt.load, done))
        discard_noted(layout, (file for receipt in receipts for file in receipt.files))
        layout.unfinished_save.unlink(missing_ok=True)
    if not quiet:
        for line in [f"Results are in {layout.root / target.place}", *outcome.lines(plan, 20)]:
            say(line)
    if outcome.has_errors(plan):
        return False
    files = {} if name == "papers" else {SKIPPED: PRESENT}
    for reached in ["all", "maps"] if name == "all" else [name]:
        receipt = Receipt(TARGETS[reached].key(plan), files, Outcome().to_json())
        receipt.save(layout.root / done_file(CLOSE, reached))
    return True
