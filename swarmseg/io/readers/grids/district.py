"""The setting `area`: only the window around it is read, and only what is inside it is valid."""

from collections.abc import Sequence

import shapely

from swarmseg.core.errors import OutsideAreaError
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.boundary import Outlines, read_boundary
from swarmseg.io.placing import Placed, overlap, place_of
from swarmseg.io.readers.decoder import Decoder
from swarmseg.io.readers.grids.cropping import Cropped
from swarmseg.io.vectors import OffImageError, Shapes, SwappedError

_SMALL_AREA = 256**2  # pixels


def cut_to_area(
    decoder: Decoder, area: str, is_piece: bool = False, covered: Sequence[Window] = ()
) -> Decoder:
    """A piece of a mosaic keeps its size, and shows a pixel more, as it may yet be warped.

    `covered` has the parts of the image that hold data, if not all of it does.
    """
    boundary, header = read_boundary(area), decoder.header
    whole = Grid.square(header.height, header.width, 1).whole
    try:
        outlines = Outlines(boundary, header, margin=int(is_piece))
    except (OffImageError, SwappedError) as error:  # either may hold for just one scene of many
        raise OutsideAreaError(str(error)) from None
    window = overlap(outlines.window, whole)
    if window is None:
        raise OutsideAreaError(f"{boundary.name} only touches the image's edge.")
    if window.height * window.width < _SMALL_AREA and not outlines.inside(window).any():
        raise OutsideAreaError(f"{boundary.name} holds no pixel's centre: it is too small.")
    cropped = Cropped(decoder, whole if is_piece else window, outlines)
    if not is_piece:
        notes = cropped.header.notes
        notes.append(f"Only what lies inside {boundary.name} is mapped.")
        if count := boundary.n_left_out:
            notes.append(f"Features of {boundary.name} that are no polygons are left out: {count}.")
        if _reaches_beyond(boundary, header, covered or [whole]):
            notes.append(f"Part of {boundary.name} lies beyond the image, and counts in no area.")
    return cropped


def _reaches_beyond(boundary: Shapes, image: Placed, covered: Sequence[Window]) -> bool:
    """Whether the boundary reaches more than a pixel beyond the covered windows."""
    placed = boundary.in_pixels(place_of(Window(-2, -2, image.height + 4, image.width + 4), image))
    boxes = [shapely.box(w.left + 1, w.top + 1, w.right + 3, w.bottom + 3) for w in covered]
    return not shapely.covers(shapely.union_all(boxes), placed).all()
