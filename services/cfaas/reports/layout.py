"""A table of figures and its chart, in terms that both a workbook and a page can draw."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from cfaas.messages import Language, Message, say, translate

MOST_BARS = 25
COLOURS = ("#4F46E5", "#C2600A", "#7A8499")

Value = float | str | None


class Cell(NamedTuple):
    value: Value
    interval: Sequence[float] | None = None


class Column(NamedTuple):
    title: str
    kind: Literal["figure", "percent", "verdict", "text"] = "figure"
    """A `percent` is in hundredths, as `delta_pct` is."""

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("figure", "percent")


class Row(NamedTuple):
    label: str | float
    """A number is a place on a curve's axis."""
    cells: Sequence[Cell]


class Chart(NamedTuple):
    kind: Literal["bars", "lines"]
    columns: Sequence[int]
    """Bars take one. Each cell's interval is drawn with it."""


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    heading: str
    """Of the rows' labels."""
    columns: Sequence[Column]
    rows: Sequence[Row]
    chart: Chart | None = None
    note: str | None = None
    is_repeat: bool = False
    """Its figures stand in another table, and are here to be drawn."""

    def has_intervals(self, column: int) -> bool:
        return any(row.cells[column].interval for row in self.rows)

    def trimmed(self) -> "Table":
        """Without the columns that are empty on every row, or a chart that would show nothing."""
        kept = [
            at
            for at in range(len(self.columns))
            if any(row.cells[at].value is not None for row in self.rows)
        ]
        drawn = [kept.index(at) for at in (self.chart.columns if self.chart else ()) if at in kept]
        return replace(
            self,
            columns=[self.columns[at] for at in kept],
            rows=[Row(row.label, [row.cells[at] for at in kept]) for row in self.rows],
            chart=Chart(self.chart.kind, drawn) if self.chart and drawn else None,
        )

    @property
    def charted(self) -> Sequence[Row]:
        return self.rows[:MOST_BARS] if self.chart and self.chart.kind == "bars" else self.rows

    @property
    def caption(self) -> str:
        """Of its chart."""
        assert self.chart
        titles = say(" and ").join(self.columns[at].title for at in self.chart.columns)
        if any(map(self.has_intervals, self.chart.columns)):
            titles = say("{figures}, with 95% intervals", figures=titles)
        if (shown := len(self.charted)) < len(self.rows):
            return say(
                "{chart} (the first {shown} of {count:,})",
                chart=titles,
                shown=shown,
                count=len(self.rows),
            )
        return titles


def decimals(values: Sequence[float], digits: int = 4) -> int:
    """Enough to show `digits` of each value, and two of the spread between them."""
    sizes = [abs(value) for value in values if value]
    if not sizes or all(float(size).is_integer() for size in sizes):
        return 0
    needed = digits - 1 - math.floor(math.log10(max(sizes)))
    if spread := max(values) - min(values):
        needed = max(needed, min(1 - math.floor(math.log10(spread)), needed + 3))
    return min(max(needed, 0), 20)


def decimals_of(cell: Cell) -> int:
    """A figure and the ends of its interval get the same."""
    return decimals(
        [] if isinstance(cell.value, str | None) else [cell.value, *(cell.interval or ())]
    )


def written(value: Value, places: int | None = None) -> str:
    if isinstance(value, str | None):
        return "–" if value is None else value
    return f"{value:z,.{decimals([value]) if places is None else places}f}"


def written_interval(cell: Cell) -> str:
    low, high = (written(end, decimals_of(cell)) for end in cell.interval or ())
    return say("{low} to {high}", low=low, high=high)


def in_language(text: str, language: Language) -> str:
    """A user's text stays as it is, even if it is spelled as one of our sentences."""
    return str(translate(text, language)) if isinstance(text, Message) else text


def text_width(text: str) -> int:
    """In Latin letters. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def numbers_in(cells: list[Cell]) -> list[float]:
    """Their figures, and the ends of their intervals."""
    found = (its for cell in cells for its in (cell.value, *(cell.interval or ())))
    return [its for its in found if not isinstance(its, str | None)]


def round_ticks(values: list[float]) -> tuple[list[float], float]:
    """About five round numbers that span the values, and the step between them."""
    low, high = min(values, default=0), max(values, default=0)
    rough = (max(high - low, 1e-6 * abs(high)) or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(its * power for its in (1, 2, 5, 10, 20) if its * power >= rough)
    first = math.floor(low / step)
    return [at * step for at in range(first, max(math.ceil(high / step), first + 1) + 1)], step
