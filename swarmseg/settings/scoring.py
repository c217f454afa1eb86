"""Settings that decide how a map is judged."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from swarmseg.core.scores import ALWAYS, SCORES
from swarmseg.settings.fields import OneOrMore, one_of
from swarmseg.settings.showing import Showing


def _as_label(value: Any) -> int | str | None:
    """A whole number, or a colour as `#rrggbb`."""
    if value is None:
        return None
    text = re.sub(r"[\s'\"\[\]()]", "", str(value)).lower()
    if re.fullmatch(r"-?\d+(\.0*)?", text):
        return int(text.partition(".")[0])
    if re.fullmatch(r"#[0-9a-f]{6}", text):
        return text
    if re.fullmatch(r"\d+,\d+,\d+", text) and max(parts := list(map(int, text.split(",")))) < 256:
        return f"#{bytes(parts).hex()}"
    raise ValueError("it must be a whole number, or a colour such as `#ff8000` or `255,128,0`")


_Metric = Annotated[
    str, AfterValidator(one_of(("all", *(name for name in SCORES if name not in ALWAYS))))
]


class Scoring(Showing):
    metrics: Annotated[list[_Metric], OneOrMore] | None = None
    """The scores to work out: a list of columns of metrics.csv, or `all`. Default: `psnr`, `ssim`
    and `fsim`; `vpc` and `vpe` for fuzzy methods; `f`, `f_prime` and `q` for small images."""

    exact_scores: bool = False
    """Score every pixel and band of a huge image, where the default estimates from a sample."""

    data_range: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """The range of values that PSNR, SSIM, FSIM, F and Q assume, in the image's own units. The
    default is the number type's range for a picture, and otherwise the image's own."""

    truth: Path | None = None
    """Reference labels that grade the map. Give one file for all images: a sample, points, polygons
    or a raster. Or give a folder of files named after the images, with or without `_gt`."""

    truth_ignore: Annotated[int | str | None, BeforeValidator(_as_label)] = None
    """A label in `truth` that means unlabelled, besides its nodata. Give a number, or a colour as
    `255,128,0` or `#ff8000`."""
