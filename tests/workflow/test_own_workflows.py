"""swarmseg as part of a user's own workflow."""

import pytest

from swarmseg.settings import sources
from tests.optimisers.test_external import EXAMPLE
from tests.rasters import stripes
from tests.workflows import CHECKOUT, call, warm_python, write_image

MAP = "out/maps/coast.tif/memetic_k4_seed0/labels.tif"
COPY = f"""
rule copy:
    input: "{MAP}"
    output: "copy.tif"
    shell: "cp {{input}} {{output}}"
"""
MODULE = f"""
module swarmseg:
    snakefile: "{CHECKOUT}/Snakefile"
    config: {{"dataset": "scenes", "results": "out", "clusters": 4}}

use rule * from swarmseg as swarmseg_*
{COPY}"""
INCLUDE = f"""
configfile: "mine.yaml"
onsuccess: print("my own hook")
include: "{CHECKOUT}/Snakefile"
{COPY}"""


def snakemake(folder, *words, status=0):
    return call([warm_python(), "-m", "snakemake", "--cores", "2", *words], folder, status)


def test_a_module_s_map_is_an_input_and_its_rule_reruns_when_the_map_changes(tmp_path):
    scene, copy = tmp_path / "scenes/coast.tif", tmp_path / "copy.tif"
    write_image(scene, stripes([40, 90, 150, 200])[0])
    (tmp_path / "Snakefile").write_text(MODULE)
    snakemake(tmp_path, "copy")
    first = copy.read_bytes()
    assert first == (tmp_path / MAP).read_bytes()
    assert "Nothing to be done" in snakemake(tmp_path, "copy")

    write_image(scene, stripes([200, 90, 150, 40])[0])
    snakemake(tmp_path, "copy")
    assert first != copy.read_bytes() == (tmp_path / MAP).read_bytes()

    (tmp_path / MAP).write_bytes(edited := first + b"edited")
    snakemake(tmp_path, "copy", "--delete-all-output")
    assert (tmp_path / MAP).read_bytes() == edited
    (tmp_path / MAP).unlink()
    snakemake(tmp_path, "copy")

    scene.write_bytes(b"no image")
    assert "Skipped coast.tif" in snakemake(tmp_path, "copy", status=1)
    assert not list(tmp_path.glob("out/**/*.edited*"))


def test_an_including_workflow_s_config_file_applies_and_its_own_keys_do_no_harm(tmp_path):
    write_image(tmp_path / "2024_01/coast.tif", stripes([40, 90, 150, 200])[0])
    (tmp_path / "mine.yaml").write_text("dataset: 2024_01\nresults: out\nclusters: 9\nsite: a\n")
    (tmp_path / "Snakefile").write_text(INCLUDE)
    assert "my own hook" in snakemake(tmp_path, "copy", "--config", "clusters=4", "who=me")
    assert (tmp_path / "copy.tif").read_bytes() == (tmp_path / MAP).read_bytes()


@pytest.mark.parametrize("text", ["2024_01", "007", "1e3", "a: b", "{a}", "scenes #2", "True"])
def test_a_value_on_the_command_line_stays_text_unless_the_workflow_has_replaced_it(text):
    from snakemake.cli import parse_config

    pairs = [f"dataset={text}"]
    assert sources.from_config(parse_config(pairs), [], pairs) == {"dataset": text}
    assert sources.from_config({"dataset": "other"}, [], pairs) == {"dataset": "other"}


def test_a_dry_run_of_the_example_makes_no_results_folder(project):
    assert "dry-run" in project.run("--dry-run", dataset=None)
    assert not project.results.exists()


def test_jobs_import_what_the_command_can(project, monkeypatch):
    write_image(project.dataset / "a.tif")
    (project.folder / "library").mkdir()
    (project.folder / "library/theirs.py").write_text(EXAMPLE)
    monkeypatch.setenv("PYTHONPATH", "library", prepend=":")
    project.run("maps", method="theirs:DifferentialEvolution", budget=100)
    assert project.labels("a.tif", "theirs.DifferentialEvolution_k3_seed0").max() == 3


def test_a_token_that_another_workflow_would_log_is_refused(tmp_path):
    (tmp_path / "mine.yaml").write_text("results: out\n")
    (tmp_path / "Snakefile").write_text(INCLUDE)
    address = "dataset=http://127.0.0.1:9/a.tif?sig=secret"
    printed = snakemake(tmp_path, "copy", "--config", address, status=1)
    assert "--quiet host" in printed
    logs = [path.read_text() for path in tmp_path.glob(".snakemake/log/*")]
    assert "secret" not in "".join([printed, *logs])
