"""The formats. Each is a module with `open_part(path, key, band_axis)`.

If its files can hold several images it adds `list_parts`, and `list_volumes` and `open_volume` if
those can be slices. A file's format is told by its first bytes, as endings often lie, and its
module is imported only when a file needs it.
"""

import os
import stat
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from swarmseg.core.errors import InputError
from swarmseg.core.urls import is_url
from swarmseg.io.readers import endings
from swarmseg.io.readers.decoder import BandAxis, Decoder, Part
from swarmseg.io.readers.endings import format_by_start, medical_format
from swarmseg.io.readers.source import Source
from swarmseg.io.readers.unpacking import on_disk

if TYPE_CHECKING:
    from swarmseg.io.readers.formats.stacks import Stack


class Format(NamedTuple):
    module: str
    driver: str = ""  # GDAL's name for it. No other driver, such as a web service's, is ever tried.


_SIGNATURES = {
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): Format("tiff", "GTiff"),
    (b"\xff\xd8\xff",): Format("pictures", "JPEG"),
    (b"\x89PNG",): Format("pictures", "PNG"),
    (b"GIF87a", b"GIF89a"): Format("pictures", "GIF"),
    (b"BM",): Format("pictures", "BMP"),
    (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"): Format("pictures", "PNM"),
    (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"): Format("gdal", "JP2OpenJPEG"),
    (b"EHFA_HEADER_TAG",): Format("gdal", "HFA"),
    (b"NITF", b"NSIF"): Format("gdal", "NITF"),
    (b"ncols", b"NCOLS"): Format("gdal", "AAIGrid"),
    (b"SQLite format 3",): Format("gdal", "GPKG"),
    (b"CDF\1", b"CDF\2", b"\x89HDF"): Format("netcdf", "netCDF"),
    (b"\x93NUMPY",): Format("npy"),
    (b"MATLAB",): Format("matlab"),
}
_SIGNATURES_AT_8 = {b"WEBP": Format("pictures", "WEBP"), b"avif": Format("pictures", "AVIF")}
_RAW_ENDINGS = endings.RAW | {".img", ".bil", ".bip", ".bsq"}


def list_parts(path: str) -> list[Part]:
    lister = None if path.startswith("/vsi") else getattr(_module_for(path), "list_parts", None)
    return lister(on_disk(path)) if lister else [Part()]


def open_part(path: str, key: str = "", band_axis: BandAxis = None) -> Decoder:
    """Open an image on disk, in an archive or on a server."""
    if is_url(path):
        return import_module(f"{__name__}.remote").RemoteDecoder(path)
    if path.startswith("/vsi"):
        return import_module(f"{__name__}.gdal").open_in_archive(path)
    decoder = _module_for(path).open_part(on_disk(path), key, band_axis)
    if on_disk(path) != path:  # the files that it refers to are temporary too
        decoder.header.files = []
    return decoder


def open_source(source: Source, band_axis: BandAxis = None, is_legacy: bool = False) -> Decoder:
    """Open an image or a volume, with what a catalogue declares of its bands."""
    if source.pages:
        return open_volume(source.path, source.part)
    decoder = open_part(source.path, source.part, band_axis)
    if is_legacy:  # the setting `legacy_products`
        decoder.header.lookup = decoder.header.valid_range = None
    bands = decoder.header.bands
    if len(source.declared) == len(bands):
        bands[:] = [
            replace(band, **said) for band, said in zip(bands, source.declared, strict=True)
        ]
    return decoder


def list_volumes(path: str, keys: list[str]) -> list["Stack"]:
    """Return the runs of pages that are volumes. NIfTI and DICOM have no pages."""
    lister = getattr(_module_for(path), "list_volumes", None) if keys[1:] else None
    return lister(on_disk(path), keys) if lister else []


def key_of_channels(path: str) -> str:
    """Return the key of the one image whose bands are the file's pages, or "" if there is none."""
    finder = getattr(_module_for(path), "key_of_channels", None)
    return finder(on_disk(path)) if finder else ""


def open_volume(path: str, key: str) -> Decoder:
    return _module_for(path).open_volume(on_disk(path), key)


def _module_for(path: str) -> Any:
    return import_module(f"{__name__}.{identify(path).module}")


def identify(path: str) -> Format:
    path = on_disk(path)
    status = Path(path).stat()
    if stat.S_ISDIR(status.st_mode):
        with os.scandir(path) as entries:  # which gives the cause if the folder cannot be read
            is_dicom = any(medical_format(entry.path) == "dicom" for entry in entries)
        return Format("dicom" if is_dicom else "zarr_store")
    if not stat.S_ISREG(status.st_mode):
        raise InputError("It is a pipe or a device, not a file.")
    if status.st_size == 0:
        raise InputError("The file is empty.")
    with Path(path).open("rb", buffering=0) as file:
        start = file.read(1024)
    ending = endings.split_ending(path)[1]
    if ending in endings.LIKE_TIFF:
        raise InputError(f"The format {ending} is not supported. Convert the file to OME-TIFF.")
    if medical := format_by_start(start):  # first, as DICOM's preamble may be a TIFF's header
        return Format(medical)
    # Raw pixels can begin with any bytes at all, so a short signature proves nothing.
    may_be_raw = ending in _RAW_ENDINGS or ending not in endings.IMAGES
    if may_be_raw and not start.startswith(b"EHFA") and (raw := _raw_format(path)):
        return raw
    if found := format_by_signature(start):
        return found
    if start[8:12] in _SIGNATURES_AT_8:
        return _SIGNATURES_AT_8[start[8:12]]
    if b"<VRTDataset" in start:
        return Format("vrt", "VRT")
    if ending == ".mat":  # version 4 has no signature
        return Format("matlab")
    if medical := medical_format(path):  # nor has old DICOM
        return Format(medical)
    raise InputError(endings.why_not_read(path) or _why_unknown(start, ending))


def format_by_signature(start: bytes) -> Format | None:
    return next((found for known, found in _SIGNATURES.items() if start.startswith(known)), None)


def _raw_format(path: str) -> Format | None:
    for sidecar in endings.sidecars_of(path):
        if sidecar.lower().endswith(".hdr"):
            header = Path(sidecar).read_bytes()
            if header[344:348] == b"ni1\0":
                return Format("nifti")
            return Format("gdal", "ENVI" if header.lstrip().startswith(b"ENVI") else "EHdr")
    return None


def _why_unknown(start: bytes, ending: str) -> str:
    if ending in endings.UNSUPPORTED:
        return f"The format {ending} is not supported. Convert the file to TIFF."
    if ending in _RAW_ENDINGS:
        return "It is in no known image format, and has no `.hdr` file beside it."
    if start.startswith(b"version https://git-lfs"):
        return "It is a Git LFS pointer, not the image. Run `git lfs pull`."
    return "It is not an image in a known format, or its start is damaged."
