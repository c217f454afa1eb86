"""Which jobs Snakemake starts, what each waits for, and which of them are due."""

from collections import Counter

from swarmseg.core.layout import Layout, done_file
from swarmseg.workflow.results.outcome import CLOSE, TARGETS, Outcome
from swarmseg.workflow.results.plan import Plan
from swarmseg.workflow.results.receipts import Receipt

JobId = tuple[str, str]  # a stage, and a name
_DECODE = "preprocess"


class Graph:
    """A process takes long to start, so a refine job also does the work that only it waits for."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self.plan, self._layout = plan, layout
        self._fused = _unshared(plan) if plan.is_fused else set()
        self._due: dict[JobId, bool] = {}
        self._makers: dict[str, dict[tuple[str, str], JobId]] = {}

    def needs(self, job: JobId) -> list[JobId]:
        """Return the jobs whose receipts this one takes as inputs."""
        parts = [*self.includes(job), job]
        direct = (need for part in parts for need in self._planned_needs(part))
        return [need for need in dict.fromkeys(direct) if need not in parts]

    def includes(self, job: JobId) -> list[JobId]:
        """Return the planned jobs that run first, in the same process.

        An evaluate job includes its decoding in case `swarmseg clean` has freed the pixels.
        """
        if job[0] not in ("refine", "evaluate"):
            return []
        return [need for need in self._planned_needs(job) if need in self._fused]

    def is_due(self, job: JobId) -> bool:
        if job not in self._due:
            parts = [job, *self.includes(job)]
            self._due[job] = (
                any(stage in self.plan.forced for stage, _ in parts)
                or not all(self._is_done(x) for x in parts if x == job or x[0] != _DECODE)
                or any(self.is_due(need) for need in self.needs(job) if not self.is_freed(need))
            )
        return self._due[job]

    def is_freed(self, job: JobId) -> bool:
        """Pixels that are not in the cache are decoded only for a job that is due anyway."""
        return job[0] == _DECODE and not (self._layout.root / done_file(*job)).exists()

    def maker(self, stage: str, image: str, run: str) -> JobId | None:
        """The job that writes into a map's folder. A page of a stack is written with the stack."""
        if stage not in self._makers:
            self._makers[stage] = {
                (folder, run.name): (stage, name)
                for name, job in self.plan.jobs[stage].items()
                for run in job.runs
                for image in job.images
                for folder in (image, *self.plan.images[image].source["pages"])
            }
        return self._makers[stage].get((image, run))

    def _planned_needs(self, job: JobId) -> list[JobId]:
        stage, name = job
        if stage == CLOSE:
            last = TARGETS[name].last_stage
            return [(last, name) for name in self.plan.jobs[last]]
        return self.plan.jobs[stage][name].needs

    def _is_done(self, job: JobId) -> bool:
        """Work that failed is tried again, which also gives a repeat the same exit status."""
        (stage, name), receipt = job, Receipt.load(self._layout.root / done_file(*job))
        key = TARGETS[name].key(self.plan) if stage == CLOSE else self.plan.jobs[stage][name].key
        if not receipt or not receipt.holds(key, self._layout.root):
            return False
        return not Outcome.from_receipts([receipt]).has_errors(self.plan)


def _unshared(plan: Plan) -> set[JobId]:
    """The jobs that just one refine job waits for, directly or not."""
    refining = plan.jobs["refine"].values()
    waiting = Counter(need for job in refining for need in job.needs)
    searches = {("optimise", name): job for name, job in plan.jobs["optimise"].items()}
    fused = {job for job in searches if waiting[job] == 1}
    shared = {need for job in searches.keys() - fused for need in searches[job].needs}
    return fused | {job for job, n in waiting.items() if job[0] == _DECODE and n == 1} - shared
