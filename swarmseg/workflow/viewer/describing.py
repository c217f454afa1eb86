"""What the page says of an image, and of one of its pixels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from swarmseg.core.errors import InputError
from swarmseg.core.raster import RasterInfo
from swarmseg.report import formats
from swarmseg.report.charts import spectra_chart
from swarmseg.report.pictures import pixel_aspect
from swarmseg.workflow.viewer.pixels import ImagePixels
from swarmseg.workflow.viewer.results import Results, ShownMap

_COMPOSITES = {
    "True colour": ("red", "green", "blue"),
    "Colour infrared": ("nir", "red", "green"),
    "Shortwave infrared": ("swir1", "nir", "red"),
}
_SPECTRA = (("#9aa5b4", "class mean"), ("#1f63b5", "this pixel"))
_MOST_BANDS_DRAWN = 400


def describe_image(results: Results, key: str) -> dict[str, Any]:
    info = results.image(key).info
    depth = info.height // info.slice_height
    about = [
        f"{info.width:,} \N{MULTIPLICATION SIGN} {info.slice_height:,} pixels",
        formats.counted(depth, "slice") if depth > 1 else None,
        formats.counted(info.n_bands, "band"),
        info.georeference.crs_name,
    ]
    composites = {
        title: [info.roles.index(role) for role in roles]
        for title, roles in _COMPOSITES.items()
        if set(roles) <= set(info.roles)
    }
    bands = results.bands_shown(key)
    return {
        "name": results.find(key)[0],
        "version": results.version_of(key),
        "about": " · ".join(filter(None, about)),
        "width": info.width,
        "height": info.slice_height,
        "depth": depth,
        "aspect": pixel_aspect(info),
        "band_names": info.band_names,
        "bands": bands,
        "is_change": results.is_change(key),
        "composites": composites | ({} if bands in composites.values() else {"Default": bands}),
        "runs": [
            {"name": run, "title": run if is_current else f"{run} (earlier)"}
            for run, is_current in results.runs(key).items()
        ],
    }


def describe_place(shown: ShownMap, row: int, column: int) -> dict[str, Any]:
    info, picks = shown.image.info, (range(row, row + 1), range(column, column + 1))
    label = int(shown.pixels.read(picks)[0, 0])
    place: dict[str, Any] = {"label": label, "location": _location(info, row, column)}
    try:
        pixels, valid = shown.image.read(picks, range(info.n_bands))
    except InputError:  # the image is gone, which its pane says
        return place
    if not valid.all() or not label:
        return place
    values, means = info.in_units(pixels).ravel().tolist(), _class_mean(shown, label)
    place["values"] = [formats.number(value, 5) for value in values]
    if len(means) == len(values):
        place["means"] = [formats.number(mean, 5) for mean in means]
    if len(means) == len(values) > 1:
        place["chart"] = _chart(info, [(means, *_SPECTRA[0]), (values, *_SPECTRA[1])])
        place["key"] = _SPECTRA[::-1]
    return place


def draw_spectrum(image: ImagePixels, row: int, column: int, means: Sequence[Any] = ()) -> str:
    """Draw a pixel's values, over the `means` of some classes, each with its colour and name."""
    info = image.info
    pixels, valid = image.read(
        (range(row, row + 1), range(column, column + 1)), range(info.n_bands)
    )
    if info.n_bands == 1 or not valid.all():
        return ""
    return _chart(info, [*means, (info.in_units(pixels).ravel().tolist(), "#000", "this pixel")])


def _chart(info: RasterInfo, curves: Sequence[Any]) -> str:
    lines: list[Any] = [dict(zip(("mean", "colour", "name"), x, strict=True)) for x in curves]
    return spectra_chart(lines, info.band_names, info.dates, _MOST_BANDS_DRAWN)


def _class_mean(shown: ShownMap, label: int) -> list[Any]:
    """As measured on the map or, before it is scored, as the model has it."""
    record = shown.record
    means = {each["number"]: each["mean"] for each in record["classes"]} if record else {}
    return means.get(label) or shown.model.centres[label - 1].tolist()


def _location(info: RasterInfo, row: int, column: int) -> str | None:
    place = info.georeference
    if not (place.crs and place.transform) or not (to_degrees := _to_degrees(place.crs)):
        return None
    a, b, c, d, e, f = place.transform
    x, y = column + 0.5, row + 0.5
    longitude, latitude = to_degrees.transform(a * x + b * y + c, d * x + e * y + f)
    return f"latitude {latitude:.5f}, longitude {longitude:.5f}"


@lru_cache
def _to_degrees(crs: str) -> Any:
    """None for a CRS that does not lie on the Earth."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except ProjError:
        return None
