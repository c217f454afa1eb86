"""Small generated images for tests."""

import numpy as np
import tifffile

from swarmseg.core.raster import Raster, RasterInfo, Tile
from swarmseg.core.tiles import Grid

_PLACES_OF_BLOCKS = 324, 325  # TileOffsets and TileByteCounts


class MemoryRaster(Raster):
    """Pixels as (n_bands, height, width). Keyword arguments replace fields of its `info`."""

    def __init__(self, pixels, valid=None, side=1024, **info):
        n_bands, height, width = pixels.shape
        self.pixels = pixels
        self.valid = np.ones((height, width), bool) if valid is None else valid
        self.grid = Grid.square(height, width, side)
        fields = {
            "band_names": [f"band_{band + 1}" for band in range(n_bands)],
            "gain": [1.0] * n_bands,
            "offset": [0.0] * n_bands,
            "kind": {1: "grey", 3: "colour"}.get(n_bands, "multiband"),
            "rgb": [0, 1, 2] if n_bands == 3 else None,
        }
        self.info = RasterInfo(height, width, pixels.dtype.name, **fields | info)

    def read(self, window):
        rows, columns = window.slices
        return Tile(self.pixels[:, rows, columns], self.valid[rows, columns])


def stripes(levels, n_bands=3, side=32, noise=3, dtype=np.uint8, seed=0):
    """Upright stripes with a little noise, as (n_bands, side, side), and their classes from 1."""
    classes = np.tile(np.arange(side) * len(levels) // side, (side, 1))
    jitter = np.random.default_rng(seed).integers(-noise, noise + 1, (n_bands, side, side))
    return (np.array(levels)[classes] + jitter).astype(dtype), classes + 1


def content_of(path):
    """A file's bytes, or a TIFF's tags and pixels, since ISA-L's bytes differ now and then."""
    if path.suffix != ".tif":
        return path.read_bytes()
    with tifffile.TiffFile(path) as tiff:
        tags = [x for page in tiff.pages for x in page.tags if x.code not in _PLACES_OF_BLOCKS]
        return (*(tag.astuple() for tag in tags), *(x.asarray().tobytes() for x in tiff.pages))
