"""Named bundles of settings. A setting that the user gives wins over the preset's."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "none": {},
    "landcover": {"components": 8, "whitening": 0.75, "merge": 9},
    "photo": {"clusters": 24, "colour_space": "auto", "merge": 220},
}
