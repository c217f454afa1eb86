"""DICOM: one file, or the files of a folder, of which each series is a volume."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, pixel_array

from swarmseg.core.errors import InputError
from swarmseg.io.readers.decoder import RGB, Band, Decoder, Header, Part, bands_of
from swarmseg.io.readers.formats import BandAxis, dicom_codecs
from swarmseg.io.readers.formats.arrays import in_memory
from swarmseg.io.readers.formats.dicom_frames import (
    Frame,
    discreetly,
    lay_out,
    read_frames,
    sort_into_volumes,
)
from swarmseg.io.readers.formats.stacks import SliceBySlice, volume_header

dicom_codecs.register()


def list_parts(path: str) -> list[Part]:
    return list_in([path])


def list_in(files: list[str]) -> list[Part]:
    """A key lists the file and frame of each slice. A damaged file is a part, to be reported."""
    frames, damaged = [], []
    for file in files:
        with suppress(InputError):
            frames += read_frames(file)
            continue
        damaged.append([(Path(file).name, 0)])
    volumes = [[frame[:2] for frame in volume] for volume in sort_into_volumes(frames)]
    return [Part(json.dumps(slices)) for slices in volumes + damaged]


def files_of(key: str) -> set[str]:
    return {file for file, _ in json.loads(key)}


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    folder = Path(path) if Path(path).is_dir() else Path(path).parent
    in_file = {file: read_frames(str(folder / file)) for file in files_of(key)}
    frames = [in_file[file][index] for file, index in json.loads(key)]
    slices, volume = lay_out(frames)
    first = frames[0]
    # PET and some MRI scale each slice on its own.
    is_rescaled = len({(frame.dtype, frame.gain, frame.offset) for frame in frames}) > 1
    band = Band(nodata=first.padding, gain=first.gain, offset=first.offset)
    if is_rescaled:
        band = Band()
    dtype = np.dtype(np.float32 if is_rescaled else first.dtype)
    bands = bands_of(RGB) if first.is_colour else [band]
    header = Header(first.shape[0], first.shape[1], dtype, bands, block=first.shape)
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
    with discreetly(path):
        pixels = _decode(path, frame)
    if is_rescaled:
        pixels = np.ma.array(pixels * frame.gain + frame.offset, mask=pixels == frame.padding)
    return in_memory(pixels, "last")


def _decode(path: str, frame: Frame) -> np.ndarray:
    with suppress(Exception):  # reads just this frame, but only from a file that is up to standard
        pixels = pixel_array(path, index=frame.number)
        if pixels.ndim == 3 or not frame.is_colour:
            return pixels
    file = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in file.file_meta:
        file.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    pixels = pixel_array(file, index=frame.number)
    if frame.is_colour and pixels.ndim == 2:
        colours = apply_color_lut(pixels, file)[..., :3]
        return colours if colours.itemsize == 2 else colours * np.uint16(257)
    return pixels
