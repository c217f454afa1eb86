"""The sparrow search algorithm (Xue & Shen, 2020). Formulas: docs/methods/manta-rays.md."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, Progress, parameter, population_of
from swarmseg.optimisers.operators import Swarm, keep_better, scatter
from swarmseg.optimisers.tracked import Tracked


@dataclass(frozen=True, kw_only=True)
class Flock(Optimiser):
    """The three phases, which SSA and MSSA share. They differ in what the producers do."""

    population: int = population_of(30)
    producers: float = parameter(0.2, "The share of the flock that leads the search.", 0, 1)
    sentinels: float = parameter(0.1, "The share of the flock that keeps watch.", 0, 1)

    def start(self, problem: Tracked, rng: Generator) -> Swarm:
        return scatter(self.population, problem, rng)

    def step(self, flock: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        order = flock.costs.argsort(kind="stable")
        x, costs = flock.positions.take(order, axis=0), flock.costs[order]
        worst, worst_cost = x[-1].copy(), costs[-1]
        n = self._count(self.producers)
        x[:n], costs[:n] = self._produce(Swarm(x[:n], costs[:n]), problem, progress, rng)
        proposals = _scrounge(x, n, x[costs[:n].argmin()], worst, rng)
        x[n:], costs[n:] = keep_better(Swarm(x[n:], costs[n:]), proposals, problem)
        watching = rng.permutation(len(x))[: self._count(self.sentinels)]
        sentinels = Swarm(x.take(watching, axis=0), costs[watching])
        proposals = _flee(sentinels, worst, worst_cost, problem, rng)
        x[watching], costs[watching] = keep_better(sentinels, proposals, problem)
        return Swarm(x, costs)

    @abstractmethod
    def _produce(self, birds: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        """Move the producers, which come best first."""

    def _search(self, birds: Swarm, safety: float, problem: Tracked, rng: Generator) -> Swarm:
        """While it is safe producers shrink towards the origin; at an alarm they jump."""
        x = birds.positions
        if rng.random() < safety:
            ranks = np.arange(1.0, len(x) + 1)[:, None]
            proposals = x * np.exp(ranks / ((rng.random((len(x), 1)) - 1) * self.iterations))
        else:
            proposals = x + rng.standard_normal((len(x), 1))
        return keep_better(birds, proposals, problem)

    def _count(self, share: float) -> int:
        return max(1, round(share * self.population))


@dataclass(frozen=True, kw_only=True)
class Sparrows(Flock):
    safety: float = parameter(0.8, "The chance that an iteration brings no alarm (ST).", 0, 1)

    def _produce(self, birds: Swarm, problem: Tracked, progress: Progress, rng: Generator) -> Swarm:
        return self._search(birds, self.safety, problem, rng)


def _scrounge(
    ranked: np.ndarray, n_producers: int, leader: np.ndarray, worst: np.ndarray, rng: Generator
) -> np.ndarray:
    """Proposals for all but the producers: the better half joins the leader, the rest flies off."""
    half = max(n_producers, len(ranked) // 2)
    fed, hungry = ranked[n_producers:half], ranked[half:]
    signed_gaps = np.copysign(fed - leader, rng.random(fed.shape) - 0.5)
    joining = leader + signed_gaps.sum(axis=1, keepdims=True) / len(leader)
    ranks = np.arange(half + 1.0, len(ranked) + 1)[:, None]
    flying = rng.standard_normal(ranks.shape) * np.exp(np.minimum((worst - hungry) / ranks**2, 50))
    return np.concatenate([joining, flying])


def _flee(
    sentinels: Swarm, worst: np.ndarray, worst_cost: float, problem: Tracked, rng: Generator
) -> np.ndarray:
    """Sentinels fly to the best point. One that is already there moves off."""
    x, costs = sentinels
    proposals = problem.best + rng.standard_normal(x.shape) * np.abs(x - problem.best)
    for bird in (costs <= problem.best_cost).nonzero()[0]:
        factor = rng.uniform(-1, 1) / (abs(costs[bird] - worst_cost) + 1e-50)
        proposals[bird] = x[bird] + factor * np.abs(x[bird] - worst)
    return proposals
