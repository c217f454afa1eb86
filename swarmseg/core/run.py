"""One fit of an image: a method, a number of clusters, a seed and a variant of the settings."""

import re
import zlib
from collections.abc import Mapping
from typing import Literal, NamedTuple

FITTED_MODELS = ("auto", "per-image", "shared")  # any other `model` is the path of a saved one
TAUGHT = "points"  # in place of a method's name, in the run that labels train
_LONGEST_SUFFIX = 120


class Run(NamedTuple):
    method: str
    clusters: int | Literal["auto"]
    seed: int
    variant: str = ""  # the settings that were given as lists, as in `denoise=median,population=10`

    @property
    def name(self) -> str:
        clusters = "auto" if self.clusters == "auto" else f"k{self.clusters}"
        parts = [short_name(self.method), clusters, f"seed{self.seed}"]
        parts = [*([TAUGHT] if self.method == TAUGHT else parts), self.variant]
        return "_".join(map(file_name, filter(None, parts)))


def short_name(name: str) -> str:
    """A user's `path/to/de.py:Class` or `package.module:Class` as `de.Class` or `package.Class`."""
    source, colon, attribute = name.rpartition(":")
    return source.rpartition("/")[2].partition(".")[0] + "." * len(colon) + attribute.split(".")[-1]


def variant_label(values: Mapping[str, object]) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(values.items()))


def file_name(label: str) -> str:
    """Text that is safe in a path and a cluster job's name, and differs where the labels do."""
    plain = label.replace("=", "-").replace(",", "_")
    safe = re.sub(r"[^\w.+-]+", "-", plain, flags=re.ASCII)[-_LONGEST_SUFFIX:].lstrip(".-")
    return plain if safe == plain else f"{safe}-{zlib.crc32(ascii(label).encode()):08x}"
