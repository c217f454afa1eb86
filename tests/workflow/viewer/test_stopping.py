"""What a results folder holds after a save that was stopped, and after a second dataset."""

import csv
import time

import pytest
from playwright.sync_api import expect

from swarmseg.core.files import write_json
from swarmseg.core.layout import Layout
from swarmseg.core.ownership import guarding
from swarmseg.workflow.results.outdated import discard_noted, note_outdated
from swarmseg.workflow.viewer.describing import describe_image
from swarmseg.workflow.viewer.legends import describe_map
from swarmseg.workflow.viewer.results import Results
from tests.browsers import chromium, needs_chromium
from tests.viewers import RUN_SECONDS, opened, viewing
from tests.workflows import DEFAULT_RUN, Project, write_image


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("stopping"))
    write_image(project.dataset / "first.png")
    project.run(preset="none", metrics="psnr")
    return project


@needs_chromium
def test_a_stopped_save_loses_nothing_and_the_next_start_finishes_it(project):
    folder = project.folder_of("first.png")
    kept = [folder / "classes.csv", folder / "preview.png", project.results / "report.html"]
    before, written = [path.read_bytes() for path in kept], (folder / "labels.tif").stat().st_mtime
    with chromium() as browser:
        with viewing(project.results) as (address, _), opened(browser, address) as page:
            page.get_by_label("Name of class 1").fill("peat bog")
            page.get_by_role("button", name="Save").click()
            deadline = time.monotonic() + RUN_SECONDS
            while not any((project.results / "cache" / "outdated").iterdir()):
                assert time.monotonic() < deadline
                time.sleep(0.005)
        assert (folder / "labels.tif").stat().st_mtime > written
        assert all(path.exists() for path in kept)
        assert kept[-1].read_bytes() == before[-1]

        with viewing(project.results) as (address, _), opened(browser, address) as page:
            expect(page.locator("#status")).to_contain_text("up to date", timeout=1e3 * RUN_SECONDS)
    with kept[0].open(newline="") as table:
        assert next(csv.DictReader(table))["name"] == "peat bog"
    assert "peat bog" in kept[-1].read_text()
    assert not (project.results / "cache" / "saving.json").exists()


@pytest.mark.parametrize("renewed", [[], ["maps/a/run/classes.csv", "report.html"]])
def test_the_next_run_that_ends_discards_what_a_stopped_one_outdated(tmp_path, renewed):
    layout, labels = Layout(tmp_path), tmp_path / "maps/a/run/labels.tif"
    earlier = ["maps/a/run/classes.csv", "maps/a/run/figure.png", "report.html"]
    with guarding(tmp_path):
        for name in [labels, *earlier]:
            write_json(tmp_path / name, [])
        note_outdated(layout, labels.parent, [labels])
        discard_noted(layout, renewed)
    assert [name for name in earlier if (tmp_path / name).exists()] == renewed
    assert labels.exists()


def test_an_image_that_an_earlier_command_mapped_can_be_seen(project):
    second = write_image(project.folder / "second.png", seed=1)
    project.run("maps", dataset=second, preset="none", clusters=2)
    results = Results(project.results)
    assert list(results.images().values()) == ["second.png", "first.png"]
    key = list(results.images())[1]
    assert describe_image(results, key)["runs"][0]["title"] == f"{DEFAULT_RUN} (earlier)"
    shown = results.map(key, DEFAULT_RUN)
    assert len(describe_map(shown)["classes"]) == 3
    assert shown.image.colours((range(4), range(4)), [0, 1, 2]).shape == (4, 4, 4)
