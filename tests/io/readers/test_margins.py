import pickle

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmseg.core.raster import Tile
from swarmseg.core.tiles import Grid
from swarmseg.io.readers.pixels.margins import Margins

PIXELS = np.random.default_rng(0).integers(0, 9, (2, 131, 150), np.uint8)


def read(window):
    return Tile(PIXELS[:, *window.slices], PIXELS[0][window.slices] > 0)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(10, 140), st.integers(10, 160), st.integers(0, 20), st.integers(0, 9))
def test_a_tile_with_its_margin_is_that_part_of_the_image(height, width, halo, cut):
    grid = Grid(131, 150, height, width)
    margins = pickle.loads(pickle.dumps(Margins(grid, 3)))
    for tile in grid:
        window = grid.grow(tile, halo)
        window = window._replace(height=max(window.height - cut, 1))
        for found, expected in zip(margins.read(read, window), read(window), strict=True):
            np.testing.assert_array_equal(found, expected)
