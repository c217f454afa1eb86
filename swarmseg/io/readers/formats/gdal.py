"""Decoding through GDAL, which serves every georeferenced format."""

import os
import re
import struct
import warnings
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning
from rasterio.session import DummySession

from swarmseg.core.errors import InputError
from swarmseg.core.files import Scratch
from swarmseg.core.raster import Georeference
from swarmseg.core.tiles import Window
from swarmseg.io.readers import archives, endings
from swarmseg.io.readers.decoder import (
    BAD,
    ENORMOUS,
    Band,
    Decoded,
    Decoder,
    Header,
    Part,
    PerThread,
    check_complete,
    check_size,
)
from swarmseg.io.readers.formats import BandAxis, identify

_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",  # ask for each sidecar; do not list the folder
    "GDAL_NUM_THREADS": "1",
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that path takes a cut-off file for a whole one
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",  # a file that it would leave beside an archive
    "VRT_SHARED_SOURCE": "0",  # or the threads' handles would share their sources
    # Remote sources are refused by name. These two stop any that a sidecar might bring in.
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://",
}
_CACHE_BYTES = 32 * 2**20
_BEYOND_GDAL = re.compile('["\udc80-\udcff]')  # a quote, or a byte that is not UTF-8
_LINE_BY_LINE = {"JPEG", "PNG", "GIF", "AAIGrid"}
# Never a VRT, which could name a remote file.
_DRIVERS_IN_ARCHIVES = ["GTiff", "JP2OpenJPEG", "JPEG", "PNG"]

# Each block is read once, so GDAL's default of 5 % of all memory would be filled for nothing.
if "GDAL_CACHEMAX" not in os.environ:
    rasterio.env.set_gdal_config("GDAL_CACHEMAX", _CACHE_BYTES)


def list_parts(path: str) -> list[Part]:
    """A GeoPackage has an image for each of its tables of tiles."""
    if identify(path).driver != "GPKG":
        return [Part()]
    with environment(), open_dataset(path, "GPKG") as package:
        tables = [name.rpartition(":")[2] for name in package.subdatasets]
    return [Part(table, table) for table in tables] or [Part()]


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    driver = identify(path).driver
    decoder = GdalDecoder(path, driver, f'GPKG:"{{}}":{key}' if key else "{}")
    header, size = decoder.header, Path(path).stat().st_size
    check_size(header.height, header.width, len(header.bands), size)
    if driver == "ENVI":  # GDAL gives zeros for what is missing
        with environment():
            tags = decoder.handle.get().tags(ns="ENVI")
        n_bytes = header.height * header.width * len(header.bands) * header.dtype.itemsize
        if tags.get("file_compression") != "1":
            check_complete(size, int(tags.get("header_offset", 0)) + n_bytes)
    if driver == "HFA":
        _check_entries(path, size)
    return decoder


def open_in_archive(path: str) -> Decoder:
    # As on disk, a file's content tells its format, whatever its ending says.
    decoder = GdalDecoder(archives.name_for_gdal(path), _DRIVERS_IN_ARCHIVES)
    header = decoder.header
    if header.height * header.width > ENORMOUS and (size := archives.size_of(path)):
        check_size(header.height, header.width, len(header.bands), size)
    with environment():
        dataset = decoder.handle.get()
        if dataset.subdatasets:
            raise InputError("A file of several pages is not read in an archive. Unpack it.")
        header.orientation = int(dataset.tags().get("EXIF_Orientation", 1))
    if archives.is_sequential(path):  # each step back would inflate a stretch again
        header.sequential, header.block = True, (header.block[0], header.width)
    return decoder


def _check_entries(path: str, size: int) -> None:
    """An Erdas file is a tree of entries. GDAL does without lost ones, such as the CRS."""
    with Path(path).open("rb") as file:

        def numbers_at(position: int, count: int) -> tuple[int, ...]:
            check_complete(size, position + 4 * count)
            file.seek(position)
            return struct.unpack(f"<{count}I", file.read(4 * count))

        waiting, seen = {numbers_at(numbers_at(16, 1)[0], 3)[2]}, {0}
        while waiting := waiting - seen:
            seen.add(entry := waiting.pop())
            following, _, _, child, data, length = numbers_at(entry, 6)
            check_complete(size, data + length if data else 0)
            waiting |= {following, child}


def environment() -> rasterio.Env:
    return rasterio.Env(session=DummySession(), **_OPTIONS)


def open_dataset(path: str, driver: str | list[str], pattern: str = "{}", **options: str) -> Any:
    """Call this inside `environment()`. The path is absolute, so it is never taken for a URL.

    `pattern` is GDAL's name for a part of the file, with `{}` in place of the path.
    """
    if _BEYOND_GDAL.search(path) and not path.startswith("/vsi"):
        path = _link_plainly(path)[1]
    name = pattern.replace("{}", path, 1)
    warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module=__name__)
    with rasterio.Env(session=DummySession(), **options) if options else nullcontext():
        return rasterio.DatasetReader(name, driver=driver, sharing=False)


@cache
def _link_plainly(path: str) -> tuple[Scratch, str]:
    """A link to the file, beside links to its sidecars, in a folder that lasts until exit."""
    folder = Scratch()
    stem = endings.split_ending(path)[0]
    for file in path, *endings.sidecars_of(path):
        Path(folder.path, "image" + file.removeprefix(stem)).symlink_to(file)
    return folder, f"{folder.path}/image{path.removeprefix(stem)}"


class GdalDecoder(Decoder):
    def __init__(
        self, path: str, driver: str | list[str], pattern: str = "{}", **options: str
    ) -> None:
        self.handle = PerThread(partial(open_dataset, path, driver, pattern, **options))
        with self._environment():
            dataset = self.handle.get()
            check_size(dataset.height, dataset.width, dataset.count)
            flags = dataset.mask_flag_enums
            self.header = _read_header(dataset)
        # Masks that GDAL derives from nodata or alpha would cost a second read.
        self._shares_mask = flags[0] == [MaskFlags.per_dataset]
        self.header.has_mask = self._shares_mask or not all(flags)
        if not self.header.has_mask and pattern == "{}" and os.access(f"{path}.msk", os.F_OK):
            raise InputError("The mask file beside it (.msk) cannot be read.")

    def read(self, window: Window, bands: list[int]) -> Decoded:
        numbers, area = [band + 1 for band in bands], _area(window)
        with self._environment():
            dataset = self.handle.get()
            if len(set(dataset.dtypes)) == 1:
                pixels = dataset.read(numbers, window=area)
            else:
                layers = [dataset.read(number, window=area) for number in numbers]
                pixels = np.stack(layers, dtype=self.header.dtype)
            return Decoded(pixels, self._read_mask(window, bands))

    def _environment(self) -> AbstractContextManager:
        return environment()

    def _read_mask(self, window: Window, bands: list[int]) -> np.ndarray | None:
        if not self.header.has_mask:
            return None
        numbers = [1] if self._shares_mask else [band + 1 for band in bands]
        with self._environment():
            return self.handle.get().read_masks(numbers, window=_area(window)).all(axis=0)


def _area(window: Window) -> tuple[tuple[int, int], tuple[int, int]]:
    return (window.top, window.bottom), (window.left, window.right)


def _read_header(dataset: Any) -> Header:
    structure = dataset.tags(ns="IMAGE_STRUCTURE") | dataset.tags(1, ns="IMAGE_STRUCTURE")
    dtype = np.result_type(*{name.replace("complex_int16", "complex64") for name in dataset.dtypes})
    bits = int(structure.get("NBITS", 0))
    transparent = [float(value) for value in dataset.tags().get("NODATA_VALUES", "").split()]
    has_key = len(transparent) == dataset.count
    header = Header(
        dataset.height,
        dataset.width,
        dtype,
        _read_bands(dataset, with_nodata=not has_key),
        bits=bits if 0 < bits < 8 * dtype.itemsize and dtype.kind == "u" else None,
        georeference=_read_georeference(dataset),
        zero_is_white=structure.get("MINISWHITE") == "YES" and dtype.kind == "u",
        transparent=transparent if has_key else None,
        alpha_may_be_data=dataset.driver not in ("PNG", "WEBP", "BMP"),
        block=dataset.block_shapes[0],
        sequential=dataset.driver in _LINE_BY_LINE,
        stated=dataset.tags().get("PRODUCT_URI", ""),
    )
    if header.bands[0].colour == "palette" and dtype.kind in "ui":
        header.palette = _read_palette(dataset, header)
    if structure.get("SOURCE_COLOR_SPACE") in ("CMYK", "YCbCrK", "CIELAB"):
        header.notes.append("Its colours are converted to RGB, with no colour profile.")
    return header


def _read_bands(dataset: Any, with_nodata: bool) -> list[Band]:
    nodata = dataset.nodatavals if with_nodata else [None] * dataset.count
    fields = dataset.descriptions, dataset.colorinterp, nodata, dataset.scales, dataset.offsets
    bands = [
        Band((name or "").strip(), colour.name, value, gain, offset, _wavelength(dataset, number))
        for number, (name, colour, value, gain, offset) in enumerate(zip(*fields, strict=True), 1)
    ]
    coded = _with_categories(dataset)
    bands = [replace(band, has_codes=n in coded) for n, band in enumerate(bands, 1)]
    # ENVI's "bad band list" has 0 for a bad band. Copies in other formats keep it with each band.
    listed = dataset.tags(ns="ENVI").get("bbl", "").strip("{} ").split(",")
    if len(listed) != len(bands):
        listed = [dataset.tags(number).get("bbl", "") for number in dataset.indexes]
    return [
        replace(band, left_out=BAD) if re.fullmatch(r"\s*0[0.eE+]*\s*", mark) else band
        for band, mark in zip(bands, listed, strict=True)
    ]


def _with_categories(dataset: Any) -> set[int]:
    """Return the numbers of the bands that name categories, in their tags or in GDAL's XML."""
    tagged = {n for n in dataset.indexes if "flag_meanings" in dataset.tags(n)}
    files = (Path(dataset.name + ".aux.xml"), Path(dataset.name))
    text = "".join(
        file.read_text(errors="replace")
        for file in files
        if file.suffix.lower() in (".xml", ".vrt") and os.access(file, os.R_OK)
    )
    bands = re.findall(r'(?s)RasterBand [^>]*band="(\d+)"(.*?)</...RasterBand>', text)
    return tagged | {int(number) for number, about in bands if "<CategoryNames>" in about}


def _wavelength(dataset: Any, number: int) -> float | None:
    with suppress(KeyError, ValueError):
        value = float(dataset.tags(number)["wavelength"])
        return value * 1000 if value < 20 else value  # micrometres or nanometres
    return None


def _read_palette(dataset: Any, header: Header) -> np.ndarray | None:
    try:
        palette = np.array(list(dataset.colormap(1).values()), np.uint8)
    except ValueError:  # called a palette band, but without one
        return None
    if palette.tolist() == [[0, 0, 0, 255], [255, 255, 255, 255]]:
        header.bits = 1  # this is how GDAL presents a bilevel picture
        return None
    nodata = header.bands[0].nodata
    if dataset.driver == "GTiff" and nodata is not None and nodata in range(len(palette)):
        palette[int(nodata), 3] = 255  # GDAL clears this entry; the setting `nodata` decides
    return palette


def _read_georeference(dataset: Any) -> Georeference:
    points, points_crs = dataset.gcps
    transform = dataset.transform
    is_placed = not (transform.is_identity or transform.is_degenerate)
    if is_placed and not np.isfinite(transform[:6]).all():
        raise InputError("Its geotransform holds a value that is not a finite number.")
    return Georeference(
        crs=dataset.crs.to_wkt() if dataset.crs else None,
        transform=list(transform[:6]) if is_placed else None,
        gcps=[[point.row, point.col, point.x, point.y, point.z or 0.0] for point in points],
        gcp_crs=points_crs.to_wkt() if points and points_crs else None,
        rpcs=dataset.tags(ns="RPC"),
    )
