"""The future values of the columns that together give the time, which the calendar knows."""

from collections.abc import Callable

import polars as pl

from cfaas.schemas.time_parts import Part, assign_parts

_READINGS: dict[Part, Callable[[pl.Series], pl.Series]] = {
    "date": lambda times: times.dt.date(),
    "year": lambda times: times.dt.year(),
    "quarter": lambda times: times.dt.quarter(),
    "month": lambda times: times.dt.month(),
    "week": lambda times: times.dt.week(),
    "day": lambda times: times.dt.day(),
    "time of day": lambda times: times.dt.to_string("%H:%M:%S").str.strip_suffix(":00"),
    "hour": lambda times: times.dt.hour(),
    "minute": lambda times: times.dt.minute(),
    "second": lambda times: times.dt.second(),
}


def parts_at(times: pl.Series, recorded: list[pl.Series]) -> dict[str, pl.Series]:
    """Each of the `recorded` parts at these times, spelled as the table has it."""
    columns = {column.name: column for column in recorded}
    names = assign_parts({column.name: _evident(column) for column in recorded})
    parts = {part: _READINGS[part](times) for part in names}
    if "week" in names:
        parts["year"] = times.dt.iso_year()
    if "hour" in names and columns[names["hour"]].max() == 24:
        parts["hour"] += 1
    if "time of day" in names and columns[names["time of day"]].max() == "24:00":
        # Midnight then belongs to the day that it ends.
        clocks = parts["time of day"].replace("00:00", "24:00")
        parts = {part: _READINGS[part](times.dt.offset_by("-1us")) for part in names}
        parts["time of day"] = clocks
    return {name: parts[part].cast(columns[name].dtype) for part, name in names.items()}


def _evident(column: pl.Series) -> Part | None:
    if column.dtype == pl.Date:
        return "date"
    return "time of day" if column.dtype == pl.String else None
