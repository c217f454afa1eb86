"""The area on the ground of a grid's pixels, in square metres."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.raster import Georeference
from swarmseg.core.tiles import Window

if TYPE_CHECKING:
    from pyproj import CRS

_TOLERATED_DISTORTION = 0.01  # below this, a 10 m pixel has the 100 m2 that its users expect
_NODE_SPACING_METRES = 10_000
_MOST_NODES = 257  # along one side
_UTM_CODE = re.compile(r'"EPSG",\s*"?32[67](0[1-9]|[1-5]\d|60)"?\]\]\s*$')


@dataclass(frozen=True)
class PixelAreas:
    """Areas that were measured at a lattice of pixels, and are interpolated between them."""

    rows: np.ndarray  # (n,) pixel positions, or just one if the areas do not vary that way
    columns: np.ndarray  # (m,), likewise
    areas: np.ndarray  # (n, m)

    @classmethod
    def all_equal(cls, area: float) -> "PixelAreas":
        return cls(np.zeros(1), np.zeros(1), np.full((1, 1), area))

    @property
    def uniform(self) -> float | None:
        """The area of every pixel, if they all have the same."""
        return self.areas.item() if self.areas.size == 1 else None

    def read(self, window: Window) -> np.ndarray:
        """A read-only (height, width) array. A pixel's area does not depend on the window."""
        areas = _interpolate(self.areas, self.rows, np.arange(window.top, window.bottom))
        areas = _interpolate(areas.T, self.columns, np.arange(window.left, window.right)).T
        return np.broadcast_to(areas, (window.height, window.width))


def pixel_areas(georeference: Georeference, height: int, width: int) -> PixelAreas | None:
    """The areas of a whole grid, or None if it lacks a transform or a CRS with a known unit."""
    if georeference.pixel_metres:
        return PixelAreas.all_equal(float(np.prod(georeference.pixel_metres)))
    if not georeference.crs or not georeference.transform:
        return None
    a, b, left, d, e, _ = georeference.transform
    cell = abs(a * e - b * d)  # in the CRS's units
    reach = (  # from the middle of a UTM zone
        abs(left + (a * width + b * height) / 2 - 500_000)
        + abs(a * width / 2)
        + abs(b * height / 2)
    )
    if _UTM_CODE.search(georeference.crs) and reach < 600_000:
        return PixelAreas.all_equal(cell)  # UTM distorts less than is tolerated: spare the import

    from pyproj import CRS

    crs = CRS(georeference.crs)
    axis = crs.axis_info[0]
    if not (crs.is_geographic or crs.is_projected):
        is_length = crs.is_engineering and axis.unit_name != "unknown"
        return PixelAreas.all_equal(cell * axis.unit_conversion_factor**2) if is_length else None
    return _measure(crs, georeference.transform, height, width)


def _measure(crs: "CRS", transform: list[float], height: int, width: int) -> PixelAreas | None:
    a, b, left, d, e, top = transform
    cell = abs(a * e - b * d)
    metres = crs.axis_info[0].unit_conversion_factor  # in a unit; of an angle, at the equator
    if crs.is_geographic:
        metres *= crs.ellipsoid.semi_major_metre  # type: ignore[union-attr]
    rows = _nodes(height, np.hypot(b, e) * metres)
    columns = _nodes(width, np.hypot(a, d) * metres)

    # Two by two Gauss points in a pixel are enough even for pixels of several degrees.
    inside = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)
    row = np.add.outer(rows, inside)[:, None, :, None]
    column = np.add.outer(columns, inside)[None, :, None, :]
    x, y = a * column + b * row + left, d * column + e * row + top
    ground = _ground_per_square_unit(crs, x, y, step=1 / metres)
    if crs.is_geographic:
        ground = np.nan_to_num(ground)  # a row that is centred on a pole is half on the ground
    areas = cell * ground.mean(axis=(2, 3))

    on_earth = np.isfinite(areas)
    if not areas[on_earth].any():
        return None
    nominal = cell * metres**2
    if crs.is_projected and np.allclose(areas[on_earth], nominal, _TOLERATED_DISTORTION, 0):
        return PixelAreas.all_equal(nominal)
    areas = _extend_past_the_horizon(areas, on_earth)
    if np.allclose(areas, areas[:, :1], 1e-7, 0):
        columns, areas = columns[:1], areas[:, :1]
    return PixelAreas(rows, columns, areas)


def _nodes(n_pixels: int, pixel_metres: float) -> np.ndarray:
    count = min(n_pixels, _MOST_NODES, 3 + int(n_pixels * pixel_metres / _NODE_SPACING_METRES))
    return np.linspace(0, n_pixels - 1, count)


def _ground_per_square_unit(crs: "CRS", x: np.ndarray, y: np.ndarray, step: float) -> np.ndarray:
    """Measure a tiny square at each point in space, where poles and the date line are ordinary."""
    corner, across, up = _in_space(crs, np.stack([x, x + step, x]), np.stack([y, y, y + step]))
    return np.linalg.norm(np.cross(across - corner, up - corner), axis=-1) / step**2


def _in_space(crs: "CRS", x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Points on the ellipsoid as (..., 3) metres from its centre; NaN where there is no ground."""
    from pyproj import Transformer

    globe, ellipsoid = crs.geodetic_crs, crs.ellipsoid
    assert globe is not None and ellipsoid is not None
    if crs.is_projected:
        x, y = Transformer.from_crs(crs, globe, always_xy=True).transform(x, y)
    angles = np.stack([x, y]) * globe.axis_info[0].unit_conversion_factor
    longitude, latitude = np.where(np.abs(angles[1]) <= np.pi / 2, angles, np.nan)
    major, minor = ellipsoid.semi_major_metre, ellipsoid.semi_minor_metre
    outward, upward = major * np.cos(latitude), minor * np.sin(latitude)
    length = np.hypot(outward, upward)
    radius, rise = major * outward / length, minor * upward / length
    return np.stack([radius * np.cos(longitude), radius * np.sin(longitude), rise], axis=-1)


def _extend_past_the_horizon(areas: np.ndarray, on_earth: np.ndarray) -> np.ndarray:
    """Give nodes off the globe their nearest neighbour's area, for the pixels between the two."""
    if on_earth.all():
        return areas
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(~on_earth, return_distances=False, return_indices=True)
    return areas[tuple(nearest)]


def _interpolate(values: np.ndarray, nodes: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Linearly, along the first of two axes. With one node, that axis is left to broadcasting."""
    if len(nodes) == 1:
        return values
    steps = positions / nodes[1]
    before = np.minimum(steps.astype(int), len(nodes) - 2)
    return values[before] + np.diff(values, axis=0)[before] * (steps - before)[:, None]
