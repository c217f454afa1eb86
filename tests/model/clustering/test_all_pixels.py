"""`fitness=exact`. The points are a poor sample, so only reading the raster gives these answers."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from swarmseg.core import parallel
from swarmseg.core.run import Run
from swarmseg.model.clustering import Points, all_pixels, search
from swarmseg.optimisers import loop
from swarmseg.settings import Settings
from tests.fitting import blobs, fit, mean_error
from tests.rasters import MemoryRaster


class CountingRaster(MemoryRaster):
    reads, dies_after = 0, np.inf

    def read(self, window):
        self.reads += 1
        if self.reads > self.dies_after:
            raise KeyboardInterrupt
        return super().read(window)


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(all_pixels, "_VALUES_KEPT_IN_MEMORY", 0)
    monkeypatch.setattr(all_pixels, "default_side", lambda n_bands: 32)


def scene(side=1024):
    """A raster of four windows, of which one is all invalid, and its valid values."""
    stored = blobs(4, n=50 * 60, noise=25).reshape(3, 50, 60).astype(np.int16)
    valid = np.ones((50, 60), bool)
    valid[:32, :40] = False
    raster = CountingRaster(stored, valid, side, gain=[2.0, 1.0, 0.5], offset=[0.0, 9.0, 0.0])
    return raster, raster.info.in_units(stored)[:, valid]


def fit_exactly(raster, values, method, **given):
    return fit(values[:, :90], 4, method, rasters=[raster], fitness="exact", **given)


@pytest.mark.parametrize("method", ["pso", "memetic", "kmeanspp"])
def test_candidates_are_scored_and_refined_on_every_pixel(method):
    raster, values = scene()
    found, final = fit_exactly(raster, values, method, iterations=3)
    assert found.trace[-1][1] == pytest.approx(mean_error(values, found.centres), rel=1e-6)
    assert final.objective == pytest.approx(mean_error(values, final.centres), rel=1e-6)
    labels = cdist(values.T, final.centres).argmin(axis=1)
    means = [values[:, labels == label].mean(axis=1) for label in range(4)]
    np.testing.assert_allclose(final.centres, means, atol=1e-3)


@pytest.mark.parametrize("m", [2, 1.6])
def test_fcm_converges_on_every_pixel(m):
    raster, values = scene()
    with parallel.using(1):
        centres = fit_exactly(raster, values, "fcm", fuzziness=m)[1].centres
    shares = cdist(centres, values.T) ** (-2 / (m - 1))
    pulls = (shares / shares.sum(axis=0)) ** m
    np.testing.assert_allclose(centres, pulls @ values.T / pulls.sum(axis=1)[:, None], atol=1e-3)


def test_a_whole_population_takes_one_pass():
    raster, values = scene()
    settings = Settings(fitness="exact", parameters={"population": 30, "iterations": 7})
    with parallel.using(1):
        found = search(Points(values), Run("pso", 4, 0), settings, [raster])
    assert (found.evaluations, raster.reads) == (8 * 30, 8 * 4)


def test_neither_tiles_nor_threads_nor_keeping_the_pixels_changes_a_bit(monkeypatch):
    outcomes = set()
    for side, threads, kept in [(7, 1, 0), (16, 2, 0), (64, 2, 10**6)]:
        monkeypatch.setattr(all_pixels, "_VALUES_KEPT_IN_MEMORY", kept)
        with parallel.using(threads):
            found, final = fit_exactly(*scene(side), "gwo", iterations=4)
        outcomes.add((str(found.trace), final.centres.tobytes(), final.objective))
    assert len(outcomes) == 1


@pytest.mark.parametrize(("method", "given"), [("pso", {}), ("memetic", {"patience": 9})])
def test_a_killed_search_resumes_to_the_same_result(method, given, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
    options = {"iterations": 12, "checkpoint": tmp_path / "search", **given}
    (whole, values), killed, resumed = scene(), scene()[0], scene()[0]
    with parallel.using(1):
        expected = fit_exactly(whole, values, method, **options)[0]
        killed.dies_after = 4 * 9
        with pytest.raises(KeyboardInterrupt):
            fit_exactly(killed, values, method, **options)
        found = fit_exactly(resumed, values, method, **options)[0]
    assert (found.trace, found.centres.tolist()) == (expected.trace, expected.centres.tolist())
    assert resumed.reads <= whole.reads - killed.dies_after + 4 * 3
    assert not list(tmp_path.iterdir())
