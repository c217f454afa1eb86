import re
import sys

import numpy as np
import pytest
import rasterio
from rio_cogeo import cog_validate

import swarmseg
from swarmseg.workflow.planning.launch import Launch
from tests.rasters import stripes
from tests.workflows import DEFAULT_RUN, UTM, Project, call, textured, write_image

ODD_NAMES = ["a b.tif", "x{1}.tif", 'it\'s, "so".tif', "é.v2.TIF", "-a.tif", "=1+1.tif"]
SAME_STEM = ["a.png", "a.tif", "sub/a.tif"]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("main"), "my {images}, 2", "my {out}, put")
    write_image(project.dataset / "scene.tif", textured(600), nodata=0, **UTM)
    for seed, name in enumerate(ODD_NAMES + SAME_STEM):
        write_image(project.dataset / name, seed=seed)
    before = sorted(project.dataset.rglob("*"))
    project.run(scale="none", is_cold=True)
    assert sorted(project.dataset.rglob("*")) == before
    return project


def test_the_map_is_a_cog_on_the_input_grid_with_nodata_where_the_input_has_it(done):
    path = done.folder_of("scene.tif") / "labels.tif"
    assert cog_validate(path, strict=True)[0]
    with rasterio.open(path) as labels:
        assert (labels.crs, labels.transform, labels.nodata) == (UTM["crs"], UTM["transform"], 0)
        np.testing.assert_array_equal(labels.read(1) == 0, textured(600)[0] == 0)


def test_labels_and_objective_follow_from_the_stored_centres(done):
    centres, pixels = np.array(done.model("scene.tif")["centres"]), textured(600)
    valid = pixels[0] > 0
    distances = np.square(pixels[:, valid].T[:, None] - centres).sum(axis=2)
    assert np.mean(done.labels("scene.tif")[valid] == distances.argmin(axis=1) + 1) > 0.9999
    row = next(row for row in done.table("metrics.csv") if row["image"] == "scene.tif")
    assert float(row["objective"]) == pytest.approx(distances.min(axis=1).mean(), rel=1e-5)
    assert int(row["valid_pixels"]) == valid.sum()
    assert (np.diff(centres.mean(axis=1)) > 0).all()


def test_class_areas_add_up_to_the_valid_ground(done):
    classes = done.table(f"maps/scene.tif/{DEFAULT_RUN}/classes.csv")
    assert sum(float(row["area_m2"]) for row in classes) == 100 * (textured(600)[0] > 0).sum()


def test_every_name_gets_its_own_map_and_stays_text(done):
    rows = {row["image"]: row for row in done.table("metrics.csv")}
    written = [f"./{name}" if name[0] in "-=" else name for name in ODD_NAMES + SAME_STEM]
    assert rows.keys() == {"scene.tif", *written}
    assert len({(done.results / row["model"]).read_text() for row in rows.values()}) == len(rows)
    for name in ODD_NAMES + SAME_STEM:
        np.testing.assert_array_equal(done.labels(name), stripes([40, 120, 200])[1])
    assert done.table("skipped.csv") == []


def test_python_gives_the_workflow_s_map(done):
    result = swarmseg.segment(done.dataset / "scene.tif", clusters=3, scale="none")
    np.testing.assert_array_equal(result.labels, done.labels("scene.tif"))
    assert result.centres.tolist() == done.model("scene.tif")["centres"]


def test_snakemake_s_own_report_goes_where_the_user_started(done):
    ours = (done.results / "report.html").read_bytes()
    done.run("--report", scale="none")
    assert "metrics.csv" in (done.folder / "report.html").read_text()
    assert (done.results / "report.html").read_bytes() == ours


@pytest.mark.parametrize(("tile", "cores"), [(7, 2), (16, 1)])
def test_tile_size_and_cores_change_no_byte(project, tile, cores):
    write_image(project.dataset / "scene.tif", textured(70), nodata=0, **UTM)
    other = Project(project.folder, results="other")
    project.run("maps", cores=16)
    other.run("maps", tile=tile, cores=cores)
    assert other.map_bytes() == project.map_bytes()


def test_with_no_settings_the_example_is_mapped(project):
    project.run(dataset=None, results=None, clusters=None)
    project.results = project.folder / "results"
    assert [row["clusters"] for row in project.table("metrics.csv")] == ["8"] * 4


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_file_from_a_windows_editor_names_the_dataset(project, encoding):
    write_image(project.folder / "2024_01" / "a.png")
    (project.folder / "config").mkdir()
    (project.folder / "config/config.yaml").write_bytes("dataset: 2024_01\r\n".encode(encoding))
    project.run("maps", dataset=None)
    assert project.labels("a.png").max() == 3


def test_a_mosaic_may_name_its_sources_from_where_the_user_started(project):
    write_image(project.folder / "tiles/a.tif", stripes([40, 120, 200], n_bands=1)[0])
    source = "<SimpleSource><SourceFilename>tiles/a.tif</SourceFilename></SimpleSource>"
    band = f'<VRTRasterBand dataType="Byte" band="1">{source}</VRTRasterBand>'
    project.dataset.mkdir()
    (project.dataset / "m.vrt").write_text(
        f'<VRTDataset rasterXSize="32" rasterYSize="32">{band}</VRTDataset>'
    )
    run = [sys.executable, "-m", "swarmseg", "run", "images", "--out", "out", "--target", "maps"]
    call([*run, "clusters=3"], project.folder)
    np.testing.assert_array_equal(project.labels("m.vrt"), stripes([40, 120, 200])[1])


def test_a_series_is_mapped_as_python_maps_it(project):
    for month in (4, 7):
        write_image(project.dataset / f"2024-0{month}-01.tif", textured(48, seed=month), **UTM)
    project.run("maps", stack="all", preset="none")
    [labels] = project.results.glob("maps/**/labels.tif")
    result = swarmseg.segment(project.dataset, clusters=3, stack="all", preset="none")
    np.testing.assert_array_equal(project.labels(labels.parents[1].name), result.labels)


def imports_of(command, folder):
    printed = call([sys.executable, "-X", "importtime", *command], folder)
    return set(re.findall(r"(?m)^import time:.*\| +(\S+)$", printed))


def test_planning_a_repeat_run_imports_no_library_for_pixels(done):
    code = (
        "import sys; from swarmseg.workflow.planning.launch import Launch;"
        "given = dict(zip(['dataset', 'results'], sys.argv[1:]), clusters=3, scale='none');"
        "assert len(Launch(given).plan.jobs['refine']) == 1"
    )
    imported = imports_of(["-c", code, done.dataset, done.results], done.folder)
    assert "swarmseg.workflow.planning.planner" in imported
    assert not {"numba", "rasterio", "scipy", "PIL"} & imported


def test_the_default_map_of_a_scene_is_made_without_the_libraries_that_are_slow_to_import(project):
    write_image(project.dataset / "scene.tif", textured(48), nodata=0, **UTM)
    launch = Launch({"dataset": project.dataset, "results": project.results, "clusters": 3})
    launch.start()
    [(name, job)] = launch.plan.jobs["refine"].items()
    command = ["-m", "swarmseg.cli.stage", project.results, *map("/".join, job.needs)]
    imported = imports_of([*command, f"refine/{name}", "--plan", launch.plan.id], project.folder)
    assert project.model("scene.tif")["classifier"]["kind"] == "mixture"
    slow = {"matplotlib", "pandas", "pydantic", "scipy.ndimage", "scipy.stats", "skimage"}
    assert not {*slow, "sklearn", "zarr"} & imported

    printed = call([sys.executable, *command, "--plan", "an earlier one"], project.folder, 1)
    assert "A later run has taken over" in printed
