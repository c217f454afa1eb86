"""Absorption over a whole map: first in each block, then in each row of blocks, from the top.

Only what is undecided passes from a block to its row, and from a row to the next, so memory
follows the map's width. Regions are absorbed whole, so the edges of blocks leave no line.
"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from swarmseg.regions.absorption import Rule, settle
from swarmseg.regions.blocks import Sides
from swarmseg.regions.connected import join_pairs, label_regions
from swarmseg.regions.graph import RegionGraph, find_borders, graph_of
from swarmseg.tiles import Grid, Window


class Undecided(NamedTuple):
    """What a block or a row hands on. Ids count the graph's regions from 1."""

    graph: RegionGraph
    ids: Sides
    classes: Sides
    values: Sides


def settle_block(
    classes: np.ndarray, window: Window, grid: Grid, rule: Rule
) -> tuple[np.ndarray, Undecided]:
    """The code of each of a block's pixels, and the regions that its codes leave undecided."""
    ids, n_regions = label_regions(classes)
    values = rule.values(window)
    sides = Sides.of(ids, window, grid)
    codes, graph, sides = _settle_within(graph_of(ids, n_regions, classes, values), sides, rule)
    rest = Undecided(graph, sides, Sides.of(classes, window, grid), Sides.of(values, window, grid))
    return codes.astype(np.min_scalar_type(codes.max())).take(ids), rest


def settle_rows(blocks: Iterable[Undecided], grid: Grid, rule: Rule) -> list[np.ndarray]:
    """For each block, the class of each of its codes."""
    above: list[Undecided] = []
    blocks, rows = iter(blocks), []
    for _ in range(grid.n_rows):
        codes, rest = _settle_row(above, list(islice(blocks, grid.n_columns)), rule)
        above = [rest]
        rows.append(codes)
    # A row's codes point into the next row, so classes are known from the last row upwards.
    decided = table = np.arange(rule.n_classes + 1, dtype=np.uint16)
    tables: list[np.ndarray] = []
    while rows:
        row_tables = [np.concatenate([decided, table.take(codes)]) for codes in rows.pop()]
        table, tables = row_tables[0], row_tables[-grid.n_columns :] + tables
    return tables


def _settle_within(
    graph: RegionGraph, sides: Sides, rule: Rule
) -> tuple[np.ndarray, RegionGraph, Sides]:
    """The code of each id from 0, the undecided graph, and the sides in the ids of that graph."""
    is_open = np.zeros(len(graph.areas), bool)
    is_open[sides.regions() - 1] = True
    codes, rest = settle(graph, is_open, rule)
    codes = np.insert(codes, 0, 0)
    return codes, rest, Sides(*((codes[side] - rule.n_classes).clip(min=0) for side in sides))


def _settle_row(
    above: list[Undecided], row: list[Undecided], rule: Rule
) -> tuple[list[np.ndarray], Undecided]:
    """Join a row's blocks and the row above, if there is one. Returns the codes of each part."""
    parts = above + row
    starts = np.cumsum([0] + [len(part.graph.areas) for part in parts], dtype=np.int32)
    parts = [_shifted(part, start) for part, start in zip(parts, starts, strict=False)]
    ids, classes, values = (
        _seams(sides[: len(above)], sides[len(above) :])
        for sides in zip(*(part[1:] for part in parts), strict=True)
    )
    graph = _as_one([part.graph for part in parts], *find_borders(ids, values, along_rows=False))
    same = (classes[0] == classes[1]) & (classes[0] > 0)
    graph, numbers = graph.joined(join_pairs(starts[-1], np.compress(same, ids, axis=1) - 1))
    new_ids = np.insert(numbers + 1, 0, 0)
    lower_ids, lower_classes, lower_values = (
        _lower_side(sides)
        for sides in zip(*(part[1:] for part in parts[len(above) :]), strict=True)
    )
    codes, rest, lower_ids = _settle_within(graph, Sides(*map(new_ids.take, lower_ids)), rule)
    undecided = Undecided(rest, lower_ids, lower_classes, lower_values)
    return np.split(codes.take(new_ids[1:]), starts[1:-1]), undecided


def _shifted(part: Undecided, start: np.int32) -> Undecided:
    ids = Sides(*(np.where(side > 0, side + start, side) for side in part.ids))
    return part._replace(graph=part.graph._replace(pairs=part.graph.pairs + start), ids=ids)


def _as_one(graphs: list[RegionGraph], pairs: np.ndarray, borders: np.ndarray) -> RegionGraph:
    """Graphs that are numbered apart already, with the borders between them."""
    graph = RegionGraph(*map(np.concatenate, zip(*graphs, strict=True)))
    return graph._replace(
        pairs=np.concatenate([graph.pairs, pairs]), borders=np.concatenate([graph.borders, borders])
    )


def _seams(above: tuple[Sides, ...], row: tuple[Sides, ...]) -> np.ndarray:
    """The pixels that face each other across the seams, as an image of two rows."""
    first = [sides.bottom for sides in above] + [sides.right for sides in row]
    second = [sides.top for sides in row] + [sides.left for sides in row]
    return np.stack([np.concatenate(first, axis=-1), np.concatenate(second, axis=-1)], axis=-2)


def _lower_side(row: tuple[Sides, ...]) -> Sides:
    """The sides of a row once it is joined: only the lower one is still open."""
    bottom = np.concatenate([sides.bottom for sides in row], axis=-1)
    return Sides(bottom[..., :0], bottom, bottom[..., :0], bottom[..., :0])
