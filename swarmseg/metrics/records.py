"""What evaluation hands to the report, as plain JSON."""

from typing import Any, Literal, NotRequired, TypedDict


class ClassRecord(TypedDict):
    number: int
    name: str
    colour: str  # "#rrggbb"
    pixels: int
    share: float
    area_m2: float | None
    volume_ml: NotRequired[float | None]
    mean: list[float | None]  # of each band, in its own units; None for a class with no pixel
    deviation: list[float | None]


class PairRecord(TypedDict):
    """How well two classes can be told apart."""

    classes: list[int]  # their two numbers
    separation: float  # the Jeffries-Matusita distance: 0 for the same, 2 for no overlap


class ZoneRecord(TypedDict):
    name: str
    area_ha: dict[str, float]  # by class number, as text


class AccuracyRecord(TypedDict):
    """A row of accuracy.csv. Each interval is half of the 95 % one, and needs a sample."""

    name: str
    samples: int
    mapped_ha: float | None
    estimated_ha: float | None
    interval_ha: float | None
    estimated_share: float | None  # of the map
    share_interval: float | None
    users_accuracy: float | None
    users_interval: float | None
    producers_accuracy: float | None
    producers_interval: float | None
    dice: float | None
    iou: float | None


ReferenceKind = Literal["sample", "points", "polygons", "raster", "regions"]


class TruthRecord(TypedDict):
    """The one account of a map's reference, from which everything that is shown of it is read.

    Only the kind "sample" has estimates and intervals, and is weighted by area. "points" are those
    that are no sample of this map. "regions" are annotators' drawings, which have no classes.
    """

    kind: ReferenceKind
    assessment: str  # one sentence on how accuracy was assessed, for a paper
    by_name: bool  # classes were paired with labels by name, and not one to one
    labels: list[str]  # the reference's classes
    confusion: list[list[int]]  # counts: a row for each of `labels`, a column for each class 1..k
    accuracy: list[AccuracyRecord]  # for each of `labels`, then for each class that has none
    stands_for: list[int | None]  # for each class 1..k, its index in `accuracy`
    overall: float | None  # the score `accuracy`
    overall_interval: float | None
    points: NotRequired[list[list[int]]]  # row, column, index in `labels` and class on the map


class MapRecord(TypedDict):
    """One image under one run."""

    image: str  # its path inside the dataset
    run: str
    method: str
    variant: NotRequired[str]
    preset: NotRequired[str]  # the one that applied
    settings: NotRequired[dict[str, Any]]  # those that shaped the map, as they were used
    method_title: NotRequired[str]  # what a study calls the method, if the user said
    shares_fit: NotRequired[bool]  # one model was fitted to all of several images
    fuzzy: bool  # the objective is J_m
    clusters_asked: int | str  # a number, or "auto"
    clusters: int  # those that the map holds
    n_merged: NotRequired[int]  # classes that the legend merged into others
    seed: int
    is_scene: NotRequired[bool]
    n_slices: NotRequired[int]  # of a volume, whose `height` is that of all slices together
    pixel_aspect: NotRequired[float]  # a voxel's height over its width
    height: int
    width: int
    band_names: list[str]
    dates: NotRequired[list[str]]  # of each band
    crs: str | None  # a short name, such as "EPSG:32618"
    scale: str
    valid_pixels: int
    evaluations: int
    seconds: float
    trace: list[list[float]]  # pairs of evaluations so far and the best objective so far
    details: dict[str, Any]  # a method's own findings, such as gamma or why it stopped
    # By their columns in metrics.csv, with objective_before, objective and data_range.
    # None does not apply, and "inf" stands for infinity, which JSON lacks.
    scores: dict[str, float | str | None]
    estimated: list[str]  # the scores that come from a sample of windows
    classes: list[ClassRecord]
    closest: NotRequired[list[PairRecord]]  # the least separated pairs, in order
    zones: NotRequired[list[ZoneRecord]]
    truth: TruthRecord | None
    notes: list[str]  # what was assumed or masked, how k was chosen, what field points said
    labels: str  # a path relative to the results folder, as are the next three
    model: str
    preview: str  # the map, as a small PNG
    picture: str  # the image, as a small JPEG
    after: NotRequired[str]  # likewise the later date of a change
    legend: NotRequired[str]
    reference: NotRequired[str]  # the reference labels as a small PNG, unless they are points
    differences: NotRequired[str]  # where the map differs from them


class Skipped(TypedDict):
    image: str
    reason: str
    is_error: bool  # an image with no valid pixel is listed, but is no error
