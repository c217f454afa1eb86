"""Settings that choose the files written beside each map."""

from swarmseg.settings.fields import Group


class Outputs(Group):
    polygons: bool = False
    """Also write `polygons.gpkg`: a polygon for each region, with its class, name and area."""

    memberships: bool = False
    """Also write `memberships.tif`, with a band for each class, and `confidence.tif`."""

    composite: bool = False
    """Also write the mosaic itself as `composite.tif`, with its count in `clear_views.tif`."""

    zarr: bool = False
    """Also write the map as `labels.zarr`, which all workers write at once."""
