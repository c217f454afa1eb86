"""All groups of settings as one model, and the check that turns what users type into it."""

import os
from collections.abc import Mapping
from math import prod
from typing import Any

from pydantic import Field

from swarmseg.core.errors import SettingsError, suggestion
from swarmseg.core.limits import MAX_RUNS
from swarmseg.core.run import TAUGHT, Run
from swarmseg.core.scores import TRUTH_SCORES
from swarmseg.core.urls import admit_dataset, is_url
from swarmseg.core.validation import validate
from swarmseg.optimisers import methods
from swarmseg.settings.choosing import Choosing
from swarmseg.settings.extent import Extent, Presenting
from swarmseg.settings.features import Features
from swarmseg.settings.fields import as_list
from swarmseg.settings.fitting import Fitting
from swarmseg.settings.naming import Naming
from swarmseg.settings.outputs import Outputs
from swarmseg.settings.presets import PRESETS
from swarmseg.settings.reading import Reading
from swarmseg.settings.running import Running
from swarmseg.settings.scoring import Scoring
from swarmseg.settings.spatial import Spatial
from swarmseg.settings.variants import find_variants

GROUPS = (
    Choosing,
    Extent,
    Reading,
    Features,
    Fitting,
    Spatial,
    Naming,
    Outputs,
    Presenting,
    Scoring,
    Running,
)

# What other tools call the number of classes, which no spelling check would lead to `clusters`.
_NAMES_FOR_CLUSTERS = {"k", "classes", "n_classes"}


_PATHS = ("dataset", "results", "points", "truth", "model", "area", "embedding")
# A user who sets one of these asks for a method, not for a land-cover map.
_CHOOSE_A_METHOD = ("method", "scale", "fitness", "objective")
_CLASSES_OF_CHANGE = 5  # unchanged ground, and four kinds


class Settings(
    Running,
    Scoring,
    Presenting,
    Outputs,
    Naming,
    Spatial,
    Fitting,
    Features,
    Reading,
    Extent,
    Choosing,
):
    """Where `variants` lists several values, a setting holds the first."""

    given: dict[str, Any] = Field(default_factory=dict, exclude=True)
    variants: dict[str, list[Any]] = Field(default_factory=dict)

    @property
    def runs(self) -> list[Run]:
        """Labels leave no method, k or seed to choose."""
        return [Run(TAUGHT, "auto", self.seed)] if self.points else super().runs

    def resolved(self, is_scene: bool, variant: Mapping[str, Any] = {}) -> "Settings":
        """The settings of one variant on one kind of image, in which `preset` is not `auto`."""
        chosen = {key: None if value == "null" else value for key, value in variant.items()}
        given = self.given | dict.fromkeys(self.variants) | chosen
        if str(given.get("preset") or "auto").lower() == "auto":
            is_plain = not is_scene or any(given.get(key) is not None for key in _CHOOSE_A_METHOD)
            usual = "none" if is_plain and not self.points else "landcover"
            given["preset"] = "change" if self.change else usual
        # These may have been made absolute since they were given.
        kept = {key: getattr(self, key) for key in type(self).model_fields if key in _PATHS}
        return check_settings(given).model_copy(update=kept)


KEYS = Settings.model_fields.keys() - {"given", "parameters", "variants"}
WORKFLOW_ONLY = {"dataset", "results", "seeds", "scheduler", "workers", *Outputs.model_fields}
WORKFLOW_ONLY |= {"method_titles"}


def check_settings(given: Mapping[str, Any]) -> Settings:
    """Settings from text or Python values, or a `SettingsError` that names each fault."""
    parameter_names = methods.parameter_names(as_list(given.get("method") or [])) - KEYS
    keys = KEYS | parameter_names
    if unknown := [key for key in given if key not in keys]:
        raise SettingsError("\n".join(_unknown(key, keys) for key in unknown))
    variants = find_variants(given, parameter_names)
    firsts = {key: None if items[0] == "null" else items[0] for key, items in variants.items()}
    variants = {key: items for key, items in variants.items() if len(items) > 1}
    given = {**given, **firsts}
    if is_url(given.get("dataset")):  # from here on, without its token
        given["dataset"] = admit_dataset(given["dataset"])
    values = {key: _as_meant(key, value) for key, value in given.items() if value is not None}
    parameters = {
        key: values.pop(key) for key in sorted(values.keys() - Settings.model_fields.keys())
    }
    values = PRESETS.get(str(values.get("preset")).lower(), {}) | values
    if "points" in values and str(values.get("preset")).lower() != "none":
        values = PRESETS["landcover"] | values | {"merge": 0}
    settings = validate(Settings, values)
    if settings.composite and not settings.mosaic:
        raise SettingsError("`composite` saves a mosaic. Add `mosaic=median` or `mosaic=true`.")
    if settings.change:
        settings = _for_change(settings, "clusters" in values)
    counts = [len(settings.method_names), len(settings.clusters), *map(len, variants.values())]
    if prod(counts) * settings.seeds > MAX_RUNS:
        raise SettingsError(
            f"`method`, `clusters`, `seeds` and the variants ask for over {MAX_RUNS:,} runs."
        )
    if (titles := settings.method_titles) and not len(set(titles)) == len(titles) == counts[0]:
        raise SettingsError(f"`method_titles` needs {counts[0]} different names, one per method.")
    if titles and settings.method != settings.method_names:
        raise SettingsError("With `method_titles`, `method` must name each method once.")
    if settings.adapt and not (settings.applies_a_model or settings.model == "shared"):
        raise SettingsError("`adapt` adjusts a saved model: give its path as `model`, or `shared`.")
    if settings.embedding != "none" and (
        settings.change
        or settings.adapt
        or {settings.noise, *variants.get("noise", ())} != {"none"}
    ):
        raise SettingsError("`embedding` goes with none of `change`, `adapt` and `noise`.")
    if not settings.truth and (scores := sorted(set(settings.metrics or ()) & set(TRUTH_SCORES))):
        raise SettingsError(f"The metric `{scores[0]}` needs reference labels: set `truth`.")
    parameters = methods.check_parameters(settings.method_names, parameters)
    return settings.model_copy(
        update={"parameters": parameters, "given": given, "variants": variants}
    )


def _for_change(settings: Settings, has_clusters: bool) -> Settings:
    if settings.mosaic or settings.adapt or settings.grey or settings.model == "shared":
        raise SettingsError(
            "`change=true` fits each pair of dates alone, so it goes with none of `mosaic`, "
            "`adapt`, `grey` and `model=shared`."
        )
    # A gap on one date must not be filled from the other.
    clusters = settings.clusters if has_clusters else [_CLASSES_OF_CHANGE]
    return settings.model_copy(update={"clusters": clusters, "gaps": "drop"})


def _as_meant(key: str, value: Any) -> Any:
    """A path as a Windows user types it has backslashes."""
    if key in _PATHS and isinstance(value, str):
        return value if os.access(value, os.F_OK) else value.replace("\\", "/")
    return value


def _unknown(key: str, keys: set[str]) -> str:
    nearest = "clusters" if key in _NAMES_FOR_CLUSTERS else str(key)
    return f"There is no setting `{key}`.{suggestion(nearest, keys)}"
