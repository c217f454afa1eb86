"""A stratified random sample of a map's pixels, to check the map by."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.parallel import map_tasks
from swarmseg.core.raster import Labels, RasterInfo
from swarmseg.core.tiles import Window
from swarmseg.core.transitions import UNCHANGED, covers_of
from swarmseg.io.placing import bounds_in
from swarmseg.io.vectors import DEGREES
from swarmseg.maps.areas import PixelAreas, pixel_areas
from swarmseg.maps.sites import is_on_earth, places_of
from swarmseg.metrics.accuracy import Z, unseen_share

_DEFAULT_SIZE = 500
_FEWEST = 2  # in a stratum, for a variance
_FOR_A_RARE_CLASS = 50  # as Olofsson et al. (2014) advise
_MARGINS = 0.005, 0.25


def draw_sample(
    labels: Labels,
    info: RasterInfo,
    names: Sequence[str],
    size: int | None = None,
    margin: float | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """Return rows in random order, with `class` left to fill in. The strata are the map's classes.

    `names` are those of the classes from 1.
    """
    if size is not None and margin is not None:
        raise InputError("Give a size or a margin, not both.")
    areas = pixel_areas(info.georeference, info.height, info.width) if is_on_earth(info) else None
    ends, hectares = _class_sizes(labels, areas)
    strata, rng = np.flatnonzero(ends[-1, 1:]) + 1, np.random.default_rng(seed)
    pixels = ends[-1, strata]
    if margin is None:
        counts = _allocate_by_kind(pixels, _are_changes(names, strata), size)
    else:
        counts = allocate_for_margin(pixels, hectares[strata] if areas else pixels, margin)
    wanted: dict[int, dict[int, np.ndarray]] = {}  # by tile and class, the pixels' ranks
    for stratum, n in zip(strata.tolist(), counts, strict=True):
        ranks = rng.choice(ends[-1, stratum], n, replace=False)
        tiles = np.searchsorted(ends[:, stratum], ranks, "right")
        for tile in np.unique(tiles).tolist():
            before = ends[tile - 1, stratum] if tile else 0
            wanted.setdefault(tile, {})[stratum] = ranks[tiles == tile] - before

    extent = areas and " ".join(f"{edge:.7f}" for edge in bounds_in(DEGREES, info))
    axes = ["lon", "lat"] if areas else ["row", "column", *["slice"] * bool(info.volume)]
    rows = []
    for tile, by_stratum in wanted.items():
        window = labels.grid[tile]
        classes = labels.read(window)
        for stratum, ranks in by_stratum.items():
            down, across = np.divmod(np.flatnonzero(classes == stratum)[ranks], window.width)
            places = places_of(np.c_[window.top + down, window.left + across], info)
            name = names[stratum - 1] if stratum <= len(names) else ""
            about: dict[str, Any] = {"class": "", "stratum": stratum}
            if areas:
                area = round(float(hectares[stratum]), 8)
                about |= {"stratum_ha": area, "mapped": name, "extent": f"[{extent}]"}
            else:
                about |= {"stratum_pixels": int(ends[-1, stratum]), "mapped": name}
            rows += [{axis: place[axis] for axis in axes} | about for place in places]
    return [{"id": n} | rows[index] for n, index in enumerate(rng.permutation(len(rows)), 1)]


def _class_sizes(labels: Labels, areas: PixelAreas | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's pixels up to the end of each tile, and its hectares in all."""

    def measure(window: Window) -> np.ndarray:
        classes = labels.read(window).ravel()
        weights = areas.read(window).ravel() / 10_000 if areas else None
        return np.array([np.bincount(classes), np.bincount(classes, weights)])

    tiles = list(map_tasks(measure, labels.grid, "Counting"))
    sizes = np.zeros((2, len(tiles), max(tile.shape[1] for tile in tiles)))
    for index, tile in enumerate(tiles):
        sizes[:, index, : tile.shape[1]] = tile
    return sizes[0].astype(np.int64).cumsum(axis=0), sizes[1].sum(axis=0)


def _are_changes(names: Sequence[str], strata: np.ndarray) -> np.ndarray:
    """Tell by the names which strata are the changes of a change map."""
    if names and names[0] == UNCHANGED:
        return strata > 1
    changes = [n for n, name in enumerate(names, 1) if {*covers_of(name)} <= {*names} - {name}]
    return np.isin(strata, changes)


def _allocate_by_kind(pixels: np.ndarray, is_change: np.ndarray, size: int | None) -> np.ndarray:
    """Give changes a quarter to a half of the points, however rare they are.

    The rest go nearly by area, as that sets the tightest bound on the changes that were missed.
    """
    size = _DEFAULT_SIZE if size is None else size
    if len({*is_change}) < 2 or size < 2 * _FEWEST * len(pixels):
        return allocate(pixels, size, _equal_part(pixels, size))
    counts = np.zeros(len(pixels), int)
    wanted = np.clip(_FOR_A_RARE_CLASS * is_change.sum(), size // 4, size // 2)
    counts[is_change] = allocate(pixels[is_change], int(wanted))
    counts[~is_change] = allocate(pixels[~is_change], size - counts.sum(), equally=0.1)
    return counts


def _equal_part(pixels: np.ndarray, size: int) -> float:
    """Return half, or the larger part that gives the rarest class enough, if any does."""
    shares = pixels.min() / pixels.sum(), 1 / len(pixels)
    return max(0.5, float(np.interp(_FOR_A_RARE_CLASS / max(size, 1), shares, [0, 1], right=0)))


def allocate(pixels: np.ndarray, size: int, equally: float = 0.5) -> np.ndarray:
    """Share some of the points equally, for rare classes, and the rest by size, for the areas."""
    if size < _FEWEST * len(pixels):
        raise InputError(f"Its {len(pixels)} classes need {_FEWEST * len(pixels)} points or more.")
    shares = equally / len(pixels) + (1 - equally) * pixels / pixels.sum()
    counts = (shares * (size - _FEWEST * len(pixels))).astype(int).clip(_FEWEST, pixels)
    for _ in range(min(size, pixels.sum()) - counts.sum()):
        counts[np.where(counts < pixels, shares / (counts + 0.5), 0).argmax()] += 1
    return counts


def allocate_for_margin(pixels: np.ndarray, areas: np.ndarray, margin: float) -> np.ndarray:
    """Share points by size until the margin is met even if half of every class is wrong."""
    if not _MARGINS[0] <= margin <= _MARGINS[1]:
        raise InputError(
            f"The margin is {margin:g}, but must be a share from {_MARGINS[0]} to {_MARGINS[1]}, "
            "such as 0.03 for 3 %."
        )
    weights, size = areas / areas.sum(), 1.0
    while True:
        counts = np.ceil(weights * size).clip(_FOR_A_RARE_CLASS).astype(int)
        spread = Z * np.sqrt(np.square(weights) @ (0.25 / (counts - 1)))
        if np.hypot(spread, (weights * unseen_share(counts)).max()) <= margin:
            return np.minimum(counts, pixels)
        size *= 1.01
