"""A map as a figure for a report, with its legend, scale bar and north arrow."""

import textwrap
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, NoNorm, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform

from swarmseg.core.files import replacing
from swarmseg.core.parallel import map_local
from swarmseg.core.raster import Georeference, Labels
from swarmseg.core.tiles import Window
from swarmseg.io.placing import Place, corners, pixels_to_map
from swarmseg.maps.legend import Legend
from swarmseg.maps.map_figure_margin import INK, draw_margin
from swarmseg.maps.presenting import Borders

_DPI = 300
_MAP_INCHES = 4.6, 6.0  # the most; with its legend, the figure fits the text of an A4 page
_LEFT, _BELOW, _RIGHT, _TITLE_LINE = 0.3, 0.78, 0.3, 0.17  # in inches
_AREA_COLUMN = 62  # in points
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


def draw_map(
    labels: Labels,
    georeference: Georeference,
    legend: Legend,
    title: str = "",
    ax: Axes | None = None,
    areas_m2: Mapping[int, float | None] | None = None,
    borders: Borders | None = None,
) -> Figure:
    """The axes are in the map's CRS, so other layers can be drawn on them.

    `areas_m2` is by class number.
    """
    height, width = labels.grid.height, labels.grid.width
    is_placed = bool(georeference.transform)
    placing = georeference if is_placed else Georeference(None, [1, 0, 0, 0, 1, 0])
    place = Place(height, width, placing)
    colours, picture = to_rgba_array(["none", *legend.colours]), _thinned(labels)
    with _styled(
        {
            "font.family": _fonts_for(
                "".join([title, *legend.names, *(borders.names if borders else ())])
            )
        }
    ):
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
            axes.patch.set(
                hatch="//////", edgecolor="#cccccc"
            )  # or no data would look like a class
        x, y, _ = corners(place)
        axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()) if is_placed else (height, 0))
        axes.set_title(
            textwrap.fill(title, 64),
            loc="left",
            fontweight="bold",
            fontsize=9.5,
            pad=8,
            gid="title",
        )
        if placing.crs:
            draw_margin(axes, placing.crs)
        else:
            axes.set(xticks=[], yticks=[])
        _draw_legend(axes, legend, areas_m2 or {})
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


def _fonts_for(text: str) -> list[str]:
    """matplotlib's own font, and installed ones for the scripts that it lacks."""
    own = font_manager.FontEntry(font_manager.findfont("DejaVu Sans"), name="DejaVu Sans")
    families, missing = [], set(map(ord, text))
    for font in [own, *font_manager.fontManager.ttflist]:
        if missing and not font.name.startswith("Last Resort"):
            held = missing & font_manager.get_font(font.fname).get_charmap().keys()
            families += [font.name] * bool(held)
            missing -= held
    return list(dict.fromkeys([own.name, *families]))


def _fit_figure(axes: Any, sides: np.ndarray) -> None:
    """Size the page to the map and what lies around it."""
    figure = axes.figure
    across, down = sides * (_MAP_INCHES / sides).min()
    key = axes.get_legend().get_window_extent().size / figure.dpi
    has_areas = any(text.get_gid() == "area" for text in axes.texts)
    texts = [*axes.texts, *axes.findobj(lambda artist: artist.get_gid() == "title")]
    widest = max(text.get_window_extent().width for text in texts) / figure.dpi
    width = _LEFT + max(across + key[0] + has_areas * _AREA_COLUMN / 72, widest) + _RIGHT
    above = 0.15 + _TITLE_LINE * len(axes.get_title("left").splitlines())
    height = above + max(down + (_BELOW if len(axes.get_xticks()) else 0.15), key[1] + 0.15)
    figure.set_size_inches(width, height)
    axes.set_position([_LEFT / width, 1 - (above + down) / height, across / width, down / height])


def _thinned(labels: Labels) -> np.ndarray:
    """As many evenly spaced pixels as print can show."""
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
    """Cased in white, so that they show on dark classes and on light ones."""
    for colour, width in (("white", 1.3), (INK, 0.5)):
        axes.add_collection(LineCollection(borders.lines, transform=to_map, color=colour, lw=width))
    plate = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
    for name, (column, row) in borders.names.items():
        style: Any = {"transform": to_map, "size": 7, "ha": "center", "va": "center", "bbox": plate}
        axes.text(column, row, textwrap.fill(name, 16, max_lines=2), **style)


def _draw_legend(axes: Axes, legend: Legend, areas_m2: Mapping[int, float | None]) -> None:
    numbers = [number for number, target in enumerate(legend.targets, 1) if target == number]
    numbers = [number for number in numbers if areas_m2.get(number) != 0]
    shown = numbers if len(numbers) <= _MOST_ENTRIES else numbers[: _MOST_ENTRIES - 1]
    patches = [Patch(fc=legend.colours[number - 1], ec=INK, lw=0.4) for number in shown]
    names = [textwrap.fill(legend.names[number - 1], 24, max_lines=3) for number in shown]
    if len(shown) < len(numbers):
        patches.append(Patch(color="none"))
        names.append(f"and {len(numbers) - len(shown)} more")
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
        ncols=n_columns,
        columnspacing=2 + any(areas_m2.values()) * _AREA_COLUMN / _STYLE["font.size"],
        handlelength=1.6,
        handleheight=1.2,
        handletextpad=0.6,
        labelspacing=0.55,
    )
    for column in np.array_split(np.arange(len(names)), n_columns):
        texts = [key.get_texts()[index] for index in column]
        widest = max(texts, key=lambda text: text.get_window_extent().width, default=None)
        for text, number in zip(texts, shown[column[0] :] if texts else [], strict=False):
            if area := areas_m2.get(number):
                beside: Any = {"xycoords": (widest, text), "textcoords": "offset points"}
                style: Any = {
                    "ha": "right",
                    "va": "center",
                    "zorder": key.zorder + 1,
                    "gid": "area",
                }
                axes.annotate(_hectares(area), (1, 0.5), (_AREA_COLUMN, 0), **beside, **style)


def _hectares(square_metres: float) -> str:
    hectares = square_metres / 10_000
    if hectares < 0.1:
        return f"{square_metres:.3g} m²"
    return f"{hectares:,.{(hectares < 100) + (hectares < 10)}f} ha"
