"""What each column stands for, when several together give the time."""

import re
from collections.abc import Mapping
from typing import Literal

from cfaas.errors import InvalidInput
from cfaas.messages import say

Part = Literal[
    "date", "year", "quarter", "month", "week", "day", "time of day", "hour", "minute", "second"
]

_WORDS: dict[Part, str] = {
    # Smallest first, because "hour of day" is an hour and "day of month" a day.
    "second": r"\b(seconds?|sec)\b|秒",
    "minute": r"\b(minutes?|min)\b|^分|分钟",
    "hour": r"\b(hours?|hr|hh?|stunde)\b|^时$|小时|时刻|钟点",
    "day": r"\b(day|dd?|tag)\b|^[日天号]$",
    "week": r"\b(week|wk|kw|woche)\b|周",
    "month": r"\b(month|mnth|mon?|monat)\b|月",
    "quarter": r"\b(quarter|qtr|q|quartal)\b|季",
    "year": r"\b(year|yr|yyyy|jahr)\b|年",
}
_DAYS: list[list[Part]] = [["date"], ["year", "month", "day"]]
_CLOCKS: list[list[Part]] = [
    ["hour", "minute", "second"],
    ["hour", "minute"],
    ["time of day"],
    ["hour"],
]
COMBINATIONS: list[list[Part]] = [
    *(day + clock for day in _DAYS for clock in _CLOCKS),
    ["year", "month", "day"],
    ["year", "month"],
    ["year", "week"],
    ["year", "quarter"],
]
_FOLLOWING: dict[Part | None, Part] = {
    None: "year",
    "year": "month",
    "month": "day",
    "day": "hour",
    "date": "hour",
    "hour": "minute",
}


def part_named(name: str) -> Part | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold()
    return next((part for part, pattern in _WORDS.items() if re.search(pattern, words)), None)


def assign_parts(evident: Mapping[str, Part | None]) -> dict[Part, str]:
    """Each part's column, largest first. `evident` is what each column's cells show that it is.

    Failing that its name tells, and failing that it is the unit after the column before it.
    """
    parts: list[Part] = []
    for name, part in evident.items():
        following = _FOLLOWING.get(parts[-1] if parts else None, "second")
        parts.append(part or part_named(name) or following)
    columns = dict(zip(parts, evident, strict=True))
    for combination in COMBINATIONS:
        if sorted(combination) == sorted(parts):
            return {part: columns[part] for part in combination}
    read = ", ".join(
        say("'{name}' as the {part}", name=name, part=part)
        for name, part in zip(evident, parts, strict=True)
    )
    raise InvalidInput(
        say(
            "The columns of 'time' do not make a time: it reads {read}. List a date with an hour"
            " or a time of day; a year with a quarter or a week; or a year, month, day, hour,"
            " minute and second as far as they go.",
            read=read,
        ),
        code="bad_time_columns",
        pointer="/time",
    )
