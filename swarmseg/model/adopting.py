"""The settings of a run, which a saved model has a say in."""

from collections.abc import Mapping
from typing import Any

from swarmseg.settings import Settings, check_settings
from swarmseg.settings.features import Features
from swarmseg.settings.fitting import Fitting
from swarmseg.settings.noise import Noise
from swarmseg.settings.reading import Reading
from swarmseg.settings.spatial import Spatial

_NOT_FOR_LABELS = ("clusters", "method", "seeds", "merge")


def resolve_settings(given: Mapping[str, Any]) -> Settings:
    """A saved model sets k, the features and the scaling.

    How it read its image and its spatial steps are defaults, so that it gives that map again.
    """
    settings = check_settings(given)
    if not settings.applies_a_model:
        return settings
    from swarmseg.model.model import Model

    model = Model.load(settings.model)
    features = Features.model_fields.keys() - Noise.model_fields  # noise is no part of a model
    fixed = {key: model.settings.get(key) for key in features}
    fixed |= {
        "clusters": len(model.classifier.numbers),
        "method": None,
        "seed": model.seed,
        "seeds": 1,
    }
    inherited = [*Reading.model_fields, *Spatial.model_fields]
    defaults = {key: model.settings.get(key) for key in inherited}
    if settings.points:  # they train a new model, which only reads its image as this one did
        return check_settings(defaults | {**given, "model": None, "adapt": None})
    if not model.scaling.embedding:
        fixed["embedding"] = None
    if settings.bands:
        defaults["roles"] = None
    elif not settings.roles:
        fixed |= model.bands.by_role(fixed["indices"] or [])
    if settings.preset == "photo":  # of all presets, only its cleaning suits any model
        defaults |= dict.fromkeys(Spatial.model_fields)
    else:
        fixed["preset"] = "none"
    kept = {key: value for key, value in given.items() if key not in settings.parameters}
    return check_settings(defaults | kept | fixed)


def recorded_settings(settings: Settings) -> dict[str, Any]:
    """The settings that shape a map, as `model.json` keeps them."""
    keys = {*Reading.model_fields, *Features.model_fields, *Spatial.model_fields}
    if not settings.applies_a_model:  # which says itself how it was fitted
        keys |= {"preset", *Fitting.model_fields}
    return settings.model_dump(mode="json", include=keys)


def overruled(given: Mapping[str, Any], settings: Settings) -> list[str]:
    """The given keys that a saved model, or one that labels train, has replaced."""
    if settings.points:
        return sorted(key for key in _NOT_FOR_LABELS if given.get(key))
    if not settings.applies_a_model:
        return []
    asked = check_settings(given)
    keys = given.keys() & Settings.model_fields.keys() - {"preset"}
    return sorted(key for key in keys if getattr(asked, key) != getattr(settings, key))
