import io
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.report.records import record, study, truth

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, report, tmp_path):
    """Open a report, moved away from its results. It must log no error and ask for nothing."""
    page_file, faults = tmp_path / "sent" / "report.html", []
    page_file.parent.mkdir()

    def note_request(request):
        if not request.url.startswith(("data:", page_file.as_uri())):
            faults.append(request.url)

    def open_report(records, skipped=(), width=1280, script=True, **settings):
        page_file.write_text(report(records, skipped, **settings), "utf-8")
        page = browser.new_page(
            viewport={"width": width, "height": 900}, java_script_enabled=script, offline=True
        )
        page.on("request", note_request)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(page_file.as_uri())
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert faults == []


@pytest.mark.parametrize("width", [1280, 360])
def test_a_study_opens_offline_and_fits_the_screen(visit, width):
    records = study(["memetic", "pso", "abc", "gwo", "fcm"], ["long_name_" * 12])
    page = visit([each | {"truth": truth()} for each in records], width=width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("#study svg").count() == 5
    for image in page.locator("img:visible").all():
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def test_choosing_a_run_shows_its_legend(visit):
    page = visit([record(k=2), record(k=300, n_bands=200)])
    assert page.locator(".legend:visible tbody tr").count() == 2
    page.select_option("article select", index=1)
    assert page.locator(".legend:visible tbody tr").count() == 300


def test_clicking_a_class_lights_it_up_on_the_map(visit):
    page = visit([record()])

    def stripes():
        image = Image.open(io.BytesIO(page.locator(".map img").screenshot())).convert("RGB")
        return [image.getpixel((image.width * n // 6, 50)) for n in (1, 3, 5)]

    first, _, last = whole = stripes()
    source = page.get_attribute(".map img", "src")
    page.get_by_role("cell", name="class 2").click()
    expect(page.locator(".map img")).not_to_have_attribute("src", source)
    dimmed = [tuple(value // 2 for value in colour) for colour in (first, last)]
    assert stripes() == [dimmed[0], (255, 214, 51), dimmed[1]]
    page.get_by_role("cell", name="class 2").click()
    assert stripes() == whole


def test_many_images_are_paged_sorted_and_filtered(visit):
    page = visit([record(f"{n}.png", scores={"psnr": n or "inf"}) for n in range(30)])

    def shown():
        names = page.locator("article:visible h3").all_inner_texts()
        assert names == page.locator("#images td.name").all_inner_texts()
        return [int(name.removesuffix(".png")) for name in names]

    assert shown() == list(range(12))
    page.locator("#summary").get_by_role("button", name="Next").click()
    assert shown() == list(range(12, 24))
    page.get_by_role("button", name="PSNR").click()
    assert shown() == list(range(1, 13))
    page.fill("#filter", "0.PNG")
    assert shown() == [10, 20, 0]


@pytest.mark.parametrize("script", [True, False])
def test_users_names_stay_text(visit, script):
    name = '<i id="x">&amp; {{ 7 * 7 }}\'é</script></svg>'
    named = record(name, truth=truth([name, "b"]), notes=[name], band_names=["<i>", "b", "c"])
    named["classes"][0]["name"] = name
    failed = [{"image": name, "reason": name, "is_error": True}]
    page = visit([named], failed, script=script, dataset="<i>", bands=[name])
    assert page.locator("i").count() == 0
    for place in (
        ".alert",
        "#images",
        "article h3",
        ".legend",
        ".confusion",
        "#notes",
        "#settings",
    ):
        assert name in page.inner_text(place)


def test_a_page_without_any_map_opens(visit):
    page = visit([], [{"image": "a.tif", "reason": "It is empty.", "is_error": True}])
    assert "a.tif: It is empty." in page.get_by_role("alert").inner_text()
