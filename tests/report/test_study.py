import shutil
import subprocess

import numpy as np
import pytest

from swarmseg.core.ownership import guarding
from swarmseg.report.convergence import convergence_curves
from swarmseg.report.study.contests import find_contests
from swarmseg.report.study.files import escape
from swarmseg.report.study.tables import study_tables
from tests.report.records import read_rows, record, study, truth

pytestmark = pytest.mark.filterwarnings("error")


def table(records, name, score):
    (rows,) = [each.rows for each in study_tables(find_contests(records)) if each.name == name]
    return [row for row in rows if row["score"] == score]


def test_the_summary_holds_each_images_own_statistics_beside_the_costs():
    costs = [10.0, 12.0, 17.0]
    records = [record(seed=n, scores={"objective": c}, seconds=n) for n, c in enumerate(costs)]
    (row,) = table(records, "summary", "J")
    assert [row[key] for key in ("mean", "best", "worst")] == [13, 10, 17]
    assert row["deviation"] == pytest.approx(13**0.5)
    assert (row["runs"], row["seconds"], row["evaluations"]) == (3, 1, 300)


def test_hard_and_fuzzy_objectives_never_meet_but_other_scores_do():
    records = study(["pso", "fcm", "abc", "pso-fcm"])

    def ranks(score):
        return {row["method"]: row["mean_rank"] for row in table(records, "ranks", score)}

    assert ranks("J") == ranks("J_before") == {"pso": 1, "abc": 2}
    assert ranks("J_m") == {"fcm": 1, "pso-fcm": 2}
    assert ranks("psnr") == {"pso": 1, "fcm": 2, "abc": 3, "pso-fcm": 4}


def test_variants_are_rivals_but_not_by_objectives_on_different_scales():
    costs = {"denoise=none,population=10": 11, "denoise=none,population=20": 10}
    costs |= {"denoise=median,population=10": 2, "denoise=median,population=20": 3}
    records = [
        record(variant=variant, run=variant, scores={"objective": cost, "psnr": cost})
        for variant, cost in costs.items()
    ]

    def ranks(score):
        found = {row["variant"]: row["mean_rank"] for row in table(records, "ranks", score)}
        return [found[variant] for variant in costs]

    assert (ranks("J"), ranks("psnr")) == ([2, 1, 1, 2], [1, 2, 4, 3])


def test_another_objective_is_ranked_apart_and_its_gap_is_from_the_optimum():
    records = [record(method="kmeans")] + [
        record(method=method, details={"objective": "kapur", "cost": c}, scores={"objective": c})
        for method, c in (("pso", -19.0), ("exact", -20.0))
    ]
    gaps = {row["method"]: row["mean"] for row in table(records, "ranks", "kapur")}
    assert gaps == {"exact": 0, "pso": 5}


def test_signs_count_the_images_on_which_the_first_method_wins_ties_and_loses(report, tmp_path):
    offsets = {"a": 10, "b": 10, "c": 0.5, "d": -10}
    report(
        [
            record(image, method, seed=seed, scores={"objective": 100 + seed + offset * is_rival})
            for image, offset in offsets.items()
            for is_rival, method in enumerate(("mine", "pso"))
            for seed in range(5)
        ]
    )
    (row,) = (r for r in read_rows(tmp_path / "study/ranks.csv") if r["score"] == "J" and r["plus"])
    assert [row[key] for key in ("method", "plus", "equal", "minus")] == ["pso", "2", "1", "1"]
    line = r"d & $102.0 \pm 1.6$ & {\boldmath$92.0 \pm 1.6\ (-)$}"
    assert line in (tmp_path / "study/matrices.tex").read_text()


def test_bold_is_the_best_mean_even_where_another_method_has_the_best_rank():
    scores = {"steady": (5, 5, 5), "erratic": (4, 4, 90)}
    records = [
        record(f"{image}.png", method, scores={"voi": score})
        for method, each in scores.items()
        for image, score in enumerate(each)
    ]
    (contest,) = (each for each in find_contests(records) if each.score == "voi")
    assert (contest.comparison.leaders, contest.best_methods) == (["erratic"], ["steady"])


def test_each_reference_class_has_its_dice_and_iou():
    records = [record(seed=seed, truth=truth()) for seed in range(2)]
    for each, dice in zip(records, (0.6, 0.8), strict=True):
        water, land, _ = each["truth"]["accuracy"]
        water["dice"], land["dice"] = dice, 0.5
    water, land = study_tables(find_contests(records))[-1].rows
    assert (water["class"], water["dice"], land["iou"]) == ("water", pytest.approx(0.7), 400 / 683)


def test_an_image_with_large_values_does_not_outweigh_the_others():
    costs = {("dim", "pso"): 1, ("dim", "abc"): 1.5, ("big", "pso"): 1.1e6, ("big", "abc"): 1e6}
    records = [record(*key, scores={"objective": cost}) for key, cost in costs.items()]
    means = {row["method"]: row["mean"] for row in table(records, "ranks", "J")}
    assert means == pytest.approx({"pso": 5, "abc": 25})


def test_runs_that_chose_their_own_k_are_ranked_only_against_truth():
    records = [
        record(method=method, k="auto", clusters=k, scores={"psnr": 20 + k, "accuracy": 1 / k})
        for method, k in (("pso", 9), ("dnaf", 2))
    ]
    assert table(records, "ranks", "J") == table(records, "wilcoxon", "psnr") == []
    assert [row["mean_rank"] for row in table(records, "ranks", "psnr")] == [None, None]
    assert [row["method"] for row in table(records, "ranks", "accuracy")] == ["dnaf", "pso"]


def test_friedmans_tests_are_corrected_over_the_numbers_of_clusters():
    rows = table(study(["pso", "abc", "gwo"], ks=(3, 5)), "friedman", "J")
    assert [row["p_holm"] for row in rows] == pytest.approx([2 * np.exp(-8)] * 2)


def test_a_perfect_fit_is_left_out_of_averages_and_the_page_says_so(report, tmp_path):
    perfect = [
        record("flat.png", method, scores={"objective": cost, "psnr": psnr})
        for method, cost, psnr in (("pso", 0.0, "inf"), ("abc", 0.0, "inf"), ("gwo", 2.0, 30.0))
    ]
    page = report([*perfect, *(record(method=each["method"]) for each in perfect)])
    rows = [row for row in read_rows(tmp_path / "study/ranks.csv") if row["score"] == "psnr"]
    assert {row["mean"] for row in rows} == {"30.0"}
    assert "PSNR leave out 2 infinite values" in page


def test_a_method_that_lacks_an_image_is_marked_and_not_ranked(report):
    page = report(study(["pso", "abc"], ["grey.png", "rgb.png"]) + study(["mine"], ["grey.png"]))
    assert "pso ranks first (not ranked: mine)" in page
    assert "The means of mine cover fewer images" in page


def test_convergence_is_the_median_gap_and_a_finished_search_keeps_its_value():
    traces = [[[1, 30], [10, 10]], [[1, 40], [100, 12]], [[2, 20], [50, 11]]]
    curve = convergence_curves([record(seed=n, trace=each) for n, each in enumerate(traces)])
    assert curve["memetic"][0] == (1, 300)  # the third has not begun, and counts as worst
    assert curve["memetic"][1] == (2, 200)
    assert curve["memetic"][-1] == (100, 10)


@pytest.fixture
def guarded(tmp_path):
    with guarding(tmp_path):
        yield


def test_a_smaller_study_removes_its_own_old_files_and_no_others(report, tmp_path, guarded):
    report(study(["pso", "abc"], ks=(3, 5)))
    assert (tmp_path / "study/box_J_k5.pdf").read_bytes().startswith(b"%PDF")
    (tmp_path / "study/mine.pdf").touch()
    report([record(), record(method="pso")])
    assert not list(tmp_path.glob("study/*k5*"))
    report([record()])
    assert [path.name for path in (tmp_path / "study").iterdir()] == ["mine.pdf"]


def test_latex_special_characters_become_text():
    assert escape("50%_\\x{é中}") == r"50\%\_\textbackslash{}x\{é(U+4E2D)\}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_whatever_the_images_are_called(report, tmp_path):
    names = ["".join(map(chr, range(start, start + 32))) for start in range(0, 288, 32)]
    report(study(["pso", "abc", "gwo"], [*names, "[1] \\end{document} 中\udcff"], n_seeds=1))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "study.tex"]
    result = subprocess.run(command, cwd=tmp_path / "study", capture_output=True)
    assert result.returncode == 0, result.stdout[-2000:]
