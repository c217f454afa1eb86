"""The pixel cache: an image decoded once into chunked Zarr, with its validity mask."""

import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from swarmseg.errors import DamagedCacheError
from swarmseg.raster import Raster, RasterInfo, Tile, read_by_tiles
from swarmseg.sampling import Sample, sample_pixels
from swarmseg.tiles import Grid, Window

# Below this a store stays in the system's file cache, where compressing only costs time.
_COMPRESS_ABOVE_BYTES = 2**32
_SHARD_ABOVE_CHUNKS = 1024
_SHARD_BYTES = 2**25
_LZ4 = BloscCodec(cname="lz4", clevel=1, shuffle="shuffle")


class StoredRaster(Raster):
    def __init__(self, folder: Path, info: RasterInfo, side: int) -> None:
        self.folder, self.info = folder, info
        self.grid = Grid.square(info.height, info.width, side)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredRaster, (self.folder, self.info, self.grid.tile_width)

    @cached_property
    def _arrays(self) -> tuple[Any, Any]:
        pixels, valid = (
            zarr.open_array(self.folder / name, mode="r", zarr_format=3)
            for name in ("pixels", "valid")
        )
        return pixels, valid

    def read(self, window: Window) -> Tile:
        try:
            pixels, valid = self._arrays
            # Asked for a tile and its margin at once, Zarr would hold nine whole chunks.
            values = read_by_tiles(lambda part: pixels[:, *part.slices], self.grid, window, 1)
            return Tile(values, valid[window.slices])
        except (OSError, RuntimeError, ValueError) as error:
            raise DamagedCacheError(self.folder.parent) from error


def copy_to_store(source: Raster, folder: Path, side: int, title: str | None = None) -> Sample:
    """Decode `source` into a new store, and sample it on the way."""
    if folder.exists():
        shutil.rmtree(folder)
    info = source.info
    chunk, piece = _chunk_and_piece(source, side)
    shard = None if piece == chunk else piece
    is_huge = info.n_bytes > _COMPRESS_ABOVE_BYTES
    zarr.create_group(folder)
    pixels = zarr.create_array(
        folder / "pixels",
        shape=(info.n_bands, info.height, info.width),
        dtype=info.dtype,
        chunks=(info.n_bands, *chunk),
        shards=shard and (info.n_bands, *shard),
        compressors=[_LZ4, Crc32cCodec()] if is_huge else [Crc32cCodec()],
        dimension_names=["band", "y", "x"],
        config={"write_empty_chunks": True},
    )
    valid = zarr.create_array(
        folder / "valid",
        shape=(info.height, info.width),
        dtype=bool,
        fill_value=True,
        chunks=chunk,
        shards=shard,
        compressors=[_LZ4, Crc32cCodec()],
        dimension_names=["y", "x"],
    )

    def write(window: Window, tile: Tile) -> None:
        pixels[:, *window.slices] = tile.pixels
        if not tile.valid.all():
            valid[window.slices] = tile.valid

    # One task for each file of the store: two writers in one would lose data in silence.
    pieces = replace(source.grid, tile_height=piece[0], tile_width=piece[1])
    return sample_pixels(source, pieces, write, title)


def _chunk_and_piece(source: Raster, side: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The shape of a chunk, and of the part that one task decodes: a chunk or a shard of them."""
    info, grid = source.info, source.grid
    piece_height, piece_width = min(grid.tile_height, info.height), min(grid.tile_width, info.width)
    chunk = piece_height, min(side, piece_width)
    across = -(-piece_width // chunk[1])
    if len(grid) > _SHARD_ABOVE_CHUNKS:
        chunk_bytes = chunk[0] * chunk[1] * info.n_bands * np.dtype(info.dtype).itemsize
        across = max(across, min(_SHARD_BYTES // chunk_bytes, -(-info.width // chunk[1])))
    return chunk, (piece_height, across * chunk[1])
