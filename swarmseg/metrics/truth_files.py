"""Which reference file belongs to which image. Planning calls this, so it looks at names only."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from swarmseg.core.errors import InputError
from swarmseg.io.readers import endings, find_inputs
from swarmseg.io.vector_files import files_of, split_layer

# These are all the settings that listing looks at.
_FILE_BY_FILE: Any = SimpleNamespace(stack=False, change=False, product="none")
_MARK = "_gt"
_VECTORS = {
    *(".csv", ".tsv", ".txt", ".gpkg", ".shp", ".geojson", ".geojsonl", ".json", ".kml", ".kmz"),
    *(".fgb", ".gml", ".gpx", ".gdb", ".tab", ".mif", ".sqlite", ".zip", ".xlsx", ".ods"),
}
_ENDINGS = (endings.IMAGES | endings.RAW | {".zarr"}) - {""}


class Name(NamedTuple):
    """`folder/stem.ending#page`. A scene of band files has no ending."""

    file: str
    folder: str
    stem: str
    ending: str
    page: str

    @classmethod
    def of(cls, name: str) -> "Name":
        file, _, page = name.rpartition("#")
        if "/" in page or _has_ending(name) or not _has_ending(file):
            file, page = name, ""
        folder, base = posixpath.split(file)
        stem, ending = endings.split_ending(base) if _has_ending(base) else (base, "")
        return cls(file, folder, stem.removesuffix(".ome"), ending, page)


def is_reference(name: str) -> bool:
    """Whether a file's name marks it as the reference of another."""
    return Name.of(name).stem.endswith(_MARK)


def is_vector(truth: Path) -> bool:
    """Whether it names points or polygons, which serve for every image."""
    return split_layer(str(truth))[0].suffix.lower() in _VECTORS


def reference_files(truth: Path) -> list[str]:
    """All whose change would change one reference."""
    if is_vector(truth):
        return files_of(str(truth))
    names = Path(f"{truth}.aux.xml")
    return [*find_inputs(truth, _FILE_BY_FILE)[0].files, *[str(names)] * names.exists()]


def find_truth(truth: Path, images: Sequence[str], dataset: Path) -> dict[str, Path | str]:
    """For each image, by its name in the dataset: its reference, or why it has none."""
    if is_vector(truth):
        if not split_layer(str(truth))[0].exists():
            raise InputError(f"The reference {truth} does not exist. Check the setting `truth`.")
        return dict.fromkeys(images, truth.resolve())
    files = {image: Name.of(image)._replace(page="") for image in images}
    truth, root = truth.resolve(), (dataset if dataset.is_dir() else dataset.parent).resolve()
    listed = _list(truth)
    if truth in listed.values():  # one file, not a folder
        itself = "It is the reference itself. Check the setting `truth`."
        return {image: itself if root / files[image].file == truth else truth for image in images}

    image_paths = {root / name.file for name in files.values()}
    namesakes: dict[str, list[Name]] = defaultdict(list)
    for name in set(files.values()):
        namesakes[name.stem].append(name)
    references: dict[str, list[Name]] = defaultdict(list)
    for name, path in listed.items():
        if name.stem.endswith(_MARK) or path not in image_paths:
            references[name.stem.removesuffix(_MARK)].append(name)

    found: dict[Name, Path | str] = {}
    for stem, group in namesakes.items():
        for name, choice in _pair_up(group, references[stem]).items():
            found[name] = choice if isinstance(choice, str) else listed[choice]
    return {image: found[name] for image, name in files.items()}


def _has_ending(name: str) -> bool:
    return endings.split_ending(name)[1] in _ENDINGS


def _list(truth: Path) -> dict[Name, Path]:
    try:
        inputs = find_inputs(truth, _FILE_BY_FILE)
    except InputError:
        fault = "holds no image" if truth.exists() else "does not exist"
        raise InputError(f"The reference {truth} {fault}. Check the setting `truth`.") from None
    return {Name.of(found.name): Path(found.path) for found in inputs if not found.reason}


def _pair_up(images: list[Name], references: list[Name]) -> dict[Name, Name | str]:
    """Of names with one stem: each reference goes to the closest folder that has such an image."""
    folders = {image.folder for image in images}
    owners = {each: _closest(each.folder, folders) for each in references}
    offers = defaultdict(list)
    for reference, closest in owners.items():
        for folder in closest:
            offers[folder].append(reference)
    in_folder = Counter(image.folder for image in images)

    pairs: dict[Name, Name | str] = {}
    for image in images:
        nearest = _closest(image.folder, {each.folder for each in offers[image.folder]})
        choices = [each for each in offers[image.folder] if each.folder in nearest]
        choices = [each for each in choices if each.stem.endswith(_MARK)] or choices
        if in_folder[image.folder] > 1:  # `a.png` beside `a.tif`
            choices = [each for each in choices if each.ending == image.ending] or choices
        if not choices:
            pairs[image] = (
                f"`truth` has no reference `{image.stem}` or `{image.stem}{_MARK}` for it."
            )
        elif len(choices) > 1:
            names = ", ".join(each.file for each in choices)
            pairs[image] = f"Its reference is ambiguous: `truth` has {names}. Keep one of them."
        elif len(owners[choices[0]]) > 1:
            pairs[image] = (
                f"The reference {choices[0].file} is ambiguous: images in several folders have "
                "its name. Give `truth` the same folders as the dataset."
            )
        else:
            pairs[image] = choices[0]
    return pairs


def _closest(folder: str, others: set[str]) -> set[str]:
    """The same folder, or else those that have most of its parts, as `masks/val` has of `val`."""
    if folder in others:
        return {folder}
    parts = set(folder.split("/"))
    shared = {other: len(parts.intersection(other.split("/"))) for other in others}
    most = max(shared.values(), default=0)
    return {other for other in others if shared[other] == most}
