"""Which images are joined: those of one place into a series, and neighbours into a mosaic."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from swarmseg.core.errors import InputError, OutsideAreaError
from swarmseg.core.raster import Raster, Volume
from swarmseg.core.tiles import Window
from swarmseg.io import placing
from swarmseg.io.placing import Placed
from swarmseg.io.readers.decoder import Header
from swarmseg.io.readers.finding.grouping import named_apart, shared_start
from swarmseg.io.readers.finding.listing import Found
from swarmseg.io.readers.grids.stacking import lead_first
from swarmseg.io.readers.source import MOSAIC, SERIES, Source

# Scenes join if their centres are within this many times the sum of their radii. That leaves a
# gap of about one scene; far beyond it, most of a mosaic would be empty.
_REACH = 1.5
# The dates of a Landsat scene are shifted by some kilometres, and its neighbours overlap less.
_LEAST_SHARED = 0.8
_CONTINENT = 0.1  # of the globe's radius
NOT_JOINED = "It is not joined"


Open = Callable[[Source], Raster]


def join_scenes(images: list[Found], open_scene: Open, open_uncut: Open | None) -> list[Found]:
    """Return the mosaics of scenes that lie close together, then the images that are in none.

    With `open_uncut`, a scene that `area` misses joins those that it overlaps, to balance them.
    """
    placed: list[tuple[Source, Placed]] = []
    others, missed, n_unread = [], set(), 0
    for image in images:
        try:
            info = None if image.error else (open_uncut or open_scene)(image.source).info
            if info and open_uncut:
                open_scene(image.source)
        except InputError as error:  # its own survey gives the cause
            if open_uncut and isinstance(error, OutsideAreaError):
                missed.add(image.source.name)
                others.append(image)
            else:
                info = None
        if info and info.georeference.transform:
            placed.append((image.source, info))
        elif image.source.name not in missed:
            reason = "by `mosaic`, as it has no map grid"
            others.append(image._replace(source=_noted(image.source, reason)) if info else image)
            n_unread += info is None
    if not placed and len(others) > 1 and not (n_unread or missed):
        raise InputError("`mosaic` joins images by their map grids, and none of these has one.")
    near = [[placed[i] for i in group] for group in _groups([info for _, info in placed])]
    groups = [needed for group in near if (needed := _needed(group, missed))]
    sources = [
        Source(MOSAIC, group[0].path, MOSAIC, tuple(group)) if group[1:] else group[0]
        for group in groups
    ]
    if sources[1:]:
        reason = "to the other scenes by `mosaic`, as they lie over a scene's width away"
        reason += " or have no CRS" * (not all(info.georeference.crs for _, info in placed))
        sources = [_noted(source, reason) for source in sources]
    return [*map(Found, named_apart(sources)), *others]


def _needed(scenes: list[tuple[Source, Placed]], missed: set[str]) -> list[Source]:
    """Return the scenes in `area`, and those that a chain of overlaps links to them."""
    centres, radii = _spheres([info for _, info in scenes])
    is_free = np.array([source.name in missed for source, _ in scenes])
    group = np.flatnonzero(~is_free).tolist()
    for index in group:  # it grows on the way
        is_near = np.linalg.norm(centres - centres[index], axis=1) <= radii + radii[index]
        for other in np.flatnonzero(is_free & is_near).tolist():
            own, its = scenes[index][1], scenes[other][1]
            window = placing.window_around(*placing.outline_on(own, its))
            if placing.overlap(window, Window(0, 0, own.height, own.width)):
                is_free[other] = False
                group.append(other)
    return [scenes[index][0] for index in sorted(group)]


def _spheres(scenes: Sequence[Placed]) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre and the radius of a sphere around each scene."""
    outlines = np.reshape([_in_space(scene) for scene in scenes], (-1, 4, 4))
    centres = outlines.mean(axis=1)
    return centres, np.linalg.norm(outlines - centres[:, None], axis=2).max(axis=1, initial=0)


def _groups(scenes: list[Placed]) -> list[list[int]]:
    centres, radii = _spheres(scenes)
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
    if not scene.georeference.transform:
        return np.zeros((4, 4))
    x, y, _ = placing.corners(scene)
    crs = scene.georeference.crs
    if not _is_on_the_globe(crs):
        return np.column_stack([x, y, np.zeros(4), np.full(4, 1e15)])
    angles = np.radians(placing.transformer_between(crs, "OGC:CRS84").transform(x, y))
    east, north = np.nan_to_num(angles, posinf=0)
    across = np.cos(north)
    return np.column_stack([across * np.cos(east), across * np.sin(east), np.sin(north), [0] * 4])


def of_one_place(images: list[tuple[Source, Header]]) -> list[list[tuple[Source, Header]]]:
    """Group images by their ground or, without a geotransform, by their size and folder.

    A wide layer, such as a DEM, joins every group that it covers.
    """
    images = sorted(images, key=lambda image: _in_natural_order(image[0].name))
    centres, radii = _spheres([header for _, header in images])
    radii[radii > _CONTINENT] *= 10  # as the corners say little of where so wide an image lies
    groups: dict[int, list[int]] = {}  # by their leads
    for index in sorted(range(len(images)), key=lambda index: lead_first(images[index][1])):
        leads = np.array(list(groups), int)
        distances = np.linalg.norm(centres[leads] - centres[index], axis=1)
        near = leads[distances <= radii[leads] + radii[index]].tolist()
        alike = [lead for lead in near if not _why_apart(images[lead], images[index])]
        for lead in alike or [index]:
            groups.setdefault(lead, []).append(index)
    return [[images[index] for index in group] for group in sorted(map(sorted, groups.values()))]


def stack_images(images: list[tuple[Source, Header]], title: str) -> list[Source]:
    """Stack the images of each place. Where there are several places, a note says why."""
    groups, stacked = of_one_place(images), []
    leads = [min(group, key=lambda image: lead_first(image[1])) for group in groups]
    for index, group in enumerate(groups):
        members = [source for source, _ in group]
        source = _series_source(members, title, len(groups) == 1) if group[1:] else members[0]
        if reason := groups[1:] and _why_apart(leads[index], other := leads[index - 1]):
            source = _noted(source, f"to {other[0].name} by `stack=all`, as {reason}")
        stacked.append(source)
    return list(named_apart(stacked))


def _noted(source: Source, words: str) -> Source:
    return replace(source, notes=[*source.notes, f"{NOT_JOINED} {words}."])


def _series_source(members: list[Source], title: str, is_alone: bool) -> Source:
    start = shared_start(member.name for member in members)
    name = posixpath.dirname(start) if is_alone else re.sub(r"[_. /-]+[^_. /-]*$", "", start)
    return Source(name or title, posixpath.dirname(members[0].path), SERIES, tuple(members))


def _why_apart(first: tuple[Source, Header], second: tuple[Source, Header]) -> str:
    """Say why two images cannot be stacked. The text is empty if they can."""
    (source, header), (other_source, other) = first, second
    ours, theirs = header.georeference, other.georeference
    if bool(ours.transform) != bool(theirs.transform):
        return "only one of them has a map grid"
    if ours.transform:
        if (
            not (_is_on_the_globe(ours.crs) and _is_on_the_globe(theirs.crs))
            and ours.crs != theirs.crs
        ):
            return "one of them has no CRS that places it on the globe"
        shared = max(placing.share_covered(header, other), placing.share_covered(other, header))
        is_apart = shared < _LEAST_SHARED
        return f"neither covers {100 * _LEAST_SHARED:.0f} % of the other's ground" * is_apart
    if posixpath.dirname(source.name) != posixpath.dirname(other_source.name):
        return "they have no map grid, and are in different folders"
    is_alike = ours.gcps == theirs.gcps and _lie_alike(header.volume, other.volume)
    is_alike &= placing.covers_same_ground(header, other)
    return "" if is_alike else "they have no map grid, and differ in size or position"


def _is_on_the_globe(crs: str | None) -> bool:
    return bool(crs and not crs.startswith(("LOCAL_CS", "ENGCRS")))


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
