import csv

import numpy as np
import pytest
import rasterio
import rasterio.warp

import swarmseg
from swarmseg.core.files import write_csv
from tests import changes
from tests.browsers import CHROMIUM, chromium, colours_across
from tests.districts import write_scene
from tests.viewers import drawn, opened, viewing
from tests.workflows import UTM


def test_two_dates_lead_to_a_loss_with_its_interval(project, tmp_path):
    for year, pixels in zip((2020, 2021), changes.two_dates(), strict=True):
        write_scene(project.dataset / f"{year}.tif", pixels)
    write_csv(points := tmp_path / "points.csv", list(changes.labels()[0]), changes.labels())
    result = swarmseg.segment(project.dataset, change=True, points=points)
    rows, (before, after) = result.sample(), changes.covers()
    for row in rows:
        [x], [y] = rasterio.warp.transform("EPSG:4326", UTM["crs"], [row["lon"]], [row["lat"]])
        at = int((5_000_000 - y) / 10), int((x - 500_000) / 10)
        row |= {"before": changes.COVERS[before[at]], "after": changes.COVERS[after[at]]}
    write_csv(truth := tmp_path / "sample.csv", list(rows[0]), rows)

    project.run(change=True, points=points, truth=truth, clusters=None, figure=False)
    folder = project.results / "maps/2020_to_2021/points"
    with rasterio.open(folder / "labels.tif") as file:
        np.testing.assert_array_equal(file.read(1), result.labels)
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
