"""The legend: the names, colours, merges and splits of a model's classes, and their files."""

from swarmseg.maps.legend.classes import Legend, MergedLabels
from swarmseg.maps.legend.folders import (
    legend_files,
    load_named,
    name_classes,
    publish_legend,
    retire_legend,
)
from swarmseg.maps.legend.naming import LEGEND, MODEL, Edits, Named
from swarmseg.maps.legend.table import plain_name

__all__ = [
    "LEGEND",
    "MODEL",
    "Edits",
    "Legend",
    "MergedLabels",
    "Named",
    "legend_files",
    "load_named",
    "name_classes",
    "plain_name",
    "publish_legend",
    "retire_legend",
]
