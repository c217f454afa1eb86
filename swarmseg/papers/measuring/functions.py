"""The optimisers on the benchmark functions."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

from swarmseg.optimisers.functions import BENCHMARKS
from swarmseg.optimisers.standalone import minimise
from swarmseg.papers.experiments import EARLY_EVALUATIONS, Experiment, Row
from swarmseg.papers.measuring.repeats import seeds_of, timed

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_PARAMETERS = {"population": 100, "iterations": 500}


def minimise_functions(experiment: Experiment, settings: "Settings") -> Iterator[Row]:
    for name, seed, method in product(BENCHMARKS, seeds_of(settings), experiment.methods):
        benchmark = BENCHMARKS[name]
        function = benchmark.shifted if experiment.kind == "shifted" else benchmark.function
        result, seconds = timed(
            minimise, function, benchmark.bounds(), method, seed=seed, **_PARAMETERS
        )
        yield {
            "function": name,
            "method": method,
            "seed": seed,
            "early_cost": min(cost for spent, cost in result.trace if spent <= EARLY_EVALUATIONS),
            "cost": result.cost,
            "evaluations": result.evaluations,
            "seconds": seconds,
        }
