"""xarray objects as rioxarray and netCDF files make them."""

import numpy as np
import pytest
from rasterio.crs import CRS

from swarmseg.api.containers import Container
from swarmseg.settings import Settings
from tests.io.products.generated import four_covers
from tests.io.readers.helpers import UTM, grid, whole

xarray = pytest.importorskip("xarray")
WKT = CRS.from_string(UTM).to_wkt()


def opened(pixels, mapping="spatial_ref", **attributes):
    centres = np.arange(96) * 10 + 5
    coordinates = {"band": np.arange(len(pixels)) + 1, "y": 4e6 - centres, "x": 5e5 + centres}
    coordinates[mapping] = xarray.Variable((), 0, {"crs_wkt": WKT})
    array = xarray.DataArray(pixels, coordinates, ("band", "y", "x"), attrs=attributes)
    array.encoding["grid_mapping"] = mapping
    return array


@pytest.mark.parametrize("numbers", [[4, 3, 2, 1], [3, 4]])
def test_names_and_scales_follow_the_band_coordinate(numbers):
    names = "blue", "green", "red", "nir"
    array = opened(four_covers(), long_name=names, scales=(1, 2, 3, 4)).sel(band=numbers)
    info = Container(array, Settings()).raster.info
    assert (info.roles, info.gain) == ([names[number - 1] for number in numbers], numbers)


def test_a_dataset_of_one_band_arrays_is_their_stack():
    bands = {name: opened(band[None]) for name, band in zip("abcd", four_covers(), strict=True)}
    raster = Container(xarray.Dataset(bands), Settings()).raster
    np.testing.assert_array_equal(whole(raster).pixels, four_covers())
    assert raster.info.georeference.transform == list(grid()[:6])


@pytest.mark.parametrize("as_variable", [False, True])
def test_a_grid_mapping_of_any_name_is_kept(as_variable):
    image = opened(four_covers(), mapping="crs")
    if as_variable:
        image = image.to_dataset(name="reflectance").reset_coords("crs")
    container = Container(image, Settings())
    labels = container.wrap(np.ones((96, 96), np.uint8))
    labels = labels["labels"] if as_variable else labels
    assert labels[labels.encoding["grid_mapping"]].attrs["crs_wkt"] == WKT
    assert container.raster.info.georeference.crs_name == UTM


def test_missing_values_and_bad_bands_are_left_out():
    pixels = four_covers()
    pixels[0, 3, 4] = 0.5
    array = opened(pixels, missing_value=0.5).assign_coords(good_wavelengths=("band", [1, 0, 1, 1]))
    raster = Container(array, Settings(gaps="drop")).raster
    assert raster.info.band_numbers == [1, 3, 4]
    assert np.argwhere(~whole(raster).valid).tolist() == [[3, 4]]
