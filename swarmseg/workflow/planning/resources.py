"""What each job asks of the machine or the cluster. It follows from the job's images."""

import math
from typing import NamedTuple

from swarmseg.workflow.planning.folders import cache_bytes
from swarmseg.workflow.planning.graph import JobId
from swarmseg.workflow.planning.jobs import is_large
from swarmseg.workflow.results.plan import Image, Plan

_VALUES_FOR_A_THREAD = 2**24
_MOST_THREADS_FOR_A_BATCH = 4  # small images spend much of their time in Python, under its lock
# Far below what one core does, so that a slow file system does not end a job.
_VALUES_IN_A_MINUTE = 2**28
# For the network of `embedding`, which takes far longer than all else.
_EMBEDDED_FOR_A_THREAD, _EMBEDDED_IN_A_MINUTE = 2**20, 2**21  # pixels
_NETWORK_MB, _TOKEN_BYTES_FOR_A_PIXEL = 600, 6


class Needs(NamedTuple):
    """By the names that Snakemake's executors know."""

    mem_mb: int
    disk_mb: int
    runtime: int  # minutes


def useful_threads(plan: Plan, jobs: list[JobId]) -> int:
    return max(_useful_threads(plan, *job) for job in jobs)


def needs(plan: Plan, jobs: list[JobId], threads: int, attempt: int) -> Needs:
    """For jobs that run one after another. Each retry doubles the memory and the time."""
    memory, disk, minutes = zip(*(_needs(plan, *job, threads) for job in jobs), strict=True)
    more = 2 ** (attempt - 1)
    return Needs(*map(math.ceil, (max(memory) * more, 100 + sum(disk), (10 + sum(minutes)) * more)))


def _useful_threads(plan: Plan, stage: str, name: str) -> int:
    job, images = plan.jobs[stage][name], _images(plan, stage, name)
    if stage == "optimise" and plan.settings["fitness"] == "summary":
        return _MOST_THREADS_FOR_A_BATCH
    if (embedded := _n_embedded(plan, stage, images)) > _EMBEDDED_FOR_A_THREAD:
        return math.ceil(embedded / _EMBEDDED_FOR_A_THREAD)
    if any(map(is_large, images)):
        return math.ceil(_n_values(images) / _VALUES_FOR_A_THREAD)
    return max(1, min(len(images) * max(len(job.runs), 1) * 2, _MOST_THREADS_FOR_A_BATCH))


def share_of_cores(n_jobs: int, asked: int, present: int) -> int:
    """The threads that each of a stage's jobs claims, when they share one machine.

    Where more cores are asked for than are present, jobs claim more, so that fewer run at once.
    """
    return math.ceil(asked / min(max(n_jobs, 1), present))


def _needs(plan: Plan, stage: str, name: str, threads: int) -> tuple[float, float, float]:
    job, images = plan.jobs[stage][name], _images(plan, stage, name)
    n_runs = max(len(job.runs), 1)
    values = _n_values(images) * n_runs
    passes = 100 if plan.settings["fitness"] == "exact" and stage in ("optimise", "refine") else 1
    minutes = job.minutes + len(images) * n_runs / 10 + passes * values / _VALUES_IN_A_MINUTE
    pixel_mb = max((image.pixels * image.pixel_bytes for image in images), default=0) / 1e6
    memory = 600 + threads * min(100 + 4 * pixel_mb, 400)
    if stage == "preprocess":
        disk = sum(map(cache_bytes, images))
    else:
        disk = 2 * n_runs * sum(image.pixels for image in images) if stage == "refine" else 0
    embedded = _n_embedded(plan, stage, images)
    memory += _NETWORK_MB * (plan.settings["embedding"] != "none")
    disk += embedded * _TOKEN_BYTES_FOR_A_PIXEL
    return memory, disk / 1e6, minutes + embedded / _EMBEDDED_IN_A_MINUTE / threads


def _n_embedded(plan: Plan, stage: str, images: list[Image]) -> int:
    is_embedding = stage == "preprocess" and plan.settings["embedding"] != "none"
    return sum(image.pixels for image in images) if is_embedding else 0


def _n_values(images: list[Image]) -> int:
    return sum(image.pixels * image.n_bands for image in images)


def _images(plan: Plan, stage: str, name: str) -> list[Image]:
    """A job that names no image works on the whole dataset."""
    names = plan.jobs[stage][name].images or plan.images
    return [plan.images[image] for image in names if not plan.images[image].error]
