import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import pdist
from skimage.color import rgb2hsv, rgb2lab

from swarmseg import segment
from swarmseg.core.errors import InputError
from swarmseg.model.colours import class_colours
from swarmseg.model.display import display_bands, display_colours
from tests.rasters import MemoryRaster

pytestmark = pytest.mark.filterwarnings("error")


def info_of(n_bands, dtype="uint8", **fields):
    return MemoryRaster(np.zeros((n_bands, 1, 1), dtype), **fields).info


def colours_of(centres, info):
    centres = np.array(centres, float)
    return class_colours(centres, info, centres.min(axis=0), centres.max(axis=0))


def as_array(colours):
    return np.array([[int(colour[at : at + 2], 16) for at in (1, 3, 5)] for colour in colours])


def test_the_classes_of_a_picture_keep_its_colours():
    assert colours_of([[20, 40, 160], [200, 30, 30]], info_of(3)) == ["#1428a0", "#c81e1e"]
    assert colours_of([[50], [200]], info_of(1)) == ["#323232", "#c8c8c8"]


def test_other_images_are_stretched_in_their_red_green_and_blue_bands():
    info = info_of(4, "uint16", rgb=[2, 1, 0])
    low, high = np.full(4, 1000), np.array([2000, 2000, 3000, 9000])
    shown = display_colours(np.array([[1200], [2500], [1800], [0]]), info, low, high)
    assert shown.tolist() == [[round(255 * 0.4**0.65), 255, round(255 * 0.2**0.65)]]


def test_roles_and_the_setting_choose_the_bands_shown():
    info = info_of(4, "uint16", rgb=None, roles=["green", "red", "nir", "swir1"])
    assert display_bands(info) == [3, 2, 1]
    assert display_bands(info, ["nir", "2", "green"]) == [2, 1, 0]
    assert display_bands(info, ["NIR"]) == [2, 2, 2]
    with pytest.raises(InputError, match="show_bands"):
        display_bands(info, ["blue"])


@pytest.mark.parametrize(("k", "apart"), [(8, 29), (16, 20), (48, 12)])
def test_a_scene_of_greys_gets_distinct_colours_and_neither_white_nor_black(k, apart):
    colours = colours_of(np.outer(np.arange(k), np.ones(7)), info_of(7, "float32"))
    lab = rgb2lab(as_array(colours) / 255)
    assert pdist(lab).min() > apart
    assert 20 < lab[:, 0].min() < lab[:, 0].max() < 90


def test_dark_water_is_blue_and_dark_forest_is_green():
    info = info_of(4, "uint16", rgb=[2, 1, 0], roles=["blue", "green", "red", "nir"])
    centres = [[320, 400, 250, 100], [300, 450, 300, 2700], [1500, 1800, 2200, 2500]]
    assert as_array(colours_of(centres, info))[:2].argmax(axis=1).tolist() == [2, 1]


@pytest.mark.parametrize("n_bands", [1, 3])
@pytest.mark.parametrize("k", [8, 32])
def test_classes_that_look_alike_are_moved_apart_but_not_far(n_bands, k):
    levels = np.linspace(0, 255, k)
    colours = as_array(colours_of(np.outer(levels, np.ones(n_bands)), info_of(n_bands, "float32")))
    assert pdist(rgb2lab(colours / 255)).min() > 5  # twice the least difference that can be seen
    assert np.abs(colours.mean(axis=1) - levels).max() < 255 / 6


def test_a_thousand_identical_centres_all_get_colours_of_their_own():
    assert len(set(colours_of(np.full((1024, 3), 90), info_of(3)))) == 1024


def test_flat_bands_and_missing_values_are_shown_in_grey():
    values, limits = np.array([[[5.0, np.nan]]]), np.array([5.0])
    shown = display_colours(values, info_of(1, "float32"), limits, limits)
    np.testing.assert_array_equal(shown, np.full((1, 2, 3), 128))


def test_any_number_of_bands_has_three_to_show():
    for n_bands in range(1, 300):
        bands = display_bands(info_of(n_bands, "int16", rgb=None))
        assert len(set(bands)) == min(n_bands, 3) and max(bands) < n_bands


def hue_names(colours):
    """Return "green", "blue" or "" for each colour, by its hue in HSV."""
    hue, saturation, _ = rgb2hsv(as_array(colours) / 255).T
    kinds = np.array(["", "green", "blue", ""])[np.digitize(360 * hue, [62, 172, 255])]
    return np.where(saturation > 0.1, kinds, "")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_bands", [4, 5])
def test_water_is_blue_and_plants_are_green_and_nothing_else_is(seed, n_bands):
    spectra = {
        "blue": [[320, 400, 250, 100, 50], [900, 1400, 1600, 900, 200]],  # clear and muddy
        "green": [[300, 450, 300, 2700, 1300], [900, 1000, 700, 4200, 2200]],  # forest, hazy lawn
        # A bluish roof, soil and snow.
        "": [[1900, 1600, 1300, 1500, 1700], [900, 1200, 1500, 2000, 2900], [8e3] * 4 + [600]],
    }
    covers = [(kind, each) for kind, several in spectra.items() for each in several] * 3
    light = np.random.default_rng(seed).uniform(0.8, 1.2, (len(covers), 1))
    roles = ["blue", "green", "red", "nir", "swir1"][:n_bands]
    info = info_of(n_bands, "uint16", rgb=[2, 1, 0], roles=roles)
    colours = colours_of(light * [each[:n_bands] for _, each in covers], info)
    assert hue_names(colours).tolist() == [kind for kind, _ in covers]
    assert pdist(rgb2lab(as_array(colours) / 255)).min() > 12


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_real_flood_is_blue_and_a_real_forest_is_green(shared_data):
    folder = shared_data / "landcover"
    flood = segment(folder / "spain-flood-sentinel2" / "image.tif")
    is_blue = np.append(False, hue_names(flood.model.colours) == "blue")[flood.labels]
    truth = np.array(Image.open(folder / "spain-flood-sentinel2" / "truth.tif"))
    dry, flooded = sorted(is_blue[truth == label].mean() for label in (1, 2))
    assert dry < 0.15 and flooded > 0.75
    forest = segment(folder / "gewata-landsat7" / "image.tif")
    assert {*hue_names(forest.model.colours)} == {"green"}


def test_the_parts_of_a_split_grey_class_get_colours_of_their_own():
    levels = np.random.default_rng(0).choice([20, 40, 124, 220], (40, 40)).astype(np.uint8)
    classes = segment(levels, clusters=3, legend={1: {"split": 2}}).classes
    colours = [each["colour"] for each in classes]
    assert pdist(rgb2lab(as_array(colours) / 255)).min() > 14
