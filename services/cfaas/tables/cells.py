"""One column as a file holds it, before it is given a type."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.messages import ITEMS, say
from cfaas.schemas.report import Conventions

SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
# Missing only beside numbers, or yes and no: among names, NA may be North America.
NO_VALUE = ["na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", ".", "..", ":"]
_TICKS_A_DAY = {"ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
_CALENDAR_DAYS = (-719_162, 2_932_897)  # The years 1 to 9999, counted from 1970.
_NARROW = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | {"−": "-", "–": "-"}


class BadCells(InvalidInput):
    """A refusal that names the first bad cell, and knows the `rows` of those like it."""

    rows: pl.Series


@dataclass(frozen=True)
class Cells:
    """`rows` numbers the cells as a spreadsheet would.

    Where a worksheet's column mixes text and numbers, `values` is all text and `exact` holds the
    cells that are true numbers, which no decimal mark may reinterpret. `earlier` is what the
    stored rows' file proved, and `proven` collects what this one does. `streamed` cells come a few
    at a time, so their order proves nothing.
    """

    name: str
    values: pl.Series
    rows: pl.Series
    exact: pl.Series | None = None
    notes: list[str] = field(default_factory=list)
    earlier: Conventions = field(default_factory=Conventions)
    proven: dict[str, str] = field(default_factory=dict)
    streamed: bool = False

    @property
    def is_text(self) -> bool:
        return self.values.dtype == pl.String

    def holding(self, values: pl.Series) -> Self:
        return replace(self, values=values)

    def filter(self, keep: pl.Series) -> Self:
        exact = None if self.exact is None else self.exact.filter(keep)
        values, rows = self.values.filter(keep), self.rows.filter(keep)
        return replace(self, values=values, rows=rows, exact=exact)

    def gather(self, places: pl.Series) -> Self:
        exact = None if self.exact is None else self.exact.gather(places)
        values, rows = self.values.gather(places), self.rows.gather(places)
        return replace(self, values=values, rows=rows, exact=exact)

    def refuse(self, bad: pl.Series, why: str, code: str = "bad_cell", **extra: Any) -> None:
        """Raise for the first cell that `bad` marks, if there is one."""
        found = bad.arg_true()
        if found.is_empty():
            return
        row, value = self.rows[found[0]], self.values.slice(found[0], 1).cast(pl.String)[0]
        shown = say("the empty cell") if value is None else f"'{shorten(value)}'"
        others = say(" Later rows are like it.") if found.len() > 1 else ""
        refusal = BadCells(
            say(
                "Row {row}, column '{name}': {shown} {why}{others}",
                row=row,
                name=self.name,
                shown=shown,
                why=why,
                others=others,
            ),
            code=code,
            row=row,
            column=self.name,
            **extra,
        )
        refusal.rows = self.rows.gather(found)
        raise refusal


def tidied(cells: Cells, missing: Iterable[str]) -> Cells:
    """The cells as bare text, a number, a truth value or a moment, with null for what is empty."""
    values = cells.values
    if isinstance(values.dtype, pl.Categorical | pl.Enum | pl.Null | pl.Time):
        values = values.cast(pl.String)
    if values.dtype == pl.String:
        values = values.str.strip_chars(" \t\r\n\0\xa0\u3000\u200b\ufeff")
        if values.str.starts_with('"').any():  # A space after the separator leaves the quotes on.
            values = values.str.replace(r'^"([^"]*)"$', "${1}")
        return cells.holding(blank(values, values.is_in(["", *SPREADSHEET_ERRORS, *missing])))
    if values.dtype.is_float():
        return cells.holding(values.cast(pl.Float64).fill_nan(None))
    if isinstance(values.dtype, pl.Date | pl.Datetime):
        ticks = values.to_physical()
        days = ticks / _TICKS_A_DAY.get(getattr(values.dtype, "time_unit", ""), 1)
        cells.holding(ticks).refuse(~days.is_between(*_CALENDAR_DAYS), say("is on no calendar."))
        return cells
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return cells
    raise InvalidInput(
        say(
            "Column '{name}' holds {base_type} values. Use numbers, text, truth values, dates or"
            " times.",
            name=cells.name,
            base_type=values.dtype.base_type(),
        ),
        code="bad_cell",
        column=cells.name,
    )


def blank(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None) if where.any() else values


def narrowed(text: pl.Series) -> pl.Series:
    """Numbers or dates in lower case, with ASCII digits, signs and spaces."""
    text = text.str.replace_many(_NARROW).str.replace_all(r"\s+", " ").str.to_lowercase()
    return blank(text, text.is_in([*NO_VALUE, "none"]))


def fold(name: str) -> str:
    """What stays of a name when case, width and spacing are ignored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def loose_name(name: str) -> str:
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", fold(name))


def listed(rows: pl.Series) -> str:
    more = say(" and {count:,} more", count=rows.len() - 5) if rows.len() > 5 else ""
    if rows.len() == 1:
        return say("row {row}", row=rows[0])
    return say("rows {rows}{more}", rows=ITEMS.join(map(str, rows.head(5))), more=more)


def shorten(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:60]}…"
