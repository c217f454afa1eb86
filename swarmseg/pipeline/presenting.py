"""A finished map's `zones.csv`, `transitions.csv` and figure."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg.core.files import write_csv
from swarmseg.core.slices import LabelsSlice
from swarmseg.core.transitions import covers_of
from swarmseg.io.readers.finding.extent import is_mask
from swarmseg.metrics.estimates import area_estimates
from swarmseg.metrics.records import ClassRecord, TruthRecord
from swarmseg.model.splitting import unsplit
from swarmseg.pipeline.class_map import ClassMap

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from swarmseg.maps.map_figure import Borders

_MOST_NAMED_ZONES = 16


def zone_rows(class_map: ClassMap) -> list[dict[str, Any]]:
    """There are no rows unless `area` has several features, or `area_field` names its only one."""
    area, field = class_map.settings.area, class_map.settings.area_field
    if not area or is_mask(area):
        return []
    from swarmseg.io.boundary import read_boundary
    from swarmseg.maps.zones import measure_zones

    boundary, place = read_boundary(area), class_map.info.georeference
    if len(boundary.geometries) == 1 and not field:
        return []
    return measure_zones(class_map.labels, place, class_map.legend.names, boundary, field)


def write_zones(folder: Path, rows: list[dict[str, Any]]) -> list[Path]:
    if not rows:
        return []
    from swarmseg.maps import zones

    zones.write_zones(folder / "zones.csv", rows)
    return [folder / "zones.csv"]


def write_transitions(
    folder: Path, class_map: ClassMap, classes: Sequence[ClassRecord]
) -> list[Path]:
    """Only a change map with covers has this table. The covers are named as in its labels."""
    if unsplit(class_map.model).classifier.kind != "transitions":
        return []
    names, rows = class_map.model.taught_names, []
    for each in classes:
        before, after = covers_of(names.get(each["number"], each["name"]))
        area = each["area_m2"] and each["area_m2"] / 10_000
        rows.append({"before": before, "after": after, "pixels": each["pixels"], "area_ha": area})
    write_csv(folder / "transitions.csv", list(rows[0]), rows)
    return [folder / "transitions.csv"]


def draw(
    class_map: ClassMap,
    classes: Sequence[ClassRecord],
    truth: TruthRecord | None,
    title: str,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw the map, or a volume's middle slice, with its legend and the borders of `area`."""
    from swarmseg.maps.map_figure import Entry, draw_map

    info = class_map.info
    middle = LabelsSlice(class_map.labels, info.depth // 2, info.slice_height)
    areas = {each["number"]: each["area_m2"] for each in classes}
    boundary = class_map.settings.area
    lines = _borders(class_map) if boundary and not is_mask(boundary) else None
    estimates = [
        Entry(area.numbers, area.name, f"{area.estimated} {area.unit}")
        for area in area_estimates(truth, classes)
    ]
    return draw_map(middle, info.georeference, class_map.legend, title, ax, areas, lines, estimates)


def write_figure(
    folder: Path, class_map: ClassMap, classes: Sequence[ClassRecord], truth: TruthRecord | None
) -> list[Path]:
    if not _wants_figure(class_map):
        return []
    from swarmseg.maps import map_figure

    warnings.filterwarnings("ignore", "Glyph .* missing from font")  # `figure_warnings` tells it
    paths = [folder / "figure.png", folder / "figure.pdf"]
    map_figure.write_figure(draw(class_map, classes, truth, _title(class_map)), paths)
    return paths


def figure_warnings(class_map: ClassMap) -> list[str]:
    """Say which letters of the figure's title and class names no installed font has."""
    if not _wants_figure(class_map):
        return []
    from swarmseg.maps.map_figure import fonts_for

    missing = fonts_for("".join([_title(class_map), *class_map.legend.names]))[1]
    advice = "Install one, such as Noto Sans CJK, and save again or add `--forcerun evaluate`."
    return [f"The figure has boxes for {missing[:8]}, as no font has them. {advice}"] * bool(
        missing
    )


def _wants_figure(class_map: ClassMap) -> bool:
    """Unless the setting `figure` says otherwise, a map with a georeference or title gets one."""
    settings = class_map.settings
    by_default = bool(class_map.info.georeference.transform or settings.title)
    return by_default if settings.figure is None else settings.figure


def _title(class_map: ClassMap) -> str:
    return class_map.image.name if class_map.settings.title is None else class_map.settings.title


def _borders(class_map: ClassMap) -> "Borders":
    import shapely

    from swarmseg.io.boundary import read_boundary
    from swarmseg.maps.map_figure import Borders
    from swarmseg.maps.zones import zone_names

    info, settings = class_map.info, class_map.settings
    boundary = read_boundary(str(settings.area))
    placed, names = boundary.in_pixels(info), zone_names(boundary, settings.area_field)
    lines = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(placed))]
    shown = np.flatnonzero(~shapely.is_empty(placed))
    if not 1 < len(shown) <= _MOST_NAMED_ZONES:
        return Borders(lines, {})
    middles = (shapely.maximum_inscribed_circle(placed[index]).coords[0] for index in shown)
    return Borders(lines, {names[index]: at for index, at in zip(shown, middles, strict=True)})
