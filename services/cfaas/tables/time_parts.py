"""Several columns that together give the time, such as a date and an hour.

Each part is kept in one spelling: a date, a time of day as text, or a whole number. The time is
worked out from them whenever a table is read or conformed, so it follows the spec.
"""

import polars as pl

from cfaas.messages import say
from cfaas.schemas.spec import ReadSettings
from cfaas.schemas.time_parts import Part, assign_parts
from cfaas.tables.cells import Cells, narrowed
from cfaas.tables.dates import MONTH_NUMBERS, parse_clocks
from cfaas.tables.times import EXCEL_DAYS, read_times
from cfaas.tables.zones import localised

_RANGES: dict[Part, tuple[int, int]] = {
    "year": (1000, 8999),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (1, 53),
    "day": (1, 31),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 59),
}
_SECONDS: dict[Part, int] = {"hour": 3600, "minute": 60, "second": 1}
_NUMBER = r"^(?:q|w|kw|第)? ?([0-9]{1,4})(?:\.0)? ?(?:[年月日号周时点分秒h]|季度)?$"
_CLOCK = r"^(?:[上下]午 ?)?[0-9]{1,2}(?::[0-9]{2}|[时点][0-9]| ?[ap]m)"
_SHORTEST_DATE = 5
_SAMPLE = 1000


def read_time_parts(
    columns: dict[str, Cells], settings: ReadSettings, entities: list[pl.Series]
) -> tuple[dict[str, pl.Series], pl.Series]:
    """Each column in its one spelling, and the times that they give."""
    for cells in columns.values():
        cells.refuse(
            cells.values.is_null(), say("is part of the time. Fill it in, or remove the row.")
        )
    names = assign_parts({name: evident_part(cells) for name, cells in columns.items()})
    parts = {part: _read_part(part, columns[name], settings) for part, name in names.items()}
    times = _dates(parts)
    if "hour" in parts or "time of day" in parts:
        times = times.cast(pl.Datetime("us")) + _since_midnight(parts)
        if settings.timezone:
            smallest = list(parts.values())[-1]
            times = localised(smallest.holding(times), times, settings.timezone, entities)
    return {cells.name: cells.values for cells in parts.values()}, times


def evident_part(cells: Cells) -> Part | None:
    """What most of the cells show, if they are more than bare numbers or months' names."""
    values = cells.values.drop_nulls().head(_SAMPLE)
    if values.dtype.is_temporal():
        # A worksheet holds a time of day as a moment on the day before its calendar starts.
        return "time of day" if (values.dt.year() < 1900).all() else "date"
    if values.dtype.is_numeric():
        return (
            "date" if 2 * (values.cast(pl.Float64) >= EXCEL_DAYS[0]).sum() > len(values) else None
        )
    text = narrowed(values.cast(pl.String))
    if 2 * text.str.contains(_CLOCK).sum() > len(text):
        return "time of day"
    dated = text.str.contains("[0-9]") & ~text.str.contains(_NUMBER)
    dated &= text.str.len_chars() >= _SHORTEST_DATE
    return "date" if 2 * dated.sum() > len(text) else None


def _read_part(part: Part, cells: Cells, settings: ReadSettings) -> Cells:
    cells.notes.append(say("Read as the time's {part}.", part=part))
    if part == "date":
        return cells.holding(_read_dates(cells, settings))
    if part == "time of day":
        return cells.holding(_read_clocks(cells))
    return cells.holding(_read_numbers(part, cells))


def _read_dates(cells: Cells, settings: ReadSettings) -> pl.Series:
    dates = read_times(cells, settings.model_copy(update={"timezone": None}), None, [])
    if not dates.dtype.is_temporal():
        cells.refuse(dates.is_not_null(), say("is not a date. Write it as 2024-03-05."))
    if dates.dtype != pl.Date:
        cells.refuse(
            dates.dt.time().to_physical() != 0,
            say("has a time of day already. Name only this column in 'time'."),
        )
    return dates


def _read_clocks(cells: Cells) -> pl.Series:
    """As 08:00 or 08:00:30, which sort as the times do."""
    if not cells.is_text:
        cells = cells.holding(cells.values.dt.to_string("%H:%M:%S"))
    seconds = parse_clocks(cells).dt.total_seconds()
    digits = [seconds // 3600, seconds // 60 % 60, seconds % 60]
    hour, minute, second = (part.cast(pl.String).str.zfill(2) for part in digits)
    return (hour + ":" + minute + ":" + second).str.strip_suffix(":00")


def _read_numbers(part: Part, cells: Cells) -> pl.Series:
    distinct = cells.values.unique()
    text = narrowed(distinct.cast(pl.String))
    numbers = text.str.extract(_NUMBER).cast(pl.Int64)
    if part == "month":
        named = text.str.strip_suffix(".").replace_strict(MONTH_NUMBERS, default=None)
        numbers = numbers.fill_null(named)
    values = cells.values.replace_strict(distinct, numbers, return_dtype=pl.Int64)
    low, high = _RANGES[part]
    cells.refuse(
        ~values.is_between(low, high).fill_null(False),
        say(
            "is read as the {part} of the time, so it must be a whole number from {low} to {high}.",
            part=part,
            low=low,
            high=high,
        ),
    )
    return values


def _dates(parts: dict[Part, Cells]) -> pl.Series:
    """A month, a quarter or an ISO week stands for its first day."""
    if "date" in parts:
        return parts["date"].values
    year = parts["year"].values.cast(pl.String)
    if week := parts.get("week"):
        dates = (year + "-" + week.values.cast(pl.String) + "-1").str.to_date(
            "%G-%V-%u", strict=False
        )
        week.refuse(dates.is_null(), say("is not one of its year's ISO weeks."))
        return dates
    month = parts["month"].values if "month" in parts else 3 * parts["quarter"].values - 2
    day = parts["day"].values.cast(pl.String) if "day" in parts else "1"
    dates = (year + "-" + month.cast(pl.String) + "-" + day).str.to_date("%Y-%m-%d", strict=False)
    if "day" in parts:
        parts["day"].refuse(dates.is_null(), say("is past the end of its month."))
    return dates


def _since_midnight(parts: dict[Part, Cells]) -> pl.Series:
    if clock := parts.get("time of day"):
        return parse_clocks(clock)
    hours = parts["hour"]
    seconds = pl.zeros(hours.values.len(), pl.Int64, eager=True)
    for part in _SECONDS.keys() & parts.keys():
        seconds += _SECONDS[part] * parts[part].values
    if (last := hours.values == 24).any():
        hours.refuse(
            last & (hours.values == 0).any(),
            say(
                "is an hour, and so is 0 on other rows. Count hours from 0 to 23, or from 1 to 24."
            ),
        )
        hours.notes.append(say("Hours run from 1 to 24, so hour 1 starts at midnight."))
        seconds -= _SECONDS["hour"]
    return (seconds * 1_000_000).cast(pl.Duration("us"))
