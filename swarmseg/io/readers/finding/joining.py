"""Which images are joined: those of one place into a series, and neighbours into a mosaic."""

import posixpath
import re
from collections.abc import Callable

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Raster, Volume
from swarmseg.io import placing
from swarmseg.io.placing import Placed
from swarmseg.io.readers.decoder import Header
from swarmseg.io.readers.finding.grouping import named_apart, shared_start
from swarmseg.io.readers.finding.listing import Found
from swarmseg.io.readers.source import MOSAIC, SERIES, Source

# Scenes join if their centres are within this many times the sum of their radii. That leaves a
# gap of about one scene; far beyond it, most of a mosaic would be empty.
_REACH = 1.5
# The dates of a Landsat scene are shifted by some kilometres, and its neighbours overlap less.
_LEAST_SHARED = 0.8


def join_scenes(images: list[Found], open_scene: Callable[[Source], Raster]) -> list[Found]:
    """Return the mosaics of scenes that lie close together, then the images that are in none."""
    placed: list[tuple[Source, Placed]] = []
    others, n_unread = [], 0
    for image in images:
        try:
            info = None if image.error else open_scene(image.source).info
        except InputError:  # its own survey gives the cause
            info = None
        if info and info.georeference.transform:
            placed.append((image.source, info))
        else:
            others.append(image)
            n_unread += info is None
    if not placed and len(others) > 1 and not n_unread:
        raise InputError("`mosaic` joins images by their map grids, and none of these has one.")
    groups = [[placed[i][0] for i in group] for group in _groups([info for _, info in placed])]
    sources = [
        Source(MOSAIC, group[0].path, MOSAIC, tuple(group)) if group[1:] else group[0]
        for group in groups
    ]
    return [*map(Found, named_apart(sources)), *others]


def _groups(scenes: list[Placed]) -> list[list[int]]:
    outlines = np.reshape([_in_space(scene) for scene in scenes], (-1, 4, 4))
    centres = outlines.mean(axis=1)
    radii = np.linalg.norm(outlines - centres[:, None], axis=2).max(axis=1, initial=0)
    is_free, groups = np.ones(len(scenes), bool), []
    while is_free.any():
        group = [int(is_free.argmax())]
        is_free[group] = False
        for index in group:  # it grows on the way
            distances = np.linalg.norm(centres - centres[index], axis=1)
            near = np.flatnonzero(is_free & (distances <= _REACH * (radii + radii[index])))
            is_free[near] = False
            group += near.tolist()
        groups.append(sorted(group))
    return groups


def _in_space(scene: Placed) -> np.ndarray:
    """(4, 4): corners on the unit sphere, where the date line and the poles are ordinary.

    A grid that is not on the globe stays flat, and the last coordinate keeps it from all that are.
    """
    x, y, _ = placing.corners(scene)
    crs = scene.georeference.crs
    if not crs or crs.startswith(("LOCAL_CS", "ENGCRS")):
        return np.column_stack([x, y, np.zeros(4), np.full(4, 1e15)])
    angles = np.radians(placing.transformer_between(crs, "OGC:CRS84").transform(x, y))
    east, north = np.nan_to_num(angles, posinf=0)
    across = np.cos(north)
    return np.column_stack([across * np.cos(east), across * np.sin(east), np.sin(north), [0] * 4])


def of_one_place(images: list[tuple[Source, Header]]) -> list[list[Source]]:
    """Group images by their ground or, without a geotransform, by their size and folder."""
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


def series_source(members: list[Source], title: str, is_alone: bool) -> Source:
    start = shared_start(member.name for member in members)
    name = posixpath.dirname(start) if is_alone else re.sub(r"[_. /-]+[^_. /-]*$", "", start)
    return Source(name or title, posixpath.dirname(members[0].path), SERIES, tuple(members))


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
    """Sort by the date in a name first, as a satellite's name may come before it."""
    day = re.search(r"(?<!\d)((?:19|20)\d\d)-?([01]\d)-?([0-3]\d)(?!\d)", name)
    parts = re.split(r"(\d+)", name)
    return [
        "".join(day.groups()) if day else "",
        *(int(p) if i % 2 else p for i, p in enumerate(parts)),
    ]


def _lie_alike(first: Volume | None, second: Volume | None) -> bool:
    """Whether two volumes' voxels coincide, or neither image is a volume."""
    if not (first and second):
        return first is second
    return first.depth == second.depth and np.allclose(
        first.affine or 0, second.affine or 0, atol=1e-3
    )
