"""Tracing the outlines of 4-connected regions in one sweep down a map.

An outline is a ring of corners, linked clockwise on the screen around its region. The sweep holds
one row of pixels and the corners of the regions that are still open, so regions are joined across
any tiles, and what comes out depends on the map alone.
"""

import numpy as np

from swarmseg.kernels.compiling import inline, kernel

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
