"""`snakemake papers`, run once on a small dataset with truth."""

import shutil
import subprocess

import numpy as np
import pytest

from swarmseg.papers.experiments import EXPERIMENTS
from tests.rasters import stripes
from tests.workflows import Project, rules_run, write_image

ODD_NAME = "a <b> & 50%_{x}.tif"
PIXELS, CLASSES = stripes([30, 90, 160, 230], n_bands=1)


class Papers(Project):
    def papers(self, *options, **settings):
        return self.run(
            "papers", *options, **{"seeds": 1, "truth": self.folder / "truth"} | settings
        )

    def runs(self, experiment):
        return {row["method"]: row for row in self.table(f"papers/{experiment}/runs.csv")}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    project = Papers(tmp_path_factory.mktemp("papers"))
    write_image(project.dataset / ODD_NAME, PIXELS)
    write_image(project.folder / "truth" / ODD_NAME, CLASSES[None].astype(np.uint8))
    write_image(project.dataset / "<empty>.tif", 0 * PIXELS, nodata=0)
    project.printed = project.papers()
    return project


def test_only_the_experiments_are_run(done):
    assert rules_run(done.printed) == {"preprocess", "experiment", "claims", "papers"}
    assert "papers/index.html" in done.printed


def test_every_experiment_has_its_rows_and_tables(done):
    for name, experiment in EXPERIMENTS.items():
        assert list(done.runs(name)) == list(experiment.methods)
        assert {row["seed"] for row in done.table(f"papers/{name}/runs.csv")} == {"0"}
        assert (done.results / "papers" / name / "overview.tex").exists()
    assert (done.results / "papers/li-2018/box_J_k5.pdf").read_bytes().startswith(b"%PDF")
    assert (done.results / "papers/li-2018/maps1_accuracy_k5.pdf").exists()
    assert (done.results / "papers/dong-2023-shifted/convergence.pdf").exists()


def test_as_printed_no_rule_of_ours_ends_a_search_or_adds_to_its_cost(done):
    def printed(experiment):
        (row,) = (row for row in done.table(f"papers/{experiment}/runs.csv") if row["variant"])
        return row

    assert printed("li-2018")["stopped_by"] != "patience"
    assert printed("he-2021")["stopped_by"] == "iterations"
    assert printed("dong-2023")["evaluations"] == done.runs("dong-2023")["mrfo"]["evaluations"]


def test_k_is_the_papers_or_the_references_and_not_the_setting(done):
    assert done.runs("li-2018")["iabc"]["clusters"] == "5"
    best = done.runs("chu-2013")["memetic"]
    assert (best["clusters"], float(best["accuracy"])) == ("4", 1)
    by_hand = np.mean([PIXELS[0][number == CLASSES].var() for number in range(1, 5)])
    assert float(best["objective"]) == pytest.approx(by_hand)


def test_rivals_get_the_k_that_dnaf_found(done):
    runs = done.runs("liu-2015")
    assert runs["kmeanspp"]["clusters_asked"] == runs["dnaf"]["clusters"] == "4"
    assert runs["kmeanspp"]["regions"] == "4"


def test_one_seed_is_measured_but_decides_nothing(done):
    claims = {(row["experiment"], row["claim"]): row for row in done.table("papers/claims.csv")}
    assert claims["liu-2015", "DNAF finds k unaided."]["measured"].startswith("1 of 1 runs find")
    assert {row["verdict"] for row in claims.values()} <= {"inconclusive", "not testable"}


def test_an_unusable_image_is_listed_as_text(done):
    assert [row["image"] for row in done.table("papers/skipped.csv")] == ["<empty>.tif"]
    assert "&lt;empty&gt;.tif" in (done.results / "papers/index.html").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
@pytest.mark.parametrize("document", ["verdicts.tex", "liu-2015/experiment.tex"])
def test_the_latex_compiles(done, document, tmp_path):
    path = done.results / "papers" / document
    command = ["pdflatex", "-halt-on-error", f"-output-directory={tmp_path}", path.name]
    subprocess.run(command, cwd=path.parent, check=True, capture_output=True)


def test_a_repeat_does_nothing_and_a_change_reruns_what_it_touches(done):
    assert not rules_run(done.papers())
    on_images = {name for name, each in EXPERIMENTS.items() if each.kind == "images"}
    write_image(done.dataset / ODD_NAME, PIXELS + 1)
    printed = done.papers("--dry-run")
    assert {name for name in EXPERIMENTS if f"job={name}\n" in printed} == on_images


def test_results_are_never_written_into_the_dataset(tmp_path):
    project = Project(tmp_path, dataset="out/papers")
    write_image(project.dataset / "a.tif")
    assert "would be written into the `dataset` folder" in project.run("papers", status=1)
