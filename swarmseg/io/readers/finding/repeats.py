"""Inputs whose pixels another input holds too: a VRT's sources, and an unpacked archive."""

import os
import posixpath
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from swarmseg.core.errors import listed
from swarmseg.io.readers import archives, endings
from swarmseg.io.readers.finding.grouping import gather_scenes, layer_of_file
from swarmseg.io.readers.source import Input

_BYTES_AT_A_TIME = 2**20


def without_repeats(inputs: list[Input]) -> list[Input]:
    listed_only = [item for item in inputs if item.reason]
    return listed_only + _without_sources(_without_unpacked([x for x in inputs if not x.reason]))


def _pixel_files(item: Input) -> list[str]:
    bands = (one for one in item.members if (layer := layer_of_file(one.name)) and layer.is_band)
    return [band.path for band in bands] or [item.path]


def _noted(item: Input, note: str) -> Input:
    return replace(item, notes=[*item.notes, f"{note} `stack=false` maps every file."])


def _without_sources(inputs: list[Input]) -> list[Input]:
    virtual = [item for item in inputs if item.path.lower().endswith(".vrt")]
    if not virtual:
        return inputs
    from swarmseg.io.readers.finding.vrt_sources import named_files

    real = os.path.realpath
    sources = {real(item.path): {*map(real, named_files(item.path))} for item in virtual}
    named = set().union(*sources.values())
    files = {item.name: {*map(real, _pixel_files(item))} for item in inputs}
    kept = {item.name: item for item in inputs}
    for item in (item for item in virtual if real(item.path) not in named):
        covered, waiting = set[str](), sources[real(item.path)]
        while waiting := waiting - covered:
            covered |= waiting
            waiting = {file for source in waiting for file in sources.get(source, ())}
        if repeats := {name for name in files if files[name] <= covered}:
            kept = {name: one for name, one in kept.items() if name not in repeats}
            kept[item.name] = _noted(
                item, f"Its sources are not mapped again: {listed(sorted(repeats))}."
            )
    return list(kept.values())


def _without_unpacked(inputs: list[Input]) -> list[Input]:
    packed = [item for item in inputs if endings.is_archive_name(item.path) and not item.members]
    if len(packed) in (0, len(inputs)):
        return inputs
    places = defaultdict(list)
    for item in inputs:
        for file in item.members or [item]:
            places[posixpath.basename(file.path)].append((file.path, item.name))
    kept = {item.name: item for item in inputs}
    for archive in packed:
        with suppress(Exception):  # its survey gives the cause
            for name in _unpacked_as(archive, places):
                kept[archive.name] = replace(archive, reason="Its images also lie unpacked.")
                kept[name] = _noted(
                    kept[name], f"{archive.name} holds the same, and is passed over."
                )
    return list(kept.values())


def _unpacked_as(archive: Input, places: dict[str, list[tuple[str, str]]]) -> set[str]:
    """The inputs that hold all of the archive's images between them, or none."""
    holders, inside = {}, []
    for member in archives.members_of(archive.path):
        if endings.is_archive_name(member.name) or member.name.lower().endswith(endings.BY_CONTENT):
            return set()  # it may hold more
        if not archives.is_image(member.name):
            continue
        inside.append(Input(member.name, member.name, []))
        for path, name in places.get(posixpath.basename(member.name), []):
            if member.name not in holders and _is_copy(member, path):
                holders[member.name] = name
        is_band = (layer := layer_of_file(member.name)) and layer.is_band
        if is_band and member.name not in holders and archives.is_gzipped(archive.path):
            return set()  # without inflating the rest
    images = (item for item in gather_scenes(inside, "auto") if not item.reason)
    needed = [file for item in images for file in _pixel_files(item)]
    return {holders[file] for file in needed} if holders.keys() >= {*needed} else set()


def _is_copy(member: archives.Member, path: str) -> bool:
    """Where a date in the name tells scenes apart, the first bytes are enough."""
    if Path(path).stat().st_size != member.size or not (packed := member.open()):
        return False
    is_dated = re.search(r"\d{7}", member.name) and path.endswith(f"/{member.name}")
    with Path(path).open("rb") as file:
        while chunk := file.read(_BYTES_AT_A_TIME):
            if chunk != packed.read(_BYTES_AT_A_TIME):
                return False
            if is_dated:
                break
    return True
