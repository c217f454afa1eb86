import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage import data

from benchmarks.optimisers import accuracy, planted_images
from swarmseg.core.run import Run
from swarmseg.model import clustering
from swarmseg.model.clustering import Points
from swarmseg.model.clustering.peaks import Density, find_peaks, standard_space
from swarmseg.optimisers import loop
from swarmseg.optimisers.registry import PEAK_FINDERS
from swarmseg.settings import Settings

pytestmark = pytest.mark.filterwarnings("error")
both_finders = pytest.mark.parametrize("kind", PEAK_FINDERS.values())
DNAF = PEAK_FINDERS["dnaf"]


def blobs(centres, deviation, n_each=1500):
    """(n_bands, n) values around each of the (k, n_bands) centres."""
    values = np.repeat(np.array(centres, float), n_each, axis=0)
    return (values + np.random.default_rng(0).normal(0, deviation, values.shape)).T


def assert_found(peaks, centres, tolerance):
    assert len(peaks.centres) == len(centres)
    assert cdist(centres, peaks.centres).min(axis=1).max() <= tolerance


@pytest.fixture(scope="module")
def planted():
    return [(pixels, truth, Points(pixels.T)) for pixels, truth in planted_images()]


@pytest.fixture(scope="module")
def camera():
    return Points(np.arange(256.0)[None], np.bincount(data.camera().ravel()))


@both_finders
def test_k_is_found_on_at_least_57_of_60_planted_images(kind, planted):
    right = 0
    for seed, (pixels, truth, points) in enumerate(planted):
        centres = find_peaks(points, kind(), seed).centres
        labels = cdist(pixels, centres).argmin(axis=1)
        right += len(centres) == truth.max() + 1 and accuracy(truth, labels) > 0.97
    assert right >= 57


def test_the_density_and_its_mean_shift_follow_their_formulas():
    rng = np.random.default_rng(0)
    values, weights = 1000 + rng.random((70, 3)) * [50, 9, 200], rng.random(70)
    weights /= weights.sum()
    space = standard_space(Points(values.T, weights), 1024)
    density = Density(space, gamma=12)
    positions = density.cells[:9] + 0.3
    places = space.leave(positions * density.bandwidth)
    beta = weights @ np.square(values - weights @ values).sum(axis=1)
    pulls = weights * np.exp(-12 * cdist(places, values, "sqeuclidean") / beta)
    np.testing.assert_allclose(-density.score(positions), pulls.sum(axis=1), rtol=1e-5)
    shifted = space.leave((positions + density.mean_shift(positions)) * density.bandwidth)
    np.testing.assert_allclose(shifted, pulls @ values / pulls.sum(axis=1)[:, None], atol=1e-3)


@pytest.mark.parametrize("threshold", [0.97, 0.999, 0.9999])
def test_gamma_is_the_first_to_correlate_with_the_next(camera, threshold):
    pixels = data.camera().ravel()
    squares = np.square(np.arange(256.0) - np.arange(256.0)[:, None]) / pixels.var()

    def at_pixels(gamma):
        return (np.exp(-gamma * squares) @ np.bincount(pixels))[pixels]

    gamma = 5
    while np.corrcoef(at_pixels(gamma), at_pixels(gamma + 5))[0, 1] < threshold:
        gamma += 5
    details = find_peaks(camera, DNAF(correlation=threshold)).details
    assert details["gamma"] == gamma
    assert details["bandwidth"] == pytest.approx((pixels.var() / (2 * gamma)) ** 0.5)


@both_finders
def test_polished_centres_are_the_maxima_of_the_density(kind, camera):
    pixels, grid = data.camera().ravel(), np.arange(0, 255, 0.05)
    peaks = find_peaks(camera, kind(gamma=30))
    squares = np.square(grid[:, None] - np.arange(256)) / pixels.var()
    heights = np.exp(-30 * squares) @ np.bincount(pixels)
    maxima = grid[1:-1][(heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:])]
    assert_found(peaks, maxima[:, None], 0.05)


def test_a_larger_gamma_finds_more_classes():
    points = Points(blobs([[0], [12], [100], [112]], 1))
    assert [len(find_peaks(points, DNAF(gamma=gamma)).centres) for gamma in (5, 200)] == [2, 4]


def test_without_polish_the_seeds_are_the_centres(camera):
    scga = PEAK_FINDERS["scga"]
    raw, polished = (find_peaks(camera, scga(polish=polish)).details for polish in (False, True))
    assert raw["final_k"] == raw["raw_k"] == polished["raw_k"] > polished["final_k"]


def test_a_peak_with_under_half_a_percent_of_the_pixels_is_dropped():
    def found(weight):
        points = Points(np.array([[0.0, 100, 200]]), np.array([0.5, 0.5 - weight, weight]))
        return len(find_peaks(points, DNAF(population=1500, iterations=1, gamma=20)).centres)

    assert (found(0.0045), found(0.0055)) == (2, 3)


@both_finders
@pytest.mark.parametrize(
    ("unit", "dtype"), [(1, np.uint16), (1e-30, np.float64), (1e9, np.float32)]
)
def test_close_levels_far_from_zero_are_told_apart_in_any_unit(kind, unit, dtype):
    centres = np.array([[60_030, 1030], [60_100, 1030], [60_100, 1200]]) * unit
    assert_found(
        find_peaks(Points(blobs(centres, 5 * unit).astype(dtype)), kind()), centres, 2 * unit
    )


@both_finders
@pytest.mark.parametrize("n_bands", [10, 200])
def test_classes_are_found_under_noise_in_many_bands(kind, n_bands):
    spectra = np.random.default_rng(1).uniform(1000, 2000, (5, n_bands))
    deviation = 100 if n_bands == 10 else 500  # at 200 bands, noise is most of the variance
    values = blobs(spectra, deviation, 1000)
    centres = find_peaks(Points(values), kind()).centres
    assert centres.shape == spectra.shape
    assert accuracy(np.arange(5000) // 1000, cdist(values.T, centres).argmin(axis=1)) > 0.99


@both_finders
@pytest.mark.parametrize("colours", [[[7, 7]], [[0, 5], [255, 5]], [[0, 0], [90, 0], [0, 90]]])
@pytest.mark.parametrize("n_each", [1, 50])
def test_flat_colours_are_their_own_centres(kind, colours, n_each):
    assert_found(find_peaks(Points(blobs(colours, 0, n_each)), kind()), colours, 0)


@both_finders
@pytest.mark.parametrize("votes", [1, 3])
@pytest.mark.parametrize("budget", [1, 2, 150, 200, 1234])
def test_a_budget_is_spent_exactly(kind, votes, budget, camera):
    peaks = find_peaks(camera, kind(votes=votes), budget=budget)
    assert peaks.evaluations == peaks.trace[-1][0] == budget
    assert len(peaks.centres) == peaks.details["final_k"] >= 1


def test_with_no_real_niche_the_centre_is_the_mean(camera):
    peaks = find_peaks(camera, DNAF(), budget=1)
    assert peaks.details["raw_k"] == 0
    np.testing.assert_allclose(peaks.centres, [[data.camera().mean()]], rtol=1e-6)


def test_the_vote_keeps_the_commonest_k(camera):
    peaks = find_peaks(camera, DNAF(population=8, iterations=2, votes=15))
    tally = np.bincount(peaks.details["votes"])
    assert np.count_nonzero(tally) > 1
    assert len(peaks.centres) == tally.argmax()


@both_finders
def test_a_seed_repeats(kind, camera):
    first, again, other = (find_peaks(camera, kind(polish=False), s).centres for s in (4, 4, 5))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@both_finders
def test_an_interrupted_vote_resumes_to_the_same_peaks(kind, camera, tmp_path, monkeypatch):
    finder, score = kind(votes=2, iterations=6, polish=False), Density.score
    whole = find_peaks(camera, finder)

    def interrupted(density, points):
        if list(tmp_path.glob("*vote1")):
            raise KeyboardInterrupt
        return score(density, points)

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Density, "score", interrupted)
        find_peaks(camera, finder, checkpoint=tmp_path / "search")
    resumed = find_peaks(camera, finder, checkpoint=tmp_path / "search")
    np.testing.assert_array_equal(resumed.centres, whole.centres)
    assert resumed.to_json() == whole.to_json()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", PEAK_FINDERS)
def test_k_means_moves_the_peaks_only_on_request(name, camera):
    run = Run(name, "auto", 0)
    found = clustering.search(camera, run, Settings())
    kept = clustering.refine(found, camera, run, Settings())
    moved = clustering.refine(found, camera, run, Settings(parameters={"refine": True}))
    np.testing.assert_array_equal(kept.centres, found.centres)
    assert moved.objective < kept.objective
