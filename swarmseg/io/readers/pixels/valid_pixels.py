"""Reading a decoder's bands with all that hides their pixels: nodata, masks, fill and clouds."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from swarmseg.core.parallel import map_local
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.products import Flags
from swarmseg.io.readers.decoder import RGB, Band, Decoded, Decoder, decoding
from swarmseg.io.readers.pixels import windows

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading

NodataSetting = float | Literal["none"] | None

# GIS programs fill gaps with the largest float, and often tag it rounded or not at all.
_NEAR_FLOAT32_LIMIT, _NEAR_FLOAT64_LIMIT = 3.39e38, 1.79e308
# Floats are often rounded to single precision, or typed with six digits.
_TOLERANCE = 1e-6
_CLEAR, _CLOUD, _FILL = 0, 1, 2
_SIDE = 2048


class ValidPixels:
    """Reads bands with the mask of their valid pixels. A band is its index in the decoder."""

    def __init__(
        self,
        decoder: Decoder,
        dtype: np.dtype,
        bands: list[int],
        alphas: list[int],
        reading: "Reading",
    ) -> None:
        self.decoder, self.header, self.dtype = decoder, decoder.header, dtype
        self.bands, self._alphas = bands, alphas
        self._nodata = reading.nodata if self.header.takes_nodata else "none"
        self.quality_layers: dict[int, Flags] = {
            index: band.flags
            for index, band in enumerate(self.header.bands)
            if band.flags and (index not in bands or band.is_auxiliary)
        }
        self._worst_shown = _CLOUD if reading.mask_clouds is False else _CLEAR
        self.fills: dict[int, list[float]] = {}
        self.hidden_colours: list[dict[int, float]] = []  # hidden where every band has its value

    @property
    def marks_gaps(self) -> bool:
        """Whether the file has a way of its own to say that a pixel is missing."""
        header = self.header
        has_nodata = any(band.nodata is not None for band in header.bands)
        return bool(has_nodata or header.has_mask or header.transparent or self._alphas)

    @property
    def is_colour(self) -> bool:
        return sorted(self.header.bands[index].colour for index in self.bands) == sorted(RGB)

    def read_from(self, decoder: Decoder) -> None:
        """Keep all that was decided, for a decoder that shows a part of the image."""
        self.decoder, self.header = decoder, decoder.header

    def grid(self, tile: int | None) -> Grid:
        return windows.choose_grid(self.header, self.n_read, tile)

    @property
    def n_read(self) -> int:
        return len({*self.bands}.union(*self.hidden_colours))

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The pixels, and (height, width) where every band is present."""
        pixels, present = self._read(self.decoder.read, window, self.bands, 1)
        return pixels, present[0]

    def read_each(
        self, window: Window, bands: list[int] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The pixels, and (n_bands, height, width) where each band is present."""
        bands = bands or self.bands
        return self._read(self.decoder.read_each, window, bands, len(bands))

    def _read(
        self,
        read: Callable[[Window, list[int]], Decoded],
        window: Window,
        bands: list[int],
        n_planes: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        described = self.header.bands
        present = np.ones((n_planes, window.height, window.width), bool)
        with decoding():
            stored, mask = read(window, [*bands, *self._alphas, *self.quality_layers])
            pixels, alphas, layers = np.split(stored, [len(bands), len(bands) + len(self._alphas)])
            pixels = np.ascontiguousarray(
                np.abs(pixels) if pixels.dtype.kind == "c" else pixels, self.dtype
            )
            for position, index in enumerate(bands):
                _clear_missing(
                    present[position % n_planes],
                    pixels[position],
                    chosen_nodata(described[index], self._nodata),
                    self.fills.get(index, []),
                    keep_largest=self._nodata == "none",
                )
            if mask is not None:
                present &= mask if mask.ndim == 2 else mask[:n_planes]
            for alpha in alphas:
                present &= alpha > 0
            for (index, flags), layer in zip(self.quality_layers.items(), layers, strict=True):
                is_shown = _states_of(layer, flags) <= self._worst_shown
                dates = [described[index].date in ("", described[band].date) for band in bands]
                for plane in {position % n_planes for position in np.flatnonzero(dates)}:
                    present[plane] &= is_shown
            for colour in self.hidden_colours:
                present &= self._differs(dict(zip(bands, pixels, strict=True)), window, colour)
        return pixels, present

    def _differs(
        self, pixels: dict[int, np.ndarray], window: Window, colour: dict[int, float]
    ) -> np.ndarray:
        """Where any stored band differs from the colour. The others are read only if in doubt."""
        differs = np.zeros((window.height, window.width), bool)
        for index in colour.keys() & pixels.keys():
            differs |= pixels[index] != colour[index]
            if differs.all():
                return differs
        if others := [index for index in colour if index not in pixels]:
            for index, band in zip(others, self.decoder.read(window, others).pixels, strict=True):
                differs |= band != colour[index]
        return differs


def chosen_nodata(band: Band, setting: NodataSetting) -> float | None:
    if setting is None:
        return band.nodata
    return None if setting == "none" else setting


def _clear_missing(
    valid: np.ndarray,
    band: np.ndarray,
    nodata: float | None,
    fills: list[float],
    keep_largest: bool,
) -> None:
    """Clear `valid` where the band is not finite, or is its nodata value or some fill."""
    is_float = band.dtype.kind == "f"
    low, high = (float(band.min()), float(band.max())) if is_float or fills else (0, 0)
    if not -_NEAR_FLOAT32_LIMIT < low <= high < _NEAR_FLOAT32_LIMIT:
        valid &= np.isfinite(band) if keep_largest else _is_ordinary(band)
        if fills:
            low, high = float(np.fmin.reduce(band, None)), float(np.fmax.reduce(band, None))
    for value in among(fills, low, high):
        valid &= ~is_fill(band, value)
    largest = np.finfo(band.dtype if is_float else float).max.item()
    if nodata is not None and abs(nodata) <= largest and (is_float or nodata == int(nodata)):
        valid &= band != (nodata if is_float else int(nodata))


def _is_ordinary(band: np.ndarray) -> np.ndarray:
    size = np.abs(band)
    is_ordinary = size < _NEAR_FLOAT32_LIMIT
    if band.dtype == np.float64:
        is_ordinary |= (size > 1.01 * _NEAR_FLOAT32_LIMIT) & (size < _NEAR_FLOAT64_LIMIT)
    return is_ordinary


def is_fill(band: np.ndarray, value: float) -> np.ndarray:
    if band.dtype.kind != "f" and abs(value) < 1 / _TOLERANCE:
        return band == value
    slack = abs(value) * _TOLERANCE
    return (band >= np.float64(value - slack)) & (band <= np.float64(value + slack))


def among(values: list[float], low: float, high: float) -> list[float]:
    """Return those of the values that a band with these extremes could hold."""
    low, high = float(low), float(high)
    return [
        one for one in values if low - abs(low) * _TOLERANCE <= one <= high + abs(high) * _TOLERANCE
    ]


def _states_of(layer: np.ndarray, flags: Flags) -> np.ndarray:
    """`CLEAR`, `CLOUD` or `FILL` for each pixel. A value that is no flag says nothing."""
    if layer.dtype not in (np.uint8, np.uint16):
        is_flag = (layer >= -(2**15)) & (layer < 2**16)
        states = _states(flags).take(np.where(is_flag, layer, 0).astype(np.int32), mode="wrap")
        return states * is_flag
    return _states(flags).take(layer)


@cache
def _states(flags: Flags) -> np.ndarray:
    values = np.arange(2**16)
    states = np.full(len(values), _CLEAR, np.uint8)
    for state, patterns in (_CLOUD, flags.cloud + flags.haze), (_FILL, flags.fill):
        for bits, pattern in patterns:
            states[values & bits == pattern] = state
    return states


def cloud_share(decoder: Decoder, layers: dict[int, Flags]) -> float:
    """Return the cloudy share of the pixels that are not fill, over all dates."""
    header = decoder.header
    width = header.width if header.block[1] >= header.width or header.sequential else _SIDE
    windows = Grid(header.height, header.width, max(_SIDE**2 // width // len(layers), 1), width)
    count = partial(_count_clouds, decoder, layers)
    counts = map(count, windows) if header.sequential else map_local(count, windows)
    n_cloudy, n_seen = np.sum(list(counts), axis=0)
    return float(n_cloudy / max(n_seen, 1))


def _count_clouds(decoder: Decoder, layers: dict[int, Flags], window: Window) -> np.ndarray:
    """Count the cloudy pixels, and those that are not fill."""
    stored, mask = decoder.read(window, list(layers))
    worst: dict[str, np.ndarray] = {}
    for (index, flags), layer in zip(layers.items(), stored, strict=True):
        states = _states_of(layer if mask is None else layer[mask], flags)
        date = decoder.header.bands[index].date
        worst[date] = np.maximum(worst.get(date, states), states)
    counts = [
        [np.count_nonzero(one == _CLOUD), np.count_nonzero(one != _FILL)] for one in worst.values()
    ]
    return np.sum(counts, axis=0)
