"""Images of many bands, whose samples and tiles are the largest that a job holds."""

import tracemalloc

import numpy as np
import pytest

from swarmseg import segment
from swarmseg.io.store import copy_to_store
from tests.rasters import MemoryRaster


def cube(n_bands=128, side=128):
    rng = np.random.default_rng(0)
    covers = np.arange(side)[:, None].repeat(side, axis=1) * 4 // side
    spectra = rng.integers(1000, 5000, (n_bands, 4))
    return (spectra[:, covers] + rng.integers(-200, 200, (n_bands, side, side))).astype(np.uint16)


def test_centres_are_the_means_of_their_classes():
    pixels = cube(20, 40)
    result = segment(pixels, clusters=4, band_axis="first")
    means = [pixels[:, result.labels == number].mean(axis=1) for number in range(1, 5)]
    np.testing.assert_allclose(result.centres, means, rtol=1e-12)


def test_a_fit_does_not_hold_its_sample_twice_in_float64():
    pixels = cube(side=256)
    segment(pixels[:, :32], clusters=4, band_axis="first")  # for its imports and kernels
    tracemalloc.start()
    segment(pixels, clusters=4, band_axis="first", tile=64)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 8 * pixels.size


@pytest.mark.parametrize(("dtype", "side"), [("u1", 512), ("u2", 512), ("f4", 256)])
def test_wider_numbers_get_smaller_tiles(tmp_path, dtype, side):
    stored, _ = copy_to_store(MemoryRaster(np.ones((31, 8, 600), dtype)), tmp_path / "store", None)
    assert stored.grid.tile_width == side
