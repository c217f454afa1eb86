"""Naming and choosing bands."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from swarmseg.core.errors import InputError, listed
from swarmseg.io.readers.bands.band_names import find_role, guess_rgb, natural_order, role_of_name
from swarmseg.io.readers.decoder import RGB, Band

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading

_RGB_NANOMETRES = (650, 555, 475)
_NAME_OF_CODES = re.compile(
    r"(?i)(.*[_ .-])?(land[_ ]?(cover|use)|lulc|class(es|ification)?|categor(y|ies)|codes?|type)"
)


def names_of(bands: Sequence[Band]) -> list[str]:
    """The file's own names, where they tell the bands apart."""
    counts = Counter(band.name for band in bands)
    return [
        band.name if band.name and counts[band.name] == 1 else f"band_{number}"
        for number, band in enumerate(bands, 1)
    ]


def asked_bands(bands: Sequence[Band], reading: "Reading") -> list[int]:
    """The indices of the bands that `roles` or else `bands` chooses, if any, in its order."""
    if reading.roles and any(band.role for band in bands):
        return _with_roles(bands, reading.roles)
    return [] if _asks_for_all(reading) else _select(bands, reading.bands or [])


def default_bands(
    bands: Sequence[Band], alphas: list[int], reading: "Reading | None" = None
) -> list[int]:
    stored = [i for i, band in enumerate(bands) if i not in alphas and not band.is_auxiliary]
    if reading and _asks_for_all(reading):
        return stored
    return [index for index in stored if not bands[index].left_out] or stored


def without_codes(bands: Sequence[Band]) -> list[Band]:
    """Leave out bands of categories, as the distance between two codes means nothing."""
    return [
        replace(band, left_out=band.left_out or "codes of categories")
        if band.has_codes or _NAME_OF_CODES.fullmatch(band.name)
        else band
        for band in bands
    ]


def roles_of(chosen: Sequence[Band], reading: "Reading") -> list[str]:
    if not reading.roles or any(band.role for band in chosen):
        return [band.role or (band.colour if band.colour in RGB else "") for band in chosen]
    if len(reading.roles) * len(dates := {band.date for band in chosen}) == len(chosen):
        return list(reading.roles) * len(dates)
    if len(reading.roles) != len(chosen):
        raise InputError(
            f"It has {len(chosen)} band(s) that do not say what they see, but the model or `roles` "
            f"asks for {len(reading.roles)} ({listed(reading.roles)}). Choose them with `bands`."
        )
    return list(reading.roles)


def _asks_for_all(reading: "Reading") -> bool:
    return [str(band).lower() for band in reading.bands or ()] == ["all"]


def _with_roles(bands: Sequence[Band], wanted: list[str]) -> list[int]:
    """Find the bands with these roles, on every date."""
    chosen = []
    for date in dict.fromkeys(band.date for band in bands if band.role):
        roles = [band.role if band.date == date else "" for band in bands]
        found = [find_role(roles, role) for role in wanted]
        pairs = zip(wanted, found, strict=True)
        if lacking := [r for r, i in pairs if i is None or (roles[i] != r and found.count(i) > 1)]:
            raise InputError(
                f"It has no {' or '.join(lacking)} band, which the model or `roles` asks for. Its "
                f"bands see {listed([role for role in roles if role])}. Fit the model to the "
                "bands that both have, with `roles`."
            )
        chosen += [index for index in found if index is not None]
    return chosen


def _select(bands: Sequence[Band], wanted: Sequence[int | str]) -> list[int]:
    """A name without a date stands for that band on every date."""
    dates = dict.fromkeys(band.date for band in bands if not band.is_auxiliary)
    if (
        len(dates) > 1
        and all(dates)
        and not any(isinstance(one, int) or one in names_of(bands) for one in wanted)
    ):
        chosen = [
            _find([_on_date(band, date) for band in bands], one) for date in dates for one in wanted
        ]
    else:
        chosen = [_find(bands, one) for one in wanted]
    if len(set(chosen)) < len(chosen):
        raise InputError("The setting `bands` asks for the same band twice.")
    return chosen


def _on_date(band: Band, date: str) -> Band:
    undated = replace(band, name=band.name.replace(date, "").strip("_. -"))
    return undated if band.date == date else Band()


def _find(bands: Sequence[Band], wanted: int | str) -> int:
    if isinstance(wanted, int):
        bands = [band for band in bands if not band.is_auxiliary]
        if wanted > len(bands):
            raise InputError(
                f"The setting `bands` asks for band {wanted}, but the last band is {len(bands)}. "
                "Bands count from 1; omit the setting to use them all."
            )
        return wanted - 1
    names = names_of(bands)
    spellings: list[tuple[object, Sequence[object]]] = [
        (wanted, names),
        (wanted.lower(), [name.lower() for name in names]),
        (natural_order(wanted), [natural_order(band.name) for band in bands]),
        (role_of_name(wanted) or wanted.lower(), [band.role for band in bands]),
        (wanted.lower(), [band.colour for band in bands]),
    ]
    for key, keys in spellings:
        if key and keys.count(key) == 1:
            return keys.index(key)
    raise InputError(f"The setting `bands` asks for `{wanted}`, but the bands are {listed(names)}.")


def find_rgb(bands: Sequence[Band], roles: list[str], file_name: str) -> list[int] | None:
    """Choose the bands to show as red, green and blue, by their roles, wavelengths or names."""
    if set(RGB) <= set(roles):
        return [roles.index(colour) for colour in RGB]
    known = {index: band.wavelength for index, band in enumerate(bands) if band.wavelength}
    if known:
        gaps = [min((abs(known[i] - ideal), i) for i in known) for ideal in _RGB_NANOMETRES]
        return [index for _, index in gaps] if max(gaps)[0] < 40 else None
    names = ["" if role else band.name for band, role in zip(bands, roles, strict=True)]
    return guess_rgb(names, file_name)
