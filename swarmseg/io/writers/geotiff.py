"""A Cloud Optimised GeoTIFF: all directories first, then the blocks from the smallest level up."""

import io
from collections.abc import Sequence
from itertools import accumulate, chain, repeat
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import tifffile

from swarmseg.core.files import replacing
from swarmseg.core.raster import Georeference
from swarmseg.core.tiles import Grid
from swarmseg.io.writers.georeferencing import Tag, encode_georeference
from swarmseg.io.writers.pyramid import Pyramid, Reader, compress_blocks
from swarmseg.io.writers.sidecars import write_aux_xml
from swarmseg.io.writers.spool import Spool, Ticket, scratch_beside

_GDAL_METADATA, _GDAL_NODATA = 42112, 42113


def write_cog(
    path: Path,
    pyramid: Pyramid,
    read: Reader,
    tiles: Grid,
    georeference: Georeference,
    nodata: int,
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
        tags, beside = encode_georeference(georeference, scratch)
        if metadata:
            tags.append((_GDAL_METADATA, "s", 0, metadata, False))
        spool = Spool(scratch)
        blocks = compress_blocks(pyramid, read, tiles, spool, f"Writing {path.name}")
        with partial.open("wb") as file:
            file.write(_point_at(blocks, empty_file(pyramid, nodata, palette, tags)))
            file.writelines(spool.get_each(chain(*reversed(blocks))))
    write_aux_xml(path, [*beside, *auxiliary])


def empty_file(
    pyramid: Pyramid, nodata: int, palette: np.ndarray | None, tags: list[Tag]
) -> io.BytesIO:
    """A TIFF with every level's directory and no pixels."""
    file = io.BytesIO()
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
