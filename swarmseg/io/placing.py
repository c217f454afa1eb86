"""Where grids lie: on the map, in another CRS, and on each other."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Georeference
from swarmseg.core.tiles import Window

if TYPE_CHECKING:
    from pyproj import Transformer

_TOLERANCE, ROUNDING = 0.01, 1e-6  # in pixels: of files' coordinates, and of our arithmetic
_POINTS_ON_AN_EDGE = 32
_METRES_IN_A_DEGREE = 111_320

# rasterio hides this warning about its own scratch arrays, in a way that fails among threads.
warnings.filterwarnings(
    "ignore", "Dataset has no geotransform", module=r"rasterio\.(features|warp)"
)


class Placed(Protocol):
    """An image's size and place, as a `RasterInfo` or a file's header has them."""

    @property
    def height(self) -> int: ...
    @property
    def width(self) -> int: ...
    @property
    def georeference(self) -> Georeference: ...


class Place(NamedTuple):
    height: int
    width: int
    georeference: Georeference


def place_of(window: Window, image: Placed) -> Place:
    """Where a window lies. It may reach beyond the image."""
    matrix = pixels_to_map(image) @ [[1, 0, window.left], [0, 1, window.top], [0, 0, 1]]
    # Control points and RPCs count from the old corner, and the transform makes them needless.
    georeference = Georeference(image.georeference.crs, matrix[:2].ravel().tolist())
    return Place(window.height, window.width, georeference)


def pixels_to_map(image: Placed) -> np.ndarray:
    """The (3, 3) matrix from (column, row, 1) to (x, y, 1)."""
    return np.reshape([*(image.georeference.transform or ()), 0, 0, 1], (3, 3))


def pixel_size(image: Placed) -> float:
    """Return a pixel's width in metres. Any unit of length is taken for the metre."""
    place = image.georeference
    a, _, _, d, _, _ = place.transform or [1.0, 0, 0, 0, 1, 0]
    return float(np.hypot(a, d)) * (_METRES_IN_A_DEGREE if place.is_in_degrees else 1)


def corners(image: Placed) -> np.ndarray:
    """(3, 4): x, y and 1 of each corner, in the image's own CRS."""
    width, height = image.width, image.height
    return pixels_to_map(image) @ [[0, width, width, 0], [0, 0, height, height], [1] * 4]


@lru_cache
def transformer_between(source: str | None, target: str | None) -> "Transformer":
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    if source == target:
        return Transformer.from_pipeline("+proj=noop")
    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError as error:
        names = (Georeference(crs).crs_name if '"' in str(crs) else crs for crs in (source, target))
        raise InputError("The CRS {} cannot be turned into {}.".format(*names)) from error


def bounds_in(crs: str | None, image: Placed) -> np.ndarray:
    """West, south, east and north. Across the date line, east is above 180 degrees."""
    x, y, _ = corners(image)
    transformer = transformer_between(image.georeference.crs, crs)
    bounds = transformer.transform_bounds(x.min(), y.min(), x.max(), y.max())
    return np.add(bounds, [0, 0, 360 * (bounds[2] < bounds[0]), 0])


def outline_on(lattice: Placed, image: Placed) -> np.ndarray:
    """(2, n): the columns and rows, in the other's pixels, of points around the image's edge."""
    ring = corners(image)[:2, [0, 1, 2, 3, 0]]
    along = np.linspace(0, 4, 4 * _POINTS_ON_AN_EDGE + 1)
    x, y = (np.interp(along, range(5), axis) for axis in ring)
    with np.errstate(invalid="ignore"):
        points = to_pixels(lattice, image.georeference.crs, np.column_stack([x, y]))
    return points[np.isfinite(points).all(axis=1)].T


def to_pixels(image: Placed, crs: str | None, points: np.ndarray) -> np.ndarray:
    """(n, 2) columns and rows of (n, 2) points in a CRS; not finite if they have no place."""
    own, matrix = image.georeference.crs, pixels_to_map(image)
    x, y = transformer_between(crs, own).transform(points[:, 0], points[:, 1])
    if image.georeference.is_in_degrees:  # take the turn of the globe that the image lies on
        x = x - 360 * np.round((x - middle_x(image)) / 360)
    return np.column_stack([x, y, np.ones(len(points))]) @ np.linalg.inv(matrix)[:2].T


def window_on(lattice: Placed, image: Placed) -> Window | None:
    """Where the image lies in the other's rows and columns, if their pixels are the same ones."""
    ours, theirs = image.georeference, lattice.georeference
    if not (ours.transform and theirs.transform and same_crs(ours.crs, theirs.crs)):
        return None
    found = np.linalg.solve(pixels_to_map(lattice), corners(image))[:2]
    left, top = found[:, 0].round().astype(int).tolist()
    window = Window(top, left, image.height, image.width)
    wanted = [[left, window.right, window.right, left], [top, top, window.bottom, window.bottom]]
    return window if np.abs(found - wanted).max() < _TOLERANCE else None


def window_around(columns: np.ndarray, rows: np.ndarray) -> Window:
    """The least window that holds these positions, but for their rounding."""
    if not columns.size:
        return Window(0, 0, 0, 0)
    top, left = (int(np.floor(axis.min() + _TOLERANCE)) for axis in (rows, columns))
    bottom, right = (int(np.ceil(axis.max() - _TOLERANCE)) for axis in (rows, columns))
    return Window(top, left, bottom - top, right - left)


def overlap(first: Window, second: Window) -> Window | None:
    top, left = max(first.top, second.top), max(first.left, second.left)
    bottom, right = min(first.bottom, second.bottom), min(first.right, second.right)
    return Window(top, left, bottom - top, right - left) if top < bottom and left < right else None


def moved(window: Window, rows: int, columns: int) -> Window:
    return window._replace(top=window.top + rows, left=window.left + columns)


@lru_cache
def same_crs(first: str | None, second: str | None) -> bool:
    if first == second or not (first and second):
        return first == second
    from pyproj import CRS

    return CRS(first).equals(second, ignore_axis_order=True)


def pixel_matrix(source: Placed, target: Placed) -> np.ndarray:
    """The (3, 3) matrix from the source's (column, row, 1) to the target's, in one CRS."""
    if not (source.georeference.transform and target.georeference.transform):
        return np.eye(3)
    source = turned_towards(source, middle_x(target))
    own, other = (pixels_to_map(image).astype(float) for image in (source, target))
    own[:2, 2] -= other[:2, 2]  # first, as map coordinates are large and would cost digits
    other[:2, 2] = 0
    return np.linalg.solve(other, own)


def bounds_on(lattice: Placed, image: Placed) -> np.ndarray:
    """(2, 2): the image's left and top, then its right and bottom, in the other's pixels."""
    return ([[0, 0, 1], [image.width, image.height, 1]] @ pixel_matrix(image, lattice).T)[:, :2]


def are_parallel(first: Placed, second: Placed) -> bool:
    ours, theirs, matrix = first.georeference, second.georeference, pixel_matrix(second, first)
    is_straight = abs(matrix[0, 1]) + abs(matrix[1, 0]) < ROUNDING and matrix.diagonal().min() > 0
    are_placed = ours.transform and theirs.transform
    return bool(are_placed and is_straight and same_crs(ours.crs, theirs.crs))


def covers_same_ground(layer: Placed, target: Placed) -> bool:
    """Whether their edges agree to a pixel and a half of the coarser grid, as cut bands' do."""
    size = np.array([layer.width, layer.height])
    if not (layer.georeference.transform or target.georeference.transform):
        return size.tolist() == [target.width, target.height]
    slack = np.minimum(1.5 * np.maximum(pixel_matrix(target, layer).diagonal()[:2], 1), size / 2)
    is_close = (np.abs(bounds_on(layer, target) - [[0, 0], size]) < slack).all()
    return bool(is_close) and are_parallel(layer, target)


def share_covered(image: Placed, other: Placed) -> float:
    """Return the share of the image that the other covers, from a lattice of points."""
    along = (np.arange(_POINTS_ON_AN_EDGE) + 0.5) / _POINTS_ON_AN_EDGE
    columns, rows = np.meshgrid(along * image.width, along * image.height)
    points = pixels_to_map(image)[:2] @ [columns.ravel(), rows.ravel(), np.ones(rows.size)]
    with np.errstate(invalid="ignore"):
        placed = to_pixels(other, image.georeference.crs, points.T)
    return float(((placed >= 0) & (placed < [other.width, other.height])).all(axis=1).mean())


def turned_towards(image: Placed, longitude: float) -> Place:
    """Move a grid in degrees by whole turns of the globe, to lie nearest to the longitude."""
    place = image.georeference
    if place.transform and place.is_in_degrees:
        a, b, c, d, e, f = place.transform
        turns = round((longitude - middle_x(image)) / 360)
        place = replace(place, transform=[a, b, c + 360 * turns, d, e, f])
    return Place(image.height, image.width, place)


def middle_x(image: Placed) -> float:
    return float(corners(image)[0].mean())


def union(windows: Iterable[Window]) -> Window:
    tops, lefts, bottoms, rights = zip(*((*w[:2], w.bottom, w.right) for w in windows), strict=True)
    return Window(min(tops), min(lefts), max(bottoms) - min(tops), max(rights) - min(lefts))
