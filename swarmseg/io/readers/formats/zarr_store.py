"""Zarr stores of either version: OME-Zarr, those that xarray writes, and plain arrays."""

import base64
import math
import struct
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import zarr

from swarmseg.io.readers.decoder import ENORMOUS, Band, Decoder, Part, Shared, check_size
from swarmseg.io.readers.formats import BandAxis
from swarmseg.io.readers.formats.arrays import ArrayDecoder, count_pages, guess_axes, unnamed
from swarmseg.io.readers.formats.coordinates import (
    COLUMN_NAMES,
    ROW_NAMES,
    is_coordinate,
    read_georeference,
)
from swarmseg.io.readers.formats.stacks import (
    Stack,
    array_volume,
    stacks_of,
)

_BAND_NAMES = {"c", "band", "bands", "channel", "channels", "wavelength", "variable"}


class Pyramid(NamedTuple):
    """An OME-Zarr image, as the entries that describe it and one of its resolutions."""

    group: Any
    description: dict[str, Any]
    level: dict[str, Any]


def list_parts(path: str) -> list[Part]:
    """A key is `array:page`."""
    node = _open_node(path, "")
    if isinstance(node, zarr.Group):
        images = list(_find_images(node))
    else:
        images = [node] if node.ndim >= 2 else []
    parts = []
    for array in images:
        axes = _axes_of(array, _pyramid_around(path, array.path))
        count = count_pages(array.shape, axes or guess_axes(array.shape, None))
        for page in range(count):
            label = array.path + (f"/{page + 1}" if count > 1 else "") if images[1:] else ""
            parts.append(Part(f"{array.path}:{page}", label))
    return parts


def open_part(path: str, key: str, band_axis: BandAxis) -> ArrayDecoder:
    name, _, page = key.rpartition(":")
    array = _open_node(path, name)
    pyramid = _pyramid_around(path, name)
    group = pyramid.group if pyramid else _group_at(Path(path, name).parent)
    holder = Shared(partial(_open_node, path, name), array)
    if axes := _axes_of(array, pyramid):
        decoder = ArrayDecoder(holder, array.shape, array.dtype, axes, int(page))
    else:
        decoder = unnamed(holder, array.shape, array.dtype, band_axis, int(page))
    header = decoder.header
    if header.height * header.width > ENORMOUS:  # finding the store's size takes a walk through it
        check_size(header.height, header.width, 1, array.nbytes_stored())
    decoder.set_blocks(array.chunks)
    header.is_chunked = True

    dimensions = dict(zip(decoder.axes, _dimension_names(array), strict=False))
    header.georeference = read_georeference(array, group, dimensions, header.notes)
    attributes = array.attrs
    limits = [attributes.get("valid_min", -math.inf), attributes.get("valid_max", math.inf)]
    if attributes.keys() & {"valid_range", "valid_min", "valid_max"}:
        header.valid_range, header.has_mask = attributes.get("valid_range", limits), True
    common = Band(
        nodata=_nodata_of(array),
        gain=float(attributes.get("scale_factor", 1)),
        offset=float(attributes.get("add_offset", 0)),
    )
    names = _band_names(array, group, dimensions.get("C"), len(header.bands))
    header.bands = [
        replace(common, name=name, colour=band.colour)
        for name, band in zip(names, header.bands, strict=True)
    ]
    return decoder


def _open_node(path: str, name: str) -> Any:
    warnings.filterwarnings("ignore", module=r"zarr\.|numcodecs\.")  # on stray files and old codecs
    store = zarr.storage.LocalStore(Path(path), read_only=True)
    return zarr.open(store, mode="r", path=name)


def _group_at(folder: Path) -> Any:
    """Open the group in a folder. An array that is itself the dataset may still lie in one."""
    is_group = (folder / ".zgroup").exists() or (folder / "zarr.json").exists()
    return _open_node(str(folder), "") if is_group else None


def _ome(group: Any) -> dict[str, Any]:
    return {} if group is None else group.attrs.get("ome", dict(group.attrs))


def _pyramids(group: Any) -> list[dict[str, Any]]:
    """OME-Zarr's images, each at several resolutions. Any other group has none."""
    pyramids = _ome(group).get("multiscales")
    return pyramids if isinstance(pyramids, list) and "datasets" in pyramids[0] else []


def _pyramid_around(path: str, name: str) -> Pyramid | None:
    """The image of which an array is a resolution. It may be declared any number of groups up."""
    array = Path(path, name)
    for folder in array.parents[: len(Path(name).parts) or 2]:
        group = _group_at(folder)
        for description in _pyramids(group):
            for level in description["datasets"]:
                if folder / level["path"] == array:
                    return Pyramid(group, description, level)
    return None


def _named_axes(description: dict[str, Any], ndim: int) -> list[dict[str, str]]:
    axes = description.get("axes") or "tczyx"[-ndim:]
    return [{"name": axis} if isinstance(axis, str) else axis for axis in axes]


def _ome_axes(description: dict[str, Any], ndim: int) -> str:
    by_type = {"channel": "C", "time": "T", "space": "Z"}
    by_name = {"c": "C", "t": "T", "z": "Z"}
    leading = _named_axes(description, ndim)[:-2]
    letters = [by_type.get(axis.get("type", "")) or by_name.get(axis["name"]) for axis in leading]
    return "".join(letter or "P" for letter in letters) + "YX"


def _find_images(node: Any) -> Iterator[Any]:
    """Lower resolutions, labels and coordinates are not images."""
    if pyramids := _pyramids(node):
        members = [node[pyramid["datasets"][0]["path"]] for pyramid in pyramids]
    else:
        members = [member for _, member in sorted(node.members())]
    for member in members:
        if isinstance(member, zarr.Group):
            yield from _find_images(member)
        elif member.ndim >= 2 and member.dtype.kind in "buifc" and not is_coordinate(member.path):
            yield member


def _dimension_names(array: Any) -> list[str]:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return [name or "" for name in names or ()]


def _axes_of(array: Any, pyramid: Pyramid | None) -> str:
    """Return a letter for each axis, or "" if the store does not name them."""
    if pyramid:
        return _ome_axes(pyramid.description, array.ndim)
    letters = dict.fromkeys(ROW_NAMES, "Y") | dict.fromkeys(COLUMN_NAMES, "X")
    letters |= dict.fromkeys(_BAND_NAMES, "C")
    axes = "".join(letters.get(name.lower(), "P") for name in _dimension_names(array))
    if axes.count("C") == 1 and axes.count("P") == 2 == len(axes) - 1:
        return axes.replace("P", "Y", 1).replace("P", "X")
    if axes.count("Y") != 1 or axes.count("X") != 1 or axes.count("C") > 1:
        return ""
    return axes.replace("P", "C") if len(axes) == 3 else axes


def _nodata_of(array: Any) -> float | None:
    """A plain array's fill value is only what an unwritten chunk holds, so it is no nodata."""
    for key in ("_FillValue", "nodata", "missing_value"):
        value = array.attrs.get(key)
        if isinstance(value, str) and value.endswith("="):  # how xarray writes a float
            return struct.unpack("<d", base64.b64decode(value))[0]
        if value is not None:
            return float(value)
    if "_ARRAY_DIMENSIONS" in array.attrs and array.dtype.kind in "uif":
        return None if array.fill_value is None else float(array.fill_value)
    return None


def _band_names(array: Any, group: Any, dimension: str | None, count: int) -> list[str]:
    channels = _ome(group).get("omero", {}).get("channels", [])
    candidates = [[channel.get("label", "") for channel in channels], array.attrs.get("long_name")]
    has_coordinate = group is not None and dimension and dimension in group
    if has_coordinate and group[dimension].dtype.kind in "OTU":
        candidates.append(group[dimension][:].tolist())
    for names in candidates:
        if isinstance(names, list | tuple) and len(names) == count:
            return [str(name or "") for name in names]
    return [""] * count


def list_volumes(path: str, keys: list[str]) -> list[Stack]:
    """`keys` are those of the store's pages."""
    stacks = []
    for first_page, key in enumerate(keys):
        name, _, page = key.rpartition(":")
        if page == "0" and (pyramid := _pyramid_around(path, name)):
            shape = _open_node(path, name).shape
            axes = _ome_axes(pyramid.description, len(shape))
            stacks += stacks_of(shape, axes, name, first_page)
    return stacks


def open_volume(path: str, key: str) -> Decoder:
    first = open_part(path, key, None)
    array, pyramid = first.array.get(), _pyramid_around(path, key.rpartition(":")[0])
    assert pyramid
    described = pyramid.description
    steps = [
        *pyramid.level.get("coordinateTransformations", ()),
        *described.get("coordinateTransformations", ()),
    ]
    lengths = map(
        math.prod, zip(*(step["scale"] for step in steps if "scale" in step), strict=True)
    )
    units = [axis.get("unit", "") for axis in _named_axes(described, array.ndim)]
    sizes = dict(zip(first.axes, zip(lengths, units, strict=False), strict=False))
    return array_volume(first, array.shape, first.axes, sizes, array.chunks)
