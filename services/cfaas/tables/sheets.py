"""What every file format gives: grids of cells in which a header can be looked for."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.tables.cells import Cells


@dataclass(frozen=True)
class Sheet:
    """One way to see a file: a worksheet, or its text under one separator.

    `head` is the first rows as text. `load(header, positions)` gives those columns' cells below
    `head[header]`. `decimal` is the mark to assume when no number proves one. `height` is the
    file's own count of its rows, and `workbook` names all the sheets of this one's.
    """

    format: str
    head: list[list[str]]
    load: Callable[[int, list[int]], list[Cells]]
    decimal: str | None = None
    encoding: str | None = None
    name: str | None = None
    height: int = 0
    workbook: tuple[str, ...] = ()

    @property
    def encoding_is_guessed(self) -> bool:
        return not (self.encoding or "utf").startswith("utf")


def columns_of(frame: pl.DataFrame, first_row: int) -> list[Cells]:
    rows = pl.int_range(first_row, first_row + frame.height, dtype=pl.UInt32, eager=True)
    return [Cells(name, values_of(frame, name), rows) for name in frame.columns]


def values_of(table: pl.DataFrame, name: str) -> pl.Series:
    """Unnamed, since Polars takes some names, such as `*` and `^a$`, for patterns."""
    return table.get_column(name).alias("")


def unreadable(detail: str, **extra: object) -> InvalidInput:
    return InvalidInput(detail, code="unreadable_table", pointer=None, **extra)
