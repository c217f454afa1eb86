"""The optimisers on a user's own function."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from swarmseg.core.errors import InputError, SettingsError, suggestion
from swarmseg.optimisers import external, loop
from swarmseg.optimisers.base import Optimiser, checked, declared_values, parameter
from swarmseg.optimisers.registry import OPTIMISERS
from swarmseg.optimisers.tracked import Problem

MAX_BOUND = 1e100  # squared distances must stay finite


@dataclass
class _Limits:
    seed: int = parameter(0, "Of the random numbers.")
    budget: int | None = parameter(None, "The evaluations to spend.", 1)


def minimise(
    function: Callable[[np.ndarray], ArrayLike],
    bounds: ArrayLike,
    method: str | Optimiser = "abc",
    *,
    seed: int | Generator = 0,
    budget: int | None = None,
    checkpoint: str | PathLike | None = None,
    **parameters: float,
) -> loop.Result:
    """Search a box for the lowest value of a function that scores many points at once.

        >>> result = minimise(lambda x: ((x - 1) ** 2).sum(axis=1), [(-5, 5)] * 3, "pso")
        >>> result.point.round(2)
        array([1., 1., 1.])

    function: takes (n, n_dims) points and returns n costs. NaN counts as the worst cost.
    bounds: a (low, high) pair for each dimension.
    method: a name in `registry.OPTIMISERS`, or your own optimiser: an object or `file.py:Class`.
    budget: spend exactly this many evaluations. Default: the method's own iterations.
    checkpoint: a file in which a long search saves itself, and from which it resumes.
    parameters: the method's own, such as `population` and `iterations`.
    """
    given = {"budget": budget} | ({} if isinstance(seed, Generator) else {"seed": seed})
    limits = checked(_Limits, {each.name: each for each in fields(_Limits)}, given)
    seed, budget = limits.get("seed", seed), limits["budget"]
    path = None if checkpoint is None else Path(checkpoint)
    problem = FunctionProblem(function, bounds)
    return loop.minimise(_optimiser(method, parameters), problem, seed, budget, path)


class FunctionProblem(Problem):
    def __init__(self, function: Callable[[np.ndarray], ArrayLike], bounds: ArrayLike) -> None:
        super().__init__(*_checked(bounds).T.copy())
        self.function = function

    def score(self, points: np.ndarray) -> np.ndarray:
        # On a copy, so that a function which works in place cannot move the swarm.
        costs = np.asarray(self.function(points.copy()))
        if costs.shape != (len(points),) or costs.dtype.kind not in "biuf":
            raise InputError(
                f"The function must return one real cost for each row: given shape {points.shape} "
                f"it returned {costs.dtype} of shape {costs.shape}. If it scores a single point, "
                "pass `lambda points: [function(point) for point in points]`."
            )
        return costs


def _checked(bounds: ArrayLike) -> np.ndarray:
    wrong_shape = "`bounds` must be a (low, high) pair for each dimension, as in [(-5, 5)] * 3."
    try:
        box = np.asarray(bounds, np.float64)
    except (TypeError, ValueError) as error:
        raise SettingsError(wrong_shape) from error
    if box.ndim != 2 or box.shape[1] != 2 or not len(box):
        raise SettingsError(wrong_shape)
    for index, (low, high) in enumerate(box):
        if not -MAX_BOUND <= low <= high <= MAX_BOUND:
            raise SettingsError(
                f"`bounds[{index}]` is ({low:g}, {high:g}). Both must be numbers within "
                f"±{MAX_BOUND:g}, the lower one first."
            )
    return box


def _optimiser(method: str | Optimiser, parameters: dict) -> Optimiser:
    if not isinstance(method, str):
        optimiser = external.as_optimiser(method, repr(method))
    elif external.is_external(method):
        optimiser = external.as_optimiser(external.load(external.resolved(method)), method)
    else:
        _check_name("method", method, OPTIMISERS)
        optimiser = OPTIMISERS[method]()
    keys = {each.name: each for each in fields(optimiser) if each.init}
    for name in parameters:
        _check_name("parameter", name, keys)
    given = declared_values(optimiser) | parameters
    return replace(optimiser, **checked(type(optimiser), keys, given))


def _check_name(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        hint = suggestion(str(name), known)
        raise SettingsError(f"There is no {kind} `{name}`.{hint} Choose from {', '.join(known)}.")
