"""A map's own files: its labels, and the other forms that `polygons` and the like ask for.

Each function writes into the map's folder, and returns the files.
"""

from pathlib import Path

import numpy as np

from swarmseg.core.errors import SettingsError
from swarmseg.core.raster import RasterInfo
from swarmseg.io.writers import cog, volumes
from swarmseg.pipeline.class_map import ClassMap


def labels_path(folder: Path, info: RasterInfo) -> Path:
    return folder / (info.volume.labels_name if info.volume else "labels.tif")


def write_labels(folder: Path, class_map: ClassMap) -> list[Path]:
    info, legend, labels = class_map.info, class_map.legend, class_map.labels
    path = labels_path(folder, info)
    if info.volume:
        return volumes.write_label_volume(path, labels, info.volume, legend.names, legend.colours)
    cog.write_labels(path, labels, info.georeference, legend.names, legend.colours)
    return [path]


def write_polygons(folder: Path, class_map: ClassMap) -> list[Path]:
    """A volume gets a file for each slice."""
    from swarmseg.maps import polygons

    info, maps = class_map.info, {folder / "polygons.gpkg": class_map}
    if info.volume:
        maps = {folder / f"polygons_{n + 1}.gpkg": class_map.slice(n) for n in range(info.depth)}
    for path, one in maps.items():
        polygons.write_polygons(path, one.labels, info.georeference, one.legend)
    return list(maps)


def write_memberships(folder: Path, class_map: ClassMap) -> list[Path]:
    from swarmseg.maps import memberships

    info, legend, classified = class_map.info, class_map.legend, class_map.classified
    fuzziness, paths = class_map.settings.fuzziness, []
    if not info.volume:
        memberships.write_memberships(folder, classified, fuzziness, legend, info.georeference)
        return [folder / "memberships.tif", folder / "confidence.tif"]
    scale = memberships.WHOLE, memberships.NODATA
    for name, read, bands in memberships.membership_readers(classified, fuzziness, legend):
        paths.append(folder / f"{name}.nii.gz")
        volumes.write_share_volume(
            paths[-1], read, classified.grid, info.volume, len(bands), *scale
        )
    return paths


def write_zarr(folder: Path, class_map: ClassMap) -> list[Path]:
    from swarmseg.io.writers.zarr_map import write_zarr_labels, write_zarr_volume

    path, info, legend = folder / "labels.zarr", class_map.info, class_map.legend
    if info.volume:
        write_zarr_volume(path, class_map.labels, info.volume, legend.names, legend.colours)
    else:
        write_zarr_labels(path, class_map.labels, info.georeference, legend.names, legend.colours)
    return [path]


def write_composite(folder: Path, class_map: ClassMap) -> list[Path]:
    """An image without a map grid is in no mosaic, and gets no files."""
    from swarmseg.io import readers
    from swarmseg.io.writers.composite import write_values

    source, settings = class_map.image.source, class_map.settings
    if not (source and settings.mosaic):
        raise SettingsError("`composite` saves a mosaic. Map files with `mosaic=median` or `true`.")
    if not class_map.info.georeference.transform:
        return []
    views = readers.open_clear_views(readers.Source.from_json(source), settings)
    return [
        write_values(folder / "composite.tif", class_map.raster, np.float32, np.nan),
        write_values(folder / "clear_views.tif", views, np.uint16, 0),
    ]


# By the setting that asks for each.
EXTRAS = {
    "polygons": write_polygons,
    "memberships": write_memberships,
    "zarr": write_zarr,
    "composite": write_composite,
}
