"""`swarmseg inspect`: what a run would read and how, without running or writing anything."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from humanfriendly import format_size

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import Georeference
from swarmseg.io import readers
from swarmseg.io.readers.decoder import Header
from swarmseg.io.readers.finding.accounting import passed_over
from swarmseg.io.readers.finding.joining import of_one_place
from swarmseg.io.readers.pixels.image import ImageRaster
from swarmseg.io.readers.source import MOSAIC
from swarmseg.model.adopting import resolve_settings
from swarmseg.settings import Settings
from swarmseg.workflow.planning.folders import cache_bytes, with_absolute_paths
from swarmseg.workflow.planning.survey import as_image, find_inputs


def inspect(given: dict[str, Any]) -> bool:
    """Print a paragraph for each image. Returns whether all of them can be read."""
    settings = with_absolute_paths(resolve_settings(given))
    assert settings.dataset
    n_images = n_failed = n_outside = disk = 0
    placed: list[tuple[readers.Source, Header]] = []
    for found in find_inputs(settings.dataset, settings):
        headers = readers.survey(found, settings)
        for name, reason in passed_over(found, (one.source for one in headers), settings).items():
            click.echo(f"{click.format_filename(name)}\n  passed over: {reason}")
        for header in headers:
            n_images, needed = n_images + 1, cache_bytes(as_image(header))
            try:
                if header.error:
                    raise InputError(header.error)
                raster = readers.open_image(header.source, settings)
                if _may_be_a_layer(header, raster):
                    placed.append((header.source, raster.header))
                lines = [*_describe(header, raster, settings), f"cache: {format_size(needed)}"]
                disk += needed
            except InputError as error:
                n_failed += not header.is_outside
                n_outside += header.is_outside
                lines = [f"{'left out' if header.is_outside else 'cannot be read'}: {error}"]
            click.echo("\n  ".join([click.format_filename(header.source.name), *lines]))
    for group in of_one_place(placed) if settings.stack != "all" else ():
        if len(group) > 1:
            names = click.format_filename(listed([source.name for source, _ in group]))
            click.echo(
                f"\nOn the same ground: {names}. `stack=all` maps them as one image or series."
            )
    failed = f", of which {n_failed:,} cannot be read" if n_failed else ""
    click.echo(f"\n{n_images:,} image(s){failed}. Disk needed: up to {format_size(disk)} of cache.")
    return not n_failed and not 0 < n_images == n_outside


def _may_be_a_layer(header: "readers.Surveyed", raster: ImageRaster) -> bool:
    """Photos and slices of one size are seldom of one place."""
    return bool(raster.info.georeference.transform and not header.whole)


def _describe(header: "readers.Surveyed", raster: ImageRaster, settings: Settings) -> Iterator[str]:
    info = raster.info
    own = sorted({f"{band.nodata:g}" for band in raster.header.bands if band.nodata is not None})
    nodata = own if settings.nodata is None else [str(settings.nodata)]
    is_masked = raster.header.has_mask and not header.source.members
    if header.source.part != MOSAIC and (
        files := dict.fromkeys(Path(part.path).name for part in header.source.members)
    ):
        yield f"stacked from: {listed(list(files))}"
    size = f"{info.slice_height} x {info.depth} voxels" if info.volume else f"{info.height} pixels"
    yield f"size: {info.width} x {size}, {info.dtype}, {info.kind}"
    yield f"bands: {info.n_bands} ({listed(info.band_names)})"
    if any(info.roles) and info.kind != "colour":
        yield f"roles: {listed([role or '?' for role in info.roles])}"
    yield f"nodata: {', '.join(nodata) or 'none'}" + ", and a mask" * is_masked
    if info.volume:
        edges = " x ".join(f"{edge:.4g}" for edge in info.volume.voxel_mm or ())
        yield f"voxel: {edges} mm" if edges else "voxel: of unknown size"
    elif metres := info.georeference.pixel_metres:
        yield f"pixel: {metres[0] * 1e6:.4g} x {metres[1] * 1e6:.4g} µm"
    else:
        yield f"CRS: {_placement(info.georeference)}"
    if header.whole and settings.model == "auto":
        yield f"note: The pieces of {header.whole} share a model. `model=per-image` fits each."
    yield from (f"note: {note}" for note in info.notes)


def _placement(georeference: Georeference) -> str:
    parts = [georeference.crs_name or "none"]
    if georeference.transform:
        a, b, _, d, e, _ = georeference.transform
        parts.append(f"pixels of {math.hypot(a, d):g} x {math.hypot(b, e):g}")
    if georeference.gcps:
        parts.append(f"{len(georeference.gcps)} control points")
    return ", ".join(parts + ["RPCs"] * bool(georeference.rpcs))
