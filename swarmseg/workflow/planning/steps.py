"""What each step depends on: the settings, and the source of this package."""

from collections.abc import Mapping
from typing import Any

from swarmseg.core.run import variant_label
from swarmseg.model.features.network import Network
from swarmseg.settings.extent import Extent, Presenting
from swarmseg.settings.features import Features
from swarmseg.settings.fields import Group
from swarmseg.settings.fitting import Fitting
from swarmseg.settings.naming import Naming
from swarmseg.settings.reading import Reading
from swarmseg.settings.scoring import Scoring
from swarmseg.settings.spatial import Spatial
from swarmseg.workflow.results.plan import Step
from swarmseg.workflow.results.receipts import digest, source_digest

# In order. Each step also depends on all that the earlier ones do.
_CHAIN: dict[str, type[Group]] = {
    "crop": Extent,
    "decode": Reading,
    "describe": Features,
    "search": Fitting,
    "name": Naming,
    "label": Spatial,
    "present": Presenting,
    "score": Scoring,
}
_SHARES_THE_KEY_OF = {
    "embed": "decode",
    "fit": "name",
    "publish": "label",
    "polygons": "label",
    "memberships": "label",
    "zarr": "label",
    "composite": "label",
    "pair": "score",
}


def plan_steps(
    settings: dict[str, Any], saved_model: str | None = None, variant: Mapping[str, Any] = {}
) -> dict[str, Step]:
    """`saved_model` stands for the file that `model` names. `variant` has the values that vary."""
    steps, key = {}, source_digest()
    seen: dict[str, Any] = {"tile": settings["tile"]}
    for name, group in _CHAIN.items():
        own = {field: settings[field] for field in group.model_fields}
        if name == "decode" and own["embedding"] != "none":
            key = digest(key, Network.find(own["embedding"]).weights)
        if name == "search":
            own |= {"applies_a_model": bool(saved_model), "adapt": settings["adapt"]}
            key = digest(key, saved_model)
        seen = seen | own
        own.pop("parameters", None)  # a run's key has those of its method alone
        key = digest(key, own)
        parameters = variant.keys() - settings.keys() if "parameters" in seen else ()
        varied = variant.keys() & {*seen, *parameters, "preset"}
        steps[name] = Step(seen, key, variant_label({each: variant[each] for each in varied}))
    # Chunks are rewritten for a new tile size, but no result changes with it.
    for name in ("decode", "describe"):
        steps[name] = steps[name]._replace(key=digest(steps[name].key, settings["tile"]))
    steps |= {name: steps[other] for name, other in _SHARES_THE_KEY_OF.items()}
    return steps | {"report": Step({}, key)}
