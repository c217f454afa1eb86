"""The bands of several images, such as the dates of a series, as one image on one grid."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import RasterInfo
from swarmseg.core.tiles import Window
from swarmseg.io import placing
from swarmseg.io.placing import pixel_size
from swarmseg.io.readers.bands.choosing import default_bands
from swarmseg.io.readers.decoder import Band, Decoded, Decoder, Header
from swarmseg.io.readers.finding.grouping import shared_start
from swarmseg.io.readers.grids.resampling import read_onto
from swarmseg.io.readers.pixels.image import ImageRaster, as_stored
from swarmseg.io.readers.pixels.valid_pixels import ValidPixels
from swarmseg.io.readers.source import Source

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading

_LEAST_SHARED = 0.6  # of their ground, by the images that extend a stack's grid


class Plane(NamedTuple):
    source: ValidPixels
    band: int  # its index there


class Stack(Decoder):
    """Puts planes on `grid`, which replaces the size and place of the header `described`.

    The setting `nodata` has been applied to each plane, in its own type.
    """

    def __init__(
        self, planes: list[Plane], described: Header, grid: Header, used: Sequence[int]
    ) -> None:
        self._planes = planes
        sources = [planes[index].source for index in used]
        data = [
            one for one, band in zip(planes, described.bands, strict=True) if not band.is_auxiliary
        ]
        self.header = replace(
            described,
            height=grid.height,
            width=grid.width,
            dtype=np.result_type(*(plane.source.dtype for plane in data)),
            georeference=grid.georeference,
            has_mask=len(data) < len(planes) or any(one.source.marks_gaps for one in planes),
            takes_nodata=False,
            block=_costliest_block([source.header for source in sources], grid),
            sequential=any(source.header.sequential for source in sources),
            is_chunked=all(source.header.is_chunked for source in sources),
            files=[file for plane in planes for file in plane.source.header.files],
        )

    def read(self, window: Window, bands: list[int]) -> Decoded:
        return Decoded(*self._read(window, bands, np.ones((window.height, window.width), bool)))

    def read_each(self, window: Window, bands: list[int]) -> Decoded:
        mask = np.ones((len(bands), window.height, window.width), bool)
        return Decoded(*self._read(window, bands, mask))

    def _read(
        self, window: Window, bands: list[int], mask: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        dtype = np.result_type(*(self._planes[index].source.dtype for index in bands))
        pixels = np.empty((len(bands), window.height, window.width), dtype)
        positions = defaultdict(list)
        for position, index in enumerate(bands):
            may_average = not self.header.bands[index].flags
            positions[self._planes[index].source, may_average].append(position)
        for (source, average), own in positions.items():
            indices = [self._planes[bands[position]].band for position in own]
            values, present = read_onto(source, indices, self.header, window, average)
            for position, plane, has in zip(own, values, present, strict=True):
                pixels[position] = plane
                mask[... if mask.ndim == 2 else position] &= has
        return pixels, mask


def resampled(decoder: Decoder, reading: "Reading") -> Decoder:
    """Resample one file to the setting `resolution`."""
    assert reading.resolution
    # Its collar and fill must go before they are averaged into their neighbours.
    stored = as_stored(nodata=reading.nodata, keep_fill=reading.keep_fill, fill=reading.fill)
    source, header = ImageRaster(decoder, stored).pixels, decoder.header
    header = replace(
        header, bands=[header.bands[index] for index in source.bands], transparent=None
    )
    header.notes.append(f"Resampled to pixels of {reading.resolution:g} m (`resolution`).")
    planes = [Plane(source, index) for index in source.bands]
    return Stack(planes, header, at_resolution([header], reading.resolution), range(len(planes)))


def merged_notes(names: Iterable[str], images: Collection[RasterInfo]) -> list[str]:
    """Give each of the images' notes once, with their names unless it holds for all of them."""
    owners = defaultdict(list)
    for name, info in zip(names, images, strict=True):
        for note in info.notes:
            owners[note].append(name)
    return [
        note if len(named) == len(images) else f"{listed(named)}: {note}"
        for note, named in owners.items()
    ]


def grid_of(header: Header) -> tuple:
    return header.width, header.height, *(header.georeference.transform or ())


def at_resolution(headers: list[Header], metres: float) -> Header:
    """Return the grid that has this pixel size, or make one from the finest grid's corner."""
    finest = min(headers, key=pixel_size)
    if not finest.georeference.transform:
        raise InputError("`resolution` needs an image with a geotransform, and this one has none.")
    if matching := [header for header in headers if np.isclose(pixel_size(header), metres)]:
        return matching[0]
    factor = metres / pixel_size(finest)
    a, b, c, d, e, f = finest.georeference.transform
    place = replace(
        finest.georeference, transform=[a * factor, b * factor, c, d * factor, e * factor, f]
    )
    height, width = (int(side / factor + 1e-6) for side in (finest.height, finest.width))
    if not height or not width:
        raise InputError(f"`resolution={metres:g}` is in metres, and is larger than the image.")
    return replace(finest, height=height, width=width, georeference=place)


def _costliest_block(headers: list[Header], target: Header) -> tuple[int, int]:
    """Return the size, in the target's pixels, of the blocks that store most of the values."""
    values: Counter[tuple[int, int]] = Counter()
    for header in headers:
        scale = pixel_size(header) / pixel_size(target)
        height, width = (max(round(side * scale), 1) for side in header.block)
        is_stripped = header.block[1] >= header.width
        values[height, target.width if is_stripped else width] += header.height * header.width
    return values.most_common(1)[0][0]


def open_series(source: Source, rasters: list[ImageRaster], is_step: bool) -> Decoder:
    planes, bands, labels = [], [], _labels(source)
    days = [raster.info.dates[0] for raster in rasters]
    days = days if all(days) and len(set(days)) == len(days) else labels
    for label, day, raster in zip(labels, days, rasters, strict=True):
        info = raster.info
        for position, index in enumerate(raster.pixels.bands):
            planes.append(Plane(raster.pixels, index))
            date = day if info.n_bands > 1 or is_step else ""
            name = f"{day if is_step else label}_{info.band_names[position]}" if date else label
            gain, offset, role = info.gain[position], info.offset[position], info.roles[position]
            coded = raster.header.bands[index].has_codes
            bands.append(
                Band(name, gain=gain, offset=offset, role=role, date=date, has_codes=coded)
            )
    header = Header(1, 1, np.result_type(*(raster.dtype for raster in rasters)), bands)
    header.is_series, header.volume = True, rasters[0].info.volume
    header.notes = [
        f"Stacked as one image, by `stack=all`: {listed([one.name for one in source.members])}.",
        *merged_notes(labels, [raster.info for raster in rasters]),
    ]
    headers = {one.name: raster.header for one, raster in zip(source.members, rasters, strict=True)}
    grid = (
        _united(headers, header.notes)
        if rasters[0].info.georeference.transform
        else rasters[0].header
    )
    del header.notes[:is_step]
    return Stack(planes, header, grid, range(len(planes)))


def lead_first(header: Header) -> tuple[int, float]:
    """Order images by their claim to set a stack's ground: most bands, then least ground."""
    return -len(default_bands(header.bands, [])), header.height * header.width * pixel_size(
        header
    ) ** 2


def _united(headers: dict[str, Header], notes: list[str]) -> Header:
    """Extend the finest grid over the lead and its like. A wider layer, such as a DEM, is cut."""
    lead = min(headers.values(), key=lead_first)

    def extends(one: Header) -> bool:
        shared = min(placing.share_covered(one, lead), placing.share_covered(lead, one))
        is_a_date = len(one.bands) > 1 and lead_first(one)[0] == lead_first(lead)[0]
        return shared >= _LEAST_SHARED and (is_a_date or placing.are_parallel(one, lead))

    alike = {name: one for name, one in headers.items() if one is lead or extends(one)}
    parallel = [name for name, one in alike.items() if placing.are_parallel(one, lead)]
    name = min(parallel, key=lambda one: round(placing.pixel_matrix(alike[one], lead)[0, 0], 6))
    finest = headers[name]
    if others := [one for one in headers if one not in parallel]:
        notes.insert(1, f"Put on the grid and the ground of {name}: {listed(others)}.")
    edges = (placing.outline_on(finest, one).round() for one in alike.values())
    whole = placing.union(placing.window_around(*own) for own in edges)
    place = placing.place_of(whole, finest)
    georeference = replace(finest.georeference, transform=place.georeference.transform)
    return replace(finest, height=whole.height, width=whole.width, georeference=georeference)


def _labels(source: Source) -> list[str]:
    folder = shared_start(member.name for member in source.members).rpartition("/")[0]
    names = [member.name.removeprefix(f"{folder}/") for member in source.members]
    return [re.sub(r"(\.tar)?\.[A-Za-z]\w{1,4}$", "", name) for name in names]
