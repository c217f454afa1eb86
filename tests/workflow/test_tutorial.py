import csv
import re
import shlex
import shutil
import sys

import numpy as np
import pytest
import rasterio

from swarmseg.workflow.planning.example import _COVERS, _land_cover
from tests.workflows import CHECKOUT, call


def test_the_tutorial_gives_the_areas_that_the_coast_was_generated_with(tmp_path):
    shutil.copytree(CHECKOUT / "docs/tutorial", tmp_path, dirs_exist_ok=True)
    text = (CHECKOUT / "docs/tutorial.md").read_text(encoding="utf-8")
    commands = re.findall(r"```sh\n(.*)\n```", text)
    assert len(commands) == 6
    for command in commands:
        call([sys.executable, "-m", *shlex.split(command)], tmp_path)

    folder = tmp_path / re.search(r"In `(out/maps/\S+)`", text)[1]
    for name in re.findall(r"`(\w+\.(?:tif|png|pdf|csv))`", text):
        assert any(folder.parent.glob(f"*/{name}")) or (tmp_path / name).exists(), name
    with rasterio.open(folder / "labels.tif") as labels:
        with rasterio.open(tmp_path / "results/example/coast.tif") as scene:
            window = scene.window(*labels.bounds).round_offsets().round_lengths()
        covers = _land_cover(np.random.default_rng(7))[window.toslices()][labels.read(1) > 0]
    true_ha = dict(zip(_COVERS, np.bincount(covers) / 100, strict=True))
    true_ha |= {"water": true_ha["deep water"] + true_ha["shallows"], "crop": true_ha["ripe crop"]}
    rows = list(csv.DictReader((folder / "accuracy.csv").read_text().splitlines()))
    assert len(rows) == 6
    assert 0.6 < min(float(row["users_accuracy"]) for row in rows) < 1
    [questions] = folder.parent.glob("memetic*/questions.csv")
    assert len(questions.read_text().splitlines()) == 1 + 20
    for row in rows:
        margin = float(row["interval_ha"]) + 0.02 * true_ha[row["name"]]
        assert float(row["estimated_ha"]) == pytest.approx(true_ha[row["name"]], abs=margin)
