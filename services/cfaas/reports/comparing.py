"""What differs between two results of one request, found by comparing their tables."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from cfaas.messages import say
from cfaas.reports.layout import Cell, Column, Row, Table, Value, decimals, numbers_in, written
from cfaas.reports.tabulating import Result, tables_of, warnings_of
from cfaas.schemas.scenarios import Difference
from cfaas.schemas.searches import Kind

MOST_LISTED = 12
"""Of the verdicts, and of the figures. The others are counted."""
_SAME = 1e-6
"""As a share. Figures that are closer differ by rounding alone."""
_NOTHING = Cell(None)


class _Place(NamedTuple):
    table: Table
    row: Row
    column: Column
    cell: Cell


def differences(kind: Kind, before: Result, after: Result) -> list[Difference]:
    old, new = _places(kind, before), _places(kind, after)
    places = new | {key: its for key, its in old.items() if key not in new}
    pairs = (
        (place, old[key].cell if key in old else _NOTHING, place.cell if key in new else _NOTHING)
        for key, place in places.items()
    )
    changed = [pair for pair in pairs if not _is_same(*pair[1:])]
    verdicts = [pair for pair in changed if pair[0].column.kind == "verdict"]
    figures = [pair for pair in changed if pair[0].column.kind != "verdict"]
    found = [_difference(*pair) for pair in verdicts[:MOST_LISTED]]
    found += [*_of_question(before, after), *_of_warnings(before, after)]
    found += [_difference(*pair) for pair in figures[:MOST_LISTED]]
    if more := len(verdicts[MOST_LISTED:]) + len(figures[MOST_LISTED:]):
        detail = say("Other figures that differ: {count:,}.", count=more)
        found.append(Difference(kind="more", name=say("Others"), after=more, detail=detail))
    return found


def _places(kind: Kind, result: Result) -> dict[Any, _Place]:
    found, seen = {}, Counter[Any]()
    for table in (its for its in tables_of(kind, result) if not its.is_repeat):
        for row in table.rows:
            seen[name := (table.title, row.label)] += 1  # Two rows may have one label.
            for column, cell in zip(table.columns, row.cells, strict=True):
                found[name, seen[name], column.title] = _Place(table, row, column, cell)
    return found


def _is_same(old: Cell, new: Cell) -> bool:
    if isinstance(old.value, str | None) or isinstance(new.value, str | None):
        return old.value == new.value
    ours, theirs = [old.value, *(old.interval or ())], [new.value, *(new.interval or ())]
    near = _SAME * max(map(abs, ours))
    return len(ours) == len(theirs) and all(
        math.isclose(one, other, abs_tol=near) for one, other in zip(ours, theirs, strict=True)
    )


def _difference(place: _Place, old: Cell, new: Cell) -> Difference:
    name = say(
        "{column} for {row} ({table})",
        column=place.column.title,
        row=written(place.row.label),
        table=place.table.title,
    )
    places = decimals(numbers_in([old, new]))
    # A small move needs more digits to be seen.
    places = next((n for n in range(places, places + 7) if _said(old, n) != _said(new, n)), places)
    values = {"name": name, "old": _said(old, places), "new": _said(new, places)}
    if old.value is None:
        detail = say("{name} is new: {new}.", **values)
    elif new.value is None:
        detail = say("{name} is gone. It was {old}.", **values)
    else:
        detail = say("{name} went from {old} to {new}.", **values)
    return Difference(
        kind="verdict" if place.column.kind == "verdict" else "figure",
        name=name,
        before=_kept(old.value),
        after=_kept(new.value),
        before_interval=old.interval,
        after_interval=new.interval,
        detail=detail,
    )


def _kept(value: Value) -> Value:
    """Plain text would be looked up in the catalogue, and a user's level may be called "low"."""
    return say("{text}", text=value) if isinstance(value, str) else value


def _said(cell: Cell, places: int) -> str:
    if isinstance(cell.value, str):
        return say("'{text}'", text=cell.value)
    if not cell.interval:
        return written(cell.value, places)
    value, low, high = (written(its, places) for its in (cell.value, *cell.interval))
    return say("{value} (95% interval {low} to {high})", value=value, low=low, high=high)


def _of_question(before: Result, after: Result) -> Iterator[Difference]:
    """Words such as "last week" count from the table's end, so new rows change what is asked."""
    old, new = (its["interpreted"] | {"language": None} for its in (before, after))
    if old != new:
        detail = say("The request is now read as: {understood}", understood=after["understood"])
        yield _worded(
            "question", say("Question"), before["understood"], after["understood"], detail
        )
    old, new = ((its.get("answer") or its) for its in (before, after))
    if (rows := (old.get("rows"), new.get("rows"))) and None not in rows and rows[0] != rows[1]:
        detail = say("It covered {old:,} rows, and now covers {new:,}.", old=rows[0], new=rows[1])
        yield _worded("question", say("Rows"), *rows, detail)
    if old.get("period") and new.get("period") and old["period"] != new["period"]:
        spans = [
            say("{low} to {high}", low=its["period"]["start"], high=its["period"]["end"])
            for its in (old, new)
        ]
        detail = say("It forecast {old}, and now forecasts {new}.", old=spans[0], new=spans[1])
        yield _worded("question", say("Time"), spans[0], spans[1], detail)


def _of_warnings(before: Result, after: Result) -> Iterator[Difference]:
    """They are matched by code, since their words hold figures and follow the language."""
    old, new = ({one["code"]: one["detail"] for one in warnings_of(its)} for its in (before, after))
    for code in (its for its in new if its not in old):
        detail = say("There is a new warning: {warning}", warning=new[code])
        yield _worded("warning", code, None, new[code], detail)
    for code in (its for its in old if its not in new):
        detail = say("This warning is gone: {warning}", warning=old[code])
        yield _worded("warning", code, old[code], None, detail)


def _worded(
    kind: Literal["question", "warning"], name: str, old: Any, new: Any, detail: str
) -> Difference:
    return Difference(kind=kind, name=name, before=old, after=new, detail=detail)
