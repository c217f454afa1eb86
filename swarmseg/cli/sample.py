"""`swarmseg sample`: points to check each map by."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.files import Scratch, write_csv
from swarmseg.core.raster import Labels
from swarmseg.core.tiles import Window
from swarmseg.io import readers
from swarmseg.io.readers.pixels.image import ImageRaster
from swarmseg.io.writers.volumes import WrittenVolume
from swarmseg.metrics.accuracy_sample import draw_sample
from swarmseg.metrics.reference import category_names

_MAPS = "labels.tif", "labels.nii.gz", "labels.ome.tif"


def sample(results: Path, size: int | None, margin: float | None, seed: int) -> Iterator[str]:
    """Write a table beside each map in a results folder, or in a folder inside one."""
    folder = results / "maps" if (results / "maps").is_dir() else results
    found = (path for name in _MAPS for path in folder.rglob(name))
    maps = [results] if results.is_file() else sorted(found)
    if not maps:
        raise InputError(f"{results} holds no map. Give the results folder of `swarmseg run`.")
    tables = []
    for path in maps:
        try:
            labels, names = _Stored(path), category_names(path)[1:]
            rows = draw_sample(labels, labels.raster.info, names, size, margin, seed)
        except InputError as error:
            yield f"{path} is passed over. {error}"
            continue
        tables.append(_write(path.parent, rows))
        sizes = Counter(row["stratum"] for row in rows).values()
        spread = f"in {len(sizes)} classes, at least {min(sizes)} in each"
        yield f"{tables[-1]}: {len(rows):,} points {spread}"
    if not tables:
        raise InputError("No map could be sampled.")
    yield "Fill in `class` with what is really at each point. Then run again with truth=THAT_FILE."


class _Stored(Labels):
    """A map in any raster file, whose number of classes is not known."""

    def __init__(self, path: Path) -> None:
        if path.name in _MAPS[1:]:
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
    paths = (folder / f"sample{number if number > 1 else ''}.csv" for number in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    write_csv(path, list(rows[0]), rows)
    return path
