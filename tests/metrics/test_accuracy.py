import csv
from itertools import zip_longest

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from sklearn import metrics

import swarmseg
from swarmseg.cli.sample import sample
from swarmseg.core.errors import InputError
from swarmseg.core.files import LOCK, write_csv
from swarmseg.core.raster import ArrayLabels, Georeference
from swarmseg.io.field_data import read_field_data
from swarmseg.io.writers.cog import write_labels
from swarmseg.metrics.accuracy_sample import allocate, allocate_for_margin, draw_sample
from swarmseg.metrics.estimates import area_estimates
from swarmseg.metrics.grading import Counts, grade
from tests.field_data import PLACE, write_boxes, write_points
from tests.metrics.cases import judge, make_case
from tests.rasters import MemoryRaster

LABELS = np.tile(np.repeat(np.uint8([1, 2, 3]), [10, 20, 30]), (40, 1))
NAMES = ["water", "forest", "crop"]


def graded(truth, names=NAMES, labels=LABELS, named_by=None, **settings):
    fields = {"truth": truth, "names": names, "named_by": named_by}
    case = make_case(labels[None], labels, [1, 2, 3], 16, {"georeference": PLACE}, **fields)
    return judge(case, metrics="psnr", **settings)


def column(record, name):
    return [row[name] for row in record["accuracy"]]


def assert_no_estimates(record):
    assert record["overall_interval"] is None
    for name in (
        "estimated_ha",
        "interval_ha",
        "estimated_share",
        "users_interval",
        "producers_interval",
    ):
        assert set(column(record, name)) == {None}


def from_strata(counts, pixels):
    """Counts have a row for each stratum. Pixels are 30 m wide."""
    names = list("abcd"[: len(pixels)])
    classes = [
        {"number": number, "name": name, "pixels": n, "area_m2": 900.0 * n}
        for number, (name, n) in enumerate(zip(names, pixels, strict=True), 1)
    ]
    labels, points = names[: len(counts[0])], np.zeros((0, 4), int)
    return grade(Counts("points", labels, np.transpose(counts), points=points), classes)


def test_the_worked_example_of_olofsson():
    counts = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]]
    agreement = from_strata(counts, [200_000, 150_000, 3_200_000, 6_450_000])
    record = agreement.record
    assert np.round(column(record, "estimated_ha")).tolist() == [21_158, 11_686, 285_770, 581_386]
    hidden = 580_500 * (1 - 0.05 ** (1 / 325))  # what the largest stratum's points could all miss
    intervals = np.hypot([6_158, 3_756, 15_510, 16_282], hidden)
    assert column(record, "interval_ha") == pytest.approx(intervals, abs=2)
    assert np.round(column(record, "users_accuracy"), 2).tolist() == [0.88, 0.73, 0.93, 0.96]
    intervals = np.hypot([0.074, 0.101, 0.040, 0.021], 3 / np.array([75, 75, 165, 325]))
    assert column(record, "users_interval") == pytest.approx(intervals, abs=0.001)
    assert np.round(column(record, "producers_accuracy"), 2).tolist() == [0.75, 0.85, 0.93, 0.96]
    assert np.round([record["overall"], record["overall_interval"]], 2).tolist() == [0.95, 0.02]
    assert agreement.scores["accuracy"] == record["overall"]
    assert "does not say how its points were drawn" in agreement.notes[0]


def test_without_a_pixel_size_a_sample_estimates_per_cent_of_the_map():
    classes = [
        {"number": number, "name": name, "pixels": n, "share": n / 1000, "area_m2": None}
        for number, name, n in ((1, "a", 800), (2, "b", 200))
    ]
    counts = Counts("points", ["a", "b"], np.array([[90, 0], [10, 100]]), points=np.zeros((0, 4)))
    record = grade(counts, classes).record
    assert column(record, "estimated_share") == pytest.approx([0.72, 0.28])
    rare = area_estimates(record, classes)[1]
    assert (rare.estimated.split(" ± ")[0], rare.mapped, rare.unit) == ("28.0", "20.0", "%")
    assert column(record, "estimated_ha") == [None, None]


def test_a_class_without_points_is_taken_as_mapped_and_widens_the_intervals():
    record = from_strata([[9, 0], [0, 9], [0, 0]], [1000, 1000, 100]).record
    assert column(record, "estimated_ha") == pytest.approx([90, 90, 9])
    assert column(record, "interval_ha") == pytest.approx([9 + 25.4] * 3, abs=0.1)
    assert column(record, "users_accuracy") == [1, 1, None]


@pytest.fixture
def points(tmp_path):
    places = [(5, 5, "Water"), (6, 5, "water"), (5, 15, "forest"), (5, 45, "crop")]
    return write_points(tmp_path / "truth.csv", places)


def test_a_named_map_is_judged_by_its_names_and_another_by_the_best_pairs(points):
    assert graded(points).scores["accuracy"] == 1
    assert graded(points, ["forest", "water", "crop"]).scores["accuracy"] == 0.25
    assert graded(points, ["class 1", "class 2", "class 3"]).scores["accuracy"] == 1
    twice = graded(points, ["water", "crop", "crop"])
    assert column(twice.truth, "mapped_ha") == pytest.approx([20, 0, 4])
    assert "is named forest" in twice.notes[0]
    assert "share no name" in graded(points, ["eau", "bois", "champ"]).truth_error


def test_what_named_a_map_does_not_grade_it(points, tmp_path):
    named_by = read_field_data(points, "class").shapes
    assert "4 named the map" in graded(points, named_by=named_by).truth_error
    more = write_points(tmp_path / "more.csv", [(5, 5, "water"), (9, 5, "crop"), (500, 0, "crop")])
    evaluation = graded(more, named_by=named_by)
    assert evaluation.truth["confusion"] == [[1, 0, 0]]
    assert "1 lie outside the map and 1 named the map" in evaluation.notes[0]
    Image.fromarray(LABELS).save(tmp_path / "truth.png")
    assert np.sum(graded(tmp_path / "truth.png", named_by=named_by).truth["confusion"]) == 2400 - 4


def test_polygons_count_their_pixels_and_a_tiny_one_counts_as_a_point(tmp_path):
    boxes = [(0, 5, 4, 15, "water"), (1, 6, 2, 8, "crop"), (20.1, 40.1, 20.3, 40.3, "crop")]
    evaluation = graded(write_boxes(tmp_path / "a.gpkg", boxes, "Cover"), class_field="cover")
    assert evaluation.truth["labels"] == ["crop", "water"]
    assert evaluation.truth["confusion"] == [[2, 0, 1], [18, 20, 0]]
    assert evaluation.truth["kind"] == "polygons"
    assert evaluation.truth["overall"] == 19 / 41
    assert column(evaluation.truth, "producers_accuracy") == [1 / 3, 18 / 38, None]
    assert_no_estimates(evaluation.truth)


def test_a_raster_with_unlabelled_ground_gives_the_plain_counts_of_scikit_learn(tmp_path):
    true = np.roll(LABELS, 3, axis=1)
    true[5:, 13:30] = 0
    write_labels(tmp_path / "a.tif", ArrayLabels(true, 3), PLACE, NAMES, ["#000000"] * 3)
    record = graded(tmp_path / "a.tif").truth
    assert record["by_name"]
    assert "1,805 pixels of a reference raster (75.2% of the map)" in record["assessment"]
    assert_no_estimates(record)
    for name, score in {
        "users_accuracy": metrics.precision_score,
        "producers_accuracy": metrics.recall_score,
        "dice": metrics.f1_score,
        "iou": metrics.jaccard_score,
    }.items():
        expected = score(true[true > 0], LABELS[true > 0], average=None)
        assert column(record, name) == pytest.approx(expected)


def test_a_taught_number_still_counts_after_its_class_is_given_a_name(tmp_path):
    np.save(tmp_path / "truth.npy", LABELS)
    assert graded(tmp_path / "truth.npy", ["1", "forest", "3"]).scores["accuracy"] == 1


def test_a_merged_class_has_no_row():
    evaluation = graded(None, ["water", "", "land"], np.where(LABELS == 2, 3, LABELS))
    assert [(row["number"], row["pixels"]) for row in evaluation.classes] == [(1, 400), (3, 2000)]


def draw(folder, size, labels=LABELS):
    write_labels(folder / "labels.tif", ArrayLabels(labels, 3), PLACE, NAMES, ["#000000"] * 3)
    path = folder / next(sample(folder, size, None, 0)).partition(":")[0]
    return path, list(csv.DictReader(path.read_text().splitlines()))


def fill_in(path, rows, dropped=(), **changes):
    """Say that the map is right. `changes` rewrite a column's cells."""
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [key for key in rows[0] if key not in dropped], "", "ignore")
        writer.writeheader()
        for row in rows:
            changed = {key: change(row[key]) for key, change in changes.items()}
            writer.writerow(row | {"class": row["mapped"]} | changed)


def test_a_sample_lies_in_its_strata_across_tiles_and_never_replaces_one_in_use(tmp_path):
    labels = np.tile(LABELS[:3], 20)
    labels[0] = 0
    path, rows = draw(tmp_path, 120, labels)
    assert len({(row["lon"], row["lat"]) for row in rows}) == 120
    assert draw(tmp_path, 120, labels)[0] == path
    fill_in(path, rows)
    assert graded(path, labels=labels).truth["confusion"] == [[0, 0, 50], [0, 40, 0], [30, 0, 0]]
    assert draw(tmp_path, 120, labels)[0].name == "sample2.csv"


def test_a_sample_keeps_its_weights_after_classes_are_merged(tmp_path):
    path, rows = draw(tmp_path, 60)
    fill_in(path, rows)
    merged = graded(path, ["", "forest", "crop"], np.maximum(LABELS, 2))
    assert column(merged.truth, "estimated_ha") == pytest.approx([12, 8, 4])


@pytest.mark.parametrize(("answered", "is_sample"), [(slice(40), True), (slice(0, 120, 3), False)])
def test_a_sample_may_be_given_up_but_not_picked_from(tmp_path, answered, is_sample):
    path, rows = draw(tmp_path, 120)
    rows = [row if row in rows[answered] else row | {"mapped": ""} for row in rows]
    fill_in(path, sorted(rows, key=lambda row: row["mapped"], reverse=True))
    assert (graded(path).truth["kind"] == "sample") == is_sample


def test_a_rare_class_gets_fifty_points_if_the_size_allows(tmp_path):
    labels = np.tile(np.repeat(np.uint8([1, 2, 3]), [2, 40, 58]), (40, 1))
    assert [row["stratum"] for row in draw(tmp_path, 200, labels)[1]].count("1") == 50


def test_no_class_gets_more_points_than_it_has_pixels():
    assert allocate(np.array([1, 5, 1000]), 100).tolist() == [1, 5, 94]
    assert allocate(np.array([3, 4]), 100).tolist() == [3, 4]
    with pytest.raises(InputError, match="need 6 points"):
        allocate(np.array([9, 9, 9]), 5)


def test_a_sample_keeps_its_weights_on_a_part_of_its_map(tmp_path):
    """The part is one class. Its points come from two strata that were sampled unequally."""
    path, rows = draw(tmp_path, 1200)
    fill_in(path, rows)
    part = np.where(LABELS == 2, 0, 3).astype(LABELS.dtype)
    rows = {row["name"]: row for row in graded(path, NAMES, part).truth["accuracy"]}
    assert (rows["water"]["estimated_ha"], rows["crop"]["estimated_ha"]) == pytest.approx((4, 12))


def test_lakes_that_trained_the_map_still_count_towards_its_water(tmp_path):
    path, rows = draw(tmp_path, 150)
    fill_in(path, rows)
    lakes = read_field_data(write_boxes(tmp_path / "a.gpkg", [(0, 0, 20, 10, "water")]), "class")
    evaluation = graded(path, named_by=lakes.shapes)
    assert column(evaluation.truth, "estimated_ha") == pytest.approx([12, 8, 4])
    assert evaluation.notes == []
    assert (
        "150 named the map"
        in graded(path, named_by=read_field_data(path, "class").shapes).truth_error
    )


@pytest.mark.parametrize("dropped", [(), ["extent"], ["extent", "stratum", "stratum_ha"]], ids=str)
@pytest.mark.parametrize("first_row", [0, 10])
def test_a_sample_of_the_north_estimates_nothing_for_a_map_that_reaches_south(
    tmp_path, dropped, first_row
):
    path, rows = draw(tmp_path, 150, LABELS[:20])
    fill_in(path, rows, dropped)
    later = LABELS.copy()
    later[:first_row] = later[30:] = 0
    evaluation = graded(path, labels=later)
    assert evaluation.truth["kind"] == "points"
    assert_no_estimates(evaluation.truth)
    assert "no area is estimated" in evaluation.notes[-1]


def test_the_extent_shows_a_strip_that_is_too_thin_for_the_points_to_show(tmp_path):
    path, rows = draw(tmp_path, 30, LABELS[:30])
    later = np.pad(LABELS[:30], ((2, 0), (0, 0)))
    later[:, :5] = 0
    for dropped, kind in (((), "points"), (["extent"], "sample")):
        fill_in(path, rows, dropped)
        assert graded(path, labels=later).truth["kind"] == kind


def test_a_class_that_no_point_has_is_listed_and_no_interval_is_zero(tmp_path):
    path, rows = draw(tmp_path, 90)
    fill_in(path, [row | {"mapped": row["mapped"].replace("water", "crop")} for row in rows])
    record = graded(path).truth
    assert column(record, "name") == ["crop", "forest", "water"]
    assert column(record, "estimated_ha") == pytest.approx([16, 8, 0])
    assert min(column(record, "interval_ha") + column(record, "users_interval")) > 0.05
    fill_in(path, [row for row in rows if row["mapped"] != "water"])
    assert graded(path).truth["accuracy"][2]["interval_ha"] > 4


@pytest.mark.parametrize("style", [",.", ".,", " ,", "'."])
def test_thousands_separators_leave_the_design_as_it_is(tmp_path, style):
    labels = np.tile(LABELS, (10, 10))
    path, rows = draw(tmp_path, 60, labels)
    marks = str.maketrans(",.", style)
    fill_in(path, rows, stratum_ha=lambda cell: f"{float(cell):,.2f}".translate(marks))
    merged = graded(path, ["", "forest", "crop"], np.maximum(labels, 2))
    assert column(merged.truth, "estimated_ha") == pytest.approx([1200, 800, 400])


@pytest.mark.parametrize(("cell", "cause"), [("1,200", "thousands or decimals"), ("", "above 0")])
def test_a_stratum_size_that_is_unclear_is_refused(tmp_path, cell, cause):
    path, rows = draw(tmp_path, 20)
    fill_in(path, rows, stratum_ha=lambda _: cell)
    assert cause in graded(path).truth_error


def test_two_stray_quotes_are_refused_and_a_note_of_two_lines_is_read(points):
    header, *lines = points.read_text().splitlines()
    for notes, is_read in (
        (['"by the road', "", 'a 5" pipe', ""], False),
        (['"wet,\nreeds"'], True),
    ):
        rows = map(",".join, zip_longest(lines, notes, fillvalue=""))
        points.write_text("\n".join([f"{header},notes", *rows]))
        evaluation = graded(points)
        if is_read:
            assert np.sum(evaluation.truth["confusion"]) == 4
        else:
            assert 'line 2: a " is not closed' in evaluation.truth_error


@pytest.mark.parametrize("margin", [0.02, 0.05, 0.1])
def test_a_margin_is_just_met_by_the_worst_map_and_rare_classes_get_fifty_points(margin):
    pixels = np.array([6e6, 4e6, 2e3])
    counts = allocate_for_margin(pixels, pixels, margin)
    right = counts // 2
    table = np.diag(right) + np.roll(np.diag(counts - right), 1, axis=1)
    assert 0.85 * margin < from_strata(table, pixels).record["overall_interval"] <= margin
    assert counts[2] == 50


@pytest.mark.parametrize("name", ["scan.nii.gz", "stack.tif"])
def test_a_volume_is_sampled_by_row_column_and_slice(tmp_path, name):
    levels = np.random.default_rng(0).integers(1, 4, (5, 12, 20)).astype(np.uint8) * 60
    if name.endswith(".tif"):
        tifffile.imwrite(tmp_path / name, levels, imagej=True, metadata={"axes": "ZYX"})
    else:
        nibabel.save(nibabel.Nifti1Image(levels.T, np.eye(4)), tmp_path / name)
    result = swarmseg.segment(tmp_path / name, clusters=3, method="kmeans")
    result.save(tmp_path / "out")
    rows = result.sample(30)
    assert [levels[row["slice"], row["row"], row["column"]] // 60 for row in rows] == [
        row["stratum"] for row in rows
    ]
    result.grade([row | {"class": row["stratum"]} for row in rows])
    assert (result.reference["kind"], result.scores["accuracy"]) == ("sample", pytest.approx(1))
    assert 0 < result.reference["overall_interval"] < 0.1
    list(sample(tmp_path / "out", 30, None, 0))
    written = csv.DictReader((tmp_path / "out/sample.csv").read_text().splitlines())
    keys = "slice", "row", "column", "stratum", "stratum_pixels"
    assert [[int(row[key]) for key in keys] for row in written] == [
        [row[key] for key in keys] for row in rows
    ]


def test_a_micrograph_with_a_scale_is_sampled_by_row_and_column():
    info = MemoryRaster(LABELS[None], georeference=Georeference(pixel_metres=[5e-7, 5e-7])).info
    rows = draw_sample(ArrayLabels(LABELS, 3), info, NAMES, 30)
    assert [LABELS[row["row"], row["column"]] for row in rows] == [row["stratum"] for row in rows]


def test_a_picture_s_sample_grades_that_picture_alone(tmp_path):
    (tmp_path / LOCK).touch()
    folder = tmp_path / "maps/walk/a.png/run"
    swarmseg.segment(np.eye(20), clusters=2).save(folder)
    list(sample(tmp_path, 20, None, 0))
    with (folder / "sample.csv").open(newline="") as file:
        rows = [row | {"class": "sky"} for row in csv.DictReader(file)]
    write_csv(tmp_path / "filled.csv", list(rows[0]), rows)
    assert (
        len(read_field_data(tmp_path / "filled.csv", "class", "walk/a.png").shapes.geometries) == 20
    )
    with pytest.raises(InputError, match="does not name this image"):
        read_field_data(tmp_path / "filled.csv", "class", "walk/b.png")
