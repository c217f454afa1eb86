"""Field points and polygons as pixels of one image."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from swarmseg.core.raster import Labels, RasterInfo
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.placing import pixels_to_map, transformer_between
from swarmseg.io.vectors import DEGREES, OffImageError, Shapes

_SURE_AREA = 16  # in pixels: only a hair-thin polygon of this size holds none
_LARGEST_LATTICE = 250_000
_PIXELS_BY_ROOT = 6


class Sites(Labels):
    """A map of the shapes' classes. A polygon has the pixels whose centres it holds.

    One that holds none counts as a point. Where polygons overlap, the smaller one wins.
    """

    def __init__(self, shapes: Shapes, classes: np.ndarray, info: RasterInfo) -> None:
        """`classes` count from 0. Raises `OffImageError` if no shape lies on the image."""
        self.grid = Grid.square(info.height, info.width, 1024)
        if not len(classes):
            raise OffImageError(f"{shapes.name} has no entry whose `image` names this one.")
        self.n_classes = int(classes.max()) + 1
        placed = shapes.in_pixels(info)
        self.is_off = shapely.is_empty(placed)
        parts, features = shapely.get_parts(placed[~self.is_off], return_index=True)
        features = np.flatnonzero(~self.is_off)[features]
        is_area = shapely.area(parts) > 0
        is_area[is_area] = [_holds_a_pixel(part) for part in parts[is_area]]

        largest_first = np.argsort(-shapely.area(parts[is_area]), kind="stable")
        self.polygons = parts[is_area][largest_first]
        self.polygon_features = features[is_area][largest_first]
        self.polygon_classes = classes[self.polygon_features]
        self.points = _pixels_on(parts[~is_area], self.grid)
        self.point_features = features[~is_area]
        self.point_classes = classes[self.point_features]

    def read(self, window: Window) -> np.ndarray:
        classes = self.read_polygons(window)
        offsets = self.points - [window.top, window.left]
        inside = ((offsets >= 0) & (offsets < classes.shape)).all(axis=1)
        classes[tuple(offsets[inside].T)] = self.point_classes[inside] + 1
        return classes

    def read_polygons(self, window: Window) -> np.ndarray:
        box = shapely.box(window.left, window.top, window.right, window.bottom)
        near = shapely.intersects(self.polygons, box)
        numbers = self.polygon_classes[near] + 1
        return _burn(self.polygons[near], numbers, window).astype(self.dtype)

    def training_pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the points and then some pixels of each polygon, as (n, 2), and their features.

        A polygon gives pixels by the root of its area, and none that a smaller one holds.
        """
        areas, found = shapely.area(self.polygons), [np.zeros((0, 2), int)]
        for polygon, area in zip(self.polygons, areas, strict=True):
            inside = _pixels_in(polygon, int(_PIXELS_BY_ROOT * np.sqrt(area)) + 1)
            found.append(inside if len(inside) else _pixels_on(polygon, self.grid))
        pixels = np.concatenate(found)
        owners = np.repeat(np.arange(len(areas)), [len(each) for each in found[1:]])
        centres = shapely.STRtree(shapely.points(pixels[:, ::-1] + 0.5))
        holders, held = centres.query(self.polygons, "contains")
        kept = np.delete(np.arange(len(pixels)), held[areas[holders] < areas[owners[held]]])
        features = np.append(self.point_features, self.polygon_features[owners[kept]])
        return np.concatenate([self.points, pixels[kept]]), features


def by_tile(points: np.ndarray, grid: Grid) -> Iterator[tuple[Window, np.ndarray]]:
    """For each tile that has some of (n, 2) rows and columns: their bounds, and their indices."""
    tiles = points // [grid.tile_height, grid.tile_width] @ [grid.n_columns, 1]
    order = np.argsort(tiles, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else ():
        yield bounds(points[members]), members


def bounds(points: np.ndarray) -> Window:
    first, last = points.min(axis=0), points.max(axis=0)
    return Window(*first.tolist(), *(last - first + 1).tolist())


def classes_at(labels: Labels, points: np.ndarray) -> np.ndarray:
    classes = np.zeros(len(points), int)
    for window, members in by_tile(points, labels.grid):
        classes[members] = labels.read(window)[tuple((points[members] - window[:2]).T)]
    return classes


def _holds_a_pixel(shape: shapely.Geometry) -> bool:
    return shape.area >= _SURE_AREA or len(_pixels_in(shape, _SURE_AREA)) > 0


def _pixels_in(polygon: shapely.Geometry, most: int) -> np.ndarray:
    """(n, 2) rows and columns of up to about so many of its pixels, on an even lattice."""
    step = int(np.sqrt(max(polygon.area / most, polygon.envelope.area / _LARGEST_LATTICE))) + 1
    left, top, right, bottom = np.floor(polygon.bounds).astype(int)
    lattice = np.mgrid[top : bottom + 1 : step, left : right + 1 : step]
    return lattice[:, shapely.contains_xy(polygon, *lattice[::-1] + 0.5)].T


def _pixels_on(shapes: np.ndarray, grid: Grid) -> np.ndarray:
    """(n, 2): the row and column of one pixel for each shape."""
    inside = shapely.get_coordinates(shapely.point_on_surface(shapes))[:, ::-1]
    return inside.astype(int).clip(0, [grid.height - 1, grid.width - 1])


def _burn(polygons: np.ndarray, numbers: np.ndarray, window: Window) -> np.ndarray:
    burnt = np.zeros((window.height, window.width), np.uint16)
    if len(polygons):
        from rasterio import Affine, features

        shift = Affine.translation(window.left, window.top)
        features.rasterize(zip(polygons, numbers.tolist(), strict=True), out=burnt, transform=shift)
    return burnt


def places_of(pixels: np.ndarray, info: RasterInfo) -> list[dict[str, Any]]:
    """Describe (n, 2) rows and columns of a raster as a table of labels does."""
    (slices, rows), place = np.divmod(pixels[:, 0], info.slice_height), info.georeference
    table = {"slice": slices.tolist()} if info.volume else {}
    table |= {"row": rows.tolist(), "column": pixels[:, 1].tolist()}
    table |= {"lon": [None] * len(rows), "lat": [None] * len(rows)}
    if is_on_earth(info):
        degrees = transformer_between(place.crs, DEGREES).transform(
            *to_map(pixels[:, ::-1] + 0.5, info).T
        )
        table["lon"], table["lat"] = np.round(degrees, 8).tolist()
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


def is_on_earth(info: RasterInfo) -> bool:
    return bool(info.georeference.crs and info.georeference.transform and not info.volume)


def to_map(points: np.ndarray, info: RasterInfo) -> np.ndarray:
    """Turn (n, 2) columns and rows into coordinates in the image's CRS."""
    return np.insert(points, 2, 1, axis=1) @ pixels_to_map(info)[:2].T
