"""Earlier commands: repeating the last from its folder alone, and finding the others' images."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from swarmseg.core.errors import RunError
from swarmseg.core.files import replacing
from swarmseg.core.layout import REPORT, Layout
from swarmseg.workflow.results.plan import Plan
from swarmseg.workflow.results.receipts import digest

_GIVEN, _PLANS = "given.yaml", "plans"


def remember(layout: Layout, given: Mapping[str, Any], plan: Plan) -> None:
    """Keep the last command's settings as they were given, and the last plan of each dataset."""
    with replacing(layout.cache / _GIVEN) as partial:
        partial.write_text(yaml.safe_dump(json.loads(json.dumps(given, default=str))))
    with replacing(layout.cache / _PLANS / digest(plan.settings["dataset"])) as partial:
        shutil.copyfile(layout.plan, partial)


def last_given(layout: Layout) -> dict[str, Any]:
    return yaml.safe_load((layout.cache / _GIVEN).read_bytes())


def earlier_plans(layout: Layout) -> Iterator[Plan]:
    """Yield the last plan of each dataset that was mapped into this folder, the oldest first."""
    for path in sorted((layout.cache / _PLANS).glob("[!.]*"), key=lambda x: x.stat().st_mtime_ns):
        with suppress(RunError):  # it is from another version
            yield Plan.load(layout, path)


def rerun_command(layout: Layout, changes: Mapping[str, Any] = {}) -> tuple[list[str], Path]:
    """Return the last command with these settings changed, and the folder to start it in."""
    options = [*_pairs(changes), "--configfile", layout.cache / _GIVEN, "--out", layout.root]
    options += ["--target", _target(layout, changes)]
    command = [sys.executable, "-P", "-m", "swarmseg", "run", *map(str, options)]
    return command, Path(Plan.load(layout).start_folder)


def typed_command(layout: Layout, changes: Mapping[str, Any]) -> str:
    """Return the same command as a user would type it, in the folder where the last was given."""
    given = last_given(layout) | dict(changes)
    start = f"{Plan.load(layout).start_folder}/"
    given.pop("results", None)
    dataset = [str(given.pop("dataset"))] if given.get("dataset") else []
    words = [
        *dataset,
        *_pairs({k: x for k, x in given.items() if x is not None}),
        "--out",
        str(layout.root),
    ]
    words += ["--target", "maps"] * (_target(layout, changes) == "maps")
    short = (re.sub(f"(^|[=,]){re.escape(start)}", r"\1", word) for word in words)
    return shlex.join(["swarmseg", "run", *short])


def _pairs(settings: Mapping[str, Any]) -> list[str]:
    def typed(value: Any) -> str:
        if isinstance(value, list):
            return ",".join(map(typed, value))
        return value if isinstance(value, str) else json.dumps(value)

    return [f"{key}={typed(value)}" for key, value in settings.items()]


def _target(layout: Layout, changes: Mapping[str, Any]) -> str:
    return "all" if "truth" in changes or (layout.root / REPORT).exists() else "maps"
