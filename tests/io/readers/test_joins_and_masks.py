"""Images and areas that lie on different grids."""

import gc
import json
import zipfile

import nibabel
import numpy as np
import pyogrio.raw
import pytest
import shapely
from PIL import Image
from pyproj import CRS, Transformer
from rasterio import Affine

from swarmseg import segment
from swarmseg.core.errors import InputError, OutsideAreaError
from swarmseg.io.field_data import read_field_data
from tests.districts import centres_in, noise, on_the_ground, read_all, write_boundary, write_scene
from tests.io.readers.helpers import images_in
from tests.volumes import affine_of, phantom, write_nifti
from tests.workflows import UTM, write_image

PIXELS = noise(60, 80, 4)
DISC = shapely.Point(40.2, 30.1).buffer(17)
INSIDE = centres_in(DISC, 60, 80)


def in_degrees(path, pixels, west, north, size):
    return write_image(
        path, pixels, crs="EPSG:4326", transform=Affine(size, 0, west, 0, -size, north)
    )


def cells_in_degrees(west, north, size):
    """The row and column, in such a grid, of each centre of `PIXELS`."""
    rows, columns = np.mgrid[:60, :80] + 0.5
    to_degrees = Transformer.from_crs(UTM["crs"], 4326, always_xy=True)
    x, y = to_degrees.transform(5e5 + 10 * columns, 5e6 - 10 * rows)
    return np.floor([(north - y) / size, (x - west) / size])


@pytest.mark.parametrize("name", ["dem.tif", "z.tif"])
def test_a_wide_dem_in_degrees_is_stacked_on_each_scenes_grid(tmp_path, name):
    write_scene(tmp_path / "scene.tif", PIXELS)
    heights = np.float32(np.add.outer(1000 * np.arange(200), np.arange(200)))
    in_degrees(tmp_path / name, heights[None], 2.99, 45.17, 0.0003)
    info, pixels, valid = read_all(tmp_path, stack="all", tile=25)
    assert info.georeference.transform == list(UTM["transform"][:6])
    assert valid.shape == (60, 80)
    assert valid.all()
    dem = info.band_names.index(name.removesuffix(".tif"))
    np.testing.assert_array_equal(np.delete(pixels, dem, axis=0), PIXELS)
    rows, columns = cells_in_degrees(2.99, 45.17, 0.0003)
    assert (pixels[dem] == 1000 * rows + columns).mean() > 0.99

    write_scene(tmp_path / "second.tif", PIXELS, left=150)
    assert [one.n_bands for one in images_in(tmp_path, stack="all").values()] == [5, 5]


@pytest.mark.parametrize(
    ("join", "other", "reason"),
    [
        ({"stack": "all"}, {"left": 50}, "neither covers 80 %"),
        ({"stack": "all"}, {"crs": None}, "no CRS"),
        ({"stack": "all"}, {"crs": None, "transform": None}, "only one of them has a map grid"),
        ({"mosaic": True}, {"left": 5000}, "over a scene's width away"),
    ],
)
@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_a_join_that_does_not_happen_says_why(tmp_path, join, other, reason):
    write_scene(tmp_path / "a.tif", PIXELS)
    write_scene(tmp_path / "b.tif", PIXELS, **other)
    with pytest.raises(InputError, match=f"2 images.*not joined.*{reason}"):
        read_all(tmp_path, **join)
    for entry in images_in(tmp_path, **join).values() if "stack" in join else ():
        assert reason in entry.source.notes[-1]


@pytest.mark.parametrize("names", ["ab", "ba"])
@pytest.mark.parametrize("offset", [0, 0.00005])
def test_tiles_that_meet_at_the_date_line_lie_side_by_side(tmp_path, names, offset):
    whole = noise(40, 240)
    in_degrees(tmp_path / f"{names[0]}.tif", whole[..., :121], 179.97, -16, 0.00025)
    in_degrees(tmp_path / f"{names[1]}.tif", whole[..., 120:], -180 - offset, -16, 0.00025)
    _, pixels, valid = read_all(tmp_path, mosaic=True)
    assert valid.shape == (40, 240)
    assert valid.all()
    np.testing.assert_array_equal(pixels, whole)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32760"])
def test_a_ring_across_the_date_line_holds_its_inside(tmp_path, crs):
    to_own = Transformer.from_crs(4326, crs, always_xy=True)
    size = 0.0001 if crs == "EPSG:4326" else 10
    x, y = to_own.transform(179.995, -16.795)
    transform = Affine(size, 0, x, 0, -size, y)
    scene = write_image(tmp_path / "fiji.tif", noise(100, 100), crs=crs, transform=transform)
    ring = shapely.Polygon(
        [(179.997, -16.797), (-179.997, -16.797), (-179.997, -16.8), (179.997, -16.8)]
    )
    (area := tmp_path / "a.geojson").write_text(json.dumps(ring.__geo_interface__))
    rows, columns = np.mgrid[:100, :100] + 0.5
    lon, lat = to_own.transform(x + size * columns, y - size * rows, direction="INVERSE")
    inside = (abs(lon % 360 - 180) < 0.003) & (abs(lat + 16.7985) < 0.0015)
    _, pixels, valid = read_all(scene, area=area)
    np.testing.assert_array_equal(pixels[:, valid], noise(100, 100)[:, inside])


def test_a_modis_grid_lies_on_its_sphere_whatever_its_crs_names(tmp_path):
    size, radius = 463.312716528, 6371007.181
    x, y = radius * np.radians(10) * np.cos(np.radians(48)), radius * np.radians(48)
    transform = Affine(size, 0, x - 40.5 * size, 0, -size, y + 30.5 * size)
    scene = write_image(
        tmp_path / "a.tif", PIXELS, crs="+proj=sinu +datum=WGS84", transform=transform
    )
    info, pixels, valid = read_all(scene, area="9.999,47.999,10.001,48.001")
    np.testing.assert_array_equal(pixels[:, valid], PIXELS[:, 30, 40:41])
    assert any("sphere of MODIS" in note for note in info.notes)
    assert CRS(info.georeference.crs).ellipsoid.semi_minor_metre == radius


def test_a_track_that_crosses_itself_holds_both_its_loops(tmp_path):
    corners = [(10, 10), (51, 30), (51, 10), (10, 30), (10, 10)]
    area = write_boundary(tmp_path / "a.gpkg", [shapely.LineString(corners)], UTM["crs"])
    valid = read_all(write_scene(tmp_path / "a.tif", PIXELS), area=area)[2]
    assert valid.sum() == centres_in(shapely.make_valid(shapely.Polygon(corners)), 60, 80).sum()


@pytest.mark.parametrize("folder", ["", "farm/"])
def test_a_zipped_shapefile_may_lie_beside_a_readme(tmp_path, folder):
    write_boundary(tmp_path / "farm.shp", [DISC], UTM["crs"])
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("README.txt", "The farm's boundary.")
        for file in tmp_path.glob("farm.*"):
            archive.write(file, folder + file.name)
    valid = read_all(write_scene(tmp_path / "a.tif", PIXELS), area=tmp_path / "a.zip")[2]
    assert valid.sum() == INSIDE.sum()


def test_points_may_be_in_a_workbook(tmp_path):
    columns = [
        np.array([3.123456789, -4]),
        np.array([45.5, 46]),
        np.array(["forêt", "a, b"], object),
    ]
    pyogrio.raw.write(tmp_path / "a.xlsx", None, columns, ["Lon", "Lat", "class"], driver="XLSX")
    found = read_field_data(tmp_path / "a.xlsx", "class")
    assert shapely.get_coordinates(found.shapes.geometries).tolist() == [
        [3.123456789, 45.5],
        [-4, 46],
    ]
    assert [found.names[index] for index in found.classes] == ["forêt", "a, b"]
    (tmp_path / "b.xlsx").write_text("lon,lat,class")
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read_field_data(tmp_path / "b.xlsx", "class")


def test_a_raster_mask_may_be_on_any_grid(tmp_path):
    scene = write_scene(tmp_path / "scene.tif", PIXELS)
    part = write_scene(tmp_path / "part.tif", np.uint8(INSIDE)[None, 10:50, 20:60], 10, 20)
    _, pixels, valid = read_all(scene, area=part, tile=16)
    np.testing.assert_array_equal(valid, INSIDE[10:50, 20:60])
    np.testing.assert_array_equal(pixels[:, valid], PIXELS[:, INSIDE])

    west = np.uint8(np.indices((1, 200, 200))[2] < 50)
    valid = read_all(scene, area=in_degrees(tmp_path / "wide.tif", west, 2.99, 45.17, 0.0003))[2]
    np.testing.assert_array_equal(valid, cells_in_degrees(2.99, 45.17, 0.0003)[1] < 50)

    with pytest.raises(OutsideAreaError, match="outside the image"):
        read_all(scene, area=write_scene(tmp_path / "far.tif", west, left=900))
    with pytest.raises(InputError, match="must have one"):
        read_all(scene, area=scene)


def test_a_photo_takes_a_mask_or_a_shape_in_pixels(tmp_path):
    photo = np.uint8(PIXELS[:3] // 16).transpose(1, 2, 0)
    Image.fromarray(INSIDE).save(tmp_path / "mask.png")
    for area in tmp_path / "mask.png", INSIDE, DISC:
        np.testing.assert_array_equal(segment(photo, area=area, clusters=2).labels > 0, INSIDE)
    with pytest.raises(InputError, match="80 x 59 pixels, and the image 80 x 60"):
        segment(photo, area=INSIDE[1:])


def test_a_volume_takes_a_mask_that_is_stored_the_other_way_round(tmp_path):
    voxels, classes = phantom()
    inside = np.random.default_rng(0).random(voxels.shape) < 0.6
    mask = nibabel.Nifti1Image(np.uint8(inside).T, affine_of()).slicer[::-1]
    mask.to_filename(tmp_path / "mask.nii.gz")
    scan = write_nifti(tmp_path / "t1.nii", voxels)
    labels = segment(scan, area=tmp_path / "mask.nii.gz", clusters=3).labels
    np.testing.assert_array_equal(labels.T, classes * inside)
    result = segment(scan, area=inside.T, truth=labels, clusters=3)
    np.testing.assert_array_equal(result.labels, labels)
    assert result.scores["accuracy"] == 1


class Frame:
    """What `area` uses of a GeoDataFrame."""

    def __init__(self, shape, crs):
        geometry = shapely.geometry.mapping(on_the_ground(shape, crs))
        feature = {"type": "Feature", "properties": {"name": "farm"}, "geometry": geometry}
        self.__geo_interface__ = {"type": "FeatureCollection", "features": [feature]}
        self.crs = CRS(crs)


@pytest.mark.parametrize(
    "area",
    [
        Frame(DISC, "EPSG:3035"),
        Frame(DISC, "EPSG:4326"),
        on_the_ground(DISC),
        on_the_ground(DISC, 4326),
    ],
)
def test_an_array_is_clipped_to_a_frame_or_a_shape(tmp_path, area):
    xarray = pytest.importorskip("xarray")
    at = {"y": 5e6 - 5 - 10 * np.arange(60), "x": 5e5 + 5 + 10 * np.arange(80)}
    array = xarray.DataArray(PIXELS, at, ("band", "y", "x"), attrs={"crs": UTM["crs"]})
    result = segment(array, area=area, clusters=2, preset="none")
    np.testing.assert_array_equal(result.labels.reindex(at, fill_value=0) > 0, INSIDE)
    if area.__class__ is Frame and area.crs.is_geographic:
        gc.collect()
        assert result.plot()  # which reads the area again
