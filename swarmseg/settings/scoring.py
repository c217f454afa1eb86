"""Settings that decide how a map is judged."""

from pathlib import Path

from swarmseg.settings.fields import Group


class Scoring(Group):
    truth: Path | None = None
    """A folder of reference labels, matched to images by stem, with or without `_gt`."""

    truth_ignore: int | None = None
    """The reference label that means unlabelled. Default: the reference's nodata."""
