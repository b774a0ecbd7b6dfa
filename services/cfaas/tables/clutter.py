"""Rows that are not records: empty ones, totals and footnotes."""

import polars as pl

from cfaas.tables.cells import Cells

_TOTAL = (
    r"(?i)^(?:(?:grand |sub-?)?totals?|sum|average|mean|summe|gesamt"
    r"|[合总總小共]\s*[计計]|汇总|平均值?)\s*[:：]?$"
)
_SUBTOTAL = r"(?i)\s(?:total|汇总)$"
_TAIL_ROWS = 20


def clutter(columns: list[Cells], first: Cells, time: Cells | None) -> tuple[pl.Series, list[str]]:
    """Which rows to drop, and notes that say why. `first` is the file's first column."""
    empty = _empty(columns)
    footnotes = _footnotes(columns, first, empty)
    totals = _totals([first, *columns], time, empty | footnotes)
    notes = [
        f"Dropped as {what}: {_listed(first.rows.filter(rows))}."
        for what, rows in (("empty", empty), ("footnotes", footnotes), ("totals", totals))
        if rows.any()
    ]
    return empty | footnotes | totals, notes


def _empty(columns: list[Cells]) -> pl.Series:
    empty = columns[0].values.is_null()
    for cells in columns[1:]:
        empty &= cells.values.is_null()
    return empty


def _footnotes(columns: list[Cells], first: Cells, empty: pl.Series) -> pl.Series:
    """Last rows that hold nothing but words in their first cell."""
    notes = pl.zeros(empty.len(), pl.Boolean, eager=True)
    others = [cells for cells in columns if cells is not first]
    if not others or not first.is_text:
        return notes
    alone = _empty(others)
    for index in reversed((~empty).arg_true().tail(_TAIL_ROWS)):
        if not alone[index] or first.values[index][0].isdigit():
            break
        notes[index] = True
    return notes


def _totals(columns: list[Cells], time: Cells | None, dropped: pl.Series) -> pl.Series:
    """A row that says "total" and has no time; or the last row, if no other says so there."""
    totals = pl.zeros(dropped.len(), pl.Boolean, eager=True)
    tail = (~dropped).arg_true().tail(_TAIL_ROWS)
    texts = [cells.values for cells in columns if cells.is_text]
    if time is not None:
        timeless = time.values.is_null()
        if time.is_text:
            timeless |= ~time.values.str.contains(r"\d")
        suspects = (timeless & ~dropped).arg_true()
        for text in texts:
            said = text.gather(suspects).str.contains(f"{_TOTAL}|{_SUBTOTAL}")
            totals.scatter(suspects.filter(said), True)
        return totals
    for index in reversed(tail):
        if not any(
            text.slice(index, 1).str.contains(_TOTAL).any() and (text == text[index]).sum() == 1
            for text in texts
        ):
            break
        totals[index] = True
    return totals


def _listed(rows: pl.Series) -> str:
    more = f" and {rows.len() - 5:,} more" if rows.len() > 5 else ""
    return f"row{'s' * (rows.len() > 1)} {', '.join(map(str, rows.head(5)))}{more}"
