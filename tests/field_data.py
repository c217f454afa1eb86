"""What classes are named with: field data on the grid of `tests.workflows.UTM`, and a model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from rasterio.warp import transform

from swarmseg.core.raster import Georeference
from swarmseg.maps.legend import edit_legend, load_named
from swarmseg.model.classifiers import NearestCentre
from swarmseg.model.model import Model

STORED = Path(__file__).parent / "stored/legends"
PLACE = Georeference(rasterio.CRS.from_epsg(32631).wkt, [10, 0, 500_000, 0, -10, 5_000_000])


def plain_model(centres, colours=None, bands=("red", "nir")):
    """A stored model, with other classes and bands."""
    centres, model = np.array(centres, float), Model.load(STORED / "0.2.1-split/model.json")
    n_bands = len(bands)
    return replace(
        model,
        centres=centres,
        colours=colours or [f"#{number:06x}" for number in range(len(centres))],
        bands=model.bands._replace(names=list(bands)),
        scaling=replace(model.scaling, mean=model.scaling.mean[:n_bands]),
        classifier=NearestCentre(centres),
    )


def type_in(folder, edits):
    """Edit the legend of the model in a folder."""
    edit_legend(folder, Model.load(folder / "model.json"), edits)


def legend_in(folder):
    return load_named(folder, Model.load(folder / "model.json")).legend


def degrees(row, column):
    """The longitude and latitude of a pixel's centre."""
    x, y = 500_005 + 10 * column, 4_999_995 - 10 * row
    (lon,), (lat,) = transform("EPSG:32631", "EPSG:4326", [x], [y])
    return lon, lat


def write_points(path, points):
    """From rows, columns and classes."""
    lines = ["{:.8f},{:.8f},{}".format(*degrees(row, column), name) for row, column, name in points]
    path.write_text("\n".join(["lon,lat,class", *lines, ""]), encoding="utf-8")
    return path


def write_boxes(path, boxes, field="class"):
    """From top, left, bottom and right in pixels, and classes."""
    top, left, bottom, right = 10 * np.array([box[:4] for box in boxes], float).T
    shapes = shapely.box(500_000 + left, 5e6 - bottom, 500_000 + right, 5e6 - top)
    names = np.array([box[4] for box in boxes], object)
    kind = {"geometry_type": "Polygon", "crs": "EPSG:32631"}
    pyogrio.raw.write(path, shapely.to_wkb(shapes), [names], [field], **kind)
    return path
