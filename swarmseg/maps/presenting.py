"""A finished map's `zones.csv` and figure, for the workflow and for Python alike."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmseg.core.raster import Labels, RasterInfo
from swarmseg.core.slices import LabelsSlice
from swarmseg.maps.legend import Legend

if TYPE_CHECKING:
    from swarmseg.maps.map_figure import Borders
    from swarmseg.settings import Settings

_MOST_NAMED_ZONES = 16


def present(
    folder: Path,
    labels: Labels,
    info: RasterInfo,
    legend: Legend,
    areas_m2: Mapping[int, float | None],
    settings: "Settings",
    title: str | None,
) -> tuple[list[Path], list[dict[str, Any]]]:
    """The files that were written, and the rows of the zones. Without a title, no figure."""
    files, rows = [], zone_rows(labels, info, legend, settings)
    if rows:
        from swarmseg.maps.zones import write_zones

        files.append(folder / "zones.csv")
        write_zones(files[0], rows)
    if title is not None:
        from swarmseg.maps.map_figure import draw_map, write_figure

        lines = borders(info, settings)
        files += [folder / "figure.png", folder / "figure.pdf"]
        middle = LabelsSlice(labels, info.depth // 2, info.slice_height)  # of a volume
        figure = draw_map(middle, info.georeference, legend, title, None, areas_m2, lines)
        write_figure(figure, files[-2:])
    return files, rows


def zone_rows(
    labels: Labels, info: RasterInfo, legend: Legend, settings: "Settings"
) -> list[dict[str, Any]]:
    """No rows unless `area` has several features, or `area_field` names its only one."""
    if not settings.area:
        return []
    from swarmseg.io.boundary import read_boundary
    from swarmseg.maps.zones import measure_zones

    boundary = read_boundary(settings.area)
    if len(boundary.geometries) == 1 and not settings.area_field:
        return []
    return measure_zones(labels, info.georeference, legend.names, boundary, settings.area_field)


def borders(info: RasterInfo, settings: "Settings") -> "Borders | None":
    if not settings.area:
        return None
    import shapely

    from swarmseg.io.boundary import read_boundary
    from swarmseg.maps.map_figure import Borders
    from swarmseg.maps.zones import zone_names

    boundary = read_boundary(settings.area)
    placed, names = boundary.in_pixels(info), zone_names(boundary, settings.area_field)
    lines = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(placed))]
    shown = np.flatnonzero(~shapely.is_empty(placed))
    if not 1 < len(shown) <= _MOST_NAMED_ZONES:
        return Borders(lines, {})
    middles = (shapely.maximum_inscribed_circle(placed[index]).coords[0] for index in shown)
    return Borders(lines, {names[index]: at for index, at in zip(shown, middles, strict=True)})
