"""Which of an image's bands are those that a model was fitted to, and whether it has them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swarmseg.core.errors import InputError, listed
from swarmseg.core.raster import RasterInfo
from swarmseg.core.sampling import Sample
from swarmseg.io.readers.bands.band_names import find_role, natural_order

_OTHER_UNITS = 8  # times as large


def with_reading_of_format(number: int, settings: dict[str, Any]) -> dict[str, Any]:
    """Add the settings under which images are read as they were when such a model was fitted."""
    if number >= 3:
        return settings
    settings = settings | {"legacy_products": True}
    if number == 2:
        gaps = settings.get("gaps", "auto")
        return settings | {
            "fill": "extremes",
            "keep_codes": True,
            "gaps": "many" if gaps == "auto" else gaps,
        }
    # Format 1 was fitted to files as they are stored, with all their bands.
    as_stored = {"product": "none", "keep_fill": True, "gaps": "drop", "palette": "colours"}
    return as_stored | settings | {"bands": settings.get("bands") or ["all"]}


def find_band(
    band: str, names: Sequence[str], numbers: Sequence[int], roles: Sequence[str]
) -> int | None:
    """The position of a band that is given by its name, its number in the file or its role."""
    spellings: list[tuple[object, Sequence[object]]] = [
        (band.casefold(), [name.casefold() for name in names]),
        (band, [str(number) for number in numbers or range(1, len(names) + 1)]),
        (natural_order(band), [natural_order(name) for name in names]),
    ]
    found = (known.index(key) for key, known in spellings if key and known.count(key) == 1)
    return next(found, find_role(list(roles), band.casefold()))


class Bands(NamedTuple):
    """An image's bands, with each one's extremes in its own units."""

    names: list[str]
    dtype: str
    kind: str
    low: list[float]
    high: list[float]
    roles: Sequence[str] = ()
    numbers: Sequence[int] = ()  # in the file
    # Indices pair the bands by these. A model that was stored without them pairs by order.
    dates: Sequence[str] = ()

    @classmethod
    def of(cls, info: RasterInfo, sample: Sample) -> "Bands":
        ends = info.in_units(np.stack([sample.low, sample.high], axis=1))
        if (largest := float(np.abs(ends.astype(float)).max())) and not 1e-150 < largest < 1e150:
            raise InputError(
                f"Its values reach {largest:.3g} in size, which cannot be squared. If that value "
                "marks missing pixels, give it as `nodata`; if not, rescale the image."
            )
        dtype = "float64" if info.is_scaled else info.dtype
        low, high = ends.min(axis=1).tolist(), ends.max(axis=1).tolist()
        return cls(
            info.band_names, dtype, info.kind, low, high, info.roles, info.band_numbers, info.dates
        )

    def widened(self, other: "Bands") -> "Bands":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return self._replace(low=low.tolist(), high=high.tolist())

    def as_json(self) -> dict[str, Any]:
        return self._asdict()

    def by_role(self, indices: list[str]) -> dict[str, Any]:
        """The settings that find these bands, and those of the indices, on any sensor."""
        if (
            not self._have_roles()
            or len(set(self.roles)) < len(self.roles)
            or self.kind == "colour"
        ):
            return {}

        def role_of(band: str) -> str:
            position = find_band(band, self.names, self.numbers, self.roles)
            return band if position is None else self.roles[position]

        by_role = ["/".join(map(role_of, one.split("/"))) if "/" in one else one for one in indices]
        return {"roles": list(self.roles), "indices": by_role}

    def require(self, image: "Bands", colour_space: str) -> None:
        """Refuse an image whose bands do not match these."""
        ours, theirs = listed(self.names), listed(image.names)
        if len(image.names) != len(self.names):
            raise InputError(
                f"It has {len(image.names)} band(s), but the model was fitted to "
                f"{len(self.names)} ({ours}). Choose matching ones with `bands`."
            )
        if self._have_roles() and image._have_roles():
            if any(
                find_role([own], role) is None
                for own, role in zip(image.roles, self.roles, strict=True)
            ):
                raise InputError(
                    f"Its bands ({theirs}) see {listed([*image.roles])}, but the model was fitted "
                    f"to {listed([*self.roles])}. Choose matching ones with `roles`."
                )
        elif image._are_named() == self._are_named() and _folded(image) != _folded(self):
            raise InputError(
                f"Its bands are {theirs}, but the model was fitted to {ours}. "
                "Choose matching ones with `bands`."
            )
        if colour_space == "auto" and image.kind != self.kind:  # only pictures become CIELAB
            raise InputError(
                f"It is a {image.kind} image, but the model was fitted to a {self.kind} one with "
                "`colour_space=auto`, which treats them differently."
            )
        if self._has_other_units(image):
            raise InputError(
                f"Its values ({image._span()}) are not in the model's units ({self._span()})."
            )

    def _has_other_units(self, image: "Bands") -> bool:
        """A scene may well be darker than the model's, so size alone does not decide."""
        small, large = sorted(max(map(abs, [*bands.low, *bands.high])) for bands in (self, image))
        is_apart = np.less(image.high, self.low) | np.greater(image.low, self.high)
        is_suspect = image.dtype != self.dtype or ("float" in self.dtype and is_apart.all())
        return bool(is_suspect and large > _OTHER_UNITS * small)

    def _have_roles(self) -> bool:
        return len(self.roles) == len(self.names) and all(self.roles)

    def _are_named(self) -> bool:
        return not all(re.fullmatch(r"band_\d+", name) for name in self.names)

    def _span(self) -> str:
        return f"{self.dtype}, {min(self.low):g} to {max(self.high):g}"


def _folded(bands: Bands) -> list[str]:
    return [name.casefold() for name in bands.names]
