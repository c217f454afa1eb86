"""A few thousand weighted cells that stand for all of a sample's points during a search."""

from typing import NamedTuple

import numpy as np

from swarmseg.kernels import cells
from swarmseg.kernels.blocks import Frame, pack, points_at
from swarmseg.kernels.tree import grow_tree
from swarmseg.model.clustering.axes import principal_axes
from swarmseg.model.clustering.coreset import Coreset

MAX_AXES = 24  # with more bands than this, the cells lie in that many principal components
_MAX_PLAIN_BANDS = 4  # with more, cuts follow the principal axes, as bands tend to be alike
_POINTS_FOR_EACH_CELL = 3
_FEW_CELLS = 1024
_POINTS_FOR_AXES = 2048


class Summary(NamedTuple):
    fine: Coreset
    coarse: Coreset  # for the search; the fine cells only decide between its best results
    axes: np.ndarray | None = None  # (MAX_AXES, n_bands), if the cells lie in components
    rest: np.ndarray | None = None  # (n_bands,): the part of the mean that those cannot express
    left_out: float = 0.0  # the mean error off those components

    def to_bands(self, centres: np.ndarray) -> np.ndarray:
        """Centres among the cells, (..., n_coordinates), as (..., n_bands)."""
        if self.axes is None:
            return centres
        return np.einsum("...a,ab->...b", centres, self.axes) + self.rest


def summarise(coreset: Coreset, n_cells: int) -> Summary:
    """At most `n_cells` coarse cells, and a few times as many fine ones."""
    axes = rest = None
    if coreset.n_bands > MAX_AXES:
        coreset, axes, rest = _in_components(coreset)
    # Many cells serve many clusters, whose optima lie closer and take finer cells to rank.
    fine = _coreset_of(coreset, n_cells * (4 if n_cells <= _FEW_CELLS else 8))
    return Summary(fine, _coreset_of(fine, n_cells), axes, rest, coreset.residual_variance)


def _coreset_of(coreset: Coreset, n_cells: int) -> Coreset:
    """Cells at the means of their points. Few points are their own cells."""
    if coreset.n <= n_cells:
        return coreset
    errors, guide = _mean_and_errors(coreset)[1], coreset.blocks
    if coreset.n_bands > _MAX_PLAIN_BANDS:
        guide = cells.project(coreset.blocks, _axes(coreset, errors))
    chosen, weights = _importance_sample(coreset, errors, _POINTS_FOR_EACH_CELL * n_cells)
    tree = grow_tree(points_at(guide, chosen), weights, n_cells)
    means, weights, variances = cells.gather(
        tree, guide, coreset.blocks, coreset.weights, coreset.variances
    )
    unchanged = Frame(np.zeros(coreset.n_bands), 1.0).conversion()
    return Coreset.of(
        pack(means.T.astype(np.float32, order="C"), unchanged),
        len(means),
        coreset.extent,
        weights,
        variances,
    )


def _in_components(coreset: Coreset) -> tuple[Coreset, np.ndarray, np.ndarray]:
    """The points along their principal axes, the axes, and the part of the mean off them."""
    mean, errors = _mean_and_errors(coreset)
    axes = _axes(coreset, errors)
    blocks, inside = cells.project(coreset.blocks, axes), np.einsum("ab,b->a", axes, mean)
    left_out = cells.distances_to(coreset.blocks, mean) - cells.distances_to(blocks, inside)
    weights, variances = coreset.weights[: coreset.n], left_out[: coreset.n].clip(0)
    rest = mean - np.einsum("a,ab->b", inside, axes)
    return Coreset.of(blocks, coreset.n, coreset.extent, weights, variances), axes, rest


def _axes(coreset: Coreset, errors: np.ndarray) -> np.ndarray:
    chosen, weights = _importance_sample(coreset, errors, _POINTS_FOR_AXES)
    return principal_axes(points_at(coreset.blocks, chosen), weights, MAX_AXES)


def _mean_and_errors(coreset: Coreset) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and each point's weighted squared distance from it."""
    weights = coreset.weights.reshape(len(coreset.blocks), -1)
    mean = np.einsum("nbw,nw->nb", coreset.blocks, weights).T.copy().sum(axis=1, dtype=float)
    mean /= coreset.mass
    return mean, cells.distances_to(coreset.blocks, mean) * coreset.weights


def _importance_sample(
    coreset: Coreset, errors: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of about n points, and weights with which they stand for all.

    Half are taken by weight and half by error, so that a few very bright pixels are not missed.
    """
    if coreset.n <= n:
        return np.arange(coreset.n), coreset.weights[: coreset.n].astype(np.float64)
    by_error = np.float32(coreset.mass / (errors.sum(dtype=np.float64) or 1))
    shares = errors * by_error + coreset.weights
    running = shares.cumsum(dtype=np.float64)
    step = running[-1] / n
    chosen = running.searchsorted((np.arange(n) + 0.5) * step)
    return chosen, coreset.weights[chosen] * step / shares[chosen]
