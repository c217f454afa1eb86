"""report.html: one page that needs nothing beside it, and reads well without its script."""

import math
import platform
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from swarmseg import __version__
from swarmseg.core.files import replacing
from swarmseg.core.scores import SCORES, TRUTH_SCORES
from swarmseg.core.units import area_unit
from swarmseg.metrics.records import MapRecord, Skipped
from swarmseg.report.cards import make_cards
from swarmseg.report.convergence import convergence_charts
from swarmseg.report.grouping import group_by, objective_name, score_of
from swarmseg.report.method import method_paragraphs, settings_as_used
from swarmseg.report.reference import AGREES, DIFFERS
from swarmseg.report.rendering import environment

if TYPE_CHECKING:
    from swarmseg.report.study.contests import Contest

PAGE_SIZE = 12  # images
LIBRARIES = ("numpy", "numba", "scipy", "dask", "zarr", "rasterio", "tifffile")

# Those that mean the same on every image, agreement with truth first.
HEADLINE_SCORES = ("accuracy", "pri", "psnr", "ssim", "fsim")


def write_page(
    path: Path,
    records: Sequence[MapRecord],
    skipped: Sequence[Skipped],
    settings: Mapping[str, Any],
    charts: Mapping["Contest", Any],
    printed: Mapping[int | str, Any],
) -> None:
    """The records' pictures are found from the page's folder. Only a study has the last two."""
    cards, allowance = make_cards(path.parent, records)
    templates = environment()
    templates.globals.update(
        SCORES=SCORES,
        PAGE_SIZE=PAGE_SIZE,
        AGREES=AGREES,
        DIFFERS=DIFFERS,
        area_unit=area_unit,
        objective_name=objective_name,
        shown_scores=partial(shown_scores, in_study=bool(charts)),
    )
    pieces = templates.get_template("page.html").generate(
        name=Path(settings.get("dataset") or "").name,
        records=records,
        cards=cards,
        allowance=allowance,
        headlines=headlines([card.record for card in cards], bool(charts)),
        convergence=[] if charts else convergence_charts(records),
        study=group_by(charts, lambda contest: contest.clusters),
        charts=charts,
        printed=printed,
        skipped=sorted(skipped, key=lambda each: not each["is_error"]),
        notes=images_by_note(records),
        settings=settings,
        used=settings_as_used(records, settings),
        method=method_paragraphs(records, settings),
        view_command=shlex.join(["swarmseg", "view", str(path.parent)]),
        versions=_versions(),
    )
    with (
        replacing(path) as unfinished,
        unfinished.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(pieces)


def _versions() -> dict[str, str]:
    own = {"swarmseg": __version__, "Python": platform.python_version()}
    return own | {library: version(library) for library in LIBRARIES}


class Headline(NamedTuple):
    score: str
    mean: float  # infinite only if every value is
    n_finite: int
    n_infinite: int
    is_estimated: bool


def shown_scores(record: MapRecord, in_study: bool) -> list[str]:
    """Likeness to the image says little of land cover, so a scene shows it only in a study."""
    names = TRUTH_SCORES if record.get("is_scene") and not in_study else SCORES
    found = (name for name in names if record["scores"].get(name) is not None)
    return sorted(set(found) - {"objective_before"}, key=[*TRUTH_SCORES, *SCORES].index)


def headlines(records: Sequence[MapRecord], in_study: bool) -> list[Headline]:
    found = []
    for score in HEADLINE_SCORES:
        scored = [record for record in records if score in shown_scores(record, in_study)]
        values = [value for record in scored if (value := score_of(record, score)) is not None]
        if values:
            finite = list(filter(math.isfinite, values))
            estimated = any(score in record["estimated"] for record in scored)
            mean = fmean(finite or values)
            found.append(Headline(score, mean, len(finite), len(values) - len(finite), estimated))
    return found


def images_by_note(records: Sequence[MapRecord]) -> list[tuple[str, list[str]]]:
    """Each note once, with the images that it concerns. The most widespread come first."""
    noted = dict.fromkeys((note, record["image"]) for record in records for note in record["notes"])
    groups = group_by(noted, lambda pair: pair[0])
    notes = [(note, [image for _, image in pairs]) for note, pairs in groups.items()]
    return sorted(notes, key=lambda pair: -len(pair[1]))
