"""The clustering methods by name, and their parameters as settings."""

from collections.abc import Iterable, Mapping
from dataclasses import Field, fields, replace
from typing import Any

from swarmseg.core.errors import SettingsError, suggestion
from swarmseg.core.run import short_name
from swarmseg.optimisers import external
from swarmseg.optimisers.base import Optimiser, checked, declared_values
from swarmseg.optimisers.exact import Exact
from swarmseg.optimisers.external import as_optimiser
from swarmseg.optimisers.kmeans import FuzzyCMeans, KMeans, KMeansPlusPlus
from swarmseg.optimisers.memetic import Memetic
from swarmseg.optimisers.niches import PeakFinder
from swarmseg.optimisers.registry import OPTIMISERS, PEAK_FINDERS

FUZZY = "-fcm"
_SWARMS: dict[str, type[Optimiser]] = {"memetic": Memetic, **OPTIMISERS}
_BASELINES = {"kmeans": KMeans, "kmeanspp": KMeansPlusPlus, "exact": Exact, "fcm": FuzzyCMeans}
_CLASSES: dict[str, Any] = {**_SWARMS, **_BASELINES, **PEAK_FINDERS}

METHOD_NAMES = (*_CLASSES, *(name + FUZZY for name in _SWARMS))
# Of the fuzzy forms, `all` runs the two that the papers propose.
ALL = (*_CLASSES, "afsa-fcm", "itlbo-afsa-fcm")


def checked_name(method: Any) -> str:
    """The name of a built-in method, `all`, or a user's optimiser as text, a class or an object."""
    name = method if isinstance(method, str) else external.Given.of(method)
    if external.is_external(name):
        name = external.resolved(name)
        _prototype(name)
        return name
    if name.lower() not in (*METHOD_NAMES, "all"):
        hint = suggestion(name, METHOD_NAMES)
        raise SettingsError(
            f"it must be one of {', '.join(METHOD_NAMES)}, all, or `file.py:Class`.{hint}"
        )
    return name.lower()


def finds_k(name: str) -> bool:
    """Whether the method chooses the number of clusters itself, and so ignores `clusters`."""
    if external.is_external(name):
        return isinstance(_prototype(name), PeakFinder)
    return name in PEAK_FINDERS


def is_fuzzy(name: str) -> bool:
    return name == "fcm" or name.endswith(FUZZY)


def takes_any_objective(name: str) -> bool:
    return not is_fuzzy(name) and not isinstance(_prototype(name), KMeans | PeakFinder)


def parameter_names(chosen: Iterable[Any] = ()) -> set[str]:
    """Every key that sets a parameter: `population` for all methods, `pso_population` for one."""
    own = (each for each in chosen if not isinstance(each, str) or external.is_external(each))
    return {key for name in (*_CLASSES, *map(checked_name, own)) for key in _keys(name)}


def check_parameters(method_names: Iterable[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given parameters, read from text where need be, once every method has accepted them."""
    names = list(method_names)
    shown = [short_name(name) for name in names]
    if len({*map(str.lower, shown)}) < len(shown):
        raise SettingsError(f"Two of the methods {', '.join(shown)} have one name. Rename a file.")
    known = {key: field for name in names for key, field in _keys(name).items()}
    for key in sorted(given.keys() - known.keys()):
        owners = ", ".join(name for name in _CLASSES if key in _keys(name))
        if not owners:
            raise SettingsError(f"There is no parameter `{key}`.{suggestion(key, known)}")
        raise SettingsError(
            f"`{key}` is a parameter of {owners}, but `method` is {', '.join(shown)}. "
            "Leave it out, or choose another method."
        )
    parameters: dict[str, Any] = {}
    for name in names:
        optimiser, where = _prototype(name), f" for the method {short_name(name)}"
        if external.is_external(name):
            checked(type(optimiser), _keys(name), declared_values(optimiser), where)
        parameters |= checked(type(optimiser), _keys(name), given, where)
    return parameters


def parameters_of(name: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the parameters that apply to one method, by their plain names."""
    return {field.name: parameters[key] for key, field in _keys(name).items() if key in parameters}


def fingerprint(name: str, parameters: Mapping[str, Any], objective: str) -> dict[str, Any]:
    """What a method's runs rest on besides the settings: its parameters, and any user's code."""
    own = filter(external.is_external, (name.removesuffix(FUZZY), objective))
    return parameters_of(name, parameters) | {each: external.code_digest(each) for each in own}


def build(name: str, parameters: Mapping[str, Any]) -> Any:
    """The method's optimiser or peak finder."""
    optimiser = _prototype(name)
    is_as_given = isinstance(name, external.Given) and not isinstance(name.value, type)
    defaults: Any = optimiser.fuzzy_defaults if is_fuzzy(name) and not is_as_given else {}
    return replace(optimiser, **defaults | parameters_of(name, parameters))


def _prototype(name: str) -> Optimiser:
    """The method with its default parameters."""
    if external.is_external(name):
        return as_optimiser(external.load(name, FUZZY), short_name(name))
    if name not in METHOD_NAMES:
        raise SettingsError(f"`method` cannot be {name!r}. Choose from {', '.join(METHOD_NAMES)}.")
    return _CLASSES[name.removesuffix(FUZZY)]()


def _keys(name: str) -> dict[str, Field]:
    """A method's fields by the keys that set them. Its own keys come last, and so win.

    Those of a user's optimiser start with the name of its file or of its class.
    """
    owners = short_name(name).removesuffix(FUZZY).lower().replace("-", "_").split(".")
    settable = [field for field in fields(_prototype(name)) if field.init]
    prefixes = ["", *(owner + "_" for owner in owners)]
    return {prefix + field.name: field for prefix in prefixes for field in settable}
