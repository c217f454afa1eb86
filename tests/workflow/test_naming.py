import numpy as np

from swarmseg import segment
from tests.field_data import legend_in, type_in, write_points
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

    type_in(folder, {1: {"name": "lake"}, 3: {"split": "2"}})
    project.run(**settings)
    expected = before + (np.arange(32) >= 24)
    assert np.array_equal(project.labels("b.tif"), expected)
    names = legend_in(folder).names
    assert names == ["lake", "forest", "soil", "soil"]
    times = project.times("maps/**/*")
    project.run(**settings)
    assert project.times("maps/**/*") == times

    type_in(folder, {1: {"split": "2"}})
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
    legend = legend_in(project.results / "models/model_k4_seed0")
    assert legend.names == [*"abcd"]
