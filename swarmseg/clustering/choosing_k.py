"""Choosing the number of clusters from the least error that each number reached."""

import numpy as np

SWEEP = range(2, 11)


def choose_k(errors: np.ndarray) -> tuple[int, str]:
    """The k to use, and a sentence on why, given K-means' objective for k = 1, 2, 3, ..."""
    ks = np.arange(1, len(errors) + 1)
    swept = f"k = 2 to {ks[-1]}"
    ratios = (errors[0] - errors[1:]) / ((ks[1:] - 1) * np.maximum(errors[1:], 1e-30 * errors[0]))
    best = int(ks[1:][ratios.argmax()])
    if best < ks[-1] and not _rises_at_the_end(ratios):
        return best, f"k = {best} was chosen for the largest variance ratio among {swept}."
    knee = _knee(ks, errors)
    return knee, (
        f"k = {knee} was chosen at the knee of the error curve over {swept}, as the variance "
        "ratio was still rising at the end: the values form no distinct clusters."
    )


def _rises_at_the_end(ratios: np.ndarray) -> bool:
    """Whether the last ratio is as good as the best, but for the noise of a search."""
    return bool(ratios[-1] >= 0.97 * ratios.max())


def _knee(ks: np.ndarray, errors: np.ndarray) -> int:
    """Where the RMS error lies farthest below the chord between its ends. It is never an end."""
    deviations = np.sqrt(errors)
    chord = np.interp(ks, ks[[0, -1]], deviations[[0, -1]])
    return int(ks[1:-1][(chord - deviations)[1:-1].argmax()])
