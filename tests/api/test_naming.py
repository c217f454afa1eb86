import csv

import numpy as np
import pyogrio.raw
import pytest
import rasterio

from swarmseg import SwarmsegError, segment
from tests.covers import COVERS, POINTS, TRUE, write_covers
from tests.field_data import type_in, write_boxes, write_points
from tests.workflows import UTM, write_image


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_covers(tmp_path_factory.mktemp("scene") / "a.tif")


@pytest.fixture(scope="module")
def plain(scene):
    return segment(scene, clusters=4, preset="none", majority=3)


def named_map(result):
    return np.vectorize(result.names.get)(result.labels)


@pytest.mark.parametrize("preset", ["none", "auto"])
def test_points_name_and_merge_many_classes(scene, tmp_path, preset):
    result = segment(scene, points=write_points(tmp_path / "p.csv", POINTS), preset=preset)
    assert len(result.centres) > 2 * len(COVERS)
    assert (named_map(result) == COVERS[TRUE]).mean() > 0.99
    assert sorted(row["name"] for row in result.classes) == sorted(COVERS)
    strongest = {
        row["name"]: np.argmax([*bytes.fromhex(row["colour"][1:])]) for row in result.classes
    }
    assert (strongest["forest"], strongest["water"]) == (1, 2)


def test_a_cover_without_points_stays_unnamed_and_a_mixed_class_is_reported(scene, plain, tmp_path):
    points = [
        (row, column, "sand" if row > 24 < column - 12 else name) for row, column, name in POINTS
    ]
    result = segment(scene, model=plain, points=write_points(tmp_path / "p.csv", points[5:]))
    assert result.names == {1: "class 1", 2: "forest", 3: "crop", 4: "soil"}
    assert "No point speaks for class 1 (25% of the map)" in " ".join(result.notes)
    assert "mixed: 4 (soil and sand)" in " ".join(result.notes)
    parted = segment(scene, model=result, points=tmp_path / "p.csv", legend={4: {"split": 2}})
    assert (named_map(parted)[24:, 36:] == "sand").all()


@pytest.mark.parametrize("is_merged", [False, True])
def test_points_name_both_parts_of_a_mixed_class(scene, plain, tmp_path, is_merged):
    """The darker part, which keeps the number, is not the one that gave the class its name."""
    bright = "forest" if is_merged else "sand"
    soil = [(row, 42, bright) for row in range(26, 46, 4)] + [(5, 42, "crop"), (9, 42, "crop")]
    points = write_points(tmp_path / "p.csv", POINTS[:15] + soil)
    expected = COVERS[TRUE].astype(object)
    expected[:24, 36:], expected[24:, 36:] = "crop", bright
    result = segment(scene, model=plain, points=points)
    assert len(result.names) == 4 - is_merged
    for legend in {4: {"split": 2}}, {}:
        result = segment(scene, model=result, points=points, legend=legend)
        assert (named_map(result) == expected).all()
        assert len(result.names) == (3 if is_merged else 5)


def test_polygons_name_classes_too(scene, plain, tmp_path):
    boxes = [(2, 12 * n + 2, 40, 12 * n + 9, name) for n, name in enumerate(COVERS)]
    result = segment(scene, model=plain, points=write_boxes(tmp_path / "p.shp", boxes))
    assert (named_map(result) == COVERS[TRUE]).all()


def test_points_keep_a_typed_name_and_the_classes_merged_into_it(scene, tmp_path):
    points = write_points(tmp_path / "p.csv", POINTS)
    first = segment(scene, points=points, clusters=12, preset="none")
    water = int(first.labels[0, 0])
    again = segment(scene, model=first, points=points, legend={water: "lake"})
    assert again.names == first.names | {water: "lake"}
    assert np.array_equal(again.labels, first.labels)

    merged = next(number for number in range(1, 13) if number not in first.names)
    renamed = segment(scene, model=first, points=points, legend={merged: "marsh"})
    assert renamed.names == first.names | {merged: "marsh"}


def test_points_that_named_a_saved_model_do_not_grade_its_maps(scene, plain, tmp_path):
    points = write_points(tmp_path / "p.csv", POINTS)
    segment(scene, model=plain, points=points).save(tmp_path / "saved")
    with pytest.raises(SwarmsegError, match="20 named the map"):
        segment(scene, model=tmp_path / "saved/model.json", truth=points)
    other = write_points(tmp_path / "t.csv", [(1, 1, "water"), (1, 13, "crop")])
    assert (
        segment(scene, model=tmp_path / "saved/model.json", truth=other).scores["accuracy"] == 0.5
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [("45.153,3.001", "swapped"), ("10,50", "outside the image"), ("500100,4999900", "CRS")],
)
def test_misplaced_points_get_their_cause(scene, plain, tmp_path, line, cause):
    (tmp_path / "p.csv").write_text(f"lon,lat,class\n{line},water\n")
    with pytest.raises(SwarmsegError, match=cause):
        segment(scene, model=plain, points=tmp_path / "p.csv")


def test_a_split_is_kept_by_the_model_alone_and_can_be_taken_back(scene, plain):
    split = segment(scene, model=plain, legend={4: {"split": 2}})
    expected = plain.labels.copy()
    expected[24:, 36:] = 5
    assert np.array_equal(split.labels, expected)
    assert split.centres[4] - split.centres[3] == pytest.approx([300] * 4, abs=8)
    assert np.array_equal(segment(scene, model=split.model).labels, expected)
    undone = segment(scene, model=split, legend={4: {"split": ""}})
    assert undone.model.as_json()["centres"] == plain.model.as_json()["centres"]


@pytest.mark.parametrize("settings", [{"preset": "none", "majority": 3, "sieve": 4}, {}])
def test_a_split_of_merged_classes_moves_no_other_pixel_however_the_map_is_cleaned(scene, settings):
    before = segment(scene, clusters=12, legend={9: {"merge_into": 11}}, **settings)
    after = segment(scene, model=before, legend={11: {"split": 3}})
    assert np.array_equal(np.isin(after.labels, [11, 13, 14]), before.labels == 11)
    assert np.array_equal(after.labels[before.labels != 11], before.labels[before.labels != 11])
    assert len(np.unique(after.labels[before.labels == 11])) > 1
    assert np.array_equal(segment(scene, model=after).labels, after.labels)


def test_a_part_keeps_its_name_when_another_split_goes(scene, plain):
    one = segment(scene, model=plain, legend={1: {"split": 2}})
    both = segment(scene, model=one, legend={4: {"split": 2}})
    both = segment(scene, model=both, legend={6: "sand"})
    assert named_map(segment(scene, model=both, legend={1: {"split": 1}}))[40, 40] == "sand"


def test_a_result_saves_itself_and_its_legend_is_used_and_kept(scene, plain, tmp_path):
    plain.save(tmp_path)
    type_in(tmp_path, {1: {"name": "water"}, 3: {"merge_into": "2"}})
    result = segment(scene, model=tmp_path / "model.json", truth=TRUE)
    assert result.names == {1: "water", 2: "class 2", 4: "class 4"}
    assert result.scores["accuracy"] == 0.75
    result.save(tmp_path / "again", polygons=True, memberships=True, zarr=True)
    assert set(pyogrio.raw.read(tmp_path / "again/polygons.gpkg")[3][1]) == {*result.names.values()}
    with rasterio.open(tmp_path / "again/labels.tif") as saved:
        assert np.array_equal(saved.read(1), result.labels) and saved.crs == UTM["crs"]
    rows = csv.DictReader((tmp_path / "again/classes.csv").read_text().splitlines())
    assert [float(row["area_ha"]) for row in rows] == [5.76, 11.52, 5.76]
    assert (tmp_path / "again/labels.tif.aux.xml").read_text().count("<Row") == 3
    (tmp_path / "again/classes.csv").write_text("mine")
    plain.save(tmp_path / "again")
    assert "water" in (tmp_path / "again/earlier-1/legend.csv").read_text()
    assert (tmp_path / "again/classes.edited.csv").read_text() == "mine"
    assert not (tmp_path / "again/accuracy.csv").exists()


def test_a_result_plots_its_names(scene, plain):
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    figure = segment(scene, model=plain, legend={1: "water"}).plot(Figure().add_subplot())
    assert "water" in [text.get_text() for text in figure.findobj(Text)]


def test_a_small_class_takes_the_name_of_most_of_its_points(tmp_path):
    labels = np.repeat([0, 1, 2], [150, 3350, 6500]).reshape(100, 100)
    image = write_image(tmp_path / "a.tif", (50 + 50 * labels[None]).astype(np.uint8), **UTM)
    counts = {0: [55, 8, 12], 2: [0, 153, 11], 50: [1, 9, 313]}  # by first row, as in a sample
    points = [
        (row + index // 100, index % 100, name)
        for row, each in counts.items()
        for index, name in enumerate(np.repeat([*"abc"], each))
    ]
    result = segment(image, points=write_points(tmp_path / "p.csv", points), clusters=3)
    assert result.names == {1: "a", 2: "b", 3: "c"}
