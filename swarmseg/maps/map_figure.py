"""A map as a figure for a report, with its legend, scale bar and north arrow."""

import math
import textwrap
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, NoNorm, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon, Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform, blended_transform_factory
from pyproj import CRS, Transformer

from swarmseg.core.files import replacing
from swarmseg.core.parallel import map_local
from swarmseg.core.raster import Georeference, Labels
from swarmseg.core.tiles import Window
from swarmseg.core.units import area_unit
from swarmseg.io.placing import Place, corners, pixels_to_map
from swarmseg.maps.legend import Legend

INK = "#222222"
_DPI = 300
_MAP_INCHES = 4.6, 6.0  # the most; with its legend, the figure fits the text of an A4 page
_LEFT, _BELOW, _RIGHT, _TITLE_LINE = 0.3, 0.78, 0.3, 0.17  # in inches
_AREA_COLUMN, _LETTER_WIDTH = 62, 4.8  # in points
_NEARLY_WHITE = 235 / 255
_MOST_ENTRIES, _ENTRIES_IN_A_COLUMN = 90, 30
_STYLE: Any = {
    "font.size": 8,
    "text.parse_math": False,  # a `$` in a name is just that
    "text.usetex": False,
    "text.color": INK,
    "axes.edgecolor": INK,
    "axes.linewidth": 0.6,
    "hatch.linewidth": 0.3,
    "pdf.fonttype": 42,  # journals refuse Type 3
}
_one_at_a_time = threading.Lock()  # matplotlib's settings are those of the whole process

_BAR_TOP, _BAR_HEIGHT = -31, 3.5  # in points, from the frame's lower edge
_TICKS_ALONG_THE_LONGER_SIDE = 5


class Borders(NamedTuple):
    """The outlines of the setting `area`, in columns and rows."""

    lines: list[np.ndarray]  # each (n, 2)
    names: dict[str, tuple[float, float]]  # where each zone's name goes


class Entry(NamedTuple):
    """What the legend says of one or more of the map's classes, or of one that the map lacks."""

    numbers: list[int]
    name: str
    area: str


def draw_map(
    labels: Labels,
    georeference: Georeference,
    legend: Legend,
    title: str = "",
    ax: Axes | None = None,
    areas_m2: Mapping[int, float | None] | None = None,
    borders: Borders | None = None,
    estimates: Sequence[Entry] = (),
) -> Figure:
    """The axes are in the map's CRS, so other layers can be drawn on them.

    `areas_m2` is by class number. A sample's `estimates` take the place of those areas.
    """
    height, width = labels.grid.height, labels.grid.width
    is_placed = bool(georeference.transform)
    placing = georeference if is_placed else Georeference(None, [1, 0, 0, 0, 1, 0])
    place = Place(height, width, placing)
    colours, picture = to_rgba_array(["none", *legend.colours]), _thinned(labels)
    text = "".join(
        [
            title,
            *legend.names,
            *(each.name for each in estimates),
            *(borders.names if borders else ()),
        ]
    )
    with _styled({"font.family": fonts_for(text)[0]}):
        axes = ax or Figure().add_subplot()
        to_map = Affine2D(pixels_to_map(place)) + axes.transData
        axes.imshow(
            picture,
            ListedColormap(colours),
            NoNorm(),
            extent=(0, width, height, 0),
            transform=to_map,
            interpolation="none",
            interpolation_stage="data",  # resampling colours takes four times the memory
        )
        if borders:
            _draw_borders(axes, borders, to_map)
        if not picture.all() and (colours[1:, :3] > _NEARLY_WHITE).all(axis=1).any():
            # Without a hatch, no data would look like a class.
            axes.patch.set(hatch="//////", edgecolor="#cccccc")
        x, y, _ = corners(place)
        axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()) if is_placed else (height, 0))
        heading = textwrap.fill(title, 64)
        axes.set_title(heading, loc="left", fontweight="bold", fontsize=9.5, pad=8, gid="title")
        if placing.crs:
            _draw_margin(axes, placing.crs)
        else:
            axes.set(xticks=[], yticks=[])
        key_title = "Estimated areas, with 95% intervals" if estimates else None
        _draw_legend(axes, legend, estimates or _as_mapped(legend, areas_m2 or {}), key_title)
        if ax is None:
            _fit_figure(axes, np.array([np.ptp(x), np.ptp(y) * float(axes.get_aspect())]))
    return cast(Figure, axes.figure)


def write_figure(figure: Figure, paths: Sequence[Path]) -> None:
    """Each path's ending gives its format. With no date, the same map gives the same bytes."""
    for path in paths:
        options: Any = {"pil_kwargs": {"compress_level": 3}} if path.suffix == ".png" else {}
        undated = {"CreationDate": None} if path.suffix == ".pdf" else None
        with _styled({}), replacing(path) as partial:
            figure.savefig(partial, dpi=_DPI, metadata=undated, **options)


@contextmanager
def _styled(more: dict[str, Any]) -> Iterator[None]:
    with _one_at_a_time, rc_context(_STYLE | more):
        yield


def fonts_for(text: str) -> tuple[list[str], str]:
    """Return the fonts that the text needs, matplotlib's own first, and the letters in none."""
    families, missing = ["DejaVu Sans"], set(map(ord, filter(str.isprintable, text)))
    for font in _fonts():
        if not font.name.startswith("Last Resort"):
            held = missing & font_manager.get_font(font.fname).get_charmap().keys()
            families += [font.name] * bool(held)
            missing -= held
        if not missing:
            break
    return list(dict.fromkeys(families)), "".join(map(chr, sorted(missing)))


def _fonts() -> Iterator[font_manager.FontEntry]:
    """matplotlib lists the system's fonts only once, so those installed since then come last."""
    yield font_manager.FontEntry(font_manager.findfont("DejaVu Sans"), name="DejaVu Sans")
    yield from (known := list(font_manager.fontManager.ttflist))
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in known}):
        with suppress(OSError, RuntimeError):  # such as a font of bitmaps
            font_manager.fontManager.addfont(path)
    yield from font_manager.fontManager.ttflist[len(known) :]


def _fit_figure(axes: Any, sides: np.ndarray) -> None:
    """Size the page to the map and what lies around it."""
    figure = axes.figure
    across, down = sides * (_MAP_INCHES / sides).min()
    key = axes.get_legend().get_window_extent().size / figure.dpi
    room = max((text.xyann[0] for text in axes.texts if text.get_gid() == "area"), default=0)
    texts = [*axes.texts, *axes.findobj(lambda artist: artist.get_gid() == "title")]
    widest = max(text.get_window_extent().width for text in texts) / figure.dpi
    width = _LEFT + max(across + key[0] + room / 72, widest) + _RIGHT
    above = 0.15 + _TITLE_LINE * len(axes.get_title("left").splitlines())
    height = above + max(down + (_BELOW if len(axes.get_xticks()) else 0.15), key[1] + 0.15)
    figure.set_size_inches(width, height)
    axes.set_position([_LEFT / width, 1 - (above + down) / height, across / width, down / height])


def _thinned(labels: Labels) -> np.ndarray:
    """Pick as many evenly spaced pixels of the map as print can show."""
    grid = labels.grid
    step = max(1, grid.width / _MAP_INCHES[0] / _DPI, grid.height / _MAP_INCHES[1] / _DPI)
    rows, columns = (
        ((np.arange(count) + 0.5) * length / count).astype(int)
        for length in (grid.height, grid.width)
        for count in [max(round(length / step), 1)]
    )
    thinned = np.zeros((len(rows), len(columns)), labels.dtype)

    def fill(window: Window) -> None:
        down = slice(*np.searchsorted(rows, [window.top, window.bottom]))
        across = slice(*np.searchsorted(columns, [window.left, window.right]))
        tile = labels.read(window)
        thinned[down, across] = tile[rows[down] - window.top][:, columns[across] - window.left]

    list(map_local(fill, grid))
    return thinned


def _draw_borders(axes: Axes, borders: Borders, to_map: Transform) -> None:
    """Draw the borders over a white line, so that they show on dark and on light classes."""
    for colour, width in (("white", 1.3), (INK, 0.5)):
        axes.add_collection(LineCollection(borders.lines, transform=to_map, color=colour, lw=width))
    plate = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
    for name, (column, row) in borders.names.items():
        style: Any = {"transform": to_map, "size": 7, "ha": "center", "va": "center", "bbox": plate}
        axes.text(column, row, textwrap.fill(name, 16, max_lines=2), **style)


def _as_mapped(legend: Legend, areas_m2: Mapping[int, float | None]) -> list[Entry]:
    total = sum(filter(None, areas_m2.values()))
    return [
        Entry([number], legend.names[number - 1], _area(area, total) if area else "")
        for number in legend.shown
        if (area := areas_m2.get(number)) != 0
    ]


def _draw_legend(axes: Axes, legend: Legend, entries: Sequence[Entry], title: str | None) -> None:
    rows = []  # a colour, a name and an area
    for numbers, name, area in entries:
        first, *others = [legend.colours[number - 1] for number in numbers] or ["none"]
        rows.append((first, name if numbers else f"{name} (not mapped)", area))
        rows += [(colour, name, "as above") for colour in others]
    shown = rows if len(rows) <= _MOST_ENTRIES else rows[: _MOST_ENTRIES - 1]
    patches = [Patch(fc=colour, ec=INK, lw=0.4 * (colour != "none")) for colour, _, _ in shown]
    names = [textwrap.fill(name, 24, max_lines=3) for _, name, _ in shown]
    if len(shown) < len(rows):
        patches.append(Patch(color="none"))
        names.append(f"and {len(rows) - len(shown)} more")
    letters = max((len(area) for _, _, area in shown), default=0)
    room = letters and max(_AREA_COLUMN, 8 + _LETTER_WIDTH * letters)
    n_columns = -(-len(names) // _ENTRIES_IN_A_COLUMN) or 1
    key = axes.legend(
        patches,
        names,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        bbox_transform=axes.transAxes + ScaledTranslation(1 / 6, 0, axes.figure.dpi_scale_trans),
        borderaxespad=0,
        borderpad=0,
        frameon=False,
        title=title,
        alignment="left",
        ncols=n_columns,
        columnspacing=2 + room / _STYLE["font.size"],
        handlelength=1.6,
        handleheight=1.2,
        handletextpad=0.6,
        labelspacing=0.55,
    )
    for column in np.array_split(np.arange(len(names)), n_columns):
        texts = [key.get_texts()[index] for index in column]
        widest = max(texts, key=lambda text: text.get_window_extent().width, default=None)
        for text, (_, _, area) in zip(texts, shown[column[0] :] if texts else [], strict=False):
            if area:
                beside: Any = {"xycoords": (widest, text), "textcoords": "offset points"}
                style: Any = {"ha": "right", "va": "center", "zorder": key.zorder + 1}
                axes.annotate(area, (1, 0.5), (room, 0), gid="area", **beside, **style)


def _area(square_metres: float, total_m2: float) -> str:
    unit, factor = area_unit(total_m2 if square_metres >= 1000 else min(total_m2, 1))
    size = square_metres * factor
    return f"{size:,.{(size < 100) + (size < 10)}f} {unit}" if size >= 0.1 else f"{size:.2g} {unit}"


def _draw_margin(axes: Axes, wkt: str) -> None:
    """Draw coordinates, scale and north outside the frame. They hold for the map's middle."""
    crs = CRS(wkt)
    spans = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    steps = _ground_steps(crs, np.mean([axes.get_xlim(), axes.get_ylim()], axis=1), spans.min())
    if steps is not None and crs.is_geographic:
        axes.set_aspect(np.hypot(*steps[:, 1]) / np.hypot(*steps[:, 0]))
    _label_axes(axes, crs, spans * [1, float(axes.get_aspect())])
    code = crs.to_authority(min_confidence=100)
    operation = (crs.source_crs or crs if crs.is_bound else crs).coordinate_operation
    method = operation.method_name if operation else ""
    name = method if crs.name in ("unknown", "unnamed") else crs.name
    caption = f"{name} ({':'.join(code)})" if code else name
    axes.text(0, _BAR_TOP - 11, caption, transform=_points_from(axes, 0), size=6.5, va="top")
    if steps is not None:
        _draw_scale_bar(axes, np.hypot(*steps[:, 0]))
        if not crs.is_engineering:
            _draw_north_arrow(axes, np.linalg.solve(steps, [0, 1]) * [1, float(axes.get_aspect())])


def _ground_steps(crs: CRS, middle: np.ndarray, span: float) -> np.ndarray | None:
    """(2, 2): the metres east and north that a unit of x, and one of y, cover."""
    if crs.geodetic_crs is None:
        axis = crs.axis_info[0]
        return None if axis.unit_name == "unknown" else np.eye(2) * axis.unit_conversion_factor
    step, globe = span / 1000, crs.geodetic_crs
    points = middle + step * np.array([[0, 0], [1, 0], [0, 1]])
    angles = Transformer.from_crs(crs, globe, always_xy=True).transform(*points.T)
    longitudes, latitudes = np.degrees(np.array(angles) * globe.axis_info[0].unit_conversion_factor)
    geod: Any = crs.get_geod()
    bearings, _, metres = geod.inv(
        longitudes[[0, 0]], latitudes[[0, 0]], longitudes[1:], latitudes[1:]
    )
    steps = metres / step * np.array([np.sin(np.radians(bearings)), np.cos(np.radians(bearings))])
    return steps if np.isfinite(steps).all() else None


def _label_axes(axes: Axes, crs: CRS, sides: np.ndarray) -> None:
    for axis, side, letters in zip((axes.xaxis, axes.yaxis), sides, ("WE", "SN"), strict=True):

        def text(value: float, _: int, letters: str = letters) -> str:
            if not crs.is_geographic:
                return f"{value:,.10g}".replace(",", "\N{THIN SPACE}")
            value = round(value - 360 * (value > 180), 8)
            return f"{abs(value):.10g}°" + letters[int(value > 0)] * (abs(value) not in (0, 180))

        n_ticks = max(round(_TICKS_ALONG_THE_LONGER_SIDE * side / sides.max()), 1)
        axis.set_major_locator(MaxNLocator(n_ticks, steps=[1, 2, 2.5, 5, 10], min_n_ticks=1))
        axis.set_major_formatter(FuncFormatter(text))
    axes.tick_params(labelsize=6.5, length=2.5, width=0.6, pad=2, colors=INK)
    axes.tick_params("y", labelrotation=90)
    for label in axes.get_yticklabels():
        label.set_verticalalignment("center")


def _draw_scale_bar(axes: Axes, metres_in_a_unit: float) -> None:
    left, right = axes.get_xlim()
    most = 0.45 * (right - left) * metres_in_a_unit
    power = 10.0 ** math.floor(math.log10(most))
    metres = power * max(digit for digit in (1, 2, 4, 6, 8) if digit * power <= most)
    length = metres / metres_in_a_unit
    place = blended_transform_factory(axes.transData, _points_from(axes, 0))
    for part, colour in enumerate([INK, "white"] * 2):
        corner = left + part * length / 4, _BAR_TOP - _BAR_HEIGHT
        box = Rectangle(corner, length / 4, _BAR_HEIGHT, transform=place, gid="scale bar")
        _add(axes, box, colour)
    size, unit = (metres / 1000, "km") if metres >= 1000 else (metres, "m")
    is_narrow = axes.get_data_ratio() * float(axes.get_aspect()) > 3
    for share in [1] if is_narrow else [0, 0.5, 1]:
        style: Any = {"transform": place, "size": 7, "va": "baseline", "gid": "scale"}
        number = axes.text(left + share * length, _BAR_TOP + 3, f"{share * size:,g}", **style)
        number.set_horizontalalignment("center")
    axes.annotate(f" {unit}", (1, 0), xycoords=number, size=7, va="bottom", gid="scale")


def _draw_north_arrow(axes: Axes, north: np.ndarray) -> None:
    """Draw an arrow to true north, which is up only on the projection's own meridian."""
    turn = Affine2D().rotate(math.atan2(north[1], north[0]) - math.pi / 2)
    is_narrow = axes.get_data_ratio() * float(axes.get_aspect()) > 2
    shift = (-10, _BAR_TOP - 4) if not is_narrow else (26, 12)
    place = turn.translate(*shift) + _points_from(axes, 1)
    for side, colour in ((-1, INK), (1, "white")):
        half = Polygon([(0, 9), (5.5 * side, -11), (0, -6.5)], transform=place, gid="north arrow")
        _add(axes, half, colour)
    axes.text(0, 14, "N", transform=place, ha="center", va="center", size=8, fontweight="bold")


def _add(axes: Axes, patch: Any, colour: str) -> None:
    patch.set(facecolor=colour, edgecolor=INK, linewidth=0.6, clip_on=False)
    axes.add_artist(patch)


def _points_from(axes: Any, x: float) -> Any:
    """Typographic points from a lower corner of the frame."""
    inches = Affine2D().scale(1 / 72) + axes.figure.dpi_scale_trans
    return inches + ScaledTranslation(x, 0, axes.transAxes)
