"""Charts with a row for each method: box plots and mean ranks."""

from collections.abc import Collection, Mapping, Sequence
from statistics import quantiles

from swarmseg.report.charts.axes import Frame, Scale, gap_scale
from swarmseg.report.charts.drawing import GRID, INK, WIDTH, Dot, Drawing, Line, Text, text_width

BLUE, PALE_BLUE, GREY = "#1f63b5", "#b9d2f0", "#8b95a3"


def box_chart(gaps: Mapping[str, Sequence[float]], quantity: str) -> Drawing:
    """The quartiles of each method's percentages above the best. Whiskers reach the extremes."""
    scale = gap_scale(max(map(max, gaps.values())))
    frame, heights = _rows("Spread of results", gaps, scale, f"{quantity}, % above the best")
    for y, values in zip(heights, gaps.values(), strict=True):
        quartiles = quantiles(values, method="inclusive") if len(values) > 1 else [values[0]] * 3
        low, first, median, third, high = (
            frame.x(scale, value) for value in (min(values), *quartiles, max(values))
        )
        frame.drawing.add(
            Line([(low, y), (high, y)], BLUE),
            Line([(first, y), (third, y)], PALE_BLUE, 10),
            *(Line([(x, y - 3), (x, y + 3)], BLUE) for x in (low, high)),
            Line([(median, y - 6), (median, y + 6)], INK, 2),
        )
    return frame.drawing


def ranks_chart(ranks: Mapping[str, float], behind: Collection[str], quantity: str) -> Drawing:
    """Mean ranks. The methods `behind` the leader, by a significant test, are hollow."""
    ticks = range(1, len(ranks) + 1, 1 + len(ranks) // 11)
    scale = Scale(1, len(ranks), {rank: str(rank) for rank in ticks})
    frame, heights = _rows("Ranking", ranks, scale, f"mean rank by {quantity} (1 is best)")
    for y, (method, rank) in zip(heights, ranks.items(), strict=True):
        x, colour = frame.x(scale, rank), GREY if method in behind else BLUE
        frame.drawing.add(Line([(frame.left, y), (x, y)], GRID, 2), Dot(x, y, colour, 4.5))
        if method in behind:
            frame.drawing.add(Dot(x, y, "#ffffff", 3))
    return frame.drawing


def _rows(
    title: str, methods: Collection[str], scale: Scale, axis_title: str
) -> tuple[Frame, list[float]]:
    drawing = Drawing(title, max(253 if len(methods) <= 3 else 338, 48 + 19 * len(methods)))
    frame = Frame(drawing, 16 + max(map(text_width, methods)), WIDTH - 24, top=6)
    frame.draw_x_axis(scale, axis_title)
    step = (frame.bottom - frame.top) / len(methods)
    heights = [frame.top + step * (row + 0.5) for row in range(len(methods))]
    for y, method in zip(heights, methods, strict=True):
        drawing.add(Text(frame.left - 10, y, method, "end", INK))
    return frame, heights
