"""The two rules by which regions absorb each other: merging of similar ones, and the sieve."""

from dataclasses import replace

import numpy as np

from swarmseg.core.raster import Raster
from swarmseg.core.tiles import Window
from swarmseg.kernels.compiling import kernel
from swarmseg.kernels.pixels import label_values
from swarmseg.maps.regions.absorption import Rule, guest_and_host
from swarmseg.maps.regions.graph import RegionGraph
from swarmseg.model.features.derived import band_in_units

# The limit rises by rounds, which comes close to always taking the cheapest border next.
_SHARES_OF_LIMIT = 2.0 ** np.arange(-8, 1)
_RARE = 0.1  # of an equal share of the pixels
_MOST_STRETCHED = 2  # times the spread of the classes that are not rare


class Merging(Rule):
    """Two regions merge if difference * step * size^1.5 / border length is at most `strength`.

    The difference is between their means, and the step is the mean one across their border: a sky
    that fades has the first without the second. Both are measured in the spread of the centres.
    Size is a * b / (a + b) for areas a and b, as in Ward's method. A region ends in the class
    whose centre is nearest to its mean.
    """

    chains = False  # a region's costs are stale once it has grown

    def __init__(
        self, strength: float, space: Raster, centres: np.ndarray, shares: np.ndarray | None = None
    ) -> None:
        self.space, self.limits = space, (strength * _SHARES_OF_LIMIT).tolist()
        self.n_classes, self.n_bands = centres.shape
        middle, spread = centres.mean(axis=0), _spread(centres, shares)
        self.centres = (centres - middle) / spread
        gain, offset = np.divide(space.info.gain, spread), (space.info.offset - middle) / spread
        self.info = replace(space.info, gain=gain.tolist(), offset=offset.tolist())

    def values(self, window: Window) -> np.ndarray:
        values = np.empty((self.n_bands, window.height, window.width), np.float32)
        for piece in self.space.grid.pieces(window):  # its source may have many more bands
            tile = self.space.read(piece)
            for band in range(self.n_bands):
                values[band][piece.within(window)] = band_in_units(tile, self.info, band)
        return values

    def costs(self, graph: RegionGraph, is_open: np.ndarray) -> np.ndarray:
        return _merging_costs(graph.areas, is_open, graph.pairs, graph.borders, _means(graph))

    def classes(self, graph: RegionGraph) -> np.ndarray:
        return label_values(_means(graph).T.copy(), self.centres)  # in the order compiled already


def _spread(centres: np.ndarray, shares: np.ndarray | None) -> float:
    """A far class of a few wild pixels must not make all others look alike."""
    spread = np.sqrt(centres.var(axis=0).sum())
    common = centres if shares is None else centres[shares >= _RARE / len(shares)]
    return min(spread, _MOST_STRETCHED * np.sqrt(common.var(axis=0).sum()) or spread)


def _means(graph: RegionGraph) -> np.ndarray:
    return (graph.sums / graph.areas[:, None]).astype(np.float32)


@kernel
def _merging_costs(
    areas: np.ndarray,
    is_open: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:
    costs = np.empty(len(pairs))
    for border in range(len(pairs)):
        guest, host = guest_and_host(areas, is_open, pairs[border])
        squared = np.float32(0)
        for band in range(means.shape[1]):
            squared += (means[guest, band] - means[host, band]) ** 2
        # An open host may be a sliver of something huge, so it is priced as that.
        size = areas[guest] / (1.0 if is_open[host] else 1 + areas[guest] / areas[host])
        length, steps = borders[border, 0], borders[border, 1]
        costs[border] = np.sqrt(squared * size) * size * steps / (length * length)
    return costs


class Sieve(Rule):
    """A region under `least_area` pixels joins its largest valid neighbour, if it has one."""

    n_bands, limits, chains = 0, (0.0,), True

    def __init__(self, least_area: int, n_classes: int) -> None:
        self.least_area, self.n_classes = least_area, n_classes

    def values(self, window: Window) -> np.ndarray:
        return np.empty((0, window.height, window.width), np.float32)

    def costs(self, graph: RegionGraph, is_open: np.ndarray) -> np.ndarray:
        return _sieve_costs(graph.areas, is_open, graph.pairs, self.least_area)

    def classes(self, graph: RegionGraph) -> np.ndarray:
        return graph.classes


@kernel
def _sieve_costs(
    areas: np.ndarray, is_open: np.ndarray, pairs: np.ndarray, least: int
) -> np.ndarray:
    costs = np.empty(len(pairs))
    for border in range(len(pairs)):
        guest, host = guest_and_host(areas, is_open, pairs[border])
        costs[border] = -areas[host] if areas[guest] < least else np.inf
    return costs
