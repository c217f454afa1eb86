"""TIFF. tifffile finds the images and stacks in a file; GDAL decodes those of one page each."""

import logging
import re
import struct
import weakref
from contextlib import suppress
from dataclasses import replace
from functools import partial
from html import unescape
from itertools import accumulate
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from swarmseg.core.errors import InputError
from swarmseg.core.tiles import Window
from swarmseg.io.readers.decoder import (
    RGB,
    Band,
    Decoded,
    Decoder,
    Part,
    Shared,
    bands_of,
    check_complete,
    check_pages,
    check_size,
)
from swarmseg.io.readers.formats import BandAxis, long_strips
from swarmseg.io.readers.formats.arrays import ArrayDecoder, Holder, Mapped, count_pages
from swarmseg.io.readers.formats.gdal import GdalDecoder
from swarmseg.io.readers.formats.stacks import (
    MICROMETRES,
    SliceBySlice,
    Stack,
    array_volume,
    describe_stack,
    slice_axis,
    stacks_of,
    volume_header,
)

# It logs every oddity of a file. Those that matter are raised below.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_ORIENTATION = 274
_OVERVIEW_OR_MASK = tifffile.FILETYPE.REDUCEDIMAGE | tifffile.FILETYPE.MASK
_PLAIN, _CHANNELS = "plain", "channels"
_MERE_NUMBER = re.compile(r"(?i)(page|slice|frame|image|layer|z|t)?[\W_]*[\d\W]*(of \d+)?")
_LARGEST_PIXEL_METRES = 1e-5  # any coarser resolution may be only a size to print at
_FEWEST_PLAIN_SLICES = 8
_PAIRS_COMPARED = 5
_COMPARED_SIDE, _CELLS_ACROSS = 1024, 32
_LEAST_CONCORDANCE = 0.7


def list_parts(path: str) -> list[Part]:
    """A key is a page's offset in the file, or `series:plane`. The first page needs none."""
    with tifffile.TiffFile(path) as tiff:
        _check_last_page(tiff)
        if _is_read_as_series(tiff):
            return [
                Part(f"{index}:{plane}")
                for index, series in enumerate(tiff.series)
                for plane in range(count_pages(series.shape, _axes_of(series)))
            ]
        return [Part("" if page.index == 0 else str(page.offset)) for page in _image_pages(tiff)]


def _image_pages(tiff: tifffile.TiffFile) -> list[Any]:
    pages = [page.aspage() for page in tiff.pages]
    return [page for page in pages if not page.subfiletype & _OVERVIEW_OR_MASK] or pages[:1]


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    with tifffile.TiffFile(path) as tiff:
        if key == _CHANNELS:
            return _Channels(path, _named_pages(tiff), len(_image_pages(tiff)))
        if ":" in key:
            plane = _open_plane(tiff, path, key)
            index = int(key.partition(":")[0])
            return _with_scale(plane, tiff.series[index].keyframe, _voxel_sizes(tiff, index))
        page = tiff.pages.first
        if key:
            tiff.filehandle.seek(int(key))
            page = tifffile.TiffPage(tiff, index=1)
        _check_data(page)
        _check_colours(page)
        pattern = f"GTIFF_DIR:off:{key}:{{}}" if key else "{}"
        if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            pattern = f"GTIFF_RAW:{pattern}"  # GDAL's own conversion garbles a turned picture
        if long_strips.applies_to(page):
            decoder: Decoder = long_strips.LongStrips(path, pattern, page)
        else:
            decoder = GdalDecoder(path, "GTiff", pattern)
            # GDAL offers one huge strip as lines, but can only decode them in order.
            is_split = not page.is_tiled and decoder.header.block[0] < page.rowsperstrip
            decoder.header.sequential = is_split and page.compression != tifffile.COMPRESSION.NONE
        decoder.header.orientation = int(page.tags.valueof(_ORIENTATION, 1))
        decoder.header.palette_is_for_display = tiff.is_imagej or tiff.is_ome
        return _with_scale(decoder, page, _voxel_sizes(tiff, _series_of(tiff, page)))


def _series_of(tiff: tifffile.TiffFile, page: Any) -> int:
    """Return the index of the OME image that has pages of this one's size."""
    shapes = [series.keyframe.shape for series in tiff.series] if tiff.is_ome and page.index else []
    return shapes.index(page.shape) if page.shape in shapes else 0


def _with_scale(decoder: Decoder, page: Any, sizes: dict[str, tuple[float, str]]) -> Decoder:
    """Keep the size of a microscope's pixels, from OME's or ImageJ's metadata or else the tags."""
    stated = (sizes.get(axis, (0, "")) for axis in "XY")
    metres = [length * MICROMETRES.get(unit, 0) / 1e6 for length, unit in stated]
    if not all(metres) and page.resolutionunit != tifffile.RESUNIT.NONE:
        with suppress(ZeroDivisionError):
            metres = [0.01 / count for count in page.get_resolution(tifffile.RESUNIT.CENTIMETER)]
        metres = [length * (length < _LARGEST_PIXEL_METRES) for length in metres]
    header = decoder.header
    if all(0 < length < np.inf for length in metres) and not header.georeference.is_placed:
        upright = metres[::-1] if header.orientation >= 5 else metres
        header.georeference = replace(header.georeference, pixel_metres=upright)
    return decoder


def key_of_channels(path: str) -> str:
    """Return the key of the one image whose bands are the file's pages, if they are named so."""
    with tifffile.TiffFile(path) as tiff:
        return _CHANNELS if _named_pages(tiff) else ""


def _named_pages(tiff: tifffile.TiffFile) -> dict[str, str]:
    """Return the pages' keys by their channels' names. Any other page must be a smaller preview."""
    if tiff.is_ome or tiff.is_imagej or tiff.is_geotiff:
        return {}
    pages = _image_pages(tiff)
    first = max(pages, key=lambda page: page.imagewidth * page.imagelength)
    full = [page for page in pages if page.shaped[2:4] == first.shaped[2:4]]
    named = {_name_of(page): str(page.offset) if page.index else "" for page in full}
    are_alike = all(page.ndim == 2 and page.dtype == first.dtype for page in full)
    are_named = len(named) == len(full) > 1 and not any(map(_MERE_NUMBER.fullmatch, named))
    return named if are_alike and are_named else {}


def _name_of(page: Any) -> str:
    described = re.search(r"<Name>([^<]+)</Name>", page.description)  # as Akoya's scanners do
    return unescape(described[1]) if described else str(page.tags.valueof("PageName", ""))


class _Channels(Decoder):
    def __init__(self, path: str, keys: dict[str, str], n_pages: int) -> None:
        self._pages = [open_part(path, key, None) for key in keys.values()]
        note = f"Of its {n_pages} pages, the {len(keys)} named ones are bands (`stack=false`)."
        bands = [Band(name) for name in keys]
        self.header = replace(self._pages[0].header, bands=bands, palette=None, notes=[note])

    def read(self, window: Window, bands: list[int]) -> Decoded:
        return Decoded(np.vstack([self._pages[band].read(window, [0]).pixels for band in bands]))


def _check_last_page(tiff: tifffile.TiffFile) -> None:
    """tifffile and GDAL both take a file that is cut off between pages for one of fewer pages."""
    check_pages(len(tiff.pages))
    file = tiff.filehandle
    file.seek(tiff.pages.next_page_offset or 0)
    link = file.read(tiff.tiff.offsetsize)
    if not tiff.pages or (
        len(link) == tiff.tiff.offsetsize and struct.unpack(tiff.tiff.offsetformat, link)[0]
    ):
        raise InputError(f"It is cut off or damaged: page {len(tiff.pages) + 1} is missing.")


def _check_data(page: Any) -> None:
    starts, lengths = np.array(page.dataoffsets), np.array(page.databytecounts)
    check_size(page.shaped[2], page.shaped[3], 1, int(lengths.sum()))
    # Writers often state the length of a last, uncompressed strip wrongly. Decoding checks those.
    if len(starts) == len(lengths):
        ends = starts + (lengths if page.compression != tifffile.COMPRESSION.NONE else lengths > 0)
        check_complete(page.parent.filehandle.size, int(ends.max()))


def _check_colours(page: Any) -> None:
    """libtiff converts these to RGB, but rightly only at 8 bits and if they are stored upright."""
    is_converted = page.photometric == tifffile.PHOTOMETRIC.CIELAB or (
        page.photometric == tifffile.PHOTOMETRIC.YCBCR
        and page.compression != tifffile.COMPRESSION.JPEG
    )
    if is_converted and (page.bitspersample != 8 or page.tags.valueof(_ORIENTATION, 1) != 1):
        raise InputError(
            f"{page.photometric.name} colours are supported only at 8 bits and without an "
            "orientation tag. Save it as RGB."
        )


def _is_read_as_series(tiff: tifffile.TiffFile) -> bool:
    """Whether some pages are bands of one image, or some planes have no page of their own."""
    if not (tiff.is_ome or tiff.is_imagej or (tiff.is_shaped and len(tiff.pages) > 1)):
        return False
    if tiff.is_imagej and (declared := (tiff.imagej_metadata or {}).get("images", 1)) > 1:
        check_pages(declared)
        if tiff.series[0].size < declared * tiff.pages.first.size:
            raise InputError(f"It is cut off: it does not hold the {declared} planes it declares.")
    return any(
        series.is_truncated or ("S" not in series.axes and "C" in _axes_of(series))
        for series in tiff.series
    )


def _axes_of(series: Any) -> str:
    axes = series.axes
    if axes == "QYX" and 2 * series.shape[2] < min(series.shape[:2]):
        return "YXC"  # a bands-last array that was saved without saying so: a page per row
    return axes if "C" in axes and "S" not in axes else axes.replace("C", "P").replace("S", "C")


def _open_plane(tiff: tifffile.TiffFile, path: str, key: str) -> ArrayDecoder:
    index, plane = map(int, key.split(":"))
    series = tiff.series[index]
    axes, files = _axes_of(series), set()
    array: Holder
    if series.dataoffset is not None and not series.is_multifile:
        check_complete(tiff.filehandle.size, series.dataoffset + series.nbytes)
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        array, block = Mapped(path, dtype, series.dataoffset, series.shape), None
    else:
        pages: list[Any] = list(series.pages)
        if any(page is None for page in pages):
            raise InputError("Some planes that its OME metadata declares are missing.")
        files = {page.parent.filehandle.path for page in pages} - {tiff.filehandle.path}
        array = Shared(partial(_open_as_zarr, path, index))
        first = series.keyframe
        block = (first.tilelength, first.tilewidth) if first.is_tiled else None
    decoder = ArrayDecoder(array, series.shape, series.dtype, axes, plane)
    header = decoder.header
    header.block = block or (1 if isinstance(array, Mapped) else first.rowsperstrip, header.width)
    header.files = sorted(files)
    header.georeference = GdalDecoder(path, "GTiff").header.georeference
    if "S" in series.axes and series.keyframe.photometric in (2, 6):  # RGB or YCbCr
        header.bands[:3] = bands_of(RGB)
    elif len(names := _channel_names(tiff, index)) == len(header.bands):
        header.bands = [Band(name) for name in names]
    return decoder


def _open_as_zarr(path: str, index: int) -> Any:
    import zarr

    store = tifffile.imread(path, aszarr=True, series=index, level=0)
    array = zarr.open_array(store, mode="r")
    weakref.finalize(array, store.close)
    return array


def _channel_names(tiff: tifffile.TiffFile, index: int) -> list[str]:
    pixels = _ome_pixels(tiff, index)
    channels = [] if pixels is None else pixels.findall("{*}Channel")
    return [channel.get("Name", "") for channel in channels]


def _ome_pixels(tiff: tifffile.TiffFile, index: int) -> ElementTree.Element | None:
    """What OME's XML says of a series."""
    if not tiff.ome_metadata:
        return None
    return ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")[index]


def list_volumes(path: str, keys: list[str]) -> list[Stack]:
    """`keys` are those of the file's pages."""
    with tifffile.TiffFile(path) as file:
        if file.is_geotiff:
            return []
        layouts = _layouts(file)
    starts = [0, *accumulate(count_pages(*layout) for layout in layouts)]
    stacks = [
        stack
        for index, layout in enumerate(layouts)
        for stack in stacks_of(*layout, str(index), starts[index])
    ]
    if stacks and starts[-1] == len(keys):
        return stacks
    return [Stack(_PLAIN, range(len(keys)))] if _continue_one_another(path, keys) else []


def open_volume(path: str, key: str) -> Decoder:
    keys = [part.key for part in list_parts(path)]
    if key == _PLAIN:
        decoder = _of_pages(path, keys, "Z", {})
        decoder.header.notes.append(
            f"Its {len(keys)} pages resemble their neighbours, so they are taken as the slices of "
            "one volume. `model=per-image` maps each page alone."
        )
        return decoder
    index = int(key.partition(":")[0])
    with tifffile.TiffFile(path) as file:
        (shape, axes), sizes = _layouts(file)[index], _voxel_sizes(file, index)
        if ":" in keys[0]:
            first = _open_plane(file, path, key)
            return array_volume(first, shape, axes, sizes)
    pages = next(stack.pages for stack in list_volumes(path, keys) if stack.key == key)
    along = slice_axis(shape, axes)
    return _of_pages(path, [keys[page] for page in pages], along, sizes)


def _of_pages(path: str, keys: list[str], along: str, sizes: dict[str, Any]) -> Decoder:
    open_slice = partial(_open_page, path, keys)
    volume = describe_stack(len(keys), along, sizes)
    return SliceBySlice(open_slice, volume_header(open_slice(0).header, volume))


def _open_page(path: str, keys: list[str], index: int) -> Decoder:
    return open_part(path, keys[index], None)


def _layouts(file: tifffile.TiffFile) -> list[tuple[tuple[int, ...], str]]:
    """The shape and axes of each series that the file declares."""
    if not (file.is_ome or file.is_imagej or file.is_shaped):
        return []
    layouts = [(series.shape, _axes_of(series)) for series in file.series]
    if file.is_imagej:  # which takes images for slices unless it is told otherwise
        return [(shape, axes.replace("I", "Z")) for shape, axes in layouts]
    return layouts


def _voxel_sizes(file: tifffile.TiffFile, index: int) -> dict[str, tuple[float, str]]:
    if (pixels := _ome_pixels(file, index)) is not None:
        return {
            axis: (float(length), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
            for axis in "XYZ"
            if (length := pixels.get(f"PhysicalSize{axis}"))
        }
    imagej = file.imagej_metadata or {}
    if not imagej.keys() & {"unit", "spacing"}:
        return {}
    unit = imagej.get("unit", "")
    across, down = (1 / (per_unit or 1) for per_unit in file.pages.first.resolution)
    return {
        "X": (across, unit),
        "Y": (down, imagej.get("yunit", unit)),
        "Z": (abs(float(imagej.get("spacing", 1))), imagej.get("zunit", unit)),
    }


def _continue_one_another(path: str, keys: list[str]) -> bool:
    """Whether many pages of one kind each show nearly what the next does, as slices do."""
    if len(keys) < _FEWEST_PLAIN_SLICES:
        return False
    with tifffile.TiffFile(path) as file:
        kinds = {
            (page.shape, page.dtype, page.photometric, np.array(page.colormap).tobytes())
            for page in _image_pages(file)
        }
    if len(kinds) > 1:
        return False
    differences = variances = 0.0
    for index in np.linspace(0, len(keys) - 2, _PAIRS_COMPARED + 2)[1:-1].astype(int):
        this, following = (_coarse(_open_page(path, keys, page)) for page in (index, index + 1))
        differences += np.square(this - following).mean()
        variances += this.var() + following.var()
    return bool(differences < (1 - _LEAST_CONCORDANCE) * variances)


def _coarse(page: Decoder) -> np.ndarray:
    """The middle of a page's first band as means of cells, in which noise counts for little."""
    header = page.header
    sides = [min(length, _COMPARED_SIDE) for length in (header.height, header.width)]
    cell = max(min(sides) // _CELLS_ACROSS, 1)
    rows, columns = (side // cell for side in sides)
    top, left = (header.height - rows * cell) // 2, (header.width - columns * cell) // 2
    pixels = page.read(Window(top, left, rows * cell, columns * cell), [0]).pixels
    return np.nan_to_num(np.abs(pixels)).reshape(rows, cell, columns, cell).mean((1, 3), float)
