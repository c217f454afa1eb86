"""Several scenes as one image. Each pixel comes from the first scene that is valid there."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import Raster, RasterInfo
from swarmseg.core.tiles import Window
from swarmseg.io.placing import (
    middle_x,
    moved,
    outline_on,
    overlap,
    place_of,
    turned_towards,
    union,
    window_around,
    window_on,
)
from swarmseg.io.readers.decoder import RGB, Band, Decoded, Decoder, Header, Shared, decoding
from swarmseg.io.readers.grids.resampling import CELL_SIDE, read_warped
from swarmseg.io.readers.grids.stacking import merged_notes
from swarmseg.io.readers.pixels.image import ImageRaster

_MOST_OPEN = 16  # scenes; a thousand of them would use up the process's file handles


class _Member(NamedTuple):
    name: str
    window: Window  # in the mosaic
    is_warped: bool
    bands: list[int]  # its own index of each of the mosaic's bands
    pickled: bytes  # this holds no open file


class Mosaic(Decoder):
    def __init__(self, scenes: Iterable[tuple[str, ImageRaster]]) -> None:
        pickled, infos, files, in_strips = {}, {}, [], False
        for name, scene in scenes:
            pickled[name], infos[name] = pickle.dumps(scene), scene.info
            files += scene.header.files
            in_strips |= scene.grid.tile_width > 2 * scene.grid.tile_height
        infos = _side_by_side(infos)
        lead = _on_the_commonest_grid(infos)
        on_grid = {name: window_on(infos[lead], info) for name, info in infos.items()}
        windows = {
            name: on_grid[name] or window_around(*outline_on(infos[lead], info))
            for name, info in infos.items()
        }
        whole = union(windows.values())
        self._members = [
            _Member(
                name,
                moved(windows[name], -whole.top, -whole.left),
                on_grid[name] is None,
                _matching_bands(infos, lead, name),
                pickled[name],
            )
            for name in sorted(infos, key=lambda name: on_grid[name] is None)
        ]
        self.covered = [member.window for member in self._members]
        # Scenes that store their values in different ways meet in their true units.
        self._in_units = len({_scaling(infos[one.name], one.bands) for one in self._members}) > 1
        dtypes = [info.dtype for info in infos.values()] + ["float32"] * self._in_units
        depths = {info.bits for info in infos.values()}
        self.header = Header(
            **place_of(whole, infos[lead])._asdict(),
            dtype=np.result_type(*dtypes),
            bands=_bands_of(infos[lead], self._in_units),
            bits=depths.pop() if len(depths) == 1 and not self._in_units else None,
            has_mask=True,
            takes_nodata=False,
            block=(1, whole.width) if in_strips and all(on_grid.values()) else (CELL_SIDE,) * 2,
            files=files,
            notes=self._notes(infos, lead),
        )
        self._opened = Shared(_unpickler)

    def read(self, window: Window, bands: list[int]) -> Decoded:
        pixels = np.zeros((len(bands), window.height, window.width), self.header.dtype)
        valid = np.zeros(pixels.shape[1:], bool)
        for member in self._members:
            part = overlap(window, member.window)
            if part is None or valid[place := part.within(window)].all():
                continue
            values, has_data = self._read_member(member, part)
            new = has_data & ~valid[place]
            for plane, band in zip(pixels, bands, strict=True):
                np.copyto(plane[place], values[member.bands[band]], "unsafe", where=new)
            valid[place] |= new
        return Decoded(pixels, valid)

    def _read_member(self, member: _Member, window: Window) -> tuple[np.ndarray, np.ndarray]:
        scene: Raster = self._opened.get()(member.pickled)
        with decoding(f"Its scene {member.name}"):
            if member.is_warped:
                pixels, valid = read_warped(scene.read, scene.info, self.header, window)
            else:
                pixels, valid = scene.read(moved(window, -member.window.top, -member.window.left))
        return scene.info.in_units(pixels) if self._in_units else pixels, valid

    def _notes(self, infos: dict[str, RasterInfo], lead: str) -> list[str]:
        names = [member.name for member in self._members]
        notes = [f"A mosaic of {listed(names)}. Where they overlap, the first with data is used."]
        if warped := [member.name for member in self._members if member.is_warped]:
            notes.append(f"Warped to the grid of {lead}, by nearest neighbour: {listed(warped)}.")
        return notes + merged_notes(infos, infos.values())


def _unpickler() -> Callable[[bytes], Raster]:
    return lru_cache(_MOST_OPEN)(pickle.loads)


def _scaling(info: RasterInfo, bands: list[int]) -> tuple[tuple[float, float], ...]:
    return tuple((info.gain[band], info.offset[band]) for band in bands)


def _bands_of(info: RasterInfo, in_units: bool) -> list[Band]:
    keeps_kind = info.kind == "colour" or info.n_bands > 3
    colours = dict(zip(info.rgb or (), RGB, strict=False)) if keeps_kind else {}
    return [
        Band(
            name,
            colours.get(index, ""),
            gain=1.0 if in_units else info.gain[index],
            offset=0.0 if in_units else info.offset[index],
            role=info.roles[index],
            date=info.dates[index],
        )
        for index, name in enumerate(info.band_names)
    ]


def _side_by_side(infos: dict[str, RasterInfo]) -> dict[str, RasterInfo]:
    """Count longitudes from 0 to 360 if that brings the scenes in degrees closer together."""
    middles = [middle_x(info) for info in infos.values() if info.georeference.is_in_degrees]
    if not middles or np.ptp(np.mod(middles, 360)) > np.ptp(middles) - 1:
        return infos
    return {
        name: replace(info, georeference=turned_towards(info, 180).georeference)
        for name, info in infos.items()
    }


def _on_the_commonest_grid(infos: dict[str, RasterInfo]) -> str:
    """The first scene on the grid that has most pixels, so that the fewest are warped."""
    pixels: Counter[str] = Counter()
    for name, info in infos.items():
        first = next((other for other in pixels if window_on(infos[other], info)), name)
        pixels[first] += info.height * info.width
    return pixels.most_common(1)[0][0]


def _matching_bands(infos: dict[str, RasterInfo], lead: str, name: str) -> list[int]:
    """Find each of the lead's bands in another scene: by role, then by name, then by order."""
    ours, theirs = infos[lead], infos[name]
    by_role = all(
        len(set(info.roles) - {""}) == info.n_bands == len(info.roles) for info in (ours, theirs)
    )
    wanted, held = (
        info.roles if by_role else [band.casefold() for band in info.band_names]
        for info in (ours, theirs)
    )
    is_unnamed = any(all(band.startswith("band_") for band in bands) for bands in (wanted, held))
    is_unnamed |= ours.n_bands == 1 and not by_role  # often named after its file or date
    if wanted == held or (len(wanted) == len(held) and is_unnamed):
        return list(range(len(wanted)))
    if sorted(wanted) == sorted(held) and len(set(held)) == len(held):
        return [held.index(band) for band in wanted]
    raise InputError(
        f"`mosaic` needs the same bands in every scene, but {lead} has {listed(wanted)} and "
        f"{name} has {listed(held)}. Choose those that they share with `bands`."
    )
