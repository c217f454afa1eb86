"""The regions of one array, and the disjoint sets that join them."""

import numpy as np

from swarmseg.kernels.compiling import inline, kernel


def label_regions(classes: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the regions of a (height, width) class map from 1, in the order of their first pixels.

    Returns int32 numbers, which are 0 where the class is 0, and the number of regions.
    """
    ids, parents = np.empty(classes.shape, np.int32), np.empty(classes.size + 1, np.int32)
    joins = np.empty(classes.shape[1] + 1, np.int32)
    return ids, _label(np.ascontiguousarray(classes, np.uint16), parents, joins, ids)


def sum_by_region(ids: np.ndarray, n_regions: int, values: np.ndarray) -> np.ndarray:
    """Float64 sums of (m, height, width) values, as (n_regions + 1, m). Row 0 holds zeros."""
    sums = np.zeros((n_regions + 1, len(values)))
    _add_values(ids.ravel(), np.ascontiguousarray(values).reshape(len(values), ids.size), sums)
    sums[0] = 0
    return sums


def region_areas(ids: np.ndarray, n_regions: int) -> np.ndarray:
    """The number of pixels with each id, from 0."""
    areas = np.zeros(n_regions + 1, np.int64)
    _count(ids.ravel(), areas)
    return areas


def join_pairs(n_items: int, pairs: np.ndarray) -> np.ndarray:
    """For each item, the lowest one that a chain of (2, n) pairs connects it to."""
    parents = np.arange(n_items, dtype=np.int32)
    _join(pairs, parents)
    return parents


@kernel
def _count(ids: np.ndarray, areas: np.ndarray) -> None:
    for i in range(len(ids)):
        areas[np.uint32(ids[i])] += 1


@kernel
def _join(pairs: np.ndarray, parents: np.ndarray) -> None:
    for i in range(pairs.shape[1]):
        _unite(parents, pairs[0, i], pairs[1, i])
    for item in range(len(parents)):
        parents[item] = parents[parents[item]]


@inline
def find_root(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@inline
def _unite(parents: np.ndarray, first: int, second: int) -> None:
    """The lower root stays, so no parent comes after its child."""
    first, second = find_root(parents, first), find_root(parents, second)
    parents[max(first, second)] = min(first, second)


@kernel
def _label(classes: np.ndarray, parents: np.ndarray, joins: np.ndarray, ids: np.ndarray) -> int:
    """Number the runs of each row, unite those that touch, and then number the sets.

    Speckle defeats branch prediction, so the loops over pixels count instead of branching.
    """
    height, width = classes.shape
    parents[0] = n_runs = 0
    for y in range(height):
        row, runs, previous, first_run = classes[y], ids[y], np.uint16(0), n_runs + 1
        for x in range(width):
            n_runs += (row[x] != previous) & (row[x] != 0)
            runs[x] = n_runs * (row[x] != 0)
            previous = row[x]
        for run in range(first_run, n_runs + 1):
            parents[run] = run
        if y:
            above, n_joins, joined = classes[y - 1], 0, np.uint16(0)
            for x in range(width):
                shared = np.uint16(row[x] * (row[x] == above[x]))
                joins[np.uint32(n_joins)] = x
                n_joins += (shared != joined) & (shared != 0)
                joined = shared
            for join in range(n_joins):
                x = joins[join]
                _unite(parents, ids[y - 1, x], runs[x])
    n_regions = 0
    for run in range(1, n_runs + 1):
        is_first = parents[run] == run
        n_regions += is_first
        parents[run] = n_regions if is_first else parents[parents[run]]
    for y in range(height):
        for x in range(width):
            ids[y, x] = parents[np.uint32(ids[y, x])]
    return n_regions


@kernel
def _add_values(ids: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(ids)):
        for column in range(len(values)):
            sums[np.uint32(ids[i]), column] += values[column, i]
