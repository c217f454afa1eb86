"""What only an image's values can tell: untagged fill, a collar, empty bands and gaps."""

from copy import copy
from typing import TYPE_CHECKING

import numpy as np

from swarmseg.core.errors import EmptyImageError, listed
from swarmseg.core.tiles import Grid, Window
from swarmseg.io.readers.bands.choosing import default_bands, names_of
from swarmseg.io.readers.decoder import Decoder, decoding
from swarmseg.io.readers.pixels import probing
from swarmseg.io.readers.pixels.flat_margin import FEWEST_LEVELS, InsideMargin, corner_value
from swarmseg.io.readers.pixels.gaps import GapFiller
from swarmseg.io.readers.pixels.valid_pixels import ValidPixels, among, is_fill
from swarmseg.io.readers.pixels.windows import choose_grid

if TYPE_CHECKING:
    from swarmseg.settings.reading import Reading

_MANY_GAPS = 0.1
_MOST_CHANNELS = 4  # of a picture or a micrograph, in which black is data
_IMPOSSIBLE = [
    *(-999, -999.9, -9999, -9999.9, -99999, -999999, -32767, -32768, -(2**31)),
    *(sign * size for sign in (-1, 1) for size in (1e20, 1e30, 9.99e33, 1e34, 1e35, 1e36, 1e38)),
    9.969209968386869e36,  # NetCDF's
]
_HIGHEST: list[float] = [9999, 2**31 - 1, 2**32 - 1]
_SATURATED: list[float] = [32767, 65535]  # data, unless `fill=extremes`
_LEAST_SHARE_AT_HIGHEST = 0.01
_FEWEST_IN_A_PATCH = 32
_PROBE_SIDE, _PROBES_ACROSS = 128, 8
_CORNER_SIDE = 8


def screen(
    source: ValidPixels, reading: "Reading", may_drop: bool, notes: list[str]
) -> GapFiller | None:
    """Hide the fill in `source`, drop its empty bands, and return a filler for any gaps."""
    header, n_bands = source.header, len(source.bands)
    has_dates = len({header.bands[index].date for index in source.bands}) > 1
    is_one_product = header.product and not has_dates
    may_have_gaps = n_bands > 1 and reading.gaps != "drop" and not is_one_product
    is_scene = header.georeference.is_placed or n_bands >= _MOST_CHANNELS
    is_picture = n_bands == 1 or source.is_colour or not source.marks_gaps
    is_plain = is_picture and not is_scene and source.dtype.kind == "u"
    # A product's own files hold no surprises, and a look at them is costly.
    is_known = header.product and not header.takes_nodata and not probing.is_small(header, n_bands)
    seeks_fill = reading.nodata is None and not reading.keep_fill
    is_scan = header.volume and not source.is_colour
    seeks_margin = seeks_fill and reading.fill == "auto" and (is_scene or is_scan)
    if (is_plain or is_known) and reading.gaps != "fill":
        if seeks_margin and is_plain:
            _hide_margin(source, notes)
        return None
    values, present = probing.look(source.read_each, header, n_bands)
    if seeks_fill:
        _find_fill(source, values, present, is_scene, reading.fill == "extremes", notes)
    if seeks_margin and _hide_margin(source, notes):
        values, present = probing.look(source.read_each, header, n_bands)
    if may_drop:
        black_is_data = not header.georeference.is_placed and n_bands <= _MOST_CHANNELS
        stays = _drop_empty_bands(source, values, present, black_is_data, notes)
        values, present = (values, present) if stays.all() else (values[stays], present[stays])
    most_lost = _MANY_GAPS if reading.gaps == "many" else 0
    has_gaps = has_dates or _share_lacking(present) > most_lost
    if reading.gaps == "fill" or (may_have_gaps and has_gaps):
        return _fill_gaps(source, may_drop, notes)
    may_hide_gaps = may_have_gaps and (source.marks_gaps or source.dtype.kind != "u")
    if may_hide_gaps and reading.gaps == "auto" and not probing.is_small(header, n_bands):
        return GapFiller(values, present) if present.any() else None
    return None


def is_beyond_doubt(source: ValidPixels, part: Decoder) -> bool:
    """Whether a small part has no pixel that screening the whole image could affect."""
    if source.header.product or not probing.is_small(part.header, len(source.bands)):
        return False
    own = copy(source)
    own.read_from(part)
    values, present = probing.look(own.read_each, part.header, len(own.bands))
    values = values[:, present.any(axis=0)]
    if _share_lacking(present) or not (values.any(axis=0).all() and values.any(axis=1).all()):
        return False
    customary = among(_IMPOSSIBLE + _HIGHEST + _SATURATED, values.min(), values.max())
    if any(is_fill(values, value).any() for value in customary):
        return False
    with decoding():
        return source.marks_gaps or corner_value(source.decoder, source.bands) is None


def _hide_margin(source: ValidPixels, notes: list[str]) -> bool:
    """Hide a flat margin, unless the file marks its gaps itself or the corners are hidden."""
    if source.marks_gaps or source.hidden_colours:
        return False
    bands = default_bands(source.header.bands, [])
    with decoding():
        value = corner_value(source.decoder, bands)
        if value is None or not source.read(Window(0, 0, 1, 1))[1].all():
            return False
        grid = choose_grid(source.header, len(bands), None)
        inside = InsideMargin(source.decoder, bands, value, grid)
    may_be_a_swath = len(bands) == 1 and not (value.any() or source.header.volume)
    is_margin = inside.surrounds_data or (may_be_a_swath and inside.borders_a_swath)
    if is_margin:
        source.read_from(inside)
        stored = listed([f"{one:g}" for one in dict.fromkeys(value.ravel().tolist())])
        notes.append(
            f"Taken as fill, being a flat margin of the data: {stored}. "
            "`keep_fill=true` keeps it as data."
        )
    return is_margin


def _find_fill(
    source: ValidPixels,
    values: np.ndarray,
    present: np.ndarray,
    is_scene: bool,
    extremes: bool,
    notes: list[str],
) -> None:
    """Tell `source` which values are fill, and clear `present` where they are."""
    header, seen = source.header, set()
    is_whole = probing.is_small(header, len(values))
    highest = _HIGHEST + _SATURATED * extremes
    found = _find_fills(values, present, highest if is_scene else [])
    for index, band, has, fills in zip(source.bands, values, present, found, strict=True):
        low, high = np.fmin.reduce(band), np.fmax.reduce(band)
        own = [one for one in among(fills, low, high) if (has & is_fill(band, one)).any()]
        for value in own:
            has &= ~is_fill(band, value)
        source.fills[index] = (
            own if is_whole else [one for one in fills if one in own or _is_remote(one)]
        )
        seen |= {f"{value:g}" for value in own}
    zero_may_be_fill = is_scene and (len(values) > 1 or extremes)
    if zero_may_be_fill and not (source.marks_gaps or source.hidden_colours):
        complete = values if present.all() else values[:, present.all(axis=0)]
        has_zeros = not complete.any(axis=0).all()
        if (has_zeros or (len(values) > 1 and not is_whole)) and _zero_is_fill(complete):
            source.hidden_colours.append(dict.fromkeys(source.bands, 0))
            present &= values.any(axis=0)
            seen |= {"0 in every band"} if has_zeros else set()
    may_miss_a_patch = is_scene and not is_whole and len(values) > 1 and values.dtype == np.uint16
    if extremes and may_miss_a_patch and _is_far_above(values, 65535):
        source.hidden_colours.append(dict.fromkeys(source.bands, 65535))
    if seen:
        notes.append(
            f"Taken as fill, being far from all other values: {', '.join(sorted(seen))}. "
            "`keep_fill=true` keeps it as data."
        )


def _drop_empty_bands(
    source: ValidPixels,
    values: np.ndarray,
    present: np.ndarray,
    black_is_data: bool,
    notes: list[str],
) -> np.ndarray:
    """Return which bands stay. One that seems empty is read until it proves to hold data."""

    def hold_data(values: np.ndarray, present: np.ndarray) -> np.ndarray:
        shown = present if black_is_data else present & (values != 0)
        return np.array([band.any() for band in shown])

    stays, bands = hold_data(values, present), np.array(source.bands)
    if not stays.any() or source.is_colour:
        return np.ones_like(stays)
    for window in () if probing.is_small(source.header, len(bands)) else source.grid(None):
        if stays.all():
            break
        stays[~stays] = hold_data(*source.read_each(window, bands[~stays].tolist()))
    if not stays.all():
        names = _names(source, ~stays)
        notes.append(f"Left out as they hold no data (`bands`): {names}.")
        source.bands = bands[stays].tolist()
    return stays


def _names(source: ValidPixels, is_chosen: np.ndarray) -> str:
    return listed(np.take(names_of(source.header.bands), source.bands)[is_chosen].tolist())


def _share_lacking(present: np.ndarray) -> float:
    n_with_some = np.count_nonzero(present.any(axis=0))
    return 1 - np.count_nonzero(present.all(axis=0)) / n_with_some if n_with_some else 0


def _fill_gaps(source: ValidPixels, was_screened: bool, notes: list[str]) -> GapFiller | None:
    values, present = probing.look(source.read_each, source.header, len(source.bands), closely=True)
    share = _share_lacking(present)
    if not present.any() or (not share and probing.is_small(source.header, len(values))):
        return None
    if not was_screened and not (has_data := present.any(axis=1)).all():
        names = _names(source, np.logical_not(has_data))
        raise EmptyImageError(f"It has no data in {names}. Choose others with `bands`.")
    notes.append(
        f"About {100 * share:.1f} % of its pixels lack some bands. Each is "
        "classed by those that it has: the rest are estimated from the most similar pixels, also "
        "in class means. `gaps=drop` makes them nodata."
    )
    return GapFiller(values, present)


def _is_remote(value: float) -> bool:
    """Whether measurements are unlikely to reach it even in the parts that were not looked at."""
    return abs(value) > 1000


def _find_fills(values: np.ndarray, present: np.ndarray, highest: list[float]) -> list[list[float]]:
    """List, for each band of (n_bands, n), the values that would be fill wherever they lie."""
    candidates = [] if values.dtype.kind == "u" else list(_IMPOSSIBLE)
    candidates += _in_patches(values, highest)
    if not candidates:
        return [[] for _ in values]
    return [_far_from(band[has], candidates) for band, has in zip(values, present, strict=True)]


def _in_patches(values: np.ndarray, highest: list[float]) -> list[float]:
    """The highest values that fill a patch, or that lie far above the rest in several bands."""
    found, band = [], values[0]
    for value in among(highest, 0, np.fmax.reduce(band)):
        is_value = is_fill(band, value)
        is_far = _is_far_above(band[~is_value], value)
        in_all = len(values) > 1 and is_fill(values[:, is_value], value).all(axis=0).any()
        if is_value.mean() >= _LEAST_SHARE_AT_HIGHEST or (is_far and in_all):
            found.append(value)
    return found


def _is_far_above(values: np.ndarray, value: float) -> bool:
    return bool(np.fmax.reduce(values, axis=None, initial=0) < value / 4)


def _far_from(band: np.ndarray, candidates: list[float]) -> list[float]:
    for value in among(candidates, band.min(), band.max()) if len(band) else ():
        band = band[~is_fill(band, value)]
    if not len(band):
        return candidates
    low, high = float(band.min()), float(band.max())
    gaps = {value: max(low - value, value - high) for value in candidates}
    return [
        value
        for value, gap in gaps.items()
        if gap > abs(value) / 4 and (gap > (high - low) / 4 or value < 0 <= low)
    ]


def _zero_is_fill(values: np.ndarray) -> bool:
    """Whether no pixel of (n_bands, n) is like one that is 0 in every band."""
    distances = np.maximum(values.max(axis=0), -values.min(axis=0).astype(np.float32))
    others = distances[distances > 0]
    if len(np.unique(others[:: max(len(others) // 4096, 1)])) <= FEWEST_LEVELS:
        return False
    ranks = [0, max(len(others) // 100, FEWEST_LEVELS), len(others) * 99 // 100]
    gap, dark, bright = np.partition(others, ranks)[ranks].astype(float)
    if len(values) == 1:
        return gap > max(dark - gap, bright / 10)
    # Noise that is clipped at 0 in several bands at once leaves many pixels that are nearly so.
    is_patch = len(distances) - len(others) >= _FEWEST_IN_A_PATCH
    return gap > max(bright / 200, 4 * (values.dtype.kind != "f")) and (
        is_patch or gap > dark - gap
    )


def has_collar(decoder: Decoder, bands: list[int], unless_dark: bool) -> bool:
    """Whether a corner is 0 in all these bands. With `unless_dark`, dark ground does not count."""
    header = decoder.header
    corners = [Window(y, x, 1, 1) for y in (0, header.height - 1) for x in (0, header.width - 1)]
    # One band settles most corners, and in a scene each further band is another file to decode.
    groups = [bands] if header.sequential else [bands[:1], bands[1:]]
    return any(
        not any(decoder.read(corner, group).pixels.any() for group in groups)
        and not (unless_dark and _is_dark_ground(decoder, bands, corner))
        for corner in corners
    )


def _is_dark_ground(decoder: Decoder, bands: list[int], corner: Window) -> bool:
    """Whether most pixels near the corner are not black, though many are 0 in some band."""
    around = Grid.square(decoder.header.height, decoder.header.width, 1).grow(corner, _CORNER_SIDE)
    is_zero = decoder.read(around, bands).pixels.reshape(len(bands), -1) == 0
    is_black = is_zero.all(axis=0)
    return is_black.mean() < 0.5 and bool((is_zero[:, ~is_black].mean(axis=1) > 0.1).all())


def alpha_is_data(decoder: Decoder, alpha: int) -> bool:
    """Whether the band is mostly neither clear nor opaque, on a fixed lattice of windows."""
    header = decoder.header
    opaque = [255, 2 ** (header.bits or 8 * header.dtype.itemsize) - 1, 2**15 - 1]
    bands = sorted({0, alpha})
    partial = counted = 0
    for top, height in _probes(header.height):
        # A strip is decoded whole in any case.
        is_stripped = header.block[1] >= header.width
        for left, width in [(0, header.width)] if is_stripped else _probes(header.width):
            pixels = decoder.read(Window(top, left, height, width), bands).pixels
            values = pixels[-1][pixels.any(axis=0)]  # a black collar says nothing either way
            is_extreme = (values == 0) | (values == 1)
            for value in opaque:
                is_extreme |= values == value
            partial += values.size - np.count_nonzero(is_extreme)
            counted += values.size
    return 2 * partial > counted


def _probes(length: int) -> list[tuple[int, int]]:
    step = length // _PROBES_ACROSS
    if step <= _PROBE_SIDE:
        return [(0, length)]
    first = (step - _PROBE_SIDE) // 2
    return [(first + index * step, _PROBE_SIDE) for index in range(_PROBES_ACROSS)]
