"""The default method's search: on the coarse coreset, then the fine one, then the sample.

Independent swarms search the coarse coreset. Their members meet in a final on the fine one, and
those that end too close to call are told apart on the sample.
"""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from swarmseg.core import parallel
from swarmseg.kernels.lloyd import Converged
from swarmseg.model.clustering.problem import Clustering
from swarmseg.optimisers.base import MAX_POPULATION
from swarmseg.optimisers.centres import Stopping
from swarmseg.optimisers.loop import Result, end_to_end, minimise
from swarmseg.optimisers.memetic import Final, Memetic, are_copies

Outcome = TypeVar("Outcome")

_FINAL_SHARE = 0.4  # of the swarms' patience and iterations
_LEAST_BUDGET_TO_SHARE = 500  # for each swarm; less would not pay for their starts
_WORK_WORTH_THREADS = 50_000  # centres x cells x bands, in a swarm
_PASSES_IN_A_SWARM = 200  # for each that a finalist takes
_TIE_TOLERANCE = 10  # cells can misjudge a solution by this many times their cost error
_MOST_FINALISTS = 4
_FINALISTS_TOLERANCE = 1e-6
_LOOSE_TOLERANCE = 0.01  # of the cost error; a smaller gain ends a local search
_HIGH_RESIDUAL_SHARE = 0.17  # the share of the error that lies inside the cells
_MANY_ROUNDS = 12  # of K-means, for each move
_ITERATIONS_ON_POINTS = 3


def search_in_swarms(
    method: Memetic, problem: Clustering, seed: int, budget: int | None, checkpoint: Path | None
) -> Result:
    """The result's point is (k, n_bands) centres in the points' frame."""
    method = replace(method, swarms=method.swarms_for(problem.k))
    if problem.all_pixels:
        # A pass over all pixels costs much the same for any population, so the swarms are one.
        population = min(method.population * method.swarms, MAX_POPULATION)
        method, problem = replace(method, population=population), problem.on(problem.summary.fine)
    if problem.all_pixels or (budget and budget < _LEAST_BUDGET_TO_SHARE * method.swarms):
        result = minimise(method, problem, seed, budget, checkpoint, "Searching")
        return replace(result, point=problem.centres(result.point[None])[0])
    share = budget and budget // (method.swarms + 1)

    def run(method: Memetic, problem: Clustering, index: int, budget: int | None) -> Result:
        own = checkpoint and checkpoint.with_name(f"{checkpoint.name}.swarm{index}")
        return minimise(method, problem, np.random.default_rng([seed, index]), budget, own)

    work = problem.k * problem.coreset.n * problem.coreset.n_bands
    results = _each(lambda index: run(method, problem, index, share), range(method.swarms), work)
    problem = problem.on(problem.summary.fine)
    left = budget and budget - sum(each.evaluations for each in results)
    entrants = _entrants(results)
    if budget is None and problem.fuzziness is None:
        # Grey values are few and heavy, which traps K-means; but along a line the optimum is known.
        entrants = np.vstack([entrants, problem.best_on_line(results[0].cost / 2)])
    iterations = math.ceil(method.iterations * _FINAL_SHARE)
    shorter = replace(method, patience=method.patience * _FINAL_SHARE, iterations=iterations)
    final = Final(**asdict(shorter), entrants=entrants)
    results.append(run(final, problem, method.swarms, left))
    if budget is None and _is_noise_like(results[-1], problem):
        problem, members = problem.on(problem.points.coreset), results[-1].state.positions
        last = replace(final, entrants=members, iterations=_ITERATIONS_ON_POINTS)
        results.append(run(last, problem, method.swarms + 1, None))
    elif budget is None and (decided := _decide(results[-1], problem)):
        return _joined([*results, decided], decided.point)
    return _joined(results, problem.centres(results[-1].point[None])[0])


def _entrants(results: list[Result]) -> np.ndarray:
    """The better half of each swarm, or its best point if its budget ended before its start."""
    swarms = [each.state.positions if each.state else each.point[None] for each in results]
    return np.vstack([members[: (len(members) + 1) // 2] for members in swarms])


def _is_noise_like(final: Result, problem: Clustering) -> bool:
    """Whether the data are like noise in many bands, so that the cells' own pattern decides.

    The cells then hide much of the error, and K-means creeps on them for many rounds.
    """
    rounds = final.evaluations / len(final.state.costs) / (final.details["iterations"] + 1)
    is_hidden = (
        problem.coreset.residual_variance > _HIGH_RESIDUAL_SHARE * final.cost
        and problem.summary.axes is None
    )
    return is_hidden and rounds > _MANY_ROUNDS and problem.fuzziness is None


def _decide(final: Result, problem: Clustering) -> Result | None:
    """Run the final's leaders to convergence on the points, if the cells cannot rank them."""
    positions, costs, _ = final.state
    is_close = (costs < costs[0] + _TIE_TOLERANCE * problem.cost_error) & ~are_copies(costs)
    if is_close.sum() < 2 or not final.cost:
        return None
    coreset = problem.points.coreset
    finalists = problem.centres(positions[is_close][:_MOST_FINALISTS])
    tolerance = max(_FINALISTS_TOLERANCE, _LOOSE_TOLERANCE * problem.cost_error / final.cost)
    stop = Stopping(tolerance=tolerance, transfers=True)

    def converge(centres: np.ndarray) -> Converged:
        return coreset.local_search(centres[None], problem.fuzziness, stop)

    work = problem.k * coreset.n * coreset.n_bands // _PASSES_IN_A_SWARM
    outcomes = _each(converge, finalists, work)
    best = min(outcomes, key=lambda outcome: outcome.costs[0])
    passes = sum(outcome.passes for outcome in outcomes)
    return Result(best.candidates[0], best.costs[0], passes, [(passes, best.costs[0])], {}, None)


def _each(function: Callable[[Any], Outcome], items: Any, work: int) -> list[Outcome]:
    """Apply the function to each item, in parallel if each is enough work for a thread."""
    return list((parallel.map_local if work > _WORK_WORTH_THREADS else map)(function, items))


def _joined(results: list[Result], centres: np.ndarray) -> Result:
    """One result, as if the parts had run one after another."""
    trace = end_to_end(results)
    spent, cost = trace[-1]
    iterations = sum(part.details.get("iterations", 0) for part in results)
    details = results[0].details | {"iterations": iterations}
    return Result(centres, cost, spent, trace, details, None)
