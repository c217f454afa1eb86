"""How soon `swarmseg view` shows a large scene, and how long a new tile and an answer take.

    python benchmarks/viewer.py [--source SCENE.tif] [--side 10980]

It needs Chromium on the PATH. Tiles are timed in the page, from the request to the decoded tile.
An answer is timed from its key to the drawn map: at the next question, and in the whole view.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from inputs import Inputs
from measuring import print_table, seconds, snakemake
from playwright.sync_api import Browser, Page, sync_playwright

SWARMSEG = [sys.executable, "-m", "swarmseg"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
DRAWN = """() => document.querySelectorAll('#panes .view[aria-busy="false"]').length == 2"""
TIME_ANSWER = """async (key) => {
    const frame = () => new Promise(requestAnimationFrame);
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    do await frame().then(frame);
    while (document.querySelector(':is(.map .view, #close-up, #answering)[aria-busy="true"]'));
    return (performance.now() - start) / 1000;
}"""
ANSWERS = 12
TIME_TILES = """async (places) => {
    const view = remembered();
    const times = [];
    for (const place of places) {
        const start = performance.now();
        await fetchTile(addressOf("picture", {...view, ...place}), false);
        const between = performance.now();
        await fetchTile(addressOf("labels", {...view, ...place}), true);
        times.push([between - start, performance.now() - between]);
    }
    return times;
}"""


def new_places(side: int) -> list[dict[str, int]]:
    """Tiles of every level that the first view does not show, scattered so that few are near."""
    rng, places = np.random.default_rng(0), []
    for level in range(max(1, (side // 1024).bit_length())):
        across = -(-side // (256 << level))
        for index in rng.permutation(across**2)[:20].tolist():
            places.append({"level": level, "x": index % across, "y": index // across})
    return [places[index] for index in rng.permutation(len(places))]


def time_answers(page: Page) -> list[float]:
    """The answers are arbitrary, as the time does not depend on what they say."""
    start = time.perf_counter()
    page.get_by_role("button", name="Teach").click()
    page.locator('#answering[aria-busy="false"] #close-up').wait_for(timeout=300_000)
    figures = [time.perf_counter() - start]
    for count, name in enumerate("abcd", 1):
        page.get_by_label("Another class").fill(name)
        page.keyboard.press("Enter")
        page.locator('#answering[aria-busy="false"]', has_text=f"{count} answered").wait_for()
    for zoom_key in ("Escape", "0"):
        page.keyboard.press(zoom_key)
        page.wait_for_timeout(100)
        page.wait_for_function(DRAWN)
        times = [page.evaluate(TIME_ANSWER, str(1 + index % 4)) for index in range(ANSWERS)]
        figures += [np.median(times), max(times)]
    assert page.locator("#tally").text_content() == f"{4 + 2 * ANSWERS} answered"
    assert not page.locator(".fault:visible").count()
    return figures


def measure(browser: Browser, results: Path, side: int) -> list[str]:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    start = time.perf_counter()
    command = [*SWARMSEG, "view", str(results), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as viewer:
        try:
            address = viewer.stdout.readline().decode().strip()
            listening = time.perf_counter()
            page.goto(address)
            page.wait_for_function(DRAWN)
            drawn = time.perf_counter()
            assert not page.locator(".fault:visible").count()
            page.wait_for_url("**#*")
            page.wait_for_timeout(1000)  # a look at the whole scene, before zooming in
            tiles = np.array(page.evaluate(TIME_TILES, new_places(side))).T / 1000
            answers = time_answers(page)
        finally:
            viewer.terminate()
    page.close()
    (results / "points.csv").unlink()
    figures = [drawn - start, drawn - listening]
    figures += [figure(times) for times in tiles for figure in (np.median, np.max)]
    return [seconds(figure) for figure in figures + answers]


def rows(results: Path, side: int) -> Iterator[list[str]]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield ["as mapped", *measure(browser, results, side)]
        subprocess.run([*SWARMSEG, "clean", results], check=True, capture_output=True)
        yield ["after `swarmseg clean`", *measure(browser, results, side)]
        browser.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--source", type=Path, help="a raster to grow the scene from")
    parser.add_argument("--side", type=int, default=10980)
    options = parser.parse_args()
    scene = Inputs(options.source).scene(options.side)
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results")
        command = snakemake("maps", scene, results, clusters=8)
        subprocess.run(list(map(str, command)), check=True, capture_output=True, cwd=folder)
        header = ["Results", "First view, from the command", "from opening the page"]
        header += ["Image tile, median", "slowest", "Map tile, median", "slowest"]
        header += ["First question", "Answer, median", "slowest", "in the whole view", "slowest"]
        print_table(header, rows(results, options.side))


if __name__ == "__main__":
    main()
