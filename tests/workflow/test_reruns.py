import os
import shutil
from pathlib import Path

import pytest

from tests.rasters import stripes
from tests.workflows import (
    CHECKOUT,
    DEFAULT_RUN,
    UTM,
    Project,
    call,
    rules_run,
    swarmseg_command,
    write_image,
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"))
    for seed, name in enumerate("ab"):
        write_image(project.dataset / f"{name}.tif", seed=seed)
    project.run()
    return project


@pytest.fixture
def done(finished, tmp_path):
    """A copy of the results. The dataset is the same one, and so must not be changed."""
    project = Project(tmp_path, dataset=finished.dataset)
    shutil.copytree(finished.results, project.results)
    return project


def test_only_new_or_replaced_images_are_computed(project):
    done = project
    for seed, name in enumerate("ab"):
        write_image(done.dataset / f"{name}.tif", seed=seed)
    done.run()
    assert "Nothing to be done" in done.run(cores=1)
    before = done.times("maps/a.tif/**/*")
    write_image(done.dataset / "c.tif", seed=2)
    replaced = done.dataset / "b.tif"
    was = replaced.stat()
    write_image(replaced, stripes([200, 120, 40])[0])
    os.utime(replaced, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert replaced.stat().st_size == was.st_size
    done.run()
    assert done.times("maps/a.tif/**/*") == before
    assert done.labels("b.tif")[0, 0] == 3

    (done.dataset / "a.tif").unlink()
    done.run()
    assert [row["image"] for row in done.table("metrics.csv")] == ["b.tif", "c.tif"]
    assert done.times("maps/a.tif/**/*") == before


def test_a_setting_reruns_its_own_stage_and_those_after_it(done):
    assert rules_run(done.run(metrics="psnr")) == {"evaluate", "report"}
    assert rules_run(done.run(clusters=2)) == {"refine", "evaluate", "report"}
    pixels = done.times("cache/pixels/**/*")
    done.run("maps", scale="zscore")
    assert done.model("a.tif")["scaling"]["name"] == "zscore"
    assert not (done.folder_of("a.tif") / "classes.csv").exists()
    done.run("maps")
    assert done.model("a.tif")["scaling"]["name"] == "none"
    assert done.times("cache/pixels/**/*") == pixels


def test_deleted_and_damaged_outputs_come_back(done):
    maps = done.map_bytes()
    (done.folder_of("a.tif") / "labels.tif").unlink()
    (done.folder_of("b.tif") / "classes.csv").write_text("class")
    (done.folder_of("b.tif") / "model.json").touch()
    (done.results / "report.html").unlink()
    assert rules_run(done.run()) == {"refine", "evaluate", "report"}
    assert done.map_bytes() == maps
    assert len(done.table(f"maps/b.tif/{DEFAULT_RUN}/classes.csv")) == 3
    assert (done.results / "report.html").exists()
    assert [path.read_text() for path in done.results.glob("maps/**/*.edited*")] == ["class"]
    (done.results / "metrics.csv").write_text("junk")
    assert rules_run(done.run()) == {"report"}


def test_clean_frees_the_pixels_and_keeps_the_results(done):
    done.run()  # the report names its folder, which is new
    (done.results / "cache/pixels/mine.txt").write_text("not swarmseg's")
    labels = done.times("maps/*/*/labels.tif")
    call(swarmseg_command("clean", done.results), done.folder)
    assert [path.name for path in done.results.glob("cache/pixels/*")] == ["mine.txt"]
    assert "Nothing to be done" in done.run()
    assert rules_run(done.run(metrics="psnr")) == {"evaluate", "report"}
    assert all(row["psnr"] for row in done.table("metrics.csv"))
    assert done.times("maps/*/*/labels.tif") == labels
    maps = done.times("maps/**/*")
    done.run("maps", clusters="2,3")
    assert done.labels("a.tif", "memetic_k2_seed0").max() == 2
    assert done.times(f"maps/*/{DEFAULT_RUN}/*") == maps


def test_a_forced_rule_does_its_work_again(done):
    before = done.times("maps/a.tif/*/labels.tif")
    searches = done.times("cache/work/*/*/search.json")
    done.run("maps", "--forcerun", "refine")
    assert done.times("maps/a.tif/*/labels.tif") != before
    assert done.times("cache/work/*/*/search.json") == searches
    done.run("maps", "--forcerun", "optimise")
    assert done.times("cache/work/*/*/search.json") != searches


def test_changed_code_reruns_everything(done):
    checkout = done.folder / "checkout"
    for folder in ("swarmseg", "workflow", "envs"):
        shutil.copytree(CHECKOUT / folder, checkout / folder, ignore=lambda *_: ["__pycache__"])
    done.snakefile = shutil.copy(CHECKOUT / "Snakefile", checkout)
    with (checkout / "swarmseg/metrics/tables.py").open("a") as source:
        source.write("EDITED = True\n")
    assert rules_run(done.run("--dry-run", is_cold=True)) == {"refine", "evaluate", "report"}


def test_the_plan_reaches_the_jobs_whatever_snakemake_logs_or_remembers(done):
    done.snakefile = done.folder / "Snakefile"
    done.snakefile.write_text(
        f'import logging\nlogging.disable(logging.INFO)\ninclude: "{CHECKOUT}/Snakefile"\n'
    )
    done.run("maps", "--rerun-triggers", "mtime", "--drop-metadata", bands=2)
    assert len(done.model("a.tif")["bands"]["names"]) == 1


def test_figures_come_back_when_a_run_has_few_maps_again(project):
    for number in range(21):
        write_image(project.dataset / f"{number}.tif", **UTM)
    project.run(metrics="psnr", preset="none")
    assert not list(project.results.glob("maps/*/*/figure.png"))
    for number in range(1, 21):
        (project.dataset / f"{number}.tif").unlink()
    project.run(metrics="psnr", preset="none")
    assert (project.folder_of("0.tif") / "figure.png").exists()


def test_deleting_all_output_leaves_only_what_users_edited(done):
    done.run(zarr=True)
    edited = [done.folder_of("a.tif") / "labels.tif", done.results / "metrics.csv"]
    for path in edited:
        path.write_text("mine")
    legend = done.folder_of("b.tif") / "legend.csv"
    legend.write_text(legend.read_text().replace("class 1", "water"))
    done.run("--delete-all-output", zarr=True)
    kept = "legend.csv", "legend.record.json", "model.json"
    left = [*done.results.glob("maps/**/[!.]*.*"), *done.results.glob("[!.]*.*")]
    assert set(filter(Path.is_file, left)) == {*edited, *(legend.with_name(name) for name in kept)}
    assert not (done.results / "cache/pixels").exists()
