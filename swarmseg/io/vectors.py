"""Points and polygons from any file that pyogrio reads, and where they lie on an image."""

import csv
import io
import os
import re
import threading
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from swarmseg.core.errors import EmptyImageError, InputError, listed
from swarmseg.core.files import Scratch
from swarmseg.io.placing import Placed, bounds_in, to_pixels
from swarmseg.io.vector_files import files_of, split_layer

DEGREES = "OGC:CRS84"  # longitude, then latitude
_PIXELS_IN_A_SEGMENT = 16  # an edge that is straight in one CRS is a curve in another
_TALLEST_RING = 40  # degrees, across the date line
_GPX_VERTICES = ("route_points", "track_points")  # the same lines again
_ZIPPED_LAYERS = (".shp", ".gpkg", ".geojson", ".kml", ".tab")
_OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://",
    "GDAL_HTTPS_PROXY": "offline://",
}
_PAST_A_PROXY = ("no_proxy", "NO_PROXY")
_one_at_a_time = threading.Lock()


class OffImageError(EmptyImageError):
    """The shapes are sound, but none of them lies on this image."""


class SwappedError(InputError):
    """The shapes meet this image only with x and y exchanged."""


@dataclass(frozen=True)
class Shapes:
    name: str  # what a message calls them, such as the file's name
    geometries: np.ndarray  # (n,) of shapely; an empty one for a feature that has none
    attributes: dict[str, list[str]]  # as text; "" where there is no value
    crs: str | None
    n_left_out: int = 0  # features of the file that are not among them
    is_bare: bool = False  # in degrees if they can be, or else in the image's own coordinates

    def column(self, field: str, setting: str) -> list[str]:
        """An attribute, in whichever case its name is written."""
        for name in sorted(self.attributes, key=lambda name: name != field):
            if name.strip().casefold() == field.casefold():
                return self.attributes[name]
        has = f"It has {listed(list(self.attributes))}" if self.attributes else "It has none"
        raise InputError(f"{self.name} has no attribute `{field}`. {has}. Set `{setting}`.")

    def in_pixels(self, info: Placed) -> np.ndarray:
        """The geometries with x in columns and y in rows, so a pixel's centre is at a half.

        Each is cut to the image, and is empty if it misses it. If all do, that is an
        `OffImageError`; if they do because their coordinates are swapped, a `SwappedError`.
        """
        place = info.georeference
        if self.is_bare and not place.transform:
            return _cut(self.geometries, shapely.box(0, 0, info.width, info.height))
        if self.is_bare:
            crs = DEGREES if place.crs and self._may_be_degrees else place.crs
            return replace(self, crs=crs, is_bare=False).in_pixels(info)
        self._check_crs(info)
        placed = self._cut_to(info)
        if not shapely.is_empty(placed).all():
            return placed
        swapped = replace(self, geometries=shapely.transform(self.geometries, np.fliplr))
        if not shapely.is_empty(swapped._cut_to(info)).all():
            raise SwappedError(
                f"The coordinates of {self.name} are swapped: they meet the image only the other "
                "way round. Give longitude (or easting) first, then latitude (or northing)."
            )
        bounds = shapely.total_bounds(self.geometries)
        if self._is_in_degrees and not self._may_be_degrees:
            raise InputError(
                f"The coordinates of {self.name} ({_span(bounds)}) are not longitudes and "
                "latitudes: its CRS is missing or wrong. Save it with its CRS, or in degrees."
            )
        raise OffImageError(
            f"{self.name} lies outside the image. It spans {_span(bounds)}, and in the same "
            f"coordinates the image spans {_span(bounds_in(self.crs, info))}."
        )

    @property
    def _may_be_degrees(self) -> bool:
        return not (np.abs(shapely.total_bounds(self.geometries)) > [360, 90, 360, 90]).any()

    @property
    def _is_in_degrees(self) -> bool:
        return self.crs is not None and CRS(self.crs).is_geographic

    def _check_crs(self, info: Placed) -> None:
        place = info.georeference
        if not place.transform or (self.crs and not place.crs):
            lacks = "CRS" if place.transform else "map grid"
            advice = " Warp it to one first." if place.gcps or place.rpcs else ""
            raise OffImageError(
                f"The image has no {lacks}, so {self.name} cannot be placed on it.{advice}"
            )
        if place.crs and not self.crs:
            raise InputError(
                f"{self.name} has no CRS, so its coordinates could be anywhere. Save it with its "
                "CRS; that of a shapefile is in the .prj file beside it."
            )

    def _cut_to(self, info: Placed) -> np.ndarray:
        # Far from its own ground a projection gives nonsense, so only what is near is projected.
        bounds = bounds_in(self.crs, info)
        geometries = _unwrapped(self.geometries) if self._is_in_degrees else self.geometries
        own = shapely.total_bounds(geometries)
        bounds = bounds if np.isfinite(bounds).all() else own
        size = (bounds[2:] - bounds[:2]).max() or 1.0
        near = shapely.box(*(bounds + size / 20 * np.array([-1, -1, 1, 1])))
        if self._is_in_degrees:
            turns = [
                shapely.transform(near, lambda xy, x=x: np.add(xy, [x, 0])) for x in (-360, 360)
            ]
            near = shapely.union_all([near, *turns])
        segment = size * _PIXELS_IN_A_SEGMENT / max(info.height, info.width)
        nearby = shapely.segmentize(_cut(geometries, near), segment)
        with np.errstate(invalid="ignore"):
            placed = shapely.transform(nearby, partial(to_pixels, info, self.crs))
        points, owners = shapely.get_coordinates(placed, return_index=True)
        placed[owners[~np.isfinite(points).all(axis=1)]] = shapely.Point()
        return _cut(placed, shapely.box(0, 0, info.width, info.height))


def read_shapes(path: str | Path) -> Shapes:
    """The features of a file. `file#layer` chooses among several layers."""
    file, layer = split_layer(str(path))
    if not file.exists():
        raise InputError(f"{path} does not exist.")
    filled = {name: read for name, read in _read_layers(file, layer).items() if any(read[2])}
    if not filled:
        raise InputError(f"{file.name} holds no points or polygons that can be read.")
    if len(filled) > 1 and file.suffix.lower() not in (".kml", ".kmz"):  # there, just folders
        raise InputError(
            f"{file.name} has several layers ({listed(list(filled))}). Name one, as in "
            f"`{file.name}#{next(iter(filled))}`."
        )
    rows = [
        dict(zip(about["fields"], map(_as_text, values), strict=True))
        for about, _, geometries, columns in filled.values()
        for _, *values in zip(geometries, *columns, strict=True)
    ]
    fields = dict.fromkeys(field for row in rows for field in row)
    stored = np.concatenate([read[2] for read in filled.values()])
    geometries = shapely.from_wkb(stored, on_invalid="fix")
    geometries[shapely.is_missing(geometries)] = shapely.Point()
    if not np.isfinite(shapely.get_coordinates(geometries)).all():
        raise InputError(f"{file.name} has a coordinate that is not a finite number.")
    crs = next(iter(filled.values()))[0]["crs"]
    is_known = crs and not CRS(crs).name.lower().startswith("undefined")  # a GeoPackage's word
    attributes = {field: [row.get(field, "") for row in rows] for field in fields}
    return Shapes(file.name, geometries, attributes, crs if is_known else None)


def sheet_as_csv(file: Path) -> str:
    """Return the first sheet of an Excel workbook as the text of a CSV file."""
    import pyogrio.raw
    from pyogrio.errors import DataLayerError, DataSourceError

    scratch, text = Scratch(), io.StringIO()
    options = {"HEADERS": "DISABLE", "FIELD_TYPES": "STRING"}
    try:
        with _offline(), warnings.catch_warnings(action="ignore"):
            columns = pyogrio.raw.read(_for_gdal(file, scratch.path), **options)[3]
    except (DataLayerError, DataSourceError) as error:
        raise InputError(f"{file.name} cannot be read as a workbook. Save it as CSV.") from error
    csv.writer(text).writerows(zip(*columns, strict=True))
    return text.getvalue()


def _read_layers(file: Path, layer: str) -> dict[str, Any]:
    import pyogrio.raw
    from pyogrio.errors import DataLayerError, DataSourceError

    scratch = Scratch()
    options = {"force_2d": True, "datetime_as_string": True}
    source = _for_gdal(file, scratch.path)
    try:
        with _offline(), warnings.catch_warnings(action="ignore"):
            names = [name for name, kind in pyogrio.list_layers(source) if kind]
            if layer and layer not in names:
                raise InputError(f"{file.name} has no layer `{layer}`. It has {listed(names)}.")
            names = [layer] if layer else [name for name in names if name not in _GPX_VERTICES]
            return {name: pyogrio.raw.read(source, name, **options) for name in names}
    except (DataLayerError, DataSourceError) as error:
        cause = re.sub(
            r"'.*' not recognized.*", "its format is unknown, or it is damaged", str(error)
        )
        cause = re.sub(r"Unable to open .*\.shx.*", "the .shx file beside it is missing", cause)
        raise InputError(
            f"{file.name} cannot be read as a vector file: {cause.rstrip('.')}."
        ) from error


def _for_gdal(file: Path, scratch: Path) -> str:
    # pyogrio takes these marks for parts of a URL, and GDAL writes a schema beside a GML file.
    if re.search(r"(?i)[!?;]|\.[gx]ml$", str(file)):
        for each in [str(file)] if file.is_dir() else files_of(str(file)):
            Path(scratch, "shapes" + each.removeprefix(str(file.with_suffix("")))).symlink_to(each)
        file = scratch / f"shapes{file.suffix}"
    if file.suffix.lower() == ".zip" and zipfile.is_zipfile(file):  # GDAL looks only at its top
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        layers = [name for name in names if name.lower().endswith(_ZIPPED_LAYERS)]
        if len(layers) == 1:
            return f"/vsizip/{file}/{layers[0]}"
        if (
            len(folders := {name.rpartition("/")[0] for name in layers or names if name[-1] != "/"})
            == 1
        ):
            return f"/vsizip/{file}/{folders.pop()}".rstrip("/")
    return str(file)


@contextmanager
def _offline() -> Iterator[None]:
    """A file can name a web service, a schema or a CRS by its address. None is fetched."""
    import pyogrio

    with _one_at_a_time:  # these settings are the whole process's
        before = {name: pyogrio.get_gdal_config_option(name) for name in _OFFLINE}
        exempt = {name: os.environ.pop(name) for name in _PAST_A_PROXY if name in os.environ}
        pyogrio.set_gdal_config_options(_OFFLINE)
        try:
            yield
        finally:
            pyogrio.set_gdal_config_options(before)
            os.environ.update(exempt)


def _as_text(value: Any) -> str:
    if isinstance(value, float | np.floating):  # also whole numbers, in a column with gaps
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def _unwrapped(geometries: np.ndarray) -> np.ndarray:
    """Give shapes that cross the date line longitudes above 180 degrees in place of negative ones.

    Such a shape has all its points on the far side of the globe. So has a box around the world,
    but that is taller, or ends at the line on both sides.
    """
    west, south, east, north = shapely.bounds(geometries).T
    unwrapped = geometries.copy()
    for index in np.flatnonzero((west < -90) & (east > 90) & (north - south < _TALLEST_RING)):
        x = np.abs(shapely.get_coordinates(geometries[index])[:, 0])
        if 90 < x.min() < 180:
            unwrapped[index] = shapely.transform(
                geometries[index], lambda xy: xy + [360, 0] * (xy < 0)
            )
    return unwrapped


def _cut(geometries: np.ndarray, outline: shapely.Geometry) -> np.ndarray:
    """Rings that cross themselves are mended. A polygon that only touches the outline is lost."""
    cut = np.full(len(geometries), shapely.Point())
    near = shapely.STRtree(geometries).query(outline)
    mended = shapely.make_valid(geometries[near], method="structure", keep_collapsed=False)
    cut[near] = shapely.intersection(mended, outline)
    cut[shapely.get_dimensions(cut) < shapely.get_dimensions(geometries)] = shapely.Point()
    return cut


def _span(bounds: np.ndarray) -> str:
    return "x {0:.8g} to {2:.8g}, y {1:.8g} to {3:.8g}".format(*np.round(bounds, 4))
