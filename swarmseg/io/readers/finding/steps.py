"""`change=true`: the images of each place in the order of their dates, as pairs."""

import posixpath
import re
from itertools import pairwise

from swarmseg.core.errors import listed
from swarmseg.io import placing
from swarmseg.io.readers.decoder import Header
from swarmseg.io.readers.finding.grouping import named_apart
from swarmseg.io.readers.finding.joining import of_one_place
from swarmseg.io.readers.finding.listing import Found
from swarmseg.io.readers.source import SERIES, Source

Dated = tuple[Source, Header]

_LONG_NAME = 30  # a step between such names, as products have, is named by its days
# What orders names, best first. A year may be followed by its month and day.
_MOMENTS = (
    r"(?<![\dn])((?:19|20)\d\d)(?:[-_.]?(0[1-9]|1[0-2])(?:[-_.]?([0-3]\d))?)?(?!\d)",
    r"(?<![a-z])(?:before|pre|(after|post))(?:fire|flood|event)?(?![a-z])",
    r"(?<![a-z])(?:t|time|date)[-_]?(\d\d?)(?![a-z\d])",
)


def steps_of(images: list[Dated]) -> list[Found]:
    """Return a pair for each step from one date to the next, and why any image is in none."""
    found: list[Found] = []
    for group in [images] if len(images) == 2 else of_one_place(images):
        if len(group) == 1:  # it may hold both dates, which is checked when it is opened
            found.append(Found(group[0][0]))
        elif not (moments := _moments(group)):
            names = listed([source.name for source, _ in group])
            cause = (
                f"`change=true` cannot tell the order of {names}. Give each name its own date, "
                "as in `2021-06-30.tif`, or call them `before` and `after`."
            )
            found.append(Found(group[0][0], cause))
        else:
            order = sorted(moments, key=moments.__getitem__)
            found += [step(group[first], group[second]) for first, second in pairwise(order)]
            undated = (source for index, (source, _) in enumerate(group) if index not in moments)
            found += [Found(one, "It has no date, so it is part of no change.") for one in undated]
    paired = named_apart(one.source for one in found if not one.error)
    return [*map(Found, paired), *(one for one in found if one.error)]


def step(before: Dated, after: Dated) -> Found:
    (first, ours), (second, theirs) = before, after
    names = [posixpath.splitext(one.name)[0].replace("/", "_") for one in (first, second)]
    days = [header.bands[0].date for header in (ours, theirs)]
    if max(map(len, names)) > _LONG_NAME:
        names = days if all(days) else [name[-2 * _LONG_NAME :] for name in names]
    name = "_to_".join(names)
    source = Source(name, posixpath.dirname(first.path), SERIES, (first, second))
    if not (ours.georeference.transform and theirs.georeference.transform):
        is_alike = ours.georeference == theirs.georeference
        is_alike = is_alike and placing.covers_same_ground(ours, theirs)
        cause = "must both have a map grid, or both have none and be of one size" * (not is_alike)
    else:
        shared = placing.share_covered(ours, theirs) + placing.share_covered(theirs, ours)
        cause = "do not overlap, so they show no change" * (not shared)
    return Found(source, f"The dates {first.name} and {second.name} {cause}." if cause else None)


def _moments(images: list[Dated]) -> dict[int, tuple]:
    """Return what sorts the images that have a date, by their indices. It may be empty."""
    texts = [f"{header.bands[0].date} {source.name}".lower() for source, header in images]
    for pattern in _MOMENTS:
        # A name's last folder or its file may carry the date, below a folder that has another.
        found = {index: re.findall(pattern, text) for index, text in enumerate(texts)}
        moments = {
            index: tuple(_padded(each) for each in own) for index, own in found.items() if own
        }
        if len(set(moments.values())) == len(moments) > 1:
            return moments
    return {}


def _padded(moment: str | tuple[str, ...]) -> str:
    return "".join(moment).zfill(2)
