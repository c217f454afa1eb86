"""The setting `area`: only the window around it is read, and only what is inside it is valid."""

from collections.abc import Sequence

import numpy as np
import shapely

from swarmseg.core.errors import InputError, OutsideAreaError
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.boundary import Outlines, read_boundary
from swarmseg.io.placing import Placed, outline_on, overlap, place_of, share_covered, window_around
from swarmseg.io.readers.decoder import Decoder, Header
from swarmseg.io.readers.grids.cropping import Cropped
from swarmseg.io.readers.grids.resampling import CELL_SIDE, read_onto
from swarmseg.io.readers.pixels.image import ImageRaster
from swarmseg.io.readers.pixels.valid_pixels import ValidPixels
from swarmseg.io.vectors import OffImageError, Shapes, SwappedError

_SMALL_AREA = 256**2  # pixels
_LEAST_ON_THE_IMAGE = 0.01  # of a mask; the outline of a far wider one may not be projected truly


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
    is_placed = header.georeference.transform
    cropped = Cropped(decoder, window if is_placed and not is_piece else whole, outlines)
    if not is_piece:
        notes = cropped.header.notes
        notes.append(f"Only what lies inside {boundary.name} is mapped.")
        if count := boundary.n_left_out:
            notes.append(f"Features of {boundary.name} that are no polygons are left out: {count}.")
        if is_placed and _reaches_beyond(boundary, header, covered or [whole]):
            notes.append(f"Part of {boundary.name} lies beyond the image, and counts in no area.")
    return cropped


def cut_to_mask(decoder: Decoder, mask: ImageRaster, name: str, is_piece: bool) -> Decoder:
    """Show the pixels at which a raster or a volume is valid and not 0."""
    header = decoder.header
    if mask.info.kind == "multiband":
        raise InputError(f"The mask {name} has {mask.info.n_bands} bands, and must have one.")
    area = _Mask(mask.pixels, header)
    window = whole = Window(0, 0, header.height, header.width)
    if area.is_placed:
        if bool(header.georeference.crs) != bool(mask.info.georeference.crs):
            raise OutsideAreaError(f"Only one of the image and the mask {name} has a CRS.")
        if share_covered(mask.info, header) > _LEAST_ON_THE_IMAGE:
            window = overlap(window_around(*outline_on(header, mask.info)), whole) or whole
    elif (mask.info.height, mask.info.width) != (header.height, header.width):
        sizes = (f"{one.width} x {one.height}" for one in (mask.info, header))
        raise InputError(
            "The mask {} has {} pixels, and the image {}. Without map grids they must be of one "
            "size.".format(name, *sizes)
        )
    pieces = Grid.square(header.height, header.width, CELL_SIDE).pieces(window)
    if not any(area.inside(piece).any() for piece in pieces):
        raise OutsideAreaError(f"The mask {name} lies outside the image, or is 0 all over it.")
    if is_piece:  # the mosaic is masked as a whole
        return Cropped(decoder, whole)
    cropped = Cropped(decoder, window, area)
    cropped.header.notes.append(f"Only what lies inside the mask {name} is mapped.")
    return cropped


class _Mask:
    def __init__(self, mask: ValidPixels, image: Header) -> None:
        self._mask, self._image = mask, image
        self.is_placed = bool(mask.header.georeference.transform and image.georeference.transform)

    def inside(self, window: Window) -> np.ndarray:
        mask = self._mask
        if self.is_placed:
            values, present = read_onto(mask, mask.bands, self._image, window, average=False)
        else:
            values, present = mask.read_each(window)
        return np.asarray((present & (values != 0)).any(axis=0))


def _reaches_beyond(boundary: Shapes, image: Placed, covered: Sequence[Window]) -> bool:
    """Whether the boundary reaches more than a pixel beyond the covered windows."""
    placed = boundary.in_pixels(place_of(Window(-2, -2, image.height + 4, image.width + 4), image))
    boxes = [shapely.box(w.left + 1, w.top + 1, w.right + 3, w.bottom + 3) for w in covered]
    return not shapely.covers(shapely.union_all(boxes), placed).all()
