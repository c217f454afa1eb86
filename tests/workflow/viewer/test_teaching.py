"""Teaching and checking, on a scene whose classes are known, west of Greenwich."""

import csv
import json
import shlex
import shutil

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import ImageColor
from playwright.sync_api import expect

from swarmseg.core.errors import InputError
from swarmseg.io.field_data import read_field_data
from swarmseg.io.readers.opening import ArrayRaster
from swarmseg.settings import check_settings
from swarmseg.workflow.results.repeating import rerun_command
from swarmseg.workflow.viewer.answers import Answers
from swarmseg.workflow.viewer.pixels import tile_picks
from swarmseg.workflow.viewer.results import Results
from swarmseg.workflow.viewer.teaching import Teaching
from tests.browsers import LIT, at, chromium, needs_chromium
from tests.rasters import content_of, stripes
from tests.viewers import RUN_SECONDS, drawn, fetch, opened, viewing
from tests.workflows import DEFAULT_RUN, UTM, Project, call, swarmseg_command, write_image

NAMES = ["water", '=<b id="x">wet</b>, "land"', "forest"]
PIXELS = stripes([400, 1200, 2000], 4, noise=20, dtype=np.uint16)[0]
TRUTH = np.rint((PIXELS.mean(axis=0) - 400) / 800).astype(int)
WAIT = {"timeout": 1000 * RUN_SECONDS}


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("teaching"))
    write_image(project.dataset / "scene.tif", PIXELS, **UTM | {"crs": "EPSG:32618"})
    project.run("maps", preset="none", metrics="psnr")
    return project


@pytest.fixture
def results(mapped, tmp_path):
    return shutil.copytree(mapped.results, tmp_path / "out")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def rows_in(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def answer(page, names=NAMES):
    """Tell the truth about the place in the square, by keyboard. Return its row and column."""
    expect(page.locator('#answering[aria-busy="false"] #close-up')).to_be_visible(**WAIT)
    place = page.locator("#close-up").get_attribute("aria-label").replace(",", "").split()
    row, column, tally = int(place[-1]), int(place[-3]), page.locator("#tally").text_content()
    known = page.locator("#choices .swatch + span").all_text_contents()
    if (name := names[TRUTH[row, column]]) in known:
        page.keyboard.press(str(known.index(name) + 1))
    else:
        page.keyboard.press("n")
        page.keyboard.type(f"{name}\n")
    expect(page.locator("#tally")).not_to_have_text(tally, **WAIT)
    return row, column


def labels_in(path):
    with rasterio.open(path) as labels:
        return labels.read(1)


@needs_chromium
def test_a_scene_is_taught_saved_and_checked_by_keyboard(browser, results, mapped):
    folder = results / "maps" / "scene.tif" / "points"
    with viewing(results) as (address, _), opened(browser, address) as page:
        drawn(page, "map")
        page.get_by_role("button", name="Teach").press("Enter")
        places = []
        for _ in range(8):
            places.append(answer(page))
            rows = rows_in(results / "points.csv")
            assert [(int(row["row"]), int(row["column"])) for row in rows] == places
        assert len(set(places)) == 8
        assert all(-75.1 < float(row["lon"]) < -74.9 for row in rows)
        expect(page.locator("#guess")).to_contain_text("Guess")
        expect(page.locator("#curve")).to_contain_text("of the map")
        assert page.locator("#x").count() == 0

        page.keyboard.press("Control+s")
        expect(page.locator("#status")).to_contain_text("up to date", **WAIT)
        saved = labels_in(folder / "labels.tif")
        np.testing.assert_array_equal(saved, np.array([3, 1, 2])[TRUTH])  # in alphabetical order
        command = shlex.split(page.locator("#command code").text_content())
        command[command.index("--out") + 1] = str(results.parent / "again")
        call(swarmseg_command(*command[1:]), mapped.folder)
        again = results.parent / "again" / folder.relative_to(results)
        assert content_of(again / "labels.tif") == content_of(folder / "labels.tif")

        taught = (results / "points.csv").read_bytes()
        page.get_by_role("button", name="Check").press("Enter")
        page.get_by_label("Points").fill("12")
        page.keyboard.press("Enter")
        expect(page.locator("#tally")).to_have_text("0 of 12", **WAIT)
        expect(page.locator(".map canvas")).to_be_hidden()
        for _ in range(12):
            answer(page)
        page.keyboard.press("Control+s")
        expect(page.locator("#estimates")).to_contain_text("100.0% ±", **WAIT)
        shown = page.locator("#estimates td b").all_text_contents()
    accuracy = rows_in(folder / "accuracy.csv")
    for text, row, index in zip(shown, accuracy, [1, 2, 0], strict=False):
        area, interval = map(float, text.split(" ± "))
        assert area == pytest.approx((index == TRUTH).sum() / 100, abs=0.06)
        assert interval == pytest.approx(float(row["interval_ha"]), abs=0.06)
    assert len(shown) == 3
    assert (results / "points.csv").read_bytes() == taught
    assert [path.name for path in mapped.dataset.iterdir()] == ["scene.tif"]


@needs_chromium
def test_two_tabs_paint_erase_and_undo_without_losing_the_others_labels(browser, results):
    def classes():
        return [row["class"] for row in rows_in(results / "points.csv")]

    def paint(page, name, across):
        page.get_by_role("button", name="Brush").click()
        page.get_by_label("Another class").fill(name)
        page.keyboard.press("Enter")
        drag(page, across)

    def drag(page, across):
        view, tally = page.locator(".map .view"), page.locator("#tally").text_content()
        view.drag_to(
            view, source_position=at(view, across, 0.55), target_position=at(view, across, 0.7)
        )
        expect(page.locator("#tally")).not_to_have_text(tally, **WAIT)

    with (
        viewing(results) as (address, _),
        opened(browser, address) as one,
        opened(browser, address) as two,
    ):
        for page in (one, two):
            drawn(page, "map")
            page.get_by_role("button", name="Teach").click()
            expect(page.locator("#close-up")).to_be_visible(**WAIT)
        paint(one, "water", 0.17)
        n_water = len(classes())
        paint(two, "forest", 0.83)
        both = classes()
        assert n_water > 3
        assert both == ["water"] * n_water + ["forest"] * n_water
        blue, green = map(ImageColor.getrgb, ["#3377cc", "#226633"])
        assert drawn(two, "map")[::2] == [blue, green]
        one.evaluate("dispatchEvent(new Event('focus'))")
        expect(one.locator("#live")).to_be_visible()
        assert drawn(one, "map")[::2] == [blue, green]
        one.keyboard.press("d")
        doubts = np.abs(np.subtract(drawn(one, "map"), LIT)).sum(axis=1)
        assert doubts.argmin() == 1  # the stripe that has no label

        one.keyboard.press("e")
        drag(one, 0.83)
        assert classes() == ["water"] * n_water
        for key, count in [("Control+z", 2), ("Control+y", 1), ("Control+z", 2)]:
            one.keyboard.press(key)
            expect(one.locator("#tally")).to_have_text(f"{count * n_water} answered")
        assert classes() == both


def test_new_routes_need_the_token_and_refuse_what_is_not_on_the_image(results):
    with viewing(results) as (address, _):
        query = {"image": json.loads(fetch(address, "/images")[1])["images"][0]["id"]}
        query["run"], good = DEFAULT_RUN, {"changes": [[0, 0, "a"]], "size": 6}
        asked = [
            (x, None) for x in ("lessons", "question", "guess", "preview", "check", "spectrum")
        ]
        for route, body in [
            *asked,
            *((x, good) for x in ("lessons", "train", "sample", "check", "estimate")),
        ]:
            assert fetch(address, f"/{route}", body, token="", **query)[0] == 403
            assert (
                fetch(address, f"/{route}", body, {"Origin": "http://a.example"}, **query)[0] == 403
            )
        for change in ([32, 0, "a"], [-1, 0, "a"], [0.5, 0, "a"], [0, 0, 7], [0, 0], "abc"):
            assert fetch(address, "/lessons", {"changes": [change]}, **query)[0] == 400
        for route in ("/train", "/estimate", "/check"):
            assert fetch(address, route, good, **query)[0] == 400
        assert not list(results.rglob("points.csv")) + list(results.rglob("sample.csv"))


def test_a_volume_is_taught_beside_a_file_of_the_users_whose_wrong_label_is_marked(tmp_path):
    project, given = Project(tmp_path), tmp_path / "mine.csv"
    stack = np.array([stripes(levels, 1)[0][0] for levels in ([40, 200], [200, 40], [40, 200])])
    project.dataset.mkdir()
    tifffile.imwrite(project.dataset / "stack.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    lines = [f"0,{row},{x}" for row in range(2, 32, 5) for x in ("4,dark", "27,bright")]
    given.write_text("\n".join(["slice,row,column,class", *lines, "2,9,5,bright"]))
    before = given.read_bytes()
    project.run("maps", points=given, clusters=None)
    results = Results(project.results)
    teaching, image = Teaching(results.work), results.image(next(iter(results.images())))
    state = teaching.describe("stack.tif")
    assert (len(state["labels"]), state["suspects"], state["is_saved"]) == (13, [[73, 5]], True)

    teaching.answers("stack.tif").write({(73, 5): "dark", (40, 3): "bright", (41, 9): ""})
    state = teaching.describe("stack.tif")
    assert (state["suspects"], state["is_saved"]) == ([], False)
    assert "points=mine.csv,out/points.csv" in state["command"]
    assert [row["slice"] for row in rows_in(teaching.path)] == ["2", "1", "1"]
    tile = teaching.tile("stack.tif", image, tile_picks(image.info, 1, 0, 0, 0))
    np.testing.assert_array_equal(tile % 256, np.where(stack[1] > 120, 1, 2))
    assert given.read_bytes() == before


def test_a_photos_sample_keeps_its_rows_and_grades_no_other_photo(tmp_path):
    path = tmp_path / "sample.csv"
    path.write_text("id,row,column,class,note\n1,3,4,,-5\n2,6,7,,\n3,8,9,,\n")
    info = ArrayRaster(np.zeros((16, 16), np.uint8), check_settings({})).info
    sample = Answers(path, "class", "day/a.png", {"day/a.png": info})
    sample.write({(3, 4): "sky", (6, 7): "", (8, 9): "sea", (0, 0): "sea"}, is_sample=True)
    sample.write({(8, 9): None}, is_sample=True)
    assert sample.read() == [(3, 4, "sky"), (6, 7, ""), (8, 9, None)]
    assert rows_in(path)[0]["note"] == "-5"
    assert read_field_data(path, "class", "a.png").names == ["sky"]
    for other in ("night/a.png", "day/aa.png"):
        with pytest.raises(InputError, match="does not name this image"):
            read_field_data(path, "class", other)


def test_photos_with_unlike_bands_are_taught_apart_and_one_without_labels_is_no_error(tmp_path):
    project = Project(tmp_path)
    for name, n_bands in (("colour.png", 3), ("grey.png", 1), ("left.png", 1)):
        write_image(project.dataset / name, stripes([40, 120, 200], n_bands)[0])
    project.run("maps")
    teaching = Teaching(Results(project.results).work)
    teaching.answers("colour.png").write({(5, 3): "a", (5, 15): "b", (5, 28): "c"})
    teaching.answers("grey.png").write({(5, 3): "c", (5, 15): "c", (5, 28): "a"})
    assert teaching.describe("grey.png")["offered"] == ["a", "c"]
    assert teaching.question("left.png")
    printed = call(*rerun_command(teaching.work.layout, teaching.changed_settings))
    assert "left.png: It has no labels." in printed
    assert project.labels("colour.png", "points")[20, [3, 15, 28]].tolist() == [1, 2, 3]
    assert project.labels("grey.png", "points")[20, [3, 15, 28]].tolist() == [3, 3, 1]


@needs_chromium
def test_a_taught_image_opens_with_its_new_map_after_one_that_has_only_an_earlier(browser, project):
    for name, n_bands in (("colour.png", 3), ("grey.png", 1)):
        write_image(project.dataset / name, stripes([40, 120, 200], n_bands)[0])
    project.run("maps")
    teaching = Teaching(Results(project.results).work)
    teaching.answers("grey.png").write({(5, 3): "a", (5, 28): "b"})
    call(*rerun_command(teaching.work.layout, teaching.changed_settings))
    with viewing(project.results) as (address, _), opened(browser, address) as page:
        expect(page.locator("#run")).to_contain_text("(earlier)")
        page.locator("#image").select_option(label="grey.png")
        expect(page.locator("#run")).to_have_value("points")
