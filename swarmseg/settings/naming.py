"""Settings that give a map its classes from labels."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from swarmseg.settings.fields import Group, as_list


def _files(given: Any) -> list[Any]:
    """A name with a comma is one file, if that exists."""
    is_one = isinstance(given, str) and os.access(given.partition("#")[0], os.F_OK)
    return [given] if is_one else as_list(given)


class Naming(Group):
    points: Annotated[list[Path], BeforeValidator(_files), Field(min_length=1)] | None = None
    """One or more files of labels that train the map. They may be points, polygons, a painted
    raster or a table. A table needs `lon` and `lat`, or `row` and `column`."""

    class_field: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] = "class"
    """The attribute that holds the class, in `points` and `truth`."""
