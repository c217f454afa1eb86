"""`swarmseg settings`: every key with its default and meaning, as docs/settings.md shows them."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic.fields import FieldInfo

from swarmseg.settings.fields import Group
from swarmseg.settings.model import GROUPS


def describe_settings() -> str:
    return "\n".join(_lines()).strip()


def _lines() -> Iterator[str]:
    for group in GROUPS:
        yield from (f"### {group.__name__}", "", "| key | default | meaning |", "|---|---|---|")
        for key, meaning in _meanings(group):
            yield f"| `{key}` | {_default(group.model_fields[key])} | {' '.join(meaning.split())} |"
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
