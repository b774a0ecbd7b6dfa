"""Rows that are not records: empty ones, totals and footnotes."""

import polars as pl

from cfaas.messages import say
from cfaas.tables.cells import Cells, listed
from cfaas.tables.totals import find_totals

_TAIL_ROWS = 20


def clutter(
    columns: list[Cells], leading: list[Cells], time: Cells | None
) -> tuple[pl.Series, list[str]]:
    """Which rows to drop, and notes that say why. `leading` are the file's first columns."""
    first, empty = leading[0], _empty(columns)
    footnotes = _footnotes(columns, first, empty)
    others = [cells for cells in columns if not any(cells is one for one in leading)]
    totals, doubtful = find_totals([*leading, *others], time, ~(empty | footnotes))
    notes: list[str] = [
        say("{what}: {rows}.", what=what, rows=listed(first.rows.filter(rows)))
        for what, rows in (
            (say("Dropped as empty"), empty),
            (say("Dropped as footnotes"), footnotes),
            (say("Dropped as totals"), totals),
            (say("Kept, as named like totals but not the sum of other rows"), doubtful),
        )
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
        # A word that other rows have too is a level, on a row whose other cells are empty.
        word = first.values[index] if alone[index] else None
        if word is None or word[0].isdigit() or (first.values.filter(~alone) == word).any():
            break
        notes[index] = True
    return notes
