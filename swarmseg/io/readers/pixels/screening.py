"""What only an image's pixels can tell: untagged fill, empty bands and gaps."""

import numpy as np

from swarmseg.core.errors import EmptyImageError, listed
from swarmseg.io.readers.bands.choosing import names_of
from swarmseg.io.readers.pixels import fill, probing
from swarmseg.io.readers.pixels.gaps import GapFiller
from swarmseg.io.readers.pixels.valid_pixels import ValidPixels
from swarmseg.settings.reading import Reading

_MOST_LOST = 0.1
_MOST_CHANNELS = 4  # of a picture or a micrograph, in which black is data


def screen(
    source: ValidPixels, reading: Reading, may_drop: bool, notes: list[str]
) -> GapFiller | None:
    """Tell `source` of its fill and take away its empty bands. Returns what fills its gaps."""
    header, n_bands = source.header, len(source.bands)
    has_dates = len({header.bands[index].date for index in source.bands}) > 1
    is_one_product = header.product and not has_dates
    may_have_gaps = n_bands > 1 and reading.gaps != "drop" and not is_one_product
    is_scene = header.georeference.is_placed or n_bands >= _MOST_CHANNELS
    is_picture = n_bands == 1 or source.is_colour or not source.marks_gaps
    is_plain = is_picture and not is_scene and source.dtype.kind == "u"
    # A product's own files hold no surprises, and a look at them is costly.
    is_known = header.product and not header.takes_nodata and not probing.is_small(header, n_bands)
    if (is_plain or is_known) and reading.gaps != "fill":
        return None
    values, present = probing.look(source.read_each, header, n_bands)
    if reading.nodata is None and not reading.keep_fill:
        _find_fill(source, values, present, is_scene, notes)
    if may_drop:
        black_is_data = not header.georeference.is_placed and n_bands <= _MOST_CHANNELS
        present = present[_drop_empty_bands(source, values, present, black_is_data, notes)]
    if reading.gaps == "fill" or (
        may_have_gaps and (has_dates or _share_lacking(present) > _MOST_LOST)
    ):
        return _fill_gaps(source, may_drop, notes)
    return None


def _find_fill(
    source: ValidPixels, values: np.ndarray, present: np.ndarray, is_scene: bool, notes: list[str]
) -> None:
    """Clears `present` where it finds some."""
    header, seen = source.header, set()
    is_whole = probing.is_small(header, len(values))
    found = fill.find_fills(values, present, is_scene)
    for index, band, has, fills in zip(source.bands, values, present, found, strict=True):
        low, high = np.fmin.reduce(band), np.fmax.reduce(band)
        own = [one for one in fill.among(fills, low, high) if (has & fill.is_fill(band, one)).any()]
        for value in own:
            has &= ~fill.is_fill(band, value)
        source.fills[index] = (
            own if is_whole else [one for one in fills if one in own or fill.is_remote(one)]
        )
        seen |= {f"{value:g}" for value in own}
    if is_scene and not (source.marks_gaps or source.hidden_colours):
        complete = values if present.all() else values[:, present.all(axis=0)]
        has_zeros = not complete.any(axis=0).all()
        if (has_zeros or (len(values) > 1 and not is_whole)) and fill.zero_is_fill(complete):
            source.hidden_colours.append(dict.fromkeys(source.bands, 0))
            present &= values.any(axis=0)
            seen |= {"0 in every band"} if has_zeros else set()
    if is_scene and not is_whole and len(values) > 1 and values.dtype == np.uint16:
        highest = np.iinfo(np.uint16).max
        if fill.is_far_above(values, highest):  # for a patch that the look has missed
            source.hidden_colours.append(dict.fromkeys(source.bands, highest))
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
    """Which bands stay. One that seems empty is read through, until it proves not to be."""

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
        names = [names_of(source.header.bands)[index] for index in bands[~stays]]
        notes.append(f"Left out as they hold no data (`bands`): {listed(names)}.")
        source.bands = bands[stays].tolist()
    return stays


def _share_lacking(present: np.ndarray) -> float:
    n_with_some = np.count_nonzero(present.any(axis=0))
    return 1 - np.count_nonzero(present.all(axis=0)) / n_with_some if n_with_some else 0


def _fill_gaps(source: ValidPixels, was_screened: bool, notes: list[str]) -> GapFiller | None:
    values, present = probing.look(source.read_each, source.header, len(source.bands), closely=True)
    share = _share_lacking(present)
    if not present.any() or (not share and probing.is_small(source.header, len(values))):
        return None
    if not was_screened and not (has_data := present.any(axis=1)).all():
        names = [
            names_of(source.header.bands)[index] for index in np.array(source.bands)[~has_data]
        ]
        raise EmptyImageError(f"It has no data in {listed(names)}. Choose others with `bands`.")
    notes.append(
        f"About {100 * share:.0f} % of its pixels lack some bands. Each is "
        "classed by those that it has: the rest are estimated from the most similar pixels, also "
        "in class means. `gaps=drop` makes them nodata."
    )
    return GapFiller(values, present)
