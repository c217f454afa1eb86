"""Which files, or variables of a file, make one scene: its bands, quality layers and metadata."""

import posixpath
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from swarmseg.core.errors import InputError, listed
from swarmseg.io import products
from swarmseg.io.placing import covers_same_ground
from swarmseg.io.readers import archives, formats
from swarmseg.io.readers.bands.band_names import natural_order, parse_layer, says_it_is_a_band
from swarmseg.io.readers.decoder import Header, decoding
from swarmseg.io.readers.finding.grouping import clues_of, layer_of_file, product_in_one_file
from swarmseg.io.readers.source import ALL_BANDS, Input, Source
from swarmseg.io.readers.unpacking import on_disk

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading

# The quality layers that mean the same beside any files, whether or not they are a product.
_GENERAL_QUALITY = ("QA_PIXEL", "SCL")


def layer_name(key: str) -> str | None:
    """What to call a scene's member, from a catalogue's key. None for a preview or the like."""
    layer = parse_layer(key)
    if layer and not layer.scene and (layer.is_band or _is_quality(layer.name)):
        return layer.level + layer.name
    return None


def scene_of_files(found: Input, reading: "Reading") -> Source | None:
    """The scene that the files are, if their headers bear out their names."""
    members, headers, is_labelled = [], [], False
    for file in found.members:
        layer = layer_of_file(file.path, reading.product)
        if layer and (layer.is_band or _is_quality(layer.name, reading.product)):
            members.append(Source(layer.level + layer.name, file.path))
        if layer and layer.is_band:
            is_labelled = says_it_is_a_band(posixpath.basename(file.path), layer.name)
            # A damaged band stays in its scene, which then fails and is never mapped without it.
            with suppress(InputError), decoding():
                if len(formats.list_parts(file.path)) != 1:
                    return None
                header = formats.open_part(file.path).header
                # The Copernicus Browser may add a band that says where there is data.
                bands = header.bands[:1] if "(Raw)" in file.name else header.bands
                headers.append(replace(header, bands=bands))
    if headers and _fit_together(headers) and (headers[0].georeference.transform or is_labelled):
        return Source(found.name, found.path, members=tuple(_of_one_level(members, reading)))
    return None


def scene_of_variables(
    found: Input, variables: list[Source], reading: "Reading"
) -> tuple[Source | None, list[Source]]:
    """The scene made of a file's variables that are named as bands, and the other variables."""
    bands = [one for one in variables if natural_order(one.name)]
    if len(bands) < 2:
        return None, variables
    headers = [formats.open_part(band.path, band.part).header for band in bands]
    may_have_dates = reading.stack == "all" or reading.product != "none"
    if not _fit_together(headers, n_dates=len(headers[0].bands) if may_have_dates else 1):
        return None, variables
    members = bands + [one for one in variables if _is_quality(one.name.upper(), reading.product)]
    named = ((one, parse_layer(one.name)) for one in variables if one not in members)
    others = [one for one, layer in named if not layer or layer.is_band or layer.scene]
    unused = [one.name for one in variables if one not in members + others]
    note = f"Passed over as side layers: {listed(unused)}. `stack=false` maps them."
    notes = [note] if unused else []
    return Source(found.name, found.path, members=tuple(members), notes=notes), others


def _is_quality(name: str, product_setting: str = "auto") -> bool:
    return name in _GENERAL_QUALITY or (product_setting != "none" and bool(products.flags_of(name)))


def _fit_together(headers: list[Header], n_dates: int = 1) -> bool:
    return all(
        len(header.bands) == n_dates
        and header.palette is None
        and covers_same_ground(header, headers[0])
        for header in headers
    )


def _of_one_level(members: list[Source], reading: "Reading") -> list[Source]:
    """Surface reflectance, unless `bands` asks for that at the top of the atmosphere."""
    is_asked = any(str(band).upper().startswith("TOA_") for band in reading.bands or ())
    wanted, other = ("TOA_", "SR_") if is_asked or reading.product == "none" else ("SR_", "TOA_")
    covered = {natural_order(one.name) for one in members if one.name.startswith(wanted)}
    return [
        one
        for one in members
        if not (one.name.startswith(other) and natural_order(one.name) in covered)
    ]


def _exists(path: str) -> bool:
    return archives.exists(on_disk(path))


def with_side_files(source: Source, reading: "Reading") -> Source:
    bands = [member for member in source.members if not products.flags_of(member.name)]
    path = (bands or [source])[0].path
    clues = clues_of(path, (member.name for member in source.members), source.product_id)
    clues = replace(clues, is_legacy=reading.legacy_products)
    if source.members:
        product = products.recognise(clues, reading.product)
    else:
        product = (product_in_one_file(path, reading.product) or [None])[0]
    is_new = reading.legacy_products and path.endswith("composite_file_format.tif")
    if not product or is_new or "://" in path or not reading.stack:
        return source
    qualities, metadata = product.quality_files(path), product.metadata_files(path)
    source = replace(source, side_files=[*qualities.values(), *metadata])
    if found := [Source(name, file) for name, file in qualities.items() if _exists(file)]:
        members = source.members or (Source(ALL_BANDS, source.path, source.part),)
        source = replace(source, members=(*members, *found))
    file = next(filter(_exists, metadata), None)
    if not file or reading.reflectance is not True:
        return source
    with decoding(f"Its metadata file {posixpath.basename(file)}"):
        return replace(
            source, scales=product.read_scales(archives.read_metadata(on_disk(file)), clues)
        )
