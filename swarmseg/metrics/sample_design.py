"""How a reference's points were drawn, and whether they are a sample of a map."""

from typing import NamedTuple

import numpy as np

from swarmseg.metrics.accuracy import StratifiedSample, Z

_TOLERANCE = 0.01  # the share of a map that its sample may miss, as grids and masks differ a little
# Random points leave ground that should hold so many of them outside their bounds once in 2,000.
_MOST_POINTS_MISSED = 14
_MOST_DEVIATIONS = 4.5  # standard errors
_MOST_UNKNOWN = 0.25  # the share of a map that may lie in strata with fewer than two points


class Strata(NamedTuple):
    """What `swarmseg sample` has noted beside its points."""

    used: np.ndarray  # the index of the stratum of each point that grades the map
    outside: np.ndarray  # and of each point that lies off the map
    names: list[str]  # (n_strata,) the classes' numbers on the sampled map
    sizes: np.ndarray  # (n_strata,)
    in_hectares: bool  # or else in pixels


class Design(NamedTuple):
    strata: Strata | None = None  # without them, the strata are taken to be the map's classes
    beyond_points: float = 0  # the share of the map that lies outside the points' bounds
    beyond_extent: float = 0  # and outside those of the map that was sampled
    is_mostly_blank: bool = False  # then someone's choice, and not chance, picked the points


def as_sample(
    design: Design,
    points: np.ndarray,
    confusion: np.ndarray,
    stands_for: np.ndarray,
    pixels: np.ndarray,
    hectares: np.ndarray,
) -> StratifiedSample | None:
    """Return the points with their weights, or None if they do not cover the whole map.

    `points` and `confusion` are those of `Counts`. The other arrays go by the map's classes.
    """
    if design.is_mostly_blank:
        return None
    strata = design.strata
    sizes = hectares if hectares.any() and (not strata or strata.in_hectares) else pixels
    if strata is None or _are_its_classes(strata, points[:, 3], sizes):
        sample = StratifiedSample.by_map_class(confusion, stands_for, sizes / sizes.sum(), pixels)
    else:
        outside, weights = np.full(len(strata.outside), -1), strata.sizes / sizes.sum()
        true, mapped = np.append(points[:, 2], outside), stands_for[points[:, 3] - 1]
        indices, mapped = np.append(strata.used, strata.outside), np.append(mapped, outside)
        in_strata = np.rint(weights * pixels.sum())
        sample = StratifiedSample(indices, mapped, true, np.ones(len(true)), weights, in_strata)
        if not _gives_the_area_of_the_map(sample):
            return None
    if sample.weights @ sample.is_unknown > _MOST_UNKNOWN or design.beyond_extent > _TOLERANCE:
        return None
    is_drawn = sample.sizes > 0
    beyond = design.beyond_points - sample.weights[~is_drawn].sum()
    missed = beyond * (sample.sizes[is_drawn] / sample.weights[is_drawn]).min()
    return sample if missed <= _MOST_POINTS_MISSED else None


def _are_its_classes(strata: Strata, classes: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether this is the very map that was sampled, even if a class has lost all its points."""
    pairs = set(zip(strata.used.tolist(), classes.tolist(), strict=True))
    return not len(strata.outside) and all(
        strata.names[index] == str(number) and np.isclose(strata.sizes[index], sizes[number - 1])
        for index, number in pairs
    )


def _gives_the_area_of_the_map(sample: StratifiedSample) -> bool:
    """The points that fall on the map must stand for its area, as far as chance allows."""
    inside, frame = sample.true >= 0, sample.weights.sum()
    found, slack = sample.shares @ inside, _TOLERANCE
    if frame > 1:
        slack += frame * sample.interval(inside, np.ones(len(inside)), frame) * _MOST_DEVIATIONS / Z
    return frame >= 1 - _TOLERANCE and abs(found - 1) <= slack
