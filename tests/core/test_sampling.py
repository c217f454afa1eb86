import tracemalloc

import numpy as np
import pytest
import zarr

from swarmseg.core import parallel, sampling
from swarmseg.core.errors import DamagedCacheError, EmptyImageError
from swarmseg.core.raster import Tile
from swarmseg.core.sampling import Sample, sample_pixels
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.store import copy_to_store
from tests.rasters import MemoryRaster


def coordinates(height, width):
    """Two bands that say where each pixel is."""
    return np.indices((height, width), np.int32)


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(sampling, "sample_size", lambda n_bands: 400)


def test_a_small_image_is_its_own_sample():
    pixels, valid = coordinates(20, 30), np.random.default_rng(0).random((20, 30)) < 0.7
    sample = sample_pixels(MemoryRaster(pixels, valid, side=7))
    np.testing.assert_array_equal(sample.values, pixels[:, valid])
    assert sample.n_valid == valid.sum()


@pytest.mark.parametrize("side", [7, 16, 64])
def test_the_sample_does_not_depend_on_the_tiles(small_samples, side):
    pixels = coordinates(190, 210)
    tiled, whole = (sample_pixels(MemoryRaster(pixels, side=s)) for s in (side, 1024))
    np.testing.assert_array_equal(tiled.values, whole.values)
    assert 350 < whole.values.shape[1] <= 400
    assert (tiled.low.tolist(), tiled.high.tolist()) == ([0, 0], [189, 209])


def test_a_pattern_with_the_sample_s_own_period_is_seen_whole(small_samples):
    picked = sample_pixels(MemoryRaster(coordinates(200, 200))).values
    for along in picked:
        assert np.bincount(along % 10).min() > 20


def test_an_image_that_is_mostly_nodata_still_gives_a_full_sample(small_samples):
    valid = np.zeros((600, 600), bool)
    valid[100:115, 300:315] = True
    assert sample_pixels(MemoryRaster(coordinates(600, 600), valid)).values.shape == (2, 225)


def test_tiles_with_no_valid_pixel_are_not_held_in_memory():
    class Collar(MemoryRaster):
        def read(self, window):
            pixels, valid = super().read(window)
            return Tile(pixels.copy(), valid & (window.top == 0))

    raster = Collar(np.ones((32, 64 * 48, 64), np.uint8))
    with parallel.using(2):
        sample_pixels(raster, Grid.square(64 * 48, 64, 64))  # for its imports
        tracemalloc.start()
        sample_pixels(raster, Grid.square(64 * 48, 64, 64))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * 32 * 64 * 64  # a third of its tiles


def test_one_band_is_counted_exactly(tmp_path):
    pixels = np.random.default_rng(0).integers(-300, 300, (1, 50, 50), np.int16)
    sample_pixels(MemoryRaster(pixels, side=16)).save(tmp_path / "sample.npz")
    sample = Sample.load(tmp_path / "sample.npz")
    np.testing.assert_array_equal(
        [sample.values[0], sample.counts], np.unique(pixels, return_counts=True)
    )


def test_no_valid_pixel_is_named_as_the_cause():
    with pytest.raises(EmptyImageError):
        sample_pixels(MemoryRaster(coordinates(4, 4), np.zeros((4, 4), bool)))


@pytest.mark.parametrize("tile", [(10, 10), (3, 100), (100, 4), (2, 2)])
def test_the_store_gives_back_what_parallel_writers_put_in(tmp_path, tile):
    """Square tiles, strips, columns, and so many tiles that they go in shards."""
    rng, folder = np.random.default_rng(0), tmp_path / "image.zarr"
    size = (40, 110) if tile == (2, 2) else (30, 37)
    source = MemoryRaster(rng.integers(0, 3, (2, *size)), rng.random(size) < 0.98)
    source.grid = Grid(*size, *tile)
    with parallel.using(4):
        stored, _ = copy_to_store(source, folder, 16)
    np.testing.assert_array_equal(zarr.open_array(folder / "pixels"), source.pixels)
    np.testing.assert_array_equal(zarr.open_array(folder / "valid")[0], source.valid)
    for window in (Window(5, 3, 20, 30), Window(29, 36, 1, 1), source.grid.whole):
        for read, wanted in zip(stored.read(window), source.read(window), strict=True):
            np.testing.assert_array_equal(read, wanted)
    if tile == (2, 2):
        assert (
            sum(path.is_file() for path in (folder / "pixels").rglob("*")) < len(source.grid) / 10
        )


def test_a_cut_chunk_is_not_read_as_pixels(tmp_path):
    source = MemoryRaster(coordinates(8, 8))
    stored, _ = copy_to_store(source, tmp_path / "image.zarr", 8)
    chunk = tmp_path / "image.zarr/pixels/c/0/0/0"
    chunk.write_bytes(chunk.read_bytes()[:100])
    with pytest.raises(DamagedCacheError):
        stored.read(source.grid.whole)
