"""Reading an image on another grid. A pixel's value follows from its position alone."""

from functools import partial

import numpy as np

from swarmseg.core.tiles import Grid, Window
from swarmseg.io.placing import (
    ROUNDING,
    Placed,
    are_parallel,
    middle_x,
    outline_on,
    overlap,
    pixel_matrix,
    pixel_size,
    place_of,
    turned_towards,
    window_around,
)
from swarmseg.io.readers.decoder import Header
from swarmseg.io.readers.pixels.probing import Read
from swarmseg.io.readers.pixels.valid_pixels import ValidPixels

_MOST_VALUES_READ = 2**23
# GDAL interpolates positions along a line, so a result would depend on the window that is asked
# for, unless it always warps the same ones.
CELL_SIDE = 512
_ANY_CRS = 'LOCAL_CS["none",UNIT["metre",1]]'  # for two grids that both lack one


def read_onto(
    layer: ValidPixels, bands: list[int], target: Header, window: Window, average: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Values and whether they are present, each (n_bands, height, width), in a target's window.

    Where several of the layer's pixels make up one of the target's exactly, they may be averaged.
    Otherwise a pixel takes the value under its centre.
    """
    if target.georeference.transform and not are_parallel(layer.header, target):
        times_finer = pixel_size(target) / pixel_size(layer.header)
        side = int(np.clip(2 * CELL_SIDE / times_finer, 16, CELL_SIDE))  # to bound what is read
        read = partial(layer.read_each, bands=bands)
        return read_warped(read, layer.header, target, window, side)
    (step_x, _, left), (_, step_y, top), _ = pixel_matrix(target, layer.header)
    numbers = np.array([step_y, step_x, top, left])
    is_nested = np.abs(numbers - numbers.round()).max() < ROUNDING
    is_same_size = (layer.header.height, layer.header.width) == (target.height, target.width)
    if is_nested and is_same_size and numbers.round().tolist() == [1, 1, 0, 0]:
        return layer.read_each(window, bands)
    depth = max(int(_MOST_VALUES_READ / (len(bands) * window.width * step_x * step_y)), 1)
    if step_y > 1 and depth < window.height:
        strips = Grid(target.height, target.width, depth, target.width).pieces(window)
        parts = zip(*(read_onto(layer, bands, target, one, average) for one in strips), strict=True)
        values, present = (np.concatenate(part, axis=1) for part in parts)
        return values, present
    n_down, n_across = (round(step_y), round(step_x)) if is_nested and average else (1, 1)
    rows = _under_centres(window.top, window.height, top, step_y, n_down)
    columns = _under_centres(window.left, window.width, left, step_x, n_across)
    values, present = _gather(layer, bands, rows, columns)
    if n_down == n_across == 1:
        return values, present
    total, all_present = np.zeros((len(bands), window.height, window.width)), np.True_
    for row, column in np.ndindex(n_down, n_across):
        where = np.s_[:, row::n_down, column::n_across]
        total += np.where(present[where], values[where], 0)
        all_present = all_present & present[where]
    total /= n_down * n_across
    return total if values.dtype.kind == "f" else np.rint(total), np.asarray(all_present)


def _under_centres(first: int, count: int, start: float, step: float, parts: int) -> np.ndarray:
    centres = (np.arange(first * parts, (first + count) * parts) + 0.5) / parts
    return np.floor(start + centres * step + ROUNDING).astype(np.intp)


def _gather(
    layer: ValidPixels, bands: list[int], rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels at these rising rows and columns. Those outside the layer are not present."""
    ys, xs = rows.clip(0, layer.header.height - 1), columns.clip(0, layer.header.width - 1)
    top, left = int(ys[0]), int(xs[0])
    window = Window(top, left, int(ys[-1]) + 1 - top, int(xs[-1]) + 1 - left)

    def spread(array: np.ndarray) -> np.ndarray:
        return array.take(xs - left, axis=2).take(ys - top, axis=1)

    values, present = layer.read_each(window, bands)
    values = spread(values)
    present = np.ones(values.shape, bool) if present.all() else spread(present)
    present[:, ys != rows] = False
    present[:, :, xs != columns] = False
    return values, present


def read_warped(
    read: Read, source: Placed, target: Placed, window: Window, cell_side: int = CELL_SIDE
) -> tuple[np.ndarray, np.ndarray]:
    """Give what `read` gives on a window of the target.

    Each pixel is its nearest neighbour's, which invents no mixed spectra.
    """
    cells, grid = (Grid.square(one.height, one.width, cell_side) for one in (target, source))
    results: list[np.ndarray] = []
    for piece in cells.pieces(window):
        cell = cells[cells.index_at(piece.top, piece.left)]
        onto = place_of(cell, target)
        around = window_around(*outline_on(source, onto))
        under = overlap(grid.grow(around, 2), grid.whole)
        if under is None:
            continue
        picks = _nearest_pixels(place_of(under, source), onto)[piece.within(cell)]
        parts, here = read(under), (..., *piece.within(window))
        results = results or _blank(parts, window)
        for result, part in zip(results, parts, strict=True):
            result[here] = part.reshape(*part.shape[:-2], -1).take(picks, axis=-1)
        results[1][here] &= picks >= 0
    pixels, present = results or _blank(read(Window(0, 0, 1, 1)), window)
    return pixels, present


def _blank(like: tuple[np.ndarray, ...], window: Window) -> list[np.ndarray]:
    return [np.zeros((*one.shape[:-2], window.height, window.width), one.dtype) for one in like]


def _nearest_pixels(source: Placed, target: Placed) -> np.ndarray:
    """The flat index of the source's pixel under each of the target's centres, or -1."""
    from rasterio import Affine
    from rasterio.warp import reproject

    if target.georeference.is_in_degrees:
        source = turned_towards(source, middle_x(target))
    indices = np.arange(source.height * source.width, dtype=np.int32)
    picks = np.empty((target.height, target.width), np.int32)
    reproject(
        indices.reshape(source.height, source.width),
        picks,
        src_transform=Affine(*source.georeference.transform or ()),
        src_crs=source.georeference.crs or _ANY_CRS,
        dst_transform=Affine(*target.georeference.transform or ()),
        dst_crs=target.georeference.crs or _ANY_CRS,
        dst_nodata=-1,
    )
    return picks
