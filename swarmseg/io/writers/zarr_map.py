"""`labels.zarr`: a class map that all workers write at once, with no step through one writer."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from swarmseg.core.ownership import put_in_place
from swarmseg.core.parallel import map_tasks
from swarmseg.core.raster import Georeference, Labels, Volume, read_by_tiles
from swarmseg.core.slices import LabelsSlice
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.writers.spool import scratch_beside

_CHUNK, _SHARD = 1024, 4096
_SHARD_ABOVE_CHUNKS = 1024


def write_zarr_labels(
    path: Path,
    labels: Labels,
    georeference: Georeference,
    names: Sequence[str],
    colours: Sequence[str],
) -> None:
    """Write a group with the array `labels`, and its place by the CF conventions."""
    height, width = labels.grid.height, labels.grid.width
    is_sharded = len(Grid.square(height, width, _CHUNK)) > _SHARD_ABOVE_CHUNKS
    with _new_group(path, is_sharded) as group:
        attributes = _describe(names, colours)
        attributes |= _write_georeference(group, georeference, labels.grid)
        array = _create(
            group,
            "labels",
            ["y", "x"],
            attributes,
            shape=(height, width),
            dtype=labels.dtype,
            chunks=(_CHUNK, _CHUNK),
            shards=(_SHARD, _SHARD) if is_sharded else None,
        )

        def write(window: Window) -> None:
            array[window.slices] = read_by_tiles(labels.read, labels.grid, window)

        # One task for each file of the store: two writers in one would lose data in silence.
        files = Grid.square(height, width, _SHARD if is_sharded else _CHUNK)
        list(map_tasks(write, files, f"Writing {path.name}"))


def write_zarr_volume(
    path: Path, labels: Labels, volume: Volume, names: Sequence[str], colours: Sequence[str]
) -> None:
    """Write a group whose array `labels` has the axes z, y and x."""
    height, width = labels.grid.height // volume.depth, labels.grid.width
    with _new_group(path, is_sharded=False) as group:
        attributes = _describe(names, colours) | {"affine": volume.affine}
        shape, chunks = (volume.depth, height, width), (1, min(height, _CHUNK), min(width, _CHUNK))
        axes = ["z", "y", "x"]
        array = _create(
            group, "labels", axes, attributes, shape=shape, dtype=labels.dtype, chunks=chunks
        )

        def write(index: int) -> None:
            in_slice = LabelsSlice(labels, index, height)
            for window in Grid.square(height, width, _CHUNK):
                array[index, *window.slices] = in_slice.read(window)

        list(map_tasks(write, range(volume.depth), f"Writing {path.name}"))


def _describe(names: Sequence[str], colours: Sequence[str]) -> dict[str, Any]:
    return {"class_names": list(names), "class_colours": list(colours), "nodata": 0}


@contextmanager
def _new_group(path: Path, is_sharded: bool) -> Iterator[zarr.Group]:
    """Shards need format 3, but only format 2 opens in every version of GDAL."""
    with scratch_beside(path) as scratch:
        yield (group := zarr.create_group(scratch / "new", zarr_format=3 if is_sharded else 2))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
            zarr.consolidate_metadata(group.store)  # xarray warns if it is missing
        put_in_place(scratch / "new", path)


def _create(
    group: zarr.Group, name: str, axes: list[str], attributes: dict[str, Any], **options: Any
) -> zarr.Array:
    """An array with named axes and no fill value, which xarray would turn into NaN."""
    if group.metadata.zarr_format == 2:
        attributes = attributes | {"_ARRAY_DIMENSIONS": axes}
        options |= {"fill_value": None, "compressors": {"id": "zstd", "level": 1}}
    else:
        options |= {"dimension_names": axes}
    config: Any = {"write_empty_chunks": True}
    return group.create_array(name, attributes=attributes, config=config, **options)


def _write_georeference(group: zarr.Group, place: Georeference, grid: Grid) -> dict[str, Any]:
    """Write the coordinates and the grid mapping. Returns the attributes that refer to them."""
    mapping: dict[str, Any] = {}
    if place.transform:
        a, b, left, d, e, top = map(float, place.transform)
        mapping["GeoTransform"] = f"{left} {a} {b} {top} {d} {e}"
        if b == d == 0:
            for name, start, step, size in ("x", left, a, grid.width), ("y", top, e, grid.height):
                centres = start + step * (np.arange(size) + 0.5)
                _create(group, name, [name], {"axis": name.upper()}, data=centres)
    elif place.gcps:
        features = [_feature(number, *point) for number, point in enumerate(place.gcps, 1)]
        mapping["gcps"] = json.dumps({"type": "FeatureCollection", "features": features})
    if crs := place.crs or place.gcp_crs:
        mapping["crs_wkt"] = crs
    if place.rpcs:
        mapping["rpcs"] = place.rpcs
    if not mapping:
        return {}
    _create(group, "spatial_ref", [], mapping, data=np.zeros((), np.int32))
    references: dict[str, Any] = {"grid_mapping": "spatial_ref", "coordinates": "spatial_ref"}
    return references | ({"_CRS": {"wkt": place.crs}} if place.crs else {})  # GDAL's own key


def _feature(number: int, row: float, column: float, *position: float) -> dict[str, Any]:
    """A control point, as rioxarray keeps one."""
    return {
        "type": "Feature",
        "properties": {"id": str(number), "info": "", "row": row, "col": column},
        "geometry": {"type": "Point", "coordinates": list(position)},
    }
