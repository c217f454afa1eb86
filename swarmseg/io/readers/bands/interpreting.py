"""What an image's bands mean: their product, roles, fill and units, and which are not ground.

Evidence counts in one order: the user's setting, what the file or its catalogue states, the names
of the file and its bands, and last the values, which are those of the whole acquisition.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from swarmseg.core.errors import InputError, listed
from swarmseg.io import products
from swarmseg.io.products.description import Levels, Scale, band_id
from swarmseg.io.readers import formats
from swarmseg.io.readers.bands.band_names import (
    Layer,
    date_in,
    natural_order,
    parse_layer,
    role_of_name,
)
from swarmseg.io.readers.decoder import QUALITY, Band, Decoder, Header, decoding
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
_UNITS_OF_REFLECTANCE = ("", "1", "none", "reflectance")
_LARGEST_GAIN = 0.1  # of reflectance, which 8 bits reach under a very low sun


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
    stated = "" if reading.legacy_products else source.stated or header.stated
    clues = replace(clues, dtype=header.dtype.name, pixel_sizes=sizes, stated=stated)
    clues = replace(clues, is_legacy=reading.legacy_products)
    product = products.recognise(clues, reading.product)
    # Roles change no value and no choice of bands, so plain files keep those that their names show.
    sensor = product or (reading.product == "none" and products.recognise(clues, "auto"))
    usual = sensor.roles_of(clues) if sensor else _roles_by_wavelength(header.bands)
    roles = _roles(header.bands, named, usual, is_set=bool(products.by_setting(reading.product)))
    names = source.product_id, *clues.path.split("/")[::-1], stated
    day = date_in(" ".join(names)) if sensor or source.product_id else ""
    has_dates = any(band.date for band in header.bands) or any(layer.scene for layer in named)
    header.bands = [
        replace(band, role=role, date=(band.date or layer.scene) if has_dates else day)
        for band, layer, role in zip(header.bands, named, roles, strict=True)
    ]
    if reading.product != "none":
        header.bands = _with_reasons(header.bands, named, product, reading.legacy_products)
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


def _roles(bands: list[Band], named: list[Layer], usual: list[str], is_set: bool) -> list[str]:
    """A stated role holds unless the user has set the product, or several bands share it."""
    stated = [band.role for band in bands]
    return [
        own
        if own and stated.count(own) == 1 and not (is_set and role)
        else role or role_of_name(layer.name) or own
        for own, role, layer in zip(stated, usual, named, strict=True)
    ]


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
        is_key = are_files and not (band.date or band.is_auxiliary or natural_order(name))
        layer = None if is_plain or is_quality or is_key else parse_layer(name)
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
    bands: list[Band], named: list[Layer], product: products.Product | None, keeps_haze: bool
) -> list[Band]:
    marked = []
    for band, layer in zip(bands, named, strict=True):
        is_extra = product and layer.name and re.fullmatch(product.extras, layer.name, re.I)
        if is_extra or not layer.is_band:
            # A mean or a median of flags is no flag.
            flags = None if _REDUCER.search(band.name) else products.flags_of(layer.name.upper())
            flags = flags._replace(haze=()) if flags and keeps_haze else flags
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
    if product.clips_to_fill(clues) and clues.dtype == "uint8" and len(data) == 1:
        return  # dark water is 0 too, so only a margin counts, as in any other image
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
    """Give each band its gain and offset. `decoder` is the whole image, whatever `area` is."""
    header = decoder.header
    if isinstance(reading.reflectance, list):
        gain, offset = reading.reflectance
        header.bands = [replace(band, gain=gain, offset=offset) for band in header.bands]
        return
    if not (reading.reflectance and (header.product or source.scales)):
        return
    bands, product, clues = header.bands, header.product, header.clues
    reflective = [index for index, band in enumerate(bands) if _is_reflective(band)]
    scales = {
        index: Scale(factors[0], factors[1], "as its metadata says")
        for index, band in enumerate(bands)
        if (factors := _scale_in(source, band))
        and (index in reflective or band.name in source.scales)
    }
    # A file's own gain above 1 is no reflectance's. MODIS states its divisor in that place.
    unscaled = [
        i for i in reflective if i not in scales and bands[i].gain >= 1 and not bands[i].offset
    ]
    land = [index for index in reflective if not bands[index].left_out]
    if product and clues and reflective:
        shown = (land or reflective)[:4]
        if scales and not unscaled:  # one band is enough to check them, and may be remote
            shown = [index for index in shown if bands[index].role == "red"] or shown[:1]
        if probe:
            tiles = [] if clues.is_legacy else source.acquisition
            clues = replace(clues, levels=cache(partial(_levels, decoder, shown, tiles)))
        if unscaled and (usual := _usual_scale(product, clues)):
            scales |= dict.fromkeys(unscaled, usual)
        if not clues.is_legacy:
            scales |= {i: product.checked(scales[i], clues) for i in reflective if i in scales}
    header.bands = [
        replace(band, gain=scales[index].gain, offset=scales[index].offset)
        if index in scales
        else band
        for index, band in enumerate(bands)
    ]
    if scaled := [index for index in land + reflective if index in scales]:
        header.notes.insert(0, _note_on_units(bands[scaled[0]].unit, scales[scaled[0]]))
    lacking = [bands[index].name for index in land if index in unscaled and index not in scales]
    if lacking and header.dtype.kind != "f":
        header.notes.append(
            f"Nothing says how to make reflectance of {listed(lacking) if scaled else 'it'}, so "
            "the stored numbers are used. `reflectance=GAIN,OFFSET` gives the factors."
        )


def _levels(decoder: Decoder, bands: list[int], acquisition: list[str]) -> Levels:
    """Return the image's own levels, or the lowest among the tiles of its acquisition."""
    found = []
    for path in acquisition:
        with suppress(InputError), decoding():  # a damaged tile fails on its own
            tile = formats.open_part(path)
            if tile.header.dtype == decoder.header.dtype:
                found.append(probing.levels(tile, [0, 1, 2][: len(tile.header.bands)]))
    known = [one for one in found if one.dark > 0] or [probing.levels(decoder, bands)]
    darkest, dark, bright = zip(*known, strict=True)
    return Levels(min(darkest), min(dark), max(bright))


def _usual_scale(product: products.Product, clues: products.Clues) -> Scale | None:
    if not clues.is_from_browser:
        return product.usual_scale(clues)
    # Its mosaics hold whole numbers in place of reflectance, so the stretch does not apply.
    white = (clues.is_legacy or not clues.says("Mosaic")) and _WHITE.get(clues.dtype)
    return Scale(1 / white, 0, "as the Copernicus Browser stores it") if white else None


def _note_on_units(unit: str, scale: Scale) -> str:
    is_reflectance = unit.lower() in _UNITS_OF_REFLECTANCE and scale.gain < _LARGEST_GAIN
    what = "reflectance" if is_reflectance else f"in {unit or 'its own units'}"
    return (
        f"Values are {what}, stored x {scale.gain:.4g} {scale.offset + 0:+.4g}, {scale.reason}. "
        "`reflectance=false` keeps the stored numbers, and `reflectance=GAIN,OFFSET` sets other "
        "factors."
    )


def _is_reflective(band: Band) -> bool:
    if band.role:
        return not re.fullmatch(r"thermal2?|[vh][vh]", band.role)
    return not band.left_out and bool(re.search(r"(?i)(^|_)b\d", band.name))


def _scale_in(source: Source, band: Band) -> list[float] | None:
    names = [band.name, band.name.lower(), band_id(band.name.upper()), band.role]
    return next((source.scales[name] for name in names if name in source.scales), None)
