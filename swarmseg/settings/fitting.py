"""Settings that decide how the centres are found."""

import inspect
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, PositiveInt

from swarmseg.optimisers import external
from swarmseg.settings.fields import Group, one_of


def _objective(given: Any) -> str:
    name = given if isinstance(given, str) else external.Given.of(given)
    if not external.is_external(name):
        return one_of(["kmeans", "otsu", "kapur", "tsallis"])(name)
    function = external.load(name := external.resolved(name))
    try:
        inspect.signature(function).bind(1, 2, 3)
    except (TypeError, ValueError):
        forms = "(centres, pixels, shares) or (thresholds, levels, shares)"
        raise ValueError(f"it must be a function of {forms}") from None
    return name


class Fitting(Group):
    objective: Annotated[str, PlainValidator(_objective)] = "kmeans"
    """What the search minimises. `otsu`, `kapur` and `tsallis` find thresholds on one band. Give
    your own as `file.py:function`."""

    tsallis_q: Annotated[float, Field(gt=0, le=10)] = 0.8
    """The entropic index of `objective=tsallis`. At 1 it is Kapur's entropy."""

    refinement: Literal["kmeans", "fcm", "mixture", "none"] | None = None
    """How the classes are fitted after the search: `kmeans`, `fcm`, `mixture` or `none`. The
    default follows the preset, or else the method and the objective."""

    budget: PositiveInt | None = None
    """The same number of objective evaluations for every method. Default: each method's own."""

    fitness: Literal["summary", "exact"] = "summary"
    """`exact` scores every candidate on every pixel, tile by tile."""

    fuzziness: Annotated[float, Field(gt=1, allow_inf_nan=False)] = 2.0
    """The exponent m of fuzzy C-means, above 1."""

    init: Literal["data", "box"] = "data"
    """Where a swarm starts: on pixel values, or anywhere in their bounding box."""

    # Gathered from keys such as `population` and `pso_social`; not a key of its own.
    parameters: dict[str, Any] = Field(default_factory=dict)
