"""Which files are images, and which are the sidecars that describe them.

Names decide, except for DICOM and NIfTI, which scanners often leave without an ending.
"""

import gzip
import os
import re
import zlib
from contextlib import closing, suppress
from pathlib import Path

_TIFFS = ".tif .tiff .btf .tf8 .gtiff .geotiff .cog"
_RASTERS = f"{_TIFFS} .jp2 .j2k .jpx .img .bil .bip .bsq .ntf .vrt .nc .nc4"
_PICTURES = ".png .jpg .jpeg .jpe .jfif .webp .bmp .gif .avif .pbm .pgm .ppm .pnm"
# These are images too, so they are listed as unreadable and not passed over.
_OTHERS = ".heic .heif .jxl .tga .ecw .sid .hdf .ers .pix .sdat .czi .nd2 .lif .oib .oir"
_OTHERS += " .ims .mgh .mgz .mha .mhd .mnc .nhdr .nrrd"
# These begin as TIFF does, but their pages are channels, levels and labels in a maker's own order.
LIKE_TIFF = frozenset({".lsm", ".ndpi", ".qptiff", ".stk", ".svs", ".vsi"})
UNSUPPORTED = LIKE_TIFF | {*_OTHERS.split()}
TIFFS = _TIFFS.split()
RASTERS = frozenset(_RASTERS.split())
IMAGES = RASTERS | UNSUPPORTED | {*_PICTURES.split(), ".mat", ".npy", ".nii", ".nii.gz"}
PICTURES = frozenset(_PICTURES.split())
READ_IN_PLACE = frozenset({*TIFFS, ".jp2", ".j2k", ".jpx", ".jpg", ".jpeg", ".png"})  # in archives
COMPRESSED_TARS = (".tar.xz", ".txz", ".tar.bz2", ".tbz2")
ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", *COMPRESSED_TARS)
# These may hold images, and are listed without failing a run.
_UNREAD = ".par .rec .h5 .hdf5 .he5 .grib .grib2 .grb .grb2 .grd .adf .dem .hgt .dt1 .dt2 .rdc"
_UNREAD += " .mbtiles .npz .fits .mrc .exr .psd .dng .cr2 .cr3 .nef .arw .mrxs .scn .bif .vtk"
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".z")
BY_CONTENT = (".asc", ".gpkg")  # more often signatures and vectors than rasters
RAW = frozenset({"", ".dat", ".raw", ".bin", ".envi", ".flt"})  # images only beside a `.hdr`

_ADDED_TO_A_NAME = (".aux.xml", ".msk", ".hdr")
_ADDED_TO_A_STEM = (".wld", ".tab", ".prj", ".aux", ".hdr", ".rpb", "_rpc.txt")
DICOM_ENDINGS = (".dcm", ".dicom", ".ima")
NIFTI_ENDINGS = (".nii", ".nii.gz")
GZIP = b"\x1f\x8b"
# None, a counter or the last part of a UID. Files with any other ending are not opened to look.
NO_REAL_ENDING = re.compile(r"|\.(.*\d\d+|\d)")


def split_ending(name: str) -> tuple[str, str]:
    """A file's stem, and its ending in lower case."""
    if name.lower().endswith(".nii.gz"):
        return name[:-7], ".nii.gz"
    stem, dot, ending = (name[:-3] if is_gzipped_image(name) else name).rpartition(".")
    return (stem, dot + ending.lower()) if dot and "/" not in ending else (name, "")


def is_gzipped_image(name: str) -> bool:
    plain, ending = os.path.splitext(name.lower())  # noqa: PTH122 (as it runs for every file)
    return ending == ".gz" and Path(plain).suffix in {*READ_IN_PLACE, ".asc", ".nc"}


def why_not_read(name: str) -> str:
    """Return the reason if the name is that of an image or archive which is not supported."""
    stem, ending = split_ending(name)
    if ending in _UNREAD.split():
        return f"The format {ending} is not supported. Convert the file to TIFF or NIfTI."
    holds_an_image = is_image_name(stem) or stem.lower().endswith((".tar", *DICOM_ENDINGS))
    if ending in (".7z", ".rar", ".iso") or (ending in _COMPRESSIONS and holds_an_image):
        return f"It is packed as {ending}, which is not supported. Unpack it."
    return ""


def is_image_name(name: str) -> bool:
    return not name.startswith(".") and split_ending(name)[1] in IMAGES


def is_archive_name(name: str) -> bool:
    return name.lower().endswith(ARCHIVES)


def sidecar_names(name: str) -> list[str]:
    """The names under which GDAL looks for an image's georeferencing, mask and header."""
    stem, ending = split_ending(name)
    world_files = (f"{ending[:2]}{ending[-1]}w", f"{ending}w") if ending else ()
    return [
        base + cased
        for base, endings in ((name, _ADDED_TO_A_NAME), (stem, _ADDED_TO_A_STEM + world_files))
        for added in endings
        for cased in (added, added.upper())
    ]


def sidecars_of(path: str) -> list[str]:
    """Find an image's sidecars without listing its folder, which may be huge."""
    return [name for name in dict.fromkeys(sidecar_names(path)) if os.access(name, os.F_OK)]


def medical_format(path: str) -> str | None:
    """`dicom`, `nifti`, `picture` or None, for a file whose ending names no other format."""
    if split_ending(path)[1] in NIFTI_ENDINGS:
        return "nifti"
    ending = split_ending(path.removesuffix(".gz"))[1]
    if ending in DICOM_ENDINGS:
        return "dicom"
    with suppress(OSError):
        if NO_REAL_ENDING.fullmatch(ending) and Path(path).is_file():
            with Path(path).open("rb", buffering=0) as file:
                return unnamed_format(file.read(1024))
    return None


def holds_a_raster(path: str) -> bool:
    """Whether a file with one of the endings `BY_CONTENT` is an Esri grid, or has tiles."""
    import sqlite3

    with suppress(OSError, EOFError, zlib.error, sqlite3.Error):
        if split_ending(path)[1] == ".asc":
            with (gzip.open if is_gzipped_image(path) else open)(path, "rb") as file:
                return file.read(5).lower() == b"ncols"
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)) as package:
            return bool(package.execute("SELECT 1 FROM gpkg_tile_matrix_set").fetchone())
    return False


def unnamed_format(start: bytes) -> str | None:
    is_picture = start.startswith((b"II*\0", b"MM\0*", b"\xff\xd8\xff", b"\x89PNG"))
    return format_by_start(start) or ("picture" if is_picture else None)


def format_by_start(start: bytes) -> str | None:
    if start.startswith(GZIP):
        with suppress(zlib.error):
            start = zlib.decompressobj(wbits=31).decompress(start, 348)
    if start[128:132] == b"DICM":
        return "dicom"
    return "nifti" if start[344:348] == b"n+1\0" or start[4:8] == b"n+2\0" else None
