"""Choosing the candidates whose labels would tell most about the rest."""

import numpy as np

from swarmseg.model.features.projected import one_blas_thread
from swarmseg.model.teaching.learning import distances, similarity, swarm_centres
from swarmseg.optimisers.memetic import Memetic

_NOISE = 0.1  # the variance of an answer, where that of an unknown pixel is 1
_DOUBT = 0.35  # a lead of this much over the second class makes a pixel e times less doubtful
_EDGE_PENALTY = 0.8  # the share of its worth that the least readable candidate loses


def doubt(chances: np.ndarray) -> np.ndarray:
    """Return 1 where the two likeliest of (k, ...) classes tie, and less as one of them leads."""
    second, first = np.sort(chances, axis=0)[-2:]
    return np.exp((second - first) / _DOUBT)


def first_questions(candidates: np.ndarray, contrasts: np.ndarray, n: int) -> list[int]:
    """Choose a readable candidate near each of the swarm's n centres.

    `contrasts` say how much each candidate differs from its neighbours.
    """
    with one_blas_thread():
        centres = swarm_centres(candidates, n, Memetic(swarms=1))
        costs = distances(centres, candidates) / _readability(contrasts)
    chosen: list[int] = []
    for of_centre in costs:
        of_centre[chosen] = np.inf
        chosen.append(int(of_centre.argmin()))
    return chosen


def next_questions(
    candidates: np.ndarray, contrasts: np.ndarray, doubts: np.ndarray, known: np.ndarray, n: int
) -> list[int]:
    """Choose the candidates that lower a Gaussian process's variance most at the doubtful ones.

    `known` are the features of the places that have been asked about.
    """
    worth = _readability(contrasts)
    with one_blas_thread():
        to_known = similarity(candidates, known)
        among = similarity(known, known) + _NOISE * np.eye(len(known))
        covariance = similarity(candidates, candidates)
        covariance -= to_known @ np.linalg.solve(among, to_known.T)
        chosen: list[int] = []
        for _ in range(min(n, len(candidates))):
            gains = worth * (doubts @ np.square(covariance)) / (covariance.diagonal() + _NOISE)
            gains[chosen] = -1
            chosen.append(best := int(gains.argmax()))
            column = covariance[best] / np.sqrt(covariance[best, best] + _NOISE)
            covariance -= np.outer(column, column)
    return chosen


def _readability(contrasts: np.ndarray) -> np.ndarray:
    ranks = np.sort(contrasts).searchsorted(contrasts) / len(contrasts)
    return 1 - _EDGE_PENALTY * ranks**2
