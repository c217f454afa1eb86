"""Fill, bands and colour tables that are not the ground, in any file or array."""

import numpy as np
import pytest
from PIL import Image

from swarmseg import segment
from swarmseg.core.errors import EmptyImageError
from swarmseg.io import readers
from swarmseg.settings import Settings
from tests.io.products.generated import COLUMNS, COVERS, ROWS, four_covers, same_classes
from tests.io.readers.helpers import grid, images_in, noise, open_file, read, whole, write

LAKE = (ROWS // 12 == 3) & (COLUMNS // 12 == 3)
SPECK = (ROWS == 50) & (COLUMNS == 7)


@pytest.mark.parametrize(
    ("dtype", "fill", "where"),
    [
        (np.float32, -9999, ROWS + COLUMNS < 30),
        (np.float32, 9.96921e36, SPECK),
        (np.float64, 9.96921e36, SPECK),
        (np.float64, -1e30, LAKE),
        (np.int16, -32768, LAKE),
        (np.int16, -999, SPECK),
        (np.uint32, 2**32 - 1, LAKE),
        (np.float32, 9999, SPECK),
        (np.uint16, 0, LAKE),
    ],
)
def test_untagged_fill_is_nodata_wherever_it_lies(tmp_path, dtype, fill, where):
    pixels = np.where(where, fill, four_covers() * 1e4).astype(dtype)
    path = write(tmp_path / "a.tif", pixels)
    for raster in open_file(path, tile=7), readers.ArrayRaster(pixels, Settings(band_axis="first")):
        np.testing.assert_array_equal(whole(raster).valid, ~where)
        assert any(f"{fill:g}" in note and "keep_fill" in note for note in raster.info.notes)
    assert read(path, keep_fill=True).valid.all()
    assert read(path, nodata="none").valid.all()


def test_fill_that_the_first_look_misses_is_nodata_too(tmp_path):
    pixels = noise(2, 1500, 1500, dtype=np.float32) + 500
    pixels[1, 3, 1400], pixels[0, 0, 9], pixels[:, 1499, 700] = -9999, np.nan, 0
    path = write(tmp_path / "a.tif", pixels, tiled=True)
    assert np.argwhere(~read(path, gaps="drop").valid).tolist() == [[0, 9], [3, 1400], [1499, 700]]
    completed = read(path)
    assert np.argwhere(~completed.valid).tolist() == [[1499, 700]]
    assert (completed.pixels[:, completed.valid] > 500).all()
    pixels = noise(2, 1500, 1500).astype(np.uint16) + 500
    pixels[:, 3, 1400] = pixels[0, 5, 5] = 65535
    valid = read(write(tmp_path / "b.tif", pixels, tiled=True), fill="extremes").valid
    assert np.argwhere(~valid).tolist() == [[3, 1400]]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_bands", [1, 4])
def test_a_customary_value_among_its_like_is_data(tmp_path, seed, n_bands):
    jitter = np.random.default_rng(seed).normal(0, 2 + 4 * seed, (n_bands, 96, 96)).round()
    depths = np.where(LAKE, -9999, COVERS * 1000) + jitter
    shadows = (np.where(LAKE, -5, 300 + COVERS * 1000) + jitter).clip(min=0)
    for pixels, value in (depths.astype(np.int16), -9999), (shadows.astype(np.uint16), 0):
        pixels[:, 40, 40] = value
        assert read(write(tmp_path / "a.tif", pixels)).valid.all()


def test_a_few_saturated_pixels_are_data(tmp_path):
    assert read(
        write(tmp_path / "a.tif", np.uint16(np.where(SPECK, 65535, COVERS + 9)))
    ).valid.all()


@pytest.mark.parametrize("empty", [np.nan, 0, -9999])
def test_a_band_without_data_is_left_out(tmp_path, empty):
    path = write(tmp_path / "a.tif", np.insert(four_covers(), 1, empty, axis=0))
    raster = open_file(path)
    assert raster.info.band_numbers == [1, 3, 4, 5]
    assert whole(raster).valid.all()
    if empty:
        with pytest.raises(EmptyImageError, match="no data in band_2"):
            open_file(path, bands="all")


def test_a_band_with_one_small_spot_is_not_empty(tmp_path):
    pixels = noise(3, 1300, 1300)
    pixels[1:], pixels[1, 1299, 3] = 0, 80
    path = write(tmp_path / "a.tif", pixels, tiled=True, photometric="minisblack")
    assert open_file(path).info.band_numbers == [1, 2]


def test_bands_marked_as_bad_are_left_out_and_wavelengths_give_roles(tmp_path):
    pixels = np.insert(four_covers(), [2, 4], noise(96, 96), axis=0).astype(np.float32)
    path = write(tmp_path / "cube.img", pixels, driver="ENVI")
    with path.with_suffix(".hdr").open("a") as header:
        header.write("bbl = {\n 1, 1, 0,\n 1.0, 1, 0.0}\nwavelength = {480,560,650,660,850,1400}\n")
    info = open_file(path).info
    assert (info.band_numbers, info.roles) == ([1, 2, 4, 5], ["blue", "green", "red", "nir"])
    result = segment(path, clusters=4, preset="none", indices="5/4")
    assert same_classes(result.labels, COVERS, COVERS >= 0)
    assert any("(band_5 - band_4)" in note or "(850" in note for note in result.notes)


def test_quality_layers_mask_beside_any_bands(tmp_path):
    layers = [noise(96, 96), noise(96, 96), np.where(LAKE, 9, 4), 0 * COVERS]
    names = {"descriptions": ["a", "b", "c", "d", "AOT", "WVP", "SCL", "QA60"]}
    path = write(tmp_path / "a.tif", np.uint16([*four_covers() * 1e4, *layers]), attributes=names)
    assert open_file(path).info.band_names == list("abcd")
    np.testing.assert_array_equal(read(path).valid, ~LAKE)
    assert read(path, mask_clouds=False).valid.all()
    assert read(path, bands="all").valid.all()


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.tif", "a.img"])
def test_a_display_table_is_not_the_colour_of_intensities(tmp_path, name):
    from matplotlib import colormaps

    table, values = colormaps["jet"](np.arange(256), bytes=True), np.uint8(ROWS + COLUMNS)
    if name in ("a.png", "a.gif"):
        picture = Image.fromarray(values)
        picture.putpalette(table[:, :3].tobytes())
        picture.save(tmp_path / name, optimize=False)
    else:
        driver = {"a.tif": "GTiff", "a.img": "HFA"}[name]
        write(tmp_path / name, values, colormap=dict(enumerate(table.tolist())), driver=driver)
    np.testing.assert_array_equal(read(tmp_path).pixels, [values])
    colours = np.moveaxis(table[values, :3], 2, 0)
    np.testing.assert_array_equal(read(tmp_path, palette="colours").pixels, colours)


def test_the_pieces_of_an_export_name_their_whole(tmp_path):
    pieces = ["x-0000000000-0000000000", "x-0000000000-0000000096", "IMG_R1C2_PSH", "x_2020_01"]
    for name in pieces:
        write(tmp_path / "site" / f"{name}.tif", noise(8, 8), transform=grid())
    found = images_in(tmp_path)
    wholes = [found[f"site/{name}.tif"].whole for name in pieces]
    assert wholes == ["site/x", "site/x", "site/IMG_PSH", ""]


def test_dark_water_that_is_black_at_a_corner_is_no_collar(tmp_path):
    grain = np.random.default_rng(0).normal(0, 2, (3, *COVERS.shape))
    pixels = (COVERS * 60 + grain).clip(0).astype(np.uint8)
    pixels[:, 0, 0] = 0
    assert read(write(tmp_path / "a.tif", pixels)).valid.all()
    pixels[:, :9, :9] = 0
    assert not read(write(tmp_path / "a.tif", pixels)).valid[:9, :9].any()


@pytest.mark.parametrize(
    ("name", "n_bands"),
    [("quality", 4), ("cloud_mask", 4), ("SummaryQA", 4), ("QC_Day", 4), ("water_quality", 5)],
)
def test_a_quality_layer_of_no_known_product_is_not_clustered(name, n_bands):
    described = [{"name": one} for one in ("a", "b", "c", "d", name)]
    raster = readers.ArrayRaster(noise(20, 20, 5), Settings(), described)
    assert raster.info.n_bands == n_bands
