"""What a fish sees and how it moves, for AFSA, ITLBO-AFSA and DNAF.

The papers give these moves in words; docs/methods/fish.md has the formulas made from them.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import parameter
from swarmseg.optimisers.operators import Swarm, lengths, within
from swarmseg.optimisers.tracked import Tracked


class Reach(NamedTuple):
    visual: np.ndarray  # (n_fish,): how far each fish sees
    step: np.ndarray  # (n_fish,): how far it swims at most
    tries: int  # how often it looks for prey


class Sight(NamedTuple):
    """Each fish's neighbours. The last two mean nothing for a fish that has none."""

    counts: np.ndarray  # (n_fish,)
    means: np.ndarray  # (n_fish, n_dims)
    leaders: np.ndarray  # (n_fish,): the index of the best neighbour


def tries_of(default: int) -> int:
    return parameter(default, "How often a fish looks for prey before it wanders.", 0, 10_000)


def crowding_of(default: float) -> float:
    return parameter(default, "The crowding factor (delta).", 0, 1)


def stride_of(default: float) -> float:
    return parameter(default, "The longest move, as a share of how far a fish sees.", 0, 100)


def forage(school: Swarm, reach: Reach, crowding: float, problem: Tracked, rng: Generator) -> Swarm:
    """One AFSA iteration: a fish that is neither alone nor crowded joins better neighbours."""
    sight = look_around(school, reach.visual, problem)
    uncrowded = (sight.counts > 0) & (sight.counts < crowding * len(school.costs))
    swarming = costs_at(sight.means, uncrowded, problem) < school.costs
    following = uncrowded & (school.costs[sight.leaders] < school.costs)
    return swim(school, sight, reach, swarming, following, problem, rng)


def look_around(school: Swarm, visual: np.ndarray, problem: Tracked) -> Sight:
    sees = within(school.positions, visual)
    np.fill_diagonal(sees, False)
    counts = sees.sum(axis=1)
    sums = np.einsum("ij,jk->ik", sees.astype(np.float64), school.positions)
    means = problem.clip(sums / np.maximum(counts, 1)[:, None])
    return Sight(counts, means, np.where(sees, school.costs, np.inf).argmin(axis=1))


def costs_at(points: np.ndarray, wanted: np.ndarray, problem: Tracked) -> np.ndarray:
    """The costs of the wanted points, and infinity for the others."""
    costs = np.full(len(points), np.inf)
    costs[wanted] = problem.score(points[wanted])
    return costs


def swim(
    school: Swarm,
    sight: Sight,
    reach: Reach,
    swarming: np.ndarray,
    following: np.ndarray,
    problem: Tracked,
    rng: Generator,
    resting: np.ndarray | None = None,
) -> Swarm:
    """Move each fish towards its neighbours' mean or leader, else to prey, else at random.

    The masks are (n_fish,). A fish that swarms and follows takes the better of the two moves, and
    a `resting` one does not move at random.
    """
    x, n_fish = school.positions, len(school.costs)
    hunting = ~(swarming | following)
    targets, unfed = _find_prey(school, hunting, reach, problem, rng)
    targets[swarming] = sight.means[swarming]
    first = _toward(x, targets, reach.step, rng)
    first[unfed] = _around(x[unfed], reach.step[unfed], rng)
    second = _toward(x, x[sight.leaders], reach.step, rng)

    staying = np.zeros(n_fish, bool) if resting is None else resting & unfed
    proposals = problem.clip(np.concatenate([first, second]))
    wanted = np.concatenate([(swarming | hunting) & ~staying, following])
    costs = costs_at(proposals, wanted, problem)
    chosen = np.arange(n_fish) + n_fish * (costs[n_fish:] < costs[:n_fish])
    positions, costs = proposals[chosen], costs[chosen]
    positions[staying], costs[staying] = x[staying], school.costs[staying]
    return Swarm(positions, costs)


def _find_prey(
    school: Swarm, hunting: np.ndarray, reach: Reach, problem: Tracked, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The first better point that each hunting fish sees, and a mask of those that saw none."""
    prey, unfed = school.positions.copy(), hunting.copy()
    (hunters,) = hunting.nonzero()
    x, costs, visual = school.positions[hunters], school.costs[hunters], reach.visual[hunters]
    for _ in range(reach.tries):
        if not len(hunters):
            break
        spots = problem.clip(_around(x, visual, rng))
        better = problem.score(spots) < costs
        if np.count_nonzero(better):
            fed, left = hunters[better], ~better
            prey[fed], unfed[fed] = spots[better], False
            hunters, x, costs, visual = hunters[left], x[left], costs[left], visual[left]
    return prey, unfed


def _toward(x: np.ndarray, targets: np.ndarray, step: np.ndarray, rng: Generator) -> np.ndarray:
    """A random part of a step towards each target, and never past it."""
    gaps = targets - x
    distances = lengths(gaps)
    shares = np.minimum(step, distances) / np.where(distances > 0, distances, 1)
    return x + (rng.random(len(x)) * shares)[:, None] * gaps


def _around(x: np.ndarray, radii: np.ndarray, rng: Generator) -> np.ndarray:
    """A random point within each radius. A cube's corners would lie far outside it."""
    directions = rng.standard_normal(x.shape)
    return x + (radii * rng.random(len(x)) / lengths(directions))[:, None] * directions
