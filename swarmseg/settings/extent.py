"""Settings that decide which ground a map covers. A model never carries them to other scenes."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from swarmseg.settings.fields import Group

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class Extent(Group):
    area: str | None = None
    """Map only this area. Give a vector file of polygons, a raster or volume that is 0 outside, or
    `west,south,east,north` in degrees."""

    mosaic: bool | Literal["median", "first"] = False
    """Join scenes into one map. `true` balances them and puts the clearest first. `median` takes
    each pixel's median over its clear dates. `first` takes the first scene by name, unchanged."""

    @field_validator("area", mode="before")
    @classmethod
    def _check_area(cls, area: Any) -> Any:
        """A box in one spelling, or an absolute path, as jobs run in another folder."""
        if area is None:
            return None
        text = ",".join(map(str, area)) if hasattr(area, "__iter__") else str(area)
        text = area if isinstance(area, str) else text
        words = re.split(r"[\s,;]+", text.replace("\N{MINUS SIGN}", "-").strip("[]() "))
        if all(map(_NUMBER.fullmatch, words)):
            return ",".join(map(str, _checked_box([float(word) for word in words])))
        if "://" in text:
            raise ValueError("only `dataset` may be a URL. Download the file")
        return str(Path(text).expanduser().absolute())


def _checked_box(box: list[float]) -> list[float]:
    if len(box) != 4:
        raise ValueError("a box is four numbers with decimal points: west,south,east,north")
    west, south, east, north = box
    if max(map(abs, box)) > 360:
        raise ValueError("a box is in degrees. For another CRS, give a vector file")
    crosses_the_date_line = west > 90 and east < -90
    if south >= north or (west >= east and not crosses_the_date_line):
        raise ValueError("a box is west,south,east,north, with west < east and south < north")
    return box


class Presenting(Group):
    area_field: str | None = None
    """The attribute that names the zones of `area`. The default is `name`, or another that is
    unique."""

    figure: bool | None = None
    """Write `figure.png` and `figure.pdf`. By default, a run of up to 20 georeferenced maps
    does."""

    title: Annotated[str, Field(max_length=300, coerce_numbers_to_str=True)] | None = None
    """The figure's title. Giving one asks for a figure. The default is the image's name."""
