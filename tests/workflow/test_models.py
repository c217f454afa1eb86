import csv

import numpy as np

from swarmseg.model.model import Model
from tests.field_data import legend_in, type_in
from tests.rasters import stripes
from tests.workflows import DEFAULT_RUN, UTM, Project, rules_run, textured, write_image


def test_a_shared_model_gives_a_class_one_meaning_in_every_image(project):
    write_image(project.dataset / "dark.tif", stripes([40, 120])[0])
    write_image(project.dataset / "bright.tif", stripes([120, 200])[0])
    write_image(project.dataset / "grey.tif", stripes([40, 200], n_bands=1)[0])
    write_image(project.dataset / "void.tif", np.zeros((3, 8, 8), np.uint8), nodata=0)
    (project.dataset / "empty.tif").touch()
    assert "1 band(s)" in project.run(model="shared", status=1)
    assert np.unique(project.labels("dark.tif")).tolist() == [1, 2]
    assert np.unique(project.labels("bright.tif")).tolist() == [2, 3]
    assert project.model("dark.tif") == project.model("bright.tif")
    assert (project.results / "models" / DEFAULT_RUN / "legend.csv").exists()


def test_two_halves_under_a_saved_model_give_the_whole_scene_s_map(project):
    pixels = textured(90)
    write_image(project.dataset / "whole.tif", pixels, nodata=0, **UTM)
    project.run("maps", clusters=5)
    halves = Project(project.folder, "halves", "applied")
    write_image(halves.dataset / "left.tif", pixels[:, :, :41], nodata=0, **UTM)
    write_image(halves.dataset / "right.tif", pixels[:, :, 41:], nodata=0, **UTM)
    write_image(halves.dataset / "reflectance.tif", pixels / np.float32(10_000), nodata=0, **UTM)
    model = project.folder_of("whole.tif", "memetic_k5_seed0") / "model.json"
    assert "not in the model's units" in halves.run(model=model, status=1)
    joined = np.hstack(
        [halves.labels(name, "model_k5_seed0") for name in ("left.tif", "right.tif")]
    )
    np.testing.assert_array_equal(joined, project.labels("whole.tif", "memetic_k5_seed0"))
    assert {row["evaluations"] for row in halves.table("metrics.csv")} == {"0"}


def test_an_edited_legend_rewrites_the_outputs_without_fitting(project):
    write_image(project.dataset / "a.tif", **UTM)
    project.run(polygons=True, memberships=True, zarr=True)
    legend = f"maps/a.tif/{DEFAULT_RUN}/legend.csv"
    rows = project.table(legend)
    rows[0]["name"], rows[2]["merge_into"] = "water", "2"
    with (project.results / legend).open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)
    fits = project.times("cache/work/**/fit.json")
    assert rules_run(project.run(polygons=True)) == {"refine", "evaluate", "report"}
    assert project.times("cache/work/**/fit.json") == fits
    assert project.labels("a.tif").max() == 2
    assert project.table(f"maps/a.tif/{DEFAULT_RUN}/classes.csv")[0]["name"] == "water"
    outputs = {path.name for path in project.folder_of("a.tif").iterdir()}
    assert "polygons.gpkg" in outputs
    assert outputs.isdisjoint({"memberships.tif", "labels.zarr"}), "they showed the old classes"


def test_a_study_with_truth_among_the_images(project):
    pixels, classes = stripes([40, 120, 200], n_bands=1)
    for name in ("a", "b", "c"):
        write_image(project.dataset / f"{name}.png", pixels)
    write_image(project.dataset / "a_gt.png", (4 - classes)[None].astype(np.uint8))
    write_image(project.dataset / "b_gt.png", classes[None, 1:].astype(np.uint8))
    project.run("maps", truth=project.dataset, method="exact,pso,fcm", seeds=2)
    printed = project.run(truth=project.dataset, method="exact,pso,fcm", seeds=2)
    assert rules_run(printed) == {"evaluate", "report"}
    assert "b.png: " in printed
    assert "c.png: " in printed
    rows = project.table("metrics.csv")
    assert len(rows) == 3 * 3 * 2
    assert {float(row["accuracy"]) for row in rows if row["image"] == "a.png"} == {1}
    assert {row["accuracy"] for row in rows if row["image"] != "a.png"} == {""}
    assert list(project.results.glob("study/*.tex"))


def named(folder):
    """What a folder's legend calls the darkest class, once its model has accepted it."""
    return legend_in(folder).names[0]


def test_a_named_model_and_its_legend_never_part(project):
    write_image(project.dataset / "a.tif")
    own, shared = project.folder_of("a.tif"), project.results / "models" / DEFAULT_RUN
    project.run("maps")
    type_in(own, {1: {"name": "lake"}})
    first = (own / "model.json").read_bytes()

    write_image(project.dataset / "b.tif", stripes([44, 124, 204], seed=1)[0])
    project.run("maps", model="shared", majority=9)
    assert (own / "earlier-1/model.json").read_bytes() == first
    assert named(own / "earlier-1") == "lake"
    assert not (own / "legend.csv").exists()

    type_in(shared, {1: {"name": "water"}})
    write_image(project.dataset / "c.tif", stripes([48, 128, 208], seed=2)[0])
    assert "earlier-1" in project.run("maps", model="shared", majority=9)
    assert named(shared) == named(shared / "earlier-1") == "water"

    project.run("maps", model="shared")
    assert Model.load(shared / "model.json").settings["majority"] == 0
    assert not (shared / "earlier-2").exists()

    for name in ("water", "sea"):
        type_in(shared, {1: {"name": name}})
        project.run("maps", model=shared / "model.json")
        assert named(project.results / "models/model_k3_seed0") == name
    assert not list(project.results.glob("models/model_k3_seed0/earlier-*"))
