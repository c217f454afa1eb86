import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
import yaml

from tests.optimisers.test_external import EXAMPLE
from tests.workflows import CHECKOUT, call, write_image


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    if not (uv := shutil.which("uv")):
        pytest.skip("needs uv to build the wheel")
    call([uv, "build", "--wheel", "--out-dir", folder, CHECKOUT], folder)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site packages")
    return folder / "site packages"


def test_the_wheel_runs_the_workflow_from_an_environment_that_is_not_activated(project, site):
    write_image(project.dataset / "a.tif")
    environment = {"PYTHONPATH": str(site), "PATH": "/usr/bin:/bin", "HOME": str(project.folder)}
    command = [
        sys.executable,
        "-m",
        "swarmseg",
        "run",
        "images",
        "--out",
        "out",
        "clusters=3",
        "-v",
        "--printshellcmds",
    ]
    assert str(site) in call(command, project.folder, env=environment)
    assert project.labels("a.tif").max() == 3
    assert (project.results / "report.html").exists()
    assert not (project.folder / ".snakemake").exists()


def test_an_optimiser_from_outside_the_wheel_is_studied_over_two_variants(project, site):
    write_image(project.dataset / "a.tif")
    (project.folder / "de.py").write_text(EXAMPLE)
    command = [sys.executable, "-m", "swarmseg", "run", "images", "--out", "out", "clusters=3"]
    command += ["method=de.py:DifferentialEvolution,pso", "population=10,20", "de_weight=0.7"]
    command += ["budget=200", "seeds=4", "refinement=none", "metrics=psnr"]
    environment = {"PYTHONPATH": str(site), "PATH": "/usr/bin:/bin", "HOME": str(project.folder)}
    call(command, project.folder, env=environment)

    rivals = {(m, f"population={n}") for m in ("de.DifferentialEvolution", "pso") for n in (10, 20)}
    for table in ("metrics.csv", "study/summary.csv", "study/ranks.csv"):
        rows = project.table(table)
        assert {(row["method"], row["variant"]) for row in rows} == rivals
        assert {float(row["evaluations"]) for row in rows} == {200}
    for row in project.table("metrics.csv"):
        assert float(row["objective"]) == pytest.approx(float(row["objective_before"]))
    figures = {path.name for path in project.results.glob("study/*.pdf")}
    assert {"convergence_J_k3.pdf", "critical_difference_J_k3.pdf", "maps1_psnr_k3.pdf"} <= figures
    if shutil.which("pdflatex"):
        latex = ["pdflatex", "-halt-on-error", "study.tex"]
        subprocess.run(latex, cwd=project.results / "study", check=True, capture_output=True)

    before = project.times("maps/*/*/labels.tif")
    (project.folder / "de.py").write_text(EXAMPLE.replace("problem.best +", "x +"))
    call(command, project.folder, env=environment)
    redone = project.times("maps/*/*/labels.tif").items() - before.items()
    assert {path for path, _ in redone} == {p for p in before if p.parent.name.startswith("de.")}


def test_the_conda_environment_has_what_the_package_declares():
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = yaml.safe_load((CHECKOUT / "envs/swarmseg.yaml").read_text())["dependencies"]
    as_in_pypi = {re.sub("^python-|(-core|-base)? ", "", entry) for entry in listed}
    assert {entry for entry in declared if not entry.startswith("snakemake")} <= as_in_pypi
