"""A raster of painted labels, as the polygons of its patches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from rasterio import Affine, features

from swarmseg.core.errors import InputError
from swarmseg.core.limits import MAX_TAUGHT_CLASSES
from swarmseg.core.raster import Raster, Tile
from swarmseg.io.field_data import PixelShapes
from swarmseg.io.vectors import Shapes


def trace_patches(raster: Raster, name: str, categories: Sequence[str], on_earth: bool) -> Shapes:
    """Give each patch the attributes `value` and `class`. Nodata, 0 and black are no label.

    The class is the value's entry in `categories`, if it has one. `on_earth` puts the patches in
    the raster's CRS; otherwise they are in pixels.
    """
    info, patches, values, seen = raster.info, [], [], set()
    if info.n_bands not in (1, 3):
        raise InputError(f"{name} has {info.n_bands} bands: labels have 1, and colours 3.")
    grid = replace(raster.grid, tile_height=info.slice_height) if info.volume else raster.grid
    for window in grid:
        painted = _painted(raster.read(window))
        seen |= set(np.unique(painted[painted > 0]).tolist())
        if len(seen) > MAX_TAUGHT_CLASSES or any(value % 1 for value in seen):
            raise InputError(
                f"{name} does not hold labels, which are up to {MAX_TAUGHT_CLASSES} whole numbers "
                "or colours. Paint with a hard brush, and do not save as JPEG."
            )
        shift = Affine.translation(window.left, window.top)
        for patch, value in features.shapes(painted.astype(np.int32), painted > 0, transform=shift):
            patches.append(shapely.geometry.shape(patch))
            values.append(int(value))
    named = dict(enumerate(categories))
    cells = [f"#{value:06x}" if info.n_bands == 3 else str(value) for value in values]
    classes = [named.get(value) or cell for value, cell in zip(values, cells, strict=True)]
    geometries, attributes = np.array(patches, object), {"value": cells, "class": classes}
    if not on_earth:
        return PixelShapes(name, geometries, attributes, None)
    to_map = np.reshape(info.georeference.transform or (), (2, 3)).T
    geometries = shapely.transform(geometries, lambda xy: xy @ to_map[:2] + to_map[2])
    return Shapes(name, geometries, attributes, info.georeference.crs)


def _painted(tile: Tile) -> np.ndarray:
    """Return a tile's values, with red, green and blue as one number."""
    bands = np.where(tile.valid, tile.pixels, 0)
    return bands[0] if len(bands) == 1 else np.tensordot([2**16, 2**8, 1], bands, 1)
