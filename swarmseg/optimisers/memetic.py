"""The default method: a small swarm in which every move is followed by K-means."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, Progress, iterations_of, parameter, population_of
from swarmseg.optimisers.centres import LocalProblem, Stopping, descend
from swarmseg.optimisers.kmeans import n_trials
from swarmseg.optimisers.operators import Swarm, partners
from swarmseg.optimisers.tracked import Tracked

FEW_SWARMS = 3
_CENTRES_FOR_EACH_MOVE = 24  # a child may move one more centre for each so many
_ONE_SHAKEN_IN = 4
_PRUNING_MARGIN = 1.002  # a child within this factor of the worst member runs to convergence
_REAL_GAIN = 5e-5  # as a share of the cost; costs any closer belong to one optimum
_LOOSE_TOLERANCE = 0.1  # of the cost error; a smaller gain ends a local search
_CLEAR_LEAD = 1.05
_CLEAR_LEAD_SPEEDUP = 4  # patience runs out this much faster behind a clear leader


class Members(NamedTuple):
    positions: np.ndarray  # (n_members, n_dims), the best first
    costs: np.ndarray
    patience: float  # the iterations without a gain that are still allowed


@dataclass(frozen=True, kw_only=True)
class Memetic(Optimiser):
    """Each member is crossed with another, is shaken or moves a centre afar, and runs K-means."""

    population: int = population_of(8)
    iterations: int = iterations_of(60)
    patience: float = parameter(0.4, "Stop after this many iterations per centre without a gain.")
    swarms: int = parameter(0, "Independent swarms, which meet in a final. 0 goes by k.", 0, 1024)
    tournament: int = parameter(2, "Of so many random centres, the least useful jumps.", 1, 1000)
    rounds: int = parameter(100, "The most rounds of K-means or FCM after a move.", 1, 10**6)
    tolerance: float = parameter(1e-5, "K-means ends once a round gains this share.", 0, 1)

    def swarms_for(self, k: int) -> int:
        """Choose the number of swarms. Only a middling k has many optima that differ much."""
        return self.swarms or (2 * FEW_SWARMS if 8 < k <= 32 else FEW_SWARMS)

    def start(self, problem: Tracked[LocalProblem], rng: Generator) -> Members:
        trials = n_trials(problem.inner.k)

        def propose(n: int) -> np.ndarray:
            return problem.inner.kmeans_plusplus(n, trials, rng)

        return self._first_members(problem, propose, self.population, trials + 1, rng)

    def step(
        self, members: Members, problem: Tracked[LocalProblem], progress: Progress, rng: Generator
    ) -> Members:
        n, k = len(members.costs), problem.inner.k
        moves = 1 + int(k // _CENTRES_FOR_EACH_MOVE * rng.random() * (1 - progress.before))

        def propose(affordable: int) -> np.ndarray:
            parents = members.positions.reshape(n, k, -1)
            children = crossover(parents, parents[partners(np.arange(n), n, rng)], rng)
            children = children.reshape(n, -1)[rng.permutation(n)[:affordable]]
            few, others = np.split(children, [affordable // _ONE_SHAKEN_IN])
            shaken = problem.inner.shake(few, members.costs[0], rng)
            return np.vstack([shaken, problem.inner.relocate(others, moves, self.tournament, rng)])

        cost_error, best = problem.inner.cost_error, members.costs[0]
        loose = _LOOSE_TOLERANCE * cost_error / best if cost_error else 0.0
        ceiling = members.costs.max() * _PRUNING_MARGIN
        stop = Stopping(self.rounds, max(self.tolerance, loose), ceiling, transfers=True)
        children = descend(problem, propose, n, 1, stop, rng)
        positions = np.concatenate([members.positions, children.positions])
        positions, costs = survivors(positions, np.concatenate([members.costs, children.costs]), n)
        if costs[0] < best - max(_REAL_GAIN * abs(best), cost_error):
            return Members(positions, costs, self.patience * k)
        patience_used = _CLEAR_LEAD_SPEEDUP if is_clear(costs) else 1
        return Members(positions, costs, members.patience - patience_used)

    def reason_to_stop(self, members: Members) -> str | None:
        return "patience" if members.patience <= 0 else None

    def _first_members(
        self, problem: Tracked[LocalProblem], propose: Callable, n: int, price: int, rng: Generator
    ) -> Members:
        stop = Stopping(self.rounds, self.tolerance, transfers=True)
        swarm = descend(problem, propose, n, price, stop, rng)
        return Members(*survivors(*swarm, self.population), self.patience * problem.inner.k)


@dataclass(frozen=True, kw_only=True)
class Final(Memetic):
    """The same search, from the members that other swarms have bred."""

    entrants: np.ndarray  # (n, n_dims)

    def start(self, problem: Tracked[LocalProblem], rng: Generator) -> Members:
        return self._first_members(problem, lambda n: self.entrants[:n], len(self.entrants), 0, rng)


def crossover(first: np.ndarray, second: np.ndarray, rng: Generator) -> np.ndarray:
    """Children with one parent's centres on one side of a random plane, and the other's beyond.

    Parents are (n, k, n_bands). Neighbouring centres stay together, and none needs pairing up.
    """
    n, k, _ = first.shape
    rows = np.arange(n)[:, None]
    normals = np.einsum("nk,nkb->nb", rng.standard_normal((n, k)), first - first[:, :1])
    first, second = (
        parent[rows, np.einsum("nkb,nb->nk", parent, normals).argsort(axis=1, kind="stable")]
        for parent in (first, second)
    )
    return np.where((np.arange(k) < rng.random((n, 1)) * k)[:, :, None], first, second)


def survivors(positions: np.ndarray, costs: np.ndarray, n: int) -> Swarm:
    """The n best, in order, except that those as costly as a better one come last.

    Copies of one optimum would otherwise crowd out the variety that crossover needs.
    """
    order = costs.argsort(kind="stable")
    kept = order[are_copies(costs[order]).argsort(kind="stable")[:n]]
    return Swarm(positions[kept], costs[kept])


def is_clear(costs: np.ndarray) -> bool:
    """Whether the first is far ahead of every other optimum, as when clusters lie well apart."""
    return bool((costs[~are_copies(costs)][1:] > costs[0] * _CLEAR_LEAD ** np.sign(costs[0])).all())


def are_copies(costs: np.ndarray) -> np.ndarray:
    """Mark the costs that are nearly equal to, or below, the highest one before them."""
    is_copy = np.zeros(len(costs), bool)
    highest = np.maximum.accumulate(costs[:-1])
    is_copy[1:] = costs[1:] <= highest * (1 + np.copysign(_REAL_GAIN, highest))
    return is_copy
