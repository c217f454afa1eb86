import csv
import json
from dataclasses import replace

import dask.array
import numpy as np
import pytest
from pydantic import ValidationError
from pyproj import CRS, Geod
from scipy.spatial.distance import cdist
from skimage import data

import swarmseg
from swarmseg.core.raster import Georeference
from swarmseg.core.scores import ALWAYS
from swarmseg.metrics import scan
from swarmseg.metrics.tables import write_tables
from swarmseg.model.classifiers import NearestCentre
from swarmseg.model.features.derived import Derived, Rescaled
from swarmseg.settings.scoring import Scoring
from tests.metrics.cases import blotches, judge, make_case
from tests.workflows import textured

pytestmark = pytest.mark.filterwarnings("error")


def test_objectives_are_means_over_valid_pixels_in_the_clustered_space():
    pixels, labels, centres = blotches(40, 50)
    labels[:10, :20] = 0
    case = make_case(pixels, labels, centres, 16)
    space = Rescaled(case.raster, replace(case.raster.info, gain=[0.1] * 3, offset=[-5.0] * 3))
    final, start = centres * 0.1 - 5, centres * 0.1 - 4
    scores = judge(
        replace(case, space=space, classifier=NearestCentre(final), start_centres=start)
    ).scores
    points = pixels[:, labels > 0].T * 0.1 - 5
    for name, at in (("objective", final), ("objective_before", start)):
        expected = cdist(points, at, "sqeuclidean").min(axis=1).mean()
        assert scores[name] == pytest.approx(expected, rel=1e-5)


def test_the_objective_reads_a_derived_space_itself():
    case = make_case(np.full((1, 4, 4), 9, np.uint8), np.ones((4, 4), np.uint8), [9])
    space = Derived(case.raster, case.raster.info, lambda tile: tile.pixels + 2)
    assert judge(replace(case, space=space)).scores["objective"] == pytest.approx(4)


def test_fuzzy_scores_of_a_known_picture():
    pixels, centres = data.camera()[None], np.array([26.533, 148.068, 204.392])
    labels = abs(pixels[0, ..., None] - centres).argmin(axis=-1) + 1
    scores = judge(make_case(pixels, labels, centres, 200, fuzziness=2.0)).scores
    assert scores["objective"] == pytest.approx(182.279, abs=1e-3)
    assert [scores["vpc"], scores["vpe"]] == pytest.approx([0.90483, 0.18526], abs=1e-5)


def test_fuzzy_scores_of_a_huge_image_are_estimated(monkeypatch):
    pixels, labels, centres = blotches(200, 210)
    labels[:50, :50] = 0
    case = make_case(pixels, labels, centres, 50, fuzziness=3.0)
    exact = judge(case, metrics="vpc,vpe")
    monkeypatch.setattr(scan, "EXACT_UP_TO_PIXELS", 0)
    every_window = judge(case, metrics="vpc,vpe")
    assert every_window.estimated == ["vpc", "vpe"]
    assert every_window.scores == pytest.approx(exact.scores)


def test_a_huge_smoothed_scene_is_judged_by_strips_that_no_tile_changes(monkeypatch):
    pixels, options = textured(800), {"clusters": 6, "nodata": 0, "metrics": "psnr"}
    monkeypatch.setattr(scan, "EXACT_UP_TO_PIXELS", 300_000)

    def judged(image, **more):
        result = swarmseg.segment(image, band_axis="first", preset="landcover", **options | more)
        return result.scores["objective"], result.objective

    estimate, exact = judged(pixels)
    assert estimate != pytest.approx(exact, rel=1e-5)
    assert estimate == pytest.approx(exact, rel=0.05)
    assert judged(dask.array.from_array(pixels, (4, 77, 130)))[0] == pytest.approx(estimate)
    assert judged(pixels, exact_scores=True)[0] == pytest.approx(exact)


@pytest.mark.parametrize("shift", [0.0, 1e12])
def test_classes_have_their_sizes_means_and_deviations(shift):
    pixels, labels, centres = blotches(40, 50)
    labels[:7] = 0
    unused = np.vstack([centres, [0, 0, 0]])
    evaluation = judge(make_case(pixels + shift, labels, unused + shift, 16))
    *used, empty = evaluation.classes
    assert evaluation.valid_pixels == 33 * 50
    for row in used:
        members = pixels[:, labels == row["number"]]
        assert (row["pixels"], row["area_m2"]) == (members.shape[1], None)
        assert row["share"] == pytest.approx(members.shape[1] / (33 * 50))
        np.testing.assert_allclose(np.array(row["mean"]) - shift, members.mean(axis=1), atol=2e-4)
        np.testing.assert_allclose(row["deviation"], members.std(axis=1), rtol=1e-9)
    assert (empty["pixels"], empty["mean"], empty["deviation"]) == (0, [None] * 3, [None] * 3)


def test_areas_are_those_on_the_ground():
    labels = np.repeat([1, 2], 20)[:, None].repeat(10, 1)
    pixels = labels.astype(np.uint8)[None]

    def areas(code, transform):
        info = {"georeference": Georeference(CRS(code).to_wkt(), transform)}
        case = make_case(pixels, labels, [1, 2], 16, info)
        return [row["area_m2"] for row in judge(case).classes]

    assert areas(32618, [10, 0, 500_000, 0, -10, 4_000_000]) == [20_000, 20_000]
    globe = Geod(ellps="WGS84")
    expected = [
        globe.polygon_area_perimeter([0, 0.1, 0.1, 0], [top - 2, top - 2, top, top])[0]
        for top in (64, 62)
    ]
    assert areas(4326, [0.01, 0, 0, 0, -0.1, 64]) == pytest.approx(expected, rel=1e-4)


def test_the_table_of_classes_keeps_bands_of_one_name_apart(tmp_path):
    classes = judge(make_case(*blotches(20, 20, 2), names=["=A1", "b", "c"])).classes
    write_tables(tmp_path, classes, None, ["red", "red"])
    row = next(csv.DictReader((tmp_path / "classes.csv").read_text().splitlines()))
    assert list(row)[:6] == ["class", "pixels", "share", "area_m2", "name", "colour"]
    assert (row["area_m2"], row["name"]) == ("", "./=A1")
    assert [float(row["mean_red_1"]), float(row["mean_red_2"])] == classes[0]["mean"]
    assert float(row["deviation_red_2"]) == classes[0]["deviation"][1]


def test_bytes_and_floats_from_0_to_1_get_the_same_scores():
    pixels, labels, centres = blotches(32, 32)
    as_bytes = judge(make_case(pixels, labels, centres)).scores
    as_floats = judge(make_case(pixels / 255, labels, centres / 255, 7)).scores
    assert (as_bytes["data_range"], as_floats["data_range"]) == (255, 1)
    for name in ("psnr", "ssim", "fsim", "f", "f_prime", "q"):
        assert as_floats[name] == pytest.approx(as_bytes[name], rel=1e-5)


@pytest.mark.parametrize(
    ("dtype", "info", "given", "expected"),
    [
        ("uint8", {}, None, 255),
        ("uint16", {}, None, 40),
        ("uint16", {"bits": 7, "gain": [0.5]}, None, 63.5),
        ("uint16", {}, "10000", 10_000),
        ("float64", {}, None, 40),
        ("float64", {"gain": [0.01]}, None, 1),
    ],
)
def test_the_data_range_is_declared_or_from_the_whole_image(dtype, info, given, expected):
    pixels = np.linspace(10, 50, 64).reshape(1, 8, 8).astype(dtype)
    case = make_case(pixels, np.ones((8, 8), np.uint8), [30], 4, info)
    assert judge(case, metrics="psnr", data_range=given).scores["data_range"] == expected


def test_what_fills_invalid_pixels_changes_nothing():
    pixels, labels, centres = blotches(40, 40)
    labels[5:12, 8:20] = 0
    first, *others = (
        judge(make_case(np.where(labels, pixels, fill), labels, centres, 16), metrics="all")
        for fill in (np.nan, -9999.0, np.inf, -1.7e308)
    )
    assert np.isfinite(list(first.scores.values())).all()
    for other in others:
        assert (other.scores, other.classes) == (first.scores, first.classes)
        np.testing.assert_array_equal(other.thumbnail.pixels, first.thumbnail.pixels)


def test_a_perfect_fit_has_infinite_psnr_in_strict_json():
    labels = blotches(32, 32, k=2)[1]
    pixels = np.where(labels == 1, 0.1, 0.7)[None]
    scores = judge(make_case(pixels, labels, [0.1, np.nextafter(0.7, 1)])).scores
    assert json.loads(json.dumps(scores, allow_nan=False))["psnr"] == "inf"
    assert [scores["ssim"], scores["fsim"]] == pytest.approx([1, 1])


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (2, 2), (3, 3000), (20, 20)])
def test_tiny_thin_and_flat_images_are_scored(shape):
    flat = make_case(np.full((3, *shape), 7.5), np.ones(shape, np.uint8), [7.5] * 3)
    scores = judge(flat, metrics="all").scores
    assert (scores["psnr"], scores["fsim"], scores["f"]) == ("inf", None, 0)
    assert scores["ssim"] == (pytest.approx(1) if min(shape) > 10 else None)
    noisy = judge(make_case(*blotches(*shape)), metrics="all")
    assert noisy.scores["psnr"] > 20
    assert noisy.label_thumbnail.shape == (shape if shape[1] < 1440 else (1, 1440))


def test_thumbnails_show_the_same_pixels_for_any_tile_size():
    pixels, labels, centres = blotches(90, 4320, n_bands=5)
    labels[:30] = 0
    info = {"gain": [1.0, 2.0, 1.0, 2.0, 2.0], "rgb": [4, 1, 3]}
    evaluation = judge(make_case(pixels, labels, centres, 128, info), metrics="psnr")
    small = labels[1::3, 1::3]
    np.testing.assert_array_equal(evaluation.label_thumbnail, small)
    np.testing.assert_array_equal(evaluation.thumbnail.valid, small > 0)
    expected = pixels[[4, 1, 3], 1::3, 1::3]
    np.testing.assert_array_equal(evaluation.thumbnail.pixels[:, 10:], expected[:, 10:])


def test_a_huge_image_is_read_once(monkeypatch):
    monkeypatch.setattr(scan, "EXACT_UP_TO_PIXELS", 0)
    case = make_case(*blotches(200, 200), 64, fuzziness=2.0)
    windows, read = [], case.raster.read
    monkeypatch.setattr(case.raster, "read", lambda window: windows.append(window) or read(window))
    judge(replace(case, space=Rescaled(case.raster, case.raster.info)), metrics="ssim,fsim,vpc")
    assert sorted(windows) == list(case.raster.grid)


def test_the_setting_chooses_the_scores():
    case = make_case(*blotches(20, 20))
    assert judge(case).scores.keys() == {*ALWAYS, "psnr", "ssim", "fsim", "f", "f_prime", "q"}
    assert judge(case, metrics="[SSIM, vpc]").scores.keys() == {*ALWAYS, "ssim"}
    with pytest.raises(ValidationError, match="Did you mean `ssim`"):
        Scoring(metrics="ssimm")
