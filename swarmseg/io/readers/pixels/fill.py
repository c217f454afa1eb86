"""Telling from values what a file does not declare: fill, a collar, and whether alpha hides."""

import numpy as np

from swarmseg.core.tiles import Grid, Window
from swarmseg.io.readers.decoder import Decoder

_IMPOSSIBLE = [
    *(-999, -999.9, -9999, -9999.9, -99999, -999999, -32767, -32768, -(2**31)),
    *(sign * size for sign in (-1, 1) for size in (1e20, 1e30, 9.99e33, 1e34, 1e35, 1e36, 1e38)),
    9.969209968386869e36,  # NetCDF's
]
# A sensor may also saturate at these.
_HIGHEST: list[float] = [9999, 32767, 65535, 2**31 - 1, 2**32 - 1]
_LEAST_SHARE_AT_HIGHEST = 0.01
# Floats are often rounded to single precision, or typed with six digits.
_TOLERANCE = 1e-6
_FEWEST_LEVELS = 16  # of measurements; fewer are codes or a drawing
_FEWEST_IN_A_PATCH = 32
_PROBE_SIDE, _PROBES_ACROSS = 128, 8
_CORNER_SIDE = 8


def is_fill(band: np.ndarray, value: float) -> np.ndarray:
    if band.dtype.kind != "f" and abs(value) < 1 / _TOLERANCE:
        return band == value
    slack = abs(value) * _TOLERANCE
    return (band >= np.float64(value - slack)) & (band <= np.float64(value + slack))


def is_remote(value: float) -> bool:
    """Whether measurements are unlikely to reach it even in the parts that were not looked at."""
    return abs(value) > 1000


def among(values: list[float], low: float, high: float) -> list[float]:
    """Those that a band with these extremes could hold."""
    low, high = float(low), float(high)
    return [
        one for one in values if low - abs(low) * _TOLERANCE <= one <= high + abs(high) * _TOLERANCE
    ]


def find_fills(values: np.ndarray, present: np.ndarray, is_scene: bool) -> list[list[float]]:
    """For each band of (n_bands, n), the values that are fill wherever they lie, seen or not."""
    candidates = [] if values.dtype.kind == "u" else list(_IMPOSSIBLE)
    if is_scene:
        candidates += _unsaturated(values)
    if not candidates:
        return [[] for _ in values]
    return [_far_from(band[has], candidates) for band, has in zip(values, present, strict=True)]


def _unsaturated(values: np.ndarray) -> list[float]:
    """The highest values that fill a patch, or that lie far above the rest in several bands."""
    found, band = [], values[0]
    for value in among(_HIGHEST, 0, np.fmax.reduce(band)):
        is_value = is_fill(band, value)
        is_far = is_far_above(band[~is_value], value)
        in_all = len(values) > 1 and is_fill(values[:, is_value], value).all(axis=0).any()
        if is_value.mean() >= _LEAST_SHARE_AT_HIGHEST or (is_far and in_all):
            found.append(value)
    return found


def is_far_above(values: np.ndarray, value: float) -> bool:
    return bool(np.fmax.reduce(values, axis=None, initial=0) < value / 4)


def _far_from(band: np.ndarray, candidates: list[float]) -> list[float]:
    for value in among(candidates, band.min(), band.max()) if len(band) else ():
        band = band[~is_fill(band, value)]
    if not len(band):
        return candidates
    low, high = float(band.min()), float(band.max())
    gaps = {value: max(low - value, value - high) for value in candidates}
    return [
        value
        for value, gap in gaps.items()
        if gap > abs(value) / 4 and (gap > (high - low) / 4 or value < 0 <= low)
    ]


def zero_is_fill(values: np.ndarray) -> bool:
    """Whether no pixel of (n_bands, n) is like one that is 0 in every band."""
    distances = np.maximum(values.max(axis=0), -values.min(axis=0).astype(np.float32))
    others = distances[distances > 0]
    if len(np.unique(others[:: max(len(others) // 4096, 1)])) <= _FEWEST_LEVELS:
        return False
    ranks = [0, max(len(others) // 100, _FEWEST_LEVELS), len(others) * 99 // 100]
    gap, dark, bright = np.partition(others, ranks)[ranks].astype(float)
    if len(values) == 1:
        return gap > max(dark - gap, bright / 10)
    # Noise that is clipped at 0 in several bands at once leaves many pixels that are nearly so.
    is_patch = len(distances) - len(others) >= _FEWEST_IN_A_PATCH
    return gap > max(bright / 200, 4 * (values.dtype.kind != "f")) and (
        is_patch or gap > dark - gap
    )


def has_collar(decoder: Decoder, bands: list[int], unless_dark: bool) -> bool:
    """Whether a corner pixel is 0 in all these bands, and perhaps not as dark ground is."""
    header = decoder.header
    corners = [Window(y, x, 1, 1) for y in (0, header.height - 1) for x in (0, header.width - 1)]
    # One band settles most corners, and in a scene each further band is another file to decode.
    groups = [bands] if header.sequential else [bands[:1], bands[1:]]
    return any(
        not any(decoder.read(corner, group).pixels.any() for group in groups)
        and not (unless_dark and _is_dark_ground(decoder, bands, corner))
        for corner in corners
    )


def _is_dark_ground(decoder: Decoder, bands: list[int], corner: Window) -> bool:
    """There, most pixels nearby are not black, though many are 0 in one band or another."""
    around = Grid.square(decoder.header.height, decoder.header.width, 1).grow(corner, _CORNER_SIDE)
    is_zero = decoder.read(around, bands).pixels.reshape(len(bands), -1) == 0
    is_black = is_zero.all(axis=0)
    return is_black.mean() < 0.5 and bool((is_zero[:, ~is_black].mean(axis=1) > 0.1).all())


def alpha_is_data(decoder: Decoder, alpha: int) -> bool:
    """Whether the band is mostly neither clear nor opaque, on a fixed lattice of windows."""
    header = decoder.header
    opaque = [255, 2 ** (header.bits or 8 * header.dtype.itemsize) - 1, 2**15 - 1]
    bands = sorted({0, alpha})
    partial = counted = 0
    for top, height in _probes(header.height):
        # A strip is decoded whole in any case.
        is_stripped = header.block[1] >= header.width
        for left, width in [(0, header.width)] if is_stripped else _probes(header.width):
            pixels = decoder.read(Window(top, left, height, width), bands).pixels
            values = pixels[-1][pixels.any(axis=0)]  # a black collar says nothing either way
            is_extreme = (values == 0) | (values == 1)
            for value in opaque:
                is_extreme |= values == value
            partial += values.size - np.count_nonzero(is_extreme)
            counted += values.size
    return 2 * partial > counted


def _probes(length: int) -> list[tuple[int, int]]:
    step = length // _PROBES_ACROSS
    if step <= _PROBE_SIDE:
        return [(0, length)]
    first = (step - _PROBE_SIDE) // 2
    return [(first + index * step, _PROBE_SIDE) for index in range(_PROBES_ACROSS)]
