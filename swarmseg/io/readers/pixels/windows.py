"""Choosing the windows in which an image is cheapest to decode."""

from swarmseg.core.tiles import Grid, default_side
from swarmseg.io.readers.decoder import Header

_VALUES_IN_A_WINDOW = 2**23
_BYTES_FOR_ONE_THREAD_ONLY = 2**26
_LEAST_PIXELS_IN_A_CHUNK = 64 * 64


def choose_grid(header: Header, n_bands: int, tile: int | None) -> Grid:
    height, width = header.height, header.width
    block_height, block_width = min(header.block[0], height), min(header.block[1], width)
    side = tile or default_side(n_bands + 1, header.dtype.itemsize)  # with the mask
    is_small = height * width * n_bands <= _VALUES_IN_A_WINDOW
    if is_small and (tile or not header.is_chunked):
        return Grid.square(height, width, side)
    if block_width > side and (block_width == width or block_height == 1):
        return Grid(height, width, _strip_depth(block_width * n_bands, block_height), block_width)
    if block_height == height and height > side:  # the strips of an image that lies on its side
        return Grid(height, width, height, _strip_depth(height * n_bands, block_width))
    if tile:
        return Grid.square(height, width, tile)
    return Grid(height, width, _in_blocks(side, block_height), _in_blocks(side, block_width))


def _strip_depth(values_in_a_line: int, block: int) -> int:
    lines = max(_VALUES_IN_A_WINDOW // values_in_a_line, 1)
    return _in_blocks(min(1 << (lines.bit_length() - 1), 1024), block)


def _in_blocks(length: int, block: int) -> int:
    """Whole blocks, as one that lies in two windows is decoded twice."""
    return max(length // block, 1) * block


def needs_one_thread(header: Header, n_bands: int) -> bool:
    """Whether it is decoded from the top only, or in blocks too large to hold one per thread."""
    block = min(header.block[0], header.height) * min(header.block[1], header.width)
    return header.sequential or block * n_bands * header.dtype.itemsize > _BYTES_FOR_ONE_THREAD_ONLY


def suits_in_place(header: Header, n_bands: int, grid: Grid) -> bool:
    """Whether a Zarr array's chunks serve as they are, so that a copy would gain nothing."""
    chunk = min(header.block[0], header.height), min(header.block[1], header.width)
    tile = min(grid.tile_height, header.height), min(grid.tile_width, header.width)
    is_aligned = all(
        side % block == 0 or side == length
        for side, block, length in zip(tile, chunk, (header.height, header.width), strict=True)
    )
    return (
        header.is_chunked
        and is_aligned
        and chunk[0] * chunk[1] >= min(_LEAST_PIXELS_IN_A_CHUNK, header.height * header.width)
        and tile[0] * tile[1] * n_bands <= 2 * _VALUES_IN_A_WINDOW
        and max(tile) <= 8 * min(tile)
    )
