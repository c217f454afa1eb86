"""Several scenes as one image. A pixel is that of the first valid scene, or the median of all."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from tempfile import SpooledTemporaryFile
from typing import Literal, NamedTuple

import numpy as np

from swarmseg.core.calibration import Calibration, nearest_in
from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import Raster, RasterInfo
from swarmseg.core.tiles import Grid, Window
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
from swarmseg.io.readers.grids.balancing import balance
from swarmseg.io.readers.grids.resampling import CELL_SIDE, read_warped
from swarmseg.io.readers.grids.stacking import merged_notes
from swarmseg.io.readers.pixels import probing
from swarmseg.io.readers.pixels.image import ImageRaster

_MOST_OPEN = 16  # scenes; a thousand of them would use up the process's file handles
_MOST_OPEN_DATES = 4  # a median reads all in turn, so keeping more would only take memory
_SORTED_BYTES = 2**23  # of all dates' values at a time
_OTHER_UNITS = 8  # times as large

Rule = Literal["clearest", "first", "median"]
_RULES = {
    "clearest": "the clearest with data is used",
    "first": "the first with data is used",
    "median": "each band is the median of those with data",
}


class _Member(NamedTuple):
    name: str
    window: Window  # in the mosaic
    is_warped: bool
    bands: list[int]  # its own index of each of the mosaic's bands
    pickled: bytes  # this holds no open file
    calibration: Calibration | None = None


class Mosaic(Decoder):
    def __init__(self, scenes: Iterable[tuple[str, ImageRaster]], rule: Rule, probe: bool) -> None:
        """Without `probe` no pixel is looked at, so the scenes are neither ordered nor balanced."""
        most_open = _MOST_OPEN_DATES if rule == "median" else _MOST_OPEN
        self._rule, self._opened, clouds = rule, Shared(partial(_unpickler, most_open)), {}
        pickled, infos, files, in_strips = {}, {}, [], False
        for name, scene in scenes:
            pickled[name], infos[name] = pickle.dumps(scene), scene.info
            clouds[name] = round(scene.cloud_share, 2)
            files += scene.header.files
            in_strips |= scene.grid.tile_width > 2 * scene.grid.tile_height
        if rule != "first":  # so that their names decide nothing
            infos = dict(sorted(infos.items(), key=lambda item: _place_and_bands(item[1])))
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
        )
        if probe and rule == "clearest":
            self._balance(clouds)
        if probe and rule != "first":
            self._check_units(infos)
        self.header.notes = self._notes(infos, lead)

    def read(self, window: Window, bands: list[int]) -> Decoded:
        if self._rule == "median":
            return self._median(window, bands)
        pixels = np.zeros((len(bands), window.height, window.width), self.header.dtype)
        valid = np.zeros(pixels.shape[1:], bool)
        for member in self._members:
            part = overlap(window, member.window)
            if part is None or valid[place := part.within(window)].all():
                continue
            values, has_data = self._read_member(member, part)
            new = has_data & ~valid[place]
            for plane, band in zip(pixels, bands, strict=True):
                np.copyto(plane[place], values[band], "unsafe", where=new)
            valid[place] |= new
        return Decoded(pixels, valid)

    def views(self, window: Window) -> Iterator[tuple[tuple, np.ndarray, np.ndarray]]:
        """Give each scene's place in the window, with its values and validity there."""
        for member in self._members:
            if part := overlap(window, member.window):
                yield part.within(window), *self._read_member(member, part)

    def _median(self, window: Window, bands: list[int]) -> Decoded:
        """The dates wait in a file and are sorted in strips, so memory does not grow with them."""
        plane = np.empty((*window[2:], len(bands)), np.result_type(self.header.dtype, np.float32))
        counts, starts = np.zeros(window[2:], np.intp), []
        with SpooledTemporaryFile(_SORTED_BYTES) as spool:
            for place, values, valid in self.views(window):
                plane.fill(np.nan)
                np.copyto(plane[place].transpose(2, 0, 1), values[bands], where=valid)
                if valid.any():
                    counts[place] += valid
                    starts.append(spool.tell())
                    spool.write(plane.data)
            row_bytes = plane[0].nbytes
            depth = max(_SORTED_BYTES // (row_bytes * max(len(starts), 1)), 1)
            for strip in Grid(*window[2:], depth, window.width) if starts else ():
                dates = np.empty((len(starts), *strip[2:], len(bands)), plane.dtype)
                for date, start in zip(dates, starts, strict=True):
                    spool.seek(start + strip.top * row_bytes)
                    spool.readinto(date.data)
                dates = np.moveaxis(dates, 0, -1).copy()  # sorting is quickest along the last axis
                dates.sort()  # NaN comes last
                places = (counts[strip.slices][..., None, None] - [1, 0]) // 2
                middle = np.take_along_axis(dates, places, axis=-1)
                plane[strip.slices] = (middle[..., 0] + middle[..., 1]) / 2
        plane[counts == 0] = 0
        return Decoded(nearest_in(self.header.dtype, plane.transpose(2, 0, 1)), counts > 0)

    def _balance(self, clouds: dict[str, float]) -> None:
        """Put the clearest scene first, and calibrate the others to it."""
        keys = [(clouds[one.name], one.is_warped, one.window) for one in self._members]
        is_tied = [keys.count(key) > 1 for key in keys]
        levels = [self._level(index, np.mean) if tied else 0 for index, tied in enumerate(is_tied)]
        order = sorted(range(len(keys)), key=lambda index: (keys[index], levels[index]))
        members = self._members = [self._members[index] for index in order]
        windows, ranks = [one.window for one in members], [keys[index][:2] for index in order]
        n_bands = len(self.header.bands)
        fits = balance(windows, ranks, self._look, n_bands)
        self._members = [members[index]._replace(calibration=fit) for index, fit in fits.items()]

    def _check_units(self, infos: dict[str, RasterInfo]) -> None:
        """Refuse scenes that are stored in different ways and have values of different sizes."""
        kinds: dict[str, int] = {}
        for index, member in enumerate(self._members):
            info = infos[member.name]
            kinds.setdefault("scaled" if info.is_scaled else info.dtype, index)
        if len(kinds) > 1:
            highs = {self._members[i].name: self._level(i, _nearly_highest) for i in kinds.values()}
            low, high = min(highs, key=highs.__getitem__), max(highs, key=highs.__getitem__)
            if 0 < highs[low] * _OTHER_UNITS < highs[high]:
                raise InputError(
                    f"`mosaic` needs scenes in the same units, but {low} has values of up to about "
                    f"{highs[low]:.4g}, and {high} of up to {highs[high]:.4g}. Rescale one. "
                    "`mosaic=first` joins them as they are."
                )

    def _level(self, index: int, statistic: Callable[[np.ndarray], float]) -> float:
        [values], [valid] = self._look([index], self._members[index].window)
        return float(statistic(values[:, valid].astype(float))) if valid.any() else 0

    def _look(self, indices: list[int], window: Window) -> tuple[np.ndarray, np.ndarray]:
        def read(part: Window) -> tuple[np.ndarray, np.ndarray]:
            part = moved(part, window.top, window.left)
            seen = [self._read_member(self._members[index], part) for index in indices]
            values, valid = map(np.array, zip(*seen, strict=True))
            return values, np.broadcast_to(valid[:, None], values.shape)

        # The places looked at must not follow the mosaic's blocks, which `area` can change.
        header = replace(self.header, height=window.height, width=window.width, block=(1, 1))
        shape = len(indices), len(self.header.bands), -1
        values, valid = probing.look(read, header, shape[0] * shape[1])
        return values.reshape(shape), valid.reshape(shape)[:, 0]

    def _read_member(self, member: _Member, window: Window) -> tuple[np.ndarray, np.ndarray]:
        scene: Raster = self._opened.get()(member.pickled)
        with decoding(f"Its scene {member.name}"):
            if member.is_warped:
                pixels, valid = read_warped(scene.read, scene.info, self.header, window)
            else:
                pixels, valid = scene.read(moved(window, -member.window.top, -member.window.left))
        pixels = (scene.info.in_units(pixels) if self._in_units else pixels)[member.bands]
        if member.calibration and _is_felt(member.calibration):
            balanced = member.calibration.transform(np.where(valid, pixels, 0))
            pixels = nearest_in(self.header.dtype, balanced)
        return pixels, valid

    def _notes(self, infos: dict[str, RasterInfo], lead: str) -> list[str]:
        names = [member.name for member in self._members]
        notes = [f"A mosaic of {listed(names)}. Where they overlap, {_RULES[self._rule]}."]
        fits = {member.name: member.calibration for member in self._members}
        if changed := [name for name, fit in fits.items() if fit and _is_felt(fit)]:
            notes.append(f"Balanced to clearer scenes, by their overlaps: {listed(changed)}.")
        if self._rule == "clearest" and (alone := [name for name in names if not fits[name]]):
            notes.append(f"Not balanced, as no overlap shows the same ground: {listed(alone)}.")
        if warped := [member.name for member in self._members if member.is_warped]:
            notes.append(f"Warped to the grid of {lead}, by nearest neighbour: {listed(warped)}.")
        return notes + merged_notes(infos, infos.values())


class ClearViews(Decoder):
    """The number of a mosaic's scenes that are valid at each pixel."""

    def __init__(self, mosaic: Mosaic) -> None:
        self._mosaic, bands = mosaic, [Band("clear_views")]
        self.header = replace(mosaic.header, dtype=np.dtype(np.uint16), bands=bands, bits=None)

    def read(self, window: Window, bands: list[int]) -> Decoded:
        counts = np.zeros(window[2:], np.uint16)
        for place, _, valid in self._mosaic.views(window):
            counts[place] += valid
        return Decoded(counts[None], counts > 0)


def _is_felt(fit: Calibration) -> bool:
    return not (np.allclose(fit.gain, 1, 1e-12, 0) and np.allclose(fit.offset, 0, 0, 1e-9))


def _nearly_highest(values: np.ndarray) -> float:
    return float(np.quantile(abs(values), 0.99))


def _place_and_bands(info: RasterInfo) -> tuple:
    return info.georeference.crs or "", info.georeference.transform, info.band_names


def _unpickler(most_open: int) -> Callable[[bytes], Raster]:
    return lru_cache(most_open)(pickle.loads)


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
