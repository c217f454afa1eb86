import numpy as np
import pyogrio
import pyogrio.raw
import pyproj
import pytest
import rasterio.features
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from swarmseg.core.errors import InputError
from swarmseg.core.raster import ArrayLabels, Georeference
from swarmseg.maps import tracing
from swarmseg.maps.areas import PixelAreas
from swarmseg.maps.legend import Legend
from swarmseg.maps.polygons import write_polygons
from tests.disks import room_for

UTM = Georeference(pyproj.CRS(32633).to_wkt(), [10, 0, 500_000, 0, -10, 5_000_000])
LEGEND = Legend(["water", "forêt", "rock"], ["#000000"] * 3, [1, 2, 3])


def write(path, classes, georeference=UTM, side=1024):
    write_polygons(path, ArrayLabels(np.asarray(classes), 3, side), georeference, LEGEND)
    meta, _, wkb, columns = pyogrio.raw.read(path)
    return shapely.from_wkb(wkb), dict(zip(meta["fields"], columns, strict=True))


def speckle(side, shares=(0.05, 0.6, 0.25, 0.1)):
    """At a share of 0.6, a class has long winding regions with many holes that touch."""
    return np.random.default_rng(0).choice(4, (side, side), p=shares).astype(np.uint8)


def assert_traced_as_by_gdal(classes):
    batches = list(
        tracing.trace_polygons(ArrayLabels(classes, 3), (1, 0, 0, 0, 1, 0), PixelAreas.all_equal(1))
    )
    labels, pixels, _, wkb = map(np.concatenate, zip(*batches, strict=True))
    polygons = shapely.from_wkb(wkb)
    assert shapely.is_valid(polygons).all()
    np.testing.assert_array_equal(shapely.area(polygons), pixels)
    shapes = rasterio.features.shapes(classes, classes > 0, connectivity=4)
    expected = [(label, shapely.geometry.shape(shape).normalize().wkt) for shape, label in shapes]
    found = [(label, shape.normalize().wkt) for label, shape in zip(labels, polygons, strict=True)]
    assert sorted(found) == sorted(expected)


@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 2))
)
def test_small_maps_give_gdals_polygons(classes):
    assert_traced_as_by_gdal(classes)


@pytest.mark.parametrize("corners_in_a_batch", [8, 500, 10**6])
def test_speckle_gives_gdals_polygons_however_often_corners_are_reused(
    monkeypatch, corners_in_a_batch
):
    monkeypatch.setattr(tracing, "_CORNERS_IN_A_BATCH", corners_in_a_batch)
    assert_traced_as_by_gdal(speckle(120))


def test_a_chessboard_gives_a_square_for_each_pixel_and_none_for_nodata(tmp_path):
    board = np.indices((8, 8)).sum(axis=0) % 2 + 1
    board[3, 3] = 0
    polygons, table = write(tmp_path / "polygons.gpkg", board)
    assert shapely.is_valid(polygons).all()
    assert list(shapely.area(polygons)) == list(table["area_m2"]) == [100] * 63
    assert list(np.bincount(table["class"])) == [0, 31, 32]
    assert set(zip(table["class"], table["name"], strict=True)) == {(1, "water"), (2, "forêt")}
    assert pyogrio.read_info(tmp_path / "polygons.gpkg")["crs"] == "EPSG:32633"


@pytest.mark.parametrize("transform", [(10, 0, 5e5, 0, -10, 5e6), (8, -6, 5e5, 6, 8, 5e6)])
def test_polygons_burn_back_into_the_map_and_run_anticlockwise(tmp_path, monkeypatch, transform):
    monkeypatch.setattr(tracing, "_CORNERS_IN_A_BATCH", 1000)
    classes = speckle(50)
    polygons, table = write(tmp_path / "a.gpkg", classes, Georeference(UTM.crs, list(transform)))
    shapes = zip(polygons, table["class"], strict=True)
    burnt = rasterio.features.rasterize(shapes, (50, 50), transform=rasterio.Affine(*transform))
    np.testing.assert_array_equal(burnt, classes)
    assert shapely.is_ccw(shapely.get_exterior_ring(polygons)).all()
    box = shapely.centroid(polygons[-1]).buffer(30).bounds
    in_index = pyogrio.raw.read(tmp_path / "a.gpkg", bbox=box)[2]
    assert len(in_index) == shapely.intersects(polygons, shapely.box(*box)).sum() > 0


def test_the_file_is_the_same_for_any_tile_size(tmp_path):
    contents = set()
    for side in (7, 16, 64):
        write(tmp_path / "polygons.gpkg", speckle(60), side=side)
        contents.add((tmp_path / "polygons.gpkg").read_bytes())
    assert len(contents) == 1


def test_areas_in_degrees_are_those_on_the_ellipsoid(tmp_path):
    place = Georeference(pyproj.CRS(4326).to_wkt(), [0.05, 0, 10, 0, -0.05, 65])
    polygons, table = write(tmp_path / "a.gpkg", speckle(20), place)
    measure = pyproj.Geod(ellps="WGS84").geometry_area_perimeter
    expected = [measure(polygon.segmentize(0.002))[0] for polygon in polygons]
    np.testing.assert_allclose(table["area_m2"], expected, rtol=1e-5)


@pytest.mark.filterwarnings("error")
def test_a_photo_has_pixel_coordinates_and_no_area(tmp_path):
    polygons, table = write(tmp_path / "a.gpkg", [[0, 0, 0], [0, 2, 2]], Georeference())
    assert polygons[0].equals(shapely.box(1, 1, 3, 2))
    assert list(table["pixels"]) == [2] and np.isnan(table["area_m2"]).all()


def test_a_map_of_nodata_gives_an_empty_layer(tmp_path):
    assert len(write(tmp_path / "a.gpkg", np.zeros((3, 3)))[0]) == 0


def test_an_old_file_goes_with_the_edits_that_a_gis_left_beside_it(tmp_path):
    write(tmp_path / "a.gpkg", speckle(20))
    for name in ("a.gpkg-wal", "a.gpkg-shm", "a.qml"):
        (tmp_path / name).write_text("old")
    write_polygons(tmp_path / "a.gpkg", ArrayLabels(np.ones((2, 2)), 3), UTM, LEGEND)
    assert {file.name for file in tmp_path.iterdir()} == {"a.gpkg", "a.qml"}
    assert pyogrio.read_info(tmp_path / "a.gpkg")["features"] == 1


@pytest.mark.parametrize("corners_in_a_batch", [3000, 10**6])
@pytest.mark.parametrize("share", [0.01, 0.2, 0.5, 0.9, 0.99])
def test_running_out_of_space_raises_and_leaves_no_file(
    tmp_path, monkeypatch, share, corners_in_a_batch
):
    monkeypatch.setattr(tracing, "_CORNERS_IN_A_BATCH", corners_in_a_batch)
    write(tmp_path / "whole.gpkg", speckle(100))
    with room_for(int(share * (tmp_path / "whole.gpkg").stat().st_size)), pytest.raises(OSError):
        write(tmp_path / "a.gpkg", speckle(100))
    assert [file.name for file in tmp_path.iterdir()] == ["whole.gpkg"]


def test_a_region_too_intricate_to_store_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "_MOST_CORNERS", 100)
    with pytest.raises(InputError, match="majority"):
        write(tmp_path / "a.gpkg", speckle(60))


@pytest.mark.parametrize("name", ["wow!.tif", "two\nlines.tif", "a;b?c#1", "caf\udce9.tif"])
def test_the_folder_may_have_any_name(tmp_path, name):
    path = tmp_path / name / "polygons.gpkg"
    write_polygons(path, ArrayLabels(np.array([[1, 1, 2]]), 3), UTM, LEGEND)
    assert list(tmp_path.rglob("*")) == [path.parent, path]
    _, _, wkb, _ = pyogrio.raw.read(path.rename(tmp_path / "plain.gpkg"))
    assert sorted(shapely.area(shapely.from_wkb(wkb))) == [100, 200]
