"""The search under any objective but K-means': thresholds, or a user's own function."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.errors import InputError, NotApplicableError
from swarmseg.core.run import Run, short_name
from swarmseg.model.clustering.one_band import (
    N_BINS,
    Entropy,
    Histogram,
    Otsu,
    OwnThresholding,
    Thresholding,
    require_one_band,
)
from swarmseg.model.clustering.points import Points
from swarmseg.model.clustering.problem import Clustering
from swarmseg.model.clustering.records import Search
from swarmseg.optimisers import external, methods
from swarmseg.optimisers.centres import HillClimbing
from swarmseg.optimisers.exact import Exact, Solvable
from swarmseg.optimisers.loop import Result, minimise
from swarmseg.optimisers.memetic import Memetic
from swarmseg.optimisers.tracked import Problem

if TYPE_CHECKING:
    from swarmseg.settings import Settings


class OtherObjective:
    """One method's search on some points, for any k."""

    def __init__(self, points: Points, run: Run, settings: "Settings") -> None:
        self.points, self.run, self.settings = points, run, settings
        self.name = short_name(settings.objective)
        self.method = methods.build(run.method, settings.parameters)
        if not methods.takes_any_objective(run.method):
            raise NotApplicableError(
                f"The method `{short_name(run.method)}` has an objective of its own, so it cannot "
                f"minimise `{self.name}`. Choose a swarm, or `exact` for thresholds."
            )

    def __call__(self, k: int, checkpoint: Path | None) -> Search:
        if _takes_thresholds(self.settings.objective):
            return self._thresholds(k, checkpoint)
        problem = _OwnClustering(self.points, k, self.settings)
        result = self._minimise(problem, k, checkpoint)
        centres = self.points.frame.leave(problem.centres(result.point[None])[0])
        trace = [list(pair) for pair in result.trace]
        return Search(centres, result.evaluations, trace, details=self._details(result))

    def _thresholds(self, k: int, checkpoint: Path | None) -> Search:
        require_one_band(self.points, f"The objective `{self.name}`")
        objective, init = self.settings.objective, self.settings.init
        whole = Histogram.of(self.points)
        problem: Thresholding
        if objective == "otsu":
            problem = Otsu(whole, k, init)
        elif external.is_external(objective):
            problem = OwnThresholding(whole.binned(), k, init, _batched(objective))
        else:
            q = 1.0 if objective == "kapur" else self.settings.tsallis_q
            problem = Entropy(whole.binned(), k, init, q)
        if problem.k > 1:
            result = self._minimise(problem, problem.k - 1, checkpoint)
        else:
            cost = float(problem.score(problem.low[None])[0])
            result = Result(problem.low, cost, 1, [(1, cost)], {}, None)
        classes, notes = problem.classes(result.point), []
        if problem.histogram is not whole:
            notes.append(f"The objective `{self.name}` sees the values in {N_BINS} equal bins.")
        if problem.k < k:
            notes.append(f"{k} classes were asked for, but the levels number only {problem.k}.")
        return Search(
            classes.levels[:, None],
            result.evaluations,
            [list(pair) for pair in result.trace],
            notes=notes,
            details=self._details(result) | {"thresholds": classes.highest[:-1].tolist()},
            # Midway between two levels, no rounding can move a pixel across.
            thresholds=((classes.highest[:-1] + classes.lowest[1:]) / 2).tolist(),
        )

    def _minimise(self, problem: Problem, n_parts: int, checkpoint: Path | None) -> Result:
        if isinstance(self.method, Exact) and not isinstance(problem, Solvable):
            raise NotApplicableError(f"The method `exact` cannot solve `{self.name}`.")
        seed, budget = self.run.seed, self.settings.budget
        if not isinstance(self.method, Memetic):
            return minimise(self.method, problem, seed, budget, checkpoint, "Searching")
        found = minimise(self.method, HillClimbing(problem, n_parts), seed, budget, checkpoint)
        if budget or not isinstance(problem, Solvable):
            return found
        best = minimise(Exact(), problem)  # as for K-means on a line, it ends on the known optimum
        spent = found.evaluations + 1
        return replace(best, evaluations=spent, trace=[*found.trace, (spent, best.cost)])

    def _details(self, result: Result) -> dict:
        """Otsu's objective is J itself. `cost` is given if no refinement replaces the answer."""
        if self.name == "otsu":
            return result.details
        is_final = self.settings.refinement in (None, "none")
        return (
            result.details | {"objective": self.name} | ({"cost": result.cost} if is_final else {})
        )


class _OwnClustering(Clustering):
    def __init__(self, points: Points, k: int, settings: "Settings") -> None:
        super().__init__(points, k, None, settings.init)
        if settings.fitness == "exact":
            self.pixels, weights = points.values.T.astype(float), points.coreset.weights
        else:
            self.pixels = points.frame.leave(self.summary.to_bands(self.coreset.rows()))
            weights = self.coreset.weights
        self.shares = weights[: len(self.pixels)] / weights.sum(dtype=float)
        self.function = _batched(settings.objective)

    def score(self, points: np.ndarray) -> np.ndarray:
        centres = self.points.frame.leave(self.centres(points))
        return self.function(centres, self.pixels, self.shares)


def _takes_thresholds(objective: str) -> bool:
    if not external.is_external(objective):
        return True
    return next(iter(inspect.signature(external.load(objective)).parameters)) == "thresholds"


def _batched(objective: str) -> Callable[..., np.ndarray]:
    """The user's function of one candidate, as one of many."""
    function, name = external.load(objective), short_name(objective)

    def costs(candidates: np.ndarray, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        values.flags.writeable = shares.flags.writeable = False
        with external.blamed(f"The objective {name} failed", InputError):
            found = [function(candidate, values, shares) for candidate in candidates]
        if not all(isinstance(cost, Real) for cost in found):
            raise InputError(f"The objective {name} must return one number, not {found[0]!r:.60}.")
        return np.array(found, float)

    return costs
