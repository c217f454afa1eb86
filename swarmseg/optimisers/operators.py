"""Moves that several optimisers share. Each acts on a whole population at once."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.tracked import Tracked


class Swarm(NamedTuple):
    positions: np.ndarray  # (n_agents, n_dims)
    costs: np.ndarray  # (n_agents,)


def scatter(n_agents: int, problem: Tracked, rng: Generator) -> Swarm:
    """A scored population from the problem's initialiser."""
    positions = problem.draw(n_agents, rng)
    return Swarm(positions, problem.score(positions))


def keep_better(swarm: Swarm, proposals: np.ndarray, problem: Tracked) -> Swarm:
    """Greedy selection: an agent takes its proposal, clipped to the box, if strictly better."""
    proposals = problem.clip(proposals)
    costs = problem.score(proposals)
    positions = np.where((costs < swarm.costs)[:, None], proposals, swarm.positions)
    return Swarm(positions, np.minimum(costs, swarm.costs))


def opposites(positions: np.ndarray, problem: Tracked, rng: Generator) -> np.ndarray:
    """Refracted opposition: mirror images in the box's centre, at half to twice the distance."""
    middle = problem.low + problem.width / 2
    return middle + (middle - positions) / 2 ** rng.uniform(-1, 1, (len(positions), 1))


def random_indices(n: int, size: int, rng: Generator) -> np.ndarray:
    """Integers below n. For a population's worth, several times as fast as `rng.integers`."""
    return (rng.random(size) * n).astype(np.intp)


def partners(agents: np.ndarray, n_agents: int, rng: Generator) -> np.ndarray:
    """For each of the agents' indices, that of a random other agent."""
    return (agents + 1 + random_indices(n_agents - 1, len(agents), rng)) % n_agents


def roulette(weights: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """For each number in [0, 1), an index that it picks in proportion to the weights."""
    wheel = weights.cumsum()
    return wheel[:-1].searchsorted(numbers * wheel[-1], side="right")


def lengths(vectors: np.ndarray) -> np.ndarray:
    """The Euclidean length of each row."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def within(positions: np.ndarray, radii: np.ndarray | float) -> np.ndarray:
    """(n, n) booleans: whether agent j is within agent i's radius. Each is within its own."""
    centred = positions - positions[0]
    # Unlike a matrix product, einsum gives the same digits for any number of BLAS threads.
    products = np.einsum("ik,jk->ij", centred, centred)
    squares = products.diagonal()
    # The margin keeps an agent that lies exactly on the boundary inside, despite rounding.
    limits = np.reshape(radii, (-1, 1)) ** 2 * (1 + 1e-9)
    return squares[:, None] + squares - 2 * products <= limits
