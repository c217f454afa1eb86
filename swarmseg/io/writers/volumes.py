"""`labels.nii.gz` and `labels.ome.tif`: a volume's map on its input's grid, and reading it back."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import tifffile
from isal.igzip import IGzipFile

from swarmseg.core.files import replacing
from swarmseg.core.parallel import map_tasks
from swarmseg.core.raster import Labels, Volume, read_by_tiles
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.writers.cog import WrittenLabels, palette_of
from swarmseg.io.writers.pyramid import DEFLATE_LEVEL, deflate
from swarmseg.io.writers.spool import Spool, Ticket, scratch_beside

_VALUES_AT_A_TIME = 2**18
_ITK_SNAP_HEADER = (
    "# ITK-SNAP label descriptions: index, red, green, blue, alpha, shown, mesh, name"
)


def write_label_volume(
    path: Path, labels: Labels, volume: Volume, names: Sequence[str], colours: Sequence[str]
) -> list[Path]:
    """Write the map, and give the files. Names and `#rrggbb` colours are those of classes 1..k."""
    with replacing(path) as new:
        if volume.format == "ome-tiff":
            _write_ome_tiff(new, labels, volume, colours)
            return [path]
        header = _nifti_header(labels.grid, volume, labels.dtype)
        header.set_intent("label")
        header["cal_max"] = labels.n_classes
        read = partial(read_by_tiles, labels.read, labels.grid)
        rows = map_tasks(read, _strips(labels.grid), f"Writing {path.name}")
        _write_nifti(new, header, (band.tobytes() for band in rows))
    descriptions = path.with_name("labels.txt")  # NIfTI itself has no place for them
    _write_descriptions(descriptions, names, colours)
    return [path, descriptions]


def write_share_volume(
    path: Path,
    read: Callable[[Window], np.ndarray],
    tiles: Grid,
    volume: Volume,
    n_bands: int,
    whole: int,
    nodata: int,
) -> None:
    """A NIfTI file of shares, which `read` gives as (height, width, n_bands) parts of `whole`."""
    header = _nifti_header(tiles, volume, np.dtype(np.uint16), n_bands)
    header.set_slope_inter(1 / whole, 0)
    with scratch_beside(path) as scratch, replacing(path) as new:
        spool = Spool(scratch)

        def put(window: Window) -> list[Ticket]:
            shares = np.moveaxis(read_by_tiles(read, tiles, window), -1, 0)
            return [spool.put((band * (band != nodata)).tobytes()) for band in shares]

        # The file holds one band after another, and they are computed together.
        tickets = map_tasks(put, _strips(tiles, n_bands), f"Writing {path.name}")
        by_band = zip(*tickets, strict=True)
        _write_nifti(new, header, spool.get_each(chain(*by_band)))


def _strips(grid: Grid, n_bands: int = 1) -> Grid:
    rows = max(_VALUES_AT_A_TIME // (grid.width * n_bands), 1)
    return Grid(grid.height, grid.width, rows, grid.width)


def _write_nifti(path: Path, header: Any, voxels: Iterable[bytes]) -> None:
    # Without a name and a time, the same map is the same file.
    with path.open("wb") as file, IGzipFile("", "wb", DEFLATE_LEVEL, file, mtime=0) as packed:
        header.write_to(packed)
        packed.writelines(voxels)


def _nifti_header(grid: Grid, volume: Volume, dtype: np.dtype, n_bands: int = 1) -> Any:
    from nibabel.nifti1 import Nifti1Header
    from nibabel.nifti2 import Nifti2Header

    layout = volume.layout
    header = Nifti2Header() if layout.get("version") == 2 else Nifti1Header()
    shape = grid.width, grid.height // volume.depth, volume.depth, n_bands
    header.set_data_shape(shape if n_bands > 1 else shape[: layout.get("n_axes", 3)])
    header.set_data_dtype(dtype)
    header.set_slope_inter(1, 0)
    if not layout:  # from DICOM
        affine = np.vstack([np.array(volume.affine), [0, 0, 0, 1]])
        header.set_sform(affine, "scanner")
        if volume.is_sheared:  # a qform has right angles, so it keeps the slices' own plane
            step, normal = affine[:3, 2], np.cross(*affine[:3, :2].T)
            step[:] = (
                normal * np.sign(normal @ step) * np.linalg.norm(step) / np.linalg.norm(normal)
            )
        header.set_qform(affine, "scanner")
        header.set_xyzt_units("mm")
    # Programs differ on which of a NIfTI file's two affines holds, so both are repeated.
    for name, value in layout.get("fields", {}).items():
        header[name] = value
    return header


def _write_descriptions(path: Path, names: Sequence[str], colours: Sequence[str]) -> None:
    lines = [_ITK_SNAP_HEADER, '0 0 0 0 0 0 0 "Clear Label"']
    for number, (name, colour) in enumerate(zip(names, colours, strict=True), 1):
        red, green, blue = bytes.fromhex(colour[1:])
        plain = " ".join(name.replace('"', "'").split())
        lines += [f'{number} {red} {green} {blue} 1 1 1 "{plain}"'] * bool(name)
    with replacing(path) as new:
        new.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _write_ome_tiff(path: Path, labels: Labels, volume: Volume, colours: Sequence[str]) -> None:
    """Write the map in strips, which Fiji also opens without Bio-Formats."""
    grid = labels.grid
    height = grid.height // volume.depth
    rows = min(_strips(grid).tile_height, height)
    strips = [
        strip._replace(top=index * height + strip.top)
        for index in range(volume.depth)
        for strip in Grid(height, grid.width, rows, grid.width)
    ]

    def compress(strip: Window) -> bytes:
        return deflate(read_by_tiles(labels.read, grid, strip).tobytes())

    tifffile.imwrite(
        path,
        map_tasks(compress, strips, f"Writing {volume.labels_name}"),
        shape=(volume.depth, height, grid.width),
        dtype=labels.dtype,
        ome=True,
        bigtiff=grid.height * grid.width * labels.dtype.itemsize > 0.98 * 2**32,
        photometric="palette",
        colormap=palette_of(colours, labels.dtype),
        compression="adobe_deflate",
        rowsperstrip=rows,
        software="swarmseg",
        metadata={"axes": "ZYX", **volume.layout, "Name": "labels", "UUID": str(UUID(int=0))},
    )


class WrittenVolume(Labels):
    """A map that `write_label_volume` wrote."""

    def __init__(self, path: Path, n_classes: int) -> None:
        from swarmseg.io.readers import formats
        from swarmseg.io.readers.pixels import windows

        name = str(path.absolute())
        is_nifti = path.name.endswith(".nii.gz")
        self.decoder = (
            formats.open_part(name, "", None) if is_nifti else formats.open_volume(name, "0:0")
        )
        self.grid, self.n_classes = windows.choose_grid(self.decoder.header, 1, None), n_classes

    def read(self, window: Window) -> np.ndarray:
        return np.ascontiguousarray(self.decoder.read(window, [0]).pixels[0])


def open_written(path: Path, n_classes: int) -> Labels:
    """Any map that swarmseg wrote: `labels.tif`, or a volume's as its slices one below another."""
    return (WrittenLabels if path.name == "labels.tif" else WrittenVolume)(path, n_classes)
