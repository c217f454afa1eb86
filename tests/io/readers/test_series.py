"""Dates of one place, and their gaps."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from swarmseg import segment
from swarmseg.cli.inspect import inspect
from swarmseg.model.features import derive
from swarmseg.settings import Settings
from tests.io.products import generated as made
from tests.io.products.generated import COLUMNS, COVERS, FILL, ROWS, four_covers, same_classes
from tests.io.readers.helpers import grid, images_in, noise, open_file, read, whole, write

EVERYWHERE = COVERS >= 0


def cloudy_ndvi(seed):
    """Twelve dates, each with its own fifth of cloud."""
    rng = np.random.default_rng(seed)
    season = np.sin(np.arange(12)[:, None] * np.pi / 6 + [0, 0, 0, 2]) * [0, 0.05, 0.3, 0.3]
    ndvi = np.add(season, [-0.2, 0.75, 0.45, 0.45])[:, COVERS] + rng.normal(0, 0.03, (12, 96, 96))
    clouds = np.kron(rng.random((12, 8, 8)) < 0.2, np.ones((12, 12), bool))
    return np.where(clouds, np.nan, ndvi).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_a_pixel_is_classed_by_the_dates_that_it_has(tmp_path, seed):
    ndvi = cloudy_ndvi(seed)
    ndvi[:, :5, :5] = np.nan
    path, has_any = write(tmp_path / "a.tif", ndvi), np.isfinite(ndvi).any(axis=0)
    assert same_classes(segment(path, clusters=4, preset="none").labels, COVERS, has_any)
    pixels = read(path).pixels
    np.testing.assert_array_equal(pixels[np.isfinite(ndvi)], ndvi[np.isfinite(ndvi)])
    np.testing.assert_array_equal(read(path, tile=13).pixels, pixels)
    np.testing.assert_array_equal(read(path, gaps="drop").valid, np.isfinite(ndvi).all(axis=0))


def test_gaps_are_filled_in_a_masked_array_and_between_halves_that_never_meet():
    pixels = np.ma.masked_array(np.uint16(four_covers() * 1e4))
    pixels[:2, :40], pixels[2:, 48:] = np.ma.masked, np.ma.masked
    labels = segment(pixels, band_axis="first", clusters=4, preset="none").labels
    assert same_classes(labels, COVERS, EVERYWHERE)


def test_any_files_on_one_grid_can_be_stacked_and_inspect_says_so(tmp_path, capsys):
    covers = np.float32(four_covers())
    for number, band in zip([10, 20, 30, 100], covers, strict=True):
        write(tmp_path / f"lsat7_2000_{number}.tif", band)
    write(tmp_path / "elsewhere.tif", covers, transform=grid(left=0))
    assert inspect({"dataset": str(tmp_path)})
    assert "lsat7_2000_30.tif, lsat7_2000_100.tif. `stack=all`" in capsys.readouterr().out
    found = {name: entry.n_bands for name, entry in images_in(tmp_path, stack="all").items()}
    assert found == {"elsewhere.tif": 4, "lsat7_2000": 4}
    (tmp_path / "elsewhere.tif").unlink()
    np.testing.assert_array_equal(read(tmp_path, stack="all").pixels, covers)
    assert open_file(tmp_path, stack="all", bands=[4]).info.band_names == ["lsat7_2000_100"]


def test_products_of_several_dates_are_a_series_over_all_their_ground(tmp_path):
    made.packed(made.landsat(tmp_path), "tar", flat=True)
    for band, role in ("B3", "red"), ("B4", "nir"):
        pixels = made.stored(role, 2.75e-5, -0.2, cloudy=False)
        shifted = np.pad(pixels, [(2, 0), (0, 0)])
        path = tmp_path / "may" / f"LT05_L2SP_190028_20100504_20200913_02_T1_SR_{band}.TIF"
        write(path, shifted, transform=grid(30, top=4_000_060))
    result = segment(
        tmp_path, stack="all", bands="red,nir", clusters=4, preset="none", indices="ndvi"
    )
    assert same_classes(result.labels[2:], COVERS, ~FILL)
    assert result.model.bands.roles == ["red", "nir"] * 2
    assert any("likewise on each date" in note for note in result.notes)


@pytest.mark.parametrize("kind", ["array", "dataset", "numpy", "dask", "store"])
@pytest.mark.filterwarnings("ignore:Consolidated")
def test_an_array_of_dates_and_bands_is_a_series(tmp_path, kind):
    xarray = pytest.importorskip("xarray")
    clouds = np.array([ROWS < 40, (ROWS >= 40) & (COLUMNS < 50), COLUMNS >= 70])[:, None]
    bands = np.where(clouds, 0.9, four_covers())
    cube = xarray.DataArray(
        np.concatenate([bands, np.where(clouds, 9, 4)], axis=1),
        {
            "time": np.arange("2020-05", "2020-08", dtype="M8[M]"),
            "band": ["B02", "B03", "B04", "B08", "SCL"],
        },
        ("time", "band", "y", "x"),
    )
    image = {
        "array": cube,
        "dataset": cube.to_dataset("band"),
        "numpy": np.where(clouds, np.nan, bands),
        "dask": cube.chunk({"time": 1, "y": 50}),
        "store": tmp_path / "a.zarr",
    }[kind]
    chosen = {"bands": "B4,nir"} if kind in ("array", "store") else {}
    if kind == "store":
        cube.to_dataset("band").to_zarr(image)
        chosen["stack"] = "all"
    result = segment(image, clusters=4, preset="none", **chosen)
    labels = result.labels["labels"] if kind == "dataset" else result.labels
    assert same_classes(np.asarray(labels), COVERS, EVERYWHERE)
    assert result.centres.shape == (4, 6 if chosen else 12)


def test_one_file_can_be_read_at_another_resolution(tmp_path):
    pixels = np.float32(four_covers() * (COLUMNS > 0))
    tile = whole(open_file(write(tmp_path / "a.tif", pixels), resolution=30))
    means = pixels.reshape(4, 32, 3, 32, 3).mean(axis=(2, 4))
    np.testing.assert_allclose(tile.pixels[..., 1:], means[..., 1:], rtol=1e-6)
    assert np.flatnonzero(~tile.valid.all(axis=0)).tolist() == [0]


@pytest.mark.parametrize("name", ["a.nc", "a.zarr"])
def test_variables_that_are_bands_with_dates_are_one_series(tmp_path, name):
    xarray = pytest.importorskip("xarray")
    pixels = noise(3, 2, 20, 30, dtype=np.float32)
    cube = xarray.DataArray(pixels, {"band": ["red", "nir"]}, ("time", "band", "y", "x"))
    if name == "a.nc":
        cube.to_dataset(name="all").to_netcdf(tmp_path / "cube.nc", engine="scipy")
        assert open_file(tmp_path / "cube.nc").info.n_bands == 6  # the names are no image
        cube.to_dataset("band").to_netcdf(tmp_path / name, engine="scipy")
    else:
        cube.to_dataset("band").to_zarr(tmp_path / name, consolidated=False)
    raster = open_file(tmp_path / name)
    assert raster.info.roles == ["red", "nir"] * 3
    np.testing.assert_array_equal(whole(raster).pixels, pixels.reshape(6, 20, 30))


def two_sensors(folder):
    """Two dates, of which the first calls its near infrared `nir08`."""
    covers = np.float32(four_covers())[2:]
    dates = np.stack([covers, covers[:, ::-1]])
    for name, nir, pixels in zip(["may", "sep"], ["nir08", "nir"], dates, strict=True):
        write(folder / f"{name}.tif", pixels, attributes={"descriptions": ["red", nir]})
    return dates


@pytest.mark.parametrize("index", ["ndvi", "nir/red"])
def test_each_date_gets_an_index_of_its_own_bands(tmp_path, index):
    red, nir = two_sensors(tmp_path).swapaxes(0, 1)
    raster = open_file(tmp_path, stack="all")
    assert raster.info.bands_by_date == {"may": [0, 1], "sep": [2, 3]}
    derived = derive(raster, Settings(indices=[index], colour_space="stored"))
    assert derived.info.dates[4:] == ["may", "sep"]
    np.testing.assert_allclose(whole(derived).pixels[4:], (nir - red) / (abs(nir) + abs(red)), 1e-5)


def test_an_index_passes_over_a_date_that_lacks_its_bands_and_may_name_two_dates(tmp_path):
    two_sensors(tmp_path)
    write(tmp_path / "jan.tif", noise(2, 96, 96), attributes={"descriptions": ["red", "blue"]})
    settings = Settings(indices=["ndvi", "sep_red/may_red"], colour_space="stored")
    info = derive(open_file(tmp_path, stack="all"), settings).info
    assert info.dates[6:] == ["may", "sep", "sep"]
    assert "(may_nir08 - may_red)" in info.notes[-2]
    assert "(sep_red - may_red)" in info.notes[-1]


def test_a_stored_model_pairs_the_bands_of_its_index_as_it_did_in_the_fit(tmp_path):
    """0.2.1 fitted the stored model to these files, with one index across the two dates."""
    two_sensors(scenes := tmp_path / "scenes")
    stored = Path(__file__).parents[2] / "stored"
    result = segment(scenes, model=stored / "model-format-2-series.json")
    np.testing.assert_array_equal(result.labels, Image.open(stored / "map-format-2-series.png"))
    fitted = segment(scenes, stack="all", indices="ndvi", clusters=4, preset="none")
    fitted.model.save(tmp_path / "model.json")
    assert len(fitted.model.scaling.mean) == len(result.model.scaling.mean) + 1
    again = segment(scenes, model=tmp_path / "model.json")
    np.testing.assert_array_equal(again.labels, fitted.labels)
