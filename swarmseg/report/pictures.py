"""The small pictures of an image and of its map, which the page shows side by side."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from swarmseg.core.files import replacing
from swarmseg.core.raster import RasterInfo, Tile
from swarmseg.model.display import display_colours
from swarmseg.report.reference import AGREES, DIFFERS, Reference, region_colours

if TYPE_CHECKING:
    from swarmseg.metrics import Evaluation

SHARP_SIDE = 360  # smaller pictures are enlarged by whole pixels, or JPEG would smear them
CHEQUER_GREYS = np.array([255, 218], np.uint8)  # the page puts the same behind a map's nodata
CHEQUERS = 64  # along the longer side
STRETCH_PIXELS = 20_000  # enough for two percentiles
_VALUES_IN_A_STRIP = 2**18


def write_pictures(
    folder: Path, cache: Path, evaluation: "Evaluation", colours: Sequence[str]
) -> dict[str, Path]:
    """All of a map's pictures, by their fields in its record. Only the preview is in `folder`."""
    paths = {"preview": folder / "preview.png", "picture": cache / "picture.jpg"}
    labels, true = evaluation.label_thumbnail, evaluation.reference_thumbnail
    write_preview(paths["preview"], labels, colours)
    write_picture(paths["picture"], evaluation.thumbnail, evaluation.thumbnail_info)
    if (info := evaluation.thumbnail_info).n_bands > 3:
        paths["after"] = cache / "after.jpg"
        write_picture(paths["after"], evaluation.thumbnail, replace(info, rgb=[3, 4, 5]))
    if not evaluation.truth or true is None:
        return paths
    paths["reference"], true = cache / "reference.png", np.where(labels, true, 0)
    if evaluation.truth["kind"] == "regions":
        write_preview(paths["reference"], true, region_colours(int(true.max())))
        return paths
    paths["differences"] = cache / "differences.png"
    reference = Reference(evaluation.truth, evaluation.classes)
    meant = np.array([0, *(0 if at is None else at + 1 for at in reference.stands_for)])
    write_preview(paths["reference"], true, reference.colours)
    verdicts = np.where(true, 1 + (meant[labels] != true), 0)
    write_preview(paths["differences"], verdicts, [AGREES, DIFFERS])
    return paths


def write_picture(path: Path, thumbnail: Tile, info: RasterInfo) -> None:
    """A JPEG of a thumbnail. Nodata is a chequerboard."""
    colours = coloured(thumbnail.pixels, info, stretch_limits(thumbnail, info))
    valid = thumbnail.valid
    if (factor := SHARP_SIDE // max(valid.shape)) > 1:
        colours, valid = (each.repeat(factor, 0).repeat(factor, 1) for each in (colours, valid))
    if not valid.all():
        rows, columns = np.array(np.nonzero(~valid)) * CHEQUERS // max(valid.shape)
        colours[~valid] = CHEQUER_GREYS[(rows + columns) % 2, None]
    with replacing(path) as partial:
        Image.fromarray(colours).save(partial, "jpeg", quality=85)


def write_preview(path: Path, labels: np.ndarray, colours: Sequence[str]) -> None:
    """A PNG of (height, width) labels, in which class n has `colours[n - 1]` and 0 is clear."""
    palette = bytes(4) + b"".join(bytes.fromhex(colour[1:] + "ff") for colour in colours)
    if len(colours) <= 255:
        image = Image.fromarray(labels.astype(np.uint8))
        image.putpalette(palette, "RGBA")
    else:
        image = Image.fromarray(np.frombuffer(palette, np.uint8).reshape(-1, 4)[labels])
    with replacing(path) as partial:
        image.save(partial, "png", compress_level=3)


def pixel_aspect(info: RasterInfo) -> float:
    """A pixel's height over its width, which in a scan need not be 1."""
    edges = info.volume.voxel_mm if info.volume else None
    return edges[1] / edges[0] if edges else 1.0


def coloured(stored: np.ndarray, info: RasterInfo, limits: np.ndarray) -> np.ndarray:
    """(height, width, 3) colours, a few rows at a time, as floats would take much more memory."""
    strips = np.array_split(stored, 1 + stored.size // _VALUES_IN_A_STRIP, axis=1)
    return np.concatenate([display_colours(info.in_units(each), info, *limits) for each in strips])


def stretch_limits(thumbnail: Tile, info: RasterInfo) -> np.ndarray:
    """(2, n_bands): the 2nd and 98th percentile of each band, in its own units."""
    limits = np.zeros((2, info.n_bands))
    places = np.flatnonzero(thumbnail.valid)
    if places.size:
        places = places[:: 1 + places.size // STRETCH_PIXELS]
        values = info.in_units(thumbnail.pixels.reshape(info.n_bands, -1)[:, places])
        limits[:] = np.percentile(values, [2, 98], axis=1)
    return limits
