"""Clustering as a problem for the optimisers."""

from functools import cached_property

import numpy as np
from numpy.random import Generator

from swarmseg.kernels import seeding
from swarmseg.model.clustering.all_pixels import AllPixels
from swarmseg.model.clustering.coreset import Coreset
from swarmseg.model.clustering.one_band import best_means
from swarmseg.model.clustering.points import Points
from swarmseg.model.clustering.summary import principal_axes
from swarmseg.optimisers.centres import CentreProblem, Stopping
from swarmseg.optimisers.operators import Swarm, roulette

_CELLS_FOR_EACH_CENTRE = 128
_FEWEST_CELLS, _MOST_CELLS = 1024, 8192
_HARDEST_SHAKE = 0.5  # as a share of the classes' deviation along one band
_COST_ERROR = 0.002  # as a share of the error that is hidden inside the cells


def n_cells(k: int) -> int:
    """A power of two, so that runs with several k share their summaries."""
    wanted = 1 << (k * _CELLS_FOR_EACH_CENTRE - 1).bit_length()
    return min(max(wanted, _FEWEST_CELLS), _MOST_CELLS)


class Clustering(CentreProblem):
    """Find k centres. A position holds them as shares of one common range, so it lies in [0, 1].

    Costs are in the units of the points' frame. They come from the summary, or from all pixels if
    those are given; moves that look at the data always use the summary.
    """

    def __init__(
        self,
        points: Points,
        k: int,
        fuzziness: float | None,
        init: str = "data",
        all_pixels: AllPixels | None = None,
        coreset: Coreset | None = None,
    ) -> None:
        self.k, self.fuzziness, self.init, self.all_pixels = k, fuzziness, init, all_pixels
        self.points, self.summary = points, points.summary(n_cells(k))
        self.coreset = coreset or self.summary.coarse
        hidden_error = self.coreset.residual_variance - self.summary.left_out
        self.cost_error = 0.0 if all_pixels else _COST_ERROR * hidden_error
        if self.summary.axes is None:
            low, high = points.frame.enter(np.array([points.low, points.high]))
        else:
            low, high = (end(self.summary.fine.blocks, axis=0) for end in (np.min, np.max))
            low, high = low.min(axis=1).astype(float), high.max(axis=1).astype(float)
        self._corner, self._range = np.tile(low, k), (high - low).max() or 1.0
        super().__init__(np.zeros(len(self._corner)), np.tile(high - low, k) / self._range)

    def on(self, coreset: Coreset) -> "Clustering":
        """The same problem, with the same positions, on the fine cells or on the points."""
        return Clustering(self.points, self.k, self.fuzziness, self.init, self.all_pixels, coreset)

    def centres(self, positions: np.ndarray) -> np.ndarray:
        """(n, n_dims) positions as (n, k, n_bands) centres in the frame."""
        return self.summary.to_bands(self._decode(positions))

    def score(self, points: np.ndarray) -> np.ndarray:
        if self.all_pixels:
            return self.all_pixels.score(self.centres(points), self.fuzziness)
        return self.coreset.score(self._decode(points), self.fuzziness)

    @property
    def n_start_numbers(self) -> int:
        return self.k if self.init == "data" else len(self.low)

    def place(self, numbers: np.ndarray) -> np.ndarray:
        if self.init == "box":
            return super().place(numbers)
        order = self._order_along_line
        return self._encode(self._cells[order[roulette(self._weights[order], np.sort(numbers))]])

    def local_search(
        self, points: np.ndarray, stop: Stopping, evaluations: int
    ) -> tuple[Swarm, int]:
        if self.all_pixels:  # their costs say nothing of how low the cells' can get
            stop = stop._replace(ceiling=np.inf)
        done = self.coreset.local_search(self._decode(points), self.fuzziness, stop, evaluations)
        positions, costs = self._encode(done.candidates), done.costs
        if self.all_pixels:
            reached = np.isfinite(costs)
            costs[reached] = self.score(positions[reached])
        return Swarm(positions, costs), done.passes

    def forgy(self, n: int, rng: Generator) -> np.ndarray:
        # The first arrivals in a race of exponential clocks are a weighted draw without repeats.
        arrivals = rng.standard_exponential((n, self.coreset.n)) / self._weights
        return self._encode(self._cells[arrivals.argsort()[:, np.arange(self.k) % self.coreset.n]])

    def random_partition(self, n: int, rng: Generator) -> np.ndarray:
        pulls = rng.random((n, self.k, self.coreset.n))
        pulls /= pulls.sum(axis=1, keepdims=True)
        pulls /= pulls.max(axis=2, keepdims=True)  # so that no fuzziness makes them all underflow
        pulls **= self.fuzziness or 1
        pulls *= self._weights
        sums = np.einsum("nkc,cb->nkb", pulls, self._cells)
        return self._encode(sums / pulls.sum(axis=2, keepdims=True))

    def kmeans_plusplus(self, n: int, trials: int, rng: Generator) -> np.ndarray:
        numbers = rng.random((n, self.k, trials))
        return self._encode(seeding.spread_out(self.coreset.blocks, self.coreset.weights, numbers))

    def relocate(self, points: np.ndarray, moves: int, rivals: int, rng: Generator) -> np.ndarray:
        numbers, coreset = rng.random((len(points), moves, 1 + rivals)), self.coreset
        moved = seeding.relocate(coreset.blocks, coreset.weights, self._decode(points), numbers)
        return self._encode(moved)

    def shake(self, points: np.ndarray, cost: float, rng: Generator) -> np.ndarray:
        deviation = np.sqrt(cost / self.coreset.n_bands) / self._range
        sizes = _HARDEST_SHAKE * deviation * rng.random((len(points), 1))
        return points + sizes * rng.standard_normal(points.shape)

    def best_on_line(self, tolerated: float) -> np.ndarray:
        """The best centres on the first principal axis, as (1, n_dims).

        There are none, (0, n_dims), if the cells' error across that axis is more than tolerated.
        """
        mean, axis, along = self._line
        across = np.square(self._cells - mean - along[:, None] * axis).sum(axis=1)
        if np.average(across, weights=self._weights) > tolerated:
            return np.empty((0, len(self.low)))
        places = np.resize(best_means(along, self._weights, self.k), self.k)
        return self._encode((mean + places[:, None] * axis)[None])

    def _decode(self, positions: np.ndarray) -> np.ndarray:
        return (positions * self._range + self._corner).reshape(len(positions), self.k, -1)

    def _encode(self, centres: np.ndarray) -> np.ndarray:
        return (centres.reshape(len(centres), -1) - self._corner) / self._range

    @cached_property
    def _cells(self) -> np.ndarray:
        return self.coreset.rows()

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.coreset.weights[: self.coreset.n].astype(np.float64)

    @cached_property
    def _line(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells' mean, their first principal axis, and each one's place along it."""
        mean = np.einsum("c,cb->b", self._weights, self._cells) / self.coreset.mass
        axis = principal_axes(self._cells, self._weights, self.coreset.n_bands)[0]
        return mean, axis, np.einsum("cb,b->c", self._cells - mean, axis)

    @cached_property
    def _order_along_line(self) -> np.ndarray:
        return self._line[2].argsort(kind="stable")
