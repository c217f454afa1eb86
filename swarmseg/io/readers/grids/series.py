"""Whole images of one place, such as its dates, as the bands of one image."""

import posixpath
import re
from dataclasses import replace

import numpy as np

from swarmseg.core.errors import listed
from swarmseg.core.raster import Volume
from swarmseg.io import placing
from swarmseg.io.readers.decoder import Band, Decoder, Header
from swarmseg.io.readers.finding.grouping import shared_start
from swarmseg.io.readers.grids import stacking
from swarmseg.io.readers.pixels.image import ImageRaster
from swarmseg.io.readers.source import SERIES, Source

# The dates of a Landsat scene are shifted by some kilometres, and its neighbours overlap less.
_LEAST_SHARED = 0.8


def of_one_place(images: list[tuple[Source, Header]]) -> list[list[Source]]:
    """Images without a geotransform must have one size, and lie in one folder."""
    groups: list[list[tuple[Source, Header]]] = []
    middles = np.empty((len(images), 3))  # of each group: x, y and how far off an image may be
    for image in sorted(images, key=lambda image: _in_natural_order(image[0].name)):
        middle, known = _middle(image[1]), middles[: len(groups)]
        near = np.flatnonzero(np.hypot(*(known[:, :2] - middle[:2]).T) <= known[:, 2])
        if alike := [groups[i] for i in near if _are_of_one_place(image, groups[i][0])]:
            alike[0].append(image)
        else:
            middles[len(groups)] = middle
            groups.append([image])
    return [[source for source, _ in group] for group in groups]


def as_source(members: list[Source], title: str, is_alone: bool) -> Source:
    start = shared_start(member.name for member in members)
    name = posixpath.dirname(start) if is_alone else re.sub(r"[_. /-]+[^_. /-]*$", "", start)
    return Source(name or title, posixpath.dirname(members[0].path), SERIES, tuple(members))


def open_series(source: Source, rasters: list[ImageRaster]) -> Decoder:
    planes, bands, labels = [], [], _labels(source)
    for label, raster in zip(labels, rasters, strict=True):
        info = raster.info
        for position, index in enumerate(raster.pixels.bands):
            planes.append(stacking.Plane(raster.pixels, index))
            date = label if info.n_bands > 1 else ""
            name = f"{date}_{info.band_names[position]}" if date else label
            gain, offset, role = info.gain[position], info.offset[position], info.roles[position]
            bands.append(Band(name, gain=gain, offset=offset, role=role, date=date))
    header = Header(1, 1, np.result_type(*(raster.dtype for raster in rasters)), bands)
    header.is_series, header.volume = True, rasters[0].info.volume
    header.notes = [
        f"Stacked as one image, by `stack=all`: {listed([one.name for one in source.members])}.",
        *stacking.merged_notes(labels, [raster.info for raster in rasters]),
    ]
    grid = _united([raster.header for raster in rasters])
    return stacking.Stack(planes, header, grid, range(len(planes)))


def _united(headers: list[Header]) -> Header:
    """Extend the finest one's grid over them all."""
    if not headers[0].georeference.transform:
        return headers[0]
    finest = min(headers, key=lambda one: round(placing.pixel_matrix(one, headers[0])[0, 0], 6))
    edges = (placing.bounds_on(finest, header).round().T for header in headers)
    whole = placing.union(placing.window_around(*own) for own in edges)
    place = placing.place_of(whole, finest)
    georeference = replace(finest.georeference, transform=place.georeference.transform)
    return replace(finest, height=whole.height, width=whole.width, georeference=georeference)


def _middle(header: Header) -> tuple[float, float, float]:
    a, b, c, d, e, f = header.georeference.transform or [1, 0, 0, 0, 1, 0]
    x, y = (a * header.width + b * header.height) / 2, (d * header.width + e * header.height) / 2
    return c + x, f + y, float(np.hypot(x, y)) / 2


def _are_of_one_place(first: tuple[Source, Header], second: tuple[Source, Header]) -> bool:
    if first[1].georeference.transform:
        return placing.shared_ground(first[1], second[1]) >= _LEAST_SHARED
    is_beside = posixpath.dirname(first[0].name) == posixpath.dirname(second[0].name)
    have_same_points = first[1].georeference.gcps == second[1].georeference.gcps
    is_beside &= _lie_alike(first[1].volume, second[1].volume)
    return is_beside and have_same_points and placing.covers_same_ground(first[1], second[1])


def _in_natural_order(name: str) -> list:
    """By the date in the name if it has one, as a satellite's name may come before that."""
    day = re.search(r"(?<!\d)((?:19|20)\d\d)-?([01]\d)-?([0-3]\d)(?!\d)", name)
    parts = re.split(r"(\d+)", name)
    return [
        "".join(day.groups()) if day else "",
        *(int(p) if i % 2 else p for i, p in enumerate(parts)),
    ]


def _labels(source: Source) -> list[str]:
    folder = shared_start(member.name for member in source.members).rpartition("/")[0]
    names = [member.name.removeprefix(f"{folder}/") for member in source.members]
    return [re.sub(r"(\.tar)?\.[A-Za-z]\w{1,4}$", "", name) for name in names]


def _lie_alike(first: Volume | None, second: Volume | None) -> bool:
    """Whether two volumes' voxels coincide, or neither image is a volume."""
    if not (first and second):
        return first is second
    return first.depth == second.depth and np.allclose(
        first.affine or 0, second.affine or 0, atol=1e-3
    )
