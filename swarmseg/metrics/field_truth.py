"""A reference of points or polygons."""

import math
import re
from contextlib import suppress

import numpy as np
import shapely

from swarmseg.core.errors import InputError
from swarmseg.core.parallel import map_tasks, reduce_tasks
from swarmseg.core.raster import Labels, RasterInfo
from swarmseg.core.sampling import picks_in
from swarmseg.core.tiles import Window
from swarmseg.io.field_data import FieldData, subset
from swarmseg.io.tables import column_name, positive_numbers, whole_number
from swarmseg.io.vectors import DEGREES, OffImageError, Shapes
from swarmseg.maps.legend import MergedLabels
from swarmseg.maps.sites import Sites, classes_at
from swarmseg.metrics.grading import Counts
from swarmseg.metrics.overlaps import MOST_CLASSES, too_many_values
from swarmseg.metrics.sample_design import Design, Strata

_GROUND_PIXELS = 2**14  # that measure how much of a map a sample covers


class Ungraded(Labels):
    """A map without the pixels that named it, so that they cannot also grade it."""

    def __init__(self, labels: Labels, used: Labels) -> None:
        self.labels, self.used = labels, used
        self.grid, self.n_classes = labels.grid, labels.n_classes

    def read(self, window: Window) -> np.ndarray:
        return self.labels.read(window) * (self.used.read(window) == 0)


def without(labels: Labels, named_by: Shapes | None, info: RasterInfo) -> Labels:
    if named_by and len(named_by.geometries):
        with suppress(OffImageError):
            return Ungraded(labels, Sites(named_by, np.zeros(len(named_by.geometries), int), info))
    return labels


def count_sites(
    data: FieldData,
    ignore: int | str | None,
    whole_map: Labels,
    info: RasterInfo,
    named_by: Shapes | None = None,
) -> Counts:
    """Each point counts once, also where two share a pixel. A polygon counts by its pixels."""
    if len(data.names) > MOST_CLASSES:
        raise too_many_values(len(data.names))
    columns = {column_name(name): cells for name, cells in data.shapes.attributes.items()}
    size_column = next(filter(columns.get, ("stratum_ha", "stratum_pixels")), None)
    if size_column and named_by:
        # A drawn point that falls in a training polygon stands for that ground, and must stay.
        is_point = shapely.get_dimensions(named_by.geometries) == 0
        named_by = subset(named_by, np.flatnonzero(is_point))
    labels = without(whole_map, named_by, info)
    sites, notes = Sites(data.shapes, data.classes, info), list(data.notes)
    table = np.zeros((1 + len(data.names), 1 + labels.n_classes), np.int64)
    mapped = classes_at(labels, sites.points)
    np.add.at(table, (sites.point_classes + 1, mapped), 1)
    if len(sites.polygons):
        table += _count_polygons(sites, labels)

    is_kept = table[1:, 1:].any(axis=1) & (np.array(data.names) != str(ignore))
    n_used = classes_at(labels.used, sites.points) if isinstance(labels, Ungraded) else np.zeros(0)
    causes = {
        "lie outside the map": sites.is_off.sum(),
        "named the map": n_used.sum(),
        "lie where the map has no class": (mapped == 0).sum() - n_used.sum(),
    }
    left_out = " and ".join(f"{int(n):,} {cause}" for cause, n in causes.items() if n)
    summary = f"Of its {len(data.classes):,} entries, {left_out}"
    if not is_kept.any():
        cause = f"{summary}." if left_out else "It labels no pixel that may grade the map."
        is_reused = isinstance(labels, Ungraded)
        advice = " What named a map cannot grade it: `swarmseg sample` draws other points."
        raise InputError(cause + advice * is_reused)
    notes += [f"The reference was not all used. {summary}."] if left_out else []

    numbers = is_kept.cumsum() * is_kept
    used = (mapped > 0) & is_kept[sites.point_classes]
    points = np.column_stack([sites.points, numbers[sites.point_classes] - 1, mapped])[used]
    names = [name for name, keep in zip(data.names, is_kept, strict=True) if keep]
    confusion = table[1:, 1:][is_kept]
    if len(sites.polygons):
        return Counts("polygons", names, confusion, MergedLabels(sites, numbers.tolist()), notes)
    strata = None
    if size_column:
        is_on_the_map = classes_at(whole_map, sites.points) > 0
        outside = np.delete(np.arange(len(data.classes)), sites.point_features[is_on_the_map])
        strata = _strata(columns, size_column, sites.point_features[used], outside)
    ground = _ground(whole_map)
    is_beyond = (ground < points[:, :2].min(axis=0)) | (ground > points[:, :2].max(axis=0))
    beyond_extent = _beyond_extent(ground, columns.get("extent", []), info)
    beyond_points = is_beyond.any(axis=1).sum() / max(len(ground), 1)
    design = Design(strata, beyond_points, beyond_extent, data.passed_over > 0.5)
    return Counts("points", names, confusion, None, notes, points, design)


def _count_polygons(sites: Sites, labels: Labels) -> np.ndarray:
    shape = 1 + sites.n_classes, 1 + labels.n_classes

    def count(window: Window) -> np.ndarray:
        true = sites.read_polygons(window)
        inside = true > 0
        mapped = labels.read(window)[inside] if inside.any() else true[inside]
        cells = np.ravel_multi_index((true[inside], mapped), shape)
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    return reduce_tasks(count, sites.grid, np.add, "Comparing with the reference")


def _strata(
    columns: dict[str, list[str]], size_column: str, used: np.ndarray, outside: np.ndarray
) -> Strata:
    """A stratum goes by its name and its size, as one file may hold the samples of several maps."""
    sizes = positive_numbers(columns[size_column], size_column)
    names = [str(whole_number(cell) or cell) for cell in columns.get("stratum", [""] * len(sizes))]
    keys = list(zip(names, sizes, strict=True))
    numbers = {key: n for n, key in enumerate(dict.fromkeys(keys[at] for at in [*used, *outside]))}
    indices = np.array([numbers.get(key, -1) for key in keys])
    names, sizes = map(list, zip(*numbers, strict=True))
    in_hectares = size_column == "stratum_ha"
    return Strata(indices[used], indices[outside], names, np.array(sizes), in_hectares)


def _ground(labels: Labels) -> np.ndarray:
    """Return (n, 2) rows and columns that are spread evenly over the map's valid pixels."""
    spacing = math.ceil(math.sqrt(labels.grid.height * labels.grid.width / _GROUND_PIXELS))

    def pick(window: Window) -> np.ndarray:
        picks = np.transpose(picks_in(window, spacing))
        return picks[labels.read(window)[*(picks - window[:2]).T] > 0]

    return np.concatenate(list(map_tasks(pick, labels.grid, "Comparing with the reference")))


def _beyond_extent(ground: np.ndarray, cells: list[str], info: RasterInfo) -> float:
    """Return the share of the ground outside every `[west south east north]` among the cells."""
    edges = (re.findall(r"-?\d+\.\d+", cell) for cell in set(cells))
    boxes = [shapely.box(*map(float, each)) for each in edges if len(each) == 4]
    if not boxes or not len(ground):
        return 0
    extent = shapely.union_all(Shapes("`extent`", np.array(boxes), {}, DEGREES).in_pixels(info))
    return 1 - shapely.contains_xy(extent, *ground.T[::-1] + 0.5).mean()
