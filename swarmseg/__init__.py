"""Class maps from images of any size, without training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmseg.api.estimators import SwarmCMeans, SwarmKMeans
    from swarmseg.api.segmentation import Segmentation
    from swarmseg.api.segmenting import segment
    from swarmseg.core.errors import SwarmsegError

__version__ = "0.3.0"
__all__ = ["Segmentation", "SwarmCMeans", "SwarmKMeans", "SwarmsegError", "segment"]

_HOMES = {
    "Segmentation": "api.segmentation",
    "segment": "api.segmenting",
    "SwarmCMeans": "api.estimators",
    "SwarmKMeans": "api.estimators",
    "SwarmsegError": "core.errors",
}


def __getattr__(name: str) -> Any:
    # Every workflow job imports this package, and none should pay for libraries it does not use.
    if name not in _HOMES:
        raise AttributeError(f"module 'swarmseg' has no attribute {name!r}")
    return getattr(import_module(f"swarmseg.{_HOMES[name]}"), name)
