"""Training pixels with their smoothed features, from small patches spread over an image.

Like a sample's pixels, the patches are chosen by their position, and do not depend on the tiles.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from swarmseg.core import parallel
from swarmseg.core.raster import Raster, Tile
from swarmseg.core.sampling import hashed, picks_in, sample_size
from swarmseg.core.slices import slice_windows
from swarmseg.core.tiles import Grid, Window
from swarmseg.kernels.atrous import smooth
from swarmseg.model.features import Scaling
from swarmseg.model.features.projected import GAPS, HALO
from swarmseg.model.training import Stacked

_PATCHES = 1024
_PIXELS = 2**16
# Squared reaches, in each feature's usual squared step: a constant, and a multiple of the usual
# sum over all features. The first keeps a road; the second leaves whole fields.
_FINE, _COARSE = (35, 2), (0, 30)

Result = TypeVar("Result")

_SIDE = 16
_LEAST_SPACING = 3  # sides; nearer patches, with their margins, would cover the image
_PIXELS_FOR_A_READ = 2**15  # where patches lie closer, one read of them all is faster


class Patches(NamedTuple):
    """Some patches, each with its margin, one below another."""

    tile: Tile
    positions: np.ndarray  # (height, width): row * width + column in the image, or -1 in a margin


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
    """Pick at least one pixel. `share` is this image's part of all the training pixels."""
    source = raster if derived is raster else Stacked(raster, derived)
    project = scaling.projection(derived.info.gain, derived.info.offset)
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
    """Return each pick's squared step to a neighbour, to the right and downwards by turns."""
    pixels, valid = features.pixels.reshape(len(features.pixels), -1), features.valid
    neighbours = picks + np.where(positions % 2, valid.shape[1], 1)
    is_valid = valid.ravel()[neighbours]
    return np.square(np.where(is_valid, pixels[:, neighbours], np.nan) - pixels[:, picks])


def patch_spacing(n_valid: int, count: float) -> int:
    """One patch in spacing ** 2 gives about `count` valid ones. At 1 they are the whole image."""
    spacing = round(math.sqrt(n_valid / count) / _SIDE)
    return spacing if spacing >= _LEAST_SPACING else 1


def map_patches(
    function: Callable[[Patches], Result], raster: Raster, spacing: int, halo: int
) -> list[Result]:
    """Call the function on groups of patches. The groups depend on the tiles."""

    def visit(tile: Window) -> list[Result]:
        if spacing == 1:
            groups = [[window] for window in _by_slice(raster, tile)]
        else:
            groups = [list(_starting_in(raster, tile, spacing))]
        return [function(_read(raster, group, halo)) for group in groups if group]

    results = parallel.map_tasks(visit, raster.grid, in_order=raster.sequential)
    return [result for of_tile in results for result in of_tile]


def _by_slice(raster: Raster, window: Window) -> Iterator[Window]:
    height = raster.info.slice_height
    for index, piece in slice_windows(window, height):
        yield piece._replace(top=piece.top + index * height)


def _starting_in(raster: Raster, tile: Window, spacing: int) -> Iterator[Window]:
    top, left, bottom, right = (-(-at // _SIDE) for at in (*tile[:2], tile.bottom, tile.right))
    rows, columns = picks_in(Window(top, left, bottom - top, right - left), spacing)
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        square = raster.grid.grow(Window(row * _SIDE, column * _SIDE, _SIDE, _SIDE), 0)
        yield from _by_slice(raster, square) if raster.info.volume else [square]


def _read(raster: Raster, windows: list[Window], halo: int) -> Patches:
    """Read patches with their margins, which are invalid outside the image or its slice."""
    info, outers = raster.info, [_grown(raster, window, halo) for window in windows]
    height = max(window.height for window in windows) + 2 * halo
    shape = len(windows) * height, max(window.width for window in windows) + 2 * halo
    pixels, valid, positions = None, np.zeros(shape, bool), np.full(shape, -1)
    for number, tile in enumerate(_read_each(raster, outers)):
        window = windows[number]
        frame = Window(window.top - halo - number * height, window.left - halo, *shape)
        pixels = np.zeros((info.n_bands, *shape), tile.pixels.dtype) if pixels is None else pixels
        place = outers[number].within(frame)
        pixels[:, *place], valid[place] = tile
        starts = np.arange(window.top, window.bottom)[:, None] * info.width
        positions[window.within(frame)] = starts + np.arange(window.left, window.right)
    return Patches(Tile(np.asarray(pixels), valid), positions)


def _grown(raster: Raster, window: Window, halo: int) -> Window:
    height = raster.info.slice_height
    start = window.top - window.top % height
    outer = Grid.square(height, raster.info.width, 1).grow(
        window._replace(top=window.top - start), halo
    )
    return outer._replace(top=outer.top + start)


def _read_each(raster: Raster, windows: list[Window]) -> Iterator[Tile]:
    top, left = min(each.top for each in windows), min(each.left for each in windows)
    bottom, right = max(each.bottom for each in windows), max(each.right for each in windows)
    box = Window(top, left, bottom - top, right - left)
    if raster.random_access and box.height * box.width > len(windows) * _PIXELS_FOR_A_READ:
        return map(raster.read, windows)
    pixels, valid = raster.read(box)
    return (Tile(pixels[:, *each.within(box)], valid[each.within(box)]) for each in windows)
