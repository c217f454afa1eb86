"""Which runs belong together."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from swarmseg.metrics.records import MapRecord

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Groups in the order in which they first appear."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def is_study(records: Iterable[MapRecord]) -> bool:
    return len({record["run"] for record in records}) > 1


def objective_name(record: MapRecord) -> str:
    """J_m is below J for the same centres, so the two are never compared; nor is any other."""
    if "cost" in record["details"]:
        return record["details"]["objective"]
    return "J_m" if record["fuzzy"] else "J"


def is_entropy(record: MapRecord, score: str) -> bool:
    """Whether the score is an entropy, which the search minimises as its negative."""
    return score.startswith("objective") and objective_name(record) in ("kapur", "tsallis")


def printed_score(record: MapRecord, score: str) -> float | None:
    """The score as papers print it, where an entropy is positive."""
    value = score_of(record, score)
    return -value if value and is_entropy(record, score) else value


def variant_parts(record: Mapping[str, Any]) -> list[str]:
    """Each `key=value` of the record's variant."""
    return list(filter(None, record.get("variant", "").split(",")))


def method_title(record: Mapping[str, Any]) -> str:
    return record.get("method_title", record["method"])


def plain_part(record: Mapping[str, Any], part: str) -> str:
    """Beside the method's name, `pso_social=2` needs no prefix."""
    owners = record["method"].lower().replace("-", "_").split(".")
    return next((part[len(each) + 1 :] for each in owners if part.startswith(f"{each}_")), part)


def rival_name(record: Mapping[str, Any], within: str = "") -> str:
    """The method with its variant, less the part `within` that all of its rivals share."""
    own = [
        plain_part(record, part) for part in variant_parts(record) if part not in within.split(",")
    ]
    return f"{method_title(record)} ({','.join(own)})" if own else method_title(record)


def score_of(record: MapRecord, score: str) -> float | None:
    value = record["scores"].get(score)
    return None if value is None else float(value)


def median_run(seeds: Iterable[Any]) -> Any:
    """Of one method's runs on one image, the middle one by its objective."""
    ordered = sorted(seeds, key=lambda run: run["scores"]["objective"] or 0)
    return ordered[(len(ordered) - 1) // 2]


def percent_above(value: float, best: float) -> float:
    """Raw objectives differ by orders of magnitude between images; this does not."""
    if value == best:
        return 0.0
    return 100 * (value - best) / abs(best) if best else math.inf
