"""NIfTI 1 and 2. The first axis runs across a slice, and axes after the third are its bands.

Of the header, only the numbers that give the grid and the scaling are read.
"""

import math
import weakref
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any

import numpy as np
from isal import igzip
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header

from swarmseg.core.errors import InputError
from swarmseg.core.raster import Volume
from swarmseg.io.readers.decoder import RGB, Band, Decoder, Header, bands_of, check_complete
from swarmseg.io.readers.endings import GZIP, sidecars_of
from swarmseg.io.readers.formats import BandAxis
from swarmseg.io.readers.formats.stacks import ArrayVolume, volume_header

_GRID_FIELDS = (
    *("pixdim", "qform_code", "quatern_b", "quatern_c", "quatern_d"),
    *("qoffset_x", "qoffset_y", "qoffset_z", "sform_code", "srow_x", "srow_y", "srow_z"),
)
_SPACE_UNIT = 0b111  # of `xyzt_units`
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # in a metre and a micron; no unit at all means millimetres
_BEST_DEFLATE_RATIO = 1032
_GRID_TOLERANCE = 0.1  # of a voxel, at the corners
_inflating = Lock()


def open_part(path: str, key: str, band_axis: BandAxis) -> Decoder:
    return _open(path, None)


def open_on_grid(path: str, grid: Volume, shape: tuple[int, int, int]) -> Decoder:
    """A reference, turned and flipped to lie as a volume of (columns, rows, slices) does."""
    return _open(path, (np.array(grid.affine), shape) if grid.affine else None)


@dataclass(frozen=True)
class _Voxels:
    """As (column, row, slice, band). Mapped anew for each read, so that pages do not pile up."""

    path: str
    is_gzipped: bool
    dtype: np.dtype
    offset: int
    shape: tuple[int, ...]  # as stored: a voxel's colours, three axes and any further volumes
    order: tuple[int, ...] = (0, 1, 2)
    flipped: tuple[int, ...] = ()

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape) * self.dtype.itemsize

    def get(self) -> np.ndarray:
        source: Any = self.path
        with _inflating:  # also as mapping moves the position in a shared file
            if self.is_gzipped:
                status = Path(self.path).stat()
                source = _inflated(self.path, self.end, status.st_mtime_ns, status.st_size).file
            stored = np.memmap(source, self.dtype, "r", self.offset, self.shape, "F")
        voxels = np.moveaxis(stored[..., 0], 0, -1) if len(stored) > 1 else stored[0]
        return np.flip(voxels.transpose(*self.order, 3), self.flipped)


class _Inflated:
    def __init__(self) -> None:
        self.file: IO[bytes] = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)


@lru_cache(maxsize=3)  # an image, its map and its reference
def _inflated(path: str, n_bytes: int, *version: int) -> _Inflated:
    """A copy on disk, as gzip can only be read from the start."""
    copy = _Inflated()
    with igzip.open(path) as packed:
        while copy.file.tell() <= n_bytes and (piece := packed.read(2**20)):
            copy.file.write(piece)
    check_complete(copy.file.tell(), n_bytes)
    copy.file.flush()
    return copy


def _open(path: str, grid: tuple[np.ndarray, tuple[int, ...]] | None) -> Decoder:
    stored, is_gzipped = _read_header(path)
    shape, dtype = stored.get_data_shape(), stored.get_data_dtype()
    size, n_volumes = (*shape, 1, 1)[:3], math.prod(shape[3:])
    gain, offset = stored.get_slope_inter()
    bands = [Band(gain=gain or 1.0, offset=offset or 0.0)] * min(n_volumes, 2**16)
    if dtype.names:
        bands, dtype = bands_of([*RGB, "alpha"][: len(dtype)]), np.dtype(np.uint8)
    n_colours = len(stored.get_data_dtype()) or 1
    start = stored.get_data_offset() or stored.single_vox_offset * (stored["magic"] != b"ni1")
    voxels = _Voxels(path, is_gzipped, dtype, start, (n_colours, *size, n_volumes))
    n_bytes = Path(path).stat().st_size
    if not is_gzipped or voxels.end > n_bytes * _BEST_DEFLATE_RATIO:
        check_complete(n_bytes, voxels.end)

    volume = _describe(stored, size[2], min(len(shape), 3))
    if grid and _is_placed(stored):
        voxels = replace(voxels, **_turning(np.array(volume.affine), size, *grid))
        size = grid[1]
    header = Header(size[1], size[0], dtype, bands, block=(1, size[0]), sequential=is_gzipped)
    if n_volumes > 1:
        header.notes.append(
            f"The {n_volumes} volumes along its fourth axis are taken as bands. `bands` picks some."
        )
    return ArrayVolume(voxels, "XYZC", volume_header(header, replace(volume, depth=size[2])))


def _read_header(path: str) -> tuple[Nifti1Header, bool]:
    """Read the header without its extensions, which may hold a whole DICOM header."""
    apart = [name for name in sidecars_of(path) if name.lower().endswith(".hdr")]
    with Path(apart[0] if apart and path.lower().endswith(".img") else path).open("rb") as file:
        is_gzipped = file.peek(2).startswith(GZIP)
        start = (igzip.IGzipFile(fileobj=file) if is_gzipped else file).read(540)
    for kind in (Nifti2Header, Nifti1Header):
        if kind.may_contain_header(start):
            return kind(start[: kind.sizeof_hdr]), is_gzipped
    raise InputError("It is not a NIfTI file, or its start is damaged.")


def _describe(stored: Nifti1Header, depth: int, n_axes: int) -> Volume:
    unit = int(stored["xyzt_units"]) & _SPACE_UNIT
    affine = stored.get_best_affine()[:3] * _MILLIMETRES.get(unit, 1.0)
    if not np.isfinite(affine).all() or not np.linalg.det(affine[:, :3]):
        raise InputError("Its header places the voxels on no grid: the affine is singular.")
    fields = {name: np.nan_to_num(stored[name]).tolist() for name in _GRID_FIELDS}
    layout = {
        "version": 2 if isinstance(stored, Nifti2Header) else 1,
        "n_axes": n_axes,
        "fields": fields | {"xyzt_units": unit},
    }
    voxel_mm = np.linalg.norm(affine[:, :3], axis=0).tolist()
    return Volume(depth, "nifti", voxel_mm, affine.tolist(), layout)


def _is_placed(stored: Nifti1Header) -> bool:
    """Scripts often save a mask with no affine or the identity, to mean the image's own voxels."""
    is_coded = bool(stored["sform_code"] or stored["qform_code"])
    return is_coded and not np.array_equal(stored.get_best_affine(), np.eye(4))


def _turning(
    affine: np.ndarray, size: tuple[int, ...], grid_affine: np.ndarray, grid_size: tuple[int, ...]
) -> dict[str, Any]:
    """The order of axes and the flips that put a volume's voxels on those of another grid."""
    steps = np.linalg.solve(affine[:, :3], grid_affine[:, :3])
    origin = np.linalg.solve(affine[:, :3], grid_affine[:, 3] - affine[:, 3])
    order = np.abs(steps).argmax(axis=0)
    signs = np.sign(steps[order, range(3)])
    exact, exact_origin = np.zeros((3, 3)), np.zeros(3)
    exact[order, range(3)] = signs
    exact_origin[order] = (signs < 0) * (np.array(grid_size) - 1)
    drift = np.abs(steps - exact) @ (np.array(grid_size) - 1) + np.abs(origin - exact_origin)
    is_same_size = len(set(order)) == 3 and tuple(np.take(size, order)) == tuple(grid_size)
    if not is_same_size or drift.max() > _GRID_TOLERANCE:
        raise InputError("Its voxels do not lie on the image's. Resample it to the image's grid.")
    return {"order": tuple(order.tolist()), "flipped": tuple(np.flatnonzero(signs < 0).tolist())}
