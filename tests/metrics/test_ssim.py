import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_erosion
from skimage import data
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from swarmseg.metrics import scan
from tests.metrics.cases import blotches, judge, make_case, quantised, segmented


def library_ssim(first, second, span, **more):
    return structural_similarity(
        first.astype(float),
        second,
        data_range=span,
        channel_axis=0,
        gaussian_weights=True,
        sigma=1.5,
        use_sample_covariance=False,
        **more,
    )


@pytest.fixture
def all_are_huge(monkeypatch):
    monkeypatch.setattr(scan, "EXACT_UP_TO_PIXELS", 0)
    monkeypatch.setattr(scan, "_MOST_WINDOWS", 100)
    monkeypatch.setattr(scan, "_FEWEST_WINDOWS", 100)


@pytest.mark.parametrize(
    ("name", "psnr", "ssim"), [("camera", 23.6277, 0.75788), ("astronaut", 21.6707, 0.61992)]
)
def test_known_pictures_get_their_known_scores(name, psnr, ssim):
    scores = judge(make_case(*quantised(getattr(data, name)())), metrics="psnr,ssim").scores
    assert scores["psnr"] == pytest.approx(psnr, abs=5e-5)
    assert scores["ssim"] == pytest.approx(ssim, abs=5e-6)


@given(st.integers(11, 40), st.integers(11, 300), st.integers(1, 4), st.sampled_from([7, 16, 1024]))
def test_psnr_and_ssim_equal_scikit_image_at_any_tile_size(height, width, n_bands, side):
    pixels, labels, centres = blotches(height, width, n_bands)
    scores = judge(make_case(pixels, labels, centres, side), metrics="psnr,ssim").scores
    other = segmented(labels, centres)
    assert scores["ssim"] == pytest.approx(library_ssim(pixels, other, 255), rel=1e-11)
    assert scores["psnr"] == pytest.approx(peak_signal_noise_ratio(other, pixels, data_range=255))


def test_each_band_has_its_own_gain_and_offset():
    pixels, labels, centres = blotches(30, 30, 2)
    gain, offset = np.array([0.5, 2.0]), np.array([-40.0, 7.0])
    info = {"gain": gain.tolist(), "offset": offset.tolist()}
    centres = centres * gain + offset
    scores = judge(make_case(pixels, labels, centres, info=info), metrics="ssim").scores
    values = pixels * gain[:, None, None] + offset[:, None, None]
    assert scores["data_range"] == 510
    assert scores["ssim"] == pytest.approx(library_ssim(values, segmented(labels, centres), 510))


def test_windows_that_touch_invalid_pixels_are_left_out():
    pixels, labels, centres = blotches(50, 60)
    whole = library_ssim(pixels, segmented(labels, centres), 255, full=True)[1]
    labels[20:24, 30:33] = labels[0, 0] = 0
    counted = binary_erosion(labels > 0, np.ones((11, 11)))
    scores = judge(make_case(pixels, labels, centres, 16), metrics="ssim").scores
    assert scores["ssim"] == pytest.approx(whole[:, counted].mean(), rel=1e-11)


def test_with_no_whole_window_there_is_no_ssim():
    pixels, labels, centres = blotches(32, 32)
    labels[::8] = 0
    scores = judge(make_case(pixels, labels, centres)).scores
    assert scores["ssim"] is None
    assert scores["psnr"] > 0


def test_values_far_from_zero_lose_no_digits():
    pixels, labels, centres = blotches(30, 30)
    near, far = (
        judge(make_case(pixels + shift, labels, centres + shift), metrics="ssim").scores["ssim"]
        for shift in (1e5, 1e11)
    )
    assert far == pytest.approx(near, abs=1e-5)


def test_a_huge_image_gets_a_close_estimate_that_no_tile_size_changes(all_are_huge):
    parts = blotches(500, 610, 1)
    exact = judge(make_case(*parts), metrics="psnr,ssim", exact_scores=True)
    first, second = (judge(make_case(*parts, side), metrics="psnr,ssim") for side in (128, 50))
    assert (exact.estimated, first.estimated) == ([], ["ssim"])
    assert first.scores == pytest.approx(second.scores, rel=1e-12)
    assert 0 < abs(first.scores["ssim"] - exact.scores["ssim"]) < 0.01


def test_a_huge_image_of_mostly_nodata_is_scored_exactly(all_are_huge):
    pixels, labels, centres = blotches(500, 610, 1)
    labels[40:], labels[:, 40:] = 0, 0
    evaluation = judge(make_case(pixels, labels, centres, 32), metrics="ssim")
    expected = library_ssim(pixels[:, :40, :40], segmented(labels[:40, :40], centres), 255)
    assert evaluation.estimated == []
    assert evaluation.scores["ssim"] == pytest.approx(expected)
