"""Settings that choose the files written beside each map."""

from swarmseg.settings.fields import Group


class Outputs(Group):
    polygons: bool = False
    """Also write `polygons.gpkg`."""

    memberships: bool = False
    """Also write `memberships.tif` and `confidence.tif`."""

    zarr: bool = False
    """Also write `labels.zarr`, which all workers write at once."""
