import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint

from swarmseg.core.errors import InputError
from swarmseg.core.tiles import Window
from swarmseg.io import readers
from swarmseg.io.readers.formats import long_strips
from tests.io.readers.helpers import UTM, images_in, noise, open_file, read, whole, write


def test_each_page_is_an_image_of_its_own_size(tmp_path):
    pages = [noise(8, 9), noise(5, 6, seed=1), noise(8, 9, dtype=np.uint16, seed=2)]
    with tifffile.TiffWriter(tmp_path / "a#b:c.tif") as tiff:
        for page in pages:
            tiff.write(page, metadata=None)
            tiff.write(page[::2, ::2], subfiletype=1, metadata=None)
    names = list(images_in(tmp_path))
    assert names == [f"a#b:c.tif#{number}" for number in (1, 2, 3)]
    for name, page in zip(names, pages, strict=True):
        np.testing.assert_array_equal(read(tmp_path / name).pixels[0], page)
    labels = readers.open_labels(tmp_path / "a#b:c.tif", "2")
    np.testing.assert_array_equal(whole(labels).pixels[0], pages[1])
    with pytest.raises(InputError, match="holds 3 images"):
        open_file(tmp_path / "a#b:c.tif")


def test_overviews_and_masks_are_not_pages(tmp_path):
    path = write(tmp_path / "a.tif", noise(3, 64, 64), mask=noise(64, 64) > 9)
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2, 4])
    assert list(images_in(tmp_path)) == ["a.tif"]


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
        {"ome": True},
        {"ome": True, "compression": "zlib", "tile": (16, 16)},
        {"ome": True, "compression": "lzw"},
        {},
    ],
)
def test_a_hyperstacks_channels_are_bands_and_its_slices_pages(tmp_path, options):
    stack = noise(3, 2, 20, 24, dtype=np.uint16)
    metadata = {"axes": "ZCYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata=metadata, **options)
    assert list(images_in(tmp_path, model="per-image")) == ["a.tif#1", "a.tif#2", "a.tif#3"]
    for page, expected in enumerate(stack, 1):
        np.testing.assert_array_equal(read(tmp_path / f"a.tif#{page}", tile=7).pixels, expected)
    if "ome" in options:
        np.testing.assert_array_equal(
            read(tmp_path / "a.tif#2", bands="GFP").pixels[0], stack[1, 1]
        )


def test_a_bands_last_array_saved_as_a_page_per_row_is_one_image(tmp_path):
    cube = noise(30, 40, 6)
    tifffile.imwrite(tmp_path / "a.tif", cube)
    np.testing.assert_array_equal(read(tmp_path / "a.tif").pixels, cube.transpose(2, 0, 1))


@pytest.mark.parametrize("planarconfig", ["contig", "separate"])
@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize(
    ("dtype", "predictor"), [("u1", None), ("i2", "horizontal"), ("f4", "floatingpoint")]
)
def test_long_strips_are_inflated_a_few_rows_at_a_time(
    tmp_path, monkeypatch, planarconfig, byteorder, dtype, predictor
):
    monkeypatch.setattr(long_strips, "_LONG_STRIP_BYTES", 0)
    monkeypatch.setattr(long_strips, "_BYTES_AT_A_TIME", 200)
    pixels = noise(3, 50, 30, dtype=dtype)
    tifffile.imwrite(
        tmp_path / "a.tif",
        pixels if planarconfig == "separate" else pixels.transpose(1, 2, 0),
        photometric="rgb",
        planarconfig=planarconfig,
        byteorder=byteorder,
        compression="zlib",
        predictor=predictor,
        rowsperstrip=32,
    )
    raster = open_file(tmp_path / "a.tif", bands=[3, 1], tile=20)
    assert raster.sequential
    np.testing.assert_array_equal(whole(raster).pixels, pixels[[2, 0]])


def test_a_large_stripped_image_is_read_in_bands_of_rows_and_a_tiled_one_in_whole_blocks(tmp_path):
    pixels = np.zeros((3, 1500, 6000), np.uint8)
    stripped = open_file(write(tmp_path / "a.tif", pixels, compress="packbits")).grid
    assert (stripped.tile_height, stripped.tile_width) == (256, 6000)
    blocks = {"tiled": True, "blockxsize": 400, "blockysize": 400, "compress": "packbits"}
    tiled = open_file(write(tmp_path / "b.tif", pixels, **blocks)).grid
    assert (tiled.tile_height, tiled.tile_width) == (800, 800)


@given(st.data())
def test_any_window_of_any_bands_is_that_part_of_the_image(tmp_path_factory, data):
    pixels = noise(5, 40, 50, dtype=np.int16)
    blocks = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    path = write(tmp_path_factory.mktemp("windows") / "a.tif", pixels, nodata=7, **blocks)
    bands = data.draw(st.lists(st.integers(0, 4), min_size=1, unique=True))
    top, left = data.draw(st.integers(0, 39)), data.draw(st.integers(0, 49))
    size = data.draw(st.integers(1, 40 - top)), data.draw(st.integers(1, 50 - left))
    window = Window(top, left, *size)
    tile = open_file(path, bands=[band + 1 for band in bands], gaps="drop").read(window)
    expected = pixels[bands][:, *window.slices]
    np.testing.assert_array_equal(tile.pixels, expected)
    np.testing.assert_array_equal(tile.valid, (expected != 7).all(axis=0))


def test_control_points_are_kept_and_nothing_is_invented(tmp_path):
    points = [[0, 0, 10, 20, 0], [0, 8, 90, 25, 0], [6, 0, 12, -40, 5]]
    gcps = [GroundControlPoint(*point) for point in points]
    path = write(tmp_path / "a.tif", noise(6, 8), transform=None, gcps=gcps)
    place = open_file(path).info.georeference
    assert (place.gcps, place.transform, place.crs) == (points, None, None)
    assert rasterio.CRS.from_wkt(place.gcp_crs) == UTM
