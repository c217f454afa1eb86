"""What every part passes to the next: images and class maps that are read one window at a time.

Files, the Zarr store, arrays and derived features are all a `Raster`; a labelling, a filter on it
and a written map are all `Labels`. Both can be pickled, and read from several threads at once.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from swarmseg.core.tiles import Grid, Window

MODIS_SPHERE = (
    'PROJCS["MODIS Sinusoidal",GEOGCS["MODIS",DATUM["MODIS",SPHEROID["Sphere",6371007.181,0]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]],PROJECTION["Sinusoidal"],'
    'UNIT["metre",1]]'
)
_MODIS_TILE_METRES = 1_111_950.52


@dataclass(frozen=True)
class Georeference:
    """Where an image lies. Every part is optional; a plain photo has none."""

    crs: str | None = None  # WKT
    transform: list[float] | None = None  # a, b, c, d, e, f, in the order of `affine.Affine`
    gcps: list[list[float]] = field(default_factory=list)  # row, column, x, y, z
    gcp_crs: str | None = None
    rpcs: dict[str, str] = field(default_factory=dict)  # GDAL's RPC metadata
    pixel_metres: list[float] | None = None  # a pixel's width and height under a microscope

    def __post_init__(self) -> None:
        # Exports often name WGS 84 for the sphere of MODIS, which moves the grid by up to 20 km.
        if self.crs and self.transform and "Sinusoidal" in self.crs and "6378137" in self.crs:
            n_pixels = _MODIS_TILE_METRES / abs(self.transform[0] or 1)
            if "MODIS" in self.crs or any(abs(n_pixels - n) < 0.01 for n in (1200, 2400, 4800)):
                object.__setattr__(self, "crs", MODIS_SPHERE)

    @property
    def is_in_degrees(self) -> bool:
        return (self.crs or "").startswith("GEOG")

    @property
    def is_placed(self) -> bool:
        return bool(self.transform or self.gcps or self.rpcs)

    @property
    def crs_name(self) -> str | None:
        """Such as `EPSG:32618`, or the WKT's own name for it."""
        if not self.crs:
            return None
        code = re.search(r'(?:AUTHORITY|ID)\["(\w+)","?(\w+)"?\]\]$', self.crs)
        name = ":".join(code.groups()) if code else self.crs.split('"')[1]
        return "a custom CRS" if name in ("unnamed", "unknown") else name


@dataclass(frozen=True)
class Volume:
    """Makes a raster a volume: `depth` slices of one height, which lie one below another."""

    depth: int
    format: Literal["nifti", "ome-tiff"]  # that of its label volume
    voxel_mm: list[float] | None = None  # across columns, rows and slices, if the file says
    # Three rows of four, from (column, row, slice, 1) to millimetres right, forward and up.
    affine: list[list[float]] | None = None
    layout: dict[str, Any] = field(default_factory=dict)  # what else the format's writer repeats

    @property
    def labels_name(self) -> str:
        return "labels.nii.gz" if self.format == "nifti" else "labels.ome.tif"

    @property
    def is_upside_down(self) -> bool:
        """Whether its rows run forward or up, as most NIfTI files' do."""
        _, forward, up = np.array(self.affine)[:, 1] if self.affine else np.zeros(3)
        return bool(max(forward, up, key=abs) > 0)

    @property
    def is_sheared(self) -> bool:
        """Whether each slice is shifted sideways from the last, as by a tilted gantry."""
        edges = np.array(self.affine)[:, :3] if self.affine else np.eye(3)
        edges = edges / np.linalg.norm(edges, axis=0)
        return bool(np.abs(edges[:, 2] @ edges[:, :2]).max() > 1e-3)

    @property
    def voxel_ml(self) -> float | None:
        if not self.voxel_mm:
            return None
        # The slices of a tilted gantry are sheared, so its voxels are not boxes.
        edges = np.array(self.affine)[:, :3] if self.affine else np.diag(self.voxel_mm)
        return abs(float(np.linalg.det(edges))) / 1000


@dataclass(frozen=True)
class RasterInfo:
    """The selected bands of an image, upright. `dataclasses.asdict` of it is plain JSON."""

    height: int
    width: int
    dtype: str
    band_names: list[str]  # the file's own names, or `band_3` for the third stored band
    gain: list[float]  # a band's value, in its own units, is stored * gain + offset
    offset: list[float]
    kind: Literal["grey", "colour", "multiband"]
    rgb: list[int] | None = None  # the indices of red, green and blue, if they are known
    bits: int | None = None  # the declared depth, if it is less than the type's
    georeference: Georeference = field(default_factory=Georeference)
    notes: list[str] = field(default_factory=list)  # what was assumed, for the report
    # What each band sees, such as `red`, `nir`, `swir1` or `vv`; "" or no entry where unknown.
    roles: list[str] = field(default_factory=list)
    band_numbers: list[int] = field(default_factory=list)  # in the file, from 1
    volume: Volume | None = None
    # Bands of one date have the same label here, which may be any text; "" or no entry if unknown.
    dates: list[str] = field(default_factory=list)
    shift: list[float] | None = None  # of a change's later date, in pixels down and to the right

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "RasterInfo":
        place, volume = Georeference(**fields["georeference"]), fields.get("volume")
        return replace(cls(**fields), georeference=place, volume=volume and Volume(**volume))

    @property
    def depth(self) -> int:
        return self.volume.depth if self.volume else 1

    @property
    def slice_height(self) -> int:
        return self.height // self.depth

    @property
    def n_bands(self) -> int:
        return len(self.band_names)

    @property
    def bands_by_date(self) -> dict[str, list[int]]:
        """The positions of each date's bands, with the dates in the order of the bands."""
        dates = self.dates or [""] * self.n_bands
        return {date: [band for band, own in enumerate(dates) if own == date] for date in dates}

    def with_bands(self, positions: list[int]) -> "RasterInfo":
        """Describe only the bands at these positions."""
        lists = "band_names", "gain", "offset", "roles", "band_numbers", "dates"
        kept: dict[str, Any] = {
            key: own and [own[at] for at in positions] for key in lists for own in [vars(self)[key]]
        }
        has_rgb = self.rgb and set(self.rgb) <= set(positions)
        rgb = [positions.index(band) for band in self.rgb or ()] if has_rgb else None
        return replace(self, rgb=rgb, **kept)

    @property
    def n_bytes(self) -> int:
        return self.height * self.width * self.n_bands * np.dtype(self.dtype).itemsize

    @property
    def is_scene(self) -> bool:
        """Whether it is georeferenced, or neither grey nor colour. A volume is no scene."""
        return not self.volume and (self.kind == "multiband" or self.georeference.is_placed)

    @property
    def is_scaled(self) -> bool:
        return set(self.gain) != {1} or any(self.offset)

    def as_stored(self, labels: np.ndarray) -> np.ndarray:
        """A whole map with the axes of its file: NIfTI's (x, y, z), or else (z, y, x)."""
        if not self.volume:
            return labels
        slices = labels.reshape(self.depth, -1, self.width)
        n_axes = self.volume.layout.get("n_axes")
        return slices.T.reshape(slices.shape[::-1][:n_axes]) if n_axes else slices

    def in_units(self, stored: np.ndarray) -> np.ndarray:
        """Float64 values of stored ones. Bands are on the first axis."""
        shape = (-1,) + (1,) * (stored.ndim - 1)
        values = stored * np.reshape(self.gain, shape).astype(float)
        return np.add(values, np.reshape(self.offset, shape), out=values)


class Tile(NamedTuple):
    pixels: np.ndarray  # (n_bands, height, width), as stored; anything at all where not valid
    valid: np.ndarray  # (height, width) bool


class Raster(ABC):
    info: RasterInfo
    grid: Grid  # the windows that are cheap to read; no result may depend on them
    sequential: bool = False  # cheap only from top to bottom on one thread, as a large PNG is
    in_place: bool = False  # already as cheap to read as a cached copy would be
    random_access: bool = False  # a few pixels cost far less than their tile
    tokens: Any = None  # what the network of `embedding` made of it: see model/features/tokens.py

    @abstractmethod
    def read(self, window: Window) -> Tile:
        """Any window inside the image. The caller must not write into the arrays."""


class Labels(ABC):
    """A class map: 1..n_classes, and 0 where the image is not valid."""

    grid: Grid
    n_classes: int

    @property
    def dtype(self) -> np.dtype:
        return label_dtype(self.n_classes)

    @abstractmethod
    def read(self, window: Window) -> np.ndarray:
        """Any window inside the map, as (height, width). The caller must not write into it."""


class ArrayLabels(Labels):
    """A class map in a NumPy or Zarr array."""

    def __init__(self, array: Any, n_classes: int, side: int = 1024) -> None:
        self.array, self.n_classes = array, n_classes
        self.grid = Grid.square(array.shape[0], array.shape[1], side)

    def read(self, window: Window) -> np.ndarray:
        return np.ascontiguousarray(self.array[window.slices], self.dtype)


def read_by_tiles(
    read: Callable[[Window], np.ndarray], grid: Grid, window: Window, row_axis: int = 0
) -> np.ndarray:
    """Join the window's part of each tile, so that no read is larger than a tile of the grid."""
    first, *others = grid.pieces(window)
    part = read(first)
    if not others:
        return part
    before, after = part.shape[:row_axis], part.shape[row_axis + 2 :]
    joined = np.empty((*before, window.height, window.width, *after), part.dtype)
    for piece in (first, *others):
        place = (slice(None),) * row_axis + piece.within(window)
        joined[place] = part if piece is first else read(piece)
    return joined


def label_dtype(n_classes: int) -> np.dtype:
    return np.dtype(np.uint8 if n_classes <= 255 else np.uint16)
