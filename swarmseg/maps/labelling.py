"""The class map that a set of centres gives an image."""

import numpy as np

from swarmseg.kernels.pixels import label_tile
from swarmseg.raster import Labels, Raster
from swarmseg.tiles import Window


class NearestLabels(Labels):
    """Each pixel's nearest centre, found when it is read. Centres are (k, n_bands)."""

    def __init__(self, space: Raster, centres: np.ndarray) -> None:
        self.space = space
        self.centres = np.ascontiguousarray(centres, np.float64)
        self.grid, self.n_classes = space.grid, len(centres)

    def read(self, window: Window) -> np.ndarray:
        return label_tile(self.space.read(window), self.space.info, self.centres)
