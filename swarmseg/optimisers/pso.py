"""Global-best particle swarm with a falling inertia weight (Shi & Eberhart, 1998)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from swarmseg.optimisers.base import Optimiser, Progress, parameter, population_of
from swarmseg.optimisers.operators import Swarm, keep_better, scatter
from swarmseg.optimisers.tracked import Tracked


class Particles(NamedTuple):
    positions: np.ndarray  # (n_agents, n_dims), as are the next two
    velocities: np.ndarray
    best_positions: np.ndarray
    best_costs: np.ndarray  # (n_agents,)


@dataclass(frozen=True, kw_only=True)
class ParticleSwarm(Optimiser):
    population: int = population_of(30)
    cognitive: float = parameter(2.0, "The pull towards a particle's own best point.", 0, 100)
    social: float = parameter(2.0, "The pull towards the best point of all.", 0, 100)
    first_inertia: float = parameter(0.9, "The share of its speed that it keeps at first.", 0, 2)
    last_inertia: float = parameter(0.4, "The share of its speed that it keeps at last.", 0, 2)
    top_speed: float = parameter(0.2, "The longest move, as a share of the box's width.", 0, 1)

    def start(self, problem: Tracked, rng: Generator) -> Particles:
        positions, costs = scatter(self.population, problem, rng)
        return Particles(positions, np.zeros_like(positions), positions, costs)

    def step(
        self, swarm: Particles, problem: Tracked, progress: Progress, rng: Generator
    ) -> Particles:
        inertia = self.first_inertia + (self.last_inertia - self.first_inertia) * progress.after
        r1, r2 = rng.random((2, *swarm.positions.shape))
        velocities = (
            inertia * swarm.velocities
            + self.cognitive * r1 * (swarm.best_positions - swarm.positions)
            + self.social * r2 * (problem.best - swarm.positions)
        )
        limit = self.top_speed * problem.width
        velocities = np.minimum(np.maximum(velocities, -limit), limit)
        positions = problem.clip(swarm.positions + velocities)
        memory = Swarm(swarm.best_positions, swarm.best_costs)
        return Particles(positions, velocities, *keep_better(memory, positions, problem))
