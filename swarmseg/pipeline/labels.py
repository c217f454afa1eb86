"""The files that `points` names, and the pixels of each image that they label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from swarmseg.core.errors import InputError, listed
from swarmseg.core.limits import MAX_CLASS_NUMBER, MAX_TAUGHT_CLASSES
from swarmseg.core.raster import RasterInfo
from swarmseg.core.sampling import hashed
from swarmseg.io.field_data import PixelShapes, index_classes, optional_column, read_entries, subset
from swarmseg.io.placing import transformer_between
from swarmseg.io.tables import whole_number
from swarmseg.io.vectors import OffImageError, Shapes
from swarmseg.maps.sites import Sites, is_on_earth, places_of, to_map
from swarmseg.metrics.truth_files import is_vector

Images = Mapping[str, RasterInfo]  # by name

_MOST_PIXELS, _FEWEST_OF_A_CLASS = 12_000, 100  # that train a model
_NEIGHBOURHOOD = 64  # pixels; in a small image, an eighth of its longer side
# An entry for each labelled pixel. `label` is its point or polygon, and `group` is that polygon or
# the point's neighbourhood. `class` is an index of a name, or -1 for "cannot tell".
_MARK = np.dtype(
    [(key, int) for key in ("image", "class", "label", "group")]
    + [("pixel", int, 2), ("is_point", bool)]
)


class NoLabelError(InputError):
    """The labels are sound, but none of them lies on these images."""


class LabelFile(NamedTuple):
    path: str
    shapes: Shapes
    cells: list[str]  # each shape's class, as it is written


@dataclass(frozen=True)
class Lessons:
    names: list[str]  # of all the files' classes
    numbers: list[int]  # their pixel values, rising
    images: Images
    marks: np.ndarray  # of `_MARK`; `image` is an index of `images`
    notes: list[str]
    named_by: Shapes  # all that trains the map, and so may not grade it

    def on(self, image: str) -> np.ndarray:
        return self.marks[self.marks["image"] == list(self.images).index(image)]


def read_labels(paths: Sequence[str | Path], class_field: str, images: Images) -> list[LabelFile]:
    files = []
    for path in map(Path, paths):
        if is_vector(path) or not path.exists():
            shapes = read_entries(path)
            files.append(LabelFile(str(path), shapes, shapes.column(class_field, "class_field")))
        else:
            shapes = _read_painted(path, images)
            files.append(LabelFile(str(path), shapes, shapes.attributes["class"]))
    return files


def place_labels(paths: Sequence[str | Path], class_field: str, images: Images) -> Lessons:
    """Find the labels on the images, settle their overlaps, and thin the most numerous classes."""
    files = read_labels(paths, class_field, images)
    title = listed([each.shapes.name for each in files])
    names, numbers, classes, notes = _number_classes(files, title, class_field)
    found, polygons, missed, first = [np.zeros(0, _MARK)], [], None, 0
    for file in files:
        for index, (info, chosen) in enumerate(entries_by_image(file.shapes, images)):
            try:
                sites = Sites(subset(file.shapes, chosen), classes[first + chosen], info)
            except OffImageError as error:
                missed = missed or error
                continue
            found.append(_marks(sites, index, first + chosen, classes))
            polygons += [(index, each) for each in sites.polygons[sites.polygon_classes >= 0]]
        first += len(file.cells)
    marks = np.concatenate(found)
    if not (marks["class"] >= 0).any():
        raise NoLabelError(
            str(missed or f"No entry of {title} that has a class lies on the image.")
        )
    if n_off := np.count_nonzero(classes >= 0) - len(
        np.unique(marks["label"][marks["class"] >= 0])
    ):
        notes.append(
            f"{n_off:,} of the {len(classes):,} entries of {title} have no place on the map."
        )
    marks = _thinned(_settled(marks, names, images, notes), len(names))
    if not (marks["class"] >= 0).any():
        raise InputError(notes[-1])
    return Lessons(names, numbers, images, marks, notes, _named_by(marks, polygons, images))


def entries_by_image(shapes: Shapes, images: Images) -> list[tuple[RasterInfo, np.ndarray]]:
    """Return each image with the indices of the shapes that may lie on it.

    A column `image` keeps a shape to the image of that name.
    """
    cells = np.array(optional_column(shapes, "image"), object)
    owners = {cell: _image_called(cell, images) for cell in set(cells)}
    is_for_any = cells == ""
    if all(x is None for x in owners.values()) and (shapes.crs or "" in images):
        is_for_any[:] = True  # coordinates hold in any image, and an array has no name
    if isinstance(shapes, PixelShapes) and is_for_any.any() and max(len(images), len(owners)) > 1:
        raise InputError(
            f"{shapes.name} has rows and columns, so it must say which image they are in. Add a "
            f"column `image`, with names such as {next(iter(images)) or 'the file has'}."
        )
    is_table = isinstance(shapes, PixelShapes) and not shapely.area(shapes.geometries).any()
    has_volume = any(info.depth > 1 for info in images.values())
    if is_table and has_volume and not any(optional_column(shapes, "slice")):
        raise InputError(f"The image is a volume, so {shapes.name} needs a column `slice`.")
    of_entry = np.array([owners[cell] for cell in cells], object)
    return [(info, np.flatnonzero(is_for_any | (of_entry == x))) for x, info in images.items()]


def describe_places(marks: np.ndarray, images: Images) -> list[str]:
    """Say where marks lie, for a message."""
    described = np.empty(len(marks), object)
    for index, (name, info) in enumerate(images.items()):
        own, whose = marks["image"] == index, f" of {name}" * (len(images) > 1)
        described[own] = [
            ", ".join(f"{key} {round(x, 5)}" for key, x in place.items() if x is not None) + whose
            for place in places_of(marks["pixel"][own], info)
        ]
    return described.tolist()


def _read_painted(path: Path, images: Images) -> Shapes:
    from swarmseg.io import readers
    from swarmseg.io.painted import trace_patches
    from swarmseg.metrics.reference import category_names

    alike = [name for name in images if path.name.startswith(Path(name).name.partition(".")[0])]
    image = max(alike or images, key=len)
    info = images[image]
    raster = readers.open_labels(path, "", info if info.volume else None)
    if not (on_earth := is_on_earth(raster.info) and is_on_earth(info)):
        if len(images) > 1 and not alike:
            raise InputError(
                f"Begin the name of {path.name} with that of the image that it labels."
            )
        if raster.grid.whole != (0, 0, info.height, info.width):
            raise InputError(
                f"{path.name} has {raster.info.width} x {raster.info.height} pixels, and the image "
                f"{info.width} x {info.height}. Without a CRS, labels need the image's size."
            )
    shapes = trace_patches(raster, path.name, category_names(path), on_earth)
    if isinstance(shapes, PixelShapes):
        shapes.attributes["image"] = [image] * len(shapes.geometries)
    return shapes


def _number_classes(
    files: list[LabelFile], title: str, class_field: str
) -> tuple[list[str], list[int], np.ndarray, list[str]]:
    """Return the names, their pixel values, each entry's index among them, and any note."""
    cells = [cell for file in files for cell in file.cells]
    names, classes = index_classes(cells)
    if not names:
        raise InputError(f"Nothing in {title} has a class. Fill in `{class_field}`, or paint one.")
    if len(names) > MAX_TAUGHT_CLASSES:
        raise InputError(
            f"{title} has {len(names):,} different classes, and a map can take "
            f"{MAX_TAUGHT_CLASSES}. Is `class_field` the right attribute?"
        )
    painted = [file.shapes.attributes for file in files if not is_vector(Path(file.path))]
    values = {
        x: value for own in painted for x, value in zip(own["class"], own["value"], strict=True)
    }
    numbers = np.array([whole_number(values.get(name, name)) or 0 for name in names])
    if np.diff([0, *sorted(numbers), MAX_CLASS_NUMBER + 1]).min() > 0:
        order = numbers.argsort()
        classes = np.append(order.argsort(), -1)[classes]
        return [names[index] for index in order], numbers[order].tolist(), classes, []
    note = (
        f"Pixel values count from 1, as not all classes are numbers from 1 to {MAX_CLASS_NUMBER}."
    )
    return names, list(range(1, len(names) + 1)), classes, [note] * bool(numbers.any())


def _image_called(cell: str, images: Images) -> str | None:
    """A map's name has the folders inside its dataset, and so depends on how that was given."""
    if cell in images:
        return cell
    alike = [name for name in images if Path(name).name == Path(cell).name]
    return alike[0] if len(alike) == 1 and "/" not in min(cell, alike[0], key=len) else None


def _marks(sites: Sites, image: int, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """`labels` has the number of each of the sites' shapes among all entries."""
    pixels, features = sites.training_pixels()
    marks = np.zeros(len(pixels), _MARK)
    marks["image"], marks["pixel"], marks["label"] = image, pixels, labels[features]
    marks["class"], marks["is_point"][: len(sites.points)] = classes[marks["label"]], True
    side = min(_NEIGHBOURHOOD, max(sites.grid.height, sites.grid.width, 8) // 8)
    squares = (image << 40) + (pixels // side) @ [2**20, 1]
    marks["group"] = np.where(marks["is_point"], -1 - squares, marks["label"])
    return marks[marks["is_point"] | (marks["class"] >= 0)]


def _settled(marks: np.ndarray, names: list[str], images: Images, notes: list[str]) -> np.ndarray:
    """Keep one mark for each pixel. A point overrules a polygon; equals that differ cancel out."""
    ranks = np.where(marks["class"] < 0, 2, ~marks["is_point"])
    order = np.lexsort([ranks, *marks["pixel"].T[::-1], marks["image"]])
    marks, ranks = marks[order], ranks[order]
    is_first = np.diff(np.c_[marks["image"], marks["pixel"]], axis=0, prepend=-1).any(axis=1)
    firsts = np.flatnonzero(is_first)[is_first.cumsum() - 1]
    rivals = np.flatnonzero((ranks == ranks[firsts]) & (marks["class"] != marks["class"][firsts]))
    if len(rivals):
        both = " and ".join(names[x] for x in marks["class"][[firsts[rivals[0]], rivals[0]]])
        notes.append(
            f"Labels give two classes to {len(np.unique(firsts[rivals])):,} pixel(s), which are "
            f"left out: such as {both} at {describe_places(marks[rivals[:1]], images)[0]}."
        )
        marks["class"][firsts[rivals]] = -1
    return marks[is_first]


def _thinned(marks: np.ndarray, n_classes: int) -> np.ndarray:
    """Points go last, as they may be corrections."""
    chance = hashed(np.arange(len(marks)))
    marks = marks[np.lexsort([chance, ~marks["is_point"], marks["class"]])]
    ranks = np.arange(len(marks)) - marks["class"].searchsorted(marks["class"])
    return marks[ranks < max(_MOST_PIXELS // n_classes, _FEWEST_OF_A_CLASS)]


def _named_by(marks: np.ndarray, polygons: list[tuple[int, Any]], images: Images) -> Shapes:
    points = marks[marks["is_point"] & (marks["class"] >= 0)]
    owners = np.array([*points["image"], *(index for index, _ in polygons)])
    shapes = np.array([*shapely.points(points["pixel"][:, ::-1] + 0.5), *(x for _, x in polygons)])
    names, infos = list(images), list(images.values())
    used = {index: infos[index] for index in np.unique(owners)}
    if not all(map(is_on_earth, used.values())):
        return PixelShapes("points", shapes, {"image": [names[index] for index in owners]}, None)
    crs = infos[owners[0]].georeference.crs
    for index, info in used.items():
        to_crs = transformer_between(info.georeference.crs, crs).transform
        on_map = shapely.transform(shapes[owners == index], partial(to_map, info=info))
        shapes[owners == index] = shapely.transform(on_map, to_crs, interleaved=False)
    return Shapes("points", shapes, {}, crs)
