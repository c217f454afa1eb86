"""Tracing a map's 4-connected regions as polygons in well-known binary (WKB), in one sweep.

An outline is a ring of corners, linked clockwise on the screen around its region. The sweep holds
one row of pixels and the corners of the regions that are still open, so regions are joined across
any tiles, and what comes out depends on the map alone.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Labels, read_by_tiles
from swarmseg.core.tiles import Grid, Window
from swarmseg.kernels.compiling import inline, kernel
from swarmseg.maps.areas import PixelAreas

_PIXELS_IN_A_BAND = 2**25
_CORNERS_IN_A_BATCH = 2**18
_MOST_CORNERS = 45_000_000  # in one polygon, since SQLite stores a value of at most 1 GB

# The columns of the table of corners. MEMBER lists the corners of a region, or the unused ones.
# TWIN is the other corner at a point where two pixels of one class touch diagonally.
X, Y, NEXT, MEMBER, TWIN = range(5)
CORNER_COLUMNS = 5
# The columns of a table of regions. They are float64, which holds these whole numbers exactly.
CLASS, PIXELS, AREA, FIRST, LAST, N_CORNERS, PARENT, NEW_INDEX = range(8)
REGION_COLUMNS = 8
# What the sweep counts: the first unused corner, the open regions, the finished regions, and the
# corners of those.
FREE, N_OPEN, N_CLOSED, CLOSED_CORNERS = range(4)

NONE = -1

_SEEN = -2
_WKB_LITTLE_ENDIAN, _WKB_POLYGON = b"\x01", 3


class Polygons(NamedTuple):
    """Each array has an entry for each region."""

    classes: np.ndarray
    pixels: np.ndarray
    areas: np.ndarray
    wkb: np.ndarray


def trace_polygons(
    labels: Labels, transform: Sequence[float], areas: PixelAreas
) -> Iterator[Polygons]:
    """All regions, in the order in which they end. There is at least one batch, maybe empty."""
    height, width = labels.grid.height, labels.grid.width
    sweep = _Sweep(width, transform)
    for band in Grid(height, width, min(512, _PIXELS_IN_A_BAND // width), width):
        for y, row in enumerate(read_by_tiles(labels.read, labels.grid, band), band.top):
            if y == 0 or not areas.uniform:
                sweep.areas[:] = areas.read(Window(y, 0, 1, width))
            sweep.add_row(y, row)
            if sweep.counts[CLOSED_CORNERS] >= _CORNERS_IN_A_BATCH:
                yield sweep.take_polygons()
    sweep.add_row(height, np.zeros(width))
    yield sweep.take_polygons()


class _Sweep:
    def __init__(self, width: int, transform: Sequence[float]) -> None:
        self.transform = np.array(transform, float)
        self.rows = np.zeros((2, width + 2), np.uint16)
        self.owners = np.zeros((2, width + 2), np.int64)
        self.areas = np.zeros(width)
        self.loose_ends = np.zeros((width + 2, 2), np.int64)
        self.regions = np.empty((2 * width, REGION_COLUMNS))
        self.closed = np.empty((_CORNERS_IN_A_BATCH // 4 + width, REGION_COLUMNS))
        self.corners = np.empty((0, CORNER_COLUMNS), np.int32)
        self.counts = np.zeros(4, np.int64)
        self.n_unused = 0

    def add_row(self, y: int, row: np.ndarray) -> None:
        self._reserve_corners(4 * (len(row) + 1))
        rows, owners, regions, counts = self.rows, self.owners, self.regions, self.counts
        rows[1, 1:-1] = row
        join_runs(rows, owners, self.areas, regions, counts, self.corners)
        self.n_unused -= add_corners(
            rows, owners, y, regions, counts, self.corners, self.loose_ends
        )
        close_regions(rows, owners, regions, counts, self.closed)

    def take_polygons(self) -> Polygons:
        closed = self.closed[: self.counts[N_CLOSED]]
        _refuse_giants(closed)
        wkb = encode_polygons(closed, self.corners, self.transform)
        classes, pixels, firsts, lasts = closed.T[[CLASS, PIXELS, FIRST, LAST]].astype(np.int64)
        self._free_lists(firsts, lasts, self.counts[CLOSED_CORNERS])
        self.counts[[N_CLOSED, CLOSED_CORNERS]] = 0
        return Polygons(classes, pixels, closed[:, AREA].copy(), wkb)

    def _reserve_corners(self, n_needed: int) -> None:
        if self.n_unused < n_needed:
            _refuse_giants(self.regions[: self.counts[N_OPEN]])
            size = len(self.corners)
            new = np.arange(size, size + max(n_needed, size // 4), dtype=np.int32)
            self.corners.resize((size + len(new), CORNER_COLUMNS), refcheck=False)
            self._free_lists(new, new, len(new))

    def _free_lists(self, firsts: np.ndarray, lasts: np.ndarray, n_corners: int) -> None:
        """Put these lists of corners, one after another, in front of the unused ones."""
        heads = np.append(firsts, self.counts[FREE])
        self.counts[FREE], self.corners[lasts, MEMBER] = heads[0], heads[1:]
        self.n_unused += n_corners


def _refuse_giants(regions: np.ndarray) -> None:
    if (regions[:, N_CORNERS] > _MOST_CORNERS).any():
        raise InputError(
            f"One region has more than {_MOST_CORNERS:,} corners, which a GeoPackage cannot hold. "
            "Clean the map with the settings `majority` or `sieve`, or turn `polygons` off."
        )


@kernel
def join_runs(
    rows: np.ndarray,
    owners: np.ndarray,
    areas: np.ndarray,
    regions: np.ndarray,
    counts: np.ndarray,
    corners: np.ndarray,
) -> None:
    """Make each run of the lower row a region, and join it to those of its class above it.

    `rows` is (2, width + 2) classes with a 0 at either end, and `owners` is their regions.
    `areas` is (width,). `regions` needs room for `width` more.
    """
    region = 0
    for x in range(1, rows.shape[1] - 1):
        label = rows[1, x]
        if label == 0:
            continue
        is_start = label != rows[1, x - 1]
        if is_start:
            region = counts[N_OPEN]
            counts[N_OPEN] += 1
            regions[region, CLASS], regions[region, PARENT] = label, region
            regions[region, PIXELS] = regions[region, AREA] = regions[region, N_CORNERS] = 0
        if label == rows[0, x] and (is_start or label != rows[0, x - 1]):
            region = _join(regions, corners, region, _root(regions, owners[0, x]))
        owners[1, x] = region
        regions[region, PIXELS] += 1
        regions[region, AREA] += areas[x - 1]


@inline
def _root(regions: np.ndarray, region: int) -> int:
    while regions[region, PARENT] != region:
        parent = int(regions[region, PARENT])
        regions[region, PARENT] = regions[parent, PARENT]
        region = parent
    return region


@inline
def _join(regions: np.ndarray, corners: np.ndarray, one: int, other: int) -> int:
    """The older region stays, so its first corner is always the highest, and on the outer ring."""
    kept, gone = min(one, other), max(one, other)
    if kept != gone:
        regions[gone, PARENT] = kept
        for column in (PIXELS, AREA, N_CORNERS):
            regions[kept, column] += regions[gone, column]
        if regions[gone, N_CORNERS]:
            corners[int(regions[kept, LAST]), MEMBER] = regions[gone, FIRST]
            regions[kept, LAST] = regions[gone, LAST]
    return kept


@kernel
def add_corners(
    rows: np.ndarray,
    owners: np.ndarray,
    y: int,
    regions: np.ndarray,
    counts: np.ndarray,
    corners: np.ndarray,
    loose_ends: np.ndarray,
) -> int:
    """Add the corners on the line between the two rows, and return how many there were.

    `loose_ends` is (width + 2, 2): for each vertical line, and last for this horizontal one, the
    corners on its two sides that wait for the other end of their edge. There must be four unused
    corners for each vertical line.
    """
    n_added = 0
    for x in range(rows.shape[1] - 1):
        if (rows[0, x] == rows[0, x + 1] and rows[1, x] == rows[1, x + 1]) or (
            rows[0, x] == rows[1, x] and rows[0, x + 1] == rows[1, x + 1]
        ):
            continue
        first = second = NONE  # the corners of the upper left and the upper right pixel
        for quarter in range(4):
            down, right = quarter >> 1, quarter & 1
            label, opposite = rows[down, x + right], rows[1 - down, x + 1 - right]
            beside, across = rows[down, x + 1 - right], rows[1 - down, x + right]
            if label in (beside, across):
                continue
            # This pixel has a corner here. If the other three are alike, theirs goes around it.
            for outer in range(2 if beside == across == opposite else 1):
                row, side = down ^ outer, right ^ outer
                if rows[row, x + side] == 0:
                    continue
                corner = _new_corner(corners, counts, x, y)
                _enrol(regions, corners, _root(regions, owners[row, x + side]), corner)
                _connect(corners, loose_ends, corner, x, side, down, side == 0)
                _connect(corners, loose_ends, corner, len(loose_ends) - 1, row, right, row == 1)
                n_added += 1
                if outer == 0 and quarter < 2:
                    first, second = (first, corner) if right else (corner, second)
                elif label == opposite:
                    twin = first if right else second
                    corners[corner, TWIN], corners[twin, TWIN] = twin, corner
    return n_added


@inline
def _new_corner(corners: np.ndarray, counts: np.ndarray, x: int, y: int) -> int:
    corner = counts[FREE]
    counts[FREE] = corners[corner, MEMBER]
    corners[corner, X], corners[corner, Y], corners[corner, TWIN] = x, y, NONE
    return corner


@inline
def _enrol(regions: np.ndarray, corners: np.ndarray, region: int, corner: int) -> None:
    if regions[region, N_CORNERS]:
        corners[int(regions[region, LAST]), MEMBER] = corner
    else:
        regions[region, FIRST] = corner
    regions[region, LAST] = corner
    regions[region, N_CORNERS] += 1


@inline
def _connect(
    corners: np.ndarray,
    loose_ends: np.ndarray,
    corner: int,
    line: int,
    side: int,
    is_start: int,
    runs_onward: bool,
) -> None:
    """Start an edge at the corner, or end the one that waits on this side of the line."""
    if is_start:
        loose_ends[line, side] = corner
    elif runs_onward:
        corners[loose_ends[line, side], NEXT] = corner
    else:
        corners[corner, NEXT] = loose_ends[line, side]


@kernel
def close_regions(
    rows: np.ndarray,
    owners: np.ndarray,
    regions: np.ndarray,
    counts: np.ndarray,
    closed: np.ndarray,
) -> None:
    """Move the regions that do not reach the lower row to `closed`, and make that row the upper."""
    for region in range(counts[N_OPEN]):
        regions[region, NEW_INDEX] = NONE
    for x in range(1, rows.shape[1]):
        rows[0, x] = rows[1, x]
        if rows[1, x] != rows[1, x - 1] and rows[1, x]:
            owners[1, x] = _root(regions, owners[1, x])
            regions[owners[1, x], NEW_INDEX] = 0
    n_open = 0
    for region in range(counts[N_OPEN]):
        if regions[region, NEW_INDEX] != NONE:
            regions[region, NEW_INDEX] = regions[n_open, PARENT] = n_open
            _copy(regions, region, regions, n_open)
            n_open += 1
        elif regions[region, PARENT] == region:
            _copy(regions, region, closed, counts[N_CLOSED])
            counts[N_CLOSED] += 1
            counts[CLOSED_CORNERS] += int(regions[region, N_CORNERS])
    counts[N_OPEN] = n_open
    for x in range(1, rows.shape[1]):
        is_start = rows[1, x] != rows[1, x - 1] and rows[1, x]
        owners[0, x] = regions[owners[1, x], NEW_INDEX] if is_start else owners[0, x - 1]


@inline
def _copy(source: np.ndarray, row: int, target: np.ndarray, target_row: int) -> None:
    for column in range(PARENT):
        target[target_row, column] = source[row, column]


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
