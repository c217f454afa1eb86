"""What is fill and what is data, in files that do not say."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from swarmseg import segment
from swarmseg.io import readers
from swarmseg.settings import Settings
from tests.districts import centres_in, read_all, write_boundary, write_scene
from tests.io.products.generated import COLUMNS, COVERS, ROWS, four_covers, same_classes
from tests.io.readers.helpers import open_file, read, whole, write
from tests.volumes import write_nifti

STORED = Path(__file__).parents[2] / "stored"
FRAME = np.maximum(abs(ROWS - 47.5), abs(COLUMNS - 47.5)) > 42
CORNERS = abs(ROWS - 47.5) + abs(COLUMNS - 47.5) > 52  # around a scene that is turned
LAKE = (ROWS // 12 == 3) & (COLUMNS // 12 == 3)


def covers(value=0, where=False):
    return np.where(where, value, four_covers() * 1e4).astype(np.uint16)


def tree_cover():
    grain = np.random.default_rng(0).integers(0, 20, COVERS.shape)
    return np.uint8((COVERS > 0) * (COVERS * 25 + grain))


def with_gaps():
    pixels = np.float32(four_covers())
    pixels[1, LAKE] = np.nan
    return pixels


def with_codes(path, codes=(1, 2, 3, 4), name="landcover"):
    pixels = np.uint16([*covers(), np.take(codes, (ROWS // 8) % 4)])
    return write(path, pixels, attributes={"descriptions": [*"abcd", name]})


@pytest.mark.parametrize("margin", [FRAME, CORNERS])
@pytest.mark.parametrize(("n_bands", "value"), [(4, 65535), (4, 255), (2, 1), (1, 0)])
def test_a_flat_margin_is_fill_and_the_same_value_inside_is_data(tmp_path, margin, n_bands, value):
    path = write(tmp_path / "a.tif", covers(value, margin | LAKE)[-n_bands:])
    raster = open_file(path, tile=17)
    np.testing.assert_array_equal(whole(raster).valid, ~margin)
    assert any(f"flat margin of the data: {value}." in note for note in raster.info.notes)
    assert read(path, keep_fill=True).valid.all()
    assert read(path, nodata="none").valid.all()


@pytest.mark.parametrize(
    "margin", [COLUMNS > 60 + 0.21 * ROWS, ROWS < 9, ROWS + COLUMNS < 30, COLUMNS > 75 + ROWS % 3]
)
def test_zeros_beside_a_swath_are_fill_in_a_single_band(tmp_path, margin):
    path = write(tmp_path / "a.tif", covers(0, margin)[-1])
    np.testing.assert_array_equal(read(path, tile=17).valid, ~margin)
    assert read(path, keep_fill=True, nodata="none").valid.all()


def test_a_margin_is_traced_through_the_windows_of_a_large_scene(tmp_path):
    rows, columns = np.ogrid[:2300, :2100]
    margin = abs(rows - 1150) + abs(columns - 1050) > 1200
    pixels = np.where(margin, 255, (rows + columns) % 256).astype(np.uint8)
    valid = read(write(tmp_path / "a.tif", pixels, tiled=True)).valid
    assert not valid[margin].any()
    assert valid[abs(rows - 1150) + abs(columns - 1050) < 600].all()
    assert valid[pixels != 255].all()


def test_a_file_that_states_its_nodata_has_no_other_margin(tmp_path):
    assert read(write(tmp_path / "a.tif", covers(7, FRAME), nodata=9)).valid.all()


@pytest.mark.parametrize(
    "pixels",
    [
        tree_cover(),
        covers(65535, (ROWS < 48) & (COLUMNS < 48)),
        covers(65535, COVERS == 1),
        covers(120, (ROWS < 20) | (COLUMNS < 20)),
        covers(0, 20 + 6 * np.sin(ROWS / 7) > COLUMNS)[-1],
        np.uint8(np.where(FRAME, 1, COVERS)),
        np.uint16(LAKE * 500 + np.random.default_rng(1).normal(-8, 9, LAKE.shape).clip(0))
        * ~((ROWS % 95 == 0) & (COLUMNS % 95 == 0)),
    ],
    ids=[
        "zeros",
        "saturated corner",
        "saturated fields",
        "coast",
        "bays",
        "codes",
        "clipped noise",
    ],
)
def test_flat_ground_is_data(tmp_path, pixels):
    assert read(write(tmp_path / "a.tif", pixels)).valid.all()


@pytest.mark.parametrize("bands", [0, slice(3)])
def test_a_photos_backdrop_is_data(tmp_path, bands):
    photo = np.uint8(np.where(FRAME, 255, four_covers() * 400)).transpose(1, 2, 0)[..., bands]
    Image.fromarray(photo).save(tmp_path / "a.png")
    assert read(tmp_path / "a.png").valid.all()
    assert whole(readers.ArrayRaster(photo, Settings())).valid.all()


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_a_stripped_brain_has_three_tissues_and_no_air(tmp_path, dtype):
    radii = np.linalg.norm(np.mgrid[-1:1:12j, -1:1:40j, -1:1:36j], axis=0)
    tissues = np.digitize(-radii, [-0.9, -0.75, -0.5])
    grain = np.random.default_rng(0).normal(0, 3, radii.shape)
    voxels = ((np.take([0, 50, 150, 200], tissues) + grain) * (tissues > 0)).astype(dtype)
    labels = segment(write_nifti(tmp_path / "t1.nii.gz", voxels), clusters=3).labels
    np.testing.assert_array_equal(labels.T, tissues)


@pytest.mark.parametrize("tile", [None, 16])
def test_air_in_a_hollow_is_fill_and_a_closed_or_cut_cavity_is_data(tmp_path, tile):
    body = np.zeros((12, 40, 36), bool)
    body[:10, 5:35, 5:30] = True  # the first slice cuts through it
    body[6:, 10:15, 10:15] = False  # a hollow that is open only towards the last slice
    voxels = np.random.default_rng(0).integers(50, 200, body.shape, np.uint8) * body
    voxels[4:6, 20:23, 20:23] = voxels[:3, 26:29, 10:13] = 0
    labels = segment(write_nifti(tmp_path / "t1.nii.gz", voxels), clusters=2, tile=tile).labels
    np.testing.assert_array_equal(labels.T > 0, body)


@pytest.mark.parametrize("stated_by", ["name", "sidecar", "own file"])
def test_the_numbering_of_categories_makes_no_difference(tmp_path, stated_by):
    names = "<CategoryNames><Category>peat</Category><Category>clay</Category></CategoryNames>"
    sidecar = '<PAMDataset><PAMRasterBand band="{}">' + names + "</PAMRasterBand></PAMDataset>"
    if stated_by == "own file":
        write(tmp_path / "a.tif", covers())
        write(tmp_path / "soil.tif", np.uint16(ROWS // 8 % 2 * 900))
        (tmp_path / "soil.tif.aux.xml").write_text(sidecar.format(1))
    elif stated_by == "sidecar":
        with_codes(tmp_path / "a.tif", (900, 1, 40, 2), "soil")
        (tmp_path / "a.tif.aux.xml").write_text(sidecar.format(5))
    else:
        with_codes(tmp_path / "a.tif", (900, 1, 40, 2))
    result = segment(tmp_path, clusters=4, preset="none", stack="all")
    assert same_classes(result.labels, COVERS, COVERS >= 0)
    assert any("Left out as codes of categories" in note for note in result.notes)
    assert open_file(tmp_path, stack="all", bands="all").info.n_bands == 5


EARLIER = {
    "zeros": lambda path: write(path, tree_cover()),
    "saturated": lambda path: write(path, covers(65535, COVERS == 1)),
    "margin": lambda path: write(path, covers(900, FRAME)),
    "gaps": lambda path: write(path, with_gaps()),
    "codes": with_codes,
}


@pytest.mark.parametrize("case", EARLIER)
def test_a_model_of_format_2_reads_an_image_as_it_did(tmp_path, case):
    """0.2.1 made the stored models and maps from these images, with three classes."""
    path = EARLIER[case](tmp_path / "a.tif")
    labels = segment(path, model=STORED / "fill" / f"{case}.json").labels
    np.testing.assert_array_equal(labels, Image.open(STORED / "fill" / f"{case}.png"))


def _faulty(rng):
    """Four covers with some of: a margin or a collar, fill, black or saturated patches, gaps."""
    pixels = np.float32(covers())[: rng.choice([1, 2, 4])]
    for value in rng.choice([0, -9999, 65535, np.nan], 2):
        top, left = rng.integers(0, 80, 2)
        pixels[rng.choice([0, slice(None)]), top : top + 14, left : left + 14] = value
    pixels[:, [FRAME, CORNERS, COLUMNS < 9, LAKE][rng.integers(4)]] = rng.choice([0, 255, -9999])
    return pixels


@pytest.mark.parametrize("seed", range(18))
def test_area_tile_and_the_order_of_files_change_no_value_or_validity(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("swarmseg.io.readers.pixels.gaps._SAMPLE", 200)  # for speed
    rng = np.random.default_rng(seed)
    join = [{}, {"mosaic": True}, {"stack": "all"}][seed % 3]
    first = _faulty(rng)
    images = [first, first[:, ::-1] if join.get("mosaic") else _faulty(rng)][: 1 + bool(join)]
    for folder, names in (("one", "ab"), ("other", "ba")):
        for index, (name, image) in enumerate(zip(names, images, strict=False)):
            left = 96 * index * ("mosaic" in join)
            write_scene(tmp_path / folder / f"{name}.tif", image, left=left)
    info, pixels, valid = read_all(tmp_path / "one", **join)

    _, renamed, renamed_valid = read_all(tmp_path / "other", tile=int(rng.integers(9, 70)), **join)
    np.testing.assert_array_equal(renamed_valid, valid)
    same = valid
    if "stack" in join:  # The names order its bands, which affects rounding in estimates.
        renamed = np.roll(renamed, len(first), axis=0)
        same = read_all(tmp_path / "one", gaps="drop", **join)[2]
    np.testing.assert_array_equal(renamed[:, same], pixels[:, same])

    for _ in range(3):
        centre = rng.uniform(0, [info.width, info.height])
        shape = shapely.Point(centre).buffer(rng.uniform(5, 50))
        area = write_boundary(tmp_path / "area.geojson", [shape], "EPSG:32631")
        _, cut, cut_valid = read_all(tmp_path / "one", area=area, tile=32, **join)
        expected = valid & centres_in(shape, *valid.shape)
        np.testing.assert_array_equal(cut[:, cut_valid], pixels[:, expected])
