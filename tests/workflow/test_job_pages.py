"""The commands of the job pages, read from the pages.

Those of the other job pages are in test_change_maps.py, test_clusters.py and test_embedding.py.
"""

import csv
import re
import shutil

import nibabel
import numpy as np
import pytest
import rasterio

from swarmseg.workflow.planning.example import _COVERS, _land_cover
from tests import changes
from tests.districts import write_scene
from tests.pages import commands, follow, run_python, text_of
from tests.volumes import phantom, write_nifti
from tests.workflows import CHECKOUT, Project


def test_the_tutorial_gives_the_areas_that_the_coast_was_generated_with(tmp_path):
    shutil.copytree(CHECKOUT / "docs/tutorial", tmp_path, dirs_exist_ok=True)
    follow("tutorial.md", tmp_path)

    text = text_of("tutorial.md")
    folder = tmp_path / re.search(r"In `(out/maps/\S+)`", text)[1]
    for name in re.findall(r"`(\w+\.(?:tif|png|pdf|csv))`", text):
        assert any(folder.parent.glob(f"*/{name}")) or (tmp_path / name).exists(), name
    with rasterio.open(folder / "labels.tif") as labels:
        with rasterio.open(tmp_path / "results/example/coast.tif") as scene:
            window = scene.window(*labels.bounds).round_offsets().round_lengths()
        covers = _land_cover(np.random.default_rng(7))[window.toslices()][labels.read(1) > 0]
    true_ha = dict(zip(_COVERS, np.bincount(covers) / 100, strict=True))
    true_ha |= {"water": true_ha["deep water"] + true_ha["shallows"], "crop": true_ha["ripe crop"]}
    rows = list(csv.DictReader((folder / "accuracy.csv").read_text().splitlines()))
    assert len(rows) == 6
    assert 0.6 < min(float(row["users_accuracy"]) for row in rows) < 1
    [questions] = folder.parent.glob("memetic*/questions.csv")
    assert len(questions.read_text().splitlines()) == 1 + 20
    for row in rows:
        margin = float(row["interval_ha"]) + 0.02 * true_ha[row["name"]]
        assert float(row["estimated_ha"]) == pytest.approx(true_ha[row["name"]], abs=margin)


def test_a_scene_is_taught_and_viewed_as_the_pages_say(tmp_path):
    covers, _ = changes.covers()
    write_scene(tmp_path / "scene.tif", changes.scene_of(covers))
    follow("teaching.md", tmp_path, lambda row: 1 + covers[int(row["row"]), int(row["column"])])
    labels = Project(tmp_path, results="results").labels("scene.tif", "points")
    assert (labels == 1 + covers).mean() > 0.95

    variables = run_python("teaching.md", tmp_path)
    assert np.unique(variables["result"].labels).tolist() == [1, 2]
    assert len({(row["row"], row["column"]) for row in variables["rows"]}) > 10
    assert commands("viewer.md")
    follow("viewer.md", tmp_path)


def test_a_scan_is_graded_and_a_cohort_in_unlike_units_is_measured_as_the_page_says(tmp_path):
    scan, tissues = phantom()
    write_nifti(tmp_path / "scans/t1.nii.gz", scan)
    write_nifti(tmp_path / "references/t1.nii.gz", tissues)
    subject, classes = phantom()
    for name, gain in ("a", 1), ("b", 2):
        write_nifti(tmp_path / f"subjects/{name}.nii.gz", gain * subject)
    follow("volumes.md", tmp_path)

    rows = Project(tmp_path, results="out").table("maps/t1.nii.gz/memetic_k3_seed0/accuracy.csv")
    assert [float(row["dice"]) for row in rows] == pytest.approx([1] * 3, abs=0.01)
    cohort = Project(tmp_path, results="cohort")
    for name in "ab":
        labels = nibabel.load(cohort.folder_of(f"{name}.nii.gz") / "labels.nii.gz")
        np.testing.assert_array_equal(labels.dataobj, classes.T)
    millilitres = [float(row["volume_ml"]) for row in cohort.table("volumes.csv")]
    np.testing.assert_allclose(millilitres, np.tile(np.bincount(classes.ravel())[1:] / 1000, 2))
    assert (cohort.results / "models/memetic_k3_seed0/legend.csv").exists()
