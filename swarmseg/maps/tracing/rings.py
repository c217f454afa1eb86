"""From the linked corners of finished regions to valid polygons in well-known binary (WKB)."""

from itertools import pairwise

import numpy as np

from swarmseg.kernels.compiling import inline, kernel
from swarmseg.maps.tracing.outlines import FIRST, MEMBER, N_CORNERS, NEXT, NONE, TWIN, X, Y

_SEEN = -2
_WKB_LITTLE_ENDIAN, _WKB_POLYGON = b"\x01", 3


def encode_polygons(regions: np.ndarray, corners: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """A polygon for each region, as an array of bytes objects. The corners are used up.

    Shapely would hold several more copies of each point, and one region may have millions.
    """
    # After its first byte, WKB is all 32-bit words: 2 for a polygon, 4 for a point, and for each
    # ring, which has at least four corners, 5 for its length and its closing point.
    n_corners = int(regions[:, N_CORNERS].sum())
    words = np.empty(2 * len(regions) + 4 * n_corners + 5 * (n_corners // 4), np.uint32)
    ends = np.empty(len(regions), np.int64)
    _write_polygons(regions, corners, transform, words, ends)
    view, bounds = words.data, [0, *ends.tolist()]
    polygons = (_WKB_LITTLE_ENDIAN + view[start:end] for start, end in pairwise(bounds))
    return np.fromiter(polygons, object, len(regions))


@kernel
def _write_polygons(
    regions: np.ndarray,
    corners: np.ndarray,
    transform: np.ndarray,
    words: np.ndarray,
    ends: np.ndarray,
) -> None:
    at = 0
    for region in range(len(regions)):
        corner, n_corners = int(regions[region, FIRST]), int(regions[region, N_CORNERS])
        _untie(corners, corner, n_corners)
        header, at = at, at + 2
        words[header], words[header + 1] = _WKB_POLYGON, 0
        for _ in range(n_corners):  # the first is on the outer ring, which must come first
            if corners[corner, X] != NONE:
                at = _write_ring(corners, corner, transform, words, at)
                words[header + 1] += 1
            corner = corners[corner, MEMBER]
        ends[region] = at


@inline
def _untie(corners: np.ndarray, corner: int, n_corners: int) -> None:
    """Where a region touches itself diagonally, make two rings of the one that meets itself.

    A ring that passes a point twice is invalid; a hole that touches the outer ring is not.
    """
    for _ in range(n_corners):
        twin, x, y = corners[corner, TWIN], corners[corner, X], corners[corner, Y]
        # A twin in another region may be used up, and its place in the table taken again.
        if twin >= 0 and corners[twin, X] == x and corners[twin, Y] == y:
            if corners[twin, TWIN] == _SEEN:
                onward = corners[corner, NEXT]
                corners[corner, NEXT], corners[twin, NEXT] = corners[twin, NEXT], onward
            corners[corner, TWIN] = _SEEN
        corner = corners[corner, MEMBER]


@inline
def _write_ring(
    corners: np.ndarray, start: int, transform: np.ndarray, words: np.ndarray, at: int
) -> int:
    """Write the ring through a corner, and return where it ends. Outer rings run anticlockwise."""
    length, corner = 1, corners[start, NEXT]
    while corner != start:
        length, corner = length + 1, corners[corner, NEXT]
    is_mirrored = transform[0] * transform[4] < transform[1] * transform[3]  # as north-up grids are
    words[at] = length + 1
    for step in range(length + 1):
        place = at + 1 + 4 * (length - step if is_mirrored else step)
        x, y = corners[corner, X], corners[corner, Y]
        _write_double(words, place, transform[0] * x + transform[1] * y + transform[2])
        _write_double(words, place + 2, transform[3] * x + transform[4] * y + transform[5])
        if step:
            corners[corner, X] = NONE
        corner = corners[corner, NEXT]
    return at + 1 + 4 * (length + 1)


@inline
def _write_double(words: np.ndarray, at: int, value: float) -> None:
    bits = np.float64(value).view(np.int64)
    words[at], words[at + 1] = bits & 0xFFFFFFFF, bits >> 32
