"""A decoder of any format as a `Raster`: the chosen bands, and which pixels are valid."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import MODIS_SPHERE, Raster, RasterInfo, Tile
from swarmseg.core.tiles import Window
from swarmseg.io.readers.bands import choosing
from swarmseg.io.readers.decoder import QUALITY, Decoder, check_size, decoding
from swarmseg.io.readers.pixels import screening, windows
from swarmseg.io.readers.pixels.margins import Margins
from swarmseg.io.readers.pixels.valid_pixels import NodataSetting, ValidPixels, cloud_share

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading


def as_stored(**changes: Any) -> "Reading":
    """Settings under which every band is read, and nothing is guessed."""
    from swarmseg.settings.reading import Reading

    plain: dict[str, Any] = {
        "bands": ["all"],
        "keep_fill": True,
        "keep_codes": True,
        "gaps": "drop",
    }
    return Reading.model_construct(**plain | changes)


class ImageRaster(Raster):
    def __init__(
        self,
        decoder: Decoder,
        reading: "Reading | None" = None,
        *,
        tile: int | None = None,
        probe: bool = True,
        file_name: str = "",
        cut: Callable[[Decoder], Decoder] | None = None,
    ) -> None:
        """Without `probe` nothing is decided that takes a look at the pixels, such as a collar.

        `cut` gives the part to be read. It is applied last, so that it affects no decision.
        """
        reading = reading or as_stored()
        self.header = header = decoder.header
        if not header.volume:  # whose limits are a slice's
            check_size(header.height, header.width, len(header.bands))
        self._notes = list(header.notes)
        if header.georeference.crs == MODIS_SPHERE:
            self._notes.append("Its CRS names WGS 84, but the grid is on the sphere of MODIS.")
        self.dtype = self._choose_dtype()
        if not reading.keep_codes:
            header.bands = choosing.without_codes(header.bands)
        asked = choosing.asked_bands(header.bands, reading)
        alphas = self._find_alphas(decoder, asked)
        bands = asked or choosing.default_bands(header.bands, alphas, reading)
        self.pixels = ValidPixels(decoder, self.dtype, bands, alphas, reading)
        if not (asked or reading.bands):
            self._note_left_out()
        self._note_nodata(reading.nodata)
        part = cut(decoder) if cut else decoder
        # A small area of a remote file is spared the look at the rest.
        screens = probe and (part is decoder or not screening.is_beyond_doubt(self.pixels, part))
        self._hide_colours(alphas, reading, find_collar=screens and reading.nodata is None)
        self._gap_filler, self.cloud_share = None, 0.0
        if screens:
            may_drop = not (asked or reading.bands or reading.roles)
            if may_drop or not reading.keep_fill or reading.gaps != "drop":
                self._gap_filler = screening.screen(self.pixels, reading, may_drop, self._notes)
        if cut:
            has_margin = self.pixels.decoder is not decoder
            self.pixels.read_from(cut(self.pixels.decoder) if has_margin else part)
            self._notes += part.header.notes[len(header.notes) :]
        self.header = header = self.pixels.header
        if probe:
            self._note_clouds(reading.mask_clouds)

        self.info = self._describe(reading, file_name)
        self.grid = self.pixels.grid(tile)
        self.sequential = windows.needs_one_thread(header, self.pixels.n_read)
        is_cheap = windows.suits_in_place(header, self.pixels.n_read, self.grid)
        self.in_place = is_cheap and not (self._gap_filler and self._gap_filler.expects_gaps)
        margins = Margins(self.grid, self.info.n_bands * self.dtype.itemsize + 1)
        self._margins = margins if margins.pays(header.block) and not self.sequential else None

    def read(self, window: Window) -> Tile:
        return self._margins.read(self._decode, window) if self._margins else self._decode(window)

    def _decode(self, window: Window) -> Tile:
        if self._gap_filler:
            return self._gap_filler.complete(*self.pixels.read_each(window))
        return Tile(*self.pixels.read(window))

    def _choose_dtype(self) -> np.dtype:
        """One of the types that the kernels take, in this machine's byte order."""
        stored = self.header.dtype
        if stored.kind not in "buifc":
            raise InputError(f"Its values are of type {stored}, not numbers.")
        if stored.kind == "c":
            self._notes.append("Its values are complex; their magnitude is used.")
            return np.dtype(np.float32 if stored.itemsize == 8 else np.float64)
        if stored.itemsize >= 8:
            return np.dtype(np.float64)
        return np.dtype({"bool": "uint8", "float16": "float32"}.get(stored.name, stored.name))

    def _find_alphas(self, decoder: Decoder, asked: list[int]) -> list[int]:
        header, alphas = self.header, []
        for index, band in enumerate(header.bands):
            if band.colour != "alpha" or index in asked or index == 0 or band.role or band.flags:
                continue
            if header.alpha_may_be_data and screening.alpha_is_data(decoder, index):
                self._notes.append(
                    f"Band {index + 1} is tagged as alpha, but is mostly neither clear nor opaque, "
                    "so it is taken as data, such as near infrared."
                )
            else:
                alphas.append(index)
        return alphas

    def _note_left_out(self) -> None:
        bands, reasons = self.header.bands, dict[str, list[str]]()
        for index, name in enumerate(choosing.names_of(bands)):
            if index not in self.pixels.bands and not bands[index].is_auxiliary:
                reasons.setdefault(bands[index].left_out, []).append(name)
        self._notes[1:1] = [
            f"Left out as {reason}: {listed(names)}. `bands=all` keeps them."
            for reason, names in reasons.items()
            if reason
        ]

    def _note_nodata(self, setting: NodataSetting) -> None:
        own = sorted({f"{band.nodata:g}" for band in self.header.bands if band.nodata is not None})
        if setting is not None and own:
            self._notes.append(f"`nodata={setting}` replaces the file's {', '.join(own)}.")

    def _hide_colours(self, alphas: list[int], reading: "Reading", find_collar: bool) -> None:
        header, pixels = self.header, self.pixels
        stored = [index for index in range(len(header.bands)) if index not in alphas]
        data = [index for index in stored if header.bands[index].left_out != QUALITY] or stored
        find_collar &= (
            header.may_have_collar and header.georeference.is_placed and not pixels.marks_gaps
        )
        if header.transparent:
            pixels.hidden_colours.append(dict(zip(stored, header.transparent, strict=True)))
        elif header.fill_in_every_band is not None:
            land = {*choosing.default_bands(header.bands, alphas), *pixels.bands}
            pixels.hidden_colours.append(dict.fromkeys(sorted(land), header.fill_in_every_band))
        elif (
            find_collar
            and len(data) > 1
            and screening.has_collar(pixels.decoder, data, unless_dark=not reading.keep_fill)
        ):
            pixels.hidden_colours.append(dict.fromkeys(data, 0))
            self._notes.append(
                "It declares no nodata and a corner is 0 in every band, so pixels that are 0 in "
                "every band are left out as a collar. Set `nodata=none` to keep them."
            )

    def _note_clouds(self, mask_clouds: bool | None) -> None:
        header, layers = self.header, self.pixels.quality_layers
        if not layers:
            is_optical = header.product and header.product.name != "sentinel1"
            if (mask_clouds or (is_optical and mask_clouds is None)) and not header.is_series:
                self._notes.append("No clouds are masked, as it has no quality layer to mark them.")
            return
        names = listed([header.bands[index].name for index in layers])
        if mask_clouds is False:
            self._notes.append(f"Fill is masked by {names}. Clouds are kept.")
            return
        with decoding():
            self.cloud_share = cloud_share(self.pixels.decoder, layers)
        what = "cloud, haze" if any(flags.haze for flags in layers.values()) else "cloud"
        self._notes.insert(  # summaries show only the first few
            0,
            f"{100 * self.cloud_share:.1f} % of it is masked as {what} or shadow, by {names}. "
            "`mask_clouds=false` keeps it.",
        )

    def _describe(self, reading: "Reading", file_name: str) -> RasterInfo:
        header = self.header
        names = choosing.names_of(header.bands)
        chosen = [header.bands[index] for index in self.pixels.bands]
        gain, offset = [band.gain for band in chosen], [band.offset for band in chosen]
        if not (np.isfinite(gain + offset).all() and all(gain)):
            raise InputError("A band's scale is 0, or its scale or offset is not a finite number.")
        is_noted = any("`reflectance=false`" in note for note in self._notes)
        if (set(gain) != {1} or any(offset)) and not is_noted:
            self._notes.append("Each band's own scale and offset are applied.")
        roles = choosing.roles_of(chosen, reading)
        kind: Literal["grey", "colour", "multiband"] = "multiband"
        if len(chosen) == 1:
            kind = "grey"
        elif self.pixels.is_colour:
            kind = "colour"
        return RasterInfo(
            header.height,
            header.width,
            self.dtype.name,
            [names[index] for index in self.pixels.bands],
            gain,
            offset,
            kind,
            rgb=choosing.find_rgb(chosen, roles, file_name),
            bits=1 if header.dtype.kind == "b" else header.bits,
            georeference=header.georeference,
            notes=list(dict.fromkeys(self._notes)),
            volume=header.volume,
            roles=roles,
            dates=[band.date for band in chosen],
            band_numbers=[index + 1 for index in self.pixels.bands],
        )
