"""Zip and tar files. Python lists and checks them, and GDAL decodes the images where they lie."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from swarmseg.core import limits
from swarmseg.core.errors import DISK_FULL, InputError
from swarmseg.io.readers import endings
from swarmseg.io.readers.source import Input

if TYPE_CHECKING:
    from zipfile import ZipFile

# No product shrinks to a two-hundredth, though a small, empty image may.
_ENORMOUS, _MOST_SHRINKAGE = 2**30, 200
_METADATA = re.compile(r"(?i).*(MTL|MTD_MSI|metadata)[^/]*\.(txt|xml|json)")
_MOST_METADATA_BYTES = 2**22
_NEED_A_DISK = (
    *(*endings.ARCHIVES, *endings.DICOM_ENDINGS, *endings.BY_CONTENT),
    *(".dcm.gz", ".hdr", ".zarray", "zarr.json"),
)
_CHUNK = 2**20
_LONGEST_IN_A_TAR_HEADER = 97  # of 100 bytes, which may include "./" and a closing zero


class Member(NamedTuple):
    stored_name: str
    size: int
    open: Callable[[], IO[bytes] | None]  # works until the next member is asked for
    offset: int = 0  # of its bytes in a tar file

    @property
    def name(self) -> str:
        return posixpath.normpath(self.stored_name.replace("\\", "/"))


class _Listing(NamedTuple):
    members: dict[str, Member]  # by the plain form of their names
    metadata: dict[str, bytes]  # kept on the way, as a `.tar.gz` has no way back
    medical: list[str]  # the first image that has no ending to show it


def is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in name.split("/"))


def is_image(name: str) -> bool:
    ending = endings.split_ending(name)[1]
    return not is_hidden(name) and ending in endings.IMAGES - {".mat", ".npy"}


def names_in(archive: str) -> list[str]:
    return sorted(_listing(archive).members)


def must_be_unpacked(archive: str) -> bool:
    """Whether it may hold an image that GDAL cannot decode where it lies."""
    names = [name.lower() for name in names_in(archive)]
    in_place = () if archive.lower().endswith(endings.COMPRESSED_TARS) else endings.READ_IN_PLACE
    return bool(_listing(archive).medical) or any(
        (is_image(name) and Path(name).suffix not in in_place) or name.endswith(_NEED_A_DISK)
        for name in names
        if not name.startswith("__macosx")
    )


def images_in(archive: Input) -> list[Input]:
    """List an archive's images, each named by its path inside the archive."""
    system, inputs = "/vsizip/" if _is_zip(archive.path) else "/vsitar/", []
    for name in names_in(archive.path):
        is_array = name.lower().endswith((".mat", ".npy"))
        reason = "It is not read in an archive. Unpack it." * is_array or endings.why_not_read(name)
        if is_image(name) or (reason and not is_hidden(name)):
            inputs.append(Input(name, f"{system}{archive.path}/{name}", [], reason=reason))
    return inputs


def split(path: str, *systems: str) -> tuple[str, str] | None:
    """The archive on disk and the name inside it, if that is what a path is."""
    if not path.startswith(tuple(f"{one}/" for one in systems or ("/vsizip/", "/vsitar/"))):
        return None
    inner = Path(path[path.index("//") + 1 :])
    archive = next((above for above in (inner, *inner.parents) if above.is_file()), None)
    return (str(archive), str(inner.relative_to(archive))) if archive else None


def name_for_gdal(path: str) -> str:
    """GDAL misses a tar file's long and accented names, so it is told where those files lie."""
    packed = split(path)
    if not packed or _is_zip(packed[0]):
        return path
    archive, name = packed
    if name.isascii() and len(name) <= _LONGEST_IN_A_TAR_HEADER:
        return path
    members, (folder, file) = _listing(archive).members, posixpath.split(name)
    if any(posixpath.join(folder, sidecar) in members for sidecar in endings.sidecar_names(file)):
        raise InputError("Under such a name, its sidecar is not read in a tar file. Unpack it.")
    whole = f"/vsigzip/{archive}" if is_gzipped(archive) else archive
    return f"/vsisubfile/{members[name].offset}_{members[name].size},{whole}"


def is_gzipped(archive: str) -> bool:
    return archive.lower().endswith("gz")


def is_sequential(path: str) -> bool:
    return bool((packed := split(path)) and is_gzipped(packed[0]))


def exists(path: str) -> bool:
    packed = split(path)
    return packed[1] in _listing(packed[0]).members if packed else os.access(path, os.F_OK)


def size_of(path: str) -> int | None:
    """Return the size of a file in an archive. This inflates a `.tar.gz`."""
    packed = split(path)
    return _listing(packed[0]).members[packed[1]].size if packed else None


def read_metadata(path: str) -> bytes:
    packed = split(path)
    return _listing(packed[0]).metadata[packed[1]] if packed else Path(path).read_bytes()


def verify(path: str) -> None:
    """GDAL skips about in a zipped file, and so never compares its checksum."""
    if (packed := split(path)) and _is_zip(packed[0]):
        with reporting_damage():
            archive, name = _open_zip(packed[0], *version(packed[0])), packed[1]
            _read_through(archive.open(_listing(packed[0]).members[name].stored_name))


def most_bytes(path: str) -> int:
    """Return the size to which an archive may unpack."""
    return max(_ENORMOUS, Path(path).stat().st_size * _MOST_SHRINKAGE)


def members_of(path: str) -> Iterator[Member]:
    """Yield each file as it is reached. An absurd size is refused before it is read."""
    stored, most, total = Path(path).stat().st_size, most_bytes(path), 0
    if not Path(path).is_file():
        raise InputError("It is a pipe or a device, not a file.")
    for count, member in enumerate((_zip_members if _is_zip(path) else _tar_members)(path), 1):
        total += member.size
        if total > most:
            raise InputError(
                f"The archive declares {total:,} bytes or more but has only {stored:,}. It is "
                "damaged, or too large to be a product. Unpack it if you trust it."
            )
        if count > limits.MAX_ARCHIVE_FILES:
            raise InputError(f"The archive has over {limits.MAX_ARCHIVE_FILES:,} files. Unpack it.")
        yield member


def _is_zip(path: str) -> bool:
    return path.lower().endswith(".zip")


def _zip_members(path: str) -> Iterator[Member]:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            if entry.flag_bits & 1:
                raise InputError("The archive is protected by a password. Unpack it first.")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError("The archive is packed by a method other than deflate. Unpack it.")
            if not entry.is_dir():
                yield Member(entry.filename, entry.file_size, partial(archive.open, entry))


def _tar_members(path: str) -> Iterator[Member]:
    import tarfile

    codec = {"gz": "gzip", "xz": "lzma", "z2": "bz2"}.get(path[-2:].lower(), "io")
    with (
        import_module(codec).open(path, "rb") as file,
        tarfile.TarFile(fileobj=file) as archive,
    ):
        for entry in archive:
            if entry.isfile():
                extract = partial(archive.extractfile, entry)
                yield Member(entry.name, entry.size, extract, entry.offset_data)
        # Python takes a damaged or missing header for the end.
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("its end is missing")
        _read_through(file)  # to gzip's checksum


def _read_through(file: IO[bytes] | BufferedIOBase) -> None:
    while file.read(_CHUNK):
        pass


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except (InputError, PermissionError, FileNotFoundError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            raise InputError("The temporary folder (TMPDIR) has no room to unpack it.") from error
        detail = str(error).rstrip(".")
        raise InputError(
            f"The archive is damaged or cut off: {detail}. Download it again."
        ) from error


def _listing(path: str) -> _Listing:
    return _list(path, *version(path))


def version(path: str) -> tuple[int, ...]:
    """Return a cache key. It holds the process, as a fork would share an open file's position."""
    status = Path(path).stat()
    return status.st_size, status.st_ctime_ns, os.getpid()


@lru_cache(maxsize=1)
def _open_zip(path: str, *_version: int) -> "ZipFile":
    from zipfile import ZipFile

    return ZipFile(path)


@lru_cache(maxsize=2)
def _list(path: str, *_version: int) -> _Listing:
    listing = _Listing({}, {}, [])
    with reporting_damage():
        for member in members_of(path):
            listing.members[member.name] = member
            if _METADATA.fullmatch(member.name) and (file := member.open()):
                listing.metadata[member.name] = file.read(_MOST_METADATA_BYTES)
            ending = endings.split_ending(member.name.removesuffix(".gz"))[1]
            is_unnamed = not listing.medical and endings.NO_REAL_ENDING.fullmatch(ending)
            if is_unnamed and (file := member.open()) and endings.unnamed_format(file.read(1024)):
                listing.medical.append(member.name)
    return listing
