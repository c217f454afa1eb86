"""`clusters=auto`: a search for each k, and the choice among them by their errors.

`errors` are K-means' objectives for k = 1, 2, 3, ...
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from swarmseg.core import parallel
from swarmseg.model.clustering.points import Points
from swarmseg.model.clustering.records import Search
from swarmseg.optimisers.centres import Stopping

_STOP = Stopping(tolerance=1e-5)

SWEEP = range(2, 11)
LONGER_SWEEP = range(11, 17)  # only where the variance ratio is still rising

_AS_GOOD = 0.97  # ratios this near to the largest differ by the noise of a search
_SHARP = 4.0  # on smooth data an elbow's sharpness stays below 2 or so
_MUCH_SHARPER = 3.0
_VALUES_IN_A_GROUP = 3
_TIGHT = 0.01  # the share of the variance that tight groups leave
_FEWEST_TO_NAME = 8
_WORTHWHILE = 0.06  # the share of the remaining error that one more class removes


def sweep(
    search: Callable[[int, Path | None], Search],
    points: Points,
    checkpoint: Path | None,
    to_name: bool = False,
) -> Search:
    """Each k is judged by K-means' error from its centres, whichever objective found them.

    `to_name` is for classes that someone will name, of which too many are better than too few.
    """
    found: dict[int, Search] = {}

    def error(centres: np.ndarray) -> float:
        framed = points.frame.enter(centres)[None]
        return points.coreset.local_search(framed, None, _STOP).costs[0]

    def attempt(k: int) -> float:
        found[k] = search(k, checkpoint and checkpoint.with_name(f"{checkpoint.name}.k{k}"))
        return error(found[k].centres)

    def extended(errors: np.ndarray, ks: range) -> np.ndarray:
        return np.append(errors, list(parallel.map_local(attempt, ks)))

    errors = np.array([error(points.frame.origin[None])])
    if (values := points.distinct(LONGER_SWEEP[-1])) is not None:
        errors = extended(errors, groups_to_try(len(values)))
        k, note = choose_among_few(errors, len(values))
        found[len(values)] = search(len(values), None)
    elif to_name:
        k, note = choose_to_name(extended(errors, range(SWEEP.start, LONGER_SWEEP.stop)))
    else:
        errors = extended(errors, SWEEP)
        if is_still_rising(errors):
            errors = extended(errors, LONGER_SWEEP)
        k, note = choose_k(errors)
    # The whole sweep is charged, as if the chosen k had come last.
    spent = sum(each.evaluations for each in found.values())
    trace = [[spent - found[k].evaluations + at, cost] for at, cost in found[k].trace]
    return replace(found[k], evaluations=spent, trace=trace, notes=[note])


def is_still_rising(errors: np.ndarray) -> bool:
    ratios = _variance_ratios(errors[: SWEEP[-1]])
    return bool(ratios[-1] >= _AS_GOOD * ratios.max())


def choose_k(errors: np.ndarray) -> tuple[int, str]:
    """The k to use, and a sentence that says how it was chosen."""
    best = 2 + int(_variance_ratios(errors[: SWEEP[-1]]).argmax())
    sharpness, swept = _sharpness(errors), f"k = 2 to {len(errors)}"
    elbow = max(sharpness, key=lambda k: sharpness[k])
    is_rising = is_still_rising(errors)
    is_at_an_end = is_rising or (best == SWEEP[0] and sharpness[best] < _SHARP)
    # On one band the ratio also rises with each split of a true class, so an elbow overrules it.
    needed = _SHARP if is_at_an_end else max(_SHARP, _MUCH_SHARPER * sharpness[best])
    if sharpness[elbow] >= needed:
        return elbow, f"k = {elbow} was chosen at the sharp elbow of the error curve over {swept}."
    if not is_at_an_end:
        return best, f"k = {best} was chosen for the largest variance ratio over {swept}."
    knee = _knee(errors)
    end = f"still rising at k = {SWEEP[-1]}" if is_rising else "largest at the start of the range"
    return knee, (
        f"k = {knee} was chosen at the knee of the error curve over {swept}, because the variance "
        f"ratio was {end}. The values form no distinct clusters."
    )


def choose_to_name(errors: np.ndarray) -> tuple[int, str]:
    """Choose k for land cover. It errs towards more classes, as those are easy to merge."""
    left, sharpness = _floored(errors), _sharpness(errors)
    elbow = max(sharpness, key=lambda k: sharpness[k])
    if sharpness[elbow] >= _SHARP and left[elbow - 1] <= _TIGHT:
        return elbow, f"k = {elbow} was chosen, as the scene has so many distinct, tight groups."
    worthwhile = 2 + np.flatnonzero(left[1:] <= (1 - _WORTHWHILE) * left[:-1])
    k = int(worthwhile.max(initial=_FEWEST_TO_NAME))
    return k, (
        f"k = {k} was chosen as the most, from {_FEWEST_TO_NAME} to {len(errors)}, at which a "
        f"class still removes {_WORTHWHILE:.0%} of the error. Give classes of a cover one name."
    )


def groups_to_try(n_distinct: int) -> range:
    """With few distinct values, the numbers of tight groups that they might form."""
    return range(2, n_distinct // _VALUES_IN_A_GROUP + 1)


def choose_among_few(errors: np.ndarray, n_distinct: int) -> tuple[int, str]:
    """Each of a few distinct values is a class, unless they lie in tight groups."""
    for k in groups_to_try(n_distinct):
        if errors[k - 1] <= _TIGHT * errors[0]:
            reason = f"the {n_distinct} distinct values form {k} tight groups"
            return k, f"k = {k} was chosen as {reason}."
    return n_distinct, f"k = {n_distinct} is the number of distinct values."


def _floored(errors: np.ndarray) -> np.ndarray:
    """Return the errors as shares of the first, made to never rise and never reach 0."""
    return np.maximum(np.minimum.accumulate(errors) / errors[0], 1e-30)


def _variance_ratios(errors: np.ndarray) -> np.ndarray:
    """Calinski and Harabasz's ratio, less a nearly constant factor, for k = 2, 3, ..."""
    left = _floored(errors)[1:]
    return (1 - left) / (np.arange(1, len(errors)) * left)


def _sharpness(errors: np.ndarray) -> dict[int, float]:
    """For each inner k, the fall of the log error on reaching it, over that of the next three."""
    falls = -np.diff(np.log(_floored(errors)))
    # The floor keeps the plateau that a stalled search leaves from passing as an elbow.
    return {k: falls[k - 2] / max(falls[k - 1 : k + 2].mean(), 0.05) for k in range(2, len(errors))}


def _knee(errors: np.ndarray) -> int:
    """Where the RMS error lies farthest below the chord between its ends. It is never an end."""
    deviations = np.sqrt(_floored(errors))
    below = np.linspace(deviations[0], deviations[-1], len(errors)) - deviations
    return 2 + int(below[1:-1].argmax())
