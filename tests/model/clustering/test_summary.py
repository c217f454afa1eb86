import numpy as np
import pytest

from swarmseg.model.clustering import Points
from swarmseg.model.clustering.summary import principal_axes
from tests.fitting import blobs, mean_error


@pytest.mark.parametrize("n_bands", [1, 3, 9, 60])
def test_cells_keep_the_mean_and_the_variance(n_bands):
    values = blobs(5, n_bands, n=9000)
    weights = np.random.default_rng(0).integers(0, 5, 9000)
    points = Points(values, weights)
    summary, mean = points.summary(256), np.average(values, axis=1, weights=weights)
    for cells, most in [(summary.coarse, 256), (summary.fine, 1024)]:
        assert most / 2 < cells.n <= most
        found = np.average(cells.rows(), axis=0, weights=cells.weights[: cells.n])
        np.testing.assert_allclose(points.frame.leave(summary.to_bands(found)), mean, atol=1e-3)
        variance = points.frame.leave_squared(cells.score(found[None, None], None)[0])
        assert variance == pytest.approx(mean_error(values, mean[None], weights), rel=1e-5)


def test_a_few_very_bright_pixels_get_a_cell_of_their_own():
    values = blobs(4, n=200_000)
    values[:, [777, 150_001]] = 20_000
    points = Points(values)
    assert points.frame.leave(points.summary(256).coarse.rows()).max() == pytest.approx(20_000)


def test_principal_axes_are_those_of_the_singular_value_decomposition():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((500, 4)) * [9, 5, 3, 1] @ rng.standard_normal((4, 80))
    axes = principal_axes(rows, np.ones(500), 10)
    expected = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False).Vh[:4]
    np.testing.assert_allclose(np.abs(axes[:4] @ expected.T), np.eye(4), atol=1e-4)
    np.testing.assert_allclose(axes @ axes.T, np.eye(10), atol=1e-9)
