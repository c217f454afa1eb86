"""Areas and sums of whole regions, on maps of any size."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from swarmseg.core.parallel import map_tasks
from swarmseg.core.raster import Labels
from swarmseg.core.tiles import Window
from swarmseg.maps.regions.connected import label_regions, region_areas, sum_by_region
from swarmseg.maps.regions.graph import RegionGraph
from swarmseg.maps.regions.parts import Part, block_grid, join_row

Summary = TypeVar("Summary")


def summarise_regions(
    labels: Labels,
    measure: Callable[[Window, np.ndarray], np.ndarray],
    summarise: Callable[[np.ndarray, np.ndarray], Summary],
    n_bands: int = 1,
    title: str | None = None,
) -> Iterator[Summary]:
    """Show `summarise` every region once, whole, in batches, and yield what it returns.

    `measure(window, classes)` gives (m, height, width) values, for which it reads up to `n_bands`.
    `summarise(areas, sums)` gets (n,) pixel counts and (n, m) sums of those values; n may be 0.
    """
    grid = block_grid(labels, n_bands)

    def close(part: Part) -> tuple[Summary, Part]:
        graph, is_open = part.graph, part.open_regions()
        rest = part.with_graph(graph.only(is_open), np.cumsum(is_open) - 1)
        return summarise(graph.areas[~is_open], graph.sums[~is_open]), rest

    def visit(window: Window) -> tuple[Summary, Part]:
        classes = labels.read(window)
        ids, n_regions = label_regions(classes)
        sums = sum_by_region(ids, n_regions, measure(window, classes))
        graph = RegionGraph.without_borders(region_areas(ids, n_regions)[1:], sums[1:])
        no_values = np.empty((0, *ids.shape), np.float32)
        return close(Part.of_block(graph, ids, classes, no_values, window, grid))

    above, row = None, []
    for summary, block in map_tasks(visit, grid, title):
        yield summary
        row.append(block)
        if len(row) == grid.n_columns:  # even a lone block, or a larger map would stall to compile
            summary, above = close(join_row(above, row)[0])
            row = []
            yield summary
