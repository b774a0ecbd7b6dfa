"""Dates and times as people write them, into wall-clock times and their offsets from UTC."""

import polars as pl

from cfaas.messages import say
from cfaas.tables.cells import Cells, narrowed

_MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9, "mär": 3, "mrz": 3, "mai": 5, "okt": 10, "dez": 12}
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | ?\(?(?:星期|周)[一二三四五六日天]\)?"
_CLOCK = (
    r"^(?<date>.+?)(?:(?:,? |t|(?<day>[日号]) ?)(?<before>上午|下午)? ?(?<hour>[0-9]{1,2})"
    r"(?:[时点]|[:时点](?<minute>[0-9]{1,2})分?"
    r"(?::?(?<second>[0-9]{2})秒?(?:[.,](?<fraction>[0-9]{1,6})[0-9]*)?)?)"
    r" ?(?<after>am|pm)? ?(?<zone>z|utc|gmt)? ?"
    r"(?:(?<sign>[-+])(?<hours>[01]?[0-9])(?::?(?<minutes>[0-5][0-9]))?)?)?$"
)
_Y, _M, _D = r"(?<y>[0-9]{4})", r"(?<m>[0-9]{1,2})", r"(?<d>[0-9]{1,2})"
_ANY_Y, _NAME, _TH = r"(?<y>[0-9]{4}|[0-9]{2})", r"(?<m>[a-zä]{3,9})\.?", "(?:st|nd|rd|th)?"
_GAP = r"(?:[-/. ]|\. |, )"
_PLAIN_FORMS = [
    f"{_Y}{_GAP}{_M}{_GAP}{_D}",
    f"{_ANY_Y} ?年 ?{_M} ?月(?: ?{_D} ?[日号]?)?",
    f"{_Y}(?<m>[0-9]{{2}})(?<d>[0-9]{{2}})",
    f"{_D}{_TH}{_GAP}?{_NAME}{_GAP}?{_ANY_Y}",
    f"{_NAME}{_GAP}{_D}{_TH}{_GAP}{_ANY_Y}",
    f"{_Y}{_GAP}{_NAME}(?:{_GAP}{_D})?",
    f"{_NAME}{_GAP}{_Y}",
    f"{_Y}[-/m]{_M}",
    f"{_Y}[.](?<m>[0-9]{{2}})",
    f"{_M}[-/.]{_Y}",
    f"{_Y}[- ]?q(?<q>[1-4])",
    f"{_Y}年第?(?<q>[1-4])季度",
    f"q(?<q>[1-4])[- /]?{_Y}",
]
_ORDERED_FORMS = {
    "dmy": f"{_D}{_GAP}{_M}{_GAP}{_ANY_Y}",
    "mdy": f"{_M}{_GAP}{_D}{_GAP}{_ANY_Y}",
    "ymd": f"(?<y>[0-9]{{2}}){_GAP}{_M}{_GAP}{_D}",
}
_ORDER_NAMES = {"dmy": say("day first"), "mdy": say("month first"), "ymd": say("year first")}
_ISO_FORMATS = {10: "%Y-%m-%d", 16: "%Y-%m-%d_%H:%M", 19: "%Y-%m-%d_%H:%M:%S"}


def parse_times(cells: Cells, order: str | None) -> tuple[pl.Series, pl.Series]:
    """Each cell's wall-clock time, and its offset in minutes where it states one."""
    if (wall := _iso(cells.values)) is not None:
        return wall, pl.repeat(None, wall.len(), dtype=pl.Int64, eager=True)
    # A panel repeats its times, so each is parsed once, at its first row.
    distinct = cells.filter(cells.values.is_first_distinct())
    text = narrowed(distinct.values).str.replace_all(_WEEKDAY, "")
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    dates = _dates(distinct, parts["date"], order)
    clock, offsets = parts.select(clock=_clock(), offset=_offset()).get_columns()
    distinct.refuse(clock.is_null(), say("has no such time of day."))
    wall = dates.cast(pl.Datetime("us")) + clock
    return (
        cells.values.replace_strict(distinct.values, wall),
        cells.values.replace_strict(distinct.values, offsets, return_dtype=pl.Int64),
    )


def are_dates(values: pl.Series) -> pl.Series:
    """Which cells are dates in some form or order."""
    text = narrowed(values).str.replace_all(_WEEKDAY, "").str.extract_groups(_CLOCK).struct["date"]
    dated = _iso_weeks(text).is_not_null()
    for form in [*_PLAIN_FORMS, *_ORDERED_FORMS.values()]:
        dated |= text.str.contains(f"^{form}$").fill_null(False)
    return dated


def parse_clocks(cells: Cells) -> pl.Series:
    """Times of day with no date, as the time since midnight."""
    distinct = cells.filter(cells.values.is_first_distinct())
    text = narrowed(distinct.values).str.replace(r"^([0-9]{1,2}) ?([ap]m)$", "${1}:00 ${2}")
    parts = ("date " + text).str.extract_groups(_CLOCK).struct.unnest()
    clock, offsets = parts.select(clock=_clock(), offset=_offset()).get_columns()
    distinct.refuse(
        clock.is_null() | parts["date"].ne_missing("date") | parts["hour"].is_null(),
        say("is not a time of day. Write it as 14:30."),
    )
    distinct.refuse(
        offsets.is_not_null(), say("has an offset. Remove it, and set 'read.timezone'.")
    )
    return cells.values.replace_strict(distinct.values, clock)


def _iso(text: pl.Series) -> pl.Series | None:
    """The quick way, for a column that a program wrote."""
    first = text[0]
    form = _ISO_FORMATS.get(len(first))
    if form is None or not text.str.contains(r"^[0-9]{4}-").all():
        return None
    form = form.replace("_", "T" if "T" in first else " ")
    wall = text.str.to_datetime(form, time_unit="us", strict=False)
    return None if wall.has_nulls() else wall


def _dates(cells: Cells, text: pl.Series, order: str | None) -> pl.Series:
    dates = _iso_weeks(text)
    for form in _PLAIN_FORMS:
        if dates.has_nulls():
            dates = dates.fill_null(_read_form(text, form))
    if not dates.has_nulls():
        return dates
    orders = [order] if order else list(_ORDERED_FORMS)
    readings = {each: dates.fill_null(_read_form(text, _ORDERED_FORMS[each])) for each in orders}
    best = min(readings, key=lambda each: readings[each].null_count())
    ordered = readings[best].null_count() < dates.null_count() or order
    how = say(" with the {order_name}", order_name=_ORDER_NAMES[best]) if ordered else ""
    cells.refuse(
        readings[best].is_null(),
        say("is not a date{how}. Write it as 2024-03-05, or check 'read.date_order'.", how=how),
    )
    fitting = {each: its for each, its in readings.items() if not its.has_nulls()}
    if len(fitting) > 1 and (earlier := cells.earlier.date_order) in fitting:
        cells.notes.append(
            say(
                "Dates have the {order_name}, as the stored rows' had.",
                order_name=_ORDER_NAMES[earlier],
            )
        )
        return fitting[earlier]
    for other, reading in fitting.items():
        cells.refuse(
            reading != readings[best],
            say(
                "may have its {order_name} or its {other_name}, and every other date fits both."
                " Set 'read.date_order' to {best} or {other}.",
                order_name=_ORDER_NAMES[best],
                other_name=_ORDER_NAMES[other],
                best=best,
                other=other,
            ),
            code="ambiguous_table",
            setting="read.date_order",
        )
    if len(fitting) == 1:
        cells.proven["date_order"] = best
    cells.notes.append(say("Dates have the {order_name}.", order_name=_ORDER_NAMES[best]))
    return readings[best]


def _iso_weeks(text: pl.Series) -> pl.Series:
    week = text.str.extract(r"^([0-9]{4}-?w[0-9]{2})$").str.replace("-", "")
    return (week + "1").str.to_date("%Gw%V%u", strict=False)


def _read_form(text: pl.Series, form: str) -> pl.Series:
    """The dates written in this form. A month or a quarter stands for its first day."""
    parts = text.str.extract_groups(f"^{form}$").struct.unnest()
    year = _whole("y")
    century = pl.when(year < 69).then(2000).otherwise(1900) * (pl.col("y").str.len_bytes() == 2)
    if "q" in parts.columns:
        month = 3 * _whole("q") - 2
    else:
        month = _whole("m").fill_null(pl.col("m").replace_strict(MONTH_NUMBERS, default=None))
    day = _whole("d").fill_null(1) if "d" in parts.columns else pl.lit(1)
    iso = pl.format("{}-{}-{}", year + century, month, day)
    return parts.select(iso.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _whole(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)


def _clock() -> pl.Expr:
    """The time since midnight, or null if no clock shows it. 24:00 ends its day."""
    hour, minute, second = (_whole(part).fill_null(0) for part in ("hour", "minute", "second"))
    half = pl.coalesce("before", "after")
    afternoon = half.is_in(["pm", "下午"])
    sound = (minute < 60) & (second < 60) & (3600 * hour + 60 * minute + second <= 86_400)
    sound &= half.is_null() | afternoon | (hour <= 12)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * afternoon)
    micros = pl.col("fraction").str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    return pl.when(sound).then(
        pl.duration(hours=hour, minutes=minute, seconds=second, microseconds=micros, time_unit="us")
    )


def _offset() -> pl.Expr:
    minutes = 60 * _whole("hours") + _whole("minutes").fill_null(0)
    signed = pl.when(pl.col("sign") == "-").then(-minutes).otherwise(minutes)
    return signed.fill_null(pl.when(pl.col("zone").is_not_null()).then(0))
