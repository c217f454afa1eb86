"""`embedding` with the real network. `.ci/newest-python` installs the extra and runs these."""

import csv
from importlib.util import find_spec

import numpy as np
import pytest
import rasterio
import shapely

import swarmseg
from swarmseg.workflow.viewer.pixels import tile_picks
from swarmseg.workflow.viewer.results import Results
from swarmseg.workflow.viewer.teaching import Teaching
from tests.districts import write_boundary, write_scene
from tests.hatching import hatched, points_on
from tests.pages import commands, run
from tests.workflows import Project, write_image

pytestmark = pytest.mark.skipif(not find_spec("transformers"), reason="needs the extra `learned`")


def test_one_pass_serves_all_runs_and_the_workflow_python_and_the_viewer_agree(project, tmp_path):
    picture, truth = hatched(250, 500)
    image = write_image(project.dataset / "a.tif", np.moveaxis(picture, -1, 0))
    with (points := tmp_path / "points.csv").open("w", newline="") as file:
        columns = points_on(truth)
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])

    project.run("maps", embedding="dinov2-small", scheduler="processes")
    tokens = project.times("cache/pixels/*/tokens/*")
    assert len(tokens) == 2
    project.run(embedding="dinov2-small", points=points, tile=96)
    assert project.times("cache/pixels/*/tokens/*") == tokens

    labels = project.labels("a.tif", "points")
    in_python = swarmseg.segment(image, embedding="dinov2-small", points=points)
    assert np.array_equal(in_python.labels, labels)
    results = Results(project.results)
    [key], teaching = results.images(), Teaching(results.work)
    pixels = results.image(key)
    tile = teaching.tile("a.tif", pixels, tile_picks(pixels.info, 0, 0, 1, 0))
    assert np.array_equal(tile % 256, labels[:, 256:])
    assert (labels == truth).mean() > 0.85


def test_dask_workers_on_slurm_give_the_local_map(slurm, project):
    """This also tries the workers' TLS under conda-forge's OpenSSL, which is the newest."""
    picture, _ = hatched(250, 500)
    write_image(project.dataset / "a.tif", np.moveaxis(picture, -1, 0))
    project.run("maps", embedding="dinov2-small", scheduler="slurm", workers=1, tile=128)
    assert any(project.results.glob("logs/dask/*"))
    local = swarmseg.segment(project.dataset / "a.tif", embedding="dinov2-small", clusters=3)
    assert np.array_equal(project.labels("a.tif"), local.labels)


def test_it_improves_the_map_of_a_real_aerial_picture(shared_data):
    scene = shared_data / "landcover" / "potsdam-aerial"
    with rasterio.open(scene / "truth.tif") as file:
        truth = file.read(1)
    points = points_on(truth, 50)
    points["class"] = [str(each or "") for each in points["class"]]
    plain, learned = (
        (swarmseg.segment(scene / "image.tif", points=points, embedding=x).labels != truth)[
            truth > 0
        ].mean()
        for x in ("none", "dinov2-small")
    )
    assert learned < 0.8 * plain


def test_the_page_on_aerial_pictures_gives_a_map_of_the_labels(tmp_path):
    picture, truth = hatched(250, 500)
    write_scene(tmp_path / "survey.tif", np.moveaxis(picture, -1, 0))
    labels = points_on(truth)
    places = shapely.points(np.add(labels["column"], 0.5), np.add(labels["row"], 0.5))
    write_boundary(tmp_path / "labels.gpkg", places, **{"class": list(map(str, labels["class"]))})
    install, *others = commands("aerial.md")
    assert install[0] == "pip"  # the extra is there already
    for command in others:
        run(command, tmp_path)
    in_python = swarmseg.segment(picture, embedding="dinov2-small", points=labels)
    assert np.array_equal(Project(tmp_path).labels("survey.tif", "points"), in_python.labels)


def test_offline_without_the_model_the_message_says_what_to_do(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    write_image(project.dataset / "a.tif")
    assert "copy both files into a folder" in project.run(embedding="dinov2-small", status=1)


def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    (tmp_path / "config.json").write_text(
        '{"patch_size": 14, "model_type": "own", '
        '"auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}'
    )
    (tmp_path / "model.safetensors").touch()
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(swarmseg.SwarmsegError, match=r"Cannot load .* custom code"):
        swarmseg.segment(hatched(30, 30)[0], embedding=tmp_path)
    assert not (tmp_path / "ran").exists()
