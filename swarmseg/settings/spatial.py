"""Settings that clean a map after its pixels are labelled. They act in this order."""

from typing import Annotated

from pydantic import Field

from swarmseg.core.limits import MAX_PIXELS
from swarmseg.settings.features import WindowSide
from swarmseg.settings.fields import Group


class Spatial(Group):
    majority: WindowSide = 0
    """Give each pixel the commonest class in a window of this side: odd, up to 15. 0 is off."""

    merge: Annotated[float, Field(ge=0, le=MAX_PIXELS)] = 0.0
    """Merge similar neighbouring regions. The value is about the size in pixels of the patches that
    always go. 10 tidies a map, 250 leaves objects, and 0 is off."""

    sieve: Annotated[int, Field(ge=0, le=MAX_PIXELS)] = 0
    """The least size of a region, in pixels. Smaller ones join their largest neighbour."""
