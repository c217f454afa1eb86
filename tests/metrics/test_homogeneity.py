import numpy as np
import pytest
from skimage import data, measure

from swarmseg.maps.regions import parts
from tests.metrics.cases import blotches, judge, make_case, quantised, segmented

NAMES = ["f", "f_prime", "q", "f_squared", "f_prime_squared", "q_squared"]


def region_scores(case):
    scores = judge(case, metrics=NAMES).scores
    return [scores[name] for name in NAMES]


def test_a_case_worked_by_hand():
    pixels = np.array([[[0, 2, 10, 10], [0, 2, 10, 14]]], np.uint8)
    case = make_case(pixels, np.array([[1, 1, 2, 2]] * 2), [1, 11])
    assert region_scores(case)[:3] == pytest.approx([4.59619e-3, 5.01219e-4, 3.94055e-4], rel=2e-6)


def test_a_known_picture_gets_its_known_scores():
    expected = [2859.69, 11838.53, 6546.60, 1.07462, 4.44873, 554.471]
    assert region_scores(make_case(*quantised(data.camera()))) == pytest.approx(expected, rel=5e-6)


def test_a_u_shape_across_tiles_is_one_region(monkeypatch):
    labels = np.ones((32, 32), np.uint8)
    labels[2:30, 3:29], labels[:26, 7:25] = 2, 1
    pixels = np.where(labels == 1, 52, 203).astype(np.uint8)[None]
    monkeypatch.setattr(parts, "default_side", lambda n_bands: 8)
    areas = np.bincount(labels.ravel())[1:]
    expected = np.sqrt(2) * ((areas * [2, 3]) ** 2 / np.sqrt(areas)).sum() / (1000 * 1024)
    assert region_scores(make_case(pixels, labels, [50, 200], 8))[0] == pytest.approx(expected)


def test_q_over_joined_regions_leaves_out_invalid_pixels(monkeypatch):
    pixels, labels, centres = blotches(45, 70)
    labels[np.random.default_rng(0).random(labels.shape) < 0.3] = 0
    distances = np.linalg.norm(pixels - segmented(labels, centres), axis=0)
    regions = measure.label(labels, connectivity=1).ravel()
    areas, errors = np.bincount(regions)[1:], np.bincount(regions, distances.ravel())[1:]
    terms = errors**2 / (1 + np.log(areas)) + (np.bincount(areas)[areas] / areas) ** 2
    expected = np.sqrt(len(areas)) * terms.sum() / (10_000 * areas.sum())
    monkeypatch.setattr(parts, "default_side", lambda n_bands: 16)
    assert region_scores(make_case(pixels, labels, centres))[2] == pytest.approx(expected)
