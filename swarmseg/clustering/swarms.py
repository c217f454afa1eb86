"""The default method's search: independent swarms, and then a final on the points themselves."""

from pathlib import Path

from swarmseg.clustering.points import Points
from swarmseg.clustering.problem import Clustering
from swarmseg.optimisers.loop import Result, minimise
from swarmseg.optimisers.memetic import Memetic


def search_in_swarms(
    method: Memetic,
    problem: Clustering,
    points: Points,
    seed: int,
    budget: int | None,
    checkpoint: Path | None,
) -> Result:
    result = minimise(method, problem, seed, budget, checkpoint)
    centres = problem.centres(result.point[None])[0]
    return Result(centres, result.cost, result.evaluations, result.trace, result.details, None)
