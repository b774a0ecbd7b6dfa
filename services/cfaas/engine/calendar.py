"""A table's times as steps on a regular grid, which runs on into the future."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Flags, Ints
from cfaas_compute.scm.terms import Season

MICROSECONDS = {"w": 604_800 * 10**6, "d": 86_400 * 10**6, "h": 3_600 * 10**6, "m": 60 * 10**6}
MICROSECONDS |= {"s": 10**6, "ms": 1000, "us": 1}
DAY, WEEK = MICROSECONDS["d"], MICROSECONDS["w"]
YEAR = 365.25 * DAY
LENGTHS = {**MICROSECONDS, "min": MICROSECONDS["m"], "mo": YEAR / 12, "q": YEAR / 4, "y": YEAR}
EPOCH = datetime(1970, 1, 1)
DURATION = re.compile(r"([1-9]\d{0,5}) ?(s|min|mo|m|h|d|w|q|y)")
PERIOD = re.compile(r"(\d{4})(?:-(\d\d))?(?:-(\d\d))?")
SPARSEST = 10
"""Times that fill less than one in this many of a grid's slots are counted one by one."""

Unit = Literal["whole", "date", "time"]


@dataclass(frozen=True, eq=False)
class Calendar:
    """`times` has one entry for each step: a whole number, or microseconds since 1970."""

    unit: Unit
    zone: str | None
    times: Ints
    past: int
    """How many of the steps are history."""
    step: int | str

    def label(self, time: int) -> int | str:
        if self.unit == "whole":
            return int(time)
        moment = EPOCH + timedelta(microseconds=int(time))
        if self.zone:
            moment = moment.replace(tzinfo=UTC).astimezone(ZoneInfo(self.zone))
        return moment.date().isoformat() if self.unit == "date" else moment.isoformat()

    def future(self) -> pl.Series:
        """The moments of the steps after history."""
        return _as_series(self.times[self.past :], self.zone)

    def column(self, steps: Ints) -> pl.Series:
        """A table's time column, for rows at these steps."""
        if self.unit == "whole":
            return pl.Series(self.times[steps])
        moments = _as_series(self.times[steps], self.zone)
        return moments.dt.date() if self.unit == "date" else moments

    def steps_of(self, moment: object, pointer: str | None = None) -> tuple[int, int]:
        """The first step at or after a moment's start, and the last one at or before its end."""
        try:
            start, end = self.span(moment)
            first = self.times.searchsorted(np.int64(start))
            return int(first), int(self.times.searchsorted(np.int64(end), "right")) - 1
        except (ValueError, OverflowError, TypeError):
            raise InvalidInput(
                say(
                    "'{moment}' is not a time like the table's {time!r}.",
                    moment=moment,
                    time=self.label(self.times[0]),
                ),
                pointer=pointer,
            ) from None

    def span(self, moment: object) -> tuple[int, int]:
        """A moment's first and last instant."""
        if self.unit == "whole":
            return int(str(moment)), int(str(moment))
        if not (match := PERIOD.fullmatch(text := str(moment).strip())):
            instant = self._instant(datetime.fromisoformat(text))
            return instant, instant
        year, month, day = (int(part or 0) for part in match.groups())
        start = datetime(year, month if match[2] else 1, day if match[3] else 1)
        if day:
            following = start + timedelta(days=1)
        else:
            following = datetime(year + (month in (0, 12)), month % 12 + 1, 1)
        return self._instant(start), self._instant(following) - 1

    def ends_before(self, moment: object) -> bool:
        """Whether a step that the calendar lacks would begin by the moment's end."""
        return bool(self.span(moment)[1] - int(self.times[-1]) >= np.diff(self.times[-8:]).max())

    def _instant(self, moment: datetime) -> int:
        if self.zone:
            aware = moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(self.zone))
            moment = aware.astimezone(UTC)
        return (moment.replace(tzinfo=None) - EPOCH) // timedelta(microseconds=1)

    def steps_ahead(self, horizon: int | str) -> int:
        """How many steps follow the last row within `horizon`. It may be more than there are."""
        if isinstance(horizon, int) or horizon.isdecimal():
            return int(horizon)
        last = self._series(self.times[self.past - 1 : self.past])
        end = last.dt.offset_by(self._duration(horizon, "/horizon")).to_physical()[0]
        if isinstance(self.step, str) and self.step.endswith(("mo", "y")):
            end += 3 * DAY  # Months' last days differ.
        beyond = end - self.times[-1] >= self.times[-1] - self.times[-2] + 4 * DAY * (
            self.unit == "date"
        )
        return int(self.times.searchsorted(end, "right")) - self.past + int(beyond)

    def steps_in(self, span: int | str) -> float | None:
        """None for a duration on a table that counts whole numbers."""
        if isinstance(span, int):
            return span
        if self.unit == "whole" or not (match := DURATION.fullmatch(span)):
            return None
        length = float(self.times[-1] - self.times[0]) / (len(self.times) - 1) or DAY
        return int(match[1]) * LENGTHS[match[2]] / length

    def buckets(self, first: int, last: int, every: str) -> Ints:
        """The start of the bucket of each step from `first` to `last`."""
        times = self.times[first : last + 1]
        if self.unit == "whole" and re.fullmatch(r"[1-9]\d{0,11}", every):
            return np.asarray(times - (times - times[0]) % int(every))
        duration = self._duration(every, "/every")
        return self._series(times).dt.truncate(duration).to_physical().to_numpy()

    def _duration(self, text: str, pointer: str) -> str:
        if self.unit == "whole":
            detail = say(
                "The time column holds whole numbers, so give a number, not '{text}'.", text=text
            )
            raise InvalidInput(detail, pointer=pointer)
        if not (match := DURATION.fullmatch(text.strip().lower())) or (
            match[2] in ("y", "q", "mo", "w") and int(match[1]) > 2000
        ):
            detail = say(
                "'{text}' is not a duration, as 30m, 24h, 1d, 4w, 1mo, 1q and 1y are.", text=text
            )
            raise InvalidInput(detail, pointer=pointer)
        return match[1] + match[2].replace("min", "m")

    def _series(self, times: Ints) -> pl.Series:
        return _as_series(times, self.zone)

    @cached_property
    def clock(self) -> Ints:
        """Each step's local time."""
        return _wall_clock(self.times, self.zone)

    def seasons(self, cycles: float = 1.9) -> dict[float, Season]:
        """By length: the day, week and year, where history has that many and steps are shorter."""
        if self.unit == "whole" or self.past < 8:
            return {}
        clock, found = self.clock, {}
        span, gap = clock[self.past - 1] - clock[0], np.median(np.diff(self.times))
        for length in (DAY, WEEK, YEAR):
            if span >= cycles * length and length >= 3.5 * gap:
                whole = clock[0] + np.arange(int(span // length) + 1) * length
                period = float(np.median(np.diff(np.sort(clock).searchsorted(whole))))
                if length == YEAR and gap < 27 * DAY:
                    period = (self.past - 1) * length / span
                found[length] = Season(clock % length / length, period)
        return found

    def part(self, name: str) -> Ints:
        """Each step's local `weekday` (Monday is 1), `hour`, `day` or `month`."""
        found: Ints = getattr(_as_series(self.clock, None).dt, name)().to_numpy()
        return found

    def year_before(self) -> Ints:
        """For each future step, the latest one of history that is whole years earlier, or -1.

        Steps under a month go back 52 weeks, which keeps the day of the week.
        """
        clock, ahead = self.clock[: self.past], self.clock[self.past :]
        gap = np.median(np.diff(self.times))
        year = 52 * WEEK if gap < 27 * DAY else YEAR
        wanted = ahead - np.ceil((ahead - clock[-1] - gap / 2) / year) * year
        steps = np.maximum.accumulate(clock).searchsorted(wanted - gap / 2).clip(0, self.past - 1)
        return np.where(np.abs(clock[steps] - wanted) <= gap, steps, -1)

    def slots(self) -> dict[str, Ints]:
        """Each step's slot in each cycle that history has at least twice, the coarsest first."""
        if self.unit == "whole" or self.past < 8:
            return {}
        clock = self.clock
        span, gap = clock[self.past - 1] - clock[0], int(np.median(np.diff(self.times)))
        date = _as_series(clock, None).dt
        weekday, of_day = date.weekday().to_numpy() - 1, clock % DAY // min(gap, DAY)
        cycles = {
            "month": (YEAR, 92 * DAY, date.month().to_numpy() - 1),
            "day of the week": (WEEK, DAY, weekday),
            "time of day": (DAY, DAY // 2, of_day),
            "day of the month": (31 * DAY, DAY, date.day().to_numpy() - 1),
            "week of the year": (YEAR, WEEK, date.week().to_numpy() - 1),
            "time of the week": (WEEK, DAY // 2, weekday.astype(int) * -(-DAY // gap) + of_day),
        }
        return {
            name: codes.astype(np.int32)
            for name, (length, longest_step, codes) in cycles.items()
            if span >= 1.9 * length and gap <= longest_step
        }


def _as_series(times: Ints, zone: str | None) -> pl.Series:
    series = pl.Series(times, dtype=pl.Int64).cast(pl.Datetime("us"))
    return series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else series


def _wall_clock(times: Ints, zone: str | None) -> Ints:
    return _as_series(times, zone).dt.replace_time_zone(None).to_physical().to_numpy()


def instants_of(column: pl.Series) -> Ints:
    """A time column as a calendar's `times` are."""
    column = column.alias("")
    if column.dtype == pl.Date:
        column = column.cast(pl.Datetime("us"))
    return column.to_physical().cast(pl.Int64).to_numpy()


def read_calendar(column: pl.Series, most_ahead: int) -> tuple[Calendar, Ints]:
    """The calendar of a time column, and each row's step."""
    column = column.alias("")  # Polars takes some names for patterns.
    unit: Unit = (
        "whole" if column.dtype.is_integer() else "date" if column.dtype == pl.Date else "time"
    )
    zone = column.dtype.time_zone if isinstance(column.dtype, pl.Datetime) else None
    instants = instants_of(column)
    distinct = np.unique(instants)
    ahead = min(max(2 * len(distinct), 60), most_ahead)
    times, step = (unit != "whole" and _monthly(distinct, zone, ahead)) or _even(
        distinct, unit, zone, ahead
    )
    steps = times.searchsorted(instants).astype(np.int32)
    past = int(steps.max()) + 1
    return Calendar(unit, zone, times[: past + ahead], past, step), steps


def _monthly(distinct: Ints, zone: str | None, ahead: int) -> tuple[Ints, str] | None:
    if len(distinct) < 2 or np.diff(distinct).min() < 27 * DAY:
        return None
    series = _as_series(distinct, zone)
    months = (series.dt.year() * 12 + series.dt.month()).to_numpy().astype(int)
    if not np.diff(months).all() or np.ptp(np.diff(distinct)) == 0 == np.diff(distinct)[0] % WEEK:
        return None
    stride = int(np.gcd.reduce(np.diff(months)))
    offsets = np.arange(months[0], months[-1] + stride * ahead + 1, stride) - months[-1]
    last = _as_series(np.full(len(offsets), distinct[-1]), zone)
    grid = last.dt.offset_by(pl.Series([f"{offset}mo" for offset in offsets]))
    if (series.dt.month_end() == series).all():
        grid = grid.dt.month_end()
    times = grid.to_physical().to_numpy().copy()
    times[(months - months[0]) // stride] = distinct
    return times, f"{stride // 12}y" if stride % 12 == 0 else f"{stride}mo"


def _even(distinct: Ints, unit: Unit, zone: str | None, ahead: int) -> tuple[Ints, int | str]:
    gaps = np.diff(distinct) if len(distinct) > 1 else np.array([1 if unit == "whole" else DAY])
    stride = int(np.gcd.reduce(gaps))
    slots = int(distinct[-1] - distinct[0]) // stride + 1
    if np.mean(gaps == stride) < 0.4 or slots > SPARSEST * len(distinct):
        stride = int(np.sort(gaps)[len(gaps) // 2])
        times = np.r_[distinct, distinct[-1] + stride * np.arange(1, ahead + 1)]
    else:
        times = distinct[0] + stride * np.arange(slots + 8 * ahead)
        if unit != "whole" and stride <= DAY:
            times = times[_open(_wall_clock(times, zone), _wall_clock(distinct, zone), stride)]
    if unit == "whole":
        return times, stride
    name = next(name for name, length in MICROSECONDS.items() if stride % length == 0)
    return times, f"{stride // MICROSECONDS[name]}{name}"


def _open(clock: Ints, recorded: Ints, stride: int) -> Flags:
    """Weekdays and hours that never have a row, such as weekends, are not steps at all."""
    is_open, span = np.ones(len(clock), bool), recorded[-1] - recorded[0]
    if span >= 2 * WEEK:
        is_open &= np.isin(clock // DAY % 7, recorded // DAY % 7)
    if span >= 2 * DAY and MICROSECONDS["h"] % stride == 0:
        is_open &= np.isin(clock % DAY, recorded % DAY)
    return is_open
