"""A study's tables and figures, as they go into a paper."""

import re
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from swarmseg.core.errors import SettingsError
from swarmseg.report.pictures import write_preview
from swarmseg.report.study import plots
from swarmseg.report.study.comparison import Observation, compare
from swarmseg.report.study.contests import find_contests
from swarmseg.report.study.figures import contest_figures, critical_plot
from swarmseg.report.study.printed import matched_digits, printed_tables
from swarmseg.report.study.statistics import Summary
from swarmseg.settings import check_settings
from tests.report.records import read_rows, record, study, write_pictures


def test_six_methods_have_one_test_behind_the_verdict_and_the_diagram():
    methods = ["pso", "abc", "gwo", "woa", "ssa", "mrfo"]
    comparison = find_contests(study(methods, ["a.png", "b.png"], ks=[4]))[0].comparison
    plot = critical_plot(comparison, "J")
    assert "ahead of 5 of 5 rivals" in plot.caption
    assert "only of the 2 images" in plot.caption
    assert not plot.draw().findobj(lambda artist: artist.get_gid() == "group")


@pytest.mark.parametrize("seed", range(5))
def test_a_bar_joins_exactly_the_pairs_that_the_test_cannot_tell_apart(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(np.arange(6) / 2, rng.uniform(0.1, 2, 6), (20, 6))
    comparison = compare(
        [Observation(str(n), str(m), 0, x) for (n, m), x in np.ndenumerate(scores)]
    )
    bars = critical_plot(comparison, "J").draw().findobj(lambda each: each.get_gid() == "group")
    joined = {frozenset(pair) for bar in bars for pair in combinations(bar.get_xdata(), 2)}
    level = (pair for pair in comparison.pairs if pair.p_holm > 0.05)
    assert joined == {frozenset(comparison.ranks[name] for name in pair[:2]) for pair in level}


def test_a_leader_by_ranks_that_loses_the_test_is_not_called_ahead():
    gains = [1] * 51 + [-9] * 49
    rows = [Observation(str(n), "x", 0, 100 - gain) for n, gain in enumerate(gains)]
    verdict = compare(rows + [row._replace(method="y", value=100) for row in rows]).verdict
    assert verdict == "x ranks first, but by the size of the differences it is behind y."


def test_a_grey_photo_s_maps_have_the_means_of_their_classes(tmp_path):
    labels = np.repeat([1, 2], 128).reshape(16, 16)
    write_preview(tmp_path / "map.png", labels, ["#00ffff", "#ff88cc"])
    panel = plots.Panel(tmp_path / "map.png", picture=tmp_path / "photo.png")

    def drawn(photo):
        Image.fromarray(photo.astype(np.uint8)).save(panel.picture)
        return plots.panels({"a": {"pso": panel}}, ["pso"]).axes[0].images[0].get_array()

    grey = 170 + 10 * labels + np.tile([-3, 3], 8)
    assert drawn(grey)[[0, -1], 0, :3].tolist() == [[180] * 3, [190] * 3]
    assert drawn(np.dstack([grey, grey, 0 * grey]))[0, 0, :3].tolist() == [0, 255, 255]


def test_kapur_s_entropy_is_positive_with_its_thresholds_and_exact_is_only_the_optimum():
    found = {"exact": (20.0, [40, 99]), "pso": (19.5, [41, 99]), "gwo": (19.0, [45, 120])}
    records = [
        record(
            method=method,
            details={"objective": "kapur", "cost": -entropy, "thresholds": levels},
            scores={"objective": -entropy, "objective_before": -entropy},
        )
        for method, (entropy, levels) in found.items()
    ]
    tables = {table.label: table for table in printed_tables(find_contests(records))}
    entropies = tables["matrices-kapur-k3"]
    assert (entropies.title, entropies.head[1:]) == (
        "Kapur entropy at k = 3",
        ["pso", "gwo", "exact"],
    )
    assert entropies.rows["a.png"] == [("19.5000", True), ("19.0000", False), ("20.0000", False)]
    assert list(tables["ranking-kapur-k3"].rows) == ["pso", "gwo"]
    levels = [entry.text for entry in tables["thresholds-kapur-k3"].rows["a.png"]]
    assert levels == ["41, 99", "45, 120", "40, 99"]


@pytest.mark.parametrize(
    ("row", "texts"),
    [
        ([(550.978, 24.3)], ["551 ± 24"]),
        ([(550.978, 24.3), (549.01, 0.52)], ["550.98 ± 24.30", "549.01 ± 0.52"]),
        ([(550.97812, 1e-9), (None, None)], ["550.978 ± 0.000", "∞"]),
        ([(1.234e-7, 5e-8), (3500, 120)], ["(1.23 ± 0.50)e-7", "(3.50 ± 0.12)e3"]),
    ],
)
def test_a_mean_and_its_deviation_end_at_one_decimal_place(row, texts):
    assert matched_digits([Summary(5, 0, *cell, None, None) for cell in row]) == texts


def test_the_latex_has_the_user_s_names_labels_the_main_tables_first_and_variants_apart(
    report, tmp_path
):
    records = study(["owl_pull=0.9", "pso", "owl_pull=0.1"])[::-1]
    for each in records:
        if "=" in each["method"]:
            each |= {"method": "owl.Owl", "variant": each["method"]}
    page = report(records, method=["/code/owl.py:Owl", "pso"], method_titles=["OWL", "PSO"])
    document = (tmp_path / "study/study.tex").read_text()
    inputs = re.findall(r"input\{(\w+)", document)
    assert inputs == ["ranking", "matrices", "variants"]
    texts = [(tmp_path / f"study/{name}.tex").read_text() for name in inputs]
    assert "owl.Owl" not in "".join(texts) + page.partition('id="study"')[2].partition("<dt>")[0]
    labels = re.findall(r"\\label\{(.*?)\}", "".join(texts))
    assert len(set(labels)) == "".join(texts).count(r"\caption")
    _, main, variants = (text.partition(r"\end{table*}")[0] for text in texts)
    assert re.findall(r"shortstack\[l\]\{(.*?)\}", main) == ["Image", "OWL", "PSO"]
    assert "OWL has pull=0.9, the best by PSNR of its 2 variants" in main
    assert r"\boldmath$100." in main
    assert "PSO" not in variants
    assert {row["method"] for row in read_rows(tmp_path / "metrics.csv")} == {"owl.Owl", "pso"}


def test_a_setting_that_varies_for_all_methods_makes_a_table_for_each_value():
    records = [each | {"variant": f"sieve={n}"} for each in study(["pso", "abc"]) for n in (0, 9)]
    tables = [each for each in printed_tables(find_contests(records)) if "PSNR at" in each.title]
    found = [(table.title, table.head[1:]) for table in tables if table.kind != "ranking"]
    assert found == [(f"PSNR at k = 3, sieve={n}", ["pso", "abc"]) for n in (0, 9)]


@pytest.mark.parametrize("titles", ["A", "A,A", "A,B,C"])
def test_each_method_needs_a_title_of_its_own(titles):
    with pytest.raises(SettingsError, match="2 different names"):
        check_settings({"method": "pso,abc", "method_titles": titles})


def test_all_of_seven_pictures_are_on_the_page(tmp_path):
    write_pictures(tmp_path)
    records = study(["pso", "abc"], list("abcdefg"), n_seeds=1)
    charts = contest_figures(find_contests(records, tmp_path)).values()
    sheets = [plot for own in charts for kind, plot in own.items() if kind.startswith("maps")]
    assert [(plot.on_page, plot.caption[-18:]) for plot in sheets] == [
        (True, f"{count} of the 7 images.") for count in (4, 3)
    ]
