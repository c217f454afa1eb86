"""Class maps from images of any size, without training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmseg.api import Segmentation, segment
    from swarmseg.errors import SwarmsegError
    from swarmseg.estimators import SwarmCMeans, SwarmKMeans

__version__ = "0.1.0"
__all__ = ["Segmentation", "SwarmCMeans", "SwarmKMeans", "SwarmsegError", "segment"]

_HOMES = {
    "Segmentation": "api",
    "segment": "api",
    "SwarmCMeans": "estimators",
    "SwarmKMeans": "estimators",
    "SwarmsegError": "errors",
}


def __getattr__(name: str) -> Any:
    # Every workflow job imports this package, and none should pay for libraries it does not use.
    if name not in _HOMES:
        raise AttributeError(f"module 'swarmseg' has no attribute {name!r}")
    return getattr(import_module(f"swarmseg.{_HOMES[name]}"), name)
