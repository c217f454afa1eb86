"""A few thousand weighted cells that stand for all of a sample's points during a search."""

from typing import NamedTuple

import numpy as np

from swarmseg.clustering.axes import principal_axes
from swarmseg.clustering.cloud import Cloud
from swarmseg.kernels import cells
from swarmseg.kernels.blocks import Frame, pack, points_at

MAX_AXES = 24  # with more bands than this, the cells lie in that many principal components
_MAX_PLAIN_BANDS = 4  # with more, cuts follow the principal axes, as bands tend to be alike
_POINTS_FOR_EACH_CELL = 6
_POINTS_FOR_AXES = 2048


class Summary(NamedTuple):
    cloud: Cloud
    axes: np.ndarray | None = None  # (MAX_AXES, n_bands), if the cells lie in components
    rest: np.ndarray | None = None  # (n_bands,): the part of the mean that those cannot express

    def to_bands(self, centres: np.ndarray) -> np.ndarray:
        """Centres among the cells, (..., n_coordinates), as (..., n_bands)."""
        if self.axes is None:
            return centres
        return np.einsum("...a,ab->...b", centres, self.axes) + self.rest


def summarise(cloud: Cloud, n_cells: int) -> Summary:
    """At most `n_cells` cells, each at the mean of its points. Few points are their own summary."""
    is_reduced = cloud.n_bands > MAX_AXES
    if cloud.n <= n_cells and not is_reduced:
        return Summary(cloud)
    mean = _mean(cloud)
    errors = cells.distances_to(cloud.blocks, mean) * cloud.weights
    guide, axes = cloud.blocks, None
    if cloud.n_bands > _MAX_PLAIN_BANDS:
        chosen, weights = _telling_points(cloud, errors, _POINTS_FOR_AXES)
        axes = principal_axes(points_at(cloud.blocks, chosen), weights, MAX_AXES)
        guide = cells.project(cloud.blocks, axes)
    chosen, weights = _telling_points(cloud, errors, _POINTS_FOR_EACH_CELL * n_cells)
    tree = cells.grow_tree(points_at(guide, chosen), weights, min(n_cells, len(chosen)))
    source = guide if is_reduced else cloud.blocks
    means, weights, spreads = cells.gather(tree, guide, source, cloud.weights)
    if axes is None or not is_reduced:
        return Summary(_cloud_of(means, weights, spreads, cloud.extent))
    inside = np.einsum("ab,b->a", axes, mean)
    kept = np.average(np.square(means - inside).sum(axis=1) + spreads, weights=weights)
    spreads += max(errors.sum(dtype=np.float64) / cloud.mass - kept, 0)
    rest = mean - np.einsum("a,ab->b", inside, axes)
    return Summary(_cloud_of(means, weights, spreads, cloud.extent), axes, rest)


def _cloud_of(means: np.ndarray, weights: np.ndarray, spreads: np.ndarray, extent: float) -> Cloud:
    unchanged = Frame(np.zeros(means.shape[1]), 1.0).conversion()
    return Cloud.of(pack(means.T.copy(), unchanged), len(means), extent, weights, spreads)


def _mean(cloud: Cloud) -> np.ndarray:
    weights = cloud.weights.reshape(len(cloud.blocks), -1)
    return np.einsum("nbw,nw->nb", cloud.blocks, weights).sum(axis=0, dtype=float) / cloud.mass


def _telling_points(cloud: Cloud, errors: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices of about n points, and weights with which they stand for all.

    Half are taken by weight and half by error, so that a few very bright pixels are not missed.
    """
    if cloud.n <= n:
        return np.arange(cloud.n), cloud.weights[: cloud.n].astype(np.float64)
    by_error = np.float32(cloud.mass / (errors.sum(dtype=np.float64) or 1))
    shares = errors * by_error + cloud.weights
    running = shares.cumsum(dtype=np.float64)
    step = running[-1] / n
    chosen = running.searchsorted((np.arange(n) + 0.5) * step)
    return chosen, cloud.weights[chosen] * step / shares[chosen]
