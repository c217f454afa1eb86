"""The fixed grid on which regions are found."""

from collections.abc import Iterator

from swarmseg.raster import Labels
from swarmseg.tiles import Grid, Window, default_side


def block_grid(labels: Labels, n_bands: int = 1) -> Grid:
    """Blocks in which this many bands fit, whatever the map's own tiles are."""
    return Grid.square(labels.grid.height, labels.grid.width, default_side(n_bands))


def pieces(grid: Grid, window: Window) -> Iterator[tuple[int, Window]]:
    """The index of each tile that a window overlaps, and the part that they share."""
    rows = range(window.top // grid.tile_height, (window.bottom - 1) // grid.tile_height + 1)
    columns = range(window.left // grid.tile_width, (window.right - 1) // grid.tile_width + 1)
    for index in (row * grid.n_columns + column for row in rows for column in columns):
        tile = grid[index]
        top, left = max(tile.top, window.top), max(tile.left, window.left)
        bottom, right = min(tile.bottom, window.bottom), min(tile.right, window.right)
        yield index, Window(top, left, bottom - top, right - left)
