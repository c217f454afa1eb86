"""An uncompressed Zarr array of (bands, height, width), whose chunks have checksums.

The library can read it, but is not used here. The chunks are plain bytes, which each task
writes and reads on its own thread: the library would pass them all through one event loop, and
could not read a tile's margin without the eight whole chunks around it. By benchmarks/chunks.py, it
takes 7 times the CPU time to write a tile, twice to read one, and 9 times with a margin.
"""

import math
import mmap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np

from swarmseg.core.files import write_json
from swarmseg.core.tiles import Grid, Window

_CHECKSUM_BYTES = 4
_CODECS: list[Any] = [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}]
_ABSENT = 2**64 - 1  # in a shard's index


@dataclass(frozen=True)
class ChunkedArray:
    folder: Path
    n_bands: int
    dtype: np.dtype
    chunks: Grid
    across: int  # chunks in a file. With more than one, the files are shards.
    absent_is_true: bool = False  # a mask has no file where all is valid

    @property
    def files(self) -> Grid:
        chunks = self.chunks
        return Grid(
            chunks.height, chunks.width, chunks.tile_height, chunks.tile_width * self.across
        )

    def create(self) -> None:
        codecs = _CODECS
        if self.across > 1:
            inner = {"chunk_shape": self._chunk_shape, "codecs": _CODECS, "index_codecs": _CODECS}
            codecs = [{"name": "sharding_indexed", "configuration": inner}]
        file_shape = self.n_bands, self.files.tile_height, self.files.tile_width
        description = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": [self.n_bands, self.chunks.height, self.chunks.width],
            "dimension_names": ["band", "y", "x"],
            "data_type": self.dtype.name,
            "fill_value": self.dtype.type(self.absent_is_true).item(),
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": file_shape}},
            "chunk_key_encoding": {"name": "default"},
            "codecs": codecs,
        }
        write_json(self.folder / "zarr.json", description)

    def write(self, window: Window, values: np.ndarray) -> None:
        """Write one whole file: `window` is one of `files`."""
        if self.absent_is_true and values.all():
            return
        path, _ = self._place(self.chunks.index_at(window.top, window.left))
        index = np.full((self.across, 2), _ABSENT, "<u8")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for entry, piece in zip(index, self.chunks.pieces(window), strict=False):
                entry[:] = file.tell(), self._chunk_bytes
                chunk = self._padded(values[:, *piece.within(window)])
                file.writelines([chunk.data, _checksum(chunk)])
            if self.across > 1:
                file.writelines([index.data, _checksum(index)])

    def read(self, window: Window) -> np.ndarray:
        """Raises `OSError` or `ValueError` if the files are damaged."""
        pieces = self.chunks.pieces(window)
        if len(pieces) == 1:
            return np.ascontiguousarray(self._view(window))
        values = np.empty((self.n_bands, window.height, window.width), self.dtype)
        for piece in pieces:
            values[:, *piece.within(window)] = self._view(piece)
        return values

    def _view(self, window: Window) -> np.ndarray:
        """Read a window that lies in one chunk."""
        index = self.chunks.index_at(window.top, window.left)
        whole, (path, start) = self.chunks[index], self._place(index)
        if self.absent_is_true and not path.exists():
            return np.ones((self.n_bands, window.height, window.width), bool)
        # Only a read of a chunk's middle checks it, so that a pass with margins does so once.
        row, column = whole.top + whole.height // 2, whole.left + whole.width // 2
        with path.open("rb") as file:
            if window.top <= row < window.bottom and window.left <= column < window.right:
                file.seek(start)
                # As bytes, since the checksum of anything else holds the GIL.
                content = file.read(self._chunk_bytes - _CHECKSUM_BYTES)
                if file.read(_CHECKSUM_BYTES) != _checksum(content):
                    raise ValueError(f"{path} does not match its checksum.")
                chunk = np.frombuffer(content, self.dtype)
            else:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                chunk = np.frombuffer(mapped, self.dtype, math.prod(self._chunk_shape), start)
        return chunk.reshape(self._chunk_shape)[:, *window.within(whole)]

    def _padded(self, values: np.ndarray) -> np.ndarray:
        if values.shape == self._chunk_shape:
            return np.ascontiguousarray(values, self.dtype)
        chunk = np.zeros(self._chunk_shape, self.dtype)
        chunk[:, : values.shape[1], : values.shape[2]] = values
        return chunk

    def _place(self, index: int) -> tuple[Path, int]:
        """A chunk's file, and where it starts there."""
        row, column = divmod(index, self.chunks.n_columns)
        file, position = divmod(column, self.across)
        return self.folder / f"c/0/{row}/{file}", position * self._chunk_bytes

    @property
    def _chunk_shape(self) -> tuple[int, int, int]:
        return self.n_bands, self.chunks.tile_height, self.chunks.tile_width

    @property
    def _chunk_bytes(self) -> int:
        return math.prod(self._chunk_shape) * self.dtype.itemsize + _CHECKSUM_BYTES


def _checksum(content: np.ndarray | bytes) -> bytes:
    flat: Any = content if isinstance(content, bytes) else content.reshape(-1).view(np.uint8)
    return google_crc32c.value(flat).to_bytes(_CHECKSUM_BYTES, "little")
