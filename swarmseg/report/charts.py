"""The small charts of every report, written as SVG by hand.

Every run writes a report, with a chart for each map. matplotlib takes 0.4 s to import and 50 ms
for a chart, where these take under 1 ms. A study's figures, which are fewer, use matplotlib.
Lengths are in points, from the top left corner.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape

from markupsafe import Markup

from swarmseg.metrics.records import ClassRecord

Points = list[tuple[float, float]]

INK, FAINT_INK, GRID = "#1c2430", "#5b6675", "#e3e7ec"
BLUE, OUTLINE = "#1f63b5", "#aab2bd"
FONT_SIZE = 12
WIDTH = 420  # legible on a phone

_MOST_BANDS_OVER_DATES = 4  # those that vary most
_DATE = re.compile(r"(?:19|20)\d\d([-_.]?)[01]\d\1[0-3]\d")


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: dict[float, str]
    warp: Callable[[float], float] = float

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        start, end = self.warp(self.low), self.warp(self.high)
        return (self.warp(value) - start) / (end - start) if end > start else 0.5


def linear_scale(low: float, high: float) -> Scale:
    """A scale that holds `low` and `high`, and ends on round numbers."""
    rough = max((high - low) / 5, 1e-9 * abs(high)) or 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= rough)
    values = [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return Scale(values[0], values[-1], {value: f"{value:,.10g}" for value in values})


def count_scale(low: float, high: float) -> Scale:
    """A logarithmic scale for counts of 1 or more."""
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 2)
    ticks = {10.0**n: f"{10 ** (n % 3)}{('', 'k', 'M', 'G', 'T')[n // 3]}" for n in powers}
    return Scale(min(ticks), max(ticks), ticks, math.log10)


def gap_scale(high: float) -> Scale:
    """A scale for percentages that is logarithmic, yet has a place for 0."""
    top = math.ceil(math.log10(max(high, 0.1)))
    powers = range(max(-2, top - 5), top + 1)
    ticks = {0.0: "0"} | {10.0**n: f"{10.0**n:,.10g}" for n in powers}
    knee = 10.0 ** powers[0] / 4
    return Scale(0, max(ticks), ticks, lambda value: math.asinh(value / knee))


class _Chart:
    """A plotting area, and the SVG elements drawn on it. The page's style sheet sets the font."""

    def __init__(self, title: str, height: int, across: Scale, up: Scale, margin: int) -> None:
        self.title, self.height, self.across, self.up = title, height, across, up
        # Enough room for most text; the browser cannot be asked before it draws.
        self.left = 12 + 0.58 * FONT_SIZE * max(map(len, up.ticks.values()))
        self.right, self.top, self.bottom = WIDTH - margin, 28, height - 42
        self.elements: list[str] = []

    def x(self, value: float) -> float:
        return self.left + self.across.share(value) * (self.right - self.left)

    def y(self, value: float) -> float:
        return self.bottom - self.up.share(value) * (self.bottom - self.top)

    def draw_axes(self, x_title: str, y_title: str) -> None:
        for value, label in self.up.ticks.items():
            y = self.y(value)
            self.line([(self.left, y), (self.right, y)], GRID)
            self.text(self.left - 6, y, label, "end")
        self.text(2, 9, y_title, "start")
        for value, label in self.across.ticks.items():
            x = self.x(value)
            self.line([(x, self.top), (x, self.bottom)], GRID)
            self.text(x, self.bottom + 13, label, "middle")
        self.text((self.left + self.right) / 2, self.bottom + 32, x_title, "middle")

    def line(self, points: Points, colour: str, width: float = 1, label: str = "") -> None:
        """The label shows when the pointer rests on the line."""
        path = " ".join(f"{x:.4g},{y:.4g}" for x, y in points)
        style = f'stroke="{escape(colour)}"' + (f' stroke-width="{width}"' if width != 1 else "")
        end = f"><title>{escape(label)}</title></path>" if label else "/>"
        self.elements.append(f'<path d="M{path}" {style}{end}')

    def class_line(self, points: Points, of: ClassRecord, width: float) -> None:
        """It has an outline, so that a class as white as cloud still shows on a white page."""
        self.line(points, OUTLINE, width + 1)
        self.line(points, of["colour"], width, of["name"])

    def dot(self, x: float, y: float, colour: str, radius: float) -> None:
        place = f'cx="{x:.4g}" cy="{y:.4g}" r="{radius}"'
        self.elements.append(f'<circle {place} fill="{escape(colour)}"/>')

    def text(self, x: float, y: float, text: str, anchor: str) -> None:
        place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
        self.elements.append(f'<text {place} fill="{FAINT_INK}">{escape(text)}</text>')

    def markup(self) -> Markup:
        return Markup(
            f'<svg class="chart" viewBox="0 0 {WIDTH} {self.height}" role="img"'
            f' font-size="{FONT_SIZE}" aria-label="{self.title}">{"".join(self.elements)}</svg>'
        )


def spectra_chart(
    classes: Sequence[ClassRecord], band_names: Sequence[str], dates: Sequence[str], most_bands: int
) -> Markup:
    """Draw each class's mean in each band, or over the dates of a series, band by band.

    With one band, draw its mean and deviation.
    """
    if len(band_names) == 1:
        return _levels_chart(classes, band_names[0])
    series: dict[str, dict[int, str]] = {}  # for each band of one date: its positions and dates
    for band, name in enumerate(band_names):
        date = (dates[band] if dates else "") or _date_in(name) or ""
        series.setdefault(name.replace(date, "").strip("_-. "), {})[band] = _date_in(date) or date
    # A band with no date, such as a height model beside the series, has no curve.
    series = {name: own for name, own in series.items() if len({*own.values()}) > 1}
    if sum(map(len, series.values())) <= len(band_names) / 2:
        labels = dict(enumerate(_shorten(name.removeprefix("band_")) for name in band_names))
        return _curves_chart(classes, labels, most_bands, "band", "mean")

    def spread(name: str) -> float:
        means = [each["mean"][band] or 0.0 for each in classes for band in series[name]]
        return max(means) - min(means)

    shown = sorted(series, key=spread)[-_MOST_BANDS_OVER_DATES:]
    most_dates = math.ceil(most_bands / len(shown))
    return Markup().join(
        _curves_chart(classes, own, most_dates, "date", f"mean {_shorten(name, 30)}")
        for name, own in series.items()
        if name in shown
    )


def _date_in(text: str) -> str | None:
    return found[0] if (found := _DATE.search(text)) else None


def _curves_chart(
    classes: Sequence[ClassRecord], labels: dict[int, str], most: int, x_title: str, y_title: str
) -> Markup:
    """Draw a curve for each class through the bands that have `labels`, at most `most` of them."""
    bands = dict(list(enumerate(labels))[:: math.ceil(len(labels) / most)])
    curves = [
        [(x, mean) for x, band in bands.items() if (mean := each["mean"][band]) is not None]
        for each in classes
    ]
    height, n_ticks = (170, 4) if x_title == "date" else (250, 6)
    labelled = list(bands)[:: math.ceil(len(bands) / n_ticks)]
    across = Scale(0, len(labels) - 1, {x: _shorten(labels[bands[x]], 10) for x in labelled})
    means = [mean for curve in curves for _, mean in curve]
    chart = _Chart("Class spectra", height, across, linear_scale(min(means), max(means)), 36)
    chart.draw_axes(x_title, y_title)
    for each, curve in zip(classes, curves, strict=True):
        chart.class_line([(chart.x(x), chart.y(mean)) for x, mean in curve], each, 2)
    return chart.markup()


def _levels_chart(classes: Sequence[ClassRecord], band_name: str) -> Markup:
    levels = [(each["mean"][0] or 0.0, each["deviation"][0] or 0.0) for each in classes]
    ends = [mean + side * deviation for mean, deviation in levels for side in (-1, 1)]
    labelled = range(0, len(classes), math.ceil(len(classes) / 12))
    across = Scale(-0.5, len(classes) - 0.5, {n: str(classes[n]["number"]) for n in labelled})
    chart = _Chart("Class levels", 250, across, linear_scale(min(ends), max(ends)), 32)
    chart.draw_axes("class", f"{_shorten(band_name, 30)}: mean ± deviation")
    for n, (each, (mean, deviation)) in enumerate(zip(classes, levels, strict=True)):
        x, y = chart.x(n), chart.y(mean)
        chart.class_line([(x, chart.y(mean - deviation)), (x, chart.y(mean + deviation))], each, 3)
        chart.dot(x, y, INK, 4.5)
        chart.dot(x, y, each["colour"], 3.7)
    return chart.markup()


def _shorten(text: str, length: int = 8) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def convergence_chart(curve: Sequence[tuple[float, float]], quantity: str) -> Markup:
    """Pairs of evaluations and the percentage above the best, as steps."""
    counts, gaps = zip(*curve, strict=True)
    across, up = count_scale(min(counts), max(counts)), gap_scale(max(gaps))
    chart = _Chart("Convergence", 230, across, up, 20)
    chart.draw_axes("evaluations", f"{quantity}, % above the best")
    steps = _steps([(chart.x(count), chart.y(gap)) for count, gap in curve])
    chart.line(steps, BLUE, 1.6)
    chart.dot(*steps[-1], BLUE, 2.5)
    return chart.markup()


def _steps(points: Points) -> Points:
    steps = points[:1]
    for x, y in points[1:]:
        if y != steps[-1][1]:
            steps += [(x, steps[-1][1]), (x, y)]
    return [*steps, points[-1]]
