"""Settings that decide which pixels an image has."""

import math
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from swarmseg.settings.fields import Group, OneOrMore


def _counted_from_one(band: int | str) -> int | str:
    if isinstance(band, int) and band < 1:
        raise ValueError("bands are counted from 1")
    return band


Band = Annotated[int | str, Field(union_mode="left_to_right"), AfterValidator(_counted_from_one)]


class Reading(Group):
    bands: Annotated[list[Band], OneOrMore, Field(min_length=1)] | None = None
    """The bands to use, counted from 1 or by name. Default: all."""

    nodata: float | Literal["none"] | None = None
    """The stored value that means no data, or `none`. Default: what the file says."""

    band_axis: Literal["first", "last"] | None = None
    """Where the bands are in a cube that does not say (.npy, .mat, plain Zarr). Default: guessed
    from the shape for a file, and `last` for an array in Python."""

    stack: bool = True
    """Read a scene that comes as one file per band as one image."""

    mask_clouds: bool = False
    """Leave out clouds and their shadows, where a scene has a QA_PIXEL or SCL file."""

    @field_validator("bands")
    @classmethod
    def _check_bands(cls, bands: list[int | str] | None) -> list[int | str] | None:
        if any(isinstance(band, str) and re.fullmatch(r"[-+.\d]+", band) for band in bands or ()):
            raise ValueError("bands count from 1, and are listed one by one, as in [1,2,3]")
        if bands and len(set(bands)) < len(bands):
            raise ValueError("a band is listed twice")
        return bands

    @field_validator("nodata")
    @classmethod
    def _drop_nan(cls, nodata: float | str | None) -> float | str | None:
        """NaN and infinity are never valid in any case, and JSON cannot hold them."""
        return "none" if isinstance(nodata, float) and not math.isfinite(nodata) else nodata
