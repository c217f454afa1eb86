"""NumPy, MATLAB, NetCDF and Zarr files, and arrays in memory."""

import pickle

import dask.array
import numpy as np
import pyproj
import pytest
import rasterio.shutil
import scipy.io
import xarray
import zarr
from rasterio.crs import CRS

from swarmseg.core.errors import InputError
from swarmseg.io import readers
from swarmseg.settings import Settings
from tests.io.readers.helpers import UTM, grid, images_in, noise, open_file, read, whole, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:zarr", "ignore::FutureWarning:zarr")


@pytest.mark.parametrize(
    ("shape", "band_axis", "axis"),
    [
        ((15, 15, 20), None, 2),
        ((61, 34, 10), None, 2),
        ((8, 9, 22), None, 2),
        ((20, 15, 15), None, 0),
        ((4, 30, 20), None, 0),
        ((4, 30, 20), "last", 2),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_a_cubes_band_axis_is_guessed_or_given(tmp_path, shape, band_axis, axis, order):
    cube = np.asarray(noise(*shape, dtype=">u2"), order=order)
    np.save(tmp_path / "a.npy", cube)
    scipy.io.savemat(tmp_path / "a.mat", {"cube": cube, "wavelengths": np.arange(9.0)})
    for name in "a.npy", "a.mat":
        raster = pickle.loads(pickle.dumps(open_file(tmp_path / name, band_axis=band_axis, tile=7)))
        np.testing.assert_array_equal(whole(raster).pixels, np.moveaxis(cube, axis, 0))
        assert ("band_axis" in "".join(raster.info.notes)) == (band_axis is None)


def test_a_matrix_of_bands_by_pixels_is_in_matlabs_order(tmp_path):
    matrix = np.array([[1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12]], np.uint16)
    scipy.io.savemat(tmp_path / "a.mat", {"Y": matrix, "nRow": 2, "nCol": 3})
    expected = [[[1, 3, 5], [2, 4, 6]], [[7, 9, 11], [8, 10, 12]]]
    assert read(tmp_path / "a.mat").pixels.tolist() == expected


def test_data_files_without_an_image_are_passed_over_or_explained(tmp_path):
    scipy.io.savemat(tmp_path / "truth.mat", {"groundTruth": {"Segmentation": noise(9, 9)}})
    scipy.io.savemat(tmp_path / "spectra.mat", {"M": noise(198, 4)})
    scipy.io.savemat(tmp_path / "shapeless.mat", {"Y": noise(50, 900)})
    scipy.io.savemat(tmp_path / "mask.mat", {"mask": noise(9, 9) > 50})
    np.save(tmp_path / "wavelengths.npy", np.arange(9))
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    errors = {name: entry.error for name, entry in images_in(tmp_path).items()}
    assert errors.keys() == {"mask.mat", "objects.npy", "shapeless.mat"}
    assert "nRow" in errors["shapeless.mat"]
    assert "objects" in errors["objects.npy"]
    np.testing.assert_array_equal(read(tmp_path / "mask.mat").pixels[0], noise(9, 9) > 50)


def test_a_matlab_file_in_hdf5_has_its_axes_reversed(tmp_path):
    cube = noise(12, 9, 5, dtype=np.int16)
    with rasterio.open(write(tmp_path / "b.tif", cube.T), "r+") as file:
        steps = {"NETCDF_DIM_band_DEF": "{5,4}", "NETCDF_DIM_band_VALUES": "{1,2,3,4,5}"}
        file.update_tags(NETCDF_DIM_EXTRA="{band}", **steps)  # one variable for all bands
    options = {"format": "NC4", "write_bottomup": "NO"}  # NetCDF-4 is HDF5
    rasterio.shutil.copy(tmp_path / "b.tif", tmp_path / "b.nc", "netCDF", **options)
    start = (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM").ljust(512, b"\0")
    (tmp_path / "a.mat").write_bytes(start + (tmp_path / "b.nc").read_bytes())
    np.testing.assert_array_equal(read(tmp_path / "a.mat", tile=7).pixels, cube.transpose(2, 0, 1))


def scene(n_bands=3, dtype=np.float32):
    """As rioxarray holds a raster."""
    mapping = {"crs_wkt": CRS.from_user_input(UTM).to_wkt(), "GeoTransform": "0 1 0 0 0 -1"}
    coordinates = {
        "y": ("y", 4_000_000 - 5 - 10.0 * np.arange(20), {"axis": "Y"}),
        "x": ("x", 500_000 + 5 + 10.0 * np.arange(30), {"axis": "X"}),
        "spatial_ref": ((), 0, mapping),
    }
    pixels = noise(n_bands, 20, 30, dtype=dtype)
    attributes = {"grid_mapping": "spatial_ref"}
    return xarray.DataArray(pixels, coordinates, ("band", "y", "x"), attrs=attributes)


def save(dataset, folder, container, encoding=None):
    if container == "netcdf":
        dataset.to_netcdf(path := folder / "a.nc", engine="scipy", encoding=encoding)
    else:
        dataset.to_zarr(path := folder / "a.zarr", zarr_format=container, encoding=encoding)
    return path


@pytest.mark.parametrize("container", [2, 3, "netcdf"])
@pytest.mark.parametrize("packing", [{}, {"dtype": "int16", "scale_factor": 0.5, "add_offset": 7}])
def test_what_xarray_writes_keeps_its_place_units_and_nodata(tmp_path, container, packing):
    array = scene()
    array[1, 2, 3] = np.nan
    encoding = {"data": {"_FillValue": -9999} | packing}
    raster = open_file(
        save(array.to_dataset(name="data"), tmp_path, container, encoding), gaps="drop"
    )
    pixels, valid = whole(raster)
    np.testing.assert_array_equal(valid, np.isfinite(array).all("band"))
    np.testing.assert_array_equal(raster.info.in_units(pixels)[:, valid], array.values[:, valid])
    assert raster.info.georeference.transform == list(grid()[:6])
    assert CRS.from_wkt(raster.info.georeference.crs) == UTM


@pytest.mark.parametrize("container", [2, 3, "netcdf"])
def test_variables_named_as_bands_are_one_scene_and_others_images(tmp_path, container):
    array = scene(4)
    variables = dict(zip(["B8A", "B08", "height", "B11"], array, strict=True))
    path = save(xarray.Dataset(variables), tmp_path, container)
    found = images_in(tmp_path)
    assert list(found) == [path.name, f"{path.name}#height"]
    stacked = readers.open_image(found[path.name].source, Settings())
    np.testing.assert_array_equal(whole(stacked).pixels, array[[1, 0, 3]])
    np.testing.assert_array_equal(read(f"{path}#height").pixels, array[[2]])
    assert len(images_in(tmp_path, stack=False)) == 4


@pytest.mark.parametrize("kind", ["NC", "NC4"])
def test_a_netcdf_copy_by_gdal_is_the_same_image(tmp_path, kind):
    pixels = noise(3, 8, 9, dtype=np.int16)
    rasterio.shutil.copy(
        write(tmp_path / "a.tif", pixels), tmp_path / "a.nc", "netCDF", format=kind
    )
    (tmp_path / "a.nc").rename(path := tmp_path / 'it\'s "a":b.nc')
    np.testing.assert_array_equal(read(path).pixels, pixels)


def test_an_array_that_is_given_by_its_own_path_keeps_its_groups_coordinates(tmp_path):
    path = save(scene().to_dataset(name="data"), tmp_path, 3)
    assert open_file(path / "data").info.georeference.transform == list(grid()[:6])


def test_a_netcdf_variable_without_coordinates_is_read_as_stored(tmp_path):
    pixels = noise(8, 9, 3, dtype=np.int16)
    variables = {"grey": (("y", "x"), pixels[..., 0]), "cube": (("y", "x", "band"), pixels)}
    variables["odd"] = ("row", "column", "wavelength"), pixels
    path = save(xarray.Dataset(variables), tmp_path, "netcdf")
    np.testing.assert_array_equal(read(f"{path}#grey").pixels[0], pixels[..., 0])
    np.testing.assert_array_equal(read(f"{path}#cube").pixels, pixels.transpose(2, 0, 1))
    assert "last two axes" in images_in(tmp_path)["a.nc#odd"].error


@pytest.mark.parametrize("container", [3, "netcdf"])
def test_longitudes_and_latitudes_without_a_crs_are_taken_as_wgs_84(tmp_path, container):
    north, east = {"units": "degrees_north"}, {"units": "degrees_east"}
    places = {"lat": ("lat", [41.0, 40.0], north), "lon": ("lon", [7.0, 8.0, 9.0], east)}
    dataset = xarray.Dataset({"height": (("lat", "lon"), np.ones((2, 3)))}, places)
    info = open_file(save(dataset, tmp_path, container)).info
    assert CRS.from_wkt(info.georeference.crs) == "EPSG:4326"
    assert info.georeference.transform == [1, 0, 6.5, 0, -1, 41.5]
    assert "WGS 84" in info.notes[0]


def test_named_axes_are_followed_in_any_order(tmp_path):
    array = scene(2).assign_coords(band=["red", "nir"]).expand_dims(time=2).copy()
    array[1] += 1
    path = save(array.transpose("x", "band", "time", "y").to_dataset(name="data"), tmp_path, 2)
    assert list(images_in(tmp_path)) == ["a.zarr#1", "a.zarr#2"]
    np.testing.assert_array_equal(read(f"{path}#2", bands="nir").pixels, array[1, 1:])


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_is_read_at_full_resolution(tmp_path, version):
    pixels = noise(2, 1, 16, 18)
    axes = [{"name": "stain", "type": "channel"}, *({"name": name} for name in "zyx")]
    ome = {
        "multiscales": [{"axes": axes, "datasets": [{"path": "full"}, {"path": "half"}]}],
        "omero": {"channels": [{"label": "DAPI"}, {"label": "GFP"}]},
    }
    attributes = ome if version == 2 else {"ome": ome}
    group = zarr.create_group(tmp_path / "a.zarr", zarr_format=version, attributes=attributes)
    group.create_array("full", data=pixels)
    group.create_array("half", data=pixels[..., ::2, ::2])
    raster = open_file(tmp_path / "a.zarr")
    np.testing.assert_array_equal(whole(raster).pixels, pixels[:, 0])
    assert raster.info.band_names == ["DAPI", "GFP"]


@pytest.mark.parametrize(("chunk", "in_place"), [((300, 300), True), ((1, 1500), False)])
def test_a_zarr_array_with_suitable_chunks_is_read_in_place(tmp_path, chunk, in_place):
    zarr.create_array(tmp_path / "a.zarr", shape=(4, 1500, 1500), chunks=(1, *chunk), dtype="u2")
    raster = open_file(tmp_path / "a.zarr")
    assert raster.in_place == images_in(tmp_path)["a.zarr"].in_place == in_place
    assert raster.grid.tile_height % chunk[0] == raster.grid.tile_width % chunk[1] == 0


def test_the_fill_value_of_a_plain_zarr_array_is_data(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=np.eye(4, dtype="u1"), zarr_format=2)
    assert read(tmp_path / "a.zarr").valid.all()


@pytest.mark.parametrize("wrap", [np.asarray, dask.array.from_array, zarr.array, xarray.DataArray])
def test_an_array_of_any_library_is_read_bands_last(wrap):
    array = noise(4, 30, 20, dtype=np.float16)
    raster = readers.ArrayRaster(wrap(array), Settings(bands=[9, 2], nodata=5, tile=7, gaps="drop"))
    pixels, valid = whole(raster)
    np.testing.assert_array_equal(pixels, array.transpose(2, 0, 1)[[8, 1]])
    np.testing.assert_array_equal(valid, (array[..., [8, 1]] != 5).all(axis=2))


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((0, 4)), np.full((2, 2), "a")])
def test_an_array_that_is_no_image_is_refused(array):
    with pytest.raises(InputError):
        readers.ArrayRaster(array, Settings())


@pytest.mark.parametrize(
    "limits", [{"valid_range": [10, 150]}, {"valid_min": 10, "valid_max": 150}]
)
def test_a_cf_store_has_its_valid_range_and_a_grid_mapping_without_wkt(tmp_path, limits):
    pixels, crs = noise(8, 9, dtype=np.int16), pyproj.CRS("EPSG:32633")
    mapping = {key: value for key, value in crs.to_cf().items() if key != "crs_wkt"}
    variable = ("y", "x"), pixels, limits | {"grid_mapping": "crs"}
    places = {"y": 4e6 - 10 * np.arange(8), "x": 5e5 + 10 * np.arange(9)}
    store = xarray.Dataset({"height": variable, "crs": ((), 0, mapping)}, places)
    store.to_zarr(tmp_path / "a.zarr", consolidated=False)
    np.testing.assert_array_equal(read(tmp_path / "a.zarr").valid, (pixels >= 10) & (pixels <= 150))
    assert pyproj.CRS(open_file(tmp_path / "a.zarr").info.georeference.crs).to_epsg() == 32633
