"""What `area` and `mosaic` do to a dataset's inputs, before any image is opened."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from swarmseg.core.errors import InputError, SettingsError
from swarmseg.io.readers import endings
from swarmseg.io.readers.source import MOSAIC, Input
from swarmseg.io.vector_files import files_of, split_layer

if TYPE_CHECKING:
    from swarmseg.settings import Settings


def with_extent(inputs: list[Input], settings: "Settings") -> list[Input]:
    if settings.area_field:  # a slip in it should not wait for the maps
        if not settings.area:
            raise SettingsError("`area_field` names the zones of `area`, which is not set.")
        if is_mask(settings.area):
            raise SettingsError("`area_field` needs a vector file as `area`. A mask has no zones.")
        from swarmseg.io.boundary import read_boundary

        read_boundary(settings.area).column(settings.area_field, "area_field")
    if settings.mosaic:
        files = [file for found in inputs for file in found.files]
        versions = "".join(found.remote_version for found in inputs)
        inputs = [Input(MOSAIC, "", files, inputs, is_mosaic=True, remote_version=versions)]
    if settings.area and Path(settings.area).is_absolute():
        boundary = files_of(settings.area)
        if not Path(boundary[0]).exists():
            raise InputError(f"{settings.area} does not exist. Check the setting `area`.")
        inputs = [replace(found, files=found.files + boundary) for found in inputs]
    return inputs


def is_mask(area: str) -> bool:
    """Whether `area` names a raster or a volume, and not polygons or a box."""
    name = split_layer(area)[0].name.lower()
    is_image = endings.is_image_name(name) or name.endswith((".nii", ".nii.gz", ".zarr"))
    return is_image and not name.endswith(".gpkg")


def check_some_inside(errors: list[str | None]) -> None:
    """One message for an `area` that leaves no image. The list has None for an image that stays."""
    if errors and all(errors):
        cause = min(map(str, errors), key=lambda one: ("swapped" not in one, "outside" not in one))
        raise InputError(
            f"`area` gives no map of any of the {len(errors):,} images. " * (len(errors) > 1)
            + cause
        )
