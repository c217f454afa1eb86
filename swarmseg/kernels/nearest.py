"""Distances from a block of points to centres: the part that all clustering kernels share.

`blocks` is (n_blocks, n_bands, WIDTH) float32 and `centres` is (k, n_bands) float32. Differences
are squared, never expanded into dot products, which lose digits.
"""

from typing import Any

import numpy as np

from swarmseg.kernels.compiling import inline
from swarmseg.kernels.lanes import (
    WIDTH,
    add_squared_difference,
    larger,
    load,
    smaller,
    splat,
    where_less,
)


@inline
def distance_to(blocks: np.ndarray, block: int, centres: np.ndarray, centre: int) -> Any:
    """The squared distances from one block to one centre."""
    n_bands = blocks.shape[1]
    total = splat(0.0)
    for band in range(n_bands):
        values = load(blocks, (block * n_bands + band) * WIDTH)
        total = add_squared_difference(total, values, splat(centres[np.uintp(centre), band]))
    return total


@inline
def _distances_to_four(blocks: np.ndarray, block: int, centres: np.ndarray, first: int) -> Any:
    """Each load serves four centres, and four sums are in flight at once."""
    n_bands = blocks.shape[1]
    a = b = c = d = splat(0.0)
    for band in range(n_bands):
        values = load(blocks, (block * n_bands + band) * WIDTH)
        a = add_squared_difference(a, values, splat(centres[np.uintp(first), band]))
        b = add_squared_difference(b, values, splat(centres[np.uintp(first + 1), band]))
        c = add_squared_difference(c, values, splat(centres[np.uintp(first + 2), band]))
        d = add_squared_difference(d, values, splat(centres[np.uintp(first + 3), band]))
    return a, b, c, d


@inline
def _rank(ranking: Any, distance: Any, centre: int) -> Any:
    index, best, second = ranking
    index = where_less(distance, best, splat(centre), index)
    return index, smaller(distance, best), smaller(larger(distance, best), second)


@inline
def nearest_two(blocks: np.ndarray, block: int, centres: np.ndarray) -> Any:
    """For one block: the nearest centre's index, and the squared distances to it and to the next.

    Ties go to the lowest index. What a caller does not use is compiled away.
    """
    ranking = splat(0.0), splat(np.inf), splat(np.inf)
    centre = np.intp(0)
    while centre + 4 <= len(centres):
        a, b, c, d = _distances_to_four(blocks, block, centres, centre)
        ranking = _rank(_rank(ranking, a, centre), b, centre + 1)
        ranking = _rank(_rank(ranking, c, centre + 2), d, centre + 3)
        centre += 4
    while centre < len(centres):
        ranking = _rank(ranking, distance_to(blocks, block, centres, centre), centre)
        centre += 1
    return ranking
