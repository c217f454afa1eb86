"""Moving an image by a small part of a pixel."""

import numpy as np

from swarmseg.kernels.compiling import kernel


@kernel
def blend_towards(
    pixels: np.ndarray, valid: np.ndarray, down: float, right: float, out: np.ndarray
) -> None:
    """Fill `out` with each pixel's value at an offset of less than a pixel, as a plane gives it.

    `pixels` and `valid` have a margin of one pixel. An invalid neighbour takes no part.
    """
    dy, dx = (2 if down > 0 else 0), np.uintp(2 if right > 0 else 0)
    along, across = np.float32(abs(down)), np.float32(abs(right))
    for band in range(len(out)):
        for y in range(out.shape[1]):
            row, other = pixels[band, y + 1], pixels[band, y + dy]
            for x in range(out.shape[2]):
                own, beside = np.float32(row[x + 1]), np.uintp(x) + dx
                first = np.float32(other[x + 1]) if valid[y + dy, x + 1] else own
                second = np.float32(row[beside]) if valid[y + 1, beside] else own
                out[band, y, x] = own + along * (first - own) + across * (second - own)
