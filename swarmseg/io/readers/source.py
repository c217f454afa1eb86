"""What is known of a dataset before any pixel is read."""

from dataclasses import dataclass, field, replace
from typing import Any

ALL_BANDS = "bands"  # the name of a member that holds all of a scene's bands
MOSAIC = "mosaic"  # the `part` of a source whose members are scenes side by side
SERIES = "series"  # the `part` of a source whose members are whole images of one place


@dataclass(frozen=True)
class Source:
    """Where one image is. `dataclasses.asdict` of it can be written as JSON."""

    name: str  # the path inside the dataset, with `#page` or `#variable`
    path: str  # absolute; for a scene of band files, their folder
    part: str = ""  # which image of the file, in its format's own terms
    members: tuple["Source", ...] = ()  # a scene's layers, each named by its band
    notes: list[str] = field(default_factory=list)  # what was decided in finding it
    product_id: str = ""  # from a catalogue: any text that names the product
    stated: str = ""  # what the catalogue says of its sensor and processing
    # Where it is one of several tiles of an acquisition, some band files of each of them.
    acquisition: list[str] = field(default_factory=list)
    # By layer or band, the gain and the offset that make reflectance of its stored values.
    scales: dict[str, list[float]] = field(default_factory=dict)
    side_files: list[str] = field(default_factory=list)  # looked for, whether present or not
    pages: list[str] = field(default_factory=list)  # of a stack that is a volume: their own names
    whole: str = ""  # the recording that a volume is one time of
    # What a catalogue says of each of the file's bands, as fields of a `Band`.
    declared: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Source":
        members = tuple(map(cls.from_json, fields["members"]))
        return replace(cls(**fields), members=members)


@dataclass(frozen=True)
class Input:
    """A file, an archive, a Zarr store, or files whose names suggest that they are one scene."""

    name: str
    path: str
    files: list[str]  # all that affect it, sidecars included; a broken link is listed too
    members: list["Input"] = field(default_factory=list)  # the files of a possible scene
    notes: list[str] = field(default_factory=list)  # such as which files it stands for
    reason: str = ""  # why it is only listed, and not read
    is_dicom: bool = False  # its members are a folder's DICOM files
    is_series: bool = False  # its members are inputs to be stacked wherever they share a grid
    is_mosaic: bool = False  # its members are inputs to be joined wherever they lie together
    source: Source | None = None  # its one image, if a URL or a catalogue names that
    acquisition: list[str] = field(default_factory=list)  # as in `Source`
    remote_version: str = ""  # changes with what is not in `files`


@dataclass(frozen=True)
class Surveyed:
    """One image's size, or why it cannot be read."""

    source: Source
    height: int = 0
    width: int = 0
    n_bands: int = 0
    itemsize: int = 0
    files: list[str] = field(default_factory=list)  # those it refers to, such as a VRT's sources
    in_place: bool = False  # read where it is, with no copy
    error: str | None = None
    is_scene: bool = False
    whole: str = ""  # the name of the thing that it is a piece of, such as a tiled export
    is_outside: bool = False  # its `error` is only that `area` misses it
