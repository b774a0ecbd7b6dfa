"""Places spoken dates on a table's timeline. Relative dates count from its last row."""

import calendar
import re
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import Any

from cfaas.language.choices import choose
from cfaas.language.phrases import Period
from cfaas.language.tokens import Token, Unclear
from cfaas.messages import say
from cfaas.schemas.catalog import Catalog, Timeline

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_MONTHS = {"mo": 1, "q": 3, "y": 12}
_SECOND = timedelta(seconds=1)
_NEAR = timedelta(days=130)
"""A date with no year is the one this near to the last row."""
_STEP_NAMES = {
    "y": "year|yr|年",
    "q": "quarter|季",
    "mo": "month|月",
    "w": "week|wk|周",
    "d": "day|天|日",
    "h": "hour|时",
}

Stretch = tuple[datetime, datetime]
"""From the first moment up to, but not including, the second."""
Bounds = tuple[datetime | None, datetime | None]


def _move(moment: datetime, count: float, span: str) -> datetime:
    if span in _SECONDS:
        return moment + timedelta(seconds=count * _SECONDS[span])
    year, month = divmod(moment.year * 12 + moment.month - 1 + int(count) * _MONTHS[span], 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return moment.replace(year=year, month=month + 1, day=day)


def _floor(moment: datetime, span: str) -> datetime:
    day = datetime.combine(moment, time())
    if span in _MONTHS:
        return day.replace(month=day.month - (day.month - 1) % _MONTHS[span], day=1)
    return {"d": day, "w": day - timedelta(days=day.weekday())}[span]


def _whole(count: float) -> int:
    if count % 1 or not 1 <= count <= 10**7:
        raise ValueError(count)
    return int(count)


def _duration(count: float, span: str) -> str:
    return f"{count * 3:.0f}mo" if span == "q" else f"{count:.15g}{span}"


@dataclass(frozen=True)
class CalendarClock:
    """A timeline of dates and times."""

    first: datetime
    last: datetime
    now: datetime
    """Where the last row's step ends."""
    step: tuple[int, str]
    date_order: str | None
    looks_back: bool = False
    """Whether the sentence is of what has been, so that "in March" is the latest March."""

    @property
    def years(self) -> range:
        return range(self.first.year, self.last.year + 3)

    @property
    def close(self) -> datetime:
        """Where "the last 4 weeks" end: a weekly table's run to its last row's day."""
        return self.now if self.step[1] in _MONTHS else min(self.now, _move(self.last, 1, "d"))

    def is_step(self, count: float, span: str) -> bool:
        return _duration(count, span) == _duration(*self.step)

    def length(self, count: float, span: str) -> int | str:
        return _whole(count) if span == "step" else _duration(_whole(count), span)

    def place(self, said: Token, future: bool) -> dict[str, Any]:
        period: Period = said.value
        start, end = self._bounds(period, future)
        if start and end and start >= end:
            raise Unclear(said, say("ends before it starts"))
        # "This month" or "since March" may run on past the table; "until next June" is a forecast.
        if end and end > self.now and not (start and start > self.now):
            if start > self.last if start else future:
                return {"horizon": self._steps_until(end)}
            end = end if future else None
        if [date.value for date in period.dates] == [{"all_year": None}]:
            return {}
        window = {"start": start and _text(start), "end": end and _text(end, is_end=True)}
        return {"window": {side: moment for side, moment in window.items() if moment}}

    def coming(self, span: str) -> dict[str, Any] | None:
        """ "Next month" is the calendar's, unless the table ends where such a period may begin."""
        # A weekly table may keep a retail calendar, whose quarters start in any month.
        start = _floor(self.now, "mo" if (span, self.step[1]) == ("q", "w") else span)
        if start > self.last or steps_in(self, 1, span) == 1:
            return None
        first = _move(_floor(self.last, span), 1, span)
        return {"window": {"start": _text(first), "end": _text(_move(first, 1, span), is_end=True)}}

    def _steps_until(self, end: datetime) -> int:
        count, span = self.step
        if span in _SECONDS:
            return -((self.now - end) // timedelta(seconds=count * _SECONDS[span]))
        months = (end.year - self.now.year) * 12 + end.month - self.now.month
        return max(-(-months // (count * _MONTHS[span])), 1)

    def _bounds(self, period: Period, future: bool) -> Bounds:
        if period.span:
            count, span = _whole(period.count), period.span
            if span == "step":
                count, span = count * self.step[0], self.step[1]
            within = [self._date(date, date.value, future) for date in period.dates]
            start, end = within[0] if within else (self.first, self.close)
            if period.shape == "FIRST":
                return start, _move(start, count, span)
            return _move(end, -count, span), end
        stretches = self._dates(period, future)
        start, end = stretches[0][0], stretches[-1][1]
        if period.shape == "week":
            return start, _move(start, 1, "w")
        if period.shape == "run" and any(one[1] != other[0] for one, other in pairwise(stretches)):
            raise Unclear(period.dates[-1], say("leaves a gap, and a question has one window"))
        return _ends(period.shape, start, end)

    def _dates(self, period: Period, future: bool) -> list[Stretch]:
        """Each date, with the year and month that its neighbours give: "5 to 9 March 2024"."""
        said = [self._spelt_out(date) for date in period.dates]
        stretches: list[Stretch] = []
        for date, own in zip(period.dates, said, strict=True):
            shared = ("year", "month") if "day" in own else ("year",)
            fields = {k: other[k] for other in said for k in shared if k in other} | own
            if stretches and "year" not in fields:
                fields["year"] = stretches[0][0].year
            stretch = self._date(date, fields, future)
            if stretches and stretch[1] <= stretches[0][0]:  # "November to February"
                if "year" not in own:
                    stretch = _move(stretch[0], 1, "y"), _move(stretch[1], 1, "y")
                elif "year" not in said[0]:
                    stretches = [(_move(a, -1, "y"), _move(b, -1, "y")) for a, b in stretches]
            stretches.append(stretch)
        return stretches

    def _spelt_out(self, date: Token) -> dict[str, Any]:
        fields = dict(date.value)
        if "years_ago" in fields and "year" not in fields:
            fields["year"] = self.last.year - fields.pop("years_ago")
            if fields["year"] == self.first.year - 1:  # The table holds one year, and it is over.
                fields["year"] = self.now.year - 1
        if "last_year" in fields and "year" not in fields:
            del fields["last_year"]
            fields["year"] = self.now.year - 1
        if slashed := fields.pop("slashed", None):
            day, month, year = slashed
            if month > 12 or (day <= 12 and self.date_order == "mdy"):
                day, month = month, day
            elif day <= 12 and day != month and self.date_order != "dmy":
                both = [f"{year}-{month:02}-{day:02}", f"{year}-{day:02}-{month:02}"]
                raise Unclear(date, say("has more than one reading"), both)
            fields |= {"year": year, "month": month, "day": day}
        return fields

    def _date(self, date: Token, fields: dict[str, Any], future: bool) -> Stretch:
        fields = self._spelt_out(Token("DATE", fields, date.start, date.end))
        if span := fields.get("span"):
            return self._relative(span, is_last="last" in fields)
        if "year" in fields:
            return _stretch(fields)
        years = [y for y in self.years if fields.get("day") != 29 or _has_day(fields, y)]
        options = [_stretch(fields | {"year": year}) for year in years]
        past = [option for option in options if option[0] <= self.last and option[1] > self.first]
        if "next" in fields or (future and "last" not in fields) or not past:
            return min(option for option in options if option[1] > self.now)
        if "this" in fields:
            return _stretch(fields | {"year": self.last.year})
        coming = [option for option in options if option[1] > self.now][:1]
        is_latest = self.looks_back or fields.keys() & {"last", "recent"}
        since, until = self.last - past[-1][1], (coming or options)[0][0] - self.last
        if len(past) > 1 and not is_latest and coming and timedelta() < until < min(since, _NEAR):
            return coming[0]
        if len(past) > 1 and not (is_latest or since < _NEAR):
            spans = [f"{_text(start)} to {_text(end, is_end=True)}" for start, end in past[::-1]]
            nearest = [*coming, past[-1]] if until < since else [past[-1], *coming]
            return choose(Unclear(date, say("needs its year"), spans), [*nearest, past[-2]])
        return past[-1]

    def _relative(self, span: str, is_last: bool) -> Stretch:
        if not is_last:
            return _floor(self.last, span), self.close
        if span in ("d", *_MONTHS):
            end = _floor(self.last if span == "d" else self.now, span)
            return _move(end, -1, span), end
        count, span = self.step if span == "step" else (1, span)
        return _move(self.close, -count, span), self.close


def _has_day(fields: dict[str, Any], year: int) -> bool:
    return fields.get("month") != 2 or calendar.isleap(year)


def _stretch(fields: dict[str, Any]) -> Stretch:
    """Raises ValueError for fields that make no date."""
    parts = {name: int(value) for name, value in fields.items() if value is not None}
    year = parts.pop("year")
    for name, months in (("half_year", 6), ("quarter", 3)):
        if list(parts) == [name]:
            start = datetime(year, (parts[name] - 1) * months + 1, 1)
            return start, _move(start, months, "mo")
    finer = {"month": "mo", "day": "d", "hour": "h", "minute": "s", "second": "s"}
    said = list(finer)[: len(parts)]
    if set(said) != set(parts):
        raise ValueError(fields)
    start = datetime(year, 1, 1).replace(**parts)  # type: ignore[arg-type]
    return start, _move(start, 1, finer[said[-1]] if said else "y")


def _ends(shape: str, start: Any, end: Any) -> tuple[Any, Any]:
    """Before and after leave the named date out; since and until keep it."""
    bounds = {
        "SINCE": (start, None),
        "ONWARD": (start, None),
        "AFTER": (end, None),
        "LATER_DATE": (end, None),
        "THROUGH": (None, end),
        "BEFORE": (None, start),
        "EARLIER": (None, start),
    }
    return bounds.get(shape, (start, end))


def _text(moment: datetime, is_end: bool = False) -> str:
    shown = moment - _SECOND if is_end else moment
    return shown.date().isoformat() if moment.time() == time() else shown.isoformat()


@dataclass(frozen=True)
class Counter:
    """A timeline of whole numbers: years, or weeks 1 to 104."""

    first: int
    last: int
    step: int
    span: str | None
    """What one unit of it is, where the column's name or values say."""

    @property
    def years(self) -> range:
        return range(self.first, self.last + 30) if self.span == "y" else range(0)

    def is_step(self, count: float, span: str) -> bool:
        return (count, span) == (self.step, self.span)

    def length(self, count: float, span: str) -> int:
        """In steps. Raises ValueError for a span that the timeline cannot count."""
        if span == "step":
            return _whole(count)
        if span != self.span or count % self.step:
            raise ValueError(span)
        return _whole(count) // self.step

    def place(self, said: Token, future: bool) -> dict[str, Any]:
        period: Period = said.value
        if period.span:
            if period.dates:
                raise ValueError(period)
            steps = self.length(period.count, period.span)
            start = self.first if period.shape == "FIRST" else self.last - (steps - 1) * self.step
            return {"window": {"start": start, "end": start + (steps - 1) * self.step}}
        points = [self._point(date.value) for date in period.dates]
        if period.shape == "run" and points != list(range(points[0], points[-1] + 1, self.step)):
            raise Unclear(said, say("leaves a gap, and a question has one window"))
        if points[0] > points[-1]:
            raise Unclear(said, say("ends before it starts"))
        start, stop = _ends(period.shape, points[0], points[-1] + 1)
        if stop and stop - 1 > self.last and not (start and start > self.last + self.step):
            if future if start is None else start > self.last:
                return {"horizon": max((stop - 1 - self.last) // self.step, 1)}
            stop = stop if future else None
        window = {"start": start, "end": None if stop is None else stop - 1}
        return {"window": {side: point for side, point in window.items() if point is not None}}

    def _point(self, fields: dict[str, Any]) -> int:
        match sorted(fields.keys() - {"all_year"}):
            case ["step"]:
                return int(fields["step"])
            case ["year"] if self.span == "y":
                return int(fields["year"])
            case ["years_ago"] if self.span == "y":
                return self.last - int(fields["years_ago"])
            case ["last_year"] if self.span == "y":
                return self.last
            case ["last" | "this", "span"] if self.length(1, fields["span"]):
                return self.last
        raise ValueError(fields)


Clock = CalendarClock | Counter


def needed(clock: Clock | None, said: Token) -> Clock:
    if clock is None:
        raise Unclear(said, say("speaks of time, and this context has no time column"))
    return clock


def usual_horizons(clock: Clock) -> list[int | str]:
    """What to suggest where a forecast has no span."""
    span = clock.step[1] if isinstance(clock, CalendarClock) else ""
    usual: dict[str, list[int | str]] = {
        "d": ["7d", "30d"],
        "w": ["4w", "13w"],
        "mo": ["3mo", "1mo"],
    }
    return ["24h", "7d"] if span in ("s", "m", "h") else usual.get(span, [1, 4])


def end_of(clock: CalendarClock, span: str) -> datetime:
    """The last day of the week, month, quarter or year that holds the last row."""
    return _move(_move(_floor(clock.last, span), 1, span), -1, "d")


def steps_in(clock: Clock, count: float, span: str) -> float | None:
    """How many of the table's steps a span holds, if that is always the same."""
    if clock.is_step(count, span):
        return 1
    if isinstance(clock, CalendarClock):
        for sizes in (_SECONDS, _MONTHS):
            if span in sizes and clock.step[1] in sizes:
                return count * sizes[span] / (clock.step[0] * sizes[clock.step[1]])
    return None


def earlier(window: dict[str, Any], clock: Clock, span: str | None) -> dict[str, Any]:
    """The same stretch one `span` before, or with none, the stretch that ends as it starts."""
    if isinstance(clock, Counter):
        start, end = window["start"], window.get("end", clock.last)
        back = clock.length(1, span) * clock.step if span else end - start + clock.step
        return {"start": start - back, "end": end - back}
    first, last = datetime.fromisoformat(window["start"]), window.get("end")
    stop = clock.close
    if last:
        stop = datetime.fromisoformat(last) + (_SECOND if "T" in last else timedelta(days=1))
    count, span = 1, span or "s"
    if span == "s":
        months = (stop.year - first.year) * 12 + stop.month - first.month
        is_months = first == _floor(first, "mo") and stop == _floor(stop, "mo")
        count, span = (months, "mo") if is_months else (int((stop - first) / _SECOND), "s")
    ends = _move(first, -count, span), _move(stop, -count, span)
    return {"start": _text(ends[0]), "end": _text(ends[1], is_end=True)}


def place(said: Token, clock: Clock | None, future: bool) -> dict[str, Any]:
    """A period as a question's `window` or `horizon`. `future` is the sentence's tense."""
    period: Period = said.value
    if period.shape == "lasting" and not future:
        length = f"{period.count:g}{period.span}"
        doubt = Unclear(
            said, say("could be past or future"), [f"the last {length}", f"the next {length}"]
        )
        period = replace(period, shape=choose(doubt, ["horizon", "stretch"]))
        said = replace(said, value=period)
    timeline = needed(clock, said)
    try:
        if (
            period.is_named
            and period.span in ("w", *_MONTHS)
            and isinstance(timeline, CalendarClock)
        ) and (coming := timeline.coming(period.span)):
            return coming
        if period.shape in ("horizon", "lasting"):
            return {"horizon": timeline.length(period.count, period.span)}
        return timeline.place(said, future)
    except (ValueError, OverflowError, KeyError):
        raise Unclear(said, say("is no time on this table's timeline")) from None


def clock_of(catalog: Catalog) -> Clock | None:
    timeline = catalog.timeline
    if timeline is None:
        return None
    if isinstance(timeline.first, int):
        return _counter(timeline, (catalog.spec.time_column or "").lower())
    first, last = (
        datetime.fromisoformat(str(moment)).replace(tzinfo=None)
        for moment in (timeline.first, timeline.last)
    )
    span = str(timeline.step).lstrip("0123456789")
    count = int(str(timeline.step).removesuffix(span))
    # A monthly table may be stamped with each month's last day.
    now = _move(_floor(last, "mo") if span in _MONTHS else last, count, span)
    if span in _MONTHS and last.day > 27:
        now = _move(_floor(last, "mo"), 1, "mo")
    return CalendarClock(first, last, now, (count, span), catalog.spec.read.date_order)


def _counter(timeline: Timeline, name: str) -> Counter:
    first, last = int(timeline.first), int(timeline.last)
    named = next((span for span, words in _STEP_NAMES.items() if re.search(words, name)), None)
    return Counter(first, last, int(timeline.step), named or ("y" if 1500 < first < 2200 else None))
