"""Settings that decide which pixels an image has."""

import math
import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from swarmseg.settings.fields import Group, OneOrMore, one_of


def _counted_from_one(band: int | str) -> int | str:
    if isinstance(band, int) and band < 1:
        raise ValueError("bands are counted from 1")
    return band


Band = Annotated[int | str, Field(union_mode="left_to_right"), AfterValidator(_counted_from_one)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
ROLES = [
    *("coastal", "blue", "green1", "green", "yellow", "red", "rededge", "rededge1", "rededge2"),
    *("rededge3", "nir", "nirbroad", "nir08", "nir09", "cirrus", "swir1", "swir2", "pan"),
    *("thermal", "thermal2", "vv", "vh", "hh", "hv"),
]
Role = Annotated[str, AfterValidator(one_of(ROLES))]


class Reading(Group):
    bands: Annotated[list[Band], OneOrMore, Field(min_length=1)] | None = None
    """The bands to use, by name, by role or by number from 1, or `all`. The default leaves out
    quality layers, bad and empty bands, and thermal, panchromatic and atmospheric ones."""

    roles: Annotated[list[Role], OneOrMore, Field(min_length=1)] | None = None
    """What the bands in use see, as in `blue,green,red,nir`. If the image states its roles, this
    chooses the bands that have these."""

    product: Annotated[str, AfterValidator(str.lower)] = "auto"
    """Read the files as this satellite product, such as `landsat7` or `sentinel2`, whatever their
    names say. `none` reads products as plain files."""

    legacy_products: bool = False
    """Read satellite products, DICOM's value tables, Zarr's valid range, named TIFF pages and
    mosaics as swarmseg 0.2 did. Models that it saved set this themselves."""

    reflectance: bool | Annotated[list[Finite], OneOrMore, Field(min_length=2, max_length=2)] = True
    """`false` keeps a product's stored numbers. `gain,offset` replaces any image's factors."""

    resolution: Annotated[Finite, Field(gt=0)] | None = None
    """The pixel size, in metres. Default: the finest of a product's bands in use."""

    grey: bool = False
    """Turn the bands into one: the luma of red, green and blue, or else their mean."""

    nodata: float | Literal["none"] | None = None
    """The stored value that means no data, or `none`. Default: what the file says."""

    keep_fill: bool = False
    """Take untagged fill, such as -9999 or a flat margin around the data, as data."""

    keep_codes: bool = False
    """Cluster bands of category codes, such as `landcover`, as if they were amounts."""

    fill: Literal["auto", "extremes"] = "auto"
    """`extremes` finds fill as swarmseg 0.2 did, and its models set this themselves. It seeks no
    margin. In a scene, 0, 32767 and 65535 are then fill if they are far from all other values."""

    gaps: Literal["auto", "fill", "many", "drop"] = "auto"
    """What becomes of a pixel that lacks some bands. `fill` classes it by the others, and `drop`
    makes it nodata. `auto` fills, except in a single product. `many` is for earlier models: it
    fills only in a series, or if a tenth of the pixels lack bands."""

    palette: Literal["auto", "colours", "values"] = "auto"
    """Whether a palette's colours are clustered, or the stored values. `auto` takes the values
    under a display table."""

    band_axis: Literal["first", "last"] | None = None
    """Where the bands are in a cube that does not say (.npy, .mat, plain Zarr). Default: guessed
    from the shape for a file, and `last` for an array in Python."""

    stack: bool | Literal["all"] = True
    """Read a scene that comes as one file per band as one image. `all` also stacks other images of
    the same ground, such as a series of dates. `false` maps every file on its own."""

    change: bool = False
    """Map what changed between dates of the same ground. Each step from one date to the next gets a
    map."""

    mask_clouds: bool | None = None
    """Leave out clouds and their shadows. It is on wherever there is a quality layer."""

    bias_field: bool = False
    """Even out uneven light or MRI bias, by a smooth field that is fitted to each image."""

    embedding: str = "none"
    """Add what a pretrained network sees to the features: `dinov2-small`, another model's name on
    Hugging Face, or a folder. It needs the extra `learned`."""

    @field_validator("embedding", mode="before")
    @classmethod
    def _check_embedding(cls, embedding: object) -> str:
        """A folder becomes an absolute path, as jobs run in another."""
        text, folder = str(embedding), Path(str(embedding)).expanduser()
        if text.lower() != "none" and text and (folder.is_absolute() or os.path.isdir(folder)):  # noqa: PTH112 - pathlib raises on a long name
            return str(folder.absolute())
        if text.lower() in ("none", "dinov2-small"):
            return text.lower()
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text):
            raise ValueError(
                "it is `none`, `dinov2-small`, `owner/name` on Hugging Face or a folder"
            )
        return text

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
