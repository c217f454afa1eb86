"""Classes as a mixture of Student's t, whose heavy tails let clouds and roofs move no class far."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from swarmseg.core.raster import RasterInfo, Tile, label_dtype
from swarmseg.kernels import student
from swarmseg.model.classifiers.nearest import NearestCentre

_GAPS = (1, 3)  # between the taps of each pass over the votes


@dataclass(frozen=True)
class Mixture(NearestCentre):
    """Its objective stays that of K-means, so that it compares with the search's."""

    kind = "mixture"

    scatters: np.ndarray  # (k, n_features, n_features): each class's scale matrix
    shares: np.ndarray  # (k,)
    degrees: int  # of freedom; with the number of features it makes an even sum
    reach: np.ndarray | None = None  # (n_features,): neighbours this near share their votes
    decisive: np.ndarray | None = None  # (k,): with so large a vote, a pixel is never outvoted

    @property
    def halo(self) -> int:
        return 0 if self.reach is None else sum(_GAPS)

    def costs(self, values: np.ndarray) -> np.ndarray:
        """Minus the logarithm of each class's share times its density."""
        half, power = self.degrees / 2, self._power
        constant = math.lgamma(power) - math.lgamma(half) - (power - half) * math.log(math.pi)
        logs = [
            np.log1p(np.square(np.einsum("af,fn->an", root, values - centre[:, None])).sum(axis=0))
            for root, centre in zip(self._roots, self.centres, strict=True)
        ]
        return power * np.array(logs) - self._peaks[:, None] - constant

    def label(self, tile: Tile, info: RasterInfo) -> np.ndarray:
        return self._vote(tile, info, False)[0].astype(label_dtype(len(self.centres)))

    def label_values(self, values: np.ndarray) -> np.ndarray:
        return self._vote_alone(values, False)[0][0]

    def votes(self, values: np.ndarray) -> np.ndarray:
        """(k, n) chances that (n_features, n) values, each taken alone, are of each class."""
        return self._vote_alone(values, True)[1][:, 0]

    def memberships(self, tile: Tile, info: RasterInfo, fuzziness: float = 2.0) -> np.ndarray:
        return self._vote(tile, info, True)[1]

    def objective(self, tile: Tile, info: RasterInfo, labels: np.ndarray | None = None) -> float:
        return super().objective(tile, info)  # its labels are not the nearest centres

    def started_from(self, centres: np.ndarray) -> NearestCentre:
        return NearestCentre(centres)

    def reordered(self, order: np.ndarray) -> Self:
        decisive = None if self.decisive is None else self.decisive[order]
        centres, scatters, shares = self.centres[order], self.scatters[order], self.shares[order]
        return replace(self, centres=centres, scatters=scatters, shares=shares, decisive=decisive)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        mixture = super().from_json(stored)
        k, n_features = mixture.centres.shape
        if (
            (mixture.scatters.shape, mixture.shares.shape) != ((k, n_features, n_features), (k,))
            or (
                mixture.reach is not None
                and (mixture.reach.shape, np.asarray(mixture.decisive).shape)
                != ((n_features,), (k,))
            )
            or min(mixture.degrees, mixture.shares.min()) <= 0
            or (mixture.degrees + n_features) % 2
            or np.linalg.eigvalsh(mixture.scatters).min() <= 0
        ):
            raise ValueError("its mixture's parts do not fit its centres")
        return mixture

    def terms(self, origin: np.ndarray | float = 0.0) -> student.Terms:
        """For features that are measured from `origin`."""
        shifts = np.einsum("kaf,kf->ka", self._roots, origin - self.centres)
        roots = np.concatenate([shifts[..., None], self._roots], axis=2, dtype=np.float32)
        handicaps = np.exp((self._peaks.max() - self._peaks) / self._power)
        return student.Terms(np.ascontiguousarray(roots), handicaps.astype(np.float32), self._power)

    def _vote(
        self, tile: Tile, info: RasterInfo, with_votes: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        features, terms = tile.pixels, self.terms()
        if info.is_scaled or features.dtype != np.float32:
            # From one of the centres, so that values far from zero keep their digits.
            origin, terms = self.centres[0], self.terms(self.centres[0])
            features = np.empty(features.shape, np.float32)
            for band, stored in enumerate(tile.pixels):
                usable = np.where(tile.valid, stored, 0).astype(np.float64)
                features[band] = usable * info.gain[band] + (info.offset[band] - origin[band])
        return self._run(features, tile.valid, terms, with_votes)

    def _vote_alone(self, values: np.ndarray, with_votes: bool) -> tuple[np.ndarray, np.ndarray]:
        origin, valid = self.centres[0], np.ones((1, values.shape[1]), bool)
        features = (values - origin[:, None])[:, None]
        return replace(self, reach=None)._run(features, valid, self.terms(origin), with_votes)

    def _run(
        self, features: np.ndarray, valid: np.ndarray, terms: student.Terms, with_votes: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.reach is None or self.decisive is None:
            reach, decisive = np.ones(len(features)), np.ones(len(self.centres))
            return student.vote(features, valid, terms, reach, (), decisive, with_votes)
        return student.vote(features, valid, terms, self.reach, _GAPS, self.decisive, with_votes)

    @property
    def _power(self) -> int:
        return int(self.degrees + self.centres.shape[1]) // 2

    @cached_property
    def _roots(self) -> np.ndarray:
        """Lower triangular, and such that |root @ (x - centre)|^2 is distance^2 / degrees."""
        return np.tril(np.linalg.inv(np.linalg.cholesky(self.scatters * self.degrees)))

    @cached_property
    def _peaks(self) -> np.ndarray:
        """The logarithm of each class's share times its density at its centre, less a constant."""
        return np.log(np.diagonal(self._roots, axis1=1, axis2=2)).sum(axis=1) + np.log(self.shares)
