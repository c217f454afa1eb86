"""The features of chosen pixels, worked out from small windows around them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from swarmseg.core import parallel
from swarmseg.core.raster import Raster
from swarmseg.core.slices import RasterSlice
from swarmseg.core.tiles import Grid, Window
from swarmseg.maps.sites import bounds, by_tile
from swarmseg.model.features.context import Context

_BLOCK = 256
_MOST_DRAWS = 200_000


class Described:
    """Gives `features_at` of one space, and works out no pixel twice."""

    def __init__(self, space: Raster, context: Context) -> None:
        self.space, self.context = space, context
        self._known: dict[tuple[int, ...], np.ndarray] = {}

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        keys = [*map(tuple, pixels.tolist())]
        new = [key for key in keys if key not in self._known]
        found = features_at(self.space, self.context, np.array(new, int).reshape(-1, 2))
        self._known |= zip(new, found, strict=True)
        return np.array([self._known[key] for key in keys]) if keys else found


def features_at(space: Raster, context: Context, pixels: np.ndarray) -> np.ndarray:
    """Return (n, n_features) for (n, 2) rows and columns. An invalid pixel's row is NaN."""
    info, grid = space.info, space.grid
    if info.volume:
        grid = replace(grid, tile_height=info.slice_height, tile_width=info.width)
    groups = [members for _, members in by_tile(pixels, grid)]
    describe = partial(_describe_group, space, context)
    parts = parallel.map_tasks(describe, [pixels[x] for x in groups], in_order=space.sequential)
    features = np.empty((len(pixels), sum(context.block_sizes(info.n_bands))), np.float32)
    for members, part in zip(groups, parts, strict=True):
        features[members] = part
    return features


def spread_pixels(grid: Grid, n_valid: int, n: int, seed: int = 0) -> np.ndarray:
    """Draw random rows and columns, of which about n are valid."""
    total = grid.height * grid.width
    size = min(total, n * total // n_valid, _MOST_DRAWS)
    picks = np.random.default_rng(seed).choice(total, size, replace=False)
    return np.column_stack(np.divmod(picks, grid.width))


def _describe_group(space: Raster, context: Context, pixels: np.ndarray) -> np.ndarray:
    """The pixels lie in one tile, or in one slice."""
    if space.info.volume:
        index, height = pixels[0, 0] // space.info.slice_height, space.info.slice_height
        space, pixels = RasterSlice(space, int(index)), pixels - [index * height, 0]
    features = np.full((len(pixels), sum(context.block_sizes(space.info.n_bands))), np.nan, "f4")
    tile = None
    for window, members in _windows(pixels, context.halo):
        if space.random_access or not tile:
            outer = space.grid.grow(window if space.random_access else bounds(pixels), context.halo)
            tile = space.read(outer)
        members = members[tile.valid[*(pixels[members] - outer[:2]).T]]
        if len(members):
            inner = window._replace(top=window.top - outer.top, left=window.left - outer.left)
            rows, columns = (pixels[members] - window[:2]).T
            features[members] = context.describe(tile, space.info, inner)[:, rows, columns].T
    return features


def _windows(pixels: np.ndarray, halo: int) -> Iterator[tuple[Window, np.ndarray]]:
    """Yield windows and their pixels' indices. A block has one, unless several cost less."""
    box = bounds(pixels)
    grid = Grid.square(box.bottom, box.right, _BLOCK)
    for window, members in by_tile(pixels, grid):
        apart = [*by_tile(pixels[members], replace(grid, tile_height=32, tile_width=32))]
        if (
            0
            < len(apart) * (2 * halo) ** 2
            < (window.height + 2 * halo) * (window.width + 2 * halo)
        ):
            yield from ((small, members[own]) for small, own in apart)
        else:
            yield window, members
