"""`memberships.tif` and `confidence.tif`: how much each pixel belongs to each class."""

from functools import partial
from pathlib import Path

import numpy as np

from swarmseg.core.raster import Georeference, read_by_tiles
from swarmseg.core.tiles import Grid, Window, default_side
from swarmseg.io.writers.cog import describe_bands, write_cog
from swarmseg.io.writers.pyramid import Pyramid, Reader
from swarmseg.io.writers.spool import scratch_beside
from swarmseg.kernels.compiling import kernel
from swarmseg.maps.legend import Legend
from swarmseg.model.classifiers import Classified

WHOLE, NODATA = 10_000, 65_535


def write_memberships(
    folder: Path,
    classified: Classified,
    fuzziness: float,
    legend: Legend,
    georeference: Georeference,
) -> None:
    """Write the classifier's memberships, and the largest of them."""
    grid = classified.grid
    with scratch_beside(folder / "largest") as scratch:
        for name, read, bands in membership_readers(classified, fuzziness, legend, scratch):
            path, metadata = folder / f"{name}.tif", describe_bands(bands, scale=1 / WHOLE)
            pyramid = Pyramid(*grid.whole[2:], len(bands), np.dtype(np.uint16), predictor=True)
            write_cog(path, pyramid, read, grid, georeference, NODATA, metadata=metadata)


def membership_readers(
    classified: Classified, fuzziness: float, legend: Legend, scratch: Path | None = None
) -> list[tuple[str, Reader, list[str]]]:
    """Each output's name, what reads it as (height, width, n_bands), and its bands' names.

    With a `scratch` folder, a window that is read for both outputs is classified only once.
    """
    numbers = classified.classifier.numbers
    k, names = len(numbers), [legend.names[number - 1] for number in numbers]
    targets = numbers.searchsorted(np.take(legend.targets, numbers - 1))

    def rounded(window: Window) -> tuple[np.ndarray, np.ndarray]:
        shares = classified.memberships(window, fuzziness)
        for index, target in enumerate(targets):
            if target != index:
                shares[target] += shares[index]
                shares[index] = 0
        stored, most = (np.empty((window.height, window.width, n), np.uint16) for n in (k, 1))
        _round_to_a_whole(shares.reshape(k, -1), stored.reshape(-1, k), most.ravel())
        return stored, most

    def memberships(window: Window) -> np.ndarray:
        stored, most = rounded(window)
        if scratch:
            np.save(scratch / f"{tuple(window)}.npy", most)
        return stored

    def largest(window: Window) -> np.ndarray:
        if scratch and (saved := scratch / f"{tuple(window)}.npy").exists():
            return np.load(saved)
        return rounded(window)[1]

    # A window that suits one band would hold k times as much here.
    pieces = Grid.square(classified.grid.height, classified.grid.width, default_side(k))
    return [
        ("memberships", partial(read_by_tiles, memberships, pieces), names),
        ("confidence", partial(read_by_tiles, largest, pieces), ["confidence"]),
    ]


@kernel
def _round_to_a_whole(shares: np.ndarray, stored: np.ndarray, most: np.ndarray) -> None:
    """From (k, n) shares, all 0 where not valid, to (n, k) whole numbers that add up exactly.

    It rounds the running sum, so no value is off by more than one step, however large k is.
    `most` gets the largest of each pixel's.
    """
    for pixel in range(len(stored)):
        total = running = 0.0
        for index in range(len(shares)):
            total += shares[index, pixel]
        scale, given, largest = WHOLE / total, 0, 0
        for index in range(len(shares)):
            running += shares[index, pixel]
            due = int(running * scale + 0.5) if total else 0
            stored[pixel, index] = due - given if total else NODATA
            given, largest = due, max(largest, due - given)
        most[pixel] = largest if total else NODATA
