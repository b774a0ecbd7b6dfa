"""Tables with a column for each period, as planning sheets have, read as one row for each."""

import re
from dataclasses import replace
from itertools import compress, pairwise

import polars as pl

from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say
from cfaas.schemas.spec import Spec
from cfaas.tables.cells import Cells, fold, loose_name, shorten
from cfaas.tables.dates import MONTH_NUMBERS, are_dates
from cfaas.tables.levels import as_text, read_levels
from cfaas.tables.limits import check_shape

_FEWEST_PERIODS = 3
_MOST_BESIDE = 2  # Columns of figures that are no period, such as an id and a total.
NO_PERIODS = say("No row names periods, such as 2024 or 2024-03. Add one, or remove 'read.wide'.")
_YEAR = r"(?:fy|cy|yr|[xy])? ?((?:1[89]|20)\d\d)(?:\.0)?(?: ?年)?"
_NUMBERED = r"(?:w|wk|week|kw|m|month|q|p|period|day|第) ?(\d{1,3}) ?[周月期天]?|(\d{1,2}) ?[周月]"
_SHORT_MONTH = re.compile(r"([a-z]{3})[- ']{1,2}(\d\d)")
_PACKED = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d)?"
_FIGURE = r"[-+]?[\d,]*\.?\d*|\D*"


def periods_in(row: list[str]) -> dict[int, str]:
    """By position, the headers that name a period, each written as a time column would have it."""
    labels = [re.sub(r" ?\[.*\]$", "", fold(cell[:60])) for cell in row]  # 1995 [YR1995]
    # Jan-24 is a month when February follows it, and may be a day when Jan-25 does.
    months = [found[1] for label in labels if (found := _SHORT_MONTH.fullmatch(label))]
    if all(one != other for one, other in pairwise(months)):
        labels = [re.sub(f"^{_SHORT_MONTH.pattern}$", r"\1 20\2", label) for label in labels]
    # Where there are months or quarters, a year among them is their total.
    for periods in (_dates(labels), map(_place_in_year, labels)):
        if len(named := {at: one for at, one in enumerate(periods) if one}) >= _FEWEST_PERIODS:
            return named
    return {at: year for at, year in enumerate(map(_year, labels)) if year}


def looks_wide(names: list[str], rows: list[list[str]]) -> bool:
    """Whether the periods are plainly that, and hold nearly all the figures of these first rows."""
    periods = periods_in(names)
    cells = [(at, cell.strip()) for row in rows for at, cell in enumerate(row[: len(names)])]
    measures = {at for at, cell in cells if re.fullmatch(r"[-\d.,]+", cell)}.difference(periods)
    is_indicators = {cell for at, cell in cells if at in periods} <= {"0", "1"}
    is_questions = any(re.fullmatch(r"[a-z]\d\d?", fold(names[at])) for at in periods)
    is_plain = not (is_indicators or is_questions)
    return is_plain and len(periods) >= _FEWEST_PERIODS and len(measures) <= _MOST_BESIDE


def _year(label: str) -> str | None:
    return found[1] if (found := re.fullmatch(_YEAR, label)) else None


def _place_in_year(label: str) -> str | None:
    if found := re.fullmatch(_NUMBERED, label):
        return found[1] or found[2]
    return str(MONTH_NUMBERS[label]) if label in MONTH_NUMBERS else None


def _dates(labels: list[str]) -> list[str | None]:
    written = [label for label in labels if not re.fullmatch(_FIGURE, label)]
    dates = set(compress(written, are_dates(pl.Series(written))) if len(written) > 1 else ())
    return [one if one in dates or re.fullmatch(_PACKED, one) else None for one in labels]


def lengthened(
    beside: dict[str, Cells], periods: list[Cells], spec: Spec
) -> tuple[dict[str, Cells], list[str]]:
    """The spec's columns, and notes. `periods` are named after their periods."""
    time, measures = _made_by_periods(beside, spec)
    _check_distinct(periods)
    check_shape(periods[0].values.len() * len(periods), len(beside) + 2)
    cells = _stacked(periods)
    places = pl.int_range(cells.values.len(), eager=True)
    row, period = places % periods[0].values.len(), places // periods[0].values.len()
    columns = {name: its.gather(row) for name, its in beside.items()}
    labels = pl.Series([its.name for its in periods]).gather(period)
    columns[time] = Cells(time, labels, cells.rows)
    notes: list[str] = [
        say(
            "{count:,} columns, '{first}' to '{last}', are periods.",
            count=len(periods),
            first=periods[0].name,
            last=periods[-1].name,
        )
    ]
    if (naming := spec.read.variable_column) is None:
        columns[measures[0]] = replace(cells, name=measures[0])
    else:
        names = columns.pop(naming)
        columns = _side_by_side(columns, cells, names, measures, notes)
    # A period with no figure has not come yet, or was not recorded.
    empty = pl.DataFrame(
        [columns[n].values.is_null().alias(str(i)) for i, n in enumerate(measures)]
    )
    if (unrecorded := empty.select(pl.all_horizontal(pl.all())).to_series()).any() and all(
        name not in spec.variables or spec.variables[name].fill is None for name in measures
    ):
        notes.append(say("Empty cells were left out, for {count:,} rows.", count=unrecorded.sum()))
        columns = {name: its.filter(~unrecorded) for name, its in columns.items()}
    return columns, notes


def _made_by_periods(beside: dict[str, Cells], spec: Spec) -> tuple[str, list[str]]:
    """The spec's columns that the file does not head: one for the periods, and their variables."""
    absent = [name for name in spec.columns if name not in beside]
    times = [name for name in absent if name in (spec.time_column, *spec.time_parts)]
    measures = [name for name in absent if name not in times]
    if len(times) != 1 or not measures or (len(measures) > 1 and not spec.read.variable_column):
        raise InvalidInput(
            say(
                "With 'read.wide', the periods' headers fill one column of the time, and their"
                " cells one variable. The file lacks {names} of the spec's columns. If a column"
                " says which variable each row holds, name it in 'read.variable_column'.",
                names=", ".join(map(repr, absent)) or "none",
            ),
            code="missing_column",
        )
    return times[0], measures


def _check_distinct(periods: list[Cells]) -> None:
    names = pl.Series([cells.name for cells in periods])
    for name in names.filter(names.is_duplicated()).head(1):
        raise InvalidInput(
            say(
                "Two columns are both the period '{name}'. Give each its year, as in 2024-03, and"
                " remove columns of totals.",
                name=name,
            ),
            code="duplicate_column",
        )


def _stacked(periods: list[Cells]) -> Cells:
    rows = pl.concat([cells.rows for cells in periods])
    filled = [cells.values.dtype for cells in periods if cells.values.count()]
    if all(dtype.is_numeric() for dtype in filled):
        return Cells("", pl.concat([cells.values.cast(pl.Float64) for cells in periods]), rows)
    exact = pl.concat([_true_numbers(cells) for cells in periods])
    text = pl.concat([as_text(cells.values) for cells in periods])
    return Cells("", text, rows, exact if exact.count() else None)


def _true_numbers(cells: Cells) -> pl.Series:
    if cells.values.dtype.is_numeric():
        return cells.values.cast(pl.Float64)
    none = pl.repeat(None, cells.values.len(), dtype=pl.Float64, eager=True)
    return none if cells.exact is None else cells.exact


def _side_by_side(
    keys: dict[str, Cells], cells: Cells, names: Cells, measures: list[str], notes: list[str]
) -> dict[str, Cells]:
    """One row for each set of `keys`, with a column for each of the variables in `names`."""
    text = read_levels(names, {}, merge=True)
    spelled = text.drop_nulls().unique(maintain_order=True).to_list()
    frame = pl.DataFrame({str(at): its.values for at, its in enumerate(keys.values())})
    first = frame.with_row_index().select(pl.first("index").over(frame.columns)).to_series()
    places = {}
    for name in measures:
        alike = [one for one in spelled if loose_name(one) == loose_name(name)]
        if not alike:
            raise InvalidInput(
                say(
                    "No row has '{name}' in column '{column}'. {hint}",
                    name=name,
                    column=names.name,
                    hint=suggest(name, spelled),
                ),
                code="missing_column",
                column=name,
            )
        places[name] = text.is_in(alike).arg_true()
        names.gather(places[name]).refuse(
            ~first.gather(places[name]).is_first_distinct(),
            say("has an earlier row too. Add the column that tells them apart to 'entity'."),
            code="duplicate_rows",
        )
    used = pl.concat(list(places.values()))
    if unused := sorted(set(spelled).difference(text.gather(used).unique())):
        shown = ", ".join(f"'{shorten(name)}'" for name in unused[:5])
        notes.append(
            say(
                "Left out, as the spec does not name them: {count:,}, such as {shown}.",
                count=len(unused),
                shown=shown,
            )
        )
    rows = first.gather(used).unique().sort()
    columns = {name: its.gather(rows) for name, its in keys.items()}
    for name, own in places.items():
        source = rows.replace_strict(first.gather(own), own, default=None)
        columns[name] = replace(cells.gather(source), name=name, notes=[])
    return columns
