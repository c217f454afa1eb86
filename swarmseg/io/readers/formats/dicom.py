"""DICOM: one file, or the files of a folder, of which each series is a volume.

Only the tags listed here are parsed, and pydicom's own messages, which quote values, are never
passed on. So no detail of a patient can reach an output, a log or the cache.
"""

import gzip
import json
import logging
import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

from swarmseg.core.errors import InputError, SwarmsegError
from swarmseg.core.raster import Volume
from swarmseg.io.readers.decoder import (
    RGB,
    Band,
    Decoder,
    Header,
    Lookup,
    Part,
    bands_of,
    check_pages,
    check_size,
)
from swarmseg.io.readers.endings import GZIP
from swarmseg.io.readers.formats import BandAxis, dicom_codecs
from swarmseg.io.readers.formats.arrays import in_memory
from swarmseg.io.readers.formats.stacks import SliceBySlice, volume_header

logging.getLogger("pydicom").setLevel(logging.CRITICAL)
dicom_codecs.register()

_TAGS = """
Modality SliceLocation SOPClassUID ImageType BitsStored ModalityLUTSequence
SOPInstanceUID SeriesInstanceUID SeriesNumber InstanceNumber EchoNumbers NumberOfFrames Rows Columns
PhotometricInterpretation BitsAllocated PixelRepresentation PixelPaddingValue RescaleSlope
RescaleIntercept ImagePositionPatient ImageOrientationPatient PixelSpacing ImagerPixelSpacing
SliceThickness SpacingBetweenSlices SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
"""
_SIEMENS_HEADER = [0x0029_0010, 0x0029_1010, 0x0029_0011, 0x0029_1110]  # read for a mosaic alone
_SLICED = "CT", "MR", "PT"
# Where a file of many frames keeps what a file of one has at its top.
_GROUPS = "PlanePosition", "PlaneOrientation", "PixelMeasures", "PixelValueTransformation"
_SAME_DIRECTION, _SAME_PLACE_MM = 1e-3, 1e-3
_PLACE_TOLERANCE = 0.1  # of a step between slices
_TO_RIGHT_FORWARD_UP = np.array([[-1.0], [-1.0], [1.0]])


class Frame(NamedTuple):
    file: str  # its name in the folder
    number: int  # in the file, from 0
    series: tuple[Any, ...]  # the same for frames that may be slices of one volume
    instance: str  # the same for copies of a file
    order: tuple[int, ...]  # of acquisition
    shape: tuple[int, int]
    dtype: str
    is_colour: bool
    gain: float
    offset: float
    padding: float | None
    position: np.ndarray | None  # of its first pixel, in millimetres left, back and up
    directions: np.ndarray  # (2, 3): along a row, and down a column
    pixel_mm: list[float] | None  # in the same order
    step_mm: float  # to the next slice, as declared, or 0
    thickness_mm: float
    lookup: Lookup | None = None
    tiles_across: int = 0  # in a mosaic, whose one picture holds all slices


def list_parts(path: str) -> list[Part]:
    return list_in([path])


def list_in(files: list[str]) -> list[Part]:
    """List the volumes, each keyed by its slices' files and frames, and then any damaged files."""
    frames, damaged = [], []
    for file in files:
        with suppress(InputError):
            frames += _read_frames(file)
            continue
        damaged.append([(Path(file).name, 0)])
    volumes = [[frame[:2] for frame in volume] for volume in _sort_into_volumes(frames)]
    return [Part(json.dumps(slices)) for slices in volumes + damaged]


def files_of(key: str) -> set[str]:
    return {file for file, _ in json.loads(key)}


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    folder = Path(path) if Path(path).is_dir() else Path(path).parent
    in_file = {file: _read_frames(str(folder / file)) for file in files_of(key)}
    frames = [in_file[file][index] for file, index in json.loads(key)]
    slices, volume = _lay_out(frames)
    first = frames[0]
    # PET and some MRI scale each slice on its own.
    is_rescaled = len({(frame.dtype, frame.gain, frame.offset) for frame in frames}) > 1
    band = Band(nodata=first.padding, gain=first.gain, offset=first.offset)
    if is_rescaled:
        band = Band()
    dtype = np.dtype(np.float32 if is_rescaled else first.dtype)
    bands = bands_of(RGB) if first.is_colour else [band]
    header = Header(first.shape[0], first.shape[1], dtype, bands, block=first.shape)
    header.lookup = first.lookup
    if any(frame.lookup != first.lookup for frame in frames) or (first.lookup and is_rescaled):
        raise InputError("Its slices have different value tables. Convert the series to NIfTI.")
    if volume.is_sheared:
        header.notes.append(
            "Its gantry was tilted. The map's sform has the shear; programs such as ITK use its "
            "qform, which ignores the shear, as they do for the image."
        )
    if n_missing := len(slices) - len(frames):
        header.has_mask = True
        header.notes.append(
            f"{n_missing} of its {len(slices)} slices {'are' if n_missing > 1 else 'is'} missing, "
            "and left empty in the map."
        )
    open_slice = partial(_open_slice, folder, slices, is_rescaled)
    return SliceBySlice(open_slice, volume_header(header, volume))


def _open_slice(
    folder: Path, slices: list[Frame | None], is_rescaled: bool, index: int
) -> Decoder | None:
    if (frame := slices[index]) is None:
        return None
    path = str(folder / frame.file)
    with _discreetly(path):
        pixels = _decode(path, frame._replace(number=0) if frame.tiles_across else frame)
    if frame.tiles_across:
        top, left = np.multiply(divmod(frame.number, frame.tiles_across), frame.shape)
        pixels = pixels[top : top + frame.shape[0], left : left + frame.shape[1]]
    if is_rescaled:
        pixels = np.ma.array(pixels * frame.gain + frame.offset, mask=pixels == frame.padding)
    return in_memory(pixels, "last")


def _decode(path: str, frame: Frame) -> np.ndarray:
    with suppress(Exception):  # reads just this frame, but only from a file that is up to standard
        pixels = pixel_array(path, index=frame.number)
        if pixels.ndim == 3 or not frame.is_colour:
            return pixels
    file = _read_file(path)
    if "TransferSyntaxUID" not in file.file_meta:
        file.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    pixels = pixel_array(file, index=frame.number)
    if frame.is_colour and pixels.ndim == 2:
        colours = apply_color_lut(pixels, file)[..., :3]
        return colours if colours.itemsize == 2 else colours * np.uint16(257)
    return pixels


def _read_file(path: str, **options: Any) -> Any:
    with Path(path).open("rb") as file:
        unpacked: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
        return pydicom.dcmread(unpacked, force=True, **options)


@contextmanager
def _discreetly(path: str) -> Iterator[None]:
    warnings.filterwarnings("ignore", module="pydicom")
    try:
        yield
    except SwarmsegError:
        raise
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) and error.errno else None
        raise InputError(
            f"The DICOM file {Path(path).name} cannot be read: "
            f"{cause or 'it is damaged, cut off or in an unknown compression'}."
        ) from None


def _read_frames(path: str) -> list[Frame]:
    """Describe each frame. A file without pixels, such as a report or DICOMDIR, has none."""
    with _discreetly(path):
        tags = _read_file(path, stop_before_pixels=True, specific_tags=_TAGS.split())
        if "Rows" not in tags:
            kind = tags.file_meta.get("MediaStorageSOPClassUID") or tags.get("SOPClassUID")
            if kind is None or "Image" in kind.name:
                raise ValueError
            return []
        count = int(tags.get("NumberOfFrames") or 1)
        check_pages(count)
        check_size(tags.Rows, tags.Columns, 1, Path(path).stat().st_size)
        shared = tags.get("SharedFunctionalGroupsSequence", [])[:1]
        own = tags.get("PerFrameFunctionalGroupsSequence", [])
        frames = [
            _frame(Path(path).name, index, tags, [*own[index : index + 1], *shared])
            for index in range(count)
        ]
        if "MOSAIC" in (tags.get("ImageType") or ()):
            frames = _tiles_of(frames[0], path)
        lookup = _lookup(tags, frames[0])
        return [frame._replace(lookup=lookup) for frame in frames]


def _tiles_of(mosaic: Frame, path: str) -> list[Frame]:
    """Siemens places a mosaic as if it were one large slice, centred on the first true one."""
    warnings.filterwarnings("ignore", "The DICOM readers are highly experimental")
    from nibabel.nicom import csareader

    siemens = csareader.get_csa_header(_read_file(path, specific_tags=_SIEMENS_HEADER))
    if not (siemens and (count := csareader.get_n_mosaic(siemens))):
        raise InputError("It is a mosaic of slices without Siemens' header. Try dcm2niix.")
    check_pages(count)
    across = math.ceil(math.sqrt(count))
    shape = mosaic.shape[0] // across, mosaic.shape[1] // across
    margins = np.subtract(mosaic.shape, shape)[::-1] / 2 * np.array(mosaic.pixel_mm)
    first = mosaic.position + margins @ mosaic.directions
    step = csareader.get_slice_normal(siemens) * mosaic.step_mm
    tile = mosaic._replace(shape=shape, tiles_across=across)
    return [tile._replace(number=index, position=first + index * step) for index in range(count)]


def _lookup(tags: Any, frame: Frame) -> Lookup | None:
    """Apply a modality table, and invert what is shown with white as the lowest value."""
    has_units = tags.get("Modality") in _SLICED and (frame.gain, frame.offset) != (1, 0)
    is_inverted = tags.PhotometricInterpretation == "MONOCHROME1" and not has_units
    if not (is_inverted or tags.get("ModalityLUTSequence")) or tags.BitsAllocated > 16:
        return None
    lowest = -(2 ** (tags.BitsStored - 1)) * tags.PixelRepresentation
    values = np.arange(lowest, lowest + 2**tags.BitsStored).astype(frame.dtype)
    if tags.get("ModalityLUTSequence"):
        values = apply_modality_lut(values.astype(int), tags)
    if is_inverted:
        values = values.max() - (values - values.min())
    return Lookup(lowest, values.tobytes(), values.dtype.name)


def _frame(file: str, index: int, tags: Any, groups: list[Any]) -> Frame:
    places = [
        item for group in groups for name in _GROUPS for item in group.get(f"{name}Sequence", [])
    ]

    def numbers(*keywords: str) -> Any:
        values = (place.get(keyword) for keyword in keywords for place in (*places, tags))
        found = next((np.array(value, float) for value in values if value not in (None, "")), None)
        if found is not None and not np.isfinite(found).all():
            raise ValueError
        return found

    def number(*keywords: str) -> float | None:
        return None if (found := numbers(*keywords)) is None else float(found.flat[0])

    is_colour = not tags.PhotometricInterpretation.startswith("MONOCHROME")
    dtype = f"{'i' if tags.get('PixelRepresentation') else 'u'}{max(tags.BitsAllocated // 8, 1)}"
    if "PixelRepresentation" not in tags:
        dtype = f"f{dtype[1:]}"
    elif tags.PhotometricInterpretation == "PALETTE COLOR":
        dtype = "u2"
    spacing = numbers("PixelSpacing", "ImagerPixelSpacing")
    directions, position = numbers("ImageOrientationPatient"), numbers("ImagePositionPatient")
    directions = np.eye(3)[:2] if directions is None or not directions.any() else directions
    if position is None and (location := number("SliceLocation")) is not None:
        position = np.cross(*directions.reshape(2, 3)) * location
    is_one_of_many = tags.get("NumberOfFrames") not in (None, 1)
    if is_one_of_many and "PerFrameFunctionalGroupsSequence" not in tags:
        position = None  # it is only the first frame's
    # Other pictures without a place, such as X-rays, have nothing to stack them by.
    is_slice = position is not None or (tags.get("Modality") in _SLICED and not is_one_of_many)
    shape, thickness = (tags.Rows, tags.Columns), abs(number("SliceThickness") or 0)
    kind = shape, is_colour, position is None, number("EchoNumbers")
    return Frame(
        file,
        index,
        series=(tags.get("SeriesInstanceUID"), *kind) if is_slice else (file,),
        instance=str(tags.get("SOPInstanceUID", file)) if is_slice else file,
        order=(int(number("SeriesNumber") or 0), int(number("InstanceNumber") or 0), index),
        shape=shape,
        dtype=dtype,
        is_colour=is_colour,
        gain=number("RescaleSlope") or 1.0,
        offset=number("RescaleIntercept") or 0.0,
        padding=number("PixelPaddingValue"),
        position=None if position is None else position.reshape(3),
        directions=directions.reshape(2, 3),
        pixel_mm=spacing[[1, 0]].tolist() if spacing is not None and spacing.all() else None,
        step_mm=abs(number("SpacingBetweenSlices") or thickness),
        thickness_mm=round(thickness, 2),
    )


def _sort_into_volumes(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Yield each volume's frames in order, going by where they lie and never by file names."""
    series: dict[tuple, list[list[Frame]]] = defaultdict(list)
    seen = set()
    for frame in sorted(frames, key=attrgetter("order", "file")):
        copy_of = frame.instance, frame.order, str(frame.position)
        if copy_of in seen:
            continue
        seen.add(copy_of)
        stacks = series[frame.series]
        stack = next((stack for stack in stacks if _are_parallel(stack[0], frame)), None)
        stacks.append([frame]) if stack is None else stack.append(frame)
    for stacks in series.values():
        for stack in stacks:
            for alike in _reconstructions(stack):
                yield from [alike] if stack[0].position is None else _repeats(alike)


def _reconstructions(frames: list[Frame]) -> list[list[Frame]]:
    """Slices of several thicknesses are one scan, unless each thickness covers the same places."""
    thicknesses = dict.fromkeys(frame.thickness_mm for frame in frames)
    groups = [[frame for frame in frames if frame.thickness_mm == one] for one in thicknesses]
    if frames[0].position is None:
        return groups
    spans = sorted((heights.min(), heights.max()) for heights in map(_heights, groups))
    return groups if any(below[1] >= above[0] for below, above in pairwise(spans)) else [frames]


def _are_parallel(first: Frame, second: Frame) -> bool:
    return bool(np.abs(first.directions - second.directions).max() < _SAME_DIRECTION)


def _heights(frames: list[Frame]) -> np.ndarray:
    return np.array([frame.position for frame in frames]) @ np.cross(*frames[0].directions)


def _repeats(frames: list[Frame]) -> Iterable[list[Frame]]:
    """A series that passes the same places several times has a volume for each time."""
    heights = _heights(frames)
    upwards = heights.argsort(kind="stable")
    places = np.split(upwards, np.flatnonzero(np.diff(heights[upwards]) > _SAME_PLACE_MM) + 1)
    volumes = defaultdict(list)
    for place in places:
        for time, index in enumerate(sorted(place)):
            volumes[time].append(frames[index])
    # The frames of one file keep their order, which is how other programs read it.
    return [
        volume[::-1] if _is_one_file_backwards(volume) else volume for volume in volumes.values()
    ]


def _is_one_file_backwards(frames: list[Frame]) -> bool:
    return all(a.file == b.file and a.number > b.number for a, b in pairwise(frames))


def _lay_out(frames: list[Frame]) -> tuple[list[Frame | None], Volume]:
    """Put sorted frames on an even grid, with None for a missing slice, and describe that grid."""
    first = frames[0]
    slices: list[Frame | None] = list(frames)
    step = np.cross(*first.directions) * (first.step_mm or 1)
    has_depth = bool(first.step_mm)
    if len(frames) > 1 and first.position is not None:
        (slices, step), has_depth = _evenly(frames), True
    edges = np.vstack([first.directions * np.array(first.pixel_mm or [1, 1])[:, None], step]).T
    origin = np.zeros(3) if first.position is None else first.position
    affine = np.column_stack([edges, origin]) * _TO_RIGHT_FORWARD_UP
    voxel_mm = np.linalg.norm(edges, axis=0).tolist() if first.pixel_mm and has_depth else None
    return slices, Volume(len(slices), "nifti", voxel_mm, affine.tolist())


def _evenly(frames: list[Frame]) -> tuple[list[Frame | None], np.ndarray]:
    gaps = np.abs(np.diff(_heights(frames)))
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    numbers = np.append(0, np.rint(gaps / usual).cumsum()).astype(int)
    offsets = np.array([frame.position for frame in frames]) - frames[0].position
    step = offsets[-1] / numbers[-1]  # askew, if the gantry was tilted
    normal = np.cross(*frames[0].directions)
    if (
        np.abs(np.cross(step, normal)).max() * numbers[-1] < _PLACE_TOLERANCE / 10 * usual
    ):  # but for rounding
        step = normal * (step @ normal) / (normal @ normal)
    is_uneven = np.abs(offsets - numbers[:, None] * step).max() > _PLACE_TOLERANCE * usual
    # Among slices of several thicknesses, a wider gap is no missing slice.
    is_uneven |= len({frame.thickness_mm for frame in frames}) > 1 and numbers[-1] >= len(frames)
    if is_uneven or len(set(numbers)) < len(frames):
        raise InputError(
            f"Its slices lie on no even grid: they are {gaps.min():.3g} to {gaps.max():.3g} mm "
            "apart. Resample the series to NIfTI first, as dcm2niix does."
        )
    check_pages(numbers[-1] + 1)
    by_number = dict(zip(numbers.tolist(), frames, strict=True))
    return [by_number.get(number) for number in range(numbers[-1] + 1)], step
