import pickle

import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Transformer
from rasterio import Affine

from swarmseg.core.errors import InputError
from swarmseg.io import readers
from swarmseg.io.readers.finding.extent import with_extent
from swarmseg.settings import check_settings
from tests.districts import TILED, centres_in, noise, read_all, write_boundary, write_scene
from tests.workflows import UTM, write_image

PIXELS = noise(600, 700)


@pytest.mark.parametrize("profile", [{}, TILED])
def test_overlapping_pieces_give_back_the_scene_that_they_were_cut_from(tmp_path, profile):
    for name, (top, left) in zip("abcd", [(250, 300), (0, 0), (0, 300), (250, 0)], strict=True):
        piece = PIXELS[:, top : top + 350, left : left + 400]
        write_scene(tmp_path / f"{name}.tif", piece, top, left, **profile)
    info, pixels, valid = read_all(tmp_path, mosaic=True, tile=130)
    assert info.georeference.transform == list(UTM["transform"][:6])
    assert valid.all()
    np.testing.assert_array_equal(pixels, PIXELS)


@pytest.mark.parametrize("rule", [True, "first"])
def test_the_clearest_scene_wins_or_else_the_first_whose_clouds_are_filled(tmp_path, rule):
    clouds = np.full((1, 40, 40), 4, np.uint8)
    clouds[:, 10:20] = 9
    for name, seed, layer in (("a", 1, clouds), ("b", 2, np.full_like(clouds, 4))):
        for band, values in zip(("B04", "B08"), noise(40, 40, seed=seed), strict=True):
            write_scene(tmp_path / name / f"{band}.tif", values[None])
        write_scene(tmp_path / name / "SCL.tif", layer)
    info, pixels, valid = read_all(tmp_path, mosaic=rule)
    assert valid.all()
    assert info.roles == ["red", "nir"]
    is_second = (clouds == 9) | (rule is True)
    expected = np.where(is_second, noise(40, 40, seed=2), noise(40, 40, seed=1))
    np.testing.assert_array_equal(pixels, expected)


def test_scenes_with_other_scales_and_band_orders_meet_in_their_units(tmp_path):
    pixels = PIXELS[:, :20, :40]
    pieces = {"a": (pixels[:, :, :20], 0, 0), "b": (pixels[::-1, :, 20:] + 1000, 20, -0.1)}
    for name, (stored, left, offset) in pieces.items():
        with rasterio.open(write_scene(tmp_path / f"{name}.tif", stored, left=left), "r+") as file:
            file.scales, file.offsets = [1e-4] * 2, [offset] * 2
            file.descriptions = ["nir", "red"] if left else ["red", "nir"]
    info, joined, _ = read_all(tmp_path, mosaic=True)
    np.testing.assert_allclose(info.in_units(joined), pixels * 1e-4, rtol=1e-6)


def _in_the_next_zone(path):
    """A scene whose bands are its own rows and columns, over the right edge of `PIXELS`."""
    x, y = Transformer.from_crs(32631, 32632, always_xy=True).transform(506_000, 4_999_000)
    transform = Affine(15, 0, x, 0, -15, y)
    own = (np.mgrid[:300, :300] + 5000).astype(np.uint16)
    write_image(path, own, crs="EPSG:32632", transform=transform)
    return x, y


def test_a_scene_in_another_crs_is_warped_to_the_commoner_grid(tmp_path):
    x, y = _in_the_next_zone(tmp_path / "a.tif")
    write_scene(tmp_path / "b.tif", PIXELS)
    info, pixels, valid = read_all(tmp_path, mosaic=True)
    assert info.georeference.transform == list(UTM["transform"][:6])
    np.testing.assert_array_equal(pixels[:, :600, :700], PIXELS)

    rows, columns = np.mgrid[: info.height, 700 : info.width] + 0.5
    east, north = Transformer.from_crs(32631, 32632).transform(5e5 + 10 * columns, 5e6 - 10 * rows)
    expected = np.array([y - north, east - x]) / 15
    assert (valid[:, 700:] == (abs(expected - 150) < 150).all(axis=0)).mean() > 0.999
    errors = (pixels[:, :, 700:] - 4999.5 - expected)[:, valid[:, 700:]]
    assert abs(errors).max() < 0.63  # half a pixel, and the eighth that GDAL allows itself
    np.testing.assert_array_equal(read_all(tmp_path, mosaic=True, tile=300)[1], pixels)


def test_an_area_across_two_crss_is_filled_to_its_edge(tmp_path):
    _in_the_next_zone(tmp_path / "scenes" / "a.tif")
    write_scene(tmp_path / "scenes" / "b.tif", PIXELS, **TILED)
    write_scene(tmp_path / "scenes" / "missed.tif", PIXELS, top=600)
    shape = shapely.Point(690, 300).buffer(120)
    area = write_boundary(tmp_path / "a.gpkg", [shape], UTM["crs"])
    info, _, valid = read_all(tmp_path / "scenes", mosaic=True, area=area)
    np.testing.assert_array_equal(valid, centres_in(shape, 420, 810)[180:, 570:])
    assert not any("beyond" in note or "missed" in note for note in info.notes)


def test_an_area_that_lies_mostly_in_the_warped_scene_changes_no_pixel(tmp_path):
    _in_the_next_zone(tmp_path / "scenes" / "a.tif")
    write_scene(tmp_path / "scenes" / "b.tif", PIXELS)
    _, pixels, valid = read_all(tmp_path / "scenes", mosaic=True)
    shape = shapely.Point(800, 300).buffer(110)
    area = write_boundary(tmp_path / "a.gpkg", [shape], UTM["crs"])
    _, cut, cut_valid = read_all(tmp_path / "scenes", mosaic=True, area=area)
    np.testing.assert_array_equal(
        cut[:, cut_valid], pixels[:, valid & centres_in(shape, *valid.shape)]
    )


def test_scenes_far_apart_keep_their_own_maps_and_share_a_model(tmp_path):
    for name, left in {"a": 0, "b": 20, "far": 5000}.items():
        write_scene(tmp_path / f"{name}.tif", noise(20, 20), left=left)
    write_image(tmp_path / "photo.png")
    settings = check_settings({"mosaic": True})
    [found] = with_extent(readers.find_inputs(tmp_path, settings), settings)
    entries = {entry.source.name: entry for entry in readers.survey(found, settings)}
    wholes = {name: entry.whole for name, entry in entries.items()}
    assert wholes == {"mosaic": "mosaic", "far.tif": "mosaic", "photo.png": ""}
    raster = pickle.loads(pickle.dumps(readers.open_image(entries["mosaic"].source, settings)))
    assert raster.read(raster.grid.whole).valid.sum() == 800


def test_scenes_with_other_bands_are_refused(tmp_path):
    write_scene(tmp_path / "a.tif", noise(20, 20))
    write_scene(tmp_path / "b.tif", noise(20, 20, 3), left=20)
    with pytest.raises(InputError, match=r"same bands.*b\.tif has band_1, band_2, band_3"):
        read_all(tmp_path, mosaic=True)
    assert read_all(tmp_path, mosaic=True, bands=[1, 2])[0].width == 40
