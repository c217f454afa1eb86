"""GDAL's virtual rasters. Every source is checked first, as GDAL would fetch or skip some."""

from pathlib import Path

from swarmseg.core.errors import InputError
from swarmseg.io.readers import endings, formats
from swarmseg.io.readers.decoder import Decoder, check_size, decoding
from swarmseg.io.readers.finding.vrt_sources import sources_of
from swarmseg.io.readers.formats.gdal import GdalDecoder

_DEEPEST_NESTING = 16
_MOST_STRIPS_ACROSS = 8


def open_part(path: str, key: str, band_axis: formats.BandAxis) -> Decoder:
    sources: dict[str, formats.Format | None] = {}
    _check_sources(path, sources, 0)
    decoder = GdalDecoder(path, "VRT")
    header = decoder.header
    check_size(header.height, header.width, len(header.bands), None if sources else 0)
    header.files = [file for source in sources for file in (source, *endings.sidecars_of(source))]
    # GDAL reports blocks of its own, but the cost of a window is set by those of the sources.
    header.block = (1, 1)
    for file, found in sources.items():
        if found and found.module in ("tiff", "pictures"):
            first = formats.open_part(file, "", None).header
            if found.module == "pictures" or first.block[1] >= first.width:
                is_narrow = header.width <= _MOST_STRIPS_ACROSS * first.width
                header.block = (1, header.width if is_narrow else first.width)
                header.sequential = first.sequential
            break
    return decoder


def _check_sources(path: str, checked: dict[str, formats.Format | None], depth: int) -> None:
    if depth > _DEEPEST_NESTING:
        raise InputError("Its sources refer to each other in a circle.")
    for source, is_raw in sources_of(path):
        if source in checked:
            continue
        if not Path(source).exists():
            raise InputError(f"Its source {source} is missing.")
        found = None if is_raw else _check_source(source)
        if found and found.module == "vrt":
            _check_sources(source, checked, depth + 1)
        checked[source] = found


def _check_source(source: str) -> formats.Format:
    with decoding(f"Its source {source}"):
        found = formats.identify(source)
        if found.driver in ("ENVI", "netCDF"):  # GDAL does not notice when these are cut off
            formats.open_part(source, formats.list_parts(source)[0].key)
        return found
