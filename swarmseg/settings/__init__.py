"""The settings: one flat pydantic model, made of a group of keys for each stage.

Workflow jobs receive values that were already checked, so code below the entry points imports
`Settings` for its annotations only, and does not pay for pydantic.
"""

from swarmseg.settings.model import Settings, check_settings

__all__ = ["Settings", "check_settings"]
