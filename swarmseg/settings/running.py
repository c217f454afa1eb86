"""Settings that decide how the work is spread. None of them changes a result."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from swarmseg.core.errors import suggestion
from swarmseg.settings.fields import Group

_SCHEDULERS = ("threads", "processes", "slurm")


def _check_scheduler(name: str) -> str:
    if name in _SCHEDULERS or re.fullmatch(r"(\w+://)?\S+:\d+/?", name):
        return name
    raise ValueError(
        "it must be threads, processes, slurm or an address such as tcp://node1:8786."
        + suggestion(name, _SCHEDULERS)
    )


class Running(Group):
    tile: Annotated[int, Field(ge=4, le=8192)] | None = None
    """The side of a chunk, in pixels. Default: chosen from the bands' number and type."""

    scheduler: Annotated[str, AfterValidator(_check_scheduler)] = "threads"
    """`threads`, `processes`, `slurm`, or the address of a running Dask scheduler."""

    workers: PositiveInt = 4
    """How many Slurm jobs of Dask workers `scheduler=slurm` submits."""
