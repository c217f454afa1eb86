"""What the report says of how its maps were made, and the units and fonts of their figures."""

import html
import re

import numpy as np
import pytest
from matplotlib import font_manager

import swarmseg
from swarmseg.cli.summary import _table
from swarmseg.core.run import Run
from swarmseg.maps.map_figure import fonts_for
from tests.report.records import record, truth


def method_of(page):
    return html.unescape(re.search('id="method">(.*?)</div>', page)[1])


def used_by(pixels, **settings):
    return swarmseg.segment(pixels, **settings)._map.settings_as_used(Run("memetic", 3, 0))


@pytest.fixture(scope="module")
def pixels():
    return np.random.default_rng(0).integers(0, 255, (24, 24, 3), np.uint8)


def test_a_map_under_a_preset_lists_the_values_that_were_used(report, pixels):
    used = used_by(pixels, preset="landcover", clusters=3)
    notes = ["25 % of it is masked as cloud, haze or shadow, by SCL. `mask_clouds=false` keeps it."]
    reference = truth() | {"assessment": "Accuracy came from 40 points."}
    made = record(settings=used, notes=notes, valid_pixels=768, truth=reference)
    page = report([made], smoothing=0.0, components=0, scale="auto", area="/home/me/park.gpkg")
    for key, value in {"smoothing": 1, "components": 8, "scale": "zscore"}.items():
        assert f"<dt>{key}</dt><dd>{value}</dd>" in page
    for words in (
        "a.png (32 \N{MULTIPLICATION SIGN} 32 pixels, 3 bands)",
        f"with swarmseg {swarmseg.__version__}.",
        "masked by SCL. Of the pixels, 25.0% were masked",
        "cut to park.gpkg, compressed",
        "at most 8 principal components (whitening 0.7)",
        "3 classes by memetic (seed 0), and refined by a mixture of Student's t distributions.",
        "Accuracy came from 40 points.",
    ):
        assert words in method_of(page)


@pytest.mark.parametrize("smoothing", [0, 1])
def test_a_map_from_labels_is_not_described_as_clustered(report, pixels, smoothing):
    points = {"row": [1, 20], "column": [1, 20], "class": ["a", "b"]}
    used = used_by(pixels, points=points, smoothing=smoothing, merge=10)
    page = report([record(settings=used)], points=["/home/me/a.csv"], clusters=[8], merge=10)
    assert ("texture and surroundings" in method_of(page)) == bool(smoothing)
    assert "merging" not in method_of(page)
    assert "<dt>clusters</dt>" not in page
    assert "<dt>refinement</dt>" not in page


def test_what_is_normal_for_the_photo_preset_is_no_warning(report, pixels):
    page = report([record(k=24, clusters=3, settings=used_by(pixels, preset="photo"))])
    assert "<mark>" not in page
    assert "converted to CIELAB" in method_of(page)
    assert "Accuracy was not assessed" in method_of(page)
    assert "<mark>3 of 24 classes" in report([record(k=24, clusters=3)])


def test_a_drone_picture_has_square_metres_on_the_page_and_the_console(report):
    made = record(zones=[{"name": "bed", "area_ha": {"1": 0.0012}}])
    for each in made["classes"]:
        each["area_m2"] = 12.0
    page = report([made, made | {"image": "b.png"}])
    assert all(text in page for text in ("36.00 m²", "72.00 m²", "bed<td>12.00", "Area, m²"))
    assert " ha<" not in page
    assert _table([made["classes"]])[0].endswith("12.00 m²")


def test_the_figure_has_its_title_and_tells_of_letters_that_no_font_has(tmp_path, pixels):
    title = "Beds \U00017000"  # Tangut
    if not fonts_for(title)[1]:
        pytest.skip("a font has it")
    result = swarmseg.segment(pixels, clusters=2, title=title)
    with pytest.warns(UserWarning, match="boxes for \U00017000, as no font"):
        result.save(tmp_path)
    assert (tmp_path / "figure.png").exists()
    assert result.plot().axes[0].get_title("left") == title


def test_a_font_that_matplotlib_has_not_listed_yet_is_found(monkeypatch):
    stix = font_manager.findfont("STIXGeneral")
    own = [font for font in font_manager.fontManager.ttflist if font.name == "DejaVu Sans"]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [stix])
    assert fonts_for("\N{CIRCLED LATIN CAPITAL LETTER A}") == (["DejaVu Sans", "STIXGeneral"], "")
