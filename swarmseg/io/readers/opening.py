"""Surveying the images in an input, and opening them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmseg.core.errors import EmptyImageError, InputError, OutsideAreaError
from swarmseg.core.raster import Georeference, Raster, RasterInfo
from swarmseg.core.tiles import Window
from swarmseg.core.urls import Url, is_url
from swarmseg.io.bias_field import correct_bias
from swarmseg.io.readers import archives, formats
from swarmseg.io.readers.bands.appearance import in_colours
from swarmseg.io.readers.bands.grey import as_grey
from swarmseg.io.readers.bands.interpreting import calibrate, interpret
from swarmseg.io.readers.decoder import RGB, Decoder, Header, decoding
from swarmseg.io.readers.finding import joining, steps
from swarmseg.io.readers.finding.extent import check_some_inside, is_mask, with_extent
from swarmseg.io.readers.finding.inputs import find_inputs
from swarmseg.io.readers.finding.listing import Found, images_in
from swarmseg.io.readers.finding.vrt_sources import named_files
from swarmseg.io.readers.formats import npy
from swarmseg.io.readers.formats.arrays import ArrayDecoder, in_memory
from swarmseg.io.readers.formats.stacks import SliceBySlice, volume_header
from swarmseg.io.readers.grids import scene_bands, stacking
from swarmseg.io.readers.grids.cropping import Cropped, cut_like
from swarmseg.io.readers.grids.mosaic import ClearViews, Mosaic, Rule
from swarmseg.io.readers.grids.pair import Pair
from swarmseg.io.readers.grids.turning import upright
from swarmseg.io.readers.pixels.image import ImageRaster, as_stored
from swarmseg.io.readers.source import MOSAIC, SERIES, Input, Source, Surveyed

if TYPE_CHECKING:
    from swarmseg.settings import Settings

# As Earth Engine numbers the pieces of an export, and as Maxar and Airbus do.
_PIECE = re.compile(r"(.+?)(?:-\d{10}-\d{10}|[_-]R\d+C\d+(?=[_.-]))(.*?)(?:\.\w+)?")
_ANY = {"bands": None, "roles": None}  # settings that choose no bands


def survey(found: Input, settings: "Settings") -> list[Surveyed]:
    """Return an entry for each image in the input, without decoding any pixel."""
    images = _images_in(found, settings, as_volumes=settings.model != "per-image")
    entries = [_survey_image(image, settings) for image in images]
    if found.is_mosaic and len(pieces := [one for one in entries if one.is_scene]) > 1:
        return [replace(one, whole=MOSAIC) if one in pieces else one for one in entries]
    return entries


def open_image(source: Source, settings: "Settings") -> ImageRaster:
    raster = _open(source, settings, probe=True)
    if raster.cloud_share == 1:
        raise EmptyImageError("All of it is cloud or shadow. `mask_clouds=false` maps it even so.")
    return raster


def open_clear_views(source: Source, settings: "Settings") -> Raster:
    """Open the count of a mosaic's valid scenes. An image that joined no other has one view."""
    scenes = source.members if source.part == MOSAIC else (source,)
    with decoding():
        mosaic = _mosaic(replace(source, members=scenes), settings, probe=True, values=False)
        return ImageRaster(_in_area(settings, ClearViews(mosaic)), tile=settings.tile, probe=False)


def preprocessed(raster: Raster, settings: "Settings") -> Raster:
    """Apply the reading settings that act on an open image: `change`, `grey`, `bias_field`."""
    raster = Pair(raster) if settings.change else raster
    return correct_bias(as_grey(raster, settings.grey), settings.bias_field)


def only_source(path: str | Path, settings: "Settings") -> Source:
    """Find the one image at a path: a file, `file#page`, a Zarr store or a folder of band files."""
    dataset, part = (Url.parse(str(path)).admit(), "") if is_url(path) else _file_and_part(path)
    inputs = with_extent(find_inputs(dataset, settings), settings)
    as_volumes = not part or bool(re.search(r"\d-\d+$", part))  # a page, or a range of them
    images = [image for found in inputs for image in _images_in(found, settings, as_volumes)]
    if settings.area and images[1:]:
        entries = [_survey_image(image, settings) for image in images]
        check_some_inside([entry.error for entry in entries])
        images = [image for image, one in zip(images, entries, strict=True) if not one.is_outside]
    return _only(images, part)


def pair_source(paths: Sequence[str | Path], settings: "Settings") -> Source:
    """Find the images at two paths, as the step from the first to the second."""
    alone = settings.model_copy(update={"change": False})
    with decoding():
        sources = [only_source(path, alone) for path in paths]
        before, after = (_decoder(one, alone.model_copy(update=_ANY)).header for one in sources)
    if sources[0].name == sources[1].name:
        sources = [replace(one, name=f"{n}/{one.name}") for n, one in enumerate(sources, 1)]
    return _only([steps.step((sources[0], before), (sources[1], after))], "")


def open_path(path: str | Path, settings: "Settings") -> Raster:
    return preprocessed(open_image(only_source(path, settings), settings), settings)


def open_labels(
    path: str | Path, page: str = "", like: RasterInfo | Header | None = None
) -> ImageRaster:
    """A reference map: palette indices stay as they are, and there is no collar.

    `page` is what follows `#` in an image's name. It counts if the file has several images.
    If the image, `like`, is a volume, so is the answer; if it is a window, likewise.
    """
    found = Input(Path(path).name, str(Path(path).absolute()), [])
    is_volume = bool(like and like.volume)
    images = images_in(found, as_stored(stack=False), is_volume)
    if like and is_volume and images and not images[0].error:
        with decoding():
            sources = [image.source for image in images]
            return ImageRaster(_reference_volume(sources, page, like), probe=False)
    source = _only(images, page if len(images) > 1 else "")
    with decoding():
        decoder = upright(formats.open_part(source.path, source.part))
        return ImageRaster(cut_like(decoder, like) if like else decoder, probe=False)


class ArrayRaster(ImageRaster):
    """A NumPy (also masked), Zarr or Dask array of (height, width) or (height, width, bands)."""

    def __init__(
        self,
        array: Any,
        settings: "Settings",
        described: Sequence[dict[str, Any]] = (),
        place: Georeference | None = None,
    ) -> None:
        """`described` has what the caller knows of each band, such as its name and nodata."""
        decoder: Decoder = in_memory(array, settings.band_axis or "last")
        source = Source("", "")
        header = decoder.header
        header.georeference = place or header.georeference
        for index, known in enumerate(described):
            header.bands[index] = replace(header.bands[index], **known)
        interpret(header, source, settings)
        if any(band.role or band.date for band in header.bands):  # and so are no mere picture
            header.bands = [
                replace(one, colour=one.role * (one.role in RGB)) for one in header.bands
            ]
        header.may_have_collar = not settings.keep_fill
        calibrate(decoder, source, settings, probe=True)
        super().__init__(decoder, settings, tile=settings.tile, cut=partial(_in_area, settings))


def _open(source: Source, settings: "Settings", probe: bool, is_piece: bool = False) -> ImageRaster:
    """Open an image. `probe` allows a look at its pixels; `is_piece` marks a mosaic's scene."""
    with decoding():
        if source.part == MOSAIC:
            mosaic = _mosaic(source, settings, probe)
            joined = _in_area(settings, mosaic, covered=mosaic.covered)
            joined.header.notes += source.notes
            return ImageRaster(joined, tile=settings.tile, probe=False)
        if source.part == SERIES:
            decoder, settings = _series(source, settings, probe)
        else:
            decoder = _decoder(source, settings)
            for member in (source.members or [source]) if probe else ():
                archives.verify(member.path)
            calibrate(decoder, source, settings, probe)
        decoder.header.notes += source.notes
        file_name = (source.members or [source])[0].path.rpartition("/")[2]
        cut = partial(_in_area, settings, is_piece=is_piece)
        return ImageRaster(
            decoder, settings, tile=settings.tile, probe=probe, file_name=file_name, cut=cut
        )


def _mosaic(source: Source, settings: "Settings", probe: bool, values: bool = True) -> Mosaic:
    """Scenes are balanced whole, so that `area` changes no value."""
    rule = _rule(settings)
    each = settings.model_copy(update={"area": None}) if rule == "clearest" else settings
    scenes = ((one.name, _open(one, each, probe, is_piece=True)) for one in source.members)
    return Mosaic(scenes, rule, probe and values)


def _rule(settings: "Settings") -> Rule:
    if isinstance(settings.mosaic, str):
        return settings.mosaic
    return "first" if settings.legacy_products else "clearest"


def _in_area(
    settings: "Settings", decoder: Decoder, is_piece: bool = False, covered: Sequence[Window] = ()
) -> Decoder:
    header = decoder.header
    if settings.area:
        from swarmseg.io.readers.grids.district import cut_to_area, cut_to_mask

        if not is_mask(settings.area):
            return cut_to_area(decoder, settings.area, is_piece, covered)
        name = Path(settings.area).name
        with decoding(f"The mask {name}"):
            mask = open_labels(settings.area, like=header if header.volume else None)
        return cut_to_mask(decoder, mask, name, is_piece)
    if is_piece and header.georeference.transform:  # the mosaic's tiles cut across its blocks
        return Cropped(decoder, Window(0, 0, header.height, header.width))
    return decoder


def _decoder(source: Source, settings: "Settings") -> Decoder:
    """Open the image with all that its names and headers tell, and decode no pixel."""
    if source.members:
        return scene_bands.open_scene(source, settings)
    stored = formats.open_source(source, settings.band_axis, settings.legacy_products)
    decoder = upright(in_colours(stored, settings.nodata, settings.palette))
    interpret(decoder.header, source, settings)
    return stacking.resampled(decoder, settings) if settings.resolution else decoder


def _series(source: Source, settings: "Settings", probe: bool) -> tuple[Decoder, "Settings"]:
    """Stack the dates, and return the settings that are still to be applied to the stack.

    If each date has several bands, `bands` chooses among those; otherwise it chooses dates.
    """
    unchosen = settings.model_copy(update=_ANY)
    have_bands = len(_decoder(source.members[0], unchosen).header.bands) > 1
    each = (settings if have_bands else unchosen).model_copy(update={"gaps": "drop", "area": None})
    rasters = []
    for member in source.members:
        with scene_bands.decoding_layer(member):
            rasters.append(_open(member, each, probe))
    if settings.bands:  # which the dates have obeyed
        unchosen = unchosen.model_copy(update={"keep_codes": True})
    stack = stacking.open_series(source, rasters, settings.change)
    if settings.change:  # each date has been screened, and a cloudy one must not be dropped
        return stack, unchosen.model_copy(update={"bands": ["all"], "keep_fill": True})
    return stack, unchosen if have_bands else settings


def _images_in(found: Input, settings: "Settings", as_volumes: bool) -> list[Found]:
    if found.is_mosaic:
        pieces = [
            image for member in found.members for image in _images_in(member, settings, as_volumes)
        ]
        uncut = partial(_open, settings=settings.model_copy(update={"area": None}), probe=False)
        cut = partial(_open, settings=settings, probe=False)
        needs_missed = settings.area and _rule(settings) == "clearest"
        return joining.join_scenes(pieces, cut, uncut if needs_missed else None)
    images = images_in(found, settings, as_volumes and not found.is_series)
    if not found.is_series:
        return images
    placed, failed = [], []
    for source, error in images:
        try:
            if error:
                raise InputError(error)
            with decoding():
                placed.append((source, _decoder(source, settings.model_copy(update=_ANY)).header))
        except InputError as cause:
            failed.append(Found(source, str(cause)))
    if settings.change:
        return [*steps.steps_of(placed), *failed]
    return [*map(Found, joining.stack_images(placed, found.name)), *failed]


def _survey_image(image: Found, settings: "Settings") -> Surveyed:
    source, files = image.source, _side_files(image.source)
    try:
        if image.error:
            raise InputError(image.error)
        raster = _open(source, settings, probe=False)
    except InputError as error:
        referred = named_files(source.path) if source.path.lower().endswith(".vrt") else []
        is_outside = isinstance(error, OutsideAreaError)
        return Surveyed(source, files=files + referred, error=str(error), is_outside=is_outside)
    info = as_grey(raster, settings.grey).info
    piece = info.georeference.transform and _PIECE.fullmatch(source.name)
    return Surveyed(
        source,
        *(info.height, info.width, info.n_bands, raster.dtype.itemsize),
        files=files + raster.header.files,
        in_place=raster.in_place and not (settings.grey or settings.bias_field or settings.change),
        is_scene=info.is_scene,
        whole=piece[1] + piece[2] if piece else source.whole,
    )


def _side_files(source: Source) -> list[str]:
    return source.side_files + [file for one in source.members for file in _side_files(one)]


def _file_and_part(given: str | Path) -> tuple[Path, str]:
    path = Path(given).expanduser()
    file, _, part = str(path).rpartition("#")
    if path.exists() or not (file and Path(file).exists()):
        file, part = str(path), ""
    if not Path(file).exists():
        raise InputError(f"{path} does not exist.")
    return Path(file), part


def _only(images: list[Found], part: str) -> Source:
    matches = [
        one for one in images if not part or one.error or one.source.name.endswith(f"#{part}")
    ]
    if len(matches) == 1:
        if matches[0].error:
            raise InputError(matches[0].error)
        return matches[0].source
    if not images:
        raise InputError("It holds no array that could be an image.")
    names = ", ".join(one.source.name for one in images[:3]) + (", ..." if images[3:] else "")
    reasons = [note for note in images[0].source.notes if note.startswith(joining.NOT_JOINED)]
    raise InputError(
        f"It holds {len(images)} image{'s' if images[1:] else ''} ({names}). "
        + "".join(f"The first{reason.removeprefix('It')} " for reason in reasons)
        + "Name one of them, or run the workflow to map them all."
    )


def _reference_volume(images: list[Source], page: str, image: RasterInfo | Header) -> Decoder:
    """Open a volume's labels: another volume, as many pages, or one page for every slice."""
    assert image.volume
    depth = image.volume.depth
    size = image.width, image.height // depth, depth
    source = next((one for one in images if one.name.endswith(f"#{page}")), images[0])
    module = formats.identify(source.path).module
    if module == "npy" and len((array := npy.mapped(source.path)).shape) == 3:
        axes = "XYZ" if image.volume.layout.get("n_axes") else "ZYX"  # as `as_stored` gives them
        open_plane = partial(ArrayDecoder, array, array.shape, array.dtype, axes)
        volume = replace(image.volume, depth=array.shape[axes.index("Z")])
        decoder: Decoder = SliceBySlice(open_plane, volume_header(open_plane(0).header, volume))
    elif module == "nifti":
        from swarmseg.io.readers.formats import nifti

        decoder = nifti.open_on_grid(source.path, image.volume, size)
    else:
        decoder = formats.open_source(source)
    if not decoder.header.volume:
        open_slice = partial(_open_page, images if images[1:] else images * depth)
        volume = replace(image.volume, depth=len(images) if images[1:] else depth)
        decoder = SliceBySlice(open_slice, volume_header(decoder.header, volume))
    header = decoder.header
    assert header.volume
    found = header.width, header.height // header.volume.depth, header.volume.depth
    if found != size:
        raise InputError(
            "It is on another grid: it has {} x {} x {} voxels, and the image {} x {} x {}. "
            "Resample it to the image's grid, with nearest neighbours.".format(*found, *size)
        )
    return decoder


def _open_page(pages: list[Source], index: int) -> Decoder:
    return formats.open_source(pages[index])
