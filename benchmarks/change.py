"""A change map of two large dates, beside the default map of one. Prints a Markdown table.

The later date is the scene in other light, with squares whose bands are reversed, and once
also shifted by a pixel and a half. SOURCE is a georeferenced integer raster, as for compare.py.
"""

import tempfile
from pathlib import Path

import click
import numpy as np
import rasterio
from inputs import NODATA, PATCH, Inputs
from measuring import megabytes, print_table, seconds, time_workflow
from rasterio.windows import Window

from swarmseg.core.files import replacing

_CHANGED = np.s_[:, 100:160, 100:160]  # of each block


def two_dates(scene: Path, shift: float) -> Path:
    """Return a folder with the scene and a later date of it."""
    folder = scene.with_name(f"{scene.stem}-shifted-{shift:g}")
    if (folder / "after.tif").exists():
        return folder
    folder.mkdir(exist_ok=True)
    (folder / "before.tif").unlink(missing_ok=True)
    (folder / "before.tif").symlink_to(scene)
    rng, (whole, part) = np.random.default_rng(0), divmod(shift, 1)
    with (
        rasterio.open(scene) as before,
        replacing(folder / "after.tif") as partial,
        rasterio.open(partial, "w", **before.profile, predictor=2, bigtiff="if_safer") as after,
    ):
        for top in range(0, before.height, PATCH):
            window = Window(0, top, before.width, min(PATCH, before.height - top))
            stored = np.roll(before.read(window=window), int(whole), axis=2)
            values = stored * np.float32(1 - part) + np.roll(stored, 1, axis=2) * np.float32(part)
            for left in range(0, before.width, PATCH):
                square = values[..., left : left + PATCH][_CHANGED]
                square[:] = square[::-1].copy()
            values = 0.9 * values + rng.integers(100, 120, values.shape, np.uint8)
            after.write(
                np.where(stored == NODATA, NODATA, values).astype(stored.dtype), window=window
            )
    return folder


@click.command(help=__doc__)
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--side", default=10_980, show_default=True, help="Of the scene, in pixels.")
@click.option("--repeats", default=3, show_default=True, help="Times are medians of this many.")
def main(source, side, repeats):
    scene = Inputs(source).scene(side)
    cases = {
        "default map of one date": (scene, {}),
        "change": (two_dates(scene, 0), {"change": True}),
        "change, with a shift to correct": (two_dates(scene, 1.5), {"change": True}),
    }
    with tempfile.TemporaryDirectory() as scratch:
        results, rows = Path(scratch, "results"), []
        for name, (dataset, settings) in cases.items():
            time_workflow("maps", dataset, results, 1, **settings)  # compiles the kernels
            taken = time_workflow("maps", dataset, results, repeats, **settings)
            rows.append((name, seconds(taken.seconds), megabytes(taken.peak_mb)))
        print_table(["map", "time", "peak MB"], rows)


if __name__ == "__main__":
    main()
