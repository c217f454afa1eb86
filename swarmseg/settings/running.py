"""Settings that decide how the work is spread. None of them changes a result."""

from typing import Annotated

from pydantic import Field

from swarmseg.settings.fields import Group


class Running(Group):
    tile: Annotated[int, Field(ge=4, le=8192)] | None = None
    """The side of a chunk, in pixels. Default: chosen from the number of bands."""

    scheduler: str = "threads"
    """`threads`, `processes`, `slurm`, or the address of a running Dask scheduler."""
