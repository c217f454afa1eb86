"""One results folder and one viewer serve all these tests. Each edits a map of its own."""

import csv
import json
import re
import shutil
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest
import tifffile
from PIL import ImageColor
from playwright.sync_api import expect

from swarmseg.workflow.results.receipts import Receipt
from swarmseg.workflow.results.repeating import rerun_command
from swarmseg.workflow.viewer.describing import describe_place
from swarmseg.workflow.viewer.legends import describe_map, save_legend
from swarmseg.workflow.viewer.results import Results
from tests.browsers import LIT, at, chromium, needs_chromium
from tests.firefox import FIREFOX, firefox
from tests.rasters import stripes
from tests.viewers import RUN_SECONDS, drawn, fetch, opened, viewing
from tests.workflows import UTM, Project, call, swarmseg_command, write_image

SCENE = "<img src=x onerror=alert(1)> & é.tif"
MARKUP = '=<b id="x">wet</b>, "land"'


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A scene of three stripes, the last with two halves, and a stack.

    Two classes were asked for first, with only the maps made; `moved` is a copy from then.
    """
    project = Project(tmp_path_factory.mktemp("viewer"))
    pixels = stripes([400, 1200, 2000], 4, noise=2, dtype=np.uint16)[0]
    pixels[3, 16:, 22:] += 150
    write_image(project.dataset / SCENE, pixels, **UTM)
    stack = np.array([stripes(levels, 1)[0][0] for levels in ([40, 120], [120, 200], [200, 40])])
    tifffile.imwrite(project.dataset / "stack.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    project.run("maps", clusters=2, preset="none", scale="none")
    shutil.copytree(project.results, project.folder / "moved")
    project.run(preset="none", scale="none", metrics="psnr")
    call(swarmseg_command("clean", project.results), project.folder)
    return project


@pytest.fixture(scope="module")
def addresses(project):
    with viewing(project.results) as both:
        yield both


@pytest.fixture
def address(addresses):
    return addresses[0]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, address):
    with opened(browser, address) as page:
        yield page


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return {int(row["class"]): row for row in csv.DictReader(file)}


def colours_in(legend):
    return [ImageColor.getrgb(row["colour"]) for row in rows_of(legend).values()]


def scene_query(address, run="memetic_k3_seed0"):
    images = json.loads(fetch(address, "/images")[1])["images"]
    return {"image": next(each["id"] for each in images if each["name"] == SCENE), "run": run}


@needs_chromium
def test_a_class_is_found_named_merged_and_split(page, project):
    folder, before = project.folder_of(SCENE), project.labels(SCENE)
    colours = colours_in(folder / "legend.csv")
    assert drawn(page, "map") == colours
    view = page.locator(".picture .view")
    view.click(position=at(view, 0.1))
    expect(page.locator("#classes .found")).to_have_count(1)
    for key, scale in (("+", "zoomed"), ("-", "^((?!zoomed).)*$")):
        page.keyboard.press(key)
        expect(page.locator("#panes")).to_have_class(re.compile(scale))
    page.keyboard.type("sea")
    expect(page.get_by_label("Name of class 1")).to_have_value("sea")
    page.keyboard.press("Control+a")
    page.keyboard.type(MARKUP)
    expect(page.locator("#place")).to_contain_text(f"{MARKUP} · confidence 100.0%", timeout=60_000)
    page.get_by_label("Colour of class 1").fill("#0050c8")
    page.get_by_label("Merge or split class 2").click()
    page.get_by_label("Merge into").select_option(f"1: {MARKUP}")
    page.get_by_label("Merge or split class 3").click()
    page.get_by_label("Split into").select_option("2 classes")
    assert drawn(page, "map") == [(0, 80, 200), (0, 80, 200), colours[2]]

    page.keyboard.press("Control+S")  # as with Caps Lock
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator("#status")).to_contain_text("up to date", timeout=1000 * RUN_SECONDS)
    expected = np.where(before == 2, 1, before)
    expected[16:, 22:] = 4
    np.testing.assert_array_equal(project.labels(SCENE), expected)
    classes = rows_of(folder / "classes.csv")
    assert {number: int(row["pixels"]) for number, row in classes.items()} == {
        1: 704,
        3: 160,
        4: 160,
    }
    assert classes[1]["name"].endswith(MARKUP)
    assert project.model(SCENE)["settings"]["scale"] == "none"
    expect(page.get_by_label("Name of class 1")).to_have_value(MARKUP)
    expect(page.locator("#classes .size")).to_have_text(["7.040", "1.600", "1.600", ""])
    assert page.title().startswith(SCENE)
    assert page.locator("img, #x").count() == 0


@needs_chromium
def test_runs_bands_and_single_pixels_are_reached_by_keyboard(page, project):
    page.get_by_label("Run").select_option("memetic_k2_seed0")
    expect(page.locator("#classes li")).to_have_count(2)
    expect(page.get_by_label("Name of class 2")).to_be_disabled()
    page.get_by_label("Light up class 2").press("Enter")
    assert drawn(page, "map")[2] == LIT != drawn(page, "map")[0]
    page.keyboard.press("Escape")
    assert LIT not in drawn(page, "map")

    view = page.get_by_role("application")
    for key in ["+", "+", "Shift+ArrowRight", "Shift+ArrowUp", "Enter"]:
        view.press(key)
    expect(page.locator("#position")).to_have_text("column 17, row 15")
    page.get_by_text("Values", exact=True).press("Enter")
    values = tifffile.imread(project.dataset / SCENE)[15, 17]
    expect(page.locator("#place td:nth-child(2)")).to_have_text([f"{each:,}" for each in values])
    view.press("0")

    page.get_by_text("Bands", exact=True).press("Enter")
    for channel in ("Red", "Green", "Blue"):
        page.get_by_role("combobox", name=channel).select_option("band_4")
    page.keyboard.press("Escape")
    assert all(red == green == blue for red, green, blue in drawn(page, "picture"))
    page.get_by_label("Compare with").select_option("memetic_k2_seed0")
    expect(page.locator("#place")).to_contain_text("On the left")
    expect(page.locator("#beside-key li")).to_have_text(["class 1", "class 2"])
    first, second = colours_in(project.folder_of(SCENE, "memetic_k2_seed0") / "legend.csv")
    assert drawn(page, "picture")[::2] == [first, second]
    page.wait_for_url("**beside=memetic_k2**")
    page.reload()
    assert drawn(page, "picture")[::2] == [first, second]


@needs_chromium
def test_a_volume_is_stepped_through_on_a_phone(page, project):
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    page.get_by_role("button", name="Swipe", pressed=True).click()
    page.get_by_label("Image", exact=True).select_option("stack.tif")
    expect(page.locator(".slices")).to_have_text("Slice 2 of 3")
    dark, middle, bright = colours_in(project.folder_of("stack.tif") / "legend.csv")
    assert drawn(page, "map")[::2] == [middle, bright]
    page.get_by_role("application").press("PageUp")
    assert drawn(page, "map")[::2] == [bright, dark]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@needs_chromium
def test_a_legend_that_changed_on_disk_is_not_overwritten(page, project):
    legend = project.folder_of("stack.tif") / "legend.csv"
    page.get_by_label("Image", exact=True).select_option("stack.tif")
    expect(page.locator("#unit")).to_have_text("share")
    expect(page.locator("#classes li")).to_have_count(3)
    page.get_by_label("Name of class 1").fill("mine")
    theirs = legend.read_bytes().replace(b"class 2", b"theirs")
    legend.write_bytes(theirs)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#status")).to_contain_text("changed on disk")
    assert legend.read_bytes() == theirs
    expect(page.get_by_label("Name of class 1")).to_have_value("mine")
    expect(page.get_by_label("Name of class 2")).to_have_value("theirs")

    page.wait_for_url("**slice=1**")
    legend.write_bytes(theirs.replace(b"\n1,", b"\nl,"))
    page.reload()
    expect(page.locator("#restriction")).to_contain_text("must be a whole number")
    legend.write_bytes(theirs.replace(b"class 1", b"other"))
    page.reload()
    expect(page.get_by_label("Name of class 1")).to_have_value("mine")
    expect(page.locator(".offer")).to_contain_text("name is now “other”")
    page.get_by_role("button", name="Use that").click()
    expect(page.get_by_label("Name of class 1")).to_have_value("other")
    expect(page.get_by_role("button", name="Save")).to_be_enabled()


@needs_chromium
def test_a_name_that_another_class_has_offers_a_merge(page):
    page.get_by_label("Image", exact=True).select_option("stack.tif")
    expect(page.locator("#unit")).to_have_text("share")
    page.get_by_label("Name of class 1").fill("built-up")
    page.get_by_label("Name of class 3").fill("Built-up")
    page.get_by_role("button", name="Merge them").click()
    expect(page.locator(".merged .fate")).to_have_text("merged into built-up")
    expect(page.locator(".offer")).to_have_count(0)


@needs_chromium
@pytest.mark.parametrize(("width", "height"), [(820, 1180), (1024, 768)])
def test_a_tablet_has_room_for_names_and_fills_its_pane(browser, address, width, height):
    with browser.new_context(viewport={"width": width, "height": height}, has_touch=True) as tablet:
        page = tablet.new_page()
        page.goto(address)
        assert page.get_by_label("Name of class 1").bounding_box()["width"] > 180
        box = page.locator(".map .view").bounding_box()
        assert min(box["width"], box["height"]) ** 2 > 0.6 * box["width"] * box["height"]


@pytest.mark.skipif(not FIREFOX, reason="needs Firefox on the PATH")
def test_firefox_draws_the_map_and_names_a_place(address, project, tmp_path):
    with firefox(tmp_path / "profile") as send:

        def find(selector):
            [identity] = send("FindElement", using="css selector", value=selector).values()
            return identity

        send("Navigate", url=address)
        send("ElementClick", id=find('.map .view[aria-busy="false"]'))
        find("#place b")
        named = send("ExecuteScript", script="return place.querySelector('b').textContent", args=[])
        script = """const canvas = document.querySelector(".map canvas");
            return [...canvas.getContext("2d").getImageData(20, canvas.height / 2, 1, 1).data];"""
        pixel = send("ExecuteScript", script=script, args=[])
        send("Navigate", url=(project.results / "report.html").as_uri())
        send("ElementClick", id=find(".map .view"))
        assert send("GetElementText", id=find(".told b")) == named
    rows = rows_of(project.folder_of(SCENE) / "classes.csv")
    assert rows[project.labels(SCENE)[16, 16]]["name"].endswith(named)
    assert tuple(pixel[:3]) == ImageColor.getrgb(rows[1]["colour"])


@pytest.mark.parametrize("path", ["/", "/images", "/legend"])
def test_a_request_needs_the_token_and_the_viewers_own_host_and_origin(address, path):
    body = {"version": "", "edits": {}} if path == "/legend" else None
    port, query = urlsplit(address).port, scene_query(address)
    allowed = 409 if body else 200
    for headers, token, status in [
        ({}, {}, allowed),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, {}, allowed),
        ({}, {"token": ""}, 403),
        ({}, {"token": "é", "ticket": ""}, 403),
        ({"Host": f"example.org:{port}"}, {}, 403),
        ({"Origin": "http://example.org"}, {}, 403),
        ({"Origin": f"http://127.0.0.1:{port + 1}"}, {}, 403),
    ]:
        assert fetch(address, path, body, headers, **query, **token)[0] == status


def test_the_address_on_the_browsers_command_line_works_once(addresses):
    printed, opened = addresses
    assert printed.startswith("http://127.0.0.1:")
    assert printed.partition("token=")[2] not in opened
    ticket = opened.partition("ticket=")[2]
    assert [fetch(printed, token="", ticket=ticket)[0] for _ in range(2)] == [302, 403]


def test_no_file_is_served_and_bad_requests_change_nothing(address, project):
    query, legends = scene_query(address), project.times("**/legend.csv")
    for path in ("/report.html", "/cache/plan.json", "/../images/stack.tif"):
        assert fetch(address, path)[0] == 404
    tile = query | {"slice": 0, "level": 0, "x": 0, "y": 0}
    assert fetch(address, "/labels", **tile)[0] == 200
    for wrong in ({"run": "../stack.tif/memetic_k2_seed0"}, {"image": "."}, {"x": -1}, {"y": 1}):
        assert fetch(address, "/labels", **tile | wrong)[0] == 400
    version = json.loads(fetch(address, "/map", **query)[1])["legend_version"]
    circle = {"1": {"merge_into": "2"}, "2": {"merge_into": "1"}}
    for edits in (circle, {"9": {"name": "a"}}, {"1": {"colour": "sea"}}, [1]):
        assert fetch(address, "/legend", {"version": version, "edits": edits}, **query)[0] == 400
    assert project.times("**/legend.csv") == legends


def test_maps_alone_can_be_viewed_wherever_their_folder_is_moved(project):
    results = Results(project.folder / "moved")
    [key] = (key for key, name in results.images().items() if name == SCENE)
    shown = results.map(key, "memetic_k2_seed0")
    sizes = [each["size"] for each in describe_map(shown)["classes"]]
    assert sizes == np.bincount(project.labels(SCENE, "memetic_k2_seed0").ravel())[1:].tolist()
    assert describe_place(shown, 0, 0)["location"].endswith("longitude 3.00006")
    assert shown.memberships(0, 31)[1] > 0.8
    assert str(project.folder / "moved") in rerun_command(results.layout)[0]


def test_a_map_stays_editable_after_its_legend_stopped_the_run(project, tmp_path):
    shutil.copytree(project.folder / "moved", tmp_path / "out")
    for receipt in (tmp_path / "out").glob("cache/work/*/*/publish.json"):
        Receipt("", failure=["InputError", "It cannot be split."]).save(receipt)
    results = Results(tmp_path / "out")
    shown = results.map(next(iter(results.images())), "memetic_k2_seed0")
    save_legend(shown, describe_map(shown)["legend_version"], {1: {"name": "mended"}})
    assert shown.mapped is None
    assert describe_map(shown)["is_outdated"]
    assert rows_of(shown.labels_path.with_name("legend.csv"))[1]["name"] == "mended"


def test_a_merge_by_name_follows_a_class_that_is_renamed_here(project, tmp_path):
    shutil.copytree(project.folder / "moved", tmp_path / "out")
    results = Results(tmp_path / "out")
    shown = results.map(next(iter(results.images())), "memetic_k2_seed0")
    shown.legend_path.write_text("class,name,merge_into\n1,Water,\n2,,Water\n")
    save_legend(shown, describe_map(shown)["legend_version"], {1: {"name": "Lake"}})
    first, second = describe_map(shown)["classes"]
    assert (first["name"], second["merge_into"]) == ("Lake", "1")


def test_a_cell_that_was_typed_on_disk_is_kept_when_the_viewer_replaces_it(project, tmp_path):
    shutil.copytree(project.folder / "moved", tmp_path / "out")
    results = Results(tmp_path / "out")
    shown = results.map(next(iter(results.images())), "memetic_k2_seed0")
    shown.legend_path.write_text("class,name\n1,theirs\n")
    save_legend(shown, describe_map(shown)["legend_version"], {1: {"name": "mine"}})
    assert rows_of(shown.legend_path)[1]["name"] == "mine"
    assert rows_of(shown.legend_path.parent / "earlier-1" / "legend.csv")[1]["name"] == "theirs"


def test_a_wrong_folder_or_a_busy_port_is_explained(project):
    assert "holds no results" in call(swarmseg_command("view", "images"), project.folder, 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = swarmseg_command(
            "view", "out", "--no-browser", "--port", str(taken.getsockname()[1])
        )
        assert "is in use" in call(command, project.folder, 1)


@needs_chromium
def test_classes_whose_numbers_have_gaps_are_drawn_and_found(browser, tmp_path):
    project, points = Project(tmp_path), tmp_path / "points.csv"
    write_image(project.dataset / "a.tif", stripes([400, 1200, 2000], 4, dtype=np.uint16)[0])
    points.write_text("row,column,class\n5,4,7\n5,15,40\n5,27,311\n")
    project.run("maps", points=points)
    with viewing(project.results) as (address, _), opened(browser, address) as page:
        assert drawn(page, "map") == colours_in(project.results / "maps/a.tif/points/legend.csv")
        view = page.locator(".picture .view")
        view.click(position=at(view, 0.9))
        expect(page.locator("#place")).to_contain_text("311 · confidence", timeout=60_000)
        expect(page.locator("#place")).to_contain_text(re.compile(r"confidence [6-9]\d|100"))
