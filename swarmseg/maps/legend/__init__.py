"""The legend: the names, colours, merges and splits of a model's classes, and their files."""

from swarmseg.maps.legend.classes import Legend, MergedLabels
from swarmseg.maps.legend.naming import (
    edit_legend,
    load_named,
    name_classes,
    publish_legend,
)
from swarmseg.maps.legend.stored import (
    LEGEND,
    MODEL,
    Named,
    is_edited,
    legend_files,
    model_code,
    retire_legend,
)
from swarmseg.maps.legend.table import Edits, plain_name

__all__ = [
    "LEGEND",
    "MODEL",
    "Edits",
    "Legend",
    "MergedLabels",
    "Named",
    "edit_legend",
    "is_edited",
    "legend_files",
    "load_named",
    "model_code",
    "name_classes",
    "plain_name",
    "publish_legend",
    "retire_legend",
]
