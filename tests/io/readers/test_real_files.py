"""Files that other people made, against facts that were measured without swarmseg."""

import io
import json
import pickle

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from rasterio.crs import CRS

from swarmseg.io import readers
from swarmseg.settings import Settings
from tests.io.readers.helpers import images_in, read, whole


def test_every_sample_format_is_read_as_expected(shared_data):
    folder = shared_data / "formats"
    expected = json.loads((folder / "expected.json").read_text())
    found = images_in(folder, stack=False)
    pages = {f"shapes_tiled_multi.tif#{page}" for page in (1, 2, 3)}
    assert set(found) == set(expected) - {"shapes_tiled_multi.tif"} | pages
    for name, entry in found.items():
        facts = expected[name.partition("#")[0]]
        assert entry.error is None, (name, entry.error)
        raster = pickle.loads(pickle.dumps(readers.open_image(entry.source, Settings())))
        info, (pixels, valid) = raster.info, whole(raster)
        shape = facts["bands"], facts["height"], facts["width"]
        assert pixels.shape == (entry.n_bands, entry.height, entry.width) == shape, name
        assert info.dtype == pixels.dtype == facts["dtype"], name
        assert valid.sum() == facts["valid_pixels"] - facts.get("untagged_collar_pixels", 0), name
        if facts.get("min") is not None and "untagged_collar_pixels" not in facts:
            assert [pixels[:, valid].min(), pixels[:, valid].max()] == [facts["min"], facts["max"]]
        place = info.georeference
        for ours, theirs in (place.crs, facts["crs"]), (place.gcp_crs, facts.get("gcp_crs")):
            assert (ours and CRS.from_wkt(ours)) == (theirs and CRS.from_user_input(theirs)), name
        assert place.transform == pytest.approx(facts.get("transform")), name
        assert bool(place.rpcs) == ("rpc" in (facts["georeferencing"] or "")), name
        kind = {"rgb": "colour", "palette": "colour", "cmyk": "colour", "bilevel": "grey"}
        assert info.kind == kind.get(facts["colour"], facts["colour"]), name


@pytest.mark.parametrize(
    "name",
    [
        "RGBA.uint16.tif",
        "BigTIFFMotorola.tif",
        "caspian.tif",
        "int16_rgb.tif",
        "predictor-3-gray-f32.tif",
        "rgb-3c-16b.tiff",
        "sent2_L2A_2024-08-24.tif",
        "flower-rgb-planar-16.tif",
        "multi-channel.ome.tif",
    ],
)
def test_values_equal_tifffiles(shared_data, name):
    with tifffile.TiffFile(shared_data / "formats" / name) as tiff:
        expected, axes = tiff.asarray(), tiff.series[0].axes
    expected = np.moveaxis(expected, -1, 0) if axes.endswith("S") else expected
    pixels, _ = read(shared_data / "formats" / name)
    np.testing.assert_array_equal(pixels, expected.reshape(-1, *pixels.shape[1:])[: len(pixels)])


@pytest.mark.parametrize(
    "name",
    [
        "Landscape_6.jpg",
        "Portrait_5.jpg",
        "poppies.tif",
        "palette-1c-8b.tiff",
        "test_color_table.tif",
        "cmyk-3c-8b.tiff",
        "pil_sample_cmyk.jpg",
        "basn3p08.png",
        "basi2c08.png",
        "flower.webp",
        "miniswhite-1c-1b.tiff",
        "basn0g01.png",
    ],
)
def test_colours_are_those_that_pillow_shows(shared_data, name):
    # From bytes, as Pillow garbles a turned TIFF that it can map into memory.
    with Image.open(io.BytesIO((shared_data / "formats" / name).read_bytes())) as picture:
        shown = np.asarray(ImageOps.exif_transpose(picture).convert("RGB")).transpose(2, 0, 1)
    pixels, _ = read(shared_data / "formats" / name)
    if len(pixels) == 1:
        np.testing.assert_array_equal(pixels[0], shown[0] // 255)
    else:
        np.testing.assert_allclose(pixels.astype(int), shown, atol=1)


@pytest.mark.parametrize(
    ("cube", "copy"),
    [
        ("indian_pines/Indian_pines_corrected.mat", "indian_pines/indian_pines.tif"),
        ("jasper_ridge/jasperRidge2_R198.mat", "jasper_ridge/jasper_ridge.tif"),
    ],
)
def test_matlab_cubes_equal_their_tiff_copies(shared_data, cube, copy):
    folder = shared_data / "labelled"
    np.testing.assert_array_equal(read(folder / cube).pixels, read(folder / copy).pixels)


def test_matlab_files_without_an_image_are_passed_over(shared_data):
    assert "end4.mat" not in images_in(shared_data / "labelled" / "jasper_ridge")
    assert images_in(shared_data / "bsds" / "groundTruth") == {}


def test_the_landsat_folders_are_one_scene_each(shared_data):
    found = images_in(shared_data / "scenes")
    assert len(found) == 5
    old, new = (
        readers.open_image(found[name].source, Settings())
        for name in ("landsat5_1988", "landsat8_cloudy")
    )
    assert old.info.band_names == ["B1", "B2", "B3", "B4", "B5", "B7"]
    assert new.info.band_names == [f"B{number}" for number in range(2, 8)]
    assert old.info.rgb == new.info.rgb == [2, 1, 0]
    near_infrared = tifffile.imread(shared_data / "scenes" / "landsat8_cloudy" / "l8_B5.tif")
    np.testing.assert_array_equal(whole(new).pixels[3], near_infrared)
    flags = tifffile.imread(shared_data / "scenes" / "landsat8_cloudy" / "l8_BQA.tif")
    np.testing.assert_array_equal(whole(new).valid, (flags >> 14 < 3) & (flags >> 12 & 3 < 3))
