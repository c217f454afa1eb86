"""Maps from labels, and questions, through `segment`."""

import json

import numpy as np
import pytest
import rasterio
from PIL import Image

from swarmseg import SwarmsegError, segment
from tests.covers import COVERS, POINTS, TRUE, write_covers
from tests.field_data import STORED, degrees, write_boxes, write_points
from tests.volumes import phantom, write_nifti
from tests.workflows import UTM, write_image


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_covers(tmp_path_factory.mktemp("scene") / "a.tif")


def rows(points):
    return [{"row": row, "column": column, "class": name} for row, column, name in points]


def named_map(result):
    return np.vectorize(result.names.get)(result.labels)


def notes(result):
    return " ".join(result.notes)


def test_every_form_of_the_same_points_gives_one_map(scene, tmp_path):
    result = segment(scene, points=write_points(tmp_path / "p.csv", POINTS))
    assert (named_map(result) == COVERS[TRUE]).all()
    assert result.names == dict(enumerate(sorted(COVERS), 1))
    assert [result.model.colours[n] for n in (1, 3)] == ["#226633", "#3377cc"]
    columns = dict(
        zip(["row", "column", "class"], np.array(POINTS, object).T.tolist(), strict=True)
    )
    halves = [write_points(tmp_path / f"{n}.csv", POINTS[n::2]) for n in (0, 1)]
    as_numpy_writes = rows((f"{row:e}", f"{column:e}", name) for row, column, name in POINTS)
    for points in rows(POINTS), columns, halves, as_numpy_writes:
        assert np.array_equal(segment(scene, points=points).labels, result.labels)


def test_a_point_overrules_a_polygon_and_a_small_polygon_a_large_one(scene, tmp_path):
    boxes = [(0, 0, 48, 36, "water"), (0, 12, 48, 36, "plants"), (0, 36, 48, 48, "soil")]
    points = (
        write_boxes(tmp_path / "p.gpkg", boxes),
        write_points(tmp_path / "p.csv", [(0, 0, "water")]),
    )
    result = segment(scene, points=points)
    assert (named_map(result) == np.array(["water", "plants", "plants", "soil"])[TRUE]).all()
    assert "two classes" not in notes(result)


def test_painted_numbers_are_kept_in_every_output_and_grade_nothing(scene, tmp_path):
    values, painted = np.array([511, 311, 7, 2000]), np.zeros((48, 48), np.uint16)
    painted[10:14], painted[30:34] = values[TRUE[:4]], values[TRUE[:4]]
    coarser = UTM | {"transform": UTM["transform"] @ rasterio.Affine.scale(2)}
    for points in painted, write_image(tmp_path / "p.tif", painted[None, ::2, ::2], **coarser):
        result = segment(scene, points=points, truth=values[TRUE])
        assert np.array_equal(result.labels, values[TRUE])
        assert sum(row["samples"] for row in result.accuracy) == 48 * 40
    result.save(tmp_path / "out", memberships=True, polygons=True)
    assert [row["class"] for row in result.classes] == [7, 311, 511, 2000]
    assert {row["stratum"] for row in result.sample(40)} == {*values}
    assert len((tmp_path / "out/legend.csv").read_text().splitlines()) == 5
    with rasterio.open(tmp_path / "out/memberships.tif") as shares:
        assert shares.descriptions == ("7", "311", "511", "2000")
        assert np.array_equal(np.sort(values)[shares.read().argmax(axis=0)], result.labels)
    with pytest.raises(SwarmsegError, match="cannot"):
        segment(scene, model=tmp_path / "out/model.json", truth=painted, truth_ignore=0)


def test_a_photo_is_painted_in_colours(tmp_path):
    """The halves have the same colours, and differ only in texture."""
    rng = np.random.default_rng(0)
    photo = np.hstack([rng.integers(60, 190, (96, 64, 3)), rng.integers(118, 132, (96, 64, 3))])
    painted = np.zeros((96, 128, 3), np.uint8)
    painted[20:80, 30], painted[20:80, 100] = [255, 0, 0], [0, 0, 255]
    Image.fromarray(painted).save(tmp_path / "strokes.png")
    result = segment(photo.astype(np.uint8), points=tmp_path / "strokes.png")
    assert (result.labels == np.repeat([2, 1], 64)).mean() > 0.95
    assert result.model.colours == ["#0000ff", "#ff0000"]


def test_a_volume_is_asked_about_and_taught_by_slices(tmp_path):
    voxels, classes = phantom()
    path = write_nifti(tmp_path / "v.nii.gz", voxels)
    asked = segment(path, clusters=3).ask(24)
    for row in asked:
        row["class"] = 1 + np.unique(classes).searchsorted(
            classes[row["slice"], row["row"], row["column"]]
        )
    expected = 1 + np.unique(classes, return_inverse=True)[1].reshape(classes.shape)
    assert np.mean(expected == segment(path, points=asked).labels.T) > 0.93
    with pytest.raises(SwarmsegError, match="needs a column `slice`"):
        segment(path, points=rows(POINTS))


def test_a_creek_and_ponds_stay_among_labels_on_a_lake():
    water = np.zeros((96, 96), bool)
    water[:30, :30] = water[60, :] = water[80:82, 20:22] = water[20:23, 70:73] = True
    image = np.where(water[..., None], [300, 400, 250, 100], [250, 500, 300, 3000])
    image = image + np.random.default_rng(0).normal(0, 25, image.shape)
    labels = [(10, 10, 1), (20, 15, 1), (45, 45, 2), (75, 70, 2), (10, 50, 2)]
    is_wrong = (segment(image, points=rows(labels)).labels == 1) != water
    assert is_wrong.sum() <= 5  # of the 109 pixels in the creek and the ponds


def test_the_model_and_map_do_not_depend_on_the_tiles(tmp_path):
    pixels = np.random.default_rng(0).gamma(4, 100, (3, 90, 430)) * np.linspace(1, 3, 430)
    pixels[:, 40:50, 100:120] = 0
    path = write_image(tmp_path / "a.tif", pixels.astype(np.uint16), nodata=0, **UTM)
    places = np.random.default_rng(1).integers(0, [90, 430], (400, 2))
    points = rows((row, column, 1 + column // 150) for row, column in places)
    whole, tiled = (segment(path, points=points, tile=tile) for tile in (None, 64))
    assert whole.model.classifier.to_json() == tiled.model.classifier.to_json()
    assert np.array_equal(whole.labels, tiled.labels)
    assert len(whole.model.classifier.landmarks) <= 160
    assert np.array_equal(whole.labels == 0, pixels[0] == 0)


def test_a_class_keeps_its_number_and_colour_where_others_are_missing(scene, tmp_path):
    far = [(900, 900, "alder"), *POINTS]
    whole = segment(scene, points=write_points(tmp_path / "p.csv", far))
    with rasterio.open(scene) as file:
        hazy = write_image(tmp_path / "b.tif", file.read()[:, :, 12:] // 2 + 500, **UTM)
    moved = [(row, column - 12, name) for row, column, name in far]
    part = segment(hazy, points=write_points(tmp_path / "q.csv", moved))
    assert part.names == {2: "crop", 3: "forest", 4: "soil"} and whole.names[5] == "water"
    assert part.model.colours == whole.model.colours[:4]
    assert "No label of alder, water could be used" in notes(part)


def test_questions_lie_inside_each_cover_and_then_at_one_that_has_no_label(scene):
    first = segment(scene).ask(5)
    assert {TRUE[row["row"], row["column"]] for row in first} == {0, 1, 2, 3}
    assert all(2 <= row["column"] % 12 < 10 or row["column"] in (0, 1, 46, 47) for row in first)
    assert (first[0]["lon"], first[0]["lat"]) == pytest.approx(
        degrees(first[0]["row"], first[0]["column"])
    )
    result = segment(scene, points=rows(POINTS[5:]))
    assert TRUE[0, result.ask(1)[0]["column"]] == 0


def test_no_question_is_repeated_until_the_pixels_run_out():
    image, asked = np.arange(16.0).reshape(4, 4), rows([(0, 0, "low"), (3, 3, "high")])
    for _ in range(3):
        asked += segment(image, points=asked).ask(5)
    assert sorted((row["row"], row["column"]) for row in asked) == [*np.ndindex(4, 4)]
    assert segment(image, points=asked).ask() == []


def test_the_guide_finds_a_wrong_label_and_is_not_fooled_by_neighbours(scene, tmp_path):
    result = segment(scene, points=rows([*POINTS, (20, 3, "soil")]))
    assert "As a guide, 95% of 21 labels" in notes(result)
    assert "soil at row 20, column 3" in notes(result) and "looks like water" in notes(result)
    # Classes that mean nothing, in clumps: each label has a twin, but no other clump tells of it.
    clumps = [(6 * i, 6 * j, (i + j) % 2) for i in range(8) for j in range(8)]
    points = [(row + 2 + step, column + 2, f"c{n}") for row, column, n in clumps for step in (0, 1)]
    share = notes(segment(scene, points=rows(points))).split("As a guide, ")[1].split("%")[0]
    assert int(share) < 60


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (rows(POINTS[:5]), "only the class water"),
        (rows([(1, 1, ""), (2, 2, None)]), "Nothing in points.csv has a class"),
        (rows([(48, 1, "a"), (-1, 2, "b")]), "48 rows and 48 columns. They count from 0"),
        (rows([(1, 1, "a"), (1, 1, "b")]), "two classes to 1 pixel.*a and b at row 1, column 1"),
        (rows([(1, "x", "a")]), "`column` is 'x'"),
        (rows([(1, "1,020", "a")]), "no mark for thousands"),
        ([{"image": "b.tif"} | row for row in rows(POINTS)], "no entry whose `image`"),
        ([{"lon": 45.153, "lat": 3.001, "class": "a"}], "swapped"),
        ([{"lon": 10, "lat": 50, "class": "a"}], "outside the image"),
        ({"row": [1, 2], "column": [1], "class": [1, 2]}, "one length"),
        (np.ones((4, 4), int), "need the image's size"),
        (np.zeros((48, 48), int), "Nothing in points.npy has a class"),
        (np.full((48, 48), 0.5), "does not hold labels"),
        ("missing.tif", "does not exist"),
    ],
)
def test_bad_labels_get_their_cause(scene, points, cause):
    with pytest.raises(SwarmsegError, match=cause):
        segment(scene, points=points)


@pytest.mark.parametrize("key", ["landmarks", "coefficients", "weights", "classes", "reach"])
def test_a_damaged_model_is_refused(scene, tmp_path, key):
    stored = json.loads((STORED / "0.3.0-taught/model.json").read_text())
    stored["classifier"][key].pop()
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(SwarmsegError, match="is not a model"):
        segment(scene, model=tmp_path / "model.json")
