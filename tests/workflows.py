"""Running the workflow as a user does, and reading what it leaves."""

import atexit
import csv
import json
import os
import re
import subprocess
import sys
import warnings
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning

from tests.rasters import content_of, stripes

CHECKOUT = Path(__file__).parents[1]
DEFAULT_RUN = "memetic_k3_seed0"
UTM = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)}


def _open(*arguments, **profile):
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(*arguments, **profile)


def write_image(path, pixels=None, seed=0, **profile):
    """Three stripes, unless pixels are given as (n_bands, height, width)."""
    pixels = stripes([40, 120, 200], seed=seed)[0] if pixels is None else pixels
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = pixels.shape
    driver = "PNG" if path.suffix.lower() == ".png" else "GTiff"
    with _open(path, "w", driver, width, height, count, dtype=pixels.dtype, **profile) as image:
        image.write(pixels)
    return path


def textured(side, n_bands=4, seed=0):
    """Patches of six spectra with noise, and a nodata corner."""
    rng = np.random.default_rng(seed)
    patches = rng.integers(6, size=(side // 16 + 1,) * 2).repeat(16, 0).repeat(16, 1)[:side, :side]
    pixels = rng.integers(500, 4000, (n_bands, 6))[:, patches]
    pixels += rng.integers(-400, 400, pixels.shape)
    pixels[:, : side // 5, : side // 3] = 0
    return pixels.astype(np.uint16)


@cache
def warm_python():
    """Return the path of the program that tests/warm_python.py describes."""
    atexit.register((stack := ExitStack()).close)
    command = [sys.executable, "-m", "tests.warm_python", stack.enter_context(TemporaryDirectory())]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # threads do not survive a fork
    server = stack.enter_context(subprocess.Popen(command, cwd=CHECKOUT, env=environment, **pipes))
    return server.stdout.readline().strip()


def swarmseg_command(*words):
    return [warm_python(), "-m", "swarmseg", *words]


class Project:
    """A dataset folder and a results folder."""

    snakefile = CHECKOUT / "Snakefile"

    def __init__(self, folder, dataset="images", results="out"):
        self.folder, self.dataset, self.results = folder, folder / dataset, folder / results

    def command(self, *options, cores=2, is_cold=False, **settings):
        """A cold run starts real interpreters, as a cluster needs."""
        is_cold |= "--profile" in options or "scheduler" in settings
        settings = {"dataset": self.dataset, "results": self.results, "clusters": 3} | settings
        pairs = [f"{key}={value}" for key, value in settings.items() if value is not None]
        python = sys.executable if is_cold else warm_python()
        snakemake = [python, "-m", "snakemake", *map(str, options)]
        snakemake += ["--snakefile", str(self.snakefile)]
        return [*snakemake, *(["--cores", str(cores)] if cores else []), "--config", *pairs]

    def run(self, *options, status=0, **settings):
        """What the command printed."""
        return call(self.command(*options, **settings), self.folder, status)

    def folder_of(self, image, run=DEFAULT_RUN):
        return self.results / "maps" / image / run

    def labels(self, image, run=DEFAULT_RUN):
        with _open(self.folder_of(image, run) / "labels.tif") as labels:
            return labels.read(1)

    def model(self, image, run=DEFAULT_RUN):
        return json.loads((self.folder_of(image, run) / "model.json").read_text())

    def table(self, name):
        with (self.results / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def map_bytes(self):
        """Every map and model, by its path."""
        files = [*self.results.glob("maps/**/labels.tif"), *self.results.glob("maps/**/model.json")]
        assert files
        return {file.relative_to(self.results): content_of(file) for file in files}

    def times(self, pattern):
        files = (file for file in self.results.glob(pattern) if file.is_file())
        return {file: file.stat().st_mtime_ns for file in files}


def call(command, folder, status=0, **options):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    printed = done.stdout + done.stderr
    assert done.returncode == status, printed
    assert "Traceback" not in printed, printed
    return printed


def rules_run(printed):
    return set(re.findall(r"^(?:local)?rule (\w+):", printed, re.MULTILINE)) - {"all", "maps"}
