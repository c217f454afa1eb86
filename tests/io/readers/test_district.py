import json
import shutil

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio import Affine

from swarmseg.core.errors import InputError, OutsideAreaError, SettingsError
from swarmseg.io.readers.formats.gdal import GdalDecoder
from swarmseg.io.readers.grids.kept_blocks import KeptBlocks
from tests.districts import (
    TILED,
    centres_in,
    noise,
    on_the_ground,
    read_all,
    write_boundary,
    write_scene,
)
from tests.workflows import write_image

PIXELS = noise(700, 800)
SHAPE = shapely.Polygon([(210.2, 300.7), (560.9, 240.1), (400.3, 610.6)]) - shapely.box(
    380, 350, 420, 400
)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_scene(tmp_path_factory.mktemp("district") / "scene.tif", PIXELS, **TILED)


@pytest.mark.parametrize(
    ("name", "crs"),
    [
        ("a.geojson", "EPSG:4326"),
        ("a.gpkg", "EPSG:3857"),
        ("a.shp", "EPSG:32631"),
        ("a.kml", "EPSG:4326"),
    ],
)
def test_only_pixels_with_their_centres_inside_are_valid(scene, tmp_path, name, crs):
    area = write_boundary(tmp_path / name, [SHAPE.segmentize(10)], crs)
    info, pixels, valid = read_all(scene, area=area, tile=100)
    assert info.georeference.transform == [10, 0, 502_100, 0, -10, 4_997_600]
    np.testing.assert_array_equal(valid, centres_in(SHAPE, 700, 800)[240:611, 210:561])
    np.testing.assert_array_equal(pixels[:, valid], PIXELS[:, 240:611, 210:561][:, valid])
    assert not any("beyond" in note for note in info.notes)


@given(st.integers(0, 2**16), st.sampled_from([90, 256, None]))
def test_any_polygon_gives_its_own_pixels_with_any_tile(scene, seed, tile):
    shape = shapely.MultiPoint(np.random.default_rng(seed).uniform(-60, 420, (5, 2))).convex_hull
    area = write_boundary(scene.with_name(f"{seed}.geojson"), [shape], "EPSG:32631")
    _, pixels, valid = read_all(scene, area=area, tile=tile)
    np.testing.assert_array_equal(pixels[:, valid], PIXELS[:, centres_in(shape, 700, 800)])


def test_a_box_is_in_degrees_however_it_is_typed(scene):
    box = shapely.box(3.01, 45.11, 3.05, 45.14)
    rows, columns = np.mgrid[100:520, 50:420] + 0.5
    centres = on_the_ground(shapely.linestrings(np.c_[columns.ravel(), rows.ravel()]), "EPSG:4326")
    expected = shapely.contains_xy(box, *shapely.get_coordinates(centres).T).sum()
    for area in ("3.01,45.11,3.05,45.14", "[3.01, 45.11, 3.05, 45.14]", box.bounds):
        assert read_all(scene, area=area)[2].sum() == expected


@pytest.mark.parametrize(
    ("area", "cause"),
    [
        ("3,45,4", "four numbers"),
        ("3.05,45.11,3.01,45.14", "west < east"),
        ("500000,4990000,501000,4999000", "in degrees"),
        ("https://example.invalid/a.geojson", "only `dataset`"),
    ],
)
def test_a_box_that_cannot_be_one_is_refused(scene, area, cause):
    with pytest.raises(SettingsError, match=cause):
        read_all(scene, area=area)


def test_each_block_is_decoded_once_and_only_if_the_area_needs_it(tmp_path, monkeypatch):
    scene = write_scene(tmp_path / "a.tif", noise(2560, 2560, 1), nodata=0, tiled=True)
    parcels = [shapely.box(100, 100, 400, 200), shapely.box(2400, 2400, 2500, 2500)]
    windows, read = [], GdalDecoder.read
    monkeypatch.setattr(
        GdalDecoder, "read", lambda *given: windows.append(given[1]) or read(*given)
    )
    _, _, valid = read_all(
        scene,
        area=write_boundary(tmp_path / "a.gpkg", parcels),
        tile=64,
        keep_fill=True,
        bands="all",
        gaps="drop",
    )
    assert valid.sum() == 300 * 100 + 100 * 100
    blocks = [(window.top // 256, window.left // 256) for window in windows]
    assert sorted(blocks) == [(0, 0), (0, 1), (9, 9)]


def test_a_collar_inside_the_area_is_left_out(tmp_path):
    pixels = noise(600, 600)
    pixels[:, np.add.outer(np.arange(600), np.arange(600)) < 500] = 0
    shape = shapely.Polygon([(590, 10), (590, 590), (10, 590), (10, 400)])
    scene = write_scene(tmp_path / "a.tif", pixels, **TILED)
    _, _, valid = read_all(scene, area=write_boundary(tmp_path / "a.gpkg", [shape], "EPSG:32631"))
    assert valid.sum() == (centres_in(shape, 600, 600) & pixels.any(axis=0)).sum()


def test_an_area_that_reaches_beyond_the_scene_says_so(scene, tmp_path):
    info, _, valid = read_all(
        scene, area=write_boundary(tmp_path / "a.gpkg", [shapely.box(-50, 10, 20, 30)])
    )
    assert valid.sum() == 20 * 20
    assert any("beyond" in note for note in info.notes)


def test_a_closed_line_and_a_ring_that_crosses_itself_are_areas(scene, tmp_path):
    bow = shapely.Polygon([(100, 100), (141, 120), (141, 100), (100, 120)])
    shapes = [shapely.LineString(shapely.box(0, 0, 10, 20).exterior), bow, shapely.Point(5, 500)]
    _, _, valid = read_all(scene, area=write_boundary(tmp_path / "a.gpkg", shapes, "EPSG:32631"))
    assert valid.sum() == 200 + centres_in(shapely.make_valid(bow), 200, 200).sum()


def test_a_zipped_folder_with_an_odd_name_is_read_and_nothing_is_left_beside_it(scene, tmp_path):
    (tmp_path / "in" / "farm").mkdir(parents=True)
    write_boundary(tmp_path / "in" / "farm" / "a.shp", [shapely.box(0, 0, 10, 20)])
    archive = shutil.make_archive(tmp_path / "new!", "zip", tmp_path / "in")
    markup = write_boundary(tmp_path / "a.gml", [shapely.box(0, 0, 10, 20)])
    markup.with_suffix(".xsd").unlink()
    before = set(tmp_path.iterdir())
    assert [read_all(scene, area=area)[2].sum() for area in (archive, markup)] == [200, 200]
    assert set(tmp_path.iterdir()) == before


def test_a_scene_across_the_date_line_takes_a_box_across_it(tmp_path):
    place = {"crs": "EPSG:4326", "transform": Affine(0.01, 0, 179.5, 0, -0.01, -16)}
    scene = write_image(tmp_path / "fiji.tif", noise(100, 100), **place)
    info, _, valid = read_all(scene, area="179.9,-16.5,-179.8,-16.4")
    assert (info.height, info.width, valid.all()) == (10, 30, True)


def _geojson(path, shape):
    path.write_text(json.dumps(shape.__geo_interface__))
    return path


def test_a_boundary_that_cannot_be_placed_names_the_cause(scene, tmp_path):
    in_degrees = on_the_ground(SHAPE, "EPSG:4326")
    without_crs = write_boundary(tmp_path / "bare.shp", [SHAPE], "EPSG:32631")
    without_crs.with_suffix(".prj").unlink()
    write_boundary(tmp_path / "two.gpkg", [SHAPE], layer="farms")
    (tmp_path / "text.gpkg").write_text("no vector file")
    causes = {
        _geojson(tmp_path / "swapped.json", shapely.transform(in_degrees, np.fliplr)): "swapped",
        _geojson(tmp_path / "metres.json", on_the_ground(SHAPE)): "CRS is missing or wrong",
        _geojson(tmp_path / "far.json", shapely.box(10, 10, 11, 11)): "lies outside.*x 10 to 11",
        _geojson(tmp_path / "point.json", in_degrees.centroid): "needs polygons",
        write_boundary(tmp_path / "dot.gpkg", [shapely.box(9, 9, 9.2, 9.2)]): "too small",
        without_crs: r"has no CRS.*\.prj",
        write_boundary(tmp_path / "two.gpkg", [SHAPE], layer="parks"): "two.gpkg#farms",
        tmp_path / "text.gpkg": "cannot be read as a vector file",
        tmp_path / "absent.gpkg": "does not exist",
    }
    for area, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_all(scene, area=area)
    assert read_all(scene, area=f"{tmp_path}/two.gpkg#parks")[2].any()
    with pytest.raises(OutsideAreaError, match="no map grid"):
        read_all(write_image(tmp_path / "photo.png"), area="3,45,4,46")


def test_of_a_folder_the_one_scene_in_the_area_is_taken(tmp_path):
    for index in range(3):
        write_scene(
            tmp_path / "scenes" / f"{index}.tif", noise(40, 40, seed=index), left=50 * index
        )
    area = write_boundary(tmp_path / "a.gpkg", [shapely.box(50, 0, 60, 10)])
    pixels = read_all(tmp_path / "scenes", area=area)[1]
    np.testing.assert_array_equal(pixels, noise(40, 40, seed=1)[:, :10, :10])


def test_blocks_that_the_area_only_touches_are_not_kept_to_the_end(tmp_path, monkeypatch):
    scene = write_scene(tmp_path / "a.tif", noise(4096, 512, 1), nodata=0, tiled=True)
    sliver = [shapely.box(100, 100, 130, 4000), shapely.box(400, 4000, 500, 4090)]
    counts, get = [], KeptBlocks.get

    def counting(kept, key, *more):
        counts.append(sum(other[:2] == key[:2] for other in list(kept._entries)))
        return get(kept, key, *more)

    monkeypatch.setattr(KeptBlocks, "get", counting)
    read_all(scene, area=write_boundary(tmp_path / "a.gpkg", sliver), tile=64, keep_fill=True)
    assert max(counts[-10:]) < 14  # of the 17 that it needs
