"""Cloud Optimised GeoTIFFs, such as `labels.tif`, with what a GIS keeps beside them.

A file has all directories first, then the blocks from the smallest level up. GDAL's COG driver
took 1.04 s for a map that this writes in 0.15 s.
"""

import io
import threading
import warnings
from collections.abc import Sequence
from functools import partial
from itertools import accumulate, chain, repeat
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, SubElement, parse, tostring

import imagecodecs
import numpy as np
import tifffile

from swarmseg.core.files import replacing
from swarmseg.core.raster import Georeference, Labels, read_by_tiles
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.writers.pyramid import Pyramid, Reader, compress_blocks
from swarmseg.io.writers.spool import Spool, Ticket, plainly_named, scratch_beside

_READ_SIDE = 1024
_GDAL_METADATA, _GDAL_NODATA = 42112, 42113
Tag = tuple[Any, ...]  # as tifffile takes one: code, type, count, value, whether to write it once

# Pixel scale, tie points, transformation, the three GeoKey tags, and RPCs.
_CODES = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_one_writer = threading.Lock()  # the filters of warnings are the whole process's
# The name of each column of the attribute table, with GDAL's codes for its type and its use.
_FIELDS = (("Value", 0, 5), ("Name", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8))


def write_labels(
    path: Path,
    labels: Labels,
    georeference: Georeference,
    names: Sequence[str],
    colours: Sequence[str],
) -> None:
    """Write the map and its `.aux.xml`. Names and `#rrggbb` colours are those of classes 1..k."""
    write_cog(
        path,
        Pyramid(labels.grid.height, labels.grid.width, 1, labels.dtype),
        lambda window: labels.read(window)[..., None],
        labels.grid,
        georeference,
        nodata=0,  # a TIFF palette has no alpha: this is what makes entry 0 transparent
        palette=palette_of(colours, labels.dtype),
        auxiliary=[_describe_classes(names, colours)],
    )


def palette_of(colours: Sequence[str], dtype: np.dtype) -> np.ndarray:
    """(3, a column for each value of the type), in 16 bits."""
    palette = np.zeros((3, np.iinfo(dtype).max + 1), np.uint16)
    palette.T[1 : len(colours) + 1] = [list(bytes.fromhex(colour[1:])) for colour in colours]
    return palette * 257


class WrittenLabels(Labels):
    """A map that `write_labels` wrote. It keeps no file open, so it is small and safe to share."""

    def __init__(self, path: Path, n_classes: int, overview: int = 0) -> None:
        self.path, self.n_classes = path.absolute(), n_classes
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages[overview].aspage()
            self.grid = Grid.square(page.imagelength, page.imagewidth, _READ_SIDE)
            self.blocks = Grid.square(page.imagelength, page.imagewidth, page.tilewidth)
            tags = page.tags["TileOffsets"], page.tags["TileByteCounts"]
            # Where the two tables are, and the size of an entry. A huge map's are megabytes long.
            self.tables = [(tag.valueoffset, tag.valuebytecount // tag.count) for tag in tags]

    def read(self, window: Window) -> np.ndarray:
        with self.path.open("rb") as file:
            part = read_by_tiles(partial(self._read_in_block, file), self.blocks, window)
        return np.ascontiguousarray(part)

    def _read_in_block(self, file: BinaryIO, window: Window) -> np.ndarray:
        index = self.blocks.index_at(window.top, window.left)
        offset, size = (
            int.from_bytes(_read_at(file, start + index * length, length), "little")
            for start, length in self.tables
        )
        block = np.empty((self.blocks.tile_height, self.blocks.tile_width), self.dtype)
        imagecodecs.deflate_decode(_read_at(file, offset, size), out=block.data.cast("B"))
        return block[window.within(self.blocks[index])]


def _read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def write_cog(
    path: Path,
    pyramid: Pyramid,
    read: Reader,
    tiles: Grid,
    georeference: Georeference,
    nodata: float,
    *,
    palette: np.ndarray | None = None,
    metadata: bytes | None = None,
    auxiliary: Sequence[Element] = (),
) -> None:
    """Write what `read` gives, in one parallel pass that reads at most one of `tiles` at a time.

    `palette` is a TIFF colour map, `metadata` is GDAL's XML for its own tag, and `auxiliary` is
    what GDAL keeps beside a file, in `.aux.xml`.
    """
    with scratch_beside(path) as scratch, replacing(path) as partial:
        tags, beside = _encode_georeference(georeference, scratch)
        if metadata:
            tags.append((_GDAL_METADATA, "s", 0, metadata, False))
        spool = Spool(scratch)
        blocks = compress_blocks(pyramid, read, tiles, spool, f"Writing {path.name}")
        with partial.open("wb") as file:
            file.write(
                _point_at(
                    blocks, empty_file(pyramid, nodata, palette, tags, georeference.pixel_metres)
                )
            )
            file.writelines(spool.get_each(chain(*reversed(blocks))))
    _write_aux_xml(path, [*beside, *auxiliary])


def empty_file(
    pyramid: Pyramid,
    nodata: float,
    palette: np.ndarray | None,
    tags: list[Tag],
    pixel_metres: list[float] | None = None,
) -> io.BytesIO:
    """A TIFF with every level's directory and no pixels."""
    file = io.BytesIO()
    per_centimetre = 0.01 / np.array(pixel_metres) if pixel_metres else None
    bands = (pyramid.n_bands,) if pyramid.n_bands > 1 else ()
    with tifffile.TiffWriter(file, bigtiff=pyramid.needs_bigtiff) as tiff:
        for depth, level in enumerate(pyramid.levels):
            tiff.write(
                repeat(b"", len(level)),
                shape=(level.height, level.width, *bands),
                dtype=pyramid.dtype,
                tile=(level.tile_height, level.tile_width),
                photometric="minisblack" if palette is None else "palette",
                colormap=palette,
                planarconfig="contig" if bands else None,
                extrasamples=["unspecified"] * (pyramid.n_bands - 1) or None,
                compression="adobe_deflate",
                predictor=pyramid.predictor,
                subfiletype=1 if depth else 0,
                extratags=[(_GDAL_NODATA, "s", 0, str(nodata), False), *([] if depth else tags)],
                resolution=None if per_centimetre is None else tuple(per_centimetre / 2**depth),
                resolutionunit="centimeter" if pixel_metres else None,
                metadata=None,
                software="swarmseg",
            )
    return file


def _point_at(blocks: list[list[Ticket]], header: io.BytesIO) -> bytes:
    """Fill in where each block will be, once they are appended from the last level to the first."""
    end = header.seek(0, io.SEEK_END)
    header.seek(0)
    with tifffile.TiffFile(header) as tiff:
        for page, level in reversed(list(zip(tiff.pages, blocks, strict=True))):
            sizes = [block.size for block in level]
            *offsets, end = accumulate(sizes, initial=end)
            tags = page.aspage().tags
            tags["TileOffsets"].overwrite(offsets)
            tags["TileByteCounts"].overwrite(sizes)
    return header.getvalue()


def _encode_georeference(
    georeference: Georeference, scratch: Path
) -> tuple[list[Tag], list[Element]]:
    """Return the tags that GDAL writes for this place into a file of one pixel.

    With them come the `.aux.xml` entries for what tags cannot hold, such as a rotated pole.
    """
    if georeference == Georeference(pixel_metres=georeference.pixel_metres):
        return [], []
    sample, sidecar = scratch / "sample.tif", scratch / "sample.tif.aux.xml"
    with plainly_named(scratch) as link:
        _write_sample(link / sample.name, georeference)
    with tifffile.TiffFile(sample) as tiff:
        found = [tag for tag in tiff.pages.first.tags if tag.code in _CODES]
        tags: list[Tag] = [tag.astuple() for tag in found]
    return tags, list(parse(sidecar).getroot()) if sidecar.exists() else []


def _write_sample(path: Path, georeference: Georeference) -> None:
    import rasterio
    from rasterio.control import GroundControlPoint

    place: dict[str, Any] = {"crs": georeference.crs}
    if georeference.transform:  # a GeoTIFF holds a transform or control points, never both
        place["transform"] = rasterio.Affine(*georeference.transform)
    elif georeference.gcps:
        points = [GroundControlPoint(*point) for point in georeference.gcps]
        place = {"gcps": points, "crs": georeference.gcp_crs or rasterio.CRS()}
    with _one_writer, warnings.catch_warnings(), rasterio.Env(GDAL_PAM_ENABLED="YES"):
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path, "w", "GTiff", 1, 1, 1, dtype="uint8", **place) as sample:
            sample.update_tags(ns="RPC", **georeference.rpcs)


def _write_aux_xml(path: Path, entries: Sequence[Element]) -> None:
    if entries:
        root = Element("PAMDataset")
        root.extend(entries)
        with replacing(path.with_name(f"{path.name}.aux.xml")) as partial:
            partial.write_bytes(tostring(root, "unicode").encode())


def _describe_classes(names: Sequence[str], colours: Sequence[str]) -> Element:
    """Category names for any GDAL, and an attribute table, from which QGIS builds its legend."""
    band = Element("PAMRasterBand", band="1")
    _add_texts(SubElement(band, "CategoryNames"), "Category", ["", *names])
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, field in enumerate(_FIELDS):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, value in zip(("Name", "Type", "Usage"), field, strict=True):
            _add_texts(definition, tag, [value])
    shown = [number for number, name in enumerate(names, 1) if name]  # not those merged away
    for index, number in enumerate(shown):
        row = SubElement(table, "Row", index=str(index))
        _add_texts(row, "F", [number, names[number - 1], *bytes.fromhex(colours[number - 1][1:])])
    return band


def describe_bands(names: Sequence[str], scale: float) -> bytes:
    """The bands' names and their scale, as the XML of GDAL's metadata tag."""
    root = Element("GDALMetadata")
    for index, name in enumerate(names):
        # GDAL unescapes these values once more after it has parsed the XML.
        items = {"description": name.replace("&", "&amp;"), "scale": repr(scale), "offset": "0"}
        for role, text in items.items():
            SubElement(root, "Item", name=role.upper(), sample=str(index), role=role).text = text
    return tostring(root, "unicode").encode()


def _add_texts(parent: Element, tag: str, values: Sequence[object]) -> None:
    for value in values:
        SubElement(parent, tag).text = str(value)
