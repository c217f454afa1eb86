"""Opening a scene's files or variables as the bands of one image."""

import posixpath
from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.tiles import Window
from swarmseg.io import products
from swarmseg.io.placing import covers_same_ground, pixel_size
from swarmseg.io.readers import formats
from swarmseg.io.readers.bands.band_names import natural_order, parse_layer
from swarmseg.io.readers.bands.choosing import asked_bands, default_bands
from swarmseg.io.readers.bands.interpreting import interpret
from swarmseg.io.readers.decoder import QUALITY, Band, Decoder, Header, decoding
from swarmseg.io.readers.grids import stacking
from swarmseg.io.readers.grids.cropping import Cropped
from swarmseg.io.readers.pixels.image import ImageRaster, as_stored
from swarmseg.io.readers.source import ALL_BANDS, Source

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading


class _Versions:
    """One band or quality layer, in each of the files that hold it, the finest first."""

    def __init__(self, band: Band, index: int = 0) -> None:
        self.band, self.index = band, index
        self.files: list[tuple[Source, Decoder]] = []

    @property
    def finest(self) -> Header:
        return self.files[0][1].header

    def closest(self, target: Header) -> tuple[Source, Decoder]:
        """The coarsest version that is as fine as the target, or else the finest."""
        fine_enough = [file for file in self.files if file[1].header.width >= target.width]
        return fine_enough[-1] if fine_enough else self.files[0]


def open_scene(source: Source, reading: "Reading") -> Decoder:
    """Stack the bands in natural order, followed by the quality layers. Nothing is decoded."""
    versions = _open_versions(source, reading)
    data = [one for one in versions if not one.band.is_auxiliary]
    dtype = np.result_type(*(one.finest.dtype for one in data))
    header = Header(1, 1, dtype, [one.band for one in versions], stated=data[0].finest.stated)
    is_one_file = source.members[0].name == ALL_BANDS
    interpret(header, source, reading, [] if is_one_file else [one.finest for one in versions])
    if not is_one_file:
        for index, one in enumerate(data):
            # A file's name is given without its level.
            is_file = not one.files[0][0].part and natural_order(one.band.name)
            name = (is_file and parse_layer(one.band.name)) or one.band
            header.bands[index] = replace(header.bands[index], name=name.name, colour="")
        names = listed([band.name for band in header.bands[: len(data)]])
        header.notes.append(f"Stacked as one scene (`stack`): {names}.")
    used = asked_bands(header.bands, reading) or default_bands(header.bands, [], reading)
    grid = _choose_grid([(versions[index], header.bands[index]) for index in used], header, reading)
    planes = _planes(versions, header, grid, reading)
    headers = {header.bands[index].name: planes[index].source.header for index in used}
    grids = {name: stacking.grid_of(own) for name, own in headers.items()}
    if others := [name for name, own in grids.items() if own != stacking.grid_of(grid)]:
        size = pixel_size(grid)
        header.notes.append(
            f"Resampled to pixels of {size:.4g} m (`resolution`): {listed(others)}."
        )
    header.notes += dict.fromkeys(note for own in headers.values() for note in own.notes)
    return stacking.Stack(planes, header, grid, used)


def decoding_layer(member: Source) -> AbstractContextManager:
    return decoding(f"Its layer {member.name} ({posixpath.basename(member.path)})")


def _open_versions(source: Source, reading: "Reading") -> list[_Versions]:
    found: dict[tuple, _Versions] = {}
    for position, member in enumerate(source.members):
        with decoding_layer(member):
            decoder = formats.open_source(member, is_legacy=reading.legacy_products)
        for index, band in enumerate(decoder.header.bands):
            if placed := _place_of(member, position, band, index, len(decoder.header.bands)):
                key, described = placed
                found.setdefault(key, _Versions(described, index)).files.append((member, decoder))
    versions = [found[key] for key in sorted(found)]
    for one in versions:
        one.files.sort(key=lambda file: -file[1].header.width)
        if one.band.is_auxiliary and not covers_same_ground(one.finest, versions[0].finest):
            raise InputError(
                f"Its layer {one.band.name} does not cover the same ground as its bands."
            )
    return versions


def _place_of(
    member: Source, position: int, band: Band, index: int, count: int
) -> tuple[tuple, Band] | None:
    """Return a band's sort key and description. A variable's several bands are its dates."""
    if member.name == ALL_BANDS:
        return (0, index), band
    date = str(index + 1) if member.part and count > 1 else ""
    is_described = any("role" in said for said in member.declared)  # as a band, by a catalogue
    if order := natural_order(member.name) or (is_described and (np.inf, position)):
        name = f"{date}_{member.name}" if date else member.name
        named = replace(band, name=name, date=date)
        return ((0, index, order), named) if date or not index else None
    name = member.name.upper() + (f"_{index + 1}" if count > 1 and not date else "")
    layer = Band(
        name, left_out=QUALITY, flags=products.flags_of(name), date=date, is_auxiliary=True
    )
    return ((1, index, name), layer) if layer.flags else None


def _choose_grid(used: list[tuple[_Versions, Band]], header: Header, reading: "Reading") -> Header:
    """Choose a product's finest grid, or for other files the one that most bands share."""
    if reading.resolution:
        files = [file.header for one, _ in used for _, file in one.files]
        return stacking.at_resolution(files, reading.resolution)
    finest = [one.finest for one, _ in used]
    if header.product:
        land = [one.finest for one, band in used if band.role != "pan"]
        return max(land or finest, key=lambda own: own.width)
    counts = Counter(map(stacking.grid_of, finest))
    return max(finest, key=lambda own: (counts[stacking.grid_of(own)], own.width))


def _planes(
    versions: list[_Versions], header: Header, grid: Header, reading: "Reading"
) -> list[stacking.Plane]:
    files = [one.closest(grid) for one in versions]
    for one, band, (_, decoder) in zip(versions, header.bands, files, strict=True):
        if (stored := decoder.header.bands[one.index]).nodata is None:
            decoder.header.bands[one.index] = replace(stored, nodata=band.nodata, role=band.role)
    opened = {}
    for one, (member, decoder) in zip(versions, files, strict=True):
        own = decoder.header
        is_across = stacking.grid_of(own) != stacking.grid_of(grid) and own.block[1] < own.width
        nodata = "none" if one.band.is_auxiliary else reading.nodata
        with decoding_layer(member):
            if decoder not in opened:
                whole = Window(0, 0, own.height, own.width)
                kept = Cropped(decoder, whole) if is_across else decoder  # each block decoded once
                opened[decoder] = ImageRaster(kept, as_stored(nodata=nodata), probe=False).pixels
    return [
        stacking.Plane(opened[file], one.index)
        for one, (_, file) in zip(versions, files, strict=True)
    ]
