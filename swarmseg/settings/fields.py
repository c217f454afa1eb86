"""What the groups of settings share."""

from collections.abc import Callable, Collection
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from swarmseg.core.errors import suggestion


class Group(BaseModel):
    """The text below a field is its meaning, which `swarmseg settings` prints."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def as_list(value: Any) -> Any:
    if isinstance(value, str):
        items = (item.strip(" '\"") for item in value.strip("[]() ").split(","))
        return [item for item in items if item]
    return list(value) if hasattr(value, "__iter__") else [value]


# `3`, `3,5` and `[3, 5]` are all lists, whether they come as text or from Python.
OneOrMore = BeforeValidator(as_list)


def one_of(names: Collection[str]) -> Callable[[str], str]:
    def check(name: str) -> str:
        if name.lower() not in names:
            raise ValueError(f"it must be one of {', '.join(names)}.{suggestion(name, names)}")
        return name.lower()

    return check
