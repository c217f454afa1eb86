"""Which name field points give each class of a model.

A majority of the points inside a class fails, as many small classes hold none. So each point
shares its vote among the classes by how well it fits them.
"""

from collections.abc import Iterable

import numpy as np

from swarmseg.core.raster import Raster
from swarmseg.maps.legend.overlap import spread_windows
from swarmseg.model.classifiers import Classifier
from swarmseg.model.classifiers.mixture import Mixture

_TEMPERATURE = 3  # log densities are divided by this, so that a vote reaches similar classes
_PRIOR_ROUNDS, _PRIOR_POWER = 10, 0.5
_LEAST_PRIOR = 0.01  # or a small class would lose even a name that most of its points give it
_LEAST_VOTES = 0.005  # in points: with less, no point speaks for a class
_SLIVER = 0.01  # of the map
_FRINGE = 0.15  # of the distance to the nearest class of another name
_DEGREES = 6


def vote(mixture: Mixture, values: np.ndarray, ballots: np.ndarray) -> np.ndarray:
    """Each class's name, as a column of (n, n_names) `ballots`, or -1 if no point speaks for it.

    How many points a name has says little of its area. So its votes are scaled to a sum of one,
    and weighted by the area that the votes themselves suggest, found by expectation-maximisation.
    """
    costs = mixture.costs(values)
    fits = np.exp((costs.min(axis=0) - costs) / _TEMPERATURE)
    votes = fits / fits.sum(axis=0) @ ballots
    likelihoods, priors = votes / votes.sum(axis=0) + 1e-300, np.ones(ballots.shape[1])
    for _ in range(_PRIOR_ROUNDS):
        posteriors = likelihoods * priors
        priors = mixture.shares @ (posteriors / posteriors.sum(axis=1, keepdims=True))
    winners = (likelihoods * priors.clip(_LEAST_PRIOR) ** _PRIOR_POWER).argmax(axis=1)
    winners[votes.sum(axis=1) < _LEAST_VOTES] = -1
    return winners[_leaders(mixture.centres, mixture.shares, winners)]


def _leaders(centres: np.ndarray, shares: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """For each class, the one whose name it takes: itself, unless it is a silent fringe of that.

    Fringes are the slivers along borders, and classes that only tight clusters keep apart.
    """
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    leaders, is_silent = np.arange(len(centres)), winners < 0
    for index in np.flatnonzero(is_silent):
        if shares[index] < _SLIVER:
            large = ~is_silent | (shares >= _SLIVER)
            leaders[index] = np.where(large, distances[index], np.inf).argmin()
        to_named = np.where(is_silent, np.inf, distances[leaders[index]])
        rivals = to_named[~is_silent & (winners != winners[to_named.argmin()])]
        if len(rivals) and to_named.min() < _FRINGE * rivals.min():
            leaders[index] = to_named.argmin()
    return leaders


def as_mixture(classifier: Classifier, spaces: Iterable[Raster]) -> Mixture:
    """Votes need densities. Classes that have none are taken for spheres, sized on a sample."""
    if isinstance(classifier, Mixture):
        return classifier
    centres = classifier.centres
    k, n_features = centres.shape
    sizes, errors = np.ones(k), np.zeros(k)
    for values, weight in map(_sample, spaces):
        classes = classifier.label_values(values) - 1
        sizes += weight * np.bincount(classes, minlength=k)
        errors += weight * np.bincount(classes, np.square(values - centres[classes].T).mean(0), k)
    pooled = errors.sum() / sizes.sum() or 1e-6 * centres.var() or 1
    scatters = ((errors / sizes + pooled) / 2)[:, None, None] * np.eye(n_features)
    return Mixture(centres, scatters, sizes / sizes.sum(), _DEGREES + n_features % 2)


def _sample(space: Raster) -> tuple[np.ndarray, float]:
    """(n_features, n) values from windows all over a space, and the pixels that each stands for."""
    windows, weight = spread_windows(space.info)
    tiles = map(space.read, windows)
    stored = np.hstack([pixels[:, valid] for pixels, valid in tiles])
    return space.info.in_units(stored), weight
