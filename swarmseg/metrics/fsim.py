"""Feature similarity (Zhang, Zhang, Mou & Zhang, 2011).

The image and its segmented image are averaged down tile by tile, and then compared by their
gradients and their phase congruency (Kovesi, 1999). A colour picture is judged by its luminance.
For other images the bands' scores are averaged.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from swarmseg.core.parallel import map_local
from swarmseg.core.tiles import Window
from swarmseg.kernels.compiling import kernel
from swarmseg.metrics.case import Case, Scores
from swarmseg.metrics.scan import Part, Piece, Scorer, Tally, for_kernel, scan
from swarmseg.metrics.value_range import ValueRange

_MOST_PIXELS = 1_400_000  # after averaging, which only a very long strip exceeds
_N_STRETCHES = 8
_STRETCH_PIXELS = 2**17

_MOST_VALUES = 5_000_000  # of one pass, after averaging down
_YIQ = np.array(
    [[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]], np.float32
)

_WAVELENGTHS = (6, 12, 24, 48)
_N_SCALES = len(_WAVELENGTHS)
_N_ORIENTATIONS = 4
# The mean of Rayleigh noise and two deviations more, rescaled for this measure of energy.
_NOISE_MARGIN = (math.sqrt(math.pi / 2) + 2 * math.sqrt(2 - math.pi / 2)) / 1.7


class Reduced(NamedTuple):
    planes: np.ndarray  # (n_bands, 2, height, width): original and segmented, from 0 to 255
    valid: np.ndarray  # (height, width): the blocks that hold a valid pixel


class Reduction(Tally):
    """Totals are (n_stretches, 1 + 2 * n_bands, height + 1, width + 1), by block of pixels.

    The planes are the number of invalid pixels, then each band's two sums. Blocks are centred on
    every `factor`-th pixel, and the spare row and column take the pixels past the last of them.
    """

    def __init__(self, case: Case, bands: Sequence[int], values: ValueRange) -> None:
        super().__init__(case)
        self.bands, self.values = bands, values
        whole = case.raster.grid.whole
        self.factor = max(1, (min(whole.height, whole.width) + 128) // 256)
        self.stretches = _stretches(whole, self.factor)
        self.shape = tuple(-(-length // self.factor) for length in self.stretches[0][2:])

    def zeros(self) -> np.ndarray:
        height, width = self.shape
        shape = len(self.stretches), 1 + 2 * len(self.bands), height + 1, width + 1
        return np.zeros(shape, np.float32)

    def measure(self, piece: Piece) -> list[Part]:
        parts = []
        for place, stretch in enumerate(self.stretches):
            if shared := _overlap(stretch, piece.window):
                rows = self._blocks(shared.top - stretch.top, shared.height)
                columns = self._blocks(shared.left - stretch.left, shared.width)
                sums = self._sum(piece, shared, rows - rows[0], columns - columns[0])
                down, across = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
                parts.append(((place, slice(None), down, across), sums))
        return parts

    def reduced(self, total: np.ndarray) -> Iterator[Reduced]:
        """Each stretch's means over valid pixels, with zeros counted outside the image."""
        height, width = self.shape
        sides = (np.bincount(self._blocks(0, length)) for length in self.stretches[0][2:])
        inside = np.outer(*sides)[:height, :width].astype(np.float32)
        for sums in total[..., :height, :width]:
            counts = inside - sums[0]
            planes = sums[1:] * (inside / (np.maximum(counts, 1) * self.factor**2))
            yield Reduced(planes.reshape(-1, 2, height, width), counts > 0)

    def _blocks(self, start: int, length: int) -> np.ndarray:
        return (np.arange(start, start + length) + (self.factor - 1) // 2) // self.factor

    def _sum(
        self, piece: Piece, window: Window, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        info, floor, scale = self.case.raster.info, self.values.floor, self.values.to_grey_levels
        inside = window.within(piece.window)
        labels = for_kernel(piece.labels[inside])
        sums = np.zeros((1 + 2 * len(self.bands), rows[-1] + 1, columns[-1] + 1), np.float32)
        row_edges, column_edges = (
            np.searchsorted(blocks, np.arange(blocks[-1] + 2)) for blocks in (rows, columns)
        )
        if not labels.all():
            by_column = np.add.reduceat(labels == 0, row_edges[:-1], axis=0, dtype=np.int32)
            sums[0] = np.add.reduceat(by_column, column_edges[:-1], axis=1)
        edges, scratch = (row_edges, column_edges), np.zeros((2, window.width))
        for band, pair in zip(self.bands, sums[1:].reshape(-1, 2, *sums.shape[1:]), strict=True):
            stored = for_kernel(piece.tile.pixels[band][inside])
            units = info.gain[band] * scale, (info.offset[band] - floor) * scale
            class_values = (self.case.class_values(band) - floor) * scale
            class_values[0] = 0
            _sum_blocks(stored, units, labels, class_values, edges, scratch, pair)
        return sums


def _stretches(whole: Window, factor: int) -> list[Window]:
    """The whole image, or evenly spaced stretches of a strip that would not fit in memory."""
    short, long = sorted(whole[2:])
    if short * long <= _MOST_PIXELS * factor**2:
        return [whole]
    length = _STRETCH_PIXELS * factor**2 // short
    middles = [(2 * place + 1) * long // (2 * _N_STRETCHES) for place in range(_N_STRETCHES)]
    if whole.width == long:
        return [Window(0, middle - length // 2, short, length) for middle in middles]
    return [Window(middle - length // 2, 0, length, short) for middle in middles]


def _overlap(first: Window, second: Window) -> Window | None:
    top, left = max(first.top, second.top), max(first.left, second.left)
    height, width = min(first.bottom, second.bottom) - top, min(first.right, second.right) - left
    return Window(top, left, height, width) if height > 0 and width > 0 else None


@kernel
def _sum_blocks(
    stored: np.ndarray,
    units: tuple[float, float],
    labels: np.ndarray,
    class_values: np.ndarray,
    edges: tuple[np.ndarray, np.ndarray],
    by_column: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill sums, (2, blocks down, blocks across). by_column is (2, width) and is left at zero."""
    (gain, offset), (row_edges, column_edges) = units, edges
    original, segmented = by_column[0], by_column[1]
    for down in range(sums.shape[1]):
        for row in range(row_edges[down], row_edges[down + 1]):
            values, classes = stored[row], labels[row]
            for x in range(len(values)):
                value = values[x] * gain + offset
                original[x] += value if classes[x] else 0.0
            for x in range(len(values)):
                segmented[x] += class_values[classes[x]]
        for across in range(sums.shape[2]):
            a = b = 0.0
            for x in range(column_edges[across], column_edges[across + 1]):
                a, b = a + original[x], b + segmented[x]
                original[x] = segmented[x] = 0.0
            sums[0, down, across], sums[1, down, across] = a, b


class Fsim(Scorer):
    """Scores FSIM. With very many bands it uses an evenly spaced few, unless it is `exact`."""

    def __init__(self, case: Case, exact: bool, values: ValueRange, with_colour: bool) -> None:
        super().__init__(case)
        info = case.raster.info
        self.rgb = info.rgb if info.kind == "colour" else None
        self.with_colour = with_colour
        first = Reduction(case, self.rgb or range(info.n_bands), values)
        n_values = len(first.stretches) * first.shape[0] * first.shape[1] * info.n_bands
        n_groups = 1 if self.rgb else min(-(-n_values // _MOST_VALUES), info.n_bands)
        starts = range(n_groups) if exact else [(n_groups - 1) // 2]
        self.passes = [Reduction(case, first.bands[start::n_groups], values) for start in starts]
        self.estimated = len(self.passes) < n_groups or len(first.stretches) > 1

    def zeros(self) -> np.ndarray:
        return self.passes[0].zeros()

    def measure(self, piece: Piece) -> list[Part]:
        return self.passes[0].measure(piece)

    def scores(self, total: np.ndarray) -> Scores:
        sums = list(self._pooled(self.passes[0], total))
        for more in self.passes[1:]:
            sums.extend(self._pooled(more, scan(self.case, [more], "Scoring more bands")[more]))
        ratios = [(plain / weight, coloured / weight) for plain, coloured, weight in sums if weight]
        if not ratios:
            return {"fsim": None, "fsimc": None}
        plain, coloured = np.mean(ratios, axis=0)
        return {"fsim": plain, "fsimc": coloured if self.rgb else None}

    def _pooled(self, reduction: Reduction, total: np.ndarray) -> np.ndarray:
        """(n_planes, 3): weighted similarity without and with colour, and the weight."""
        stretches = (each for each in reduction.reduced(total) if each.valid.any())
        sums = [self._sums(_filled(stretch)) for stretch in stretches]
        return np.sum(sums, axis=0) if sums else np.zeros((0, 3))

    def _sums(self, reduced: Reduced) -> list[list[float]]:
        planes, valid = reduced
        colour: np.ndarray | float = 1.0
        if self.rgb:
            yiq = np.einsum("ij,j...->i...", _YIQ, planes)
            planes = yiq[:1]
            if self.with_colour:
                chroma = _similarity(yiq[1], 200) * _similarity(yiq[2], 200)
                colour = np.real(chroma.astype(np.complex64) ** 0.03)

        def compare(pair: np.ndarray) -> list[float]:
            congruency = np.stack([phase_congruency(plane, valid) for plane in pair])
            weight = congruency.max(axis=0) * valid
            weighted = _similarity(congruency, 0.85) * _similarity(_gradient(pair), 160) * weight
            return [part.sum(dtype=float) for part in (weighted, weighted * colour, weight)]

        return list(map_local(compare, list(planes)))


def _filled(reduced: Reduced) -> Reduced:
    """Holes take the nearest valid value, so that their rims do not pass for features."""
    if reduced.valid.all():
        return reduced
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(~reduced.valid, return_distances=False, return_indices=True)
    return Reduced(reduced.planes[..., nearest[0], nearest[1]], reduced.valid)


def _gradient(planes: np.ndarray) -> np.ndarray:
    """Scharr's gradient magnitude of (n, height, width) planes, with zeros outside."""
    padded = np.pad(planes, ((0, 0), (1, 1), (1, 1)))
    across, down = padded[:, :, 2:] - padded[:, :, :-2], padded[:, 2:] - padded[:, :-2]
    across = 3 * (across[:, 2:] + across[:, :-2]) + 10 * across[:, 1:-1]
    down = 3 * (down[:, :, 2:] + down[:, :, :-2]) + 10 * down[:, :, 1:-1]
    return np.sqrt(across**2 + down**2) / 16


def _similarity(pair: np.ndarray, constant: float) -> np.ndarray:
    a, b = pair
    return (2 * a * b + constant) / (a * a + b * b + constant)


class _Filters(NamedTuple):
    radial: np.ndarray  # (scale, height, width)
    angular: np.ndarray  # (orientation, height, width)
    noise_gains: list[float]  # by orientation: from the finest scale's median power to all noise


def phase_congruency(plane: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each pixel of a float32 plane. Noise is judged on its valid pixels."""
    filters = _filters(*plane.shape)
    spectrum = fft.fft2(plane - plane.flat[0])  # so that a flat plane gives exact zeros
    energy, amplitude = np.zeros((2, plane.size), np.float32)
    responses = np.empty(filters.radial.shape, np.complex64)
    for angular, noise_gain in zip(filters.angular, filters.noise_gains, strict=True):
        np.multiply(spectrum * angular, filters.radial, out=responses)
        responses = fft.ifft2(responses, overwrite_x=True)
        power = (np.square(responses[0].real) + np.square(responses[0].imag))[valid]
        threshold = np.float32(math.sqrt(_median(power) * noise_gain) * _NOISE_MARGIN)
        _add_orientation(responses.reshape(_N_SCALES, -1), threshold, energy, amplitude)
    return (energy / np.maximum(amplitude, 1e-12)).reshape(plane.shape)


def _median(values: np.ndarray) -> float:
    """Reorders the values. One partition is several times as fast as the two of `np.median`."""
    middle = len(values) // 2
    values.partition(middle)
    return float(values[middle] + values[: len(values) - middle].max()) / 2


@lru_cache(maxsize=2)  # a folder of photos has an upright shape and a lying one
def _filters(height: int, width: int) -> _Filters:
    down, across = _frequencies(height)[:, None], _frequencies(width)
    radius, angle = np.sqrt(across**2 + down**2), np.arctan2(-down, across)
    radius[0, 0] = 1
    low_pass = 1 / (1 + np.maximum(radius / 0.45, 0.1) ** 30)
    low_pass[0, 0] = 0
    radial = np.stack(
        [_bell(np.log(radius * length), math.log(0.55)) * low_pass for length in _WAVELENGTHS]
    )
    turns = (np.abs(angle - step * math.pi / _N_ORIENTATIONS) for step in range(_N_ORIENTATIONS))
    spread = math.pi / _N_ORIENTATIONS / 1.2
    angular = np.stack([_bell(np.minimum(turn, 2 * math.pi - turn), spread) for turn in turns])
    all_scales = radial.sum(axis=0)
    gains = [_noise_gain(radial[0] * each, all_scales * each) for each in angular]
    return _Filters(radial, angular, gains)


def _frequencies(length: int) -> np.ndarray:
    steps = (np.arange(length) - length // 2) / max(length - length % 2, 1)
    return fft.ifftshift(steps).astype(np.float32)


def _bell(values: np.ndarray, sigma: float) -> np.ndarray:
    # The floor keeps products clear of subnormal numbers, on which processors crawl.
    return np.exp(np.maximum(values**2 / (-2 * sigma**2), -25))


def _noise_gain(finest: np.ndarray, all_scales: np.ndarray) -> float:
    # By Parseval, the power of a filter's real part in space is that of its even part here.
    even = (all_scales + np.roll(all_scales[::-1, ::-1], 1, axis=(0, 1))) / 2
    finest_power = np.square(finest).sum(dtype=float)
    return np.square(even).sum(dtype=float) / math.log(2) / finest_power if finest_power else 0.0


@kernel
def _add_orientation(
    responses: np.ndarray, threshold: np.float32, energy: np.ndarray, amplitude: np.ndarray
) -> None:
    """responses is (scale, n_pixels) complex64; the two sums are (n_pixels,) float32."""
    for pixel in range(len(energy)):
        even = odd = size = spread = np.float32(0)
        for scale in range(_N_SCALES):
            response = responses[scale, pixel]
            even, odd = even + response.real, odd + response.imag
            size += np.sqrt(response.real * response.real + response.imag * response.imag)
        for scale in range(_N_SCALES):
            response = responses[scale, pixel]
            spread += abs(response.imag * even - response.real * odd)
        power = even * even + odd * odd
        in_phase = (power - spread) / (np.sqrt(power) + np.float32(1e-4))
        energy[pixel] += max(in_phase - threshold, np.float32(0))
        amplitude[pixel] += size
