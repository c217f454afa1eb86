"""Drawing a study's figures with matplotlib, when they are first needed: as PDF, or for a page."""

import math
import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator
from PIL import Image

from swarmseg.core.files import replacing
from swarmseg.report.convergence import Curve

COLUMN, PAGE = 3.5, 7.2  # inches: a journal's column, and its page

_STYLE: Any = {
    "pdf.fonttype": 42,  # journals refuse matplotlib's default Type 3 fonts
    "svg.hashsalt": "swarmseg",  # the same results give the same bytes, as they have no date
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e7ec",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "text.parse_math": False,
    "savefig.bbox": "tight",
    "savefig.pad_inches": 0.03,
}

# After Okabe and Ito. With dashes and markers, curves differ in black and white too.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^vP<X>"
_LONGEST_NAME = 60

_LARGEST_SIDE = 512  # pixels, which is over 250 to the inch on a page
_JPEG_TINT = 2  # the most by which the channels of a grey picture differ


@dataclass
class Plot:
    title: str
    caption: str
    draw: Callable[[], Figure]
    size: Literal["column", "page", "photos"] = "column"
    on_page: bool = True  # the others are only files

    def save(self, path: Path) -> None:
        with replacing(path) as partial:
            self._render(partial, "pdf", 250, {"Title": self.title, "CreationDate": None})

    @property
    def source(self) -> str:
        """The figure as a data URI for an `img` element, which cannot run scripts."""
        data, is_photo = BytesIO(), self.size == "photos"
        self._render(data, *(("jpeg", 180, None) if is_photo else ("svg", 72, {"Date": None})))
        kind = "jpeg" if is_photo else "svg+xml"
        return f"data:image/{kind};base64,{b64encode(data.getvalue()).decode()}"

    @cached_property
    def _figure(self) -> Figure:
        return self.draw()

    def _render(self, target: Any, form: str, dpi: int, metadata: dict | None) -> None:
        with rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self._figure.savefig(target, format=form, dpi=dpi, metadata=metadata)
        if not self.on_page:
            del self._figure


def printable(name: str, length: int = 30) -> str:
    """A file's name as a title: its end, without what no font or XML has."""
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return name if len(name) <= length else "…" + name[1 - length :]


def convergence(panels: Mapping[str, Mapping[str, Curve]], quantity: str, gaps: bool) -> Figure:
    """A panel for each title, with a curve for each method. `gaps` are percentages, from 0."""
    methods = list(dict.fromkeys(method for curves in panels.values() for method in curves))
    styles = {method: _style(index) for index, method in enumerate(methods)}
    n_columns = 2 if len(panels) == 4 else min(len(panels), 3)
    n_rows, width = math.ceil(len(panels) / n_columns), COLUMN if len(panels) == 1 else PAGE
    names = [printable(method, _LONGEST_NAME) for method in methods]
    n_abreast = max(1, int(width / (0.6 + 0.062 * max(map(len, names)))))
    height = 2.1 * n_rows + 0.4 + 0.17 * math.ceil(len(methods) / n_abreast)
    figure = Figure((width, height), layout="constrained")
    for index, (title, curves) in enumerate(panels.items()):
        axes = figure.add_subplot(n_rows, n_columns, index + 1, title=title)
        for method, curve in curves.items():
            axes.plot(*np.transpose(curve), markevery=[-1], clip_on=False, **styles[method])
        ends = [curve[-1][0] for curve in curves.values() if len(curve) > 1] or [1]
        if max(ends) > 5 * min(ends):  # short searches would vanish at the left edge
            axes.set_xscale("log")
        else:
            axes.set_xlim(left=0)
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if max(ends) >= 1e4 else "{x:,.0f}")
        values = [value for curve in curves.values() for _, value in curve]
        _gap_axis(axes, "y", values) if gaps else _cost_axis(axes, values)
        axes.grid()
        axes.set_xlabel("evaluations" if index + n_columns >= len(panels) else "")
        axes.set_ylabel(quantity if index % n_columns == 0 else "")
    handles = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(handles, names, loc="outside lower center", ncols=n_abreast, handlelength=2.6)
    return figure


def boxes(gaps: Mapping[str, Sequence[float]], quantity: str) -> Figure:
    """Draw a box plot for each method, with whiskers that reach the extremes."""
    axes = _rows(gaps, quantity)
    axes.boxplot(
        list(gaps.values()),
        orientation="horizontal",
        whis=(0, 100),
        widths=0.55,
        patch_artist=True,
        manage_ticks=False,
        boxprops={"facecolor": "#b9d2f0", "linewidth": 0.7},
        medianprops={"color": "black", "linewidth": 1.5, "clip_on": False},
    )
    _gap_axis(axes, "x", [gap for each in gaps.values() for gap in each])
    return axes.figure


def mean_ranks(ranks: Mapping[str, float], behind: Collection[str], quantity: str) -> Figure:
    """The methods `behind` the leader, by a significant test, are hollow."""
    axes = _rows(ranks, f"mean rank by {quantity} (1 is best)")
    faces = ["white" if method in behind else _COLOURS[0] for method in ranks]
    axes.scatter(ranks.values(), range(1, len(ranks) + 1), c=faces, edgecolors=_COLOURS[0])
    axes.set_xlim(0.8, len(ranks) + 0.2)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return axes.figure


def critical_differences(
    ranks: Mapping[str, float], groups: Sequence[Sequence[str]], quantity: str
) -> Figure:
    """Demšar's diagram (2006), of ranks in order. Lengths down the page are in lines of text."""
    n = len(ranks)
    first, n_left = 1.2 + 0.55 * len(groups), math.ceil(n / 2)
    figure = Figure((2.2 if n < 8 else 3.2, 0.18 * (first + n_left + 3)))
    axes: Any = figure.add_axes((0, 0, 1, 1), xlim=(1, n), ylim=(first + n_left, -3))
    axes.set_axis_off()

    def line(xs: Sequence[float], ys: Sequence[float], width: float = 0.7, **style: Any) -> None:
        axes.plot(xs, ys, linewidth=width, clip_on=False, **{"color": "black"} | style)

    line([1, n], [0, 0])
    for tick in range(1, n + 1, 1 + n // 13):
        line([tick, tick], [0, -0.3])
        axes.text(tick, -0.5, str(tick), ha="center")
    axes.text((1 + n) / 2, -1.7, f"mean rank by {quantity}", ha="center")
    for place, (method, rank) in enumerate(ranks.items()):
        is_left, margin = place < n_left, 0.04 * (n - 1)
        y, end = (first + place, 1 - margin) if is_left else (first + n - 1 - place, n + margin)
        line([rank, rank, end], [0, y, y])
        name = printable(method, _LONGEST_NAME)
        text = f"{name}  {rank:.2f} " if is_left else f" {rank:.2f}  {name}"
        axes.text(end, y, text, ha="right" if is_left else "left", va="center")
    for row, group in enumerate(groups):
        places = [ranks[method] for method in group]
        # A bar that passes a method outside its group is dotted, so as not to take that one in.
        is_whole = sum(places[0] <= rank <= places[-1] for rank in ranks.values()) == len(group)
        style = {"color": _COLOURS[0], "marker": "o", "markersize": 3.5, "gid": "group"}
        line(places, [0.6 + 0.55 * row] * len(group), 1.4, ls="-" if is_whole else ":", **style)
    return figure


def _style(index: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 3.5,
    }


def _rows(methods: Collection[str], title: str) -> Any:
    """Axes with a row for each method, the first on top. Names extend the figure to the left."""
    axes = Figure((COLUMN - 0.7, 0.3 + 0.24 * len(methods))).add_axes((0, 0, 1, 1))
    axes.set_yticks(range(1, len(methods) + 1), [printable(m, _LONGEST_NAME) for m in methods])
    axes.set(ylim=(len(methods) + 0.6, 0.4), xlabel=title)
    axes.grid(axis="x")
    return axes


def _gap_axis(axes: Any, which: str, gaps: Sequence[float]) -> None:
    """Logarithmic over five decades at most, yet with a place for 0."""
    top = math.ceil(math.log10(max(*gaps, 0.01)))
    ticks = [0, *(10.0**power for power in range(max(top - 4, -3), top + 1))]
    getattr(axes, f"set_{which}scale")("symlog", linthresh=ticks[1], linscale=0.8)
    getattr(axes, f"set_{which}ticks")(ticks, [f"{tick:,g}" for tick in ticks])
    getattr(axes, f"set_{which}lim")(-0.15 * ticks[1], ticks[-1])


def _cost_axis(axes: Any, costs: Sequence[float]) -> None:
    axes.set_yscale("log")
    axes.set_ylim(10 ** math.floor(math.log10(min(costs))), 10 ** math.ceil(math.log10(max(costs))))
    axes.yaxis.set_major_formatter(lambda cost, _: f"1e{round(math.log10(cost))}")
    axes.minorticks_off()


class Panel(NamedTuple):
    path: Path
    note: str = ""
    picture: Path | None = None  # for a map, the image that it was made from


def panels(rows: Mapping[str, Mapping[str, Panel]], columns: Sequence[str]) -> Figure:
    """`rows` has each image's panels by their columns, of which the first shows the image."""
    width = min(PAGE / len(columns), 1.8)
    pictures = {
        (image, column): _picture(row[column])
        for image, row in rows.items()
        for column in columns
        if column in row
    }
    shapes = [pictures[image, columns[0]].size for image in rows]
    heights = [0.96 * width * min(max(height / across, 0.4), 1.5) for across, height in shapes]
    figure = Figure((width * len(columns), sum(heights) + 0.2 * len(rows)))
    top, letters = figure.get_figheight(), math.floor(width * 15)
    for index, (image, height) in enumerate(zip(rows, heights, strict=True)):
        for place, column in enumerate(columns):
            box = (place * width, top - height, 0.96 * width, height)
            axes = figure.add_axes(box / figure.get_size_inches()[[0, 1, 0, 1]])
            axes.set_axis_off()
            if index == 0:
                axes.set_title(_wrapped(printable(column, 90), letters), pad=3)
            if (image, column) in pictures:
                axes.imshow(pictures[image, column], interpolation="none")
                note = rows[image][column].note or printable(image, letters + 2) * (place == 0)
                axes.annotate(
                    note, (0.5, 0), (0, -2), "axes fraction", "offset points",
                    ha="center", va="top", size=7,
                )  # fmt: skip
        top -= height + 0.2
    return figure


def _wrapped(title: str, letters: int) -> str:
    """Lines break between words, also those of `file.ClassName` and of `key=value,key=value`."""
    lines = [""]
    for word in re.split(r"(?<=[ ,_])|(?<=[a-z])(?=[A-Z])|(?<=[a-z]\.)", title):
        if lines[-1] and len((lines[-1] + word).rstrip()) > letters:
            lines.append("")
        lines[-1] += word if len(word) <= letters + 1 else word.replace("=", "=\n")
    return "\n".join(line.strip() for line in lines)


def _picture(panel: Panel) -> Image.Image:
    with Image.open(panel.path) as file:
        picture = file.convert("RGBA")
    picture.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE), Image.Resampling.NEAREST)
    return _in_greys(picture, panel.picture) if panel.picture else picture


def _in_greys(classes: Image.Image, path: Path) -> Image.Image:
    """Give each class its mean in a grey image, where a legend tints those that look alike."""
    with Image.open(path) as file:
        image = np.asarray(file.convert("RGB").resize(classes.size, Image.Resampling.NEAREST))
    if np.ptp(image, axis=2).max() > _JPEG_TINT:
        return classes
    pixels = np.array(classes)
    labels = np.unique(pixels.view(np.uint32).ravel(), return_inverse=True)[1]
    means = np.bincount(labels, image[..., 1].ravel()) / np.bincount(labels)
    pixels[..., :3] = means.round()[labels].reshape(*image.shape[:2], 1)
    return Image.fromarray(pixels)
