import numpy as np

from swarmseg import segment
from swarmseg.maps.legend.classes import edit_legend
from swarmseg.maps.legend.table import Table
from tests.field_data import write_points
from tests.rasters import stripes
from tests.workflows import DEFAULT_RUN, UTM, write_image


def test_a_shared_model_is_named_split_and_applied(project):
    pixels = stripes([40, 120, 190, 210])[0]
    write_image(project.dataset / "a.tif", pixels, **UTM)
    write_image(project.dataset / "b.tif", pixels[:, ::-1].copy(), **UTM)
    places = [(5, 3, "water"), (5, 12, "forest"), (5, 20, "soil")]
    settings = {"model": "shared", "preset": "none", "memberships": True}
    settings["points"] = write_points(project.folder / "points.csv", places)
    project.run("maps", **settings)
    before, folder = project.labels("a.tif"), project.results / "models" / DEFAULT_RUN

    edit_legend(folder / "legend.csv", {1: {"name": "lake"}, 3: {"split": "2"}})
    project.run(**settings)
    expected = before + (np.arange(32) >= 24)
    assert np.array_equal(project.labels("b.tif"), expected)
    names = [row.name for row in Table.read(folder / "legend.csv").rows]
    assert names == ["lake", "forest", "soil", "soil"]
    times = project.times("maps/**/*")
    project.run(**settings)
    assert project.times("maps/**/*") == times

    edit_legend(folder / "legend.csv", {1: {"split": "2"}})
    project.run("maps", model=folder / "model.json", clusters=None)
    applied = project.labels("a.tif", "model_k4_seed0")
    assert np.array_equal(np.where(applied == 5, 1, applied), expected)
    assert (applied == 5).any()


def test_points_name_the_classes_of_an_adapted_model(project):
    pixels = stripes([40, 100, 160, 220])[0]
    first = write_image(project.folder / "first.tif", pixels, **UTM)
    model = segment(first, clusters=4, preset="none").save_model(project.folder)
    write_image(project.dataset / "hazy.tif", pixels // 2 + 110, **UTM)
    places = [(5, 8 * n + 4, name) for n, name in enumerate("abcd")]
    points = write_points(project.folder / "points.csv", places)
    project.run("maps", model=model, clusters=None, adapt=True, points=points)
    legend = Table.read(project.results / "models/model_k4_seed0/legend.csv")
    assert [row.name for row in legend.rows] == [*"abcd"]
