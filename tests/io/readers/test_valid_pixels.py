import numpy as np
import pytest
import tifffile
from PIL import Image
from rasterio.enums import ColorInterp

from swarmseg.core.errors import InputError
from swarmseg.io import readers
from swarmseg.settings import Settings
from tests.io.readers.helpers import noise, open_file, read, whole, write

RGBA = {"photometric": "rgb", "alpha": "yes"}


def invalid(tile):
    return [tuple(place) for place in np.argwhere(~tile.valid).tolist()]


def inside_border(side=32):
    inside = np.zeros((side, side), bool)
    inside[4:-4, 4:-4] = True
    return inside


def test_nan_or_infinity_in_a_chosen_band_hides_a_pixel(tmp_path):
    pixels = noise(3, 32, 32, dtype=np.float32)
    pixels[1, 3, 4], pixels[2, 20, 21] = np.nan, np.inf
    path = write(tmp_path / "a.tif", pixels)
    assert invalid(read(path, gaps="drop")) == [(3, 4), (20, 21)]
    assert invalid(read(path, bands=[1, 3], gaps="drop")) == [(20, 21)]


@pytest.mark.parametrize("means", ["mask", "external mask", "png", "tiff alpha"])
def test_masks_and_alpha_hide_pixels_and_black_alone_does_not(tmp_path, monkeypatch, means):
    inside = inside_border()
    pixels = noise(3, 32, 32) * inside
    pixels[:, 16, 16] = 0
    with_alpha = np.concatenate([pixels, 255 * inside[None].astype(np.uint8)])
    path = tmp_path / ("a.png" if means == "png" else "a.tif")
    if means == "png":
        Image.fromarray(with_alpha.transpose(1, 2, 0)).save(path)
    elif means == "tiff alpha":
        write(path, with_alpha, **RGBA)
    else:
        monkeypatch.setenv("GDAL_TIFF_INTERNAL_MASK", "YES" if means == "mask" else "NO")
        write(path, pixels, mask=inside)
    tile = read(path, tile=7)
    np.testing.assert_array_equal(tile.valid, inside)
    np.testing.assert_array_equal(tile.pixels, pixels)


def test_a_mask_and_a_nodata_value_both_count(tmp_path):
    pixels = noise(1, 32, 32)
    pixels[0, 16, 16] = 255
    tile = read(write(tmp_path / "a.tif", pixels, mask=inside_border(), nodata=255))
    np.testing.assert_array_equal(tile.valid, inside_border() & (pixels[0] != 255))


@pytest.mark.parametrize(("side", "collar"), [(32, 0), (32, 24), (1100, 0)])
def test_near_infrared_tagged_as_alpha_is_data(tmp_path, side, collar):
    pixels = np.full((4, side, side), 90, np.uint8)
    pixels[3] = np.where(np.arange(side) < side // 2, 40, 180)
    pixels[3, -3, 5:9] = 0
    pixels[:, :collar] = 0
    raster = open_file(write(tmp_path / "a.tif", pixels, tiled=True, **RGBA))
    tile = whole(raster)
    np.testing.assert_array_equal(tile.pixels, pixels)
    assert (~tile.valid).sum() == collar * side
    assert (raster.info.kind, raster.info.rgb) == ("multiband", [0, 1, 2])
    assert "tagged as alpha" in raster.info.notes[0]


def test_alpha_that_is_asked_for_is_data(tmp_path):
    pixels = noise(4, 8, 8)
    pixels[3] = 255 * (pixels[3] > 100)
    tile = read(write(tmp_path / "a.tif", pixels, **RGBA), bands=[4, 1])
    assert tile.valid.all()
    np.testing.assert_array_equal(tile.pixels, pixels[[3, 0]])


def test_half_clear_png_pixels_are_valid_and_alpha_is_no_band(tmp_path):
    Image.fromarray(noise(8, 8, 4)).save(tmp_path / "a.png")
    tile = read(tmp_path / "a.png")
    assert len(tile.pixels) == 3
    assert tile.valid.all()


def test_nodata_is_tested_as_stored_and_each_band_has_its_own_scale(tmp_path):
    stored = noise(2, 8, 8, dtype=np.int16)
    stored[1, 2, 3] = -1
    scales = {"scales": [0.5, 4], "offsets": [10, -3]}
    raster = open_file(
        write(tmp_path / "a.tif", stored, nodata=-1, attributes=scales), bands=[2, 1], gaps="drop"
    )
    tile = whole(raster)
    assert invalid(tile) == [(2, 3)]
    expected = [stored[1] * 4 - 3, stored[0] * 0.5 + 10]
    np.testing.assert_array_equal(raster.info.in_units(tile.pixels), expected)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [(None, [(0, 1)]), ("none", []), (250, [(0, 2)]), (-9999, []), (250.5, []), ("nan", [])],
)
def test_the_nodata_setting_replaces_the_files(tmp_path, setting, expected):
    pixels = noise(2, 4, 4)
    pixels[0, 0, 1], pixels[1, 0, 2] = 255, 250
    assert (
        invalid(read(write(tmp_path / "a.tif", pixels, nodata=255), nodata=setting, gaps="drop"))
        == expected
    )


@pytest.mark.parametrize("value", [None, -3.4e38, -3.40282e38, -1.797e308])
def test_the_lowest_float_is_a_filler_however_it_is_tagged(tmp_path, value):
    pixels = noise(1, 4, 4, dtype=np.float32)
    pixels[0, 1, 1] = np.finfo(np.float32).min
    assert invalid(read(write(tmp_path / "a.tif", pixels), nodata=value)) == [(1, 1)]
    assert invalid(read(tmp_path / "a.tif", nodata="none")) == []
    wide = np.array([[np.finfo(float).min, 1e100, pixels[0, 1, 1], 1]])
    assert invalid(read(write(tmp_path / "b.tif", wide), nodata=value)) == [(0, 0), (0, 2)]


@pytest.mark.parametrize("corner", [(0, 0), (0, 15), (11, 0), (11, 15)])
def test_an_untagged_collar_is_zero_in_every_stored_band(tmp_path, corner):
    pixels = noise(3, 12, 16, dtype=np.uint16)
    pixels[:, *corner] = pixels[:, 5, 5] = pixels[:2, 6, 6] = 0
    path = write(tmp_path / "a.tif", pixels)
    for bands in None, [1], [2, 1]:
        assert invalid(read(path, bands=bands, tile=7)) == sorted([corner, (5, 5)])
    assert "collar" in open_file(path).info.notes[0]
    assert invalid(read(path, nodata="none")) == []
    assert whole(readers.open_labels(path)).valid.all()


@pytest.mark.parametrize(
    ("n_bands", "zero_at", "profile"),
    [(1, 0, {}), (3, 1, {}), (3, 0, {"nodata": 255}), (3, 0, {"crs": None, "transform": None})],
)
def test_black_is_data_where_the_collar_rule_does_not_apply(tmp_path, n_bands, zero_at, profile):
    pixels = noise(n_bands, 8, 8)
    pixels[:, zero_at, zero_at] = 0
    assert read(write(tmp_path / "a.tif", pixels, **profile)).valid.all()


@pytest.mark.parametrize("has_world_file", [False, True])
def test_a_transparent_png_colour_must_match_in_every_band(tmp_path, has_world_file):
    pixels = noise(6, 6, 3)
    pixels[1, 1], pixels[2, 2] = (210, 220, 230), (210, 220, 5)
    Image.fromarray(pixels).save(tmp_path / "a.png", transparency=(210, 220, 230))
    if has_world_file:
        (tmp_path / "a.pgw").write_text("2\n0\n0\n-2\n101\n199\n")
    assert (
        invalid(read(tmp_path / "a.png"))
        == invalid(read(tmp_path / "a.png", bands=[1]))
        == [(1, 1)]
    )
    transform = open_file(tmp_path / "a.png").info.georeference.transform
    assert transform == ([2, 0, 100, 0, -2, 200] if has_world_file else None)


def test_complex_values_give_their_magnitude_and_wide_integers_floats(tmp_path):
    assert read(write(tmp_path / "a.tif", np.full((4, 4), 3 - 4j, np.complex64))).pixels.max() == 5
    tile = read(write(tmp_path / "b.tif", np.array([[2**40, -9], [1, 2]]), nodata=-9))
    assert (tile.pixels[0, 0, 0], invalid(tile)) == (2**40, [(0, 1)])


def test_half_floats_are_widened(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((4, 4), 1.5, np.float16))
    raster = open_file(tmp_path / "a.tif")
    assert (whole(raster).pixels.max(), raster.info.dtype, raster.info.bits) == (
        1.5,
        "float32",
        None,
    )


def test_bands_are_chosen_by_number_or_by_any_spelling_of_their_name(tmp_path):
    pixels = noise(4, 8, 8, dtype=np.uint16)
    names = {"descriptions": ["B02", "B03", "B04", "NIR"]}
    path = write(tmp_path / "a.tif", pixels, attributes=names)
    raster = open_file(path, bands="nir,b4,B03,1")
    np.testing.assert_array_equal(whole(raster).pixels, pixels[::-1])
    assert (raster.info.band_names, raster.info.rgb) == (["NIR", "B04", "B03", "B02"], [1, 2, 3])
    for bands, message in [([5], "last band is 4"), (["B09"], "B02, B03"), ([1, "B2"], "twice")]:
        with pytest.raises(InputError, match=message):
            open_file(path, bands=bands)


def test_only_bands_declared_as_red_green_and_blue_make_a_colour_picture(tmp_path):
    colours = [ColorInterp.blue, ColorInterp.green, ColorInterp.red, ColorInterp.undefined]
    path = write(tmp_path / "a.tif", noise(4, 8, 8), attributes={"colorinterp": colours})
    kinds = [open_file(path, bands=bands).info.kind for bands in (None, [1, 2, 3], [2, 3, 4], [2])]
    assert kinds == ["multiband", "colour", "multiband", "grey"]
    assert open_file(path).info.rgb == [2, 1, 0]


def test_a_masked_array_is_masked_where_a_chosen_band_is():
    array = np.ma.masked_array(noise(6, 8, 2))
    array[1, 2, 0] = array[3, 4, 1] = np.ma.masked
    assert invalid(whole(readers.ArrayRaster(array, Settings(tile=4, gaps="drop")))) == [
        (1, 2),
        (3, 4),
    ]
    assert invalid(whole(readers.ArrayRaster(array, Settings(bands=[2])))) == [(3, 4)]


@pytest.mark.parametrize("bands", ["0", [0], "-1", "1-3", "1.5", [2, 2]])
def test_impossible_bands_are_refused_before_any_image_is_opened(bands):
    with pytest.raises(ValueError, match="bands"):
        Settings(bands=bands)
