"""The same figure, wherever it is shown."""

import csv
import html
import re

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import swarmseg
from tests.workflows import UTM, Project, call, swarmseg_command, write_image

STRIPES = np.tile(np.repeat(np.uint8([0, 1, 2]), [20, 30, 50]), (100, 1))


def picture(classes):
    noise = np.random.default_rng(0).integers(0, 9, (3, *classes.shape))
    return (40 + 80 * classes + noise).astype(np.uint8)


def cells(page, table):
    """The text of each row's cells."""
    body = re.search(f'<table class="{table}.*?</thead>(.*?)</table>', page, re.DOTALL)[1]
    rows = (re.split("<t[dh][^>]*>", row)[1:] for row in body.split("<tr")[1:])
    return [[html.unescape(re.sub("<.*?>", "", cell)).strip() for cell in row] for row in rows]


def assert_shows(text, values, factor=1):
    """Each number in the text is the value, rounded to the digits that it has."""
    numbers = re.findall(r"\d[\d,]*(?:\.\d+)?", text)
    for number, value in zip(numbers, values, strict=True):
        step = 0.1 ** len(number.partition(".")[2])
        assert float(number.replace(",", "")) == pytest.approx(
            factor * float(value), abs=step / 1.99
        )


def test_the_page_console_figure_tables_and_python_agree_on_a_sample(tmp_path):
    """Most of what the map calls crop is really forest, and it has missed the roads."""
    project = Project(tmp_path)
    scene = write_image(project.dataset / "a.tif", picture(STRIPES), **UTM)
    legend = {1: "water", 2: "forest", 3: "crop"}
    result = swarmseg.segment(scene, clusters=3, preset="none", legend=legend)
    result.save(tmp_path / "saved")
    rows = result.sample(margin=0.1)
    for row in rows:
        is_wrong = row["mapped"] == "crop" and row["id"] % 5
        row["class"] = "road" if row["id"] % 25 == 1 else "forest" if is_wrong else row["mapped"]
    result.grade(rows)
    with (tmp_path / "checked.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    command = swarmseg_command("run", str(scene), "--out", "out")
    console = call([*command, "model=saved/model.json", "truth=checked.csv"], tmp_path)

    page = (project.results / "report.html").read_text()
    [path] = project.results.glob("maps/*/*/accuracy.csv")
    table, [scores] = project.table(path), project.table("metrics.csv")
    [axes] = result.plot().axes
    in_figure = [text.get_text() for text in axes.texts if text.get_gid() == "area"]
    in_legend = {row[1]: row[2:] for row in cells(page, "legend")}
    assert [row["name"] for row in table] == ["crop", "forest", "road", "water"]
    assert float(table[0]["estimated_ha"]) + float(table[0]["interval_ha"]) < 20  # mapped: 50
    for row, shown, own, drawn in zip(
        table, cells(page, "agreement"), result.accuracy, in_figure, strict=True
    ):
        name, estimate, mapped, users, producers, dice, iou = shown
        assert name == row["name"]
        assert {key: "" if value is None else str(value) for key, value in own.items()} == row
        assert_shows(estimate, [row["estimated_ha"], row["interval_ha"]])
        assert_shows(mapped, [row["mapped_ha"]])
        assert_shows(dice + iou, [row["dice"], row["iou"]], 100)
        assert_shows(producers, [row["producers_accuracy"], row["producers_interval"]], 100)
        assert re.search(rf"{name} +{estimate} ha  \(mapped: {mapped}\)", console)
        assert drawn == f"{estimate} ha"
        if name != "road":
            assert_shows(users, [row["users_accuracy"], row["users_interval"]], 100)
            assert in_legend[name] == [estimate, mapped]
    headline = re.search("<dt>Accuracy<dd>(.*?)<", page)[1]
    assert_shows(headline, [scores["accuracy"], scores["accuracy_interval"]], 100)
    assert f"The accuracy is <b>{headline}</b>" in page
    assert f"Accuracy: {headline}. {result.reference['assessment']}" in " ".join(console.split())
    by_area = (
        sum(float(row["mapped_ha"]) * float(row["users_accuracy"] or 0) for row in table) / 100
    )
    assert result.scores["accuracy"] == float(scores["accuracy"]) == pytest.approx(by_area)
    assert result.reference["kind"] == "sample"
    assert "hold only" not in page + console


def test_one_model_has_one_pairing_and_annotators_are_shown(tmp_path):
    """In one subject two tissues look like each other. A pairing of its own would hide that."""
    project = Project(tmp_path)
    (tmp_path / "truth").mkdir()
    for name, looks in (("a", [0, 1, 2]), ("b", [0, 1, 2]), ("c", [1, 0, 2]), ("d", [0, 1, 2])):
        write_image(project.dataset / f"{name}.png", picture(np.uint8(looks)[STRIPES]))
        if name != "d":
            Image.fromarray(STRIPES).save(tmp_path / f"truth/{name}.png")
    annotators = np.empty((1, 1), object)
    annotators[0] = [{"Segmentation": STRIPES + 1}]
    savemat(tmp_path / "truth/d.mat", {"groundTruth": annotators})
    (project.dataset / "e.png").write_bytes((project.dataset / "a.png").read_bytes()[:200])
    Image.fromarray(STRIPES).save(tmp_path / "truth/e.png")  # a damaged image costs only its map
    project.run(model="shared", truth="truth", status=1)
    found = {row["image"]: row["accuracy"] for row in project.table("metrics.csv")}
    assert found == {"a.png": "1.0", "b.png": "1.0", "c.png": "0.5", "d.png": ""}
    page = (project.results / "report.html").read_text()
    assert "over all maps of the model" in page
    drawn = page[page.rindex('<figure class="reference">') :].partition("<aside>")[0]
    assert re.findall('<img alt="([^"]+)" src="data:', drawn)[1:] == ["Class map"]
    assert not (project.folder_of("d.png") / "accuracy.csv").exists()
