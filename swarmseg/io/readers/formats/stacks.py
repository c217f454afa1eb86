"""Stacks of slices as volumes, whose decoders lay the slices one below another."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Georeference, Volume
from swarmseg.core.slices import slice_windows
from swarmseg.core.tiles import Window
from swarmseg.io.readers.decoder import Decoded, Decoder, Header, check_pages, check_size
from swarmseg.io.readers.formats.arrays import ArrayDecoder, Holder, read_block

_VALUES_IN_A_SLAB = 2**23
_UNITS_BY_MICROMETRES = {
    1e-6: "pm picometer",
    1e-4: "Å angstrom",
    1e-3: "nm nanometer",
    1.0: r"µm μm um \u00B5m micron microns micrometer",
    1e3: "mm millimeter",
    1e4: "cm centimeter",
    25_400.0: "in inch",
    1e6: "m meter",
}
MICROMETRES = {
    unit: length for length, units in _UNITS_BY_MICROMETRES.items() for unit in units.split()
}


def volume_header(of_slice: Header, volume: Volume, slices_in_a_block: int = 1) -> Header:
    """Slices that are decoded together stay in one window, as far as memory allows."""
    check_pages(volume.depth)
    height, width, n_bands = of_slice.height, of_slice.width, len(of_slice.bands)
    check_size(height, width, n_bands)
    block = of_slice.block
    if (slab := min(slices_in_a_block, _VALUES_IN_A_SLAB // (height * width * n_bands))) > 1:
        block = slab * height, width
    return replace(
        of_slice,
        height=volume.depth * height,
        volume=volume,
        block=block,
        georeference=Georeference(),
        orientation=1,  # the programs that show volumes pass over the tag
        is_chunked=False,
    )


class SliceBySlice(Decoder):
    """A volume whose slices are opened as they are read. One that opens as None is missing."""

    def __init__(self, open_slice: Callable[[int], Decoder | None], header: Header) -> None:
        self._open_slice, self.header = open_slice, header

    def read(self, window: Window, bands: list[int]) -> Decoded:
        header = self.header
        assert header.volume
        size = header.height // header.volume.depth, header.width
        pixels = np.zeros((len(bands), window.height, window.width), header.dtype)
        valid = np.zeros(pixels.shape[1:], bool)
        for index, piece in slice_windows(window, size[0]):
            if (decoder := self._open_slice(index)) is None:
                continue
            if (decoder.header.height, decoder.header.width) != size:
                raise InputError(f"Its slice {index + 1} is not of the first one's size.")
            top = index * size[0] + piece.top - window.top
            rows = slice(top, top + piece.height)
            pixels[:, rows], mask = decoder.read(piece, bands)
            valid[rows] = True if mask is None else mask
        return Decoded(pixels, valid)


class ArrayVolume(Decoder):
    """`axes` has Z, Y, X, perhaps C, and other letters for axes that `place` has an index on."""

    def __init__(self, array: Holder, axes: str, header: Header, place: Sequence[int] = ()) -> None:
        self._array, self._axes, self.header, self._place = array, axes, header, place

    def read(self, window: Window, bands: list[int]) -> Decoded:
        assert self.header.volume
        pieces = slice_windows(window, self.header.height // self.header.volume.depth)
        parts = [
            self._read_slab([index for index, _ in slab], piece, bands)
            for piece, slab in groupby(pieces, itemgetter(1))
        ]
        return Decoded(np.concatenate(parts, axis=1))

    def _read_slab(self, indices: list[int], piece: Window, bands: list[int]) -> np.ndarray:
        cuts = dict(zip("ZYX", (slice(indices[0], indices[-1] + 1), *piece.slices), strict=True))
        block = read_block(self._array, self._axes, self._place, bands, cuts)
        return np.asarray(block).reshape(len(bands), -1, piece.width)


class Stack(NamedTuple):
    """The pages of a file that are the slices of one volume."""

    key: str  # for the format to find it again
    pages: range  # indices into the file's parts

    @property
    def series(self) -> str:
        """The same for the times of one recording."""
        return self.key.rpartition(":")[0]


def slice_axis(shape: Sequence[int], axes: str) -> str:
    """Z or, in a film of one plane, T. Empty if the array is no stack."""
    long = [axis for axis, size in zip(axes, shape, strict=True) if size > 1]
    return next((axis for axis in "ZT" if axis in long), "")


def stacks_of(shape: Sequence[int], axes: str, name: str, first_page: int) -> list[Stack]:
    """A volume for each time. Its key is that of its first page, `name:page`."""
    if not (along := slice_axis(shape, axes)):
        return []
    letters, sizes = _page_axes(shape, axes)
    pages = np.moveaxis(np.arange(math.prod(sizes)).reshape(sizes), letters.index(along), -1)
    return [
        Stack(f"{name}:{first}", range(first_page + first, first_page + last + 1, second - first))
        for first, second, last in pages.reshape(-1, pages.shape[-1])[:, [0, 1, -1]].tolist()
    ]


def describe_stack(depth: int, along: str, sizes: Mapping[str, tuple[float, str]]) -> Volume:
    """`sizes` has a voxel's length and its unit on those of X, Y and Z that the file states."""
    layout: dict[str, str | float] = {"axes": f"{along}YX"}
    micrometres = {}
    for axis, (length, unit) in sizes.items():
        if axis in (along, "Y", "X") and axis != "T" and 0 < length < math.inf:
            if unit in MICROMETRES:
                length = micrometres[axis] = length * MICROMETRES[unit]
            layout[f"PhysicalSize{axis}"] = length
            layout[f"PhysicalSize{axis}Unit"] = "µm" if unit in MICROMETRES else "pixel"
    voxel_mm = [micrometres[axis] / 1000 for axis in "XYZ"] if len(micrometres) == 3 else None
    return Volume(depth, "ome-tiff", voxel_mm, layout=layout)


def array_volume(
    first: ArrayDecoder,
    shape: Sequence[int],
    axes: str,
    sizes: Mapping[str, tuple[float, str]],
    chunks: Sequence[int] | None = None,
) -> ArrayVolume:
    """The volume that begins with the page `first`."""
    along = slice_axis(shape, axes)
    position = axes.index(along)
    volume = describe_stack(shape[position], along, sizes)
    header = volume_header(first.header, volume, chunks[position] if chunks else 1)
    letters = _page_axes(shape, axes)[0]
    place = [index for index, axis in zip(first.place, letters, strict=True) if axis != along]
    axes = axes if along == "Z" else axes.replace("Z", "P").replace("T", "Z")
    return ArrayVolume(first.array, axes, header, place)


def _page_axes(shape: Sequence[int], axes: str) -> tuple[list[str], list[int]]:
    indices = [index for index, axis in enumerate(axes) if axis not in "CYX"]
    return [axes[index] for index in indices], [shape[index] for index in indices]
