"""The optimisers by name. One line here makes an optimiser a clustering method too."""

from importlib import import_module
from typing import Any

from swarmseg.optimisers.base import Optimiser
from swarmseg.optimisers.niches import PeakFinder


def _load(module: str, name: str) -> Any:
    return getattr(import_module(f"swarmseg.optimisers.{module}"), name)


# These minimise any function on a box.
OPTIMISERS: dict[str, type[Optimiser]] = {
    "abc": _load("abc", "BeeColony"),
    "iabc": _load("iabc", "ImprovedBeeColony"),
    "mrfo": _load("mrfo", "MantaRays"),
    "hmrfo": _load("hmrfo", "HaltonMantaRays"),
    "pso": _load("pso", "ParticleSwarm"),
    "gwo": _load("gwo", "GreyWolves"),
    "woa": _load("woa", "Whales"),
    "ssa": _load("ssa", "Sparrows"),
    "mssa": _load("mssa", "LogisticSparrows"),
    "afsa": _load("afsa", "FishSwarm"),
    "itlbo-afsa": _load("itlbo_afsa", "TaughtFishSwarm"),
}

# These find the peaks of a density, and with them the number of clusters.
PEAK_FINDERS: dict[str, type[PeakFinder]] = {
    "dnaf": _load("dnaf", "NicheFishSwarm"),
    "scga": _load("scga", "SpeciesConservingGA"),
}
