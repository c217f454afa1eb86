"""Filling in the bands that pixels lack."""

import numpy as np

from swarmseg.kernels.compiling import kernel


@kernel
def complete_pixels(
    pixels: np.ndarray, present: np.ndarray, typical: np.ndarray, weights: np.ndarray
) -> None:
    """Give each pixel, in place, the missing values of the typical one nearest in its other bands.

    pixels and present are (n_bands, n), typical is (n_bands, n_typical), weights is (n_bands,).
    """
    n_bands, n_typical = typical.shape
    distances = np.empty(n_typical)
    for pixel in range(pixels.shape[1]):
        n_present = 0
        for band in range(n_bands):
            n_present += present[band, pixel]
        if n_present == 0 or n_present == n_bands:
            continue
        distances.fill(0)
        for band in range(n_bands):
            if present[band, pixel]:
                value, weight = np.float64(pixels[band, pixel]), weights[band]
                for index in range(n_typical):
                    distances[index] += weight * (value - typical[band, index]) ** 2
        nearest = distances.argmin()
        for band in range(n_bands):
            if not present[band, pixel]:
                pixels[band, pixel] = typical[band, nearest]
