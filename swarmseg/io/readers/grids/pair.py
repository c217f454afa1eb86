"""`change=true`: two dates with the same bands, and how far apart they lie."""

from dataclasses import replace
from itertools import product

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import Raster, RasterInfo, Tile
from swarmseg.core.tiles import Window
from swarmseg.io.readers.bands.band_names import find_role

_LARGEST_SHIFT = 4.0  # in pixels
_LEAST_SHIFT = 0.2  # a smaller one does less harm than the blur of its correction
_SIDE, _ACROSS = 256, 3  # of the windows in which the shift is measured
_MOST_BANDS = 4
_CLEAR_PEAK = 7  # deviations of the correlation; noise reaches about 4.5


class Pair(Raster):
    """The earlier date's bands, and then the same bands of the later one."""

    def __init__(self, source: Raster) -> None:
        self.source, self.grid, self.sequential = source, source.grid, source.sequential
        self.bands = _shared_bands(source.info)
        info = source.info.with_bands(self.bands)
        first, second = info.bands_by_date
        shift, note = _correction(_measure_shift(self))
        notes = [f"It maps the change from {first} to {second}. {note}", *info.notes]
        self.info = replace(info, notes=notes, shift=shift)

    def read(self, window: Window) -> Tile:
        pixels, valid = self.source.read(window)
        is_whole = self.bands == [*range(len(pixels))]
        return Tile(pixels if is_whole else pixels[self.bands], valid)


def _shared_bands(info: RasterInfo) -> list[int]:
    """Return the positions of the bands that both dates have, date by date."""
    dates = list(info.bands_by_date.values())
    if info.volume:
        raise InputError("`change=true` compares images, and this is a volume.")
    if len(dates) != 2:
        raise InputError(
            f"`change=true` needs two dates of the same ground, and this image has {len(dates)}. "
            "Put an image of each date in one folder, or pass `[before, after]` in Python."
        )
    before, after = ([info.roles[band] for band in bands] for bands in dates)
    if before == after or (len(before) == len(after) and not (all(before) and all(after))):
        return dates[0] + dates[1]
    matches = [find_role(after, role) if role else None for role in before]
    pairs = [(dates[0][own], dates[1][at]) for own, at in enumerate(matches) if at is not None]
    if not pairs:
        raise InputError(
            f"The two dates have different bands: {listed(info.band_names)}. "
            "Choose the same ones with `bands`, or say what they see with `roles`."
        )
    return np.ravel(pairs, "F").tolist()


def _measure_shift(pair: Raster) -> np.ndarray | None:
    """Return how far down and to the right the later date lies, or None if nothing matches.

    The directions of edges are correlated (Fitch et al., 2002), which no light or haze alters.
    """
    from scipy import fft, ndimage

    sizes = pair.grid.height, pair.grid.width
    shape = [min(_SIDE, size) for size in sizes]
    counts = (min(_ACROSS, -(-size // _SIDE)) for size in sizes)
    starts = [
        ((np.arange(count) + 0.5) / count * size - side / 2).clip(0, size - side).astype(int)
        for count, size, side in zip(counts, sizes, shape, strict=True)
    ]
    spectrum = np.zeros(shape, np.complex64)
    for top, left in product(*starts):
        pixels, valid = pair.read(Window(int(top), int(left), *shape))
        dates = pixels.reshape(2, -1, *shape)[:, :: -(-len(pixels) // 2 // _MOST_BANDS)]
        values = np.where(valid, dates, 0).astype(np.float32)
        across, down = (ndimage.correlate1d(values, [-1, 0, 1], axis) for axis in (3, 2))
        edges = (across + 1j * down) * ndimage.binary_erosion(valid)
        before, after = fft.fft2(edges / np.maximum(abs(edges), 1e-30))
        spectrum += (after * before.conj()).sum(axis=0)
    match = ndimage.gaussian_filter(fft.fftshift(fft.ifft2(spectrum).real), 0.7, mode="wrap")
    peak = np.array(np.unravel_index(match.argmax(), shape))
    if match.max() <= _CLEAR_PEAK * match.std():
        return None
    near = np.roll(match, 1 - peak, (0, 1))[:3, :3].clip(min=1e-3 * match.max())
    left, middle, right = np.log([near[:, 1], near[1]]).T  # the peak is close to a Gaussian
    return peak - np.array(shape) // 2 + (left - right) / (2 * (left - 2 * middle + right) - 1e-9)


def _correction(shift: np.ndarray | None) -> tuple[list[float] | None, str]:
    """Return any shift to undo, and a sentence on it."""
    if shift is None:
        return None, "The dates share too few edges to check that they lie on each other."
    size = f"{shift[0]:z.1f} pixels down and {shift[1]:z.1f} to the right"
    if np.hypot(*shift) > _LARGEST_SHIFT + _LEAST_SHIFT:
        raise InputError(
            f"The later date is shifted by {size}, so every edge would pass for a change. Up to "
            f"{_LARGEST_SHIFT:g} pixels are corrected. Co-register the images first."
        )
    if np.hypot(*shift) < _LEAST_SHIFT:
        return None, f"The dates lie on each other to within {_LEAST_SHIFT} pixels."
    is_whole = abs(shift - shift.round()) < _LEAST_SHIFT / 2
    return np.where(is_whole, shift.round(), shift).tolist(), f"A shift of {size} was corrected."
