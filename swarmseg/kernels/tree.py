"""A tree of cuts that divides points into cells of much the same squared error."""

from typing import Any, NamedTuple

import numpy as np

from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import WIDTH, load, multiply_add, splat, store

# A sweep cuts every cell whose error is at least this share of the largest.
_WORTH_CUTTING = 0.7


class Tree(NamedTuple):
    """A point at a node goes on to `child + (point[band] > cut)`. A leaf leads to itself."""

    band: np.ndarray  # (n_nodes,) uint32
    cut: np.ndarray  # (n_nodes,) float32
    child: np.ndarray  # (n_nodes,) uint32


def grow_tree(points: np.ndarray, weights: np.ndarray, n_cells: int) -> Tree:
    """Cut the cells of largest error in their widest band. Points are (n, at most WIDTH bands)."""
    n_nodes = 2 * n_cells - 1
    tree = Tree(
        np.zeros(n_nodes, np.uint32),
        np.zeros(n_nodes, np.float32),
        np.arange(n_nodes, dtype=np.uint32),
    )
    rows = np.zeros((len(points) + WIDTH, points.shape[1]), np.float32)  # room to load past the end
    rows[: len(points)], shares = points, (weights / weights.max()).astype(np.float32)
    order, spans = np.arange(len(points), dtype=np.uint32), np.zeros((n_nodes, 2), np.uintp)
    spans[0, 1] = len(points)
    _grow(rows, shares, order, spans, np.zeros(n_nodes), np.empty((2, WIDTH), np.float32), *tree)
    tree.cut[tree.child == np.arange(n_nodes)] = np.inf
    return tree


def leaves(tree: Tree) -> np.ndarray:
    """From left to right, so that neighbours in the list are near in space."""
    nodes = np.zeros(1, np.intp)
    while (is_cut := tree.child[nodes] != nodes).any():
        pairs = tree.child[nodes].repeat(1 + is_cut).astype(np.intp)
        pairs[(1 + is_cut).cumsum()[is_cut] - 1] += 1
        nodes = pairs
    return nodes


@kernel
def _grow(
    rows: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    spans: np.ndarray,
    errors: np.ndarray,
    lanes: np.ndarray,
    bands: np.ndarray,
    cuts: np.ndarray,
    children: np.ndarray,
) -> None:
    """A node's points are `order[start:stop]`, by its span."""
    n_nodes, n_measured = 1, 0
    while n_nodes < len(errors):
        largest = 0.0
        for node in range(n_nodes):
            if node >= n_measured:
                measures = _measure(rows, weights, order, spans[node, 0], spans[node, 1], lanes)
                errors[node], bands[node], cuts[node] = measures
            largest = errors[node] if errors[node] > largest else largest
        if largest == 0:
            break
        n_measured = n_nodes
        for node in range(n_measured):
            if errors[node] >= _WORTH_CUTTING * largest and n_nodes < len(errors):
                start, stop = spans[node, 0], spans[node, 1]
                middle = _partition(rows[:, bands[node]], order, start, stop, cuts, node)
                errors[node] = 0
                if start < middle < stop:
                    spans[n_nodes, 0], spans[n_nodes, 1] = start, middle
                    spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = middle, stop
                    children[node] = n_nodes
                    n_nodes += 2


@inline
def _partition(
    values: np.ndarray, order: np.ndarray, start: Any, stop: int, cuts: np.ndarray, node: int
) -> int:
    """Put the points up to the node's cut first, and return where the others start.

    The cut then moves to the middle of its gap, as points that were not looked at may lie there.
    """
    middle, cut = start, cuts[node]
    below, above = np.float32(-np.inf), np.float32(np.inf)
    for place in range(start, stop):
        point = order[place]
        order[place], order[middle] = order[middle], point
        value = values[point]
        middle += np.uintp(value <= cut)
        below = value if (value <= cut) & (value > below) else below
        above = value if (value > cut) & (value < above) else above
    halfway = np.float32((below + above) / 2)
    cuts[node] = halfway if halfway < above else cut
    return middle


@inline
def _measure(
    rows: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    start: int,
    stop: int,
    lanes: np.ndarray,
) -> tuple[float, int, float]:
    """The error of a cell's widest band, that band, and its mean. Here a lane is a band."""
    n_bands, mass = rows.shape[1], 0.0
    anchor, first, second = load(rows, order[start] * n_bands), splat(0.0), splat(0.0)
    for place in range(start, stop):
        point = order[place]
        value = load(rows, point * n_bands) - anchor
        weighted = value * splat(weights[point])
        first, second = first + weighted, multiply_add(weighted, value, second)
        mass += weights[point]
    shift = first / splat(mass)
    store(lanes, 0, second - first * shift)
    store(lanes, WIDTH, anchor + shift)
    widest = 0
    for band in range(n_bands):
        widest = band if lanes[0, band] > lanes[0, widest] else widest
    return lanes[0, widest], widest, lanes[1, widest]
