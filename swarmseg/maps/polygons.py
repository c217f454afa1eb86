"""`polygons.gpkg`: a valid polygon for each 4-connected region of a map."""

import sqlite3
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pyogrio.raw
from pyogrio.errors import DataLayerError, DataSourceError

from swarmseg.core.ownership import put_in_place
from swarmseg.core.raster import Georeference, Labels
from swarmseg.io.writers.spool import plainly_named, scratch_beside
from swarmseg.maps.areas import PixelAreas, pixel_areas
from swarmseg.maps.legend import Legend
from swarmseg.maps.tracing import Polygons, trace_polygons

_PIXEL_COORDINATES = (1, 0, 0, 0, 1, 0)
_one_writer = threading.Lock()  # GDAL's options and the filters of warnings are the whole process's


def write_polygons(path: Path, labels: Labels, georeference: Georeference, legend: Legend) -> None:
    """`labels` has the legend's merges. One thread reads it, so pass the map that was written."""
    areas = pixel_areas(georeference, labels.grid.height, labels.grid.width)
    transform = georeference.transform or _PIXEL_COORDINATES
    crs = georeference.crs if georeference.transform else None
    batches = trace_polygons(labels, transform, areas or PixelAreas.all_equal(np.nan))
    # A folder, because a killed SQLite leaves a journal that would be played into the next file.
    with scratch_beside(path) as scratch, plainly_named(scratch) as link:
        partial = link / path.name
        for batch in batches:
            _append(partial, batch, crs, legend)
        _check_index(partial)
        put_in_place(partial, path)


def _append(path: Path, batch: Polygons, crs: str | None, legend: Legend) -> None:
    fields = {
        "class": batch.classes.astype(np.int32),
        "name": np.array(legend.names, object)[batch.classes - 1],
        "pixels": batch.pixels,
        "area_m2": batch.areas,
    }
    try:
        with _one_writer, _quiet_and_repeatable():
            pyogrio.raw.write(
                str(path),
                batch.wkb,
                list(fields.values()),
                list(fields),
                layer="polygons",
                driver="GPKG",
                geometry_type="Polygon",
                crs=crs,
                append=path.exists(),
                dataset_options={"VERSION": "1.2"},  # an older GIS warns about later versions
            )
    except (DataLayerError, DataSourceError) as error:
        raise OSError(f"Could not write {path.name}: {error}") from error


def _check_index(path: Path) -> None:
    """GDAL completes the spatial index as it closes the file, when a failure raises nothing."""
    last = "SELECT max(fid) FROM polygons EXCEPT SELECT max(rowid) FROM rtree_polygons_geom_rowid"
    try:
        with closing(sqlite3.connect(path)) as database:
            is_complete = not database.execute(last).fetchall()
    except sqlite3.DatabaseError:
        is_complete = False
    if not is_complete:
        raise OSError(f"Could not write the spatial index of {path.name}. Is the disk full?")


@contextmanager
def _quiet_and_repeatable() -> Iterator[None]:
    """A map may well lack a CRS, and the same map should give the same bytes on any day."""
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": "2000-01-01T00:00:00.000Z"})
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            yield
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": None})
