"""Anything that slices like a NumPy array, as a decoder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.tiles import Window
from swarmseg.io.readers.decoder import (
    RGB,
    Band,
    BandAxis,
    Decoded,
    Decoder,
    Header,
    bands_of,
    check_pages,
    check_size,
)


class Holder(Protocol):
    def get(self) -> Any: ...


@dataclass(frozen=True)
class Mapped:
    """An array in a file. It is mapped anew for each read, so that its pages do not pile up."""

    path: str
    dtype: np.dtype
    offset: int
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"

    def get(self) -> np.ndarray:
        return np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)


class ArrayDecoder(Decoder):
    """`axes` has a letter for each axis: Y, X, C for bands, and any other for pages."""

    def __init__(
        self, array: Holder, shape: Sequence[int], dtype: Any, axes: str, page: int = 0
    ) -> None:
        self.array, self.axes = array, axes
        sizes = dict(zip(axes, map(int, shape), strict=True))
        n_bands = sizes.get("C", 1)
        check_size(sizes["Y"], sizes["X"], n_bands)
        self.place = [int(index) for index in np.unravel_index(page, _page_shape(shape, axes))]
        self.header = Header(sizes["Y"], sizes["X"], np.dtype(dtype), [Band()] * n_bands)

    def read(self, window: Window, bands: list[int]) -> Decoded:
        pixels, mask = self.read_each(window, bands)
        return Decoded(pixels, None if mask is None else np.asarray(mask.all(axis=0)))

    def read_each(self, window: Window, bands: list[int]) -> Decoded:
        cuts = dict(zip("YX", window.slices, strict=True))
        block = read_block(self.array, self.axes, self.place, bands, cuts)
        mask = ~np.ma.getmaskarray(block) if hasattr(block, "mask") else None
        if limits := self.header.valid_range:
            mask = (block >= limits[0]) & (block <= limits[1])
        return Decoded(np.asarray(block), mask)

    def set_blocks(self, chunks: Sequence[int]) -> None:
        self.header.block = chunks[self.axes.index("Y")], chunks[self.axes.index("X")]


def read_block(
    array: Holder, axes: str, place: Sequence[int], bands: list[int], cuts: dict[str, slice]
) -> np.ndarray:
    """Read the bands, followed by the axes of `cuts`. `place` has an index on each other axis."""
    first, last, page = min(bands), max(bands), iter(place)
    slices = {"C": slice(first, last + 1), **cuts}
    block = array.get()[tuple(slices.get(axis) or next(page) for axis in axes)]
    if hasattr(block, "compute"):  # Dask: this call is itself one task among many
        block = block.compute(scheduler="synchronous")
    kept = [axis for axis in axes if axis in slices]
    if "C" not in kept:
        block, kept = block[None], ["C", *kept]
    block = block.transpose([kept.index(axis) for axis in slices])
    return block if bands == list(range(first, last + 1)) else block[np.subtract(bands, first)]


def _page_shape(shape: Sequence[int], axes: str) -> list[int]:
    return [size for size, axis in zip(shape, axes, strict=True) if axis not in "CYX"]


def count_pages(shape: Sequence[int], axes: str) -> int:
    count = math.prod(_page_shape(shape, axes))
    check_pages(count)
    return count


def guess_axes(shape: Sequence[int], band_axis: BandAxis) -> str:
    """The axes of an array that does not name them. Leading axes beyond three are pages."""
    if len(shape) < 2:
        raise InputError(f"An array of shape {tuple(shape)} is no image: it needs 2 or 3 axes.")
    if len(shape) == 2:
        return "YX"
    first, middle, last = shape[-3:]
    looks_first = first != middle == last or 2 * first < min(middle, last)
    is_first = band_axis == "first" if band_axis else looks_first
    return "P" * (len(shape) - 3) + ("CYX" if is_first else "YXC")


def unnamed(
    array: Holder, shape: Sequence[int], dtype: Any, band_axis: BandAxis, page: int = 0
) -> ArrayDecoder:
    """An array that comes with no description."""
    axes = guess_axes(shape, band_axis)
    decoder = ArrayDecoder(array, shape, dtype, axes, page)
    if len(decoder.header.bands) == 3:
        decoder.header.bands = bands_of(RGB)
    if "C" in axes and not band_axis:
        decoder.header.notes.append(
            f"In its shape {tuple(shape[-3:])}, the {'last' if axes[-1] == 'C' else 'first'} axis "
            "is taken as the bands. If that is wrong, set `band_axis`."
        )
    return decoder


class _Held(NamedTuple):
    array: Any

    def get(self) -> Any:
        return self.array


def in_memory(array: Any, band_axis: BandAxis) -> ArrayDecoder:
    is_lazy = type(array).__module__.startswith(("dask.", "zarr."))
    if hasattr(array, "dims"):  # xarray
        return in_memory(array.data, band_axis)
    array = array if is_lazy or np.ma.isMaskedArray(array) else np.asarray(array)
    if array.ndim not in (2, 3):
        raise InputError(
            f"An image has the shape (height, width) or (height, width, bands), not {array.shape}."
        )
    decoder = unnamed(_Held(array), array.shape, array.dtype, band_axis)
    if is_lazy and math.prod(chunks := getattr(array, "chunksize", array.chunks)) <= 2**25:
        decoder.set_blocks(chunks)
        decoder.header.is_chunked = not hasattr(array, "compute")
    return decoder
