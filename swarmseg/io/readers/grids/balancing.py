"""Which of a mosaic's scenes is the clearest, and how to make the others look like it."""

from collections.abc import Callable

import numpy as np

from swarmseg.core.calibration import Calibration
from swarmseg.core.tiles import Window
from swarmseg.io.placing import overlap

_SAMPLE, _FEWEST_PIXELS, _TRIALS, _REFITS = 4096, 32, 100, 4
_MOST_PARTNERS = 3  # that are tried for a scene, so that time grows only with the scenes
_LEAST_CORRELATION = 0.6
_MOST_GAIN_RATIO = 4  # between bands; more is a change of cover, and not of light

# The values of some scenes in a window, (n_scenes, n_bands, n), and where each is valid.
Look = Callable[[list[int], Window], tuple[np.ndarray, np.ndarray]]


def balance(
    windows: list[Window], ranks: list[tuple], look: Look, n_bands: int
) -> dict[int, Calibration | None]:
    """Return each scene's calibration, the clearest first. It is None if no overlap gave one.

    The lower rank is the clearer. Within a rank, that is the scene with fewer holes and less
    brightness in the overlaps, as haze and cloud both brighten.
    """
    fits = [Calibration.identity(n_bands)] * len(windows)
    roots, murk = list(range(len(windows))), [0.0] * len(windows)
    done: list[int] = []
    waiting: dict[int, list[tuple[int, Window]]] = {index: [] for index in roots}
    while waiting:
        index = next((one for one in waiting if waiting[one]), next(iter(waiting)))
        partners = sorted(waiting.pop(index), key=lambda one: -one[1].height * one[1].width)
        for other, shared in partners[:_MOST_PARTNERS]:
            values, valid = look([index, other], shared)
            both = np.flatnonzero(valid.all(axis=0))
            murk[index] = murk[other] + valid[1].mean() - valid[0].mean()
            if len(both) < _FEWEST_PIXELS:
                continue
            own, wanted = values[..., both[:: -(-len(both) // _SAMPLE)]].astype(float)
            scale = (abs(own) + abs(wanted)).mean(axis=1)
            murk[index] += ((own - wanted).mean(axis=1) / np.where(scale, scale, 1)).mean()
            if fit := fit_unchanged(own, wanted):
                fits[index], roots[index] = fit.then(fits[other]), roots[other]
                break
        done.append(index)
        for other, partners in waiting.items():
            if part := overlap(windows[index], windows[other]):
                partners.append((index, part))
    order = sorted(done, key=lambda index: (ranks[index], murk[index]))
    clearest = {roots[index]: fits[index] for index in reversed(order)}
    return {
        index: fits[index].then(clearest[root].inverse()) if roots.count(root) > 1 else None
        for index in order
        for root in [roots[index]]
    }


def fit_unchanged(own: np.ndarray, wanted: np.ndarray) -> Calibration | None:
    """Fit (n_bands, n) values to the wanted ones, by the pixels that did not change (RANSAC).

    The result is None if the two do not show the same pattern.
    """
    spreads = [np.where(spread := one.std(axis=1), spread, 1) for one in (own, wanted)]

    def matched(pixels: np.ndarray) -> Calibration:
        """Match means and deviations. Least squares would take noise for a loss of contrast."""
        parts = own[:, pixels], wanted[:, pixels]
        return Calibration.between(*(one.mean(1) + [[-1], [1]] * one.std(1) for one in parts))

    def errors_of(fit: Calibration) -> np.ndarray:
        """Each counts in the scene where it is larger, or a gain of 0 would fit any flood."""
        scale = np.minimum(spreads[0] * fit.gain, spreads[1])
        return np.linalg.norm((fit.transform(own) - wanted) / scale[:, None], axis=0)

    same = Calibration.identity(len(own))
    triples = np.random.default_rng(0).integers(own.shape[1], size=(_TRIALS, 3))
    errors = np.array([errors_of(fit) for fit in (same, *map(matched, triples))])
    limit = 3 * np.quantile(errors, 1 / 3, axis=1).min() + 1e-9
    best = errors[np.minimum(errors, limit).sum(axis=1).argmin()]
    for _ in range(_REFITS):
        kept = best <= max(limit, np.quantile(best, 1 / 3))
        best = errors_of(fit := matched(kept))
    x, y = own[:, kept], wanted[:, kept]
    covariance = ((x.T - x.mean(axis=1)) * (y.T - y.mean(axis=1))).mean(axis=0)
    is_related = covariance > _LEAST_CORRELATION * x.std(axis=1) * y.std(axis=1)
    gains = np.array(fit.gain)[is_related]
    if not len(gains) or gains.max() > _MOST_GAIN_RATIO * gains.min():
        return None
    if np.median(errors[0, kept]) <= 1.02 * np.median(best[kept]):  # they agree as they are
        return same
    gain = np.where(is_related, fit.gain, np.median(gains))
    return Calibration(gain.tolist(), (y.mean(axis=1) - gain * x.mean(axis=1)).tolist())
