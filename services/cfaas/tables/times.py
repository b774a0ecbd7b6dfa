"""The time column: whole numbers, dates, or moments with or without a zone."""

import re
from datetime import datetime, time

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.spec import ReadSettings
from cfaas.tables.cells import Cells, blank
from cfaas.tables.dates import parse_times
from cfaas.tables.zones import from_offsets, localised

TIME_WORDS = r"(?i)date|time|day|week|month|year|quarter|period|datum|日|时间|周|月|年|季度"
_EXCEL_EPOCH = datetime(1899, 12, 30)
EXCEL_DAYS = (18_264, 73_051)  # 1950 to 2100
_NEARLY_ALL = 0.9
_EARLIEST, _LATEST = -30_610_224_000, 221_845_392_000  # The years 1000 and 9000, in Unix seconds.


def read_times(
    cells: Cells, settings: ReadSettings, like: pl.DataType | None, entities: list[pl.Series]
) -> pl.Series:
    """`like` is the type of the stored times that these will join."""
    cells.refuse(cells.values.is_null(), say("must hold a time. Fill it in, or remove the row."))
    zone = settings.timezone or (like.time_zone if isinstance(like, pl.Datetime) else None)
    if (numbers := _as_numbers(cells)) is not None:
        times = _from_numbers(cells, numbers, settings, like)
    elif cells.values.dtype.is_temporal():
        times = _in_microseconds(cells.values)
    else:
        text = cells.holding(cells.values.cast(pl.String))
        times, offsets = parse_times(text, settings.date_order)
        if offsets.count():
            times = from_offsets(cells, times, offsets, zone)
    if like is not None and like.is_temporal() != times.dtype.is_temporal():
        stored = say("dates") if like.is_temporal() else say("whole numbers")
        raise _unlike(cells, say("is not in {stored}, as the stored rows are.", stored=stored))
    if not times.dtype.is_temporal():
        return times
    sound = times.dt.epoch("s").is_between(_EARLIEST, _LATEST).fill_null(False)
    cells.refuse(~sound, say("is not in the years 1000 to 9000."))
    return _in_zone(cells, times, zone, like, entities)


def _in_microseconds(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.Datetime):
        return values.dt.cast_time_unit("us")
    return values.cast(pl.Datetime("us"), strict=False)


def _as_numbers(cells: Cells) -> pl.Series | None:
    """The cells as numbers, if most are, and not dates such as 2024.03."""
    if not cells.is_text:
        return cells.values if cells.values.dtype.is_numeric() else None
    pattern = r"^-?(?:[0-9]+(?:\.0)?|[0-9]{5}[.,][0-9]+)$"
    if 2 * cells.values.head(1000).str.contains(pattern).sum() <= min(1000, cells.values.len()):
        if cells.values.head(1).str.ends_with("年").all():
            years = cells.values.str.strip_suffix("年").cast(pl.Int64, strict=False)
            return None if years.has_nulls() else years
        return None
    cells.refuse(
        ~cells.values.str.contains(pattern), say("is not a whole number, as other times are.")
    )
    whole = cells.values.cast(pl.Int64, strict=False)
    return cells.values.str.replace(",", ".").cast(pl.Float64) if whole.has_nulls() else whole


def _from_numbers(
    cells: Cells, numbers: pl.Series, settings: ReadSettings, like: pl.DataType | None
) -> pl.Series:
    """Steps, unless they are plainly Excel's day numbers, 20240305, 2024030514 or 202403."""
    whole = numbers.cast(pl.Int64, strict=False)
    broken = ~whole.eq_missing(numbers) | ~whole.is_between(-(2**62), 2**62)
    if like is None or like.is_temporal():
        dated = like is not None or settings.date_order is not None
        named = re.search(TIME_WORDS, cells.name)
        if (dated or named) and numbers.cast(pl.Float64).is_between(*EXCEL_DAYS).all():
            cells.refuse(
                numbers.is_not_null() & cells.streamed,
                say("may count days from 1900, as Excel does, or from 1970. Write it as a date."),
                code="ambiguous_table",
            )
            cells.notes.append(say("Numbers were read as Excel dates."))
            seconds = (numbers.cast(pl.Float64) * 86_400).round().cast(pl.Int64)
            return (seconds * 1_000_000).cast(pl.Duration("us")) + _EXCEL_EPOCH
        # 202401 to 202412 may as well be weeks, but not when January follows December.
        months = dated or (whole // 100).n_unique() > 1
        is_monthly = months and whole.is_between(190_001, 210_012).all()
        dates = _unpacked(whole * 100 + 1 if is_monthly else whole)
        if not is_monthly and dates.count() >= _NEARLY_ALL * dates.len():
            cells.refuse(dates.is_null(), say("is not a date, as the other numbers are."))
        if not (broken.any() or dates.has_nulls()):
            cells.notes.append(say("Numbers were read as dates with the year first."))
            return dates
    cells.refuse(broken, say("is neither a date nor a whole number."))
    return whole


def _unpacked(digits: pl.Series) -> pl.Series:
    """YYYYMMDD, with as many of the hour, the minute and the second as most of them have."""
    text = digits.cast(pl.String)
    lengths = text.str.len_bytes()
    is_date = text.str.contains(r"^(?:19|2[01])\d{6}(?:\d\d){0,3}$") & (lengths == lengths.median())
    padded = blank(text, ~is_date).str.pad_end(len("YYYYMMDDHHMMSS"), "0")
    return padded.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)


def _in_zone(
    cells: Cells,
    times: pl.Series,
    zone: str | None,
    like: pl.DataType | None,
    entities: list[pl.Series],
) -> pl.Series:
    """Dates if every time is a midnight; otherwise moments, in the zone if there is one."""
    zoned = isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone is not None
    if zoned and zone:
        times = times.dt.convert_time_zone(zone)
    if not isinstance(like, pl.Datetime):
        timed = times.dt.time() != time()
        if not timed.any():
            return times.dt.date()
        if like is not None:
            cells.refuse(timed, say("has a time of day, but the stored rows have only dates."))
    if zoned and not zone and like is not None:
        raise _unlike(
            cells,
            say("has offsets, but the stored times have no zone. Set 'read.timezone' to theirs."),
        )
    return localised(cells, times, zone, entities) if zone and not zoned else times


def _unlike(cells: Cells, why: str) -> InvalidInput:
    return InvalidInput(f"Column '{cells.name}' {why}", code="bad_cell", column=cells.name)
