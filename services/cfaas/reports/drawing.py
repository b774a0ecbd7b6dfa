"""Where the marks of a table's chart go, for a page to draw as SVG."""

import math
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from cfaas.reports.layout import COLOURS, Cell, Table, numbers_in, round_ticks, written

WIDTH, MARGIN, BAR_STEP, LINES_HEIGHT = 720, 36, 24, 240
LABELS_WIDTH, AXIS_WIDTH = 230, 84

Point = tuple[float, float]


class Label(NamedTuple):
    x: float
    y: float
    text: str
    anchor: str


class Line(NamedTuple):
    style: str
    """A class of the page's: `grid`, `zero`, `bar`, `whisker`, `band`, `dot` or `series`."""
    points: list[Point]
    colour: str | None = None


@dataclass
class Drawing:
    height: float
    lines: list[Line] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)


class _Axis:
    """A linear scale whose ends are round numbers."""

    def __init__(self, values: list[float], start: float, end: float) -> None:
        self._ticks, step = round_ticks(values)
        self._places, self._start, self._end = max(-math.floor(math.log10(step)), 0), start, end

    def __call__(self, value: float) -> float:
        share = (value - self._ticks[0]) / (self._ticks[-1] - self._ticks[0])
        return round(self._start + share * (self._end - self._start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        return [(self(tick), written(tick, self._places)) for tick in self._ticks]


def drawing_of(table: Table) -> Drawing:
    assert table.chart
    columns = [[row.cells[at] for row in table.charted] for at in table.chart.columns]
    if table.chart.kind == "bars":
        return _bars(table, columns[0])
    drawing = _lines(table, columns)
    titles = (table.columns[at].title for at in table.chart.columns)
    drawing.legend = list(zip(titles, COLOURS, strict=False))
    return drawing


def _bars(table: Table, cells: list[Cell]) -> Drawing:
    bottom = BAR_STEP * len(cells) + 4
    drawing, x = Drawing(bottom + 22), _Axis([0, *numbers_in(cells)], LABELS_WIDTH, WIDTH - MARGIN)
    for at, text in x.ticks():
        drawing.lines.append(Line("grid", [(at, 0), (at, bottom)]))
        drawing.labels.append(Label(at, bottom + 14, text, "middle"))
    for place, (row, cell) in enumerate(zip(table.charted, cells, strict=True)):
        y = BAR_STEP * (place + 0.5) + 2
        drawing.labels.append(Label(LABELS_WIDTH - 10, y + 4, written(row.label), "end"))
        if not isinstance(cell.value, str | None):
            drawing.lines.append(Line("bar", [(x(0), y), (x(cell.value), y)]))
        if cell.interval:
            ends = [[(x(end), y - 4), (x(end), y + 4), (x(end), y)] for end in cell.interval]
            drawing.lines.append(Line("whisker", ends[0] + ends[1][::-1]))
    drawing.lines.append(Line("zero", [(x(0), 0), (x(0), bottom)]))
    return drawing


def _lines(table: Table, columns: list[list[Cell]]) -> Drawing:
    drawing, right = Drawing(LINES_HEIGHT + 40), WIDTH - MARGIN
    y = _Axis([its for cells in columns for its in numbers_in(cells)], LINES_HEIGHT, 8)
    for at, text in y.ticks():
        drawing.lines.append(Line("grid", [(AXIS_WIDTH, at), (right, at)]))
        drawing.labels.append(Label(AXIS_WIDTH - 8, at + 4, text, "end"))
    labels = [row.label for row in table.rows]
    if numbers := [label for label in labels if not isinstance(label, str)]:
        x = _Axis(numbers, AXIS_WIDTH, right)
        places, ticks = list(map(x, numbers)), x.ticks()
    else:
        step = (right - AXIS_WIDTH) / len(labels)
        places = [round(AXIS_WIDTH + step * (at + 0.5), 1) for at in range(len(labels))]
        ticks = list(zip(places, map(str, labels), strict=True))[:: math.ceil(len(labels) / 4)]
    drawing.labels += [Label(at, LINES_HEIGHT + 16, text, "middle") for at, text in ticks]
    middle = (AXIS_WIDTH + right) / 2
    drawing.labels.append(Label(middle, LINES_HEIGHT + 34, table.heading, "middle"))
    for cells, colour in zip(columns, COLOURS, strict=False):
        marks = list(zip(places, cells, strict=True))
        # A missing value breaks the line.
        for _, run in groupby(marks, lambda mark: mark[1].interval is None):
            spans = [(at, cell.interval) for at, cell in run if cell.interval]
            outline = [(at, y(low)) for at, (low, _) in spans]
            outline += [(at, y(high)) for at, (_, high) in reversed(spans)]
            drawing.lines += [Line("band", outline, colour)] if outline else []
        for _, run in groupby(marks, lambda mark: mark[1].value is None):
            points = [
                (at, y(its.value)) for at, its in run if not isinstance(its.value, str | None)
            ]
            drawing.lines += [Line("series", points, colour)] if points else []
            if len(cells) <= 40 or len(points) == 1:
                drawing.lines += [Line("dot", [point, point], colour) for point in points]
    return drawing
