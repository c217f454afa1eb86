"""Regions absorb their neighbours, cheapest first, by a rule that prices each border.

This happens first in each block, and then in each row of blocks, from the top. An open region may
go on outside such a part, so it can absorb others but is not itself absorbed. What cannot be
decided yet is left for a later, larger part, so the edges of blocks leave no line.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain, repeat

import numpy as np

from swarmseg.core.tiles import Grid, Window
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.maps.regions.connected import find_root, label_regions
from swarmseg.maps.regions.graph import RegionGraph, graph_of
from swarmseg.maps.regions.parts import Part, join_row


class Rule(ABC):
    n_classes: int
    n_bands: int
    limits: Sequence[float]  # the highest cost in each round; the last holds until nothing changes
    chains: bool  # may a guest bring along the guests that it has taken in the same round?

    @abstractmethod
    def values(self, window: Window) -> np.ndarray:
        """What regions are compared by, as (n_bands, height, width) float32."""

    @abstractmethod
    def costs(self, graph: RegionGraph, is_open: np.ndarray) -> np.ndarray:
        """For each border, the float64 cost of removing it."""

    @abstractmethod
    def classes(self, graph: RegionGraph) -> np.ndarray:
        """The class that each region ends with."""


def settle(graph: RegionGraph, is_open: np.ndarray, rule: Rule) -> tuple[np.ndarray, RegionGraph]:
    """Apply the rule. Returns a code for each region, and the graph of what is left undecided.

    A code up to `rule.n_classes` is a class. The codes above stand for the undecided regions.
    """
    renumberings = []
    for limit in chain(rule.limits, repeat(rule.limits[-1])):
        costs = rule.costs(graph, is_open)
        roots, n_absorbed = _absorb(graph.areas, is_open, graph.pairs, costs, limit, rule.chains)
        if n_absorbed:
            graph, numbers = graph.joined(roots)
            is_open = _mask(numbers[is_open], len(graph.areas))
            renumberings.append(numbers)
        elif limit == rule.limits[-1]:
            break
    would_go = rule.costs(graph, np.zeros_like(is_open)) <= limit
    undecided = is_open | _mask(graph.pairs[would_go], len(is_open))
    codes = np.where(undecided, rule.n_classes + np.cumsum(undecided), rule.classes(graph))
    codes = codes.astype(np.int32)
    for numbers in reversed(renumberings):
        codes = codes.take(numbers)
    return codes, graph.only(undecided)


def _mask(members: np.ndarray, n: int) -> np.ndarray:
    mask = np.zeros(n, bool)
    mask[members] = True
    return mask


@inline
def guest_and_host(areas: np.ndarray, is_open: np.ndarray, pair: np.ndarray) -> tuple:
    """Which of two regions would be absorbed, and by which: an open one ranks above any size."""
    first, second = np.uint32(pair[0]), np.uint32(pair[1])
    by_size = (is_open[first] == is_open[second]) & (areas[first] < areas[second])
    second_hosts = by_size | (is_open[second] > is_open[first])
    return (first if second_hosts else second), (second if second_hosts else first)


@kernel
def _absorb(
    areas: np.ndarray,
    is_open: np.ndarray,
    pairs: np.ndarray,
    costs: np.ndarray,
    limit: float,
    chains: bool,
) -> tuple[np.ndarray, int]:
    """One round: a region goes over its cheapest border, if it is the guest there.

    Returns each region's root and the number of guests.
    """
    cheapest, hosts = np.empty(len(areas)), np.empty(len(areas), np.uint32)
    roots, has_guests = np.empty(len(areas), np.int32), np.zeros(len(areas), np.bool_)
    for region in range(len(areas)):
        cheapest[region], hosts[region], roots[region] = np.inf, region, region
    for border in range(len(pairs)):
        if costs[border] > limit:
            continue
        guest, host = guest_and_host(areas, is_open, pairs[border])
        cost = np.inf if is_open[guest] else costs[border]
        for region in (guest, host):
            known, known_host = cheapest[region], hosts[region]
            cheapest[region], hosts[region] = min(cost, known), host if cost < known else known_host
    n_absorbed = 0
    for region, host in enumerate(hosts):
        if host != region and (chains or (not has_guests[region] and roots[host] == host)):
            roots[region], has_guests[host] = host, True
            n_absorbed += 1
    for region in range(len(areas)):
        roots[region] = find_root(roots, region)
    return roots, n_absorbed


def settle_block(
    classes: np.ndarray, window: Window, grid: Grid, rule: Rule
) -> tuple[np.ndarray, Part]:
    """The code of each of a block's pixels, and the regions that its codes leave undecided."""
    ids, n_regions = label_regions(classes)
    values = rule.values(window)
    graph = graph_of(ids, n_regions, classes, values)
    codes, undecided = _settle(Part.of_block(graph, ids, classes, values, window, grid), rule)
    codes = np.insert(codes, 0, 0)
    return codes.astype(np.min_scalar_type(codes.max())).take(ids), undecided


def settle_rows(blocks: Iterable[Part], grid: Grid, rule: Rule) -> list[np.ndarray]:
    """For each block, the class of each of its codes."""
    undecided, rows = None, []
    for row in zip(*[iter(blocks)] * grid.n_columns, strict=True):  # a row at a time
        joined, numbers = join_row(undecided, row)
        codes, undecided = _settle(joined, rule)
        rows.append([codes.take(part) for part in numbers])
    # A row's codes point into the next row, so classes are known from the last row upwards.
    decided = table = np.arange(rule.n_classes + 1, dtype=np.uint16)
    tables: list[np.ndarray] = []
    while rows:
        row_tables = [np.concatenate([decided, table.take(codes)]) for codes in rows.pop()]
        table, tables = row_tables[0], row_tables[-grid.n_columns :] + tables
    return tables


def _settle(part: Part, rule: Rule) -> tuple[np.ndarray, Part]:
    codes, undecided = settle(part.graph, part.open_regions(), rule)
    return codes, part.with_graph(undecided, codes - rule.n_classes - 1)
