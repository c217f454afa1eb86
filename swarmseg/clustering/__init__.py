"""From a sample of pixels to class centres: `search` its summary, then `refine` on all of it."""

from swarmseg.clustering.points import Points
from swarmseg.clustering.records import Fit, Search
from swarmseg.clustering.refining import refine
from swarmseg.clustering.searching import search

__all__ = ["Fit", "Points", "Search", "refine", "search"]
