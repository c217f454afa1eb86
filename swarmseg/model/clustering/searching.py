"""Running a method's search for centres."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Raster
from swarmseg.core.run import Run, short_name
from swarmseg.kernels.compiling import clock
from swarmseg.model.clustering.all_pixels import AllPixels
from swarmseg.model.clustering.choosing_k import sweep
from swarmseg.model.clustering.one_band import OneBand, require_one_band
from swarmseg.model.clustering.points import Points
from swarmseg.model.clustering.problem import Clustering
from swarmseg.model.clustering.records import Search
from swarmseg.model.clustering.swarms import search_in_swarms
from swarmseg.optimisers import external, methods
from swarmseg.optimisers.exact import Exact
from swarmseg.optimisers.loop import minimise, thinned
from swarmseg.optimisers.memetic import Memetic

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_NOT_EXACT = "The density comes from the summary: `fitness=exact` does not apply to it."
_STRETCHED = (
    "Some values lie so far from the others that those are hard to tell apart. "
    "If they mark missing pixels, give their value as `nodata`."
)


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
    blame = external.blamed(f"The method {short_name(run.method)} failed", InputError)
    with blame if external.is_external(run.method) else nullcontext():
        found = _search(points, run, settings, rasters, checkpoint)
    notes = found.notes + [_STRETCHED] * points.is_stretched
    return replace(found, trace=thinned(found.trace), notes=notes, seconds=clock() - began)


def _search(
    points: Points, run: Run, settings: "Settings", rasters: Sequence[Raster], saved: Path | None
) -> Search:
    method = methods.build(run.method, settings.parameters)
    at_k: Callable[[int, Path | None], Search]
    if settings.objective != "kmeans":
        from swarmseg.model.clustering.objectives import OtherObjective

        at_k = OtherObjective(points, run, settings)
    elif methods.finds_k(run.method):
        from swarmseg.model.clustering.peaks import find_peaks

        found = find_peaks(points, method, run.seed, settings.budget, saved)
        if settings.fitness == "exact":
            found.notes.append(_NOT_EXACT)
        return found
    else:
        if isinstance(method, Exact):
            require_one_band(points, "The method `exact`")
        at_k = _FixedK(points, method, run, settings, rasters)
    if run.clusters == "auto":
        return sweep(at_k, points, saved, to_name=settings.refinement == "mixture")
    return at_k(run.clusters, saved)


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
            result = minimise(self.method, problem, self.seed, self.budget, checkpoint, "Searching")
            centres = problem.centres(result.point[None])[0]
        trace = [[spent, frame.leave_squared(cost)] for spent, cost in result.trace]
        return Search(frame.leave(centres), result.evaluations, trace, details=result.details)


def _one_class_each(values: np.ndarray, k: int) -> Search:
    note = f"{k} clusters were asked for, but the distinct values number only {len(values)}."
    notes = [note] if len(values) < k else []
    return Search(values, 0, [[0, 0.0]], notes=notes, details={"stopped_by": "distinct values"})
