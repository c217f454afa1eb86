"""How many pixels of each reference value fall in each class of a map.

A mask may give each class a colour, and JPEG or resizing leaves noise in it. A class's colour
fills areas. Noise makes stray colours that fill none and lie close to others.
"""

from typing import NamedTuple

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.parallel import reduce_tasks
from swarmseg.core.raster import Labels, Raster
from swarmseg.core.tiles import Window

MOST_CLASSES = 4096
_MOST_CELLS = 2**22

N_CLUES = 2
_CALM = 10  # the most that a channel may vary inside an area, in levels of 8 bits
_REACH = 3  # in pixels: further than JPEG blends two colours
NEAR = 18  # colours that differ by no more in any channel are one class in a noisy mask
_NOISE = 7  # most pixels of a mask are within this of their class's colour
_FEWEST_CALM_PIXELS = 4
_MOST_CLEAN_COLOURS = 1024


class Overlaps(NamedTuple):
    values: np.ndarray  # (n,), sorted: stored labels, or colours as 0xRRGGBB
    counts: np.ndarray  # (n, 1 + n_classes): column 0 is where the image is not valid
    clues: np.ndarray  # (n, N_CLUES), for a reference that may be noisy


def count_overlaps(reference: Raster, labels: Labels, with_clues: bool) -> Overlaps:
    n_columns = 1 + labels.n_classes

    def count(window: Window) -> Overlaps:
        pixels, valid = reference.read(window)
        if with_clues:
            pixels = _as_bytes(np.where(valid, pixels, 0))
        codes = (pack(pixels) if len(pixels) == 3 else pixels[0])[valid]
        classes = labels.read(window)[valid]
        # Both come in long runs, and sorting only their starts is many times as fast.
        is_start = np.ones(len(codes), bool)
        is_start[1:] = (codes[1:] != codes[:-1]) | (classes[1:] != classes[:-1])
        starts = np.flatnonzero(is_start)
        values, rows = np.unique(codes[starts], return_inverse=True)
        counts, clues = _empty_tables(len(values), n_columns)
        np.add.at(counts, (rows, classes[starts]), np.diff(starts, append=len(codes)))
        if with_clues and len(starts):
            for column, clue in zip(clues.T, flatness_clues(pixels), strict=True):
                np.add.at(column, rows, np.add.reduceat(clue[valid], starts, dtype=np.int64))
        return Overlaps(values, counts, clues)

    title = "Comparing with the reference"
    return reduce_tasks(count, reference.grid, _join, title, in_order=reference.sequential)


class Recoded(Labels):
    """A reference's classes: for each of its sorted `values`, the number in `classes`."""

    def __init__(self, reference: Raster, values: np.ndarray, classes: np.ndarray) -> None:
        self.reference, self.values, self.classes = reference, values, classes
        self.grid, self.n_classes = reference.grid, int(classes.max())

    def read(self, window: Window) -> np.ndarray:
        pixels, valid = self.reference.read(window)
        codes = pack(np.where(valid, pixels, 0)) if len(pixels) == 3 else pixels[0]
        classes = self.classes.take(np.searchsorted(self.values, codes), mode="clip")
        return (classes * valid).astype(self.dtype)


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    as_bytes = pixels.clip(0, 255).astype(np.uint8)
    if not np.array_equal(as_bytes, pixels):
        raise InputError("A colour mask must hold whole numbers from 0 to 255.")
    return as_bytes


def _join(first: Overlaps, second: Overlaps) -> Overlaps:
    values = np.union1d(first.values, second.values)
    counts, clues = _empty_tables(len(values), first.counts.shape[1])
    for part in (first, second):
        rows = np.searchsorted(values, part.values)
        counts[rows] += part.counts
        clues[rows] += part.clues
    return Overlaps(values, counts, clues)


def _empty_tables(n_values: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    if n_values * (n_columns + N_CLUES) > _MOST_CELLS:
        raise too_many_values(n_values)
    return np.zeros((n_values, n_columns), np.int64), np.zeros((n_values, N_CLUES), np.int64)


def too_many_values(n_values: int) -> InputError:
    return InputError(f"It has {n_values:,} or more different values, so it is no map of classes.")


def pack(channels: np.ndarray) -> np.ndarray:
    """(3, ...) red, green and blue as 0xRRGGBB."""
    red, green, blue = channels.astype(np.int32)
    return red << 16 | green << 8 | blue


def unpack(codes: np.ndarray) -> np.ndarray:
    """(n,) colours as (n, 3)."""
    return (codes[:, None] >> [16, 8, 0] & 255).astype(np.int16)


def flatness_clues(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (n_bands, height, width) uint8 pixels: those that are repeated, and those that are calm.

    The first equal their next neighbours. The second are nearly equal to pixels all around them.
    """
    repeated, calm = np.ones((2, *pixels.shape[1:]), bool)
    for band in pixels:
        for plane, same, quiet in ((band, repeated, calm), (band.T, repeated.T, calm.T)):
            same[:-1] &= plane[1:] == plane[:-1]
            for step in (1, _REACH):
                a, b = plane[step:], plane[:-step]
                close = np.maximum(a, b) - np.minimum(a, b) <= _CALM
                quiet[step:] &= close
                quiet[:-step] &= close
    return repeated, calm


def class_of_each(
    colours: np.ndarray, sizes: np.ndarray, clues: np.ndarray, is_lossy: bool
) -> np.ndarray:
    """For each of (n, n_channels) colours, the index of the one that stands for its class."""
    repeated, calm = clues.T
    if not is_lossy and not _is_noisy(colours, is_stray=2 * repeated < sizes):
        return np.arange(len(colours))
    nearest, shortest = np.zeros(len(colours), int), np.full(len(colours), np.inf)
    for main in _main_colours(colours, calm):
        distances = np.square(colours - colours[main], dtype=float).mean(axis=1)
        nearest[distances < shortest] = main
        shortest = np.minimum(shortest, distances)
    if sizes[shortest > _NOISE**2].sum() > sizes.sum() / 3:
        raise InputError(
            "Its colours do not fall into a few flat classes, so it is no mask. "
            "If it is one, save it without loss, as a PNG."
        )
    return nearest


def _is_noisy(colours: np.ndarray, is_stray: np.ndarray) -> bool:
    if len(colours) > _MOST_CLEAN_COLOURS:
        return 2 * is_stray.sum() > len(colours)
    has_twin = (np.abs(colours[:, None] - colours).max(axis=2) <= NEAR).sum(axis=1) > 1
    return (is_stray & has_twin).sum() > max(2, len(colours) / 3)


def _main_colours(colours: np.ndarray, calm: np.ndarray) -> list[int]:
    """The calmest colour of each group of near ones, if the group fills an area."""
    mains, left = [], np.flatnonzero(calm)
    while len(left):
        main = left[calm[left].argmax()]
        group = np.abs(colours[left] - colours[main]).max(axis=1) <= NEAR
        if calm[left[group]].sum() >= _FEWEST_CALM_PIXELS:
            mains.append(int(main))
        left = left[~group]
    return mains
