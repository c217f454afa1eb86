"""The experiments on problems that they make themselves: test functions and generated images."""

from collections.abc import Iterator
from copy import copy
from itertools import combinations, product
from math import dist
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.run import Run
from swarmseg.model import clustering
from swarmseg.optimisers import methods
from swarmseg.optimisers.functions import BENCHMARKS
from swarmseg.optimisers.loop import thinned
from swarmseg.optimisers.standalone import minimise
from swarmseg.papers.experiments import EARLY_EVALUATIONS, GROWTH, TRACED_SEEDS, Experiment, Row
from swarmseg.papers.measuring.repeats import parameters_of, seeds_of, timed

if TYPE_CHECKING:
    from swarmseg.settings import Settings

_PARAMETERS = {"population": 100, "iterations": 500}

_TRUE_CLUSTERS = (3, 5, 8)
_LEAST_DISTANCE, _NOISE = 70, 15  # in grey levels

_ON_A_FUNCTION = {"iterations": 50, "population": 100, "dimensions": 30}
_ON_AN_IMAGE = {"population": 200, "pixels": 256 * 256}


def minimise_functions(experiment: Experiment, settings: "Settings") -> Iterator[Row]:
    for name, seed, (method, variant) in product(BENCHMARKS, seeds_of(settings), experiment.rivals):
        benchmark = BENCHMARKS[name]
        function = benchmark.shifted if experiment.kind == "shifted" else benchmark.function
        result, seconds = timed(
            minimise,
            function,
            benchmark.bounds(),
            method,
            seed=seed,
            **_PARAMETERS | parameters_of(variant),
        )
        yield {
            "function": name,
            "method": method,
            "variant": variant,
            "seed": seed,
            "early_cost": min(cost for spent, cost in result.trace if spent <= EARLY_EVALUATIONS),
            "cost": result.cost,
            "evaluations": result.evaluations,
            "seconds": seconds,
            "trace": thinned(result.trace) if seed < settings.seed + TRACED_SEEDS else [],
        }


def find_known_k(experiment: Experiment, settings: "Settings") -> Iterator[Row]:
    for k, seed in product(_TRUE_CLUSTERS, seeds_of(settings)):
        points = noisy_colours(k, seed)
        for method in experiment.methods:
            found = clustering.search(points, Run(method, "auto", seed), settings)
            yield {
                "image": f"{k} colours",
                "method": method,
                "seed": seed,
                "true_clusters": k,
                "clusters": len(found.centres),
                "evaluations": found.evaluations,
            }


def noisy_colours(k: int, seed: int, n_pixels: int = 128 * 128) -> "clustering.Points":
    """RGB pixels around k distinct colours. With an odd seed, their shares run from 1 to 8."""
    rng = np.random.default_rng([k, seed])
    colours = rng.uniform(30, 225, (k, 3))
    while any(dist(*pair) < _LEAST_DISTANCE for pair in combinations(colours, 2)):
        colours = rng.uniform(30, 225, (k, 3))
    shares = np.linspace(1, 8 if seed % 2 else 1, k)
    pixels = rng.normal(colours[rng.choice(k, n_pixels, p=shares / shares.sum())], _NOISE)
    return clustering.Points(pixels.T.clip(0, 255).round().astype(np.uint8, order="C"))


def time_growth(experiment: Experiment, settings: "Settings") -> Iterator[Row]:
    for method, variant in experiment.rivals:
        sizes = _ON_AN_IMAGE if methods.finds_k(method) else _ON_A_FUNCTION
        run = Run(method, "auto", settings.seed, variant)
        _seconds(run, sizes, settings)  # loads the code
        for size, seed in product(sizes, seeds_of(settings)):
            larger = sizes | {size: GROWTH * sizes[size]}
            yield {
                "method": method,
                "variant": variant,
                "size": size,
                "seed": seed,
                "seconds": _seconds(run._replace(seed=seed), sizes, settings),
                "seconds_enlarged": _seconds(run._replace(seed=seed), larger, settings),
            }


def _seconds(run: Run, sizes: dict[str, int], settings: "Settings") -> float:
    if methods.finds_k(run.method):
        settings = copy(settings)
        settings.parameters = {"population": sizes["population"]}
        points = noisy_colours(5, run.seed, sizes["pixels"])
        return timed(clustering.search, points, run, settings)[1]
    sphere, parameters = BENCHMARKS["sphere"], sizes | parameters_of(run.variant)
    bounds = sphere.bounds(parameters.pop("dimensions"))
    return timed(minimise, sphere.shifted, bounds, run.method, seed=run.seed, **parameters)[1]
