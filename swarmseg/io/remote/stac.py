"""A STAC item as a scene: which of its assets are bands, and what it says of their values."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from swarmseg.core.errors import InputError, listed
from swarmseg.core.urls import plain_name
from swarmseg.io import products
from swarmseg.io.readers.bands.band_names import natural_order, role_of_name
from swarmseg.io.readers.finding.scenes import layer_name
from swarmseg.io.readers.source import ALL_BANDS, Source
from swarmseg.io.remote import fetching

Json = dict[str, Any]

_RASTER = re.compile(r"(?i)image/(x\.geo|geo|vnd\.stac\.geo)?(tiff|jp2)|\.(tiff?|jp2)(\?|$)")
_PREVIEWS = {"thumbnail", "overview", "visual", "preview", "metadata"}
_ORIGIN = ("platform", "constellation", "odc:product", "hls:product", "s2:product_uri")
_WIDEST_VAPOUR_BAND = 0.1  # in micrometres


def scenes_of(item: Json, locate: Callable[[str, str], str], is_legacy: bool) -> list[Source]:
    """List an item's scenes. `locate` turns an `href` and its key into a path."""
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
        if key in names and not products.flags_of(label.upper()):
            declared = [
                (declared or [{}])[0] | {"role": "" if is_legacy else _role(key, data[key])}
            ]
        return Source(label, locate(_href(data[key]), key), declared=declared)

    names = _named_layers(data) if is_legacy else _layers(data)
    members = [source(layer, key) for key, layer in names.items()]
    day = str(properties.get("datetime") or properties.get("start_datetime") or "")[:10]
    hints = [day, item.get("id"), item.get("collection"), properties.get("platform")]
    told: Json = {"product_id": _joined(hints), "stated": _stated(item, properties, has_offset)}
    if all(products.flags_of(member.name) for member in members):  # no asset is a single band
        whole = [key for key in data if key not in names]
        if len(whole) != 1 or not members:
            labels = [f"{name}/{plain_name(key)}" for key in whole] if whole[1:] else [name]
            return [replace(image, **told) for image in map(source, labels, whole or data)]
        members.insert(0, source(ALL_BANDS, whole[0]))
        names[whole[0]] = ALL_BANDS
    scales = {
        member.name: [band.pop("gain"), band.pop("offset")]
        for member in members
        for band in member.declared
        if "gain" in band and member.name != ALL_BANDS
    }
    unused = [key for key in data if key not in names]
    notes = [f"Passed over as side layers or copies: {listed(unused)}."] if unused else []
    scene = Source(name, members[0].path, members=tuple(members), notes=notes, scales=scales)
    return [replace(scene, **told)]


def _joined(words: list[Any]) -> str:
    return " ".join(str(word) for word in words if word)


def _stated(item: Json, properties: Json, has_offset: bool) -> str:
    """Return the item's origin and processing, in the words of products' names."""
    baseline = properties.get("s2:processing_baseline")
    origin = [item.get("collection"), *map(properties.get, _ORIGIN)]
    return _joined([*origin, baseline and f"_N{baseline}", not has_offset and "harmonised"])


def _href(asset: Json) -> str:
    """Prefer another link over HTTP to one that cannot be read, or that may need credentials."""
    href, others = asset["href"], (asset.get("alternate") or {}).values()
    scheme = href.partition("://")[0] if "://" in href else "file"
    if scheme in ("http", "https", "file") or (scheme == "s3" and not fetching.is_unsigned()):
        return href
    return next((one["href"] for one in others if one["href"].startswith("http")), href)


def _layers(assets: dict[str, Json]) -> dict[str, str]:
    """Name the assets that are single bands, in order of wavelength, and the quality layers."""
    named = _named_layers(assets)
    quality = {
        key: name for key in assets if products.flags_of(name := named.get(key, key.upper()))
    }
    bands = {key: _bands(assets[key]) for key in named if key not in quality}
    for key, asset in assets.items():
        said = _bands(asset)
        is_band = _role(key, asset) or _wavelength(asset) or key.startswith("nbart_")
        if is_band and len(said) < 2 and not (said and said in bands.values()):  # nor a copy
            bands[key] = said
    has_cube = any(_bands(asset)[1:] for asset in assets.values())
    if has_cube and all(_role(key, assets[key]) == "pan" for key in bands):
        return quality  # the other bands are in one file, which is an image of its own
    # A product's own names for its bands, such as `B8A`, tell more than keys that name no layer.
    own = {key: layer_name(str(said[0].get("name"))) for key, said in bands.items() if said}
    if all(map(layer_name, bands)) or len({*own.values()} - {None}) < len(bands):
        own = {}
    in_order = sorted(bands, key=lambda key: natural_order(_role(key, assets[key])) or (0, 0))
    in_order.sort(key=lambda key: _wavelength(assets[key]) or 0)
    return {key: own.get(key) or named.get(key, key) for key in in_order} | quality


def _named_layers(assets: dict[str, Json]) -> dict[str, str]:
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


def _role(key: str, asset: Json) -> str:
    """Return the role that a band's common name gives it, or else a key such as `nbart_red`."""
    band = (_bands(asset) or [{}])[0]
    role = role_of_name(_common_name(band) or "")
    width = band.get("eo:full_width_half_max") or band.get("full_width_half_max") or 0
    if role == "nir09" and width > _WIDEST_VAPOUR_BAND:
        return "nir"
    return role or role_of_name(key.removeprefix("nbart_"))


def _wavelength(asset: Json) -> float | None:
    band = (_bands(asset) or [{}])[0]
    return _declared(band, True).get("wavelength")


def _bands(asset: Json) -> list[Json]:
    """STAC 1.1 has one list, and lets the asset speak for all bands; 1.0 has two lists."""
    lists = [asset.get(key) or [] for key in ("bands", "eo:bands", "raster:bands")]
    keys = (
        "nodata",
        "unit",
        "raster:scale",
        "raster:offset",
        "eo:common_name",
        "eo:center_wavelength",
    )
    shared = {key: asset[key] for key in keys if key in asset}
    return [
        shared | {key: value for bands in lists if bands[i:] for key, value in bands[i].items()}
        for i in range(max(*map(len, lists), bool(shared)))
    ]


def _common_name(band: Json) -> str | None:
    return band.get("eo:common_name") or band.get("common_name")


def _declared(band: Json, has_offset: bool) -> Json:
    """The fields of a `Band` that the item gives."""
    declared: Json = {"unit": str(band.get("unit") or "")}
    if name := _common_name(band) or band.get("name"):
        declared["name"] = str(name)
    if centre := band.get("eo:center_wavelength") or band.get("center_wavelength"):
        declared["wavelength"] = centre * 1000 if centre < 20 else centre  # it should be in um
    if isinstance(band.get("nodata"), int | float) and abs(band["nodata"]) < float("inf"):
        declared["nodata"] = band["nodata"]
    gain, offset = (band.get(f"raster:{key}", band.get(key)) for key in ("scale", "offset"))
    if gain or offset:
        declared |= {"gain": float(gain or 1), "offset": float(offset or 0) * has_offset}
    return declared
