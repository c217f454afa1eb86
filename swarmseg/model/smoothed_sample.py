"""Training pixels with their smoothed features, from patches and not from a pass over an image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swarmseg.core import parallel
from swarmseg.core.patches import Patches, map_patches, patch_spacing
from swarmseg.core.raster import Raster, Tile
from swarmseg.core.sampling import hashed, sample_size
from swarmseg.kernels.atrous import smooth
from swarmseg.model.features import Scaling
from swarmseg.model.features.projected import GAPS, HALO, Projection
from swarmseg.model.training import Stacked

_PATCHES = 1024
_PIXELS = 2**16
# Squared reaches, in each feature's usual squared step: a constant, and a multiple of the usual
# sum over all features. The first keeps a road; the second leaves whole fields.
_FINE, _COARSE = (35, 2), (0, 30)


class Picked(NamedTuple):
    """Pixels picked from some patches."""

    features: Tile  # of the whole patches: scaled, but not smoothed
    picks: np.ndarray  # flat indices into those
    positions: np.ndarray  # in the image
    stored: np.ndarray  # (n_bands, n_picks), followed by the derived bands if there are any
    steps: np.ndarray  # (n_features, n_picks): squared steps to a neighbour, or NaN


def pick_from_patches(
    raster: Raster, derived: Raster, scaling: Scaling, n_valid: int, share: float = 1.0
) -> list[Picked]:
    """At least one pixel. `share` is the image's part of all that a model is fitted to."""
    source = raster if derived is raster else Stacked(raster, derived)
    project = Projection.of(scaling, derived.info.gain, derived.info.offset)
    count, wanted = _PATCHES * share, min(_PIXELS, sample_size(raster.info.n_bands)) * share

    def pick(patches: Patches) -> Picked:
        (pixels, valid), positions = patches.tile, patches.positions.ravel()
        picks = np.flatnonzero(valid.ravel() & (positions >= 0))
        picks = picks[hashed(positions[picks]) < 2**48 * wanted * spacing**2 / n_valid]
        features = Tile(project(pixels[-derived.info.n_bands :]), valid)
        stored = pixels.reshape(len(pixels), -1).take(picks, axis=1)
        steps = _steps(features, picks, positions[picks])
        return Picked(features, picks, positions[picks], stored, steps)

    while True:
        spacing = patch_spacing(n_valid, count)
        if found := [each for each in map_patches(pick, source, spacing, HALO) if len(each.picks)]:
            return found
        count, wanted = 4 * count, 4 * wanted


def fit_reaches(picked: Sequence[Picked], strength: float) -> np.ndarray | None:
    """How far apart neighbours may lie and still be averaged, as (2, n_features): fine and coarse.

    Each feature is measured in its own noise, or whitened noise would hide a shore.
    """
    steps = np.concatenate([each.steps for each in picked], axis=1).astype(np.float64)
    steps = steps[:, ~np.isnan(steps[0])]
    if not steps.any():
        return None
    noise = np.array([_usual(of_feature) or 1.0 for of_feature in steps])
    usual = _usual(np.ascontiguousarray(steps.T / noise).sum(axis=1))
    return strength * np.sqrt(np.outer([a + b * usual for a, b in (_FINE, _COARSE)], noise))


def _usual(steps: np.ndarray) -> float:
    """The median, or a part of the mean where most neighbours are equal."""
    ordered = np.sort(steps)
    return max(ordered[len(steps) // 2], 0.2 * ordered.mean())


def smooth_picked(
    picked: Sequence[Picked], reaches: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """An image's picks in the order of their positions: as stored, and smoothed with each reach."""
    order = np.concatenate([each.positions for each in picked]).argsort()
    stored = np.concatenate([each.stored for each in picked], axis=1)
    for band in stored:  # in place, as a cube's sample is large
        band[:] = band[order]
    if reaches is None:
        return stored, None

    def smoothed(each: Picked) -> np.ndarray:
        height, width = each.features.valid.shape
        wholes = (
            smooth(*each.features, reach, GAPS, np.s_[0:height, 0:width]) for reach in reaches
        )
        return np.array([whole.reshape(len(whole), -1)[:, each.picks] for whole in wholes])

    return stored, np.concatenate(list(parallel.map_local(smoothed, picked)), 2).take(order, 2)


def _steps(features: Tile, picks: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """To the right and downwards by turns. The patches' margins hold both neighbours."""
    pixels, valid = features.pixels.reshape(len(features.pixels), -1), features.valid
    neighbours = picks + np.where(positions % 2, valid.shape[1], 1)
    is_valid = valid.ravel()[neighbours]
    return np.square(np.where(is_valid, pixels[:, neighbours], np.nan) - pixels[:, picks])
