"""What a search and a refinement return. Centres and objectives are in the points' units."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Search:
    centres: np.ndarray  # (k, n_bands)
    evaluations: int
    trace: list[list[float]]  # pairs of evaluations so far and the best objective so far
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    thresholds: list[float] | None = None  # if those part the classes, whose means are `centres`

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"centres": self.centres.tolist()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Search":
        return replace(cls(**fields), centres=np.array(fields["centres"], np.float64))


@dataclass(frozen=True)
class Fit:
    centres: np.ndarray  # (at most k, n_bands) float64, distinct
    objective: float  # J, or J_m if fuzzy, as a mean over pixels
    rounds: int
    seconds: float
    fuzzy: bool
    thresholds: np.ndarray | None = None
