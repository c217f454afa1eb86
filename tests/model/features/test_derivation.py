import pickle

import numpy as np
import pytest
from scipy import ndimage
from skimage.color import rgb2lab

from swarmseg.core.errors import InputError, SettingsError
from swarmseg.core.sampling import sample_pixels
from swarmseg.core.slices import with_margin
from swarmseg.core.tiles import Grid
from swarmseg.model.features import derive
from swarmseg.model.preparation import prepare
from swarmseg.model.training import sample_features
from swarmseg.settings import Settings, check_settings
from tests.rasters import MemoryRaster

RNG = np.random.default_rng(0)
COLOURS = RNG.integers(0, 256, (3, 20, 23), np.uint8)
SCENE = RNG.integers(1, 4000, (4, 20, 23), np.uint16)
EVERYTHING = {"colour_space": "lab", "indices": "1/2", "neighbourhood": 2, "neighbourhood_size": 5}


def derived_values(raster, **settings):
    derived = derive(raster, Settings(**settings))
    return derived.info.in_units(derived.read(derived.grid.whole).pixels)


def difference(first, second):
    return (first.astype(float) - second) / (first.astype(float) + second)


def test_with_nothing_to_derive_the_raster_is_the_same_object():
    scene = MemoryRaster(SCENE)
    assert derive(scene, Settings()) is derive(scene, Settings(colour_space="auto")) is scene


def test_cielab_takes_the_places_of_the_colours_among_other_bands():
    raster = MemoryRaster(np.concatenate([COLOURS[::-1], COLOURS[:1]]), rgb=[2, 1, 0])
    assert derive(raster, Settings(colour_space="lab")).info.band_names == ["b", "a", "L", "band_4"]
    expected = np.concatenate([rgb2lab(COLOURS, channel_axis=0)[::-1], COLOURS[:1]])
    np.testing.assert_allclose(derived_values(raster, colour_space="lab"), expected, atol=0.03)


def test_a_grey_picture_becomes_lightness():
    expected = rgb2lab(COLOURS[[0, 0, 0]], channel_axis=0)[:1]
    ours = derived_values(MemoryRaster(COLOURS[:1]), colour_space="auto")
    np.testing.assert_allclose(ours, expected, atol=0.01)


@pytest.mark.parametrize("levels", [np.arange(256), np.linspace(0, 1e30, 256, dtype=np.float32)])
def test_lightness_keeps_levels_apart_far_below_and_beyond_white(levels):
    lightness = derived_values(MemoryRaster(levels[None, None]), colour_space="lab")
    assert (np.diff(lightness) > 0).all()


def test_cielab_is_refused_where_the_colours_are_not_known():
    with pytest.raises(InputError, match="needs red, green and blue"):
        derive(MemoryRaster(SCENE), Settings(colour_space="lab"))


@pytest.mark.parametrize("index", ["B5/B4", "b05/b04", "SR_B5/SR_B4"])
def test_an_index_takes_any_spelling_of_a_band(index):
    raster = MemoryRaster(SCENE, band_names=["B2", "B3", "B4", "B5"])
    found = derived_values(raster, indices=index)[-1]
    np.testing.assert_allclose(found, difference(SCENE[3], SCENE[2]), atol=1e-6)


@pytest.mark.parametrize(
    ("info", "nir", "red"),
    [
        ({"roles": ["blue", "green", "red", "nir"]}, 3, 2),
        ({"roles": ["nir08", "red", "swir1", "swir2"]}, 0, 1),
        ({"rgb": [0, 1, 2]}, 3, 0),
    ],
)
def test_ndvi_finds_its_bands_and_says_which(info, nir, red):
    raster = MemoryRaster(SCENE, **info)
    expected = np.concatenate([SCENE, [difference(SCENE[nir], SCENE[red])]])
    np.testing.assert_allclose(derived_values(raster, indices="NDVI"), expected, atol=1e-6)
    names = raster.info.band_names
    assert (
        f"({names[nir]} - {names[red]})" in derive(raster, Settings(indices="ndvi")).info.notes[0]
    )


@pytest.mark.parametrize(
    "info",
    [
        {},
        {"band_names": ["B2", "B3", "B4", "B5"]},  # Landsat 5 or 8
        {"band_names": ["B02", "B03", "B04", "B11"], "rgb": [2, 1, 0]},
    ],
)
def test_ndvi_is_refused_where_a_band_would_be_a_guess(info):
    with pytest.raises(InputError, match="NDVI needs the nir band"):
        derive(MemoryRaster(SCENE, **info), Settings(indices="ndvi"))


def test_a_pair_counts_bands_as_the_file_does_and_uses_their_units():
    described = {"band_names": list("wxyz"), "band_numbers": [2, 3, 4, 8]}
    raster = MemoryRaster(SCENE, **described, gain=[1, 1, 2, 3], offset=[0, 0, 5, 7])
    ours = derived_values(raster, indices="8/4, Z/y")
    expected = difference(SCENE[3] * 3 + 7, SCENE[2] * 2 + 5)
    np.testing.assert_allclose(ours[4:], [expected, expected], atol=1e-6)
    with pytest.raises(InputError, match="needs band 1"):
        derive(raster, Settings(indices="1/2"))


def test_an_index_stays_in_range_at_zero_and_negative_reflectance():
    raster = MemoryRaster(np.float32([[[0, 0.5, 0.1]], [[0, -0.5, -0.0999]]]))
    np.testing.assert_allclose(derived_values(raster, indices="1/2")[2], [[0, 1, 1]])


def test_an_index_comes_from_the_colours_even_where_they_become_cielab():
    ours = derived_values(MemoryRaster(COLOURS | 1), indices="2/1", colour_space="lab")
    np.testing.assert_allclose(ours[:3], rgb2lab(COLOURS | 1, channel_axis=0), atol=0.03)
    np.testing.assert_allclose(ours[3], difference(COLOURS[1] | 1, COLOURS[0] | 1), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "peer"), [("mean", ndimage.uniform_filter), ("median", ndimage.median_filter)]
)
def test_the_neighbourhood_blend_prefers_the_centre_that_the_spatial_objective_does(name, peer):
    grey, centres = COLOURS[0].astype(float), np.array([70.3, 125.1, 190.7])[:, None, None]
    objective = (grey - centres) ** 2 + 3 * (peer(grey, 3) - centres) ** 2
    blend = derived_values(MemoryRaster(COLOURS[:1]), neighbourhood=3, neighbourhood_filter=name)
    ours, expected = abs(blend - centres).argmin(axis=0), objective.argmin(axis=0)
    np.testing.assert_array_equal(ours[1:-1, 1:-1], expected[1:-1, 1:-1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("denoise", ["none", "median", "edge-preserving"])
@pytest.mark.parametrize("side", [7, 16])
def test_features_follow_neither_the_tile_size_nor_what_invalid_pixels_hold(denoise, side):
    valid = np.random.default_rng(1).random(COLOURS.shape[1:]) > 0.2
    settings, results = Settings(denoise=denoise, denoise_size=5, **EVERYTHING), []
    for filler, tile_side in [(0, 64), (np.nan, side), (-np.inf, side), (-3e38, side)]:
        pixels = np.where(valid, COLOURS / 255, filler).astype(np.float32)
        derived = pickle.loads(pickle.dumps(derive(MemoryRaster(pixels, valid), settings)))
        whole = np.empty((4, *valid.shape), derived.info.dtype)
        for window in Grid.square(*valid.shape, tile_side):
            tile = derived.read(window)
            whole[:, *window.slices] = tile.pixels
            assert tile.pixels.dtype == whole.dtype
            np.testing.assert_array_equal(tile.valid, valid[window.slices])
        results.append(whole[:, valid])
    assert all(np.array_equal(results[0], other) for other in results[1:])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"majority": "4"}, "try 5"),
        ({"denoise_size": 17}, "denoise_size"),
        ({"indices": "ndiv"}, "one of ndvi"),
        ({"indices": "4/4"}, "two different bands"),
        ({"merge": "nan"}, "merge"),
        ({"neighbourhood": "inf"}, "neighbourhood"),
    ],
)
def test_bad_settings_are_refused(given, message):
    with pytest.raises(SettingsError, match=message):
        check_settings(given)


@pytest.mark.parametrize("settings", [{"indices": "1/2"}, {"colour_space": "lab"}])
def test_pointwise_features_of_the_sample_are_those_of_a_pass_over_the_image(settings):
    raster, settings = MemoryRaster(COLOURS), Settings(**settings)
    prepared = prepare(raster, sample_pixels(raster), settings)
    expected = sample_features(raster, derive(raster, settings))
    np.testing.assert_array_equal(prepared.sample.values, expected.values)


def test_a_tile_that_is_filtered_in_parts_has_the_same_values(monkeypatch):
    whole, raster = derived_values(MemoryRaster(COLOURS), **EVERYTHING), MemoryRaster(COLOURS)
    raster.random_access = True
    monkeypatch.setattr("swarmseg.core.slices._VALUES_IN_A_PART", 500)
    assert len(list(with_margin(raster, raster.grid.whole, 1))) == 3
    np.testing.assert_array_equal(derived_values(raster, **EVERYTHING), whole)
