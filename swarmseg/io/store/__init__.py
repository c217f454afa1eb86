"""The pixel cache: an image decoded once into chunked Zarr, with its validity mask."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swarmseg.core.errors import DamagedCacheError
from swarmseg.core.raster import Raster, RasterInfo, Tile
from swarmseg.core.sampling import Sample, sample_pixels
from swarmseg.core.tiles import Grid, Window, default_side
from swarmseg.io.store.chunks import ChunkedArray

_SHARD_ABOVE_CHUNKS = 1024
_SHARD_BYTES = 2**25


class Chunking(NamedTuple):
    side: int  # of the tiles in which later steps work
    chunk_height: int
    chunk_width: int
    across: int  # chunks in a file


class StoredRaster(Raster):
    random_access = True

    def __init__(self, folder: Path, info: RasterInfo, chunking: Chunking) -> None:
        self.folder, self.info, self.chunking = folder, info, chunking
        side, height, width, across = chunking
        self.grid = Grid.square(info.height, info.width, side)
        chunks = Grid(info.height, info.width, height, width)
        dtype = np.dtype(info.dtype)
        self.pixels = ChunkedArray(folder / "pixels", info.n_bands, dtype, chunks, across)
        self.valid = ChunkedArray(folder / "valid", 1, np.dtype(bool), chunks, across, True)

    def read(self, window: Window) -> Tile:
        try:
            return Tile(self.pixels.read(window), self.valid.read(window)[0])
        except (OSError, ValueError) as error:
            raise DamagedCacheError(self.folder.parent) from error

    def write(self, window: Window, tile: Tile) -> None:
        self.pixels.write(window, tile.pixels)
        self.valid.write(window, tile.valid[None])


def copy_to_store(
    source: Raster,
    folder: Path,
    tile: int | None,
    title: str | None = None,
    also: Callable[[Window, Tile], None] | None = None,
) -> tuple[StoredRaster, Sample]:
    """Decode `source` into a new store, and on the way sample it and hand each tile to `also`."""
    if folder.exists():
        shutil.rmtree(folder)
    stored = StoredRaster(folder, source.info, _chunking(source, tile))
    stored.pixels.create()
    stored.valid.create()

    def write(window: Window, decoded: Tile) -> None:
        stored.write(window, decoded)
        if also:
            also(window, decoded)

    # One task for each file, so that no file has two writers.
    return stored, sample_pixels(source, stored.pixels.files, write, title, stored)


def _chunking(source: Raster, tile: int | None) -> Chunking:
    """A file holds at least one of the windows in which the source is cheap to decode."""
    info, windows = source.info, source.grid
    side = tile or default_side(info.n_bands + 1, np.dtype(info.dtype).itemsize)  # with the mask
    height, width = min(windows.tile_height, info.height), min(windows.tile_width, info.width)
    chunk_width = min(side, width)
    across = -(-width // chunk_width)
    if len(windows) > _SHARD_ABOVE_CHUNKS:
        chunk_bytes = height * chunk_width * info.n_bands * np.dtype(info.dtype).itemsize
        across = max(across, min(_SHARD_BYTES // chunk_bytes, -(-info.width // chunk_width)))
    return Chunking(side, height, chunk_width, across)
