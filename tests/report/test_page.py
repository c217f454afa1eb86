import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import r2_score

from swarmseg.report import cards
from swarmseg.report.cards import choose_runs
from swarmseg.report.classes import explained_variance
from swarmseg.report.formats import amount, number, percent
from swarmseg.report.reference import AGREES, DIFFERS, Reference
from tests.report.records import read_rows, record, study, truth


def test_metrics_has_a_row_per_run_with_empty_cells_for_what_does_not_apply(report, tmp_path):
    scores = {"psnr": "inf", "kappa": -0.25, "fsim": None}
    report([record("=a.png", k=5, clusters=2, scores=scores, estimated=["ssim", "q"]), record()])
    row, _ = read_rows(tmp_path / "metrics.csv")
    expected = {
        "image": "./=a.png",
        "clusters": "2",
        "clusters_asked": "5",
        "bands": "3",
        "psnr": "inf",
        "kappa": "-0.25",
        "fsim": "",
        "vpc": "",
        "data_range": "255.0",
        "run": "memetic_k5_seed0",
        "estimated": "ssim q",
    }
    assert {column: row[column] for column in expected} == expected


def test_traces_has_a_row_per_step(report, tmp_path):
    report([record(trace=[[1, 9.5], [20, 4.0]]), record("b.png", trace=[])])
    steps = [(row["evaluations"], row["objective"]) for row in read_rows(tmp_path / "traces.csv")]
    assert steps == [("1", "9.5"), ("20", "4.0")]


def test_a_job_in_which_every_file_failed_still_gets_its_page_and_table(report, tmp_path):
    failures = [{"image": f"{n}.tif", "reason": f"Cause {n}.", "is_error": True} for n in range(9)]
    page = report([], failures)
    assert "9 inputs failed" in page
    assert all(each["image"] in page and each["reason"] in page for each in failures)
    assert (tmp_path / "metrics.csv").read_text().startswith("image,method,clusters,seed,")


def test_an_empty_image_is_listed_without_an_alarm(report):
    page = report([record()], [{"image": "void.tif", "reason": "No pixel.", "is_error": False}])
    assert "void.tif" in page
    assert 'role="alert"' not in page


def test_an_image_that_one_method_refused_does_not_count_as_skipped(report):
    refused, broken = (
        {"image": name, "reason": "No.", "is_error": True} for name in ("a.png", "b")
    )
    page = report([record("a.png")], [refused])
    assert "1 input failed only in part." in page
    assert "none skipped" in page
    page = report([record("a.png")], [refused, broken, broken | {"reason": "Nor this."}])
    assert "2 inputs failed, 1 of them only in part." in page
    assert ">1 skipped" in page


@pytest.mark.parametrize(("model", "warns"), [("shared", True), ("per-image", False)])
def test_verdicts_on_a_shared_fit_come_with_a_warning(report, model, warns):
    page = report(study(["pso", "abc"], ["a.png", "b.png"], n_seeds=1), model=model)
    verdicts = [part.partition("</p>")[0] for part in page.split("ranks first")[1:]]
    assert {"not independent" in verdict for verdict in verdicts} == {warns}


def test_infinite_psnr_is_shown_and_left_out_of_the_mean(report):
    psnrs = ["inf", 20.0, 23.0]
    page = report([record(f"{n}.png", scores={"psnr": psnr}) for n, psnr in enumerate(psnrs)])
    assert "<td>∞" in page
    assert "21.50" in page
    assert "mean of 2 images; 1 infinite left out" in page


def test_estimates_and_missing_classes_are_marked(report):
    page = report([record(k=5, clusters=2, estimated=["ssim"])])
    assert "≈0.900" in page
    assert "≈30.00" not in page
    assert "2 of 5 classes" in page


@pytest.mark.parametrize("n_bands", [1, 3])
def test_a_flat_image_with_an_empty_class_gets_a_page(report, n_bands):
    flat = record(k=2, n_bands=n_bands, scores={"objective": 0.0, "psnr": "inf", "ssim": None})
    flat["classes"][0] |= {"share": 1.0, "mean": [0.0] * n_bands, "deviation": [0.0] * n_bands}
    flat["classes"][1] |= {"share": 0.0, "pixels": 0, "mean": [None] * n_bands}
    assert "one class dominates" in report([flat])


def scene(**fields):
    made = record(is_scene=True, preset="landcover", **fields)
    for each in made["classes"]:
        each["area_m2"] = 2.5e6 * each["number"]
    return made


def test_a_scene_shows_hectares_separation_and_assumptions_but_likeness_only_in_a_study(report):
    zones = [{"name": "North <b>", "area_ha": {"1": 100.25, "3": 7}}]
    closest = [{"classes": [2, 3], "separation": 0.87}]
    page = report([scene(closest=closest, zones=zones, notes=["Set `mask_clouds=<false>`."])])
    body = page.partition("<body>")[2]
    for shown in ("1,500.0 ha", "<td>750.0", "0.87", "much overlap", "North &lt;b&gt;", "107.2"):
        assert shown in body
    assert "Set <code>mask_clouds=&lt;false&gt;</code>." in body
    assert not any(word in body for word in ("PSNR", "SSIM", "km²", "`", "Reduced"))
    assert "PSNR" in report([scene(), scene(method="pso")])


def test_empty_classes_are_neither_counted_nor_listed(report):
    sparse = record(k=24)
    for each in sparse["classes"][8:]:
        each |= {"pixels": 0, "share": 0.0, "mean": [None] * 3}
    page = report([sparse])
    assert "8 of 24 classes" in page
    assert "class 8<" in page
    assert "class 9" not in page


def test_a_card_links_its_files_and_says_when_its_pictures_are_reduced(report, tmp_path):
    large = record("a b.tif", width=5000, height=2500, legend="models/x/legend.csv")
    (tmp_path / large["labels"]).parent.mkdir(parents=True)
    (tmp_path / large["labels"]).with_name("zones.csv").touch()
    page = report([large])
    assert "Reduced to 1,440 of 5,000 pixels across" in page
    for path in ("maps/a%20b.tif/memetic_k3_seed0/zones.csv", "models/x/legend.csv"):
        assert f'href="./{path}"' in page


def test_the_confusion_matrix_names_the_classes_as_the_map_does(report):
    columns = Reference(truth(("14", "8")), record()["classes"]).columns
    assert columns == [
        ("class 1", 0, [300, 0]),
        ("class 3", 1, [0, 400]),
        ("class 2", 2, [41, 283]),
    ]
    by_name = Reference(truth() | {"stands_for": [0, 1, 1]}, record()["classes"])
    assert [column.counts for column in by_name.columns] == [[300, 0], [41, 683]]
    page = report([record(truth=truth(("14", "8")))])
    assert "paired one to one" in page
    assert "±" not in page.partition("Agreement with the reference")[2].partition("</table>")[0]


def test_only_wrong_points_are_marked_as_differing():
    points = [[5, 6, 0, 1], [7, 8, 1, 2], [9, 10, 1, 3]]
    reference = Reference(truth() | {"points": points}, record()["classes"])
    assert list(reference.dots(100, True)) == [(AGREES, "M6 5h0M10 9h0"), (DIFFERS, "M8 7h0")]


def test_explained_variance_is_the_mean_r_squared_of_the_bands():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 500)
    pixels = rng.normal(size=(500, 2)) * [1, 900] + labels[:, None] * [2, 300]
    parts = [pixels[labels == label] for label in range(3)]
    classes = [
        {"pixels": len(p), "share": len(p) / 500, "mean": p.mean(0), "deviation": p.std(0)}
        for p in parts
    ]
    segmented = np.array([each["mean"] for each in classes])[labels]
    assert explained_variance(classes) == pytest.approx(r2_score(pixels, segmented))


def test_when_not_all_runs_fit_each_method_shows_its_best_seed():
    costs = {("pso", 0): 5, ("pso", 1): 4, ("abc", 0): 6, ("abc", 1): 7}
    runs = [record(method=m, seed=seed, scores={"objective": c}) for (m, seed), c in costs.items()]
    assert choose_runs(runs, 4) == runs
    assert choose_runs(runs, 3) == [runs[1], runs[2]]


def test_many_classes_bands_and_images_only_add_a_line_each_to_a_full_page(report, monkeypatch):
    for limit in ("MOST_CARDS", "MOST_PANELS", "LEGEND_ROWS", "SPECTRUM_POINTS"):
        monkeypatch.setattr(cards, limit, getattr(cards, limit) // 100)
    plain = report([record(f"{n}.png", k=14, n_bands=7, truth=truth()) for n in range(10)])
    wide = record(k=300, n_bands=200, truth=truth())
    page = report([wide | {"image": f"{n}.png"} for n in range(30)])
    assert len(page) < 1.2 * len(plain)
    assert "29.png" in page
    assert "only the first 10 images have pictures" in page
    assert "The 14 largest classes" in page


def test_one_method_at_several_k_is_tabled_but_not_ranked(report):
    page = report(study(["memetic"], ks=(3, 5), n_seeds=1))
    assert "<h3>k = 5</h3>" in page
    assert "Mean rank" not in page


def test_a_single_run_imports_no_numerical_library(report, tmp_path):
    script = (
        "import json, pathlib, sys; from swarmseg.report import write_report;"
        "write_report(pathlib.Path(sys.argv[1]), json.load(sys.stdin), [], {}); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path]
    modules = subprocess.check_output(command, input=json.dumps([record()]), text=True).split()
    assert not {"numpy", "scipy", "matplotlib", "PIL", "pydantic"} & set(modules)


def test_numbers_are_rounded_without_misleading():
    assert [number(each) for each in (123456789, 0.00123456, None)] == [
        "123,456,789",
        "0.001235",
        "\N{EN DASH}",
    ]
    assert [percent(each) for each in (0, 1e-6, 0.99999, 1)] == [
        "0.0%",
        "<0.1%",
        ">99.9%",
        "100.0%",
    ]
    assert [amount(2.5, largest) for largest in (3, 300, 3e6)] == ["2.500", "2.5", "2"]
    assert amount(0.01, 300) == "<0.1"
