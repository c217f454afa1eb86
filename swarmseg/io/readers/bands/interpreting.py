"""What an image's bands mean: their product, roles, fill and units, and which are not ground."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from swarmseg.io import products
from swarmseg.io.products.description import Scale, band_id
from swarmseg.io.readers.bands.band_names import Layer, parse_layer, role_of_name
from swarmseg.io.readers.decoder import QUALITY, Band, Decoder, Header
from swarmseg.io.readers.finding.grouping import clues_of
from swarmseg.io.readers.pixels import probing
from swarmseg.io.readers.source import Source

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading

_NOT_OF_THE_LAND = {"coastal", "nir09", "cirrus", "pan", "thermal", "thermal2"}
_QUALITY_BAND = re.compile(
    r"(?i)(pixel[_ ]?|summary|detailed|sur_refl_)?(qa|qc|quality)([_ ].+|\d+m)?|mask|flags"
    r"|(cloud|shadow|data|valid)[_ ]?(mask|flags?|prob[a-z]*)|(sur_refl_)?state_\d+k?m|cl[mp]"
)
# Earth Engine adds one to every band's name in a composite.
_REDUCER = re.compile(r"_(median|mean|min|max|mode|first|p\d+)$")
_NANOMETRES = {"blue": 475, "green": 555, "red": 650, "nir": 845, "swir1": 1610, "swir2": 2200}
_NANOMETRES_OFF = 45
# As the Copernicus Browser stretches them.
_WHITE = {"uint8": 255, "uint16": 65535}


def interpret(
    header: Header, source: Source, reading: "Reading", layers: Sequence[Header] = ()
) -> None:
    """Fill in what names tell. `layers` has a header for each band that is a file of its own."""
    named = _layers_named(header.bands, are_files=bool(layers))
    sizes = {
        band_id(layer.name.upper()): math.hypot(*transform[:4:3])
        for layer, own in zip(named, layers or [header] * len(named), strict=True)
        if (transform := own.georeference.transform)
    }
    path = (source.members or [source])[0].path
    clues = clues_of(path, (layer.level + layer.name for layer in named), source.product_id)
    clues = replace(clues, dtype=header.dtype.name, pixel_sizes=sizes)
    product = products.recognise(clues, reading.product)
    # Roles change no value and no choice of bands, so plain files keep those that their names show.
    sensor = product or (reading.product == "none" and products.recognise(clues, "auto"))
    roles = sensor.roles_of(clues) if sensor else _roles_by_wavelength(header.bands)
    header.bands = [
        replace(band, role=role or role_of_name(layer.name), date=band.date or layer.scene)
        for band, layer, role in zip(header.bands, named, roles, strict=True)
    ]
    if reading.product != "none":
        header.bands = _with_reasons(header.bands, named, product)
    if product:
        header.product, header.clues = product, clues
        header.notes.append(f"It is taken as {product.title} (`product`).")
        if not reading.keep_fill:
            _declare_fill(header, product, clues, reading)
    elif products.by_setting(reading.product):
        header.notes.append(
            f"`product={reading.product}` does nothing, as its bands are not named as that "
            "product's. `roles` and `reflectance` describe any bands."
        )


def _layers_named(bands: list[Band], are_files: bool) -> list[Layer]:
    """A name may also hold a date, as in `20200704_B4`, or a remark, as in `B4 (665 nm)`."""
    layers = []
    reducers = {found and found[0] for found in (_REDUCER.search(band.name) for band in bands)}
    reducer = (len(reducers) == 1 and reducers.pop()) or ""
    names = [band.name.removesuffix(reducer) for band in bands]
    for band, whole in zip(bands, names, strict=True):
        name = re.sub(r"\s*[,(].*", "", whole)
        # In one file, `Band 4` only counts the bands.
        is_plain = not name or (not are_files and re.match(r"(?i)band[ _]?\d", name))
        is_quality = band.flags or products.flags_of(name.upper()) or _QUALITY_BAND.fullmatch(name)
        layer = None if is_plain or is_quality else parse_layer(name)
        layers.append(layer or Layer("", "" if is_plain else name, is_band=not is_quality))
    are_alike = len({layer.scene for layer in layers if layer.is_band and layer.name}) == 1
    return [
        layer
        if not layer.scene or (are_alike and layer.is_band) or re.search(r"\d", layer.scene)
        else Layer("", name, is_band=True)
        for name, layer in zip(names, layers, strict=True)
    ]


def _roles_by_wavelength(bands: list[Band]) -> list[str]:
    roles = [""] * len(bands)
    known = {
        i: band.wavelength for i, band in enumerate(bands) if band.wavelength and not band.left_out
    }
    for role, ideal in _NANOMETRES.items() if known else ():
        gap, index = min((abs(wavelength - ideal), index) for index, wavelength in known.items())
        if gap < _NANOMETRES_OFF and not role_of_name(bands[index].name):
            roles[index] = role
    return roles


def _with_reasons(
    bands: list[Band], named: list[Layer], product: products.Product | None
) -> list[Band]:
    marked = []
    for band, layer in zip(bands, named, strict=True):
        is_extra = product and layer.name and re.fullmatch(product.extras, layer.name, re.I)
        if is_extra or not layer.is_band:
            # A mean or a median of flags is no flag.
            flags = None if _REDUCER.search(band.name) else products.flags_of(layer.name.upper())
            marked.append(replace(band, left_out=QUALITY, flags=flags, role=""))
        elif band.role in _NOT_OF_THE_LAND or layer.level in ("ST_", "BT_"):
            marked.append(replace(band, left_out="thermal, panchromatic or atmospheric"))
        else:
            marked.append(band)
    return marked


def _declare_fill(
    header: Header, product: products.Product, clues: products.Clues, reading: "Reading"
) -> None:
    data = [band for band in header.bands if band.left_out != QUALITY]
    if reading.nodata is not None or all(band.nodata is not None for band in data):
        return
    where = "every" if product.clips_to_fill(clues) else "any"
    header.notes.append(f"{product.fill:g} in {where} band is its fill. `keep_fill=true` keeps it.")
    if where == "every":
        header.fill_in_every_band = product.fill
    else:
        header.bands = [
            replace(band, nodata=product.fill) if band in data and band.nodata is None else band
            for band in header.bands
        ]


def calibrate(decoder: Decoder, source: Source, reading: "Reading", probe: bool) -> None:
    """Give each band the gain and offset that make reflectance of it."""
    header, clues = decoder.header, decoder.header.clues
    if isinstance(reading.reflectance, list):
        gain, offset = reading.reflectance
        header.bands = [replace(band, gain=gain, offset=offset) for band in header.bands]
        return
    if not (reading.reflectance and (header.product or source.scales)):
        return
    usual = None
    own = {index: _scale_in(source, band) for index, band in enumerate(header.bands)}
    reflective = [index for index, band in enumerate(header.bands) if _is_reflective(band)]
    unscaled = [
        index
        for index in reflective
        if not own[index] and (header.bands[index].gain, header.bands[index].offset) == (1, 0)
    ]
    land = [index for index in unscaled if not header.bands[index].left_out]
    if unscaled and header.product and clues:
        if probe:
            look = partial(probing.value_range, decoder, (land or unscaled)[:4])
            clues = replace(clues, value_range=cache(look))
        usual = (
            _browsers_scale(clues) if clues.is_from_browser else header.product.usual_scale(clues)
        )
    for index, band in enumerate(header.bands):
        factors = own[index] or (usual[:2] if usual and index in unscaled else None)
        if factors and (index in reflective or band.name in source.scales):
            header.bands[index] = replace(band, gain=factors[0], offset=factors[1])
    first = next(filter(None, (own[index] for index in reflective)), None)
    found = Scale(first[0], first[1], "as its metadata says") if first else usual
    if found:
        header.notes.insert(
            0,
            f"Values are reflectance, stored x {found.gain:.4g} {found.offset:+.4g}, "
            f"{found.reason}. `reflectance=false` keeps the stored numbers, and "
            "`reflectance=GAIN,OFFSET` sets other factors.",
        )
    elif land and clues and not clues.dtype.startswith("float"):
        header.notes.append(
            "Nothing says how to make reflectance of it, so the stored numbers are used. "
            "`reflectance=GAIN,OFFSET` gives the factors."
        )


def _is_reflective(band: Band) -> bool:
    if band.role:
        return not re.fullmatch(r"thermal2?|[vh][vh]", band.role)
    return not band.left_out and bool(re.search(r"(?i)(^|_)b\d", band.name))


def _scale_in(source: Source, band: Band) -> list[float] | None:
    names = [band.name, band.name.lower(), band_id(band.name.upper()), band.role]
    return next((source.scales[name] for name in names if name in source.scales), None)


def _browsers_scale(clues: products.Clues) -> Scale | None:
    white = _WHITE.get(clues.dtype)
    return Scale(1 / white, 0, "as the Copernicus Browser stores it") if white else None
