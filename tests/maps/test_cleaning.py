import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from rasterio import features as gdal
from scipy import ndimage
from skimage.measure import label

from swarmseg.core import parallel
from swarmseg.core.raster import ArrayLabels
from swarmseg.core.tiles import Window
from swarmseg.maps.cleaning import clean_map
from swarmseg.maps.regions import parts
from swarmseg.settings import Settings
from tests.rasters import MemoryRaster


@pytest.fixture(params=[8, 21, 1024])
def block_side(request, monkeypatch):
    """Blocks so small that a small map has many seams, and one that holds it all."""
    monkeypatch.setattr(parts, "default_side", lambda _: request.param)
    return request.param


def speckle(seed, shape=(45, 52), n_classes=4, invalid=0.1):
    rng = np.random.default_rng(seed)
    return rng.integers(1, n_classes + 1, shape) * (rng.random(shape) >= invalid)


def cleaned(classes, scratch, image=None, centres=None, side=1024, **settings):
    labels = ArrayLabels(classes, classes.max() if centres is None else len(centres), side)
    space = MemoryRaster((classes if image is None else image)[None], classes > 0, side)
    result = clean_map(labels, space, centres, Settings(**settings), scratch)
    whole = np.empty(classes.shape, result.dtype)
    for window in labels.grid:
        whole[window.slices] = result.read(window)
    return whole


def merged(image, levels, scratch, **settings):
    classes = abs(image[..., None] - levels).argmin(axis=2) + 1
    classes[np.isnan(image)] = 0
    return cleaned(classes, scratch, image, np.array(levels, float)[:, None], **settings)


def changes_whole_regions(before, after):
    regions = label(before, connectivity=1)
    return len(set(zip(regions.flat, after.flat, strict=True))) == len(np.unique(regions))


def test_with_no_step_the_map_is_the_same_object(tmp_path):
    labels = ArrayLabels(speckle(0), 4)
    assert clean_map(labels, None, None, Settings(), tmp_path) is labels


@pytest.mark.parametrize(("size", "n_classes"), [(3, 4), (5, 300), (15, 2)])
def test_the_majority_is_that_of_a_plain_count(tmp_path, block_side, size, n_classes):
    classes = speckle(size, (24, 30), n_classes)
    windows = sliding_window_view(np.pad(classes, size // 2), (size, size))
    expected = np.zeros_like(classes)
    for place in zip(*np.nonzero(classes), strict=True):
        votes = np.bincount(windows[place].ravel()).astype(float)
        votes[0], votes[classes[place]] = 0, votes[classes[place]] + 0.5
        expected[place] = votes.argmax()
    np.testing.assert_array_equal(cleaned(classes, tmp_path, side=7, majority=size), expected)


def test_the_sieve_removes_separate_specks_as_gdal_does(tmp_path, block_side):
    classes = np.tile(np.repeat(np.uint8([1, 2]), [35, 25]), (60, 1))
    for number, (top, left) in enumerate(np.ndindex(8, 4)):
        top, left = 7 * top + 1, [6, 19, 40, 47][left]
        classes[top : top + 1 + number % 5, left : left + 1 + number % 3] = 3
    expected = gdal.sieve(classes, 6, connectivity=4)
    assert 0 < (expected == 3).sum() < (classes == 3).sum()
    np.testing.assert_array_equal(cleaned(classes, tmp_path, sieve=6), expected)


def test_a_speck_between_two_regions_joins_the_larger(tmp_path):
    classes = np.tile([1, 1, 1, 2, 2, 2, 2], (4, 1))
    classes[1, 2] = 3
    assert cleaned(classes, tmp_path, sieve=2)[1, 2] == 2


@given(st.integers(0, 999), st.integers(2, 200), st.sampled_from([0, 0.1, 0.5]), st.integers(3, 60))
def test_the_sieve_leaves_only_small_islands_and_no_seam(tmp_path_factory, seed, least, gaps, side):
    classes = speckle(seed, (25, 32), 2 + seed % 3, gaps)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "default_side", lambda _: side)
        sieved = cleaned(classes, tmp_path_factory.mktemp("sieve"), sieve=least)

    def areas(of):
        regions = label(of, connectivity=1)
        return np.bincount(regions.ravel())[regions]

    np.testing.assert_array_equal(sieved > 0, classes > 0)
    assert (areas(sieved) >= np.minimum(least, areas(classes > 0))).all()
    assert changes_whole_regions(classes, sieved)
    assert (sieved == classes)[areas(classes) >= least].all()


def test_a_thin_region_counts_with_its_whole_length_across_blocks(tmp_path, block_side):
    classes = np.ones((50, 50), np.uint8)
    classes[10, 2:47] = classes[15:47, 30] = 2  # 45 and 32 pixels
    sieved = cleaned(classes, tmp_path, sieve=45)
    assert (sieved == 2).sum() == (sieved[10] == 2).sum() == 45


@pytest.mark.parametrize(("strength", "n_regions"), [(31.9, 2), (32.1, 1)])
def test_two_regions_merge_at_the_cost_worked_by_hand(tmp_path, strength, n_regions):
    # Difference and step are both 2 spreads, size is 32 * 32 / 64, and the border is 8 long.
    image = np.tile(np.repeat([10.0, 30.0], 4), (8, 1))
    assert label(merged(image, [10, 30], tmp_path, merge=strength)).max() == n_regions


def test_merging_joins_the_bands_of_a_fading_sky_and_keeps_an_object(tmp_path, block_side):
    image = np.tile(np.linspace(0, 60, 64), (64, 1))
    image[20:44, 17:41] = 100
    result = merged(image, [10, 30, 50, 100], tmp_path, merge=100)
    np.testing.assert_array_equal(result, np.where(image == 100, 4, 2))


def test_merging_recovers_noisy_fields_and_leaves_no_seam(tmp_path, block_side):
    fields = np.kron([[1, 2, 3], [3, 1, 2]], np.ones((30, 30), int))
    image = fields * 10 + np.random.default_rng(0).normal(0, 4, fields.shape)
    image[5:9, 5:25] = np.nan
    plain = merged(image, [10, 20, 30], tmp_path)
    result = merged(image, [10, 20, 30], tmp_path, merge=10)
    assert (plain == fields).mean() < 0.87
    assert (result == fields).mean() > 0.97
    np.testing.assert_array_equal(result == 0, np.isnan(image))
    assert changes_whole_regions(plain, result)


def test_a_block_without_valid_pixels_is_no_trouble(tmp_path, block_side):
    image = np.full((50, 50), np.nan)
    image[45:, 44:47], image[45:, 47:] = 0, 10
    result = merged(image, [0, 10], tmp_path, majority=3, merge=1, sieve=3)
    np.testing.assert_array_equal(result, np.nan_to_num(image / 10 + 1))


def test_all_steps_give_one_map_for_any_tile_size_and_core_count(tmp_path, block_side):
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 4, (50, 61)), 1)
    maps = []
    for side, threads in [(7, 2), (16, 1), (64, 2)]:
        with parallel.using(threads):
            steps = {"majority": 3, "merge": 3, "sieve": 12}
            maps.append(merged(image, [-1, 0, 1], tmp_path / str(side), side=side, **steps))
    assert len(np.unique(maps[0])) == 3
    assert all(np.array_equal(maps[0], other) for other in maps[1:])


def test_the_cleaned_map_can_be_read_in_another_process(tmp_path, block_side):
    classes = speckle(0)
    space = MemoryRaster(classes[None], classes > 0)
    result = clean_map(ArrayLabels(classes, 4), space, None, Settings(sieve=5), tmp_path)
    window = Window(3, 5, 30, 40)
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(copy.read(window), result.read(result.grid.whole)[window.slices])
