import errno
import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from rasterio.rpc import RPC
from rio_cogeo import cog_validate

from swarmseg.core import parallel
from swarmseg.core.raster import ArrayLabels, Georeference
from swarmseg.core.tiles import Window
from swarmseg.io.writers.cog import WrittenLabels, empty_file, write_labels
from swarmseg.io.writers.pyramid import Pyramid
from tests.disks import room_for
from tests.rasters import content_of

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

UTM = Georeference(rasterio.CRS.from_epsg(32633).to_wkt(), [10, 0, 500_000, 0, -10, 5_000_000])


def speckle(height, width, k=5):
    return np.random.default_rng(0).integers(0, k + 1, (height, width), np.uint16)


def write(path, classes, k=5, georeference=UTM, side=1024, names=None):
    names = names or [f"class {number + 1}" for number in range(k)]
    colours = [f"#{0x102030 + 0x0201 * number:06x}" for number in range(k)]
    write_labels(path, ArrayLabels(classes, k, side), georeference, names, colours)
    return path


def test_a_folder_whose_name_is_not_utf8_gets_a_georeferenced_map(tmp_path):
    path = write(tmp_path / "caf\udce9.tif" / "labels.tif", speckle(4, 4))
    with rasterio.open(path.rename(tmp_path / "plain.tif")) as written:
        assert (written.crs.to_epsg(), list(written.transform[:6])) == (32633, UTM.transform)


@pytest.mark.parametrize(
    "shape", [(1, 1), (321, 481), (513, 512), (1030, 1024), (1, 9000), (2100, 3), (1025, 2050)]
)
def test_a_map_of_any_shape_is_a_valid_cog_whose_levels_are_every_nth_pixel(tmp_path, shape):
    classes = speckle(*shape)
    path = write(tmp_path / "labels.tif", classes)
    assert cog_validate(path, strict=True, quiet=True) == (True, [], [])
    with rasterio.open(path) as written:
        np.testing.assert_array_equal(written.read(1), classes)
    with tifffile.TiffFile(path) as tiff:
        assert max(tiff.pages[-1].shape) <= 512
        for depth, page in enumerate(tiff.pages):
            np.testing.assert_array_equal(page.asarray(), classes[:: 2**depth, :: 2**depth])


def test_no_overview_invents_a_class_between_two_others(tmp_path):
    classes = np.full((1100, 1100), 2)
    classes[:550, ::2], classes[:550, 1::2] = 1, 3
    path = write(tmp_path / "labels.tif", classes, k=3)
    for level in (0, 1):
        with rasterio.open(path, overview_level=level) as overview:
            assert 2 not in overview.read(1)[: overview.height // 2]


def test_the_file_does_not_depend_on_tiles_cores_or_scheduler(tmp_path):
    classes = speckle(1100, 2100)
    contents = set()
    for side, engine in [(1024, [1]), (77, [4]), (2048, [2]), (1024, [2, "processes"])]:
        with parallel.using(*engine):
            contents.add(content_of(write(tmp_path / "labels.tif", classes, side=side)))
    assert len(contents) == 1


def test_each_pixel_is_read_once_and_never_more_than_a_tile_at_a_time(tmp_path):
    class Counting(ArrayLabels):
        def read(self, window):
            assert max(window.height, window.width) <= 100
            reads[window.slices] += 1
            return super().read(window)

    reads = np.zeros((1100, 2100), int)
    write_labels(tmp_path / "a.tif", Counting(reads * 0, 1, 100), UTM, ["a"], ["#000000"])
    assert (reads == 1).all()


@pytest.mark.parametrize(("k", "dtype"), [(255, "uint8"), (256, "uint16")])
def test_the_palette_has_the_colours_and_zero_is_transparent_nodata(tmp_path, k, dtype):
    classes = speckle(600, 40, k)
    with rasterio.open(write(tmp_path / "labels.tif", classes, k)) as written:
        assert (written.dtypes, written.nodata) == ((dtype,), 0)
        assert written.colormap(1)[0][3] == 0
        assert written.colormap(1)[2] == (0x10, 0x22, 0x31, 255)
        np.testing.assert_array_equal(written.read(1), classes)
    read_back = WrittenLabels(tmp_path / "labels.tif", k).read(Window(0, 0, 600, 40))
    np.testing.assert_array_equal(read_back, classes)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32633", (10, 0, 500_000, 0, -10, 5_000_000)),
        ("EPSG:4326", (0.1, 0, 10, 0, 0.1, 40)),  # south up
        ("EPSG:2263", (3, 1, 1e6, 1, -3, 2e5)),  # rotated
        ("+proj=laea +lat_0=47 +lon_0=8 +ellps=bessel", (5, 0, 0, 0, -5, 0)),
        ("+proj=ob_tran +o_proj=longlat +o_lat_p=40 +lon_0=10 +R=6371229", (1, 0, 5, 0, -1, 5)),
        (None, (2, 0, 100, 0, -2, 100)),  # a world file
    ],
)
def test_the_grid_and_the_crs_are_kept(tmp_path, crs, transform):
    crs = crs and rasterio.CRS.from_user_input(crs)
    place = Georeference(crs and crs.to_wkt(), list(transform))
    with rasterio.open(write(tmp_path / "a.tif", speckle(9, 9), georeference=place)) as written:
        assert written.crs == crs
        assert written.transform[:6] == transform


@pytest.mark.parametrize("epsg", [4326, None])
def test_control_points_are_kept_with_their_crs(tmp_path, epsg):
    points = [[0, 0, 10, 50, 1], [0, 9, 11, 50.1, 2], [9, 0, 10.1, 49, 3], [9, 9, 11, 49, 4]]
    crs = epsg and rasterio.CRS.from_epsg(epsg)
    place = Georeference(gcps=points, gcp_crs=crs and crs.to_wkt())
    with rasterio.open(write(tmp_path / "a.tif", speckle(9, 9), georeference=place)) as written:
        assert [[p.row, p.col, p.x, p.y, p.z] for p in written.gcps[0]] == points
        assert (written.gcps[1] or None) == crs
        assert written.transform.is_identity and not written.crs


def test_rpcs_are_kept(tmp_path):
    terms = np.random.default_rng(0).random((4, 20)).round(9).tolist()
    rpcs = RPC(1, 2, 3, 4, terms[0], terms[1], 5, 6, 7, 8, terms[2], terms[3], 9, 10, 0.5, 0.25)
    place = Georeference(rpcs=rpcs.to_gdal())
    with rasterio.open(write(tmp_path / "a.tif", speckle(9, 9), georeference=place)) as written:
        assert written.rpcs == rpcs
        assert written.transform.is_identity and not written.crs


def test_a_photo_gets_no_georeferencing_and_does_not_load_gdal(tmp_path):
    script = """if True:
        import sys, pathlib, numpy
        from swarmseg.core.raster import ArrayLabels, Georeference
        from swarmseg.io.writers.cog import write_labels
        labels = ArrayLabels(numpy.ones((4, 4)), 1)
        write_labels(pathlib.Path(sys.argv[1]), labels, Georeference(), ["a"], ["#000000"])
        sys.exit("rasterio" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.tif"], check=True)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert not [tag for tag in tiff.pages[0].tags if 33000 < tag.code < 42113]


@pytest.mark.parametrize(
    ("side", "dtype", "is_big"),
    # At 60,000 pixels the image alone would fit into 4 GB, but not with its overviews.
    [(50_000, "u1", False), (60_000, "u1", True), (70_000, "u1", True), (50_000, "u2", True)],
)
def test_bigtiff_follows_the_uncompressed_size_with_overviews(side, dtype, is_big):
    header = empty_file(Pyramid(side, side, 1, np.dtype(dtype)), 0, None, [])
    header.seek(0)
    with tifffile.TiffFile(header) as tiff:
        assert tiff.is_bigtiff == is_big


def test_a_bigtiff_is_a_valid_cog_and_reads_back(tmp_path, monkeypatch):
    monkeypatch.setattr(Pyramid, "needs_bigtiff", True)
    classes = speckle(700, 600)
    path = write(tmp_path / "labels.tif", classes)
    assert path.read_bytes()[:3] == b"II+"
    assert cog_validate(path, strict=True, quiet=True)[0]
    np.testing.assert_array_equal(WrittenLabels(path, 5).read(Window(0, 0, 700, 600)), classes)


def test_gdal_finds_the_names_as_text_when_it_copies_the_map(tmp_path):
    names = ["forêt <b> & 水", "=1+1"]
    path = write(tmp_path / "labels.tif", speckle(9, 9, 2), 2, names=names)
    rasterio.shutil.copy(path, tmp_path / "copy.vrt", driver="VRT")
    band = ElementTree.parse(tmp_path / "copy.vrt").find("VRTRasterBand")
    assert [category.text for category in band.iter("Category")] == [None, *names]
    rows = [[cell.text for cell in row] for row in band.iter("Row")]
    assert rows == [["1", names[0], "16", "32", "48"], ["2", names[1], "16", "34", "49"]]


def test_replacing_a_map_clears_stale_sidecars_and_spools_but_keeps_the_users_files(tmp_path):
    (tmp_path / ".spool.labels.tif").mkdir()
    stale = ["labels.tif.aux.xml", "labels.tif.ovr", "labels.tif.vat.dbf", ".spool.labels.tif/x"]
    kept = {"labels.qml", "labels.tif.qml", "other.tif.ovr"}
    for name in [*stale, *kept]:
        (tmp_path / name).write_text("old")
    write(tmp_path / "labels.tif", speckle(9, 9))
    assert {file.name for file in tmp_path.iterdir()} == kept | {"labels.tif", "labels.tif.aux.xml"}
    assert "old" not in (tmp_path / "labels.tif.aux.xml").read_text()


@pytest.mark.parametrize("missing", [1, 100_000])
def test_running_out_of_space_raises_and_keeps_the_old_map(tmp_path, missing):
    classes = speckle(600, 600)
    room = write(tmp_path / "labels.tif", classes).stat().st_size - missing
    write(tmp_path / "labels.tif", classes[:9, :9])
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with room_for(room), pytest.raises(OSError) as raised:
        write(tmp_path / "labels.tif", classes)
    assert raised.value.errno == errno.EFBIG
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.fixture(scope="module")
def written_map(tmp_path_factory):
    classes = speckle(1100, 700)
    path = write(tmp_path_factory.mktemp("map") / "labels.tif", classes)
    return classes, pickle.loads(pickle.dumps(WrittenLabels(path, 5)))


@given(*[st.lists(st.integers(0, n), min_size=2, max_size=2, unique=True) for n in (1100, 700)])
def test_any_window_of_a_written_map_reads_back(written_map, rows, columns):
    classes, labels = written_map
    window = Window(min(rows), min(columns), int(np.ptp(rows)), int(np.ptp(columns)))
    np.testing.assert_array_equal(labels.read(window), classes[window.slices])
