"""`swarmseg settings`: every key with its default and meaning, as docs/settings.md shows them."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic.fields import FieldInfo

from swarmseg.settings.fields import Group
from swarmseg.settings.model import GROUPS, Settings

# The jobs come first, then reference, then research. The settings' own groups follow the steps.
SECTIONS = {
    "Map a scene": "dataset results clusters area area_field mosaic composite model adapt "
    "sieve polygons show_bands figure title",
    "Teach and check it": "points class_field truth truth_ignore",
    "Change": "change",
    "Aerial pictures": "embedding",
    "Scans": "bias_field",
    "Computing clusters": "scheduler workers tile zarr",
    "Reference: reading": "bands roles product reflectance resolution mask_clouds stack gaps "
    "nodata keep_fill keep_codes palette band_axis",
    "Reference: features": "preset indices smoothing denoise denoise_size colour_space compress "
    "scale components whitening refinement",
    "Reference: cleaning and memberships": "majority merge memberships",
    "Research: methods": "method seed seeds budget method_titles objective tsallis_q fuzziness "
    "fitness init neighbourhood neighbourhood_size neighbourhood_filter",
    "Research: noise and scores": "grey noise noise_level noise_seed metrics exact_scores "
    "data_range",
    "For earlier models": "legacy_products fill",
}


def describe_settings() -> str:
    return "\n".join(_lines()).strip()


def _lines() -> Iterator[str]:
    meanings = {key: " ".join(text.split()) for group in GROUPS for key, text in _meanings(group)}
    for title, keys in SECTIONS.items():
        yield from (f"### {title}", "", "| key | default | meaning |", "|---|---|---|")
        for key in keys.split():
            yield f"| `{key}` | {_default(Settings.model_fields[key])} | {meanings[key]} |"
        yield ""


def _meanings(group: type) -> Iterator[tuple[str, str]]:
    """pydantic can read these too, but does so on import, which every run would pay for."""
    for part in reversed(group.__mro__[: group.__mro__.index(Group)]):
        definition: Any = ast.parse(inspect.getsource(part)).body[0]
        for field, below in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                yield ast.unparse(field.target), ast.literal_eval(below.value)


def _default(field: FieldInfo) -> str:
    default = field.get_default(call_default_factory=True)
    values = default if isinstance(default, list | tuple) else [default]
    return "" if default is None or not values else f"`{','.join(map(str, values)).lower()}`"
