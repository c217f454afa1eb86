"""The default method: a small swarm in which every move is settled by K-means."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, Progress, iterations_of, parameter, population_of
from swarmseg.optimisers.centres import CentreProblem, settled
from swarmseg.optimisers.kmeanspp import n_trials
from swarmseg.optimisers.operators import Swarm, partners
from swarmseg.optimisers.tracked import Tracked

_CENTRES_FOR_EACH_MOVE = 24
_RIVALS = 2


@dataclass(frozen=True, kw_only=True)
class Memetic(Optimiser):
    """Each member is spliced with another, moves a centre to where the error is, and settles."""

    population: int = population_of(8)
    iterations: int = iterations_of(12)
    swarms: int = parameter(2, "Independent swarms, which run in parallel.", 1, 1024)
    rounds: int = parameter(100, "The most rounds of K-means or FCM after a move.", 1, 10**6)
    tolerance: float = parameter(1e-5, "A move has settled once a round gains this share.", 0, 1)

    def start(self, problem: Tracked[CentreProblem], rng: Generator) -> Swarm:
        trials = n_trials(problem.inner.k)

        def propose(n: int) -> np.ndarray:
            return problem.inner.spread_out(n, trials, rng)

        n = self.population
        return settled(problem, propose, n, trials + 1, self.rounds, self.tolerance, rng)

    def step(
        self, swarm: Swarm, problem: Tracked[CentreProblem], progress: Progress, rng: Generator
    ) -> Swarm:
        n, k = len(swarm.costs), problem.inner.k
        moves = 1 + int(k // _CENTRES_FOR_EACH_MOVE * rng.random() * (1 - progress.before))

        def propose(affordable: int) -> np.ndarray:
            members = swarm.positions.reshape(n, k, -1)
            children = splice(members, members[partners(np.arange(n), n, rng)], rng)
            return problem.inner.relocate(children.reshape(n, -1)[:affordable], moves, _RIVALS, rng)

        children = settled(problem, propose, n, 1, self.rounds, self.tolerance, rng)
        return survivors(swarm, children, 3 * self.tolerance)


def splice(first: np.ndarray, second: np.ndarray, rng: Generator) -> np.ndarray:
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


def survivors(parents: Swarm, children: Swarm, alike: float) -> Swarm:
    """The best of both, in order. Of those whose costs are alike, one goes first and the rest last.

    Copies of one optimum would otherwise crowd out the variety that splicing needs.
    """
    positions, costs = (np.concatenate(both) for both in zip(parents, children, strict=True))
    order = costs.argsort(kind="stable")
    is_copy = np.zeros(len(order), bool)
    is_copy[1:] = costs[order[1:]] <= costs[order[:-1]] * (1 + alike)
    kept = order[is_copy.argsort(kind="stable")[: len(parents.costs)]]
    return Swarm(positions[kept], costs[kept])
