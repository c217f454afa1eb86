import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

from swarmseg.core import parallel
from swarmseg.core.raster import ArrayLabels
from swarmseg.maps.regions import parts
from swarmseg.maps.regions.connected import label_regions
from swarmseg.maps.regions.measures import summarise_regions


def speckle(seed, shape, n_classes=2):
    chances = [0.1] + [0.9 / n_classes] * n_classes
    return np.random.default_rng(seed).choice(n_classes + 1, shape, p=chances).astype(np.uint8)


def areas_and_sums(classes, values):
    batches = summarise_regions(
        ArrayLabels(classes, classes.max()),
        lambda window, _: values[None, *window.slices],
        lambda areas, sums: list(zip(areas, sums[:, 0], strict=True)),
    )
    return sorted(region for batch in batches for region in batch)


@pytest.fixture(params=[1, 7, 16, 64])
def small_blocks(request, monkeypatch):
    monkeypatch.setattr(parts, "default_side", lambda _: request.param)


@given(st.integers(0, 99), st.integers(1, 30), st.integers(1, 30), st.integers(1, 3))
def test_regions_are_numbered_as_scikit_image_numbers_them(seed, height, width, n_classes):
    classes = speckle(seed, (height, width), n_classes)
    ids, n_regions = label_regions(classes)
    expected = label(classes, connectivity=1)
    np.testing.assert_array_equal(ids, expected)
    assert n_regions == expected.max()


def test_a_u_shape_across_many_blocks_is_one_region(small_blocks):
    classes = np.zeros((24, 24), np.uint8)
    classes[2:22, 2] = classes[2:22, 20] = classes[21, 2:20] = 1
    assert areas_and_sums(classes, np.full((24, 24), 2.0)) == [(57, 114)]


@pytest.mark.parametrize("threads", [1, 2])
def test_areas_and_sums_are_those_of_the_whole_map(small_blocks, threads):
    classes = speckle(0, (23, 37))
    values = np.random.default_rng(1).integers(0, 99, classes.shape).astype(float)
    values[classes == 0] = np.nan
    whole = label(classes, connectivity=1)
    regions = (whole == region for region in range(1, whole.max() + 1))
    with parallel.using(threads):
        found = areas_and_sums(classes, values)
    assert found == sorted((region.sum(), values[region].sum()) for region in regions)


def test_a_map_without_valid_pixels_has_no_region(small_blocks):
    assert areas_and_sums(np.zeros((9, 9), np.uint8), np.ones((9, 9))) == []
