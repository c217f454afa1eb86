"""The regions of a block or a row of blocks, and how such parts are joined along their seams."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from swarmseg.core.raster import Labels
from swarmseg.core.tiles import Grid, Window, default_side
from swarmseg.maps.regions.connected import join_pairs
from swarmseg.maps.regions.graph import RegionGraph, find_borders


def block_grid(labels: Labels, n_bands: int = 1) -> Grid:
    """Blocks in which this many bands fit, whatever the map's own tiles are."""
    return Grid.square(labels.grid.height, labels.grid.width, default_side(n_bands))


class Sides(NamedTuple):
    """What lies along a part's four sides. A side with nothing more beyond it is empty."""

    top: np.ndarray
    bottom: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, block: np.ndarray, window: Window, grid: Grid) -> "Sides":
        """Take the sides of an array whose last two axes are the window's rows and columns."""
        lines = block[..., 0, :], block[..., -1, :], block[..., 0], block[..., -1]
        beyond = window.top, grid.height - window.bottom, window.left, grid.width - window.right
        kept = (line if more else line[..., :0] for line, more in zip(lines, beyond, strict=True))
        return cls(*(line.copy() for line in kept))


class Part(NamedTuple):
    graph: RegionGraph
    ids: Sides  # the graph's regions, counted from 1, and 0 where no pixel is valid
    classes: Sides
    values: Sides  # (n_bands, length) each, for the steps across a seam

    @classmethod
    def of_block(
        cls,
        graph: RegionGraph,
        ids: np.ndarray,
        classes: np.ndarray,
        values: np.ndarray,
        window: Window,
        grid: Grid,
    ) -> "Part":
        return cls(graph, *(Sides.of(block, window, grid) for block in (ids, classes, values)))

    def open_regions(self) -> np.ndarray:
        """A mask of the regions that reach a side, and so may go on beyond it."""
        is_open = np.zeros(len(self.graph.areas) + 1, bool)
        is_open[np.concatenate(self.ids)] = True
        return is_open[1:]

    def with_graph(self, graph: RegionGraph, numbers: np.ndarray) -> "Part":
        """`numbers` gives each of the old graph's open regions its place in the new one."""
        new_ids = np.insert(numbers + 1, 0, 0).astype(np.int32)
        return self._replace(graph=graph, ids=Sides(*map(new_ids.take, self.ids)))


def join_row(above: Part | None, row: Sequence[Part]) -> tuple[Part, list[np.ndarray]]:
    """One part from a row of blocks and all that is above it: only its lower side is open.

    Also gives the new numbers of each old part's regions, those of `above` first.
    """
    parts = [above, *row] if above else list(row)
    starts = np.cumsum([0] + [len(part.graph.areas) for part in parts], dtype=np.int32)
    parts = [_shifted(part, start) for part, start in zip(parts, starts[:-1], strict=True)]
    graphs, *sides = zip(*parts, strict=True)
    ids, classes, values = (_facing(kind, len(row)) for kind in sides)
    graph = _as_one(graphs, *find_borders(ids, values, along_rows=False))
    same = (classes[0] == classes[1]) & (classes[0] > 0)
    joined, numbers = graph.joined(join_pairs(starts[-1], np.compress(same, ids, axis=1) - 1))
    part = Part(graph, *(_lower_side(kind[-len(row) :]) for kind in sides))
    return part.with_graph(joined, numbers), np.split(numbers, starts[1:-1])


def _shifted(part: Part, start: np.int32) -> Part:
    graph = part.graph._replace(pairs=part.graph.pairs + start)
    return part.with_graph(graph, np.arange(len(graph.areas)) + start)


def _as_one(graphs: Iterable[RegionGraph], pairs: np.ndarray, borders: np.ndarray) -> RegionGraph:
    """Graphs that are numbered apart already, with the borders between them."""
    graph = RegionGraph(*map(np.concatenate, zip(*graphs, strict=True)))
    return graph._replace(
        pairs=np.concatenate([graph.pairs, pairs]), borders=np.concatenate([graph.borders, borders])
    )


def _facing(parts: tuple[Sides, ...], n_in_row: int) -> np.ndarray:
    """The pixels that face each other across the seams, as an image of two rows."""
    above, row = parts[:-n_in_row], parts[-n_in_row:]
    first = [sides.bottom for sides in above] + [sides.right for sides in row]
    second = [sides.top for sides in row] + [sides.left for sides in row]
    return np.stack([np.concatenate(first, axis=-1), np.concatenate(second, axis=-1)], axis=-2)


def _lower_side(row: tuple[Sides, ...]) -> Sides:
    bottom = np.concatenate([sides.bottom for sides in row], axis=-1)
    return Sides(bottom[..., :0], bottom, bottom[..., :0], bottom[..., :0])
