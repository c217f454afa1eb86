"""A STAC item as a scene: which of its assets are bands, and what it says of their values."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from swarmseg.core.errors import InputError
from swarmseg.core.urls import plain_name
from swarmseg.io import products
from swarmseg.io.readers.finding.scenes import layer_name
from swarmseg.io.readers.source import ALL_BANDS, Source

Json = dict[str, Any]

_RASTER = re.compile(r"(?i)image/(x\.geo|geo|vnd\.stac\.geo)?(tiff|jp2)|\.(tiff?|jp2)(\?|$)")
_PREVIEWS = {"thumbnail", "overview", "visual", "preview", "metadata"}


def scenes_of(document: Any, locate: Callable[[str, str], str]) -> list[Source]:
    """List the scenes of one item or several. `locate` turns an `href` and its key into a path."""
    try:
        items = document.get("features", [document])
        if not items or not all(item["type"] == "Feature" and item["assets"] for item in items):
            raise KeyError
        return [scene for item in items for scene in _scenes_of_item(item, locate)]
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            "It is not a STAC item with assets, nor a list of such items. Of a catalogue or a "
            "collection, name one item."
        ) from None


def _scenes_of_item(item: Json, locate: Callable[[str, str], str]) -> list[Source]:
    name, properties = plain_name(str(item.get("id", ""))), item.get("properties") or {}
    rasters = {
        key: asset
        for key, asset in item["assets"].items()
        if _RASTER.search(asset.get("type") or "") or _RASTER.search(asset["href"])
    }
    data = {
        key: asset
        for key, asset in rasters.items()
        if "data" in (roles := asset.get("roles") or ()) or _PREVIEWS.isdisjoint([key, *roles])
    } or rasters
    if not data:
        raise InputError(f"The item {name} has no asset that is a TIFF or JPEG 2000 image.")
    # Earth Search takes the offset out of the pixels, and lists it all the same.
    has_offset = not properties.get("earthsearch:boa_offset_applied")

    def source(label: str, key: str) -> Source:
        declared = [_declared(band, has_offset) for band in _bands(data[key])]
        return Source(label, locate(data[key]["href"], key), declared=declared)

    names = _layer_names(data)
    members = [source(layer, key) for key, layer in names.items()]
    hints = [item.get("id"), item.get("collection"), properties.get("platform")]
    product_id = " ".join(str(hint) for hint in hints if hint)
    if all(products.flags_of(member.name) for member in members):  # no asset is a single band
        whole = [key for key in data if key not in names]
        if len(whole) != 1 or not members:
            labels = [f"{name}/{plain_name(key)}" for key in whole] if whole[1:] else [name]
            images = map(source, labels, whole or data)
            return [replace(image, product_id=product_id) for image in images]
        members.insert(0, source(ALL_BANDS, whole[0]))
    scales = {
        member.name: [band.pop("gain"), band.pop("offset")]
        for member in members
        for band in member.declared
        if "gain" in band and member.name != ALL_BANDS
    }
    return [Source(name, members[0].path, "", tuple(members), product_id=product_id, scales=scales)]


def _layer_names(assets: dict[str, Json]) -> dict[str, str]:
    """Name each asset of one band by its key or, if that names no layer, by its band."""
    single = {key: bands for key, asset in assets.items() if len(bands := _bands(asset)) < 2}
    names = {key: name for key in single if (name := layer_name(key))}
    for key, bands in single.items():
        said = [_common_name(band) or band.get("name") for band in bands]
        is_copy = any(bands == single[other] or key.startswith(other) for other in names)
        name = layer_name(said[0] or "") if said else None
        if name and not is_copy and name not in names.values():  # such as `red-jp2` beside `red`
            names[key] = name
    return names


def _bands(asset: Json) -> list[Json]:
    """STAC 1.1 has one list, and lets the asset speak for all bands; 1.0 has two lists."""
    lists = [asset.get(key) or [] for key in ("bands", "eo:bands", "raster:bands")]
    shared = {
        key: asset[key] for key in ("nodata", "raster:scale", "raster:offset") if key in asset
    }
    return [
        shared | {key: value for bands in lists if bands[i:] for key, value in bands[i].items()}
        for i in range(max(*map(len, lists), bool(shared)))
    ]


def _common_name(band: Json) -> str | None:
    return band.get("eo:common_name") or band.get("common_name")


def _declared(band: Json, has_offset: bool) -> Json:
    """The fields of a `Band` that the item gives."""
    declared: Json = {}
    if name := _common_name(band) or band.get("name"):
        declared["name"] = str(name)
    if isinstance(band.get("nodata"), int | float) and abs(band["nodata"]) < float("inf"):
        declared["nodata"] = band["nodata"]
    gain, offset = (band.get(f"raster:{key}", band.get(key)) for key in ("scale", "offset"))
    if gain or offset:
        declared |= {"gain": float(gain or 1), "offset": float(offset or 0) * has_offset}
    return declared
