import numpy as np

from swarmseg.cli.ask import ask
from tests.field_data import legend_in, type_in
from tests.rasters import stripes
from tests.workflows import write_image


def test_labels_in_two_scenes_train_one_model_which_is_asked_about_split_and_applied(project):
    pixels = stripes([40, 120, 190, 210])[0]
    write_image(project.dataset / "a.tif", pixels)
    write_image(project.dataset / "b.tif", pixels[:, ::-1, ::-1].copy())
    points = project.folder / "points.csv"
    points.write_text("image,row,column,class,by\na.tif,5,3,10,me\na.tif,5,12,20,\nb.tif,5,11,300,")
    project.run("maps", points=points, memberships=True)
    expected = np.broadcast_to(np.repeat([10, 20, 300, 300], 8), pixels.shape[1:])
    assert np.array_equal(project.labels("a.tif", "points"), expected)
    assert np.array_equal(project.labels("b.tif", "points"), expected[:, ::-1])

    for _ in range(2):
        list(ask(project.results, 4))
    rows = project.table("maps/b.tif/points/questions.csv")
    assert [row["class"] for row in rows] == ["10", "20", "300"] + [""] * 8
    assert len({(row["image"], row["row"], row["column"]) for row in rows}) == 11
    assert rows[0]["by"] == "me"

    folder, questions = project.results / "models/points", project.results / "maps/b.tif/points"
    type_in(folder, {10: {"name": "lake"}, 300: {"split": "2"}})
    project.run(points=questions / "questions.csv")
    split = project.labels("a.tif", "points")
    assert np.array_equal(split.clip(0, 300), expected)
    assert (split == expected + (np.arange(32) >= 24)).mean() > 0.9
    assert list(filter(None, legend_in(folder).names)) == ["lake", "20", "300", "class 301"]
    times = project.times("maps/**/*")
    project.run(points=questions / "questions.csv")
    assert project.times("maps/**/*") == times

    project.run("maps", model=folder / "model.json", clusters=None)
    assert np.array_equal(project.labels("a.tif", "model_k4_seed0"), split)
