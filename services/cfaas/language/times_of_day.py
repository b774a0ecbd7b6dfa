"""Reads days of the week and hours of the day, as `when` or as one date."""

from datetime import timedelta
from enum import Enum
from typing import Any

from cfaas.language.choices import choose
from cfaas.language.patterns import Sentence, joined
from cfaas.language.periods import CalendarClock, Clock, end_of
from cfaas.language.tokens import Token, Unclear
from cfaas.messages import say

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_CALENDAR = ("WEEKDAY", "CLOCK", "DAYPART", "SEASON", "AGO", "DAYS_ON", "REST_OF")


class TimePart(Enum):
    """A field of `when`. It is no string, so no column can be taken for it."""

    weekday = "weekday"
    hour = "hour"
    month = "month"


def read_calendar(sentence: Sentence, clock: Clock | None) -> None:
    """Puts a CALENDAR or a DATE in place of each such phrase."""
    is_hourly = isinstance(clock, CalendarClock) and clock.step[1] in ("s", "m", "h")
    for token in sentence.all("DAYPART") if not is_hourly else ():
        if token.text.startswith("night") or token.text == "晚":  # A hotel's day.
            token.kind, token.value = "SPAN", "d"
    while run := sentence.find("EVERY MONTH (<joiner>+ MONTH)*|MONTHS (<joiner>+ MONTHS)*"):
        months = [int(token.value) for token in run if token.kind.startswith("MONTH")]
        _put(sentence, run, TimePart.month, months)
    if not (said := sentence.all(*_CALENDAR)):
        return
    if not isinstance(clock, CalendarClock):
        raise Unclear(said[0], say("speaks of the calendar, and this table has no dates"))
    _dates(sentence, clock)
    days = "WEEKDAY ((<joiner>+|<range>) ON? WEEKDAY)*|WEEKDAY+"
    while run := sentence.find(
        f"EXCEPT? (ON|EVERY|EACH|FROM)? (WEEKDAY+ (?!<joiner>|<range>)|{days})"
    ):
        _put(sentence, run, TimePart.weekday, _weekdays(run))
    hours = "(BETWEEN|FROM) DAYPART? (NUMBER|CLOCK) AND|FROM? DAYPART? (NUMBER|CLOCK) <range>"
    while run := sentence.find(f"DAYPART? ({hours}) DAYPART? CLOCK AMID?"):
        _put(sentence, run, TimePart.hour, _between(run))
    while run := sentence.find("(AFTER|BEFORE|AT)? DAYPART? CLOCK (LATER|EARLIER)?"):
        hour, kinds = _hours(run)[0], {token.kind for token in run}
        side = (
            "gte" if kinds & {"AFTER", "LATER"} else "lt" if kinds & {"BEFORE", "EARLIER"} else ""
        )
        _put(sentence, run, TimePart.hour, {side: hour} if side else hour)
    for token in sentence.all("DAYPART"):
        first, stop = map(int, token.value.split("-"))
        doubt = Unclear(token, say("names no exact hours. Give the first and the last"))
        _put(sentence, [token], TimePart.hour, choose(doubt, [_span(first, stop)]))
    for token in sentence.all("SEASON"):
        north = [(int(token.value) + ahead - 1) % 12 + 1 for ahead in range(3)]
        doubt = Unclear(token, say("names no exact dates. Give the first and the last"))
        months = choose(doubt, [north, [(month + 5) % 12 + 1 for month in north]])
        _put(sentence, [token], TimePart.month, months)


def _put(sentence: Sentence, run: list[Token], part: TimePart, test: Any) -> None:
    sentence.replace(run, [joined(run, "CALENDAR", (part, test))])


def _days(token: Token) -> list[int]:
    return [WEEKDAYS.index(day) for day in token.value.split()]


def _dates(sentence: Sentence, clock: CalendarClock) -> None:
    """As in "last Tuesday", "next weekend" and "three days ago"."""
    today = clock.last

    def put(run: list[Token], *offsets: float) -> None:
        days = [today + timedelta(days=offset) for offset in offsets]
        dates = [
            joined(run, "DATE", {"year": d.year, "month": d.month, "day": d.day}) for d in days
        ]
        through = [joined(run, "THROUGH"), dates[-1]] if len(dates) > 1 else []
        sentence.replace(run, [dates[0], *through])

    for token in sentence.all("DAYS_ON"):
        put([token], token.value)
    for token in sentence.all("REST_OF"):
        sentence.replace([token], [joined([token], "FUTURE"), joined([token], "THROUGH"), token])
        put([token], (end_of(clock, token.value).date() - today.date()).days)
    for token in sentence.find("WEEKDAY", after="ON", before="<stop>|WOULD"):
        is_one_day = not token.text.endswith("s") and " " not in token.value
        if is_one_day and not sentence.find("<date>|<relative>|IN NUMBER (?!PERCENT|UNIT)"):
            doubt = Unclear(token, say("could be one day, or that day of every week"))
            way = "LAST" if clock.looks_back else choose(doubt, ["NEXT", None, "LAST"])
            sentence.replace([token], [joined([token], way), token] if way else [token])
    while run := sentence.find("NUMBER SPAN AGO"):
        if run[1].value != "d" or run[0].value > 10_000:
            raise Unclear(joined(run), say("names no exact dates. Give the first and the last"))
        put(run, -run[0].value)
    while run := sentence.find(
        "(LAST|RECENT|NEXT|THIS|IN_WEEK) WEEKDAY ((<range>|AND) IN_WEEK? WEEKDAY)?"
    ):
        lead, days = run[0], _days(run[1])
        if len(run) > 2:
            days = list(range(days[0], days[0] + (_days(run[-1])[-1] - days[0]) % 7 + 1))
            if run[2].kind == "AND" and len(days) > 2:
                raise Unclear(joined(run), say("leaves a gap, and a question has one window"))
        if lead.kind == "IN_WEEK":  # 上周六 is the Saturday of the week before this one.
            first = days[0] - today.weekday() + 7 * lead.value
        elif lead.kind in ("LAST", "RECENT"):
            first = -((today.weekday() - days[-1] - 1) % 7 + 1) - len(days) + 1
        else:
            first = (days[0] - today.weekday() - 1) % 7 + 1
            if lead.kind == "THIS" and days[0] <= today.weekday():
                doubt = Unclear(joined(run), say("could be past or future"))
                first = choose(doubt, [first, first - 7])
        put(run, *dict.fromkeys([first, first + len(days) - 1]))


def _weekdays(run: list[Token]) -> Any:
    days: list[int] = []
    for before, token in zip([run[0], *run], run, strict=False):
        if token.kind == "WEEKDAY" and before.kind in ("TO", "DASH", "THROUGH"):
            days += [(days[-1] + 1 + at) % 7 for at in range((_days(token)[-1] - days[-1]) % 7)]
        elif token.kind == "WEEKDAY":
            days += _days(token)
    names = [name for at, name in enumerate(WEEKDAYS) if (at in days) != (run[0].kind == "EXCEPT")]
    return names[0] if len(names) == 1 else names


def _hours(run: list[Token]) -> list[int]:
    """On the 24-hour clock. In "5 to 8pm" and 下午5点到8点, one half of the day serves both."""
    hours, is_late = [], False
    said = [token for token in run if token.kind in ("NUMBER", "CLOCK")]
    for token in run:
        if token.kind == "DAYPART":
            is_late = int(token.value.split("-")[0]) >= 11
        elif token.kind in ("NUMBER", "CLOCK"):
            hour = token.value
            if token.kind == "NUMBER":
                is_late |= hour + 12 < said[-1].value
            if hour % 1 or not 0 <= hour <= 24:
                raise Unclear(token, say("is not a whole hour of the day"))
            hours.append(int(hour + 12 if is_late and hour < 12 else hour))
    return hours


def _between(run: list[Token]) -> Any:
    first, stop = _hours(run)
    return _span(first, stop)


def _span(first: int, stop: int) -> Any:
    """The hours that start from `first` and before `stop`, through midnight if need be."""
    if first < stop < 24:
        return {"gte": first, "lt": stop}
    return [(first + at) % 24 for at in range((stop - first) % 24 or 24)]
