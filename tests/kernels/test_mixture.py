"""The land-cover kernels against plain formulas and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_t

from swarmseg.core.raster import Tile
from swarmseg.kernels.atrous import smooth
from swarmseg.model import classifiers
from swarmseg.model.classifiers.mixture import Mixture
from swarmseg.model.features import Scaling
from swarmseg.model.features.scaling import Compression
from swarmseg.model.mixture_fitting import fit_mixture
from tests.rasters import MemoryRaster


def plain_pass(values, guide, valid, gap):
    total, weights = np.zeros(values.shape), np.zeros(valid.shape)
    for y, x, down, right in np.ndindex(*valid.shape, 3, 3):
        there = y + (down - 1) * gap, x + (right - 1) * gap
        if 0 <= there[0] < len(valid) and 0 <= there[1] < valid.shape[1] and valid[there]:
            weight = max(1 - np.square(guide[:, y, x] - guide[:, *there]).sum(), 0) ** 4
            total[:, y, x] += weight * values[:, *there]
            weights[y, x] += weight
    return total / np.where(valid, weights, np.inf)


def random_tile(shape, n_features=3):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_features, *shape)).astype(np.float32), rng.random(shape) > 0.1


def random_mixture(k, n_features):
    rng = np.random.default_rng(k)
    roots = rng.normal(size=(k, n_features, n_features + 2)) / 2
    centres, shares = rng.normal(size=(k, n_features)), rng.dirichlet(np.full(k, 3))
    return Mixture(centres, roots @ roots.swapaxes(1, 2), shares, 6 + n_features % 2)


def log_densities(mixture, values):
    parts = zip(mixture.centres, mixture.scatters, mixture.shares, strict=True)
    return np.array(
        [multivariate_t(c, s, mixture.degrees).logpdf(values.T) + np.log(p) for c, s, p in parts]
    )


@pytest.mark.parametrize("shape", [(1, 1), (2, 33), (21, 3), (12, 40)])
def test_smoothing_follows_its_formula_whatever_invalid_pixels_hold(shape):
    (features, valid), reach = random_tile(shape), np.array([4.0, 6, 9])
    expected = features.astype(float)
    for level, gap in enumerate((1, 2, 4)):
        expected = plain_pass(
            expected, expected / reach[:, None, None] * 3 ** (level / 2), valid, gap
        )
    whole = np.s_[0 : shape[0], 0 : shape[1]]
    smoothed = smooth(np.where(valid, features, np.nan), valid, reach, (1, 2, 4), whole)
    np.testing.assert_allclose(smoothed, expected, atol=1e-5)


@pytest.mark.parametrize(("k", "n_features"), [(1, 1), (5, 3), (300, 8)])
def test_costs_and_memberships_are_those_of_scipys_t(k, n_features):
    mixture, (features, valid) = random_mixture(k, n_features), random_tile((5, 37), n_features)
    mixture = classifiers.from_json(mixture.to_json())
    logs = log_densities(mixture, features[:, valid].astype(float))
    np.testing.assert_allclose(-mixture.costs(features[:, valid]), logs, rtol=1e-6)
    tile, info = Tile(np.where(valid, features, np.nan), valid), MemoryRaster(features).info
    shares, labels = mixture.memberships(tile, info), mixture.label(tile, info)
    np.testing.assert_allclose(shares[:, valid], softmax(logs, axis=0), atol=1e-4)
    np.testing.assert_array_equal(labels[valid], logs.argmax(axis=0) + 1)
    assert not shares[:, ~valid].any() and not labels[~valid].any()


def test_votes_are_smoothed_unless_they_are_decisive():
    features, valid = random_tile((11, 35))
    mixture = replace(random_mixture(4, 3), reach=np.full(3, 5.0), decisive=np.full(4, 0.9))
    own = softmax(log_densities(mixture, features.reshape(3, -1)), axis=0).reshape(4, 11, 35)
    expected = plain_pass(plain_pass(own, features / 5, valid, 1), features / 5, valid, 3)
    expected = np.where(own.max(axis=0) >= 0.9, own * valid, expected)
    tile, info = Tile(features, valid), MemoryRaster(features).info
    np.testing.assert_allclose(mixture.memberships(tile, info), expected, atol=1e-4)
    np.testing.assert_array_equal(mixture.label(tile, info), (expected.argmax(axis=0) + 1) * valid)


def test_a_mixture_that_was_sampled_is_found_again():
    centres, shares = np.array([[0.0, 0], [5, 1]]), [0.7, 0.3]
    scatters = np.array([[[1, 0.6], [0.6, 1]], [[0.5, -0.2], [-0.2, 2]]])
    draws = zip(centres, scatters, shares, strict=True)
    points = np.vstack([multivariate_t(c, s, 12, seed=0).rvs(int(p * 20_000)) for c, s, p in draws])
    found = fit_mixture(points.T, points.T, centres + 0.8, None)
    np.testing.assert_allclose(found.centres, centres, atol=0.05)
    np.testing.assert_allclose(found.shares, shares, atol=0.01)
    np.testing.assert_allclose(found.scatters, scatters, atol=0.12)


@pytest.mark.parametrize("n", [1, 33, 700])
def test_compression_follows_its_formula(n):
    values = np.random.default_rng(0).normal(0, 60, (2, n))
    compression = Compression([5.0, -20], [2.0, 30], [-50.0, -70], [90.0, 100])
    scaling = Scaling("components", [1.0, 2], [3.0, 4], [[0.5, -2]], compression)
    z = (values.T.clip(compression.low, compression.high) - compression.dark) / compression.knee
    expected = (np.sign(z) * np.log2(1 + abs(z)) - [1, 2]) / [3, 4] @ [0.5, -2]
    np.testing.assert_allclose(scaling.transform(values)[0], expected, atol=1e-5)


def test_a_model_with_a_damaged_mixture_is_refused():
    stored = random_mixture(3, 2).to_json()
    for damage in {"shares": [1.0]}, {"scatters": np.zeros((3, 2, 2)).tolist()}, {"reach": [1]}:
        with pytest.raises(ValueError, match="mixture"):
            classifiers.from_json(stored | damage)
