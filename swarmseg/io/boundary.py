"""The setting `area` as polygons, and the pixels whose centres they hold."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
from rasterio import Affine
from rasterio.features import rasterize

from swarmseg.core.errors import InputError
from swarmseg.core.tiles import Window
from swarmseg.io.placing import Placed, overlap, window_around
from swarmseg.io.vector_files import files_of
from swarmseg.io.vectors import DEGREES, Shapes, read_shapes

# A centre that lies on a border must fall on one side of it, whatever the rounding.
_NUDGE = [1.1e-7, 1.7e-7]


def read_boundary(area: str) -> Shapes:
    """`area` is as the settings have checked it: an absolute path, or four numbers."""
    if not Path(area).is_absolute():
        west, south, east, north = map(float, area.split(","))
        box = shapely.box(west, south, east + 360 * (east < west), north)
        return Shapes("the box in `area`", np.array([box]), {}, DEGREES)
    files = (Path(file).stat() for file in files_of(area) if Path(file).exists())
    return _read_polygons(area, tuple((file.st_size, file.st_ctime_ns) for file in files))


@lru_cache(maxsize=1)  # every scene of a folder asks
def _read_polygons(area: str, _version: object) -> Shapes:
    shapes = _bare_shape(Path(area)) if area.endswith(".wkb") else read_shapes(area)
    polygons = np.array([_as_polygon(geometry) for geometry in shapes.geometries])
    kept = np.flatnonzero(~shapely.is_empty(polygons))
    if not len(kept):
        raise InputError(f"{shapes.name} has only points or open lines. `area` needs polygons.")
    attributes = {name: [cells[i] for i in kept] for name, cells in shapes.attributes.items()}
    n_left_out = len(polygons) - len(kept)
    return replace(shapes, geometries=polygons[kept], attributes=attributes, n_left_out=n_left_out)


def _bare_shape(path: Path) -> Shapes:
    """A Shapely shape, as `segment` stores it."""
    return Shapes(
        "the shape in `area`", shapely.from_wkb([path.read_bytes()]), {}, None, is_bare=True
    )


def _as_polygon(geometry: shapely.Geometry) -> shapely.Geometry:
    """A boundary that was walked or drawn often comes as a closed line."""
    if geometry.geom_type.endswith("Polygon"):
        return geometry
    parts = shapely.get_parts(shapely.get_parts(geometry))
    polygons = parts[shapely.get_dimensions(parts) == 2]
    if not len(polygons):
        polygons = shapely.get_parts(shapely.build_area(shapely.union_all(parts)))
    return shapely.multipolygons(polygons) if len(polygons) else shapely.Polygon()


class Outlines:
    """A boundary's features on one image, with x in columns and y in rows."""

    def __init__(self, boundary: Shapes, image: Placed, margin: int = 0) -> None:
        self.polygons = shapely.transform(boundary.in_pixels(image), lambda xy: xy + _NUDGE)
        if margin:
            self.polygons = shapely.buffer(self.polygons, margin, quad_segs=2)
        self._tree = shapely.STRtree(self.polygons)

    @property
    def window(self) -> Window:
        return _window_of(shapely.total_bounds(self.polygons))

    def near(self, window: Window) -> np.ndarray:
        """The indices of the features that meet the window."""
        box = shapely.box(window.left, window.top, window.right, window.bottom)
        return np.sort(self._tree.query(box, "intersects"))

    def part_of(self, window: Window, features: np.ndarray) -> Window | None:
        """The part of the window in which these features lie."""
        return overlap(window, _window_of(shapely.total_bounds(self.polygons[features])))

    def inside(self, window: Window, features: np.ndarray | None = None) -> np.ndarray:
        """(height, width) bool: the pixels whose centres lie in any of the features, or of all."""
        polygons = self.polygons[self.near(window) if features is None else features]
        box = shapely.box(window.left - 1, window.top - 1, window.right + 1, window.bottom + 1)
        parts = shapely.get_parts(shapely.get_parts(shapely.intersection(polygons, box)))
        parts = parts[shapely.area(parts) > 0]
        shape = window.height, window.width
        if not len(parts):
            return np.zeros(shape, bool)
        # Any scale but 1 keeps rasterio from warning that there is no georeferencing.
        doubled = shapely.transform(parts, lambda xy: 2 * (xy - [window.left, window.top]))
        return rasterize(doubled, shape, transform=Affine.scale(2), dtype="uint8").view(bool)


def _window_of(bounds: np.ndarray) -> Window:
    return window_around(bounds[::2], bounds[1::2])
