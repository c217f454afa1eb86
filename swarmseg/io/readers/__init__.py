"""From a dataset to rasters.

`opening` puts the steps together. `finding/` lists the images, and a format in `formats/` decodes
stored values and nothing else. `grids/` stacks, joins and crops decoders, `bands/` says what the
values mean, and `pixels/` applies the rules for valid pixels that hold for every format.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from swarmseg.io.readers.finding.inputs import find_inputs
from swarmseg.io.readers.source import Input, Source, Surveyed

if TYPE_CHECKING:
    from swarmseg.io.readers.opening import (
        ArrayRaster,
        only_source,
        open_clear_views,
        open_image,
        open_labels,
        open_path,
        pair_source,
        preprocessed,
        survey,
    )

__all__ = [
    "ArrayRaster",
    "Input",
    "Source",
    "Surveyed",
    "find_inputs",
    "only_source",
    "open_clear_views",
    "open_image",
    "open_labels",
    "open_path",
    "pair_source",
    "preprocessed",
    "survey",
]


def __getattr__(name: str) -> Any:
    # A run with nothing to do only lists files, and should not wait for NumPy.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("swarmseg.io.readers.opening"), name)
