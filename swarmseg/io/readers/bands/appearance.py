"""Stored palettes, inks and inverted greys as the colours that a viewer shows."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from swarmseg.core.tiles import Window
from swarmseg.io.readers.decoder import CMYK, RGB, Band, Decoded, Decoder, Header, Lookup, bands_of
from swarmseg.io.readers.pixels.valid_pixels import NodataSetting, chosen_nodata

_RGB_BANDS = bands_of(RGB)
_SHORTEST_RAMP, _LARGEST_STEP = 64, 16


def in_colours(decoder: Decoder, nodata: NodataSetting, palette: str) -> Decoder:
    header = decoder.header
    if header.lookup and palette != "values":
        return _LookedUp(decoder, header.lookup, nodata)
    if header.zero_is_white:
        return _Inverted(decoder, nodata)
    if header.palette is not None and (
        palette == "values" or (palette == "auto" and _is_display_table(header.palette, header))
    ):
        _drop_palette(header.palette, header)
    if header.palette is not None:
        return _Palette(decoder, header.palette, nodata)
    if tuple(band.colour for band in header.bands[:4]) == CMYK and header.dtype.kind == "u":
        return _Inks(decoder)
    return decoder


def _is_display_table(palette: np.ndarray, header: Header) -> bool:
    """A picture's palette is in no order. A long, smooth ramp of colours shows intensities."""
    colours = palette[:, :3].astype(int)
    steps = np.abs(np.diff(colours, axis=0)).max(axis=1)
    is_ramp = np.count_nonzero(steps) >= _SHORTEST_RAMP and (
        np.count_nonzero(steps > _LARGEST_STEP) <= 2  # to the colours for too low and too high
    )
    is_grey = not np.ptp(colours, axis=1).any()
    is_table = is_ramp and (header.dtype.itemsize > 1 or not is_grey)
    return header.palette_is_for_display or bool(is_table)


def _drop_palette(palette: np.ndarray, header: Header) -> None:
    clear = np.flatnonzero(palette[:, 3] == 0)
    if len(clear) == len(header.bands) == 1:
        header.transparent = [float(clear[0])]
    header.palette = None
    header.notes.append(
        "Its colour table is taken as a way to display it, and the stored values are clustered. "
        "Set `palette=colours` for the colours."
    )


class _Recoloured(Decoder):
    """Replaces the first stored bands by colours. Any further bands, such as alpha, stay."""

    def __init__(self, stored: Decoder, n_replaced: int, colours: list[Band], note: str) -> None:
        self._stored, self._n_replaced = stored, n_replaced
        header = stored.header
        bands = colours + header.bands[n_replaced:]
        self.header = replace(header, bands=bands, notes=[*header.notes, note])

    @abstractmethod
    def _recolour(self, stored: np.ndarray) -> Decoded: ...

    def read(self, window: Window, bands: list[int]) -> Decoded:
        stored, mask = self._stored.read(window, list(range(len(self._stored.header.bands))))
        colours, shown = self._recolour(stored[: self._n_replaced])
        if len(stored) > self._n_replaced:
            colours = np.concatenate([colours, stored[self._n_replaced :]])
        if shown is not None:
            mask = shown if mask is None else mask & shown
        return Decoded(colours[bands], mask)


class _Palette(_Recoloured):
    def __init__(self, stored: Decoder, palette: np.ndarray, nodata: NodataSetting) -> None:
        super().__init__(
            stored, 1, _RGB_BANDS, "The palette's colours are used, not its indices (`palette`)."
        )
        # An index past the palette's end has no colour: it takes the last entry, which is hidden.
        self._colours = np.pad(palette[:, :3], ((0, 1), (0, 0))).T.copy()
        self._shown = np.append(palette[:, 3] > 0, False)
        self._nodata = chosen_nodata(stored.header.bands[0], nodata)
        self.header.has_mask, self.header.bits = True, None
        self.header.takes_nodata = False
        if len(stored.header.bands) == 1:
            self.header.dtype = np.dtype(np.uint8)

    def _recolour(self, stored: np.ndarray) -> Decoded:
        indices = stored[0]
        shown = self._shown.take(indices, mode="clip")
        if self._nodata is not None:
            shown &= indices != self._nodata
        return Decoded(self._colours.take(indices, axis=1, mode="clip"), shown)


class _Inverted(_Recoloured):
    def __init__(self, stored: Decoder, nodata: NodataSetting) -> None:
        super().__init__(stored, 1, [Band()], "The file stores white as 0; values are inverted.")
        self._nodata = chosen_nodata(stored.header.bands[0], nodata)
        self.header.takes_nodata = False
        self.header.has_mask |= self._nodata is not None

    def _recolour(self, stored: np.ndarray) -> Decoded:
        white = 2 ** (self.header.bits or 8 * stored.itemsize) - 1
        return Decoded(white - stored, None if self._nodata is None else stored[0] != self._nodata)


class _LookedUp(_Recoloured):
    def __init__(self, stored: Decoder, lookup: Lookup, nodata: NodataSetting) -> None:
        band = stored.header.bands[0]
        note = "Its values are inverted or looked up, as it says. `palette=values` keeps them."
        super().__init__(stored, 1, [replace(band, nodata=None)], note)
        self._first, self._values = lookup.first, np.frombuffer(lookup.values, lookup.dtype)
        self._nodata = chosen_nodata(band, nodata)
        self.header.dtype, self.header.takes_nodata = self._values.dtype, False
        self.header.has_mask |= self._nodata is not None

    def _recolour(self, stored: np.ndarray) -> Decoded:
        values = self._values.take(stored.astype(np.int32) - self._first, mode="clip")
        return Decoded(values, None if self._nodata is None else stored[0] != self._nodata)


class _Inks(_Recoloured):
    def __init__(self, stored: Decoder) -> None:
        super().__init__(stored, 4, _RGB_BANDS, "CMYK is converted to RGB, with no colour profile.")

    def _recolour(self, stored: np.ndarray) -> Decoded:
        full = np.iinfo(stored.dtype).max
        light = full - stored
        return Decoded(np.rint(light[:3] * (light[3] / np.float32(full))).astype(stored.dtype))
