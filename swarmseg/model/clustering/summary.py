"""A few thousand weighted cells that stand for all of a sample's points during a search."""

from typing import NamedTuple

import numpy as np

from swarmseg.kernels import cells
from swarmseg.kernels.blocks import Frame, pack, points_at
from swarmseg.model.clustering.coreset import Coreset

MAX_AXES = 24  # with more bands than this, the cells lie in that many principal components
_MAX_PLAIN_BANDS = 4  # with more, cuts follow the principal axes, as bands tend to be alike
_POINTS_FOR_EACH_CELL = 3
_FEW_CELLS = 1024
_POINTS_FOR_AXES = 2048

_SUBSPACE_ROUNDS = 3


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
    """Condense the points into at most `n_cells` cells. Fewer points stay as they are."""
    if coreset.n <= n_cells:
        return coreset
    errors, guide = _mean_and_errors(coreset)[1], coreset.blocks
    if coreset.n_bands > _MAX_PLAIN_BANDS:
        guide = cells.project(coreset.blocks, _axes(coreset, errors))
    chosen, weights = _importance_sample(coreset, errors, _POINTS_FOR_EACH_CELL * n_cells)
    tree = cells.grow_tree(points_at(guide, chosen), weights, n_cells)
    means, weights, variances = cells.gather(
        tree, guide, coreset.blocks, coreset.weights, coreset.variances
    )
    unchanged = Frame(np.zeros(coreset.n_bands), 1.0).conversion()
    blocks = pack(means.T.astype(np.float32, order="C"), unchanged)
    return Coreset.of(blocks, len(means), coreset.extent, weights, variances)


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


def principal_axes(rows: np.ndarray, weights: np.ndarray, n_axes: int) -> np.ndarray:
    """Return up to `n_axes` orthonormal axes of (n, n_bands) rows, the widest first.

    BLAS is not used, as its sums change with its number of threads.
    """
    shares = weights / weights.sum()
    centred = (rows - np.einsum("n,nb->b", shares, rows)) * np.sqrt(shares)[:, None]
    axes = np.eye(rows.shape[1]) if n_axes >= rows.shape[1] else _widest_subspace(centred, n_axes)
    along = np.einsum("nb,ab->an", centred, axes)
    # This matrix is too small for any BLAS to use threads on.
    turn = np.linalg.eigh(np.einsum("an,cn->ac", along, along)).eigenvectors[:, ::-1]
    axes = np.einsum("ca,cb->ab", turn, axes)
    return np.where(axes.sum(axis=1, keepdims=True) < 0, -axes, axes)


def _widest_subspace(centred: np.ndarray, n_axes: int) -> np.ndarray:
    """Orthogonal iteration, which needs no covariance matrix of all bands."""
    centred = (centred / (np.abs(centred).max() or 1)).astype(np.float32)
    axes = start = np.random.default_rng(0).standard_normal((n_axes, centred.shape[1]))
    for _ in range(_SUBSPACE_ROUNDS):
        along = np.einsum("nb,ab->an", centred, axes.astype(np.float32))
        stretched = np.einsum("an,nb->ab", along, centred)
        # A trace of the start keeps the axes apart where the data have fewer dimensions.
        axes = _orthonormal(stretched + start * (1e-9 * np.abs(stretched).max() or 1))
    return axes


def _orthonormal(axes: np.ndarray) -> np.ndarray:
    for index, axis in enumerate(axes):
        for _ in range(2):  # the second pass removes the rounding of the first
            axis -= np.einsum("a,ab->b", np.einsum("ab,b->a", axes[:index], axis), axes[:index])
        axis /= np.sqrt(np.square(axis).sum())
    return axes
