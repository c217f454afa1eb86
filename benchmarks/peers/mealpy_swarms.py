"""Time mealpy's swarms on the K-means objective. `optimisers.py speed` runs this.

mealpy pins an old NumPy, so this script lives in an environment of its own and talks in files:
    python mealpy_swarms.py PIXELS.npz K REPEATS  ->  JSON on standard output
"""

import json
import sys
import time

import numpy as np
from mealpy import ABC, GWO, MRFO, PSO, SSA, WOA, FloatVar

# The same populations and iterations as swarmseg's defaults. mealpy's ABC counts food sources too.
SWARMS = {
    "abc": lambda: ABC.OriginalABC(epoch=500, pop_size=20, n_limits=20),
    "mrfo": lambda: MRFO.OriginalMRFO(epoch=100, pop_size=30),
    "pso": lambda: PSO.LDW_PSO(epoch=100, pop_size=30, c1=2, c2=2, w_min=0.4, w_max=0.9),
    "gwo": lambda: GWO.OriginalGWO(epoch=100, pop_size=30),
    "woa": lambda: WOA.OriginalWOA(epoch=100, pop_size=30),
    "ssa": lambda: SSA.OriginalSSA(epoch=100, pop_size=30),
}


class Objective:
    """J as fast as NumPy gets it: float32, one matrix product, and all else worked out once."""

    def __init__(self, values, weights, k):
        self.k, self.calls = k, 0
        self.weights = (weights / weights.sum()).astype(np.float32)
        self.minus_twice = np.ascontiguousarray(-2 * values, np.float32)
        self.constant = float(np.square(values).sum(axis=0) @ self.weights)

    def __call__(self, solution):
        self.calls += 1
        centres = solution.reshape(self.k, -1).astype(np.float32)
        distances = np.dot(centres, self.minus_twice)
        distances += (centres * centres).sum(axis=1, keepdims=True)
        return self.constant + float(distances.min(axis=0) @ self.weights)


def measure(make_swarm, values, weights, k, seed):
    objective = Objective(values, weights, k)
    box = FloatVar(lb=np.tile(values.min(axis=1), k), ub=np.tile(values.max(axis=1), k))
    problem = {"obj_func": objective, "bounds": box, "minmax": "min", "log_to": None}
    swarm, began = make_swarm(), time.process_time()
    best = swarm.solve(problem, seed=seed)
    seconds = time.process_time() - began
    return {"seconds": seconds, "evaluations": objective.calls, "objective": best.target.fitness}


if __name__ == "__main__":
    pixels, k, repeats = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    runs = {
        name: [
            measure(make, pixels["values"], pixels["weights"], k, seed) for seed in range(repeats)
        ]
        for name, make in SWARMS.items()
    }
    print(json.dumps(runs))
