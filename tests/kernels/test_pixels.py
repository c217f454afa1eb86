import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from swarmseg.kernels import pixels
from tests.rasters import MemoryRaster


def whole(raster):
    return raster.read(raster.grid.whole), raster.info


def scene(dtype, n_bands=5, k=7, shape=(23, 31), seed=0):
    """A raster with its own gain and offset in each band, its values as rows, and some centres."""
    rng = np.random.default_rng(seed)
    stored = rng.uniform(0, 120, (n_bands, *shape)).astype(dtype)
    scaling = {"gain": rng.uniform(0.5, 2, n_bands).tolist(), "offset": [-30.0] * n_bands}
    raster = MemoryRaster(stored, rng.random(shape) > 0.2, **scaling)
    rows = raster.info.in_units(stored.astype(float)).reshape(n_bands, -1).T
    return raster, rows, rng.uniform(-30, 120, (k, n_bands))


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "i8", "f2", "f4", "f8", "?"])
def test_labels_are_the_nearest_centres_for_any_stored_type(dtype):
    raster, rows, centres = scene(dtype)
    expected = (cdist(rows, centres).argmin(axis=1) + 1) * raster.valid.ravel()
    np.testing.assert_array_equal(pixels.label_tile(*whole(raster), centres).ravel(), expected)


@given(st.integers(1, 13), st.integers(1, 11), st.integers(1, 700), st.sampled_from("CF"))
def test_labels_and_errors_match_scipy_for_any_shape_and_order(n_bands, k, n, order):
    rng = np.random.default_rng([n_bands, k, n])
    values, centres = rng.random((n_bands, n)).copy(order), rng.random((k, n_bands))
    weights, squares = rng.random(n), cdist(values.T, centres, "sqeuclidean")
    labels = pixels.label_values(values, centres)
    np.testing.assert_array_equal(labels, squares.argmin(axis=1) + 1)
    error = pixels.squared_error(values, labels, centres, weights)
    assert error == pytest.approx(weights @ squares.min(axis=1), rel=1e-12)


def test_more_than_255_classes_get_wider_labels():
    raster, rows, centres = scene("f8", k=300)
    expected = (cdist(rows, centres).argmin(axis=1) + 1) * raster.valid.ravel()
    labels = pixels.label_tile(*whole(raster), centres)
    assert labels.dtype == np.uint16
    np.testing.assert_array_equal(labels.ravel(), expected)


def test_a_tie_goes_to_the_first_centre():
    labels = pixels.label_values(np.full((1, 70), 5.0), np.array([[9.0], [6.0], [4.0]]))
    assert set(labels) == {2}


@pytest.mark.parametrize(
    "levels",
    [[0, 1, 2**40, 2**40 + 1], [-3.4e38, 0.01, 0.02], [1e-200, 2e-200], [1e15, 1e15 + 1, 1e130]],
)
def test_values_that_float32_cannot_tell_apart_still_get_their_own_centres(levels):
    classes = np.arange(100) % len(levels)
    levels = np.array(levels, float)
    labels = pixels.label_values(levels[classes][None], levels[:, None])
    np.testing.assert_array_equal(labels, classes + 1)


def test_centres_for_other_bands_are_refused_before_any_memory_is_read():
    with pytest.raises(ValueError, match="3 bands"):
        pixels.label_values(np.zeros((3, 64)), np.zeros((2, 4)))


@pytest.mark.parametrize("m", [None, 1 + 1e-9, 1.05, 1.5, 2, 3, 60])
def test_objectives_leave_out_invalid_pixels_and_match_numpy(m):
    raster, rows, centres = scene("f8")
    raster.pixels[:, ~raster.valid] = np.nan
    squares = cdist(rows[raster.valid.ravel()], centres, "sqeuclidean")
    errors = np.exp((1 - m) * logsumexp(np.log(squares) / (1 - m), axis=1)) if m else squares.min(1)
    found = pixels.tile_objective(*whole(raster), centres, m)
    assert found == pytest.approx(errors.sum(), rel=1e-5 if m else 1e-12, abs=0)


@pytest.mark.parametrize("m", [1.01, 1.5, 2, 7, 1e300])
def test_memberships_match_bezdeks_formula(m):
    raster, rows, centres = scene("u1")
    expected = softmax(np.log(cdist(rows, centres, "sqeuclidean")) / (1 - m), axis=1).T
    found = pixels.tile_memberships(*whole(raster), centres, m).reshape(len(centres), -1)
    np.testing.assert_allclose(found, expected * raster.valid.ravel(), atol=2e-5)


@pytest.mark.parametrize("m", [None, 1.2, 2])
def test_a_perfect_fit_has_no_error(m):
    centres = np.array([[0.1], [0.7]])
    raster = MemoryRaster(np.resize(centres, (1, 9, 9)))
    assert pixels.tile_objective(*whole(raster), centres, m) == 0


def test_one_centre_all_but_at_zero_has_the_same_error_in_both_objectives():
    raster = MemoryRaster(np.random.default_rng(0).standard_normal((2, 9, 9)))
    for m in (None, 2):
        error = pixels.tile_objective(*whole(raster), np.full((1, 2), 1e-19), m)
        assert error == pytest.approx(np.square(raster.pixels).sum())


def test_a_tile_with_no_valid_pixel_has_no_error_and_no_membership():
    raster, _, centres = scene("u1")
    raster.valid[:] = False
    assert pixels.tile_objective(*whole(raster), centres, 2) == 0
    assert not pixels.tile_memberships(*whole(raster), centres, 2).any()
