"""Named bundles of settings. A setting that the user gives wins over the preset's."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {"none": {}}
