"""What is judged, and what comes of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.raster import Labels, Raster, RasterInfo, Tile
from swarmseg.core.sampling import Sample
from swarmseg.metrics.records import ClassRecord, PairRecord, TruthRecord
from swarmseg.model.classifiers import Classifier

if TYPE_CHECKING:
    from swarmseg.io.vectors import Shapes

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Case:
    """One image and its final map. The segmented image is `centres[labels - 1]`."""

    raster: Raster
    space: Raster  # what was clustered: the image after features and scaling
    labels: Labels
    centres: np.ndarray  # (n_classes, n_bands), in the image's own units
    classifier: Classifier
    start_centres: np.ndarray  # (k, the space's bands), before refinement
    low: np.ndarray  # (n_bands,): the extremes over valid pixels, in the image's own units
    high: np.ndarray
    names: list[str]
    colours: list[str]
    truth: Path | None = None
    image: str = ""  # its name, which picks the page of a reference that has several
    named_by: "Shapes | None" = None  # the field data that named the classes
    pairing: dict[str, int] | None = None  # each label's class, if one model made several maps
    sample: Sample | None = None  # of the image; without it, outliers widen the data range

    def class_values(self, band: int) -> np.ndarray:
        """One band of the segmented image for each label, with 0 for the label of no class."""
        return np.concatenate([[0.0], self.centres[:, band]])


@dataclass(frozen=True)
class Agreement:
    """What comparing a map with its reference gave."""

    scores: Scores = field(default_factory=dict)
    record: TruthRecord | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    reference: Labels | None = None  # 1 + the index into the record's labels; None for points


@dataclass(frozen=True)
class Evaluation:
    """The first six fields are those of a `MapRecord`."""

    valid_pixels: int
    scores: dict[str, float | str | None]
    estimated: list[str]
    classes: list[ClassRecord]
    truth: TruthRecord | None
    notes: list[str]
    truth_error: str | None  # why the reference could not be used
    closest: list[PairRecord]
    thumbnail: Tile  # the bands that are shown as red, green and blue, in the image's own units
    thumbnail_info: RasterInfo  # describes its bands
    label_thumbnail: np.ndarray
    reference_thumbnail: np.ndarray | None
