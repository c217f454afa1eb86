import csv

import numpy as np
import pytest
import rasterio
import rasterio.warp
import shapely

import swarmseg
from tests import changes
from tests.browsers import CHROMIUM, chromium, colours_across
from tests.districts import write_boundary, write_scene
from tests.pages import follow, run_python
from tests.viewers import drawn, opened, viewing
from tests.workflows import UTM, Project


def what_happened(row):
    [x], [y] = rasterio.warp.transform(
        "EPSG:4326", UTM["crs"], [float(row["lon"])], [float(row["lat"])]
    )
    at = int((5_000_000 - y) / 10), int((x - 500_000) / 10)
    before, after = (changes.COVERS[covers[at]] for covers in changes.covers())
    return before if before == after else f"{before} to {after}"


def test_the_page_leads_from_two_dates_to_a_loss_with_its_interval(tmp_path):
    project = Project(tmp_path, dataset="downloads")
    for year, pixels in zip((2020, 2021), changes.two_dates(), strict=True):
        write_scene(project.dataset / f"{year}.tif", pixels)
    district = write_boundary(tmp_path / "district.geojson", [shapely.box(0, 0, 120, 110)])
    follow("change.md", tmp_path, what_happened)
    is_changed = run_python("change.md", tmp_path)["result"].labels > 1
    assert (is_changed == np.not_equal(*changes.covers())).mean() > 0.98

    [points] = project.results.rglob("questions.csv")
    result = swarmseg.segment(project.dataset, change=True, area=district, points=points)
    np.testing.assert_array_equal(project.labels("2020_to_2021", "points"), result.labels)
    folder = project.results / "maps/2020_to_2021/points"
    with (folder / "accuracy.csv").open(newline="") as table:
        [loss] = (row for row in csv.DictReader(table) if row["name"] == "forest to cleared")
    assert float(loss["estimated_ha"]) == pytest.approx(5, abs=float(loss["interval_ha"]))
    assert float(loss["interval_ha"]) < 1.5
    assert (folder / "transitions.csv").exists()
    page = (project.results / "report.html").read_text()
    assert all(f"<figcaption>{date}<" in page for date in ("Before", "After"))
    if CHROMIUM:
        with viewing(project.results) as (address, _), chromium() as browser:
            check_both_dates_are_shown(browser, address)


def check_both_dates_are_shown(browser, address):
    with opened(browser, address) as page:
        drawn(page, "after")
        views = [page.locator(f".{side} .view") for side in ("picture", "after", "map")]
        lefts = [view.bounding_box()["x"] for view in views]
        assert lefts == sorted(set(lefts))
        box = views[0].bounding_box()
        down = 0.5 - box["width"] / box["height"] / 3  # through the first clearing
        [before], [after] = (colours_across(view, [0.25], down) for view in views[:2])
        assert after[0] > before[0] + 100
