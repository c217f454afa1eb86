"""Settings that decide what is clustered."""

from typing import Literal

from swarmseg.settings.fields import Group


class Features(Group):
    scale: Literal["auto", "none", "zscore"] = "auto"
    """`auto` is `none` for grey and colour pictures, and `zscore` for other images."""
