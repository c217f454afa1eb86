import pytest
from PIL import ImageColor
from playwright.sync_api import expect

from swarmseg.report.pictures import write_preview
from tests.browsers import LIT, at, chromium, colours_across, needs_chromium
from tests.rasters import stripes
from tests.report.records import colours, record, study, truth

pytestmark = needs_chromium
COLOURS = [ImageColor.getrgb(colour) for colour in colours(3)]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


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
            viewport={"width": width, "height": 800}, java_script_enabled=script, offline=True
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
    assert page.locator("#study img").count() == 7
    for image in page.locator("img:visible").all():
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def test_choosing_a_run_shows_its_legend(visit):
    page = visit([record(k=2), record(k=300, n_bands=200)])
    assert page.locator(".legend:visible tbody tr").count() == 2
    page.select_option("article select", index=1)
    assert page.locator(".legend:visible tbody tr").count() == 300


@pytest.mark.parametrize("width", [1280, 360])
def test_the_keyboard_lights_up_a_class_on_a_map_that_is_in_sight(visit, width):
    page = visit([record(k=40)], width=width)
    view = page.locator(".map .view")
    for name in ("class 40", "class 2"):
        page.get_by_role("button", name=name, exact=True).press("Enter")
        expect(view).to_be_in_viewport(ratio=0.95)
    expect(page.locator('.legend [aria-pressed="true"]')).to_have_text("class 2")
    page.wait_for_timeout(100)
    dimmed = [tuple(value // 4 for value in colour) for colour in COLOURS]
    assert colours_across(view) == [dimmed[0], LIT, dimmed[2]]
    source = page.get_attribute(".map img", "src")
    page.keyboard.press("Enter")
    expect(page.locator(".map img")).not_to_have_attribute("src", source)
    assert colours_across(view) == COLOURS


def test_pictures_zoom_together_and_name_the_class_at_a_place(visit):
    page = visit([record()])
    picture, view = page.locator(".picture .view"), page.locator(".map .view")
    picture.click(position=at(picture, 0.9))
    expect(page.locator(".told")).to_have_text("class 3")
    for key in ["+", *["ArrowLeft"] * 14, "Enter"]:
        view.press(key)
    expect(page.locator(".told")).to_have_text("class 1")
    assert colours_across(view) == [COLOURS[0], COLOURS[0], COLOURS[1]]
    greys = [sum(colour) / 3 for colour in colours_across(picture)]
    assert greys == pytest.approx([40, 40, 120], abs=20)


def test_two_methods_maps_are_seen_together(visit, tmp_path):
    write_preview(tmp_path / "other.png", 4 - stripes([0, 1, 2])[1], colours(3))
    page = visit([record(), record(method="pso", preview="other.png")])
    page.get_by_label("Compare with").select_option("pso, k = 3, seed 0")
    left, right = (page.locator(f"{side} .view:visible") for side in (".picture", ".map"))
    assert colours_across(left)[::-1] == colours_across(right) == COLOURS
    right.click(position=at(right, 0.9))
    expect(page.locator(".told:visible span:has(b)")).to_have_text(["class 3", "left: class 1"])


def test_a_volume_has_one_card_with_a_way_through_its_slices(visit, tmp_path):
    sheet = stripes([0])[1].repeat(2, 0).repeat(2, 1)
    sheet[:32, 32:], sheet[32:] = 2, 3
    write_preview(tmp_path / "sheet.png", sheet, colours(3))
    page = visit([record(n_slices=3, height=96, valid_pixels=3072, preview="sheet.png")])
    for index, colour in enumerate(COLOURS):
        page.get_by_role("slider", name="Slice").fill(str(index))
        expect(page.locator(".slices")).to_have_text(f"Slice {index + 1} of 3")
        assert colours_across(page.locator(".map .view")) == [colour] * 3


def test_back_reload_links_and_printing_know_of_pages(visit):
    page = visit([record(f"{n}.png") for n in range(1, 21)])
    first = page.locator("article:visible h3").first
    page.locator("#summary").get_by_role("button", name="Next").click()
    page.reload()
    expect(first).to_have_text("13.png")
    page.go_back()
    expect(first).to_have_text("1.png")
    page.evaluate("location.hash = 'image-16'")
    expect(page.locator("#image-16 h3")).to_be_in_viewport()
    page.go_back()
    expect(first).to_have_text("1.png")
    page.emulate_media(media="print")
    assert page.locator("article:visible").count() == 20
    assert page.locator("#images tbody tr:visible").count() == 20


def test_many_images_are_paged_sorted_and_filtered(visit):
    page = visit([record(f"{n}.png", scores={"psnr": n or "inf"}) for n in range(30)])

    def shown():
        names = page.locator("article:visible h3").all_inner_texts()
        assert names == page.locator("#images td.name:visible").all_inner_texts()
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
    page = visit([named, record()], failed, script=script, dataset="<i>", bands=[name])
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


def test_a_phone_shows_what_scrolls_and_sorts_and_the_keyboard_its_keys(visit):
    page = visit([record(k=40), record("b.png")], width=360)
    legend = page.locator("aside .scroll").first

    def lower_edge():
        return min(colours_across(legend, [0.5], 0.995)[0])

    assert lower_edge() < 200
    legend.evaluate("box => box.scrollTo(0, box.scrollHeight)")
    assert lower_edge() == 255
    heading = page.locator("#images th button").first
    assert "↕" in heading.evaluate("button => getComputedStyle(button, '::after').content")
    keys = page.locator(".keys").first
    expect(keys).to_be_hidden()
    page.locator(".map .view").first.press("ArrowLeft")
    expect(keys).to_be_visible()
