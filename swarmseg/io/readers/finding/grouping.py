"""Telling from names which files are the bands of one scene, and which only come with them."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from swarmseg.io import products
from swarmseg.io.readers import endings
from swarmseg.io.readers.bands.band_names import PRODUCT_WORDS, Layer, natural_order, parse_layer
from swarmseg.io.readers.source import Input, Source

Named = TypeVar("Named", Input, Source)
SIDE_FILE = "It is a preview or another side file of a scene. Give it as the dataset to map it."
_RESOLUTION_FOLDER = re.compile(r"(^|/)R[126]0m$")
_FOLDERS_THAT_MAY_NAME_A_PRODUCT = 5
_SENTINEL_2_TILE = re.compile(r"(?:.*/)?([^/]*)\d\d[A-Z]{3}_(\d{8}(?:T\d{6})?)")


def gather_scenes(inputs: list[Input], product_setting: str) -> list[Input]:
    """Put each scene in place of its band files. Its side files stay, marked with a reason."""
    folders = defaultdict(list)
    for item in (item for item in inputs if not item.reason):
        folders[_RESOLUTION_FOLDER.sub("", posixpath.dirname(item.name))].append(item)
    side_files: dict[str, str] = {}
    gathered = [
        item
        for folder, items in folders.items()
        for item in _scenes_in(folder, items, product_setting, side_files)
    ]
    if side_files:
        gathered = [item for item in gathered if _product_beside(item.name, side_files) is None]
    kept = {file.path for item in gathered for file in (item, *item.members)}
    others = (item for item in inputs if item.path not in kept)
    return gathered + [replace(item, reason=item.reason or SIDE_FILE) for item in others]


def with_acquisitions(inputs: list[Input]) -> list[Input]:
    """Tell loose Sentinel-2 tiles of one date of each other, as values decide for them all."""
    keys, files = {}, defaultdict(list)
    for item in inputs:
        for path in (one.path for one in item.members or [item]):
            tile, layer = _SENTINEL_2_TILE.match(path), layer_of_file(path)
            is_loose = path.lower().endswith((".tif", ".tiff")) and "/IMG_DATA/" not in path
            if tile and is_loose and (not layer or re.fullmatch("B0?[2348]", layer.name)):
                keys[item.name] = *tile.groups(), bool(layer)
                files[keys[item.name]].append(path)
    counts = Counter(keys.values())
    shared = {name: sorted(files[key]) for name, key in keys.items() if counts[key] > 1}
    return [
        replace(item, acquisition=shared[item.name], files=item.files + shared[item.name])
        if item.name in shared
        else item
        for item in inputs
    ]


def layer_of_file(name: str, product_setting: str = "auto") -> Layer | None:
    stem, ending = endings.split_ending(posixpath.basename(name))
    layer = _by_product(stem) or parse_layer(stem)
    if layer and layer.is_band:
        is_plain = product_setting == "none" and layer.name.lower() in PRODUCT_WORDS
        return layer if ending in endings.RASTERS and not is_plain else None
    return layer


def clues_of(path: str, layers: Iterable[str], product_id: str = "") -> products.Clues:
    """Above a product's own folders, a name may be about anything."""
    near = path.partition("?")[0] if "://" in path else path
    depth = _FOLDERS_THAT_MAY_NAME_A_PRODUCT if "/IMG_DATA/" in near else 1
    near = "/".join(near.split("/")[-1 - depth :])
    return products.Clues(near, [layer.upper() for layer in layers], product_id)


def product_in_one_file(path: str, setting: str) -> tuple[products.Product, str] | None:
    """The product whose file of all bands this is by its name, and how its other files begin."""
    stem, ending = endings.split_ending(posixpath.basename(path))
    if setting == "none" or ending not in endings.RASTERS:
        return None
    ids = ((product, product.id_of_file(stem)) for product in products.all_products())
    return next((found for found in ids if found[1]), None)


def shared_start(names: Iterable[str]) -> str:
    return posixpath.commonprefix(list(names))


def named_apart(inputs: Iterable[Named]) -> Iterator[Named]:
    """A scene's name is made up, so it may be that of another input, which keeps it."""
    taken = set()
    for item in sorted(inputs, key=lambda item: (bool(item.members), item.path)):
        name, count = item.name, 1
        while name in taken:
            count += 1
            name = f"{item.name} ({count})"
        taken.add(name)
        yield item if count == 1 else replace(item, name=name)


def _by_product(stem: str) -> Layer | None:
    found = (product.band_of_file(stem) for product in products.all_products())
    return next((Layer(*band, is_band=True) for band in found if band), None)


def _scenes_in(
    folder: str, inputs: list[Input], setting: str, side_files: dict[str, str]
) -> list[Input]:
    """Adds to `side_files` the pattern for each product's folder that it finds."""
    if not any(endings.split_ending(item.name)[1] in endings.RASTERS for item in inputs):
        return inputs
    groups: dict[str, list[tuple[Input, Layer]]] = defaultdict(list)
    for item in sorted(inputs, key=lambda item: item.name):
        if layer := layer_of_file(item.name, setting):
            groups[layer.scene].append((item, layer))
    scenes = {scene: group for scene, group in groups.items() if _is_scene(group, setting)}
    singles = {item.name: item for item in inputs}
    for item, _ in (member for group in scenes.values() for member in group):
        del singles[item.name]
    for name in list(singles):
        if name in singles and (whole := product_in_one_file(name, setting)):
            _drop_extras(singles[name], *whole, singles)
    gathered, root = {}, folder
    for scene, group in scenes.items():
        members = [item for item, _ in group]
        files = [file for member in members for file in member.files]
        item = Input("", posixpath.dirname(members[0].path), files, members)
        clues = clues_of(members[0].path, (layer.level + layer.name for _, layer in group))
        if product := products.recognise(clues, "auto" if setting == "none" else setting):
            start = shared_start(posixpath.basename(one.name) for one in members)
            _drop_extras(item, product, re.sub(r"(?i)(sr_)?[a-z0-9]*$", "", start), singles)
            if product.side_files and not product.band_folder:
                side_files[folder] = product.side_files
        for known in products.all_products():
            inside = known.band_folder and re.search(f"(^|/){known.band_folder}$", folder)
            if inside and known.could_have(clues):
                root = folder[: inside.start()]
                side_files[root] = known.side_files
        gathered[scene] = item
    if len(gathered) == 1 and all(map(endings.is_archive_name, singles)):
        return [*singles.values(), *(replace(item, name=root) for item in gathered.values())]
    return [
        *singles.values(),
        *(
            replace(one, name=posixpath.join(folder, key or "bands"))
            for key, one in gathered.items()
        ),
    ]


def _is_scene(group: list[tuple[Input, Layer]], setting: str) -> bool:
    bands = {natural_order(layer.name): item for item, layer in group if layer.is_band}
    stems = (endings.split_ending(posixpath.basename(item.name))[0] for item in bands.values())
    has_quality = setting != "none" and any(products.flags_of(layer.name) for _, layer in group)
    return len(bands) > 1 or bool(bands and has_quality) or any(map(_by_product, stems))


def _drop_extras(
    item: Input, product: products.Product, start: str, singles: dict[str, Input]
) -> None:
    """Take out of `singles` the previews and other layers whose names begin as the product's do."""
    is_named = re.search(product.named, start)
    for name in list(singles):
        stem, ending = endings.split_ending(posixpath.basename(name))
        if f"{stem}{start[-1:]}".startswith(start) and name != item.name:
            is_picture = ending in endings.IMAGES - endings.RASTERS - {".mat", ".npy"}
            rest = stem[len(start) :].strip("_. -")
            if (is_picture and is_named) or (rest and re.fullmatch(product.extras, rest, re.I)):
                del singles[name]


def _product_beside(name: str, side_files: dict[str, str]) -> str | None:
    """The folder of the product whose side file this is."""
    parts = name.split("/")
    splits = (("/".join(parts[:depth]), "/".join(parts[depth:])) for depth in range(len(parts)))
    inside = ((root, rest) for root, rest in splits if root in side_files)
    return next((root for root, rest in inside if re.fullmatch(side_files[root], rest)), None)
