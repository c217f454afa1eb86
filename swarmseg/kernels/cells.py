"""Condensing points into cells of much the same squared error, by a tree of cuts."""

from typing import Any, NamedTuple

import numpy as np

from swarmseg.kernels.blocks import empty_lanes
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.kernels.lanes import WIDTH, load, multiply_add, splat, store
from swarmseg.kernels.nearest import distance_to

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


def gather(
    tree: Tree, guide: np.ndarray, blocks: np.ndarray, weights: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each occupied cell's mean (n, n_bands), weight and variance, with neighbours in order.

    `guide` holds the same points as `blocks`, in the coordinates that the tree was grown in.
    """
    totals = np.zeros((len(tree.cut), blocks.shape[1] + 2))
    anchors = np.zeros((len(tree.cut), blocks.shape[1]), np.float32)
    _gather(*tree, guide, blocks, weights, variances, np.empty(WIDTH, np.uint32), anchors, totals)
    cells = leaves(tree)
    cells = cells[totals[cells, -1] > 0]
    moments = totals[cells, :-1] / totals[cells, -1:]
    variances = moments[:, -1] - np.square(moments[:, :-1]).sum(axis=1)
    return anchors[cells] + moments[:, :-1], totals[cells, -1], np.maximum(variances, 0)


def distances_to(blocks: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Every point's squared distance to one centre, (n_blocks * WIDTH,) float32."""
    distances = np.empty(len(blocks) * WIDTH, np.float32)
    _distances_to(blocks, centre[None].astype(np.float32), distances)
    return distances


def project(blocks: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The points' coordinates along (n_axes, n_bands) axes, as blocks."""
    projected = empty_lanes(len(blocks), len(axes), WIDTH)
    _project(blocks, np.ascontiguousarray(axes, np.float32), projected)
    return projected


@kernel
def first_distinct(values: np.ndarray, found: np.ndarray) -> int:
    """Fill `found` with indices of (n_bands, n) values that differ, and return their number."""
    count = 0
    for point in range(values.shape[1]):
        other, band = count - 1, 0
        while other >= 0 and band < len(values):
            if values[band, point] == values[band, found[other]]:
                band += 1
            else:
                other, band = other - 1, 0
        if other < 0:
            found[count] = point
            count += 1
            if count == len(found):
                break
    return count


@kernel
def _gather(
    bands: np.ndarray,
    cuts: np.ndarray,
    children: np.ndarray,
    guide: np.ndarray,
    blocks: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    nodes: np.ndarray,
    anchors: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Sums are taken about each cell's first point, so that far cells keep their digits."""
    n_bands = np.uintp(blocks.shape[1])
    for block in range(len(blocks)):
        for lane in range(WIDTH):
            nodes[lane] = 0
        moved = np.uint32(1)
        while moved:  # a whole block goes down together, so that no lookup waits for another
            moved = np.uint32(0)
            for lane in range(len(nodes)):
                node = nodes[lane]
                nodes[lane] = children[node] + (guide[block, bands[node], lane] > cuts[node])
                moved |= np.uint32(node ^ nodes[lane])
        for lane in range(len(nodes)):
            node, point = nodes[lane], np.uintp(block * WIDTH + lane)
            weight, squares = np.float64(weights[point]), np.float64(variances[point])
            is_first = totals[node, n_bands + np.uintp(1)] == 0
            for band in range(n_bands):
                if is_first:
                    anchors[node, band] = blocks[block, band, lane]
                value = np.float64(blocks[block, band, lane]) - anchors[node, band]
                totals[node, band] += weight * value
                squares += value * value
            totals[node, n_bands] += weight * squares
            totals[node, n_bands + np.uintp(1)] += weight


@kernel
def _distances_to(blocks: np.ndarray, centres: np.ndarray, distances: np.ndarray) -> None:
    for block in range(len(blocks)):
        store(distances, block * WIDTH, distance_to(blocks, block, centres, np.intp(0)))


@kernel
def _project(blocks: np.ndarray, axes: np.ndarray, projected: np.ndarray) -> None:
    n_axes, n_bands = axes.shape
    for block in range(len(blocks)):
        for axis in range(n_axes):
            total = splat(0.0)
            for band in range(n_bands):
                values = load(blocks, (block * n_bands + band) * WIDTH)
                total = multiply_add(values, splat(axes[axis, band]), total)
            store(projected, (block * n_axes + axis) * WIDTH, total)
