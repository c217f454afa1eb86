"""Classifiers: what gives the pixels of a feature space their classes. Each has a file here."""

from importlib import import_module
from typing import Any

from swarmseg.model.classifiers.base import Classified, Classifier
from swarmseg.model.classifiers.nearest import FuzzyCMeans, NearestCentre

__all__ = ["Classified", "Classifier", "FuzzyCMeans", "NearestCentre", "from_json"]

# By their `kind` in model.json. A module is imported only once a model needs it.
_KINDS = {
    "nearest": "nearest.NearestCentre",
    "fcm": "nearest.FuzzyCMeans",
    "change": "change.Change",
    "mixture": "mixture.Mixture",
    "split": "split.Split",
    "taught": "taught.Taught",
    "thresholds": "thresholds.Thresholds",
    "transitions": "transitions.Transitions",
}


def from_json(stored: dict[str, Any]) -> Classifier:
    fields = dict(stored)
    if (kind := fields.pop("kind")) not in _KINDS:
        raise ValueError(f"this version has no classifier of the kind {kind!r}")
    module, name = _KINDS[kind].split(".")
    return getattr(import_module(f"{__name__}.{module}"), name).from_json(fields)
