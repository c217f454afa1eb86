"""The samples that are drawn from a written map, in tables beside it."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from swarmseg.core.files import LOCK, Scratch, write_csv
from swarmseg.core.raster import Labels
from swarmseg.core.tiles import Window
from swarmseg.io import readers
from swarmseg.io.readers.pixels.image import ImageRaster
from swarmseg.io.writers.volumes import WrittenVolume
from swarmseg.metrics.accuracy_sample import draw_sample
from swarmseg.metrics.reference import category_names

MAP_FILES = "labels.tif", "labels.nii.gz", "labels.ome.tif"


def write_sample(
    path: Path, size: int | None, margin: float | None, seed: int
) -> tuple[Path, list[dict[str, Any]]]:
    """Draw points from the map in a file. Return the table's path and its rows."""
    labels, names = _Stored(path), category_names(path)[1:]
    rows = draw_sample(labels, labels.raster.info, names, size, margin, seed)
    results = next((x for x in path.absolute().parents if (x / LOCK).exists()), None)
    if results and "row" in rows[0] and path.absolute().is_relative_to(results / "maps"):
        # Rows and columns fit every picture, so the table must say which one it grades.
        image = path.absolute().parents[1].relative_to(results / "maps").as_posix()
        rows = [row | {"image": image} for row in rows]
    return _write(path.parent, rows), rows


def sample_paths(folder: Path) -> Iterator[Path]:
    return (folder / f"sample{number if number > 1 else ''}.csv" for number in count(1))


class _Stored(Labels):
    """A map in any raster file, whose number of classes is not known."""

    def __init__(self, path: Path) -> None:
        if path.name in MAP_FILES[1:]:
            self.raster = ImageRaster(WrittenVolume(path, 0).decoder, probe=False)
        else:
            self.raster = readers.open_labels(path)
        self.grid = self.raster.grid

    def read(self, window: Window) -> np.ndarray:
        pixels, valid = self.raster.read(window)
        return pixels[0] * valid


def _write(folder: Path, rows: list[dict[str, Any]]) -> Path:
    """Never over an earlier sample, which may hold days of work."""
    scratch = Scratch()
    write_csv(scratch.path / "sample.csv", list(rows[0]), rows)
    content = (scratch.path / "sample.csv").read_bytes()
    paths = sample_paths(folder)
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    write_csv(path, list(rows[0]), rows)
    return path
