"""A small scene of four covers, whose true map is known."""

import numpy as np

from tests.workflows import UTM, write_image

COVERS = np.array(["water", "forest", "crop", "soil"])
SPECTRA = [
    [300, 400, 250, 100],
    [250, 500, 300, 3000],
    [500, 900, 700, 4200],
    [1500, 1900, 2300, 2700],
]
TRUE = np.arange(4).repeat(12)[None].repeat(48, axis=0)
POINTS = [(row, 12 * n + 6, name) for n, name in enumerate(COVERS) for row in range(4, 48, 10)]


def write_covers(path):
    """Four stripes. The lower half of the soil is brighter."""
    pixels = np.transpose(SPECTRA)[:, TRUE] + np.random.default_rng(0).normal(0, 20, (4, 48, 48))
    pixels[:, 24:, 36:] += 300
    return write_image(path, pixels.astype(np.uint16), **UTM)
