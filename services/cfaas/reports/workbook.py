"""A report as an Excel workbook. Figures are numbers, and each chart reads its table's cells."""

import math
import re
from functools import cache
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname, xl_range_abs

from cfaas.messages import Language, say
from cfaas.reports.chapters import Passage, Report
from cfaas.reports.layout import (
    COLOURS,
    Cell,
    Table,
    decimals,
    decimals_of,
    in_language,
    numbers_in,
    round_ticks,
    text_width,
)

LABEL_WIDTH, FIGURE_WIDTH, FIGURE_COLUMNS = 34, 13, 9
"""Widths are in characters."""
LINE_POINTS, ROW_PIXELS, CHART_PIXELS = 15, 20, 900
HIDDEN = 26
"""The first of the hidden columns, which hold the lengths of error bars."""
PARAGRAPH = 1500
"""In characters. A row cannot be made high enough for more."""

_HEADER = {"bold": True, "bg_color": "#EEEFFE", "bottom": 1, "valign": "bottom"}
_NOT_IN_A_TAB = re.compile(r"[\[\]:*?/\\'!\"\x00-\x1f\ufffe-\U0010ffff]")
_GRID = {"visible": True, "line": {"color": "#E3E7EF"}}


def as_workbook(report: Report) -> bytes:
    # In memory, so that no temporary file holds a tenant's figures.
    book = Workbook(file := BytesIO(), {"in_memory": True})
    book.set_properties({"created": report.made_at})
    sheet = _Sheet(book, in_language(say("Overview"), report.language), report.language)
    sheet.paragraph(report.title, bold=True, font_size=16)
    sheet.paragraph(report.byline, font_color="#556074")
    sheet.passage(report.contents)
    if table := report.side_by_side:
        sheet.table(table)
    for number, chapter in enumerate(report.chapters, 1):
        tab = f"{number} {_NOT_IN_A_TAB.sub(' ', chapter.name)}"[:31].strip()
        sheet = _Sheet(book, tab, report.language)
        sheet.paragraph(chapter.name, bold=True, font_size=16)
        # A table may run to thousands of rows, so all the text comes first.
        for passage in (*chapter.opening, *chapter.closing):
            sheet.passage(passage)
        for table in chapter.tables:
            sheet.table(table)
    book.close()
    return file.getvalue()


class _Sheet:
    """Writes downward, one part after another."""

    def __init__(self, book: Any, name: str, language: Language) -> None:
        self._book, self._sheet, self._language = book, book.add_worksheet(name), language
        self._style = cache(lambda **style: book.add_format({"valign": "top"} | style))
        self._row = 0
        self._sheet.hide_gridlines(2)
        self._sheet.set_paper(9)
        self._sheet.fit_to_pages(1, 0)
        self._sheet.set_column(0, 0, LABEL_WIDTH)
        self._sheet.set_column(1, 20, FIGURE_WIDTH)
        self._sheet.set_column(HIDDEN, HIDDEN + 9, None, None, {"hidden": True})

    def paragraph(self, text: str, **style: Any) -> None:
        text, scale = self._said(text), style.get("font_size", 11) / 11
        for start in range(0, len(text), PARAGRAPH):
            part = text[start : start + PARAGRAPH]
            self._sheet.merge_range(self._row, 0, self._row, FIGURE_COLUMNS, "", self._style())
            lines = self._text(
                0, part, (LABEL_WIDTH + FIGURE_COLUMNS * FIGURE_WIDTH) / scale, style
            )
            self._end_row(lines * scale)

    def passage(self, passage: Passage) -> None:
        self._heading(passage.title)
        style = {"bg_color": "#FDF3DF"} if passage.is_warning else {}
        for line in passage.lines:
            self.paragraph(line, **style)

    def table(self, table: Table) -> None:
        self._heading(table.title)
        if table.note:
            self.paragraph(table.note, font_color="#556074")
        if not table.chart:
            self._cells(table)
            return
        self.paragraph(table.caption, font_color="#556074")
        top, is_bars = self._row, table.chart.kind == "bars"
        height = 4 + math.ceil(1.3 * len(table.charted)) if is_bars else 16
        self._row += height + 1
        header = self._row
        chart = self._chart(table, header, self._cells(table))
        chart.set_size({"width": CHART_PIXELS, "height": height * ROW_PIXELS})
        self._sheet.insert_chart(top, 0, chart, {"description": self._said(table.caption)})

    def _heading(self, title: str) -> None:
        self._row += 1
        self.paragraph(title, bold=True, font_size=12, font_color="#3F37C4")

    def _cells(self, table: Table) -> list[int]:
        """Returns where each of the table's columns went. An interval takes the two after it."""
        titles, starts = [(table.heading, "left")], []
        ranged = [table.has_intervals(at) for at in range(len(table.columns))]
        for column, has_intervals in zip(table.columns, ranged, strict=True):
            starts.append(len(titles))
            titles.append((column.title, "right" if column.is_numeric else "left"))
            titles += [(say("95% low"), "right"), (say("95% high"), "right")] * has_intervals
        self._end_row(
            max(
                self._text(at, title, None, _HEADER | _aligned(align, at))
                for at, (title, align) in enumerate(titles)
            )
        )
        for row in table.rows:
            lines = self._cell(0, Cell(row.label), align="left")
            for start, column, cell in zip(starts, table.columns, row.cells, strict=True):
                align = "right" if column.is_numeric else "left"
                lines = max(lines, self._cell(start, cell, align, column.kind == "percent"))
            self._end_row(lines)
        return starts

    def _cell(self, column: int, cell: Cell, align: str, is_percent: bool = False) -> int:
        if isinstance(cell.value, str):
            return self._text(column, cell.value, None, _aligned(align, column))
        if cell.value is not None:
            places = decimals([cell.value], 3) if is_percent else decimals_of(cell)
            pattern = f"#,##0.{'0' * places}".rstrip(".") + "%" * is_percent
            # Shrunk, a long figure is still read, where it would otherwise show as ###.
            style = self._style(num_format=pattern, align=align, shrink=True)
            for at, value in enumerate([cell.value, *(cell.interval or ())], column):
                self._sheet.write_number(self._row, at, value / 100 if is_percent else value, style)
        return 1

    def _text(self, column: int, text: str, width: float | None, style: dict[str, Any]) -> int:
        """Never as a formula or a link, even once it is edited. Returns the lines that it takes."""
        text, cell = self._said(text), self._style(text_wrap=True, quote_prefix=True, **style)
        if text.startswith("<r>"):  # XlsxWriter would take it for rich text's own XML.
            self._sheet.write_rich_string(self._row, column, *text[:2], text[2:], cell)
        else:
            self._sheet.write_string(self._row, column, text, cell)
        width = width or (FIGURE_WIDTH if column else LABEL_WIDTH) - 1
        return sum(math.ceil(1.1 * text_width(line) / width) or 1 for line in text.split("\n"))

    def _end_row(self, lines: float) -> None:
        """No program fits a merged row to its text."""
        if lines > 1:
            self._sheet.set_row(self._row, min(lines * LINE_POINTS, 409))
        self._row += 1

    def _said(self, text: str) -> str:
        return in_language(text, self._language)

    def _chart(self, table: Table, header: int, starts: list[int]) -> Any:
        """Every name is a reference to a cell, since a name given as text may be a formula."""
        assert table.chart
        rows, sheet, is_bars = table.charted, self._sheet.name, table.chart.kind == "bars"
        options = {"type": "bar" if is_bars else "line"}
        if not (is_bars or isinstance(rows[0].label, str)):
            options = {"type": "scatter", "subtype": "straight_with_markers"}
        chart, last = self._book.add_chart(options), header + len(rows)
        for at, colour in zip(table.chart.columns, COLOURS, strict=False):
            series: dict[str, Any] = {
                "name": [sheet, header, starts[at]],
                "categories": [sheet, header + 1, 0, last, 0],
                "values": [sheet, header + 1, starts[at], last, starts[at]],
            }
            if is_bars:
                series |= {"fill": {"color": "#A5A1F2"}, "gap": 60}
            else:
                fill = {"fill": {"color": colour}, "border": {"color": colour}}
                marker = {"type": "circle" if len(rows) <= 40 else "none", "size": 4} | fill
                series |= {"line": {"color": colour, "width": 1.5}, "marker": marker}
            if table.has_intervals(at):
                line = {"color": "#161B2E" if is_bars else colour}
                series["y_error_bars"] = self._error_bars(table, header, at) | {"line": line}
            chart.add_series(series)
        chart.set_title({"none": True})
        chart.set_legend({"none": True} if is_bars else {"position": "bottom"})
        labels = {"label_position": "low", "major_gridlines": {"visible": False}}
        figures: dict[str, Any] = {"major_gridlines": _GRID, "num_format": "General"}
        chart.show_hidden_data()
        # Left to itself, an axis cuts error bars off, and may start near the shortest bar.
        drawn = numbers_in([row.cells[at] for row in rows for at in table.chart.columns])
        ticks, step = round_ticks([0, *drawn] if is_bars else drawn)
        figures |= {"min": ticks[0], "max": ticks[-1], "major_unit": step}
        if is_bars:
            chart.set_y_axis(labels | {"reverse": True, "interval_unit": 1})
            chart.set_x_axis(figures | {"label_position": "high"})
        else:
            spacing = {"interval_unit": math.ceil(len(rows) / 7)}
            chart.set_x_axis(labels | spacing | {"name": [sheet, header, 0]})
            chart.set_y_axis(figures | {"label_position": "low"})
        return chart

    def _error_bars(self, table: Table, header: int, at: int) -> dict[str, Any]:
        """They are distances from a figure, which Calc reads only from cells."""
        bars: dict[str, Any] = {"type": "custom"}
        cells = [row.cells[at] for row in table.charted]
        for side, name in enumerate(("minus", "plus")):
            column, reaches = HIDDEN + 2 * at + side, []
            for cell in cells:
                value, ends = cell.value, cell.interval
                reach = ends[side] - value if ends and not isinstance(value, str | None) else 0
                reaches.append(reach if side else -reach)
            self._sheet.write_column(header + 1, column, reaches)
            place = xl_range_abs(header + 1, column, header + len(cells), column)
            bars[f"{name}_values"] = f"={quote_sheetname(self._sheet.name)}!{place}"
            bars[f"{name}_data"] = reaches
        return bars


def _aligned(align: str, column: int) -> dict[str, Any]:
    """Text after a figure is set in from it."""
    return {"align": align, "indent": int(align == "left" and column > 0)}
