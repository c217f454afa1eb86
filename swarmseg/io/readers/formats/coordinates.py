"""Named axes and their coordinates, in the conventions of CF, rioxarray, GDAL and GeoZarr."""

import re
from typing import Any

import numpy as np

from swarmseg.core.raster import Georeference

ROW_NAMES = {"y", "lat", "latitude", "row", "rows", "line", "height", "northing"}
COLUMN_NAMES = {"x", "lon", "longitude", "col", "column", "columns", "width", "easting"}
_MOST_UNEVENNESS = 0.05  # of a pixel; coordinates are often float32


def is_coordinate(variable: str) -> bool:
    """Whether a variable of two or more axes holds positions and not pixels."""
    pattern = r"(?i).*(_bnds|_bounds)|(.*/)?(nav_|x)?(lat|lon|long|latitude|longitude)"
    return bool(re.fullmatch(pattern, variable))


def as_degrees(transform: list[float], notes: list[str]) -> Georeference:
    notes.append("It has longitudes and latitudes but no CRS; WGS 84 is assumed.")
    return Georeference(_crs_of({"crs": "EPSG:4326"}), transform)


def read_georeference(
    array: Any, group: Any, dimensions: dict[str, str], notes: list[str]
) -> Georeference:
    """Find where a Zarr or xarray array lies. `dimensions` names its axes Y and X, if known."""
    siblings = {} if group is None else group
    attributes = {} if group is None else dict(group.attrs)
    mapping = array.attrs.get("grid_mapping", "spatial_ref")
    if mapping in siblings:
        attributes |= siblings[mapping].attrs
    attributes |= array.attrs

    transform = _declared_transform(attributes)
    names = [dimensions.get(axis, "") for axis in "XY"]
    is_rotated = transform and (transform[1] or transform[3])
    # Coordinates come first, as a declared transform is left behind when an array is sliced.
    if not is_rotated and all(name and name in siblings for name in names):
        coordinates = [np.asarray(siblings[name][:]) for name in names]
        if min(map(len, coordinates)) > 1:
            transform = _transform_of(*coordinates)
            if not transform:
                notes.append("Its coordinates are not evenly spaced, so it is not georeferenced.")
    crs = _crs_of(attributes)
    if transform and not crs and names[0].lower().startswith("lon"):
        return as_degrees(transform, notes)
    return Georeference(crs, transform)


def _declared_transform(attributes: dict[str, Any]) -> list[float] | None:
    if "GeoTransform" in attributes:
        given = attributes["GeoTransform"]
        c, a, b, f, d, e = map(float, given.split() if isinstance(given, str) else given)
        return [a, b, c, d, e, f]
    for key in ("spatial:transform", "proj:transform", "transform"):
        if isinstance(given := attributes.get(key), list) and len(given) in (6, 9):
            return [float(number) for number in given[:6]]
    return None


def _transform_of(xs: np.ndarray, ys: np.ndarray) -> list[float] | None:
    """Return the transform that has these pixel centres, or None if they are uneven."""
    edges, steps = [], []
    for centres in xs.astype(float), ys.astype(float):
        even, step = np.linspace(centres[0], centres[-1], len(centres), retstep=True)
        if not np.abs(centres - even).max() < _MOST_UNEVENNESS * abs(step):
            return None
        edges.append(float(centres[0] - step / 2))
        steps.append(float(step))
    return [steps[0], 0.0, edges[0], 0.0, steps[1], edges[1]]


def _crs_of(attributes: dict[str, Any]) -> str | None:
    attributes = attributes | {"_CRS": attributes.get("_CRS", {}).get("wkt")}
    keys = "crs_wkt", "spatial_ref", "_CRS", "proj:wkt2", "proj:code", "proj:epsg", "crs"
    given = next((attributes[key] for key in keys if attributes.get(key)), None)
    if given is None and "grid_mapping_name" in attributes:
        import pyproj

        return pyproj.CRS.from_cf(attributes).to_wkt()
    if given is None:
        return None
    from rasterio.crs import CRS

    # Not `from_user_input`, which would follow a URL.
    text = str(given).strip().removeprefix("+init=")
    if text.upper().removeprefix("EPSG:").isdigit():
        return CRS.from_epsg(int(text.rpartition(":")[2])).to_wkt()
    return (CRS.from_proj4(text) if text.startswith("+") else CRS.from_wkt(text)).to_wkt()
