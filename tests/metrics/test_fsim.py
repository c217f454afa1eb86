import numpy as np
import pytest
from skimage import data

from swarmseg.metrics import fsim
from tests.metrics.cases import (
    blotches,
    judge,
    make_case,
    plain_fsim,
    quantised,
    segmented,
    similarity,
)


def band_scores(pixels, labels, centres):
    return [plain_fsim(*pair) for pair in zip(pixels, segmented(labels, centres), strict=True)]


@pytest.mark.parametrize(("name", "expected"), [("camera", 0.85593), ("astronaut", 0.86901)])
def test_known_pictures_get_their_known_scores(name, expected):
    scores = judge(make_case(*quantised(getattr(data, name)())), metrics="fsim").scores
    assert scores["fsim"] == pytest.approx(expected, abs=6e-6)


@pytest.mark.parametrize(
    ("shape", "side"), [((33, 48), 7), ((2, 90), 16), ((385, 391), 64), ((640, 644), 101)]
)
def test_tiles_give_the_score_of_the_whole_image(shape, side):
    parts = blotches(*shape, n_bands=1)
    scores = judge(make_case(*parts, side), metrics="fsim").scores
    assert scores["fsim"] == pytest.approx(band_scores(*parts)[0], abs=1e-5)


def test_colour_pictures_are_judged_by_luminance_and_fsimc_adds_chroma():
    pixels, labels, centres = blotches(40, 50)
    to_yiq = [[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]]
    y, i, q = np.einsum("ij,kj...->ik...", to_yiq, [pixels, segmented(labels, centres)])
    chroma = ((similarity(*i, 200) * similarity(*q, 200) + 0j) ** 0.03).real
    case = make_case(pixels[::-1], labels, centres[:, ::-1], info={"rgb": [2, 1, 0]})
    scores = judge(case, metrics="fsim,fsimc").scores
    assert scores["fsim"] == pytest.approx(plain_fsim(*y), abs=1e-5)
    assert scores["fsimc"] == pytest.approx(plain_fsim(*y, chroma), abs=1e-5)


def test_very_many_bands_are_sampled_unless_the_exact_score_is_asked_for(monkeypatch):
    parts = blotches(30, 30, n_bands=9)
    by_band = band_scores(*parts)
    assert judge(make_case(*parts)).scores["fsim"] == pytest.approx(np.mean(by_band), abs=1e-5)
    monkeypatch.setattr(fsim, "_MOST_VALUES", 3 * 30 * 30)
    estimate, exact = (judge(make_case(*parts), exact_scores=asked) for asked in (False, True))
    assert (estimate.estimated, exact.estimated) == (["fsim"], [])
    assert estimate.scores["fsim"] == pytest.approx(np.mean(by_band[1::3]), abs=1e-5)
    assert exact.scores["fsim"] == pytest.approx(np.mean(by_band), abs=1e-5)


@pytest.mark.parametrize("shape", [(30, 2000), (2000, 30)])
def test_a_very_long_strip_is_estimated_from_stretches(monkeypatch, shape):
    parts = blotches(*shape, n_bands=1)
    monkeypatch.setattr(fsim, "_MOST_PIXELS", 50_000)
    monkeypatch.setattr(fsim, "_STRETCH_PIXELS", 4000)
    first, second = (judge(make_case(*parts, side), metrics="fsim") for side in (64, 1024))
    assert first.estimated == ["fsim"]
    assert first.scores["fsim"] == pytest.approx(second.scores["fsim"], abs=1e-6)
    assert first.scores["fsim"] == pytest.approx(band_scores(*parts)[0], abs=0.02)


def test_scattered_nodata_does_not_pass_for_features_that_both_images_share():
    pixels, labels, centres = quantised(data.camera()[100:300, 100:300])
    whole = judge(make_case(pixels, labels, centres), metrics="fsim").scores["fsim"]
    labels[np.random.default_rng(0).random(labels.shape) < 0.05] = 0
    holed = judge(make_case(pixels, labels, centres, 64), metrics="fsim").scores["fsim"]
    assert holed == pytest.approx(whole, abs=0.01)
