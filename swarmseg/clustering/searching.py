"""Running a method's search for centres."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg import methods, parallel
from swarmseg.clustering.all_pixels import AllPixels
from swarmseg.clustering.choosing_k import LONGER_SWEEP, SWEEP, choose_k, is_still_rising
from swarmseg.clustering.one_band import OneBand, require_one_band
from swarmseg.clustering.points import Points
from swarmseg.clustering.problem import Clustering
from swarmseg.clustering.records import Search
from swarmseg.clustering.swarms import search_in_swarms
from swarmseg.kernels.compiling import clock
from swarmseg.optimisers.exact import Exact
from swarmseg.optimisers.loop import minimise
from swarmseg.optimisers.memetic import Memetic
from swarmseg.raster import Raster
from swarmseg.run import Run

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_LONGEST_TRACE = 200


def search(
    points: Points,
    run: Run,
    settings: "Settings",
    rasters: Sequence[Raster] = (),
    checkpoint: Path | None = None,
) -> Search:
    """The best centres that the run's method finds, before refinement.

    `rasters`, in the points' units, are read only for `fitness=exact`. A long search saves itself
    at `checkpoint`, or under names that start with it, and resumes from there.
    """
    began = clock()
    method = methods.build(run.method, settings.parameters)
    if isinstance(method, Exact):
        require_one_band(points)
    if methods.finds_k(run.method):
        found = _find_peaks(points, method, run.seed, settings, checkpoint)
    else:
        fixed_k = _FixedK(points, method, run, settings, rasters)
        found = (
            fixed_k.sweep(checkpoint)
            if run.clusters == "auto"
            else fixed_k(run.clusters, checkpoint)
        )
    return replace(found, trace=_thinned(found.trace), seconds=clock() - began)


class _FixedK:
    """One method's search on some points, for any k."""

    def __init__(
        self, points: Points, method: Any, run: Run, settings: "Settings", rasters: Sequence[Raster]
    ) -> None:
        self.points, self.method, self.seed = points, method, run.seed
        self.budget, self.init = settings.budget, settings.init
        self.fuzziness = settings.fuzziness if methods.is_fuzzy(run.method) else None
        is_exact = settings.fitness == "exact" and len(rasters) > 0
        self.all_pixels = AllPixels(rasters, points.frame) if is_exact else None

    def __call__(self, k: int, checkpoint: Path | None) -> Search:
        points, frame = self.points, self.points.frame
        if (values := points.distinct(k)) is not None:
            return _one_class_each(values, k)
        problem: Clustering | OneBand
        if isinstance(self.method, Exact):
            problem = OneBand(points, k)
        else:
            problem = Clustering(points, k, self.fuzziness, self.init, self.all_pixels)
        if isinstance(self.method, Memetic) and isinstance(problem, Clustering):
            result = search_in_swarms(self.method, problem, self.seed, self.budget, checkpoint)
            centres = result.point
        else:
            result = minimise(self.method, problem, self.seed, self.budget, checkpoint)
            centres = problem.centres(result.point[None])[0]
        trace = [[spent, frame.leave_squared(cost)] for spent, cost in result.trace]
        return Search(frame.leave(centres), result.evaluations, trace, details=result.details)

    def sweep(self, checkpoint: Path | None) -> Search:
        """Search with each k of the sweep, and keep one by the errors after refinement."""
        points = self.points
        if (values := points.distinct(SWEEP[-1])) is not None:
            found = _one_class_each(values, len(values))
            return replace(found, notes=[f"k = {len(values)} is the number of distinct values."])

        def task(k: int) -> tuple[Search, float]:
            found = self(k, checkpoint and checkpoint.with_name(f"{checkpoint.name}.k{k}"))
            return found, self._error(points.frame.enter(found.centres))

        tried = list(parallel.map_local(task, SWEEP))
        errors = [self._error(np.zeros((1, points.n_bands))), *(error for _, error in tried)]
        if is_still_rising(np.array(errors)):
            tried += parallel.map_local(task, LONGER_SWEEP)
        k, note = choose_k(np.array([errors[0], *(error for _, error in tried)]))
        # The whole sweep is charged, as if the chosen k had come last.
        found, spent = tried[k - SWEEP[0]][0], sum(each.evaluations for each, _ in tried)
        trace = [[spent - found.evaluations + at, cost] for at, cost in found.trace]
        return replace(found, evaluations=spent, trace=trace, notes=[note])

    def _error(self, centres: np.ndarray) -> float:
        return self.points.cloud.settle(centres[None], None, tolerance=1e-5).costs[0]


def _one_class_each(values: np.ndarray, k: int) -> Search:
    note = f"{k} clusters were asked for, but the distinct values number only {len(values)}."
    notes = [note] if len(values) < k else []
    return Search(values, 0, [[0, 0.0]], notes=notes, details={"stopped_by": "distinct values"})


def _find_peaks(
    points: Points, finder: Any, seed: int, settings: "Settings", checkpoint: Path | None
) -> Search:
    from swarmseg.clustering.peaks import find_peaks

    peaks = find_peaks(points, finder, seed, settings.budget, checkpoint)
    how = "k = {final_k} is the number of peaks in the density of the values"
    if peaks.details["gamma"] is not None:
        how += " ({raw_k} niches at first; gamma {gamma:g}, bandwidth {bandwidth:.3g})"
    notes = [how.format(**peaks.details) + "."]
    if settings.fitness == "exact":
        notes.append("The density comes from the summary: `fitness=exact` does not apply to it.")
    trace = [list(pair) for pair in peaks.trace]
    return Search(peaks.centres, peaks.evaluations, trace, notes=notes, details=peaks.details)


def _thinned(trace: list[list[float]]) -> list[list[float]]:
    if len(trace) <= _LONGEST_TRACE:
        return trace
    return [trace[round(place)] for place in np.linspace(0, len(trace) - 1, _LONGEST_TRACE)]
