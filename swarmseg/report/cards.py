"""What the page shows of each image. Detail shrinks as the number of maps grows."""

import io
import math
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from markupsafe import Markup

from swarmseg.core.run import TAUGHT
from swarmseg.metrics.records import ClassRecord, MapRecord
from swarmseg.metrics.sheets import Sheet
from swarmseg.report.charts import spectra_chart
from swarmseg.report.classes import (
    Sizes,
    closest_pairs,
    explained_variance,
    held_classes,
    largest_classes,
)
from swarmseg.report.grouping import group_by, method_title, score_of
from swarmseg.report.reference import Reference

SMALLEST_SIDE = 48

# What the whole page may hold. The tables and the files beside it always hold everything.
MOST_CARDS = 1000
MOST_PANELS = 1200
MOST_RUNS_OF_AN_IMAGE = 100
PICTURE_BYTES = 10_000_000
LEGEND_ROWS = 14_000
SPECTRUM_POINTS = 100_000
TABLE_CELLS = 150_000

MOST_SPECTRA = 32  # more lines than these hide each other
DOMINANT_SHARE = 0.95


class Embedded(NamedTuple):
    uri: str
    scale: float  # its width over that of the file


def embed(path: Path, allowance: int) -> Embedded:
    """A JPEG picture or a PNG map, scaled down if its file is larger than the allowance."""
    kind = "png" if path.suffix == ".png" else "jpeg"
    content, scale = path.read_bytes(), 1.0
    if len(content) > allowance:
        content, scale = _shrink(content, kind, allowance)
    return Embedded(f"data:image/{kind};base64,{b64encode(content).decode()}", scale)


def _shrink(original: bytes, kind: str, allowance: int) -> tuple[bytes, float]:
    from PIL import Image

    # Averaging a map's pixels would show colours that belong to no class.
    resampling = Image.Resampling.NEAREST if kind == "png" else Image.Resampling.BILINEAR
    content, scale = original, 1.0
    while len(content) > allowance:
        scale *= 0.85 * math.sqrt(allowance / len(content))
        with Image.open(io.BytesIO(original)) as image:
            longest = max(image.size)
            side = max(SMALLEST_SIDE, round(scale * longest))
            image.thumbnail((side, side), resampling, reducing_gap=1 if kind == "jpeg" else None)
            image.save(buffer := io.BytesIO(), kind)
        content = buffer.getvalue()
        if side == SMALLEST_SIDE:
            break
    return content, min(1, side / longest)


@dataclass(frozen=True)
class Allowance:
    """One panel's part of the page."""

    picture_bytes: int
    rows: int
    points: int
    cells: int

    @classmethod
    def among(cls, n_cards: int, panels: Sequence[MapRecord]) -> "Allowance":
        n_panels = max(1, len(panels))
        n_pictures = n_cards + n_panels + 2 * sum("reference" in record for record in panels)
        n_pictures += sum("after" in record for record in panels)
        return cls(
            PICTURE_BYTES // n_pictures,
            LEGEND_ROWS // n_panels,
            SPECTRUM_POINTS // n_panels,
            TABLE_CELLS // n_panels,
        )


class Panel:
    """One run on one image."""

    def __init__(self, results: Path, record: MapRecord, allowance: Allowance) -> None:
        self._results, self.record, self._allowance = results, record, allowance
        self.held = held_classes(record)
        self.sizes, self.pairs = Sizes.of(self.held), closest_pairs(record)
        self.explained = explained_variance(self.held)
        self.classes: list[ClassRecord] = largest_classes(self.held, allowance.rows)
        self.n_spectra = min(len(self.classes), MOST_SPECTRA)
        self.square_metres = sum(each["area_m2"] or 0 for each in self.held)
        # Merging regions is meant to leave fewer classes than were fitted, and often a large one.
        self.merges_regions = bool(record.get("settings", {}).get("merge"))

    @cached_property
    def pictures(self) -> dict[str, Embedded]:
        fields: Any = self.record
        kinds = filter(fields.get, ("preview", "after", "reference", "differences"))
        size = self._allowance.picture_bytes
        return {kind: embed(self._results / fields[kind], size) for kind in kinds}

    @property
    def spectra(self) -> Markup:
        drawn = largest_classes(self.classes, MOST_SPECTRA)
        names, dates = self.record["band_names"], self.record.get("dates", [])
        return spectra_chart(drawn, names, dates, self._allowance.points // len(drawn))

    @property
    def reference(self) -> Reference | None:
        truth = self.record["truth"]
        return Reference(truth, self.record["classes"]) if truth else None

    @property
    def title(self) -> str:
        record = self.record
        parts = [method_title(record), f"k = {record['clusters_asked']}", f"seed {record['seed']}"]
        parts = parts[: 1 if record["method"] == TAUGHT else None]
        return ", ".join(filter(None, [*parts, record.get("variant")]))

    @property
    def findings(self) -> dict[str, Any]:
        """The search's own. A method may run several swarms, and its cost is the objective."""
        found = self.record["details"].items()
        return {key + " in all" * (key == "iterations"): x for key, x in found if key != "cost"}

    @property
    def files(self) -> dict[str, str]:
        """The map, its legend and all that lies beside the map, by name."""
        labels = PurePosixPath(self.record["labels"])
        beside = sorted(path.name for path in (self._results / labels.parent).glob("[!.]*"))
        names = [name for name in beside if not name.endswith((".xml", "preview.png"))]
        files = {name: str(labels.with_name(name)) for name in [labels.name, "classes.csv", *names]}
        return files | ({"legend.csv": self.record["legend"]} if "legend" in self.record else {})

    @property
    def remarks(self) -> list[str]:
        """Signs that a map deserves a second look."""
        record, remarks = self.record, []
        asked = record["clusters_asked"]
        n_found = len(self.held) + record.get("n_merged", 0)
        is_change = "after" in record  # which is rare by nature
        if isinstance(asked, int) and n_found < asked and not (self.merges_regions or is_change):
            remarks.append(f"{len(self.held)} of {asked} classes")
        largest = max(each["share"] for each in self.held)
        may_dominate = is_change or (self.merges_regions and len(self.held) > 1)
        if largest > DOMINANT_SHARE and not may_dominate:
            remarks.append("one class dominates")
        if record["valid_pixels"] < record["height"] * record["width"] / 2:
            remarks.append("mostly nodata")
        return remarks


class Card:
    """One image. Those beyond `MOST_CARDS` are only listed, and have no picture."""

    def __init__(self, panels: list[Panel], n_runs: int, picture: Embedded | None) -> None:
        self.panels, self.n_runs, self.picture = panels, n_runs, picture
        self.record = record = panels[0].record  # the run that stands for the image
        self.depth = record.get("n_slices") or 1
        self.height, self.width = record["height"] // self.depth, record["width"]
        self.aspect = record.get("pixel_aspect", 1)

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet.of(self.height, self.width, self.depth)

    @property
    def shown_width(self) -> int:
        """The width in pixels of one slice in the card's coarsest picture."""
        pictures = [self.picture, *(panel.pictures["preview"] for panel in self.panels)]
        kept = min(picture.scale for picture in pictures if picture)
        return max(1, round(self.sheet.width * kept))

    @property
    def geometry(self) -> dict[str, Any]:
        """The sizes that the page's script needs."""
        return {
            "width": self.width,
            "height": self.height,
            "aspect": self.aspect,
            "grain": self.width / self.shown_width,
            "depth": self.depth,
            "columns": self.sheet.n_columns,
            "slices": self.sheet.slices,
        }


def make_cards(results: Path, records: Sequence[MapRecord]) -> tuple[list[Card], Allowance]:
    images = list(group_by(records, lambda record: record["image"]).values())
    n_cards = max(1, min(len(images), MOST_CARDS))
    room = min(MOST_PANELS // n_cards, MOST_RUNS_OF_AN_IMAGE)
    chosen = [choose_runs(runs, room) for runs in images]
    allowance = Allowance.among(n_cards, [run for runs in chosen[:n_cards] for run in runs])
    cards = []
    for index, (runs, shown) in enumerate(zip(images, chosen, strict=True)):
        path = results / shown[0]["picture"]
        picture = embed(path, allowance.picture_bytes) if index < n_cards else None
        cards.append(Card([Panel(results, run, allowance) for run in shown], len(runs), picture))
    return cards, allowance


def choose_runs(runs: Sequence[MapRecord], room: int) -> list[MapRecord]:
    """All runs if they fit; else each method's best seed at each k, for as many as fit."""
    if len(runs) <= room:
        return list(runs)
    repeats = group_by(runs, lambda run: (run["method"], run["clusters_asked"], run.get("variant")))
    return [min(seeds, key=_objective) for seeds in repeats.values()][:room]


def _objective(record: MapRecord) -> float:
    objective = score_of(record, "objective")
    return math.inf if objective is None else objective
