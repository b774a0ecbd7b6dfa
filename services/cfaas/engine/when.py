"""`when`: steps by their place in the calendar."""

import operator

import numpy as np

from cfaas.engine.calendar import Calendar
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.common import Comparison, When
from cfaas_compute.arrays import Flags

ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
VALUES: dict[str, dict[object, int]] = {
    "weekday": {"mon": 1, "tue": 2, "wed": 3, "thu": 4, "fri": 5, "sat": 6, "sun": 7},
    "hour": {hour: hour for hour in range(24)},
    "day": {day: day for day in range(1, 32)},
    "month": {month: month for month in range(1, 13)},
}


def steps_when(calendar: Calendar, when: When, pointer: str) -> Flags:
    passed = np.ones(len(calendar.times), bool)
    for part, test in when:
        if test is None:
            continue
        if calendar.unit == "whole" or (part, calendar.unit) == ("hour", "date"):
            detail = say("The table's time has no {part} to test.", part=part)
            raise InvalidInput(detail, pointer=f"{pointer}/{part}")
        values = calendar.part(part)
        for kind, given in test if isinstance(test, Comparison) else [("eq", test)]:
            if given is None:
                continue
            listed = given if isinstance(given, list) else [given]
            codes = [_code(part, one, f"{pointer}/{part}") for one in listed]
            if kind in ORDERS:
                passed &= ORDERS[kind](values, codes[0])
            else:
                passed &= np.isin(values, codes) == (kind == "eq")
    return passed


def _code(part: str, value: object, pointer: str) -> int:
    key, known = value.lower() if isinstance(value, str) else value, VALUES[part]
    if isinstance(value, bool) or key not in known:
        first, *_, last = known
        detail = say(
            "'{part}' runs from {first} to {last}, and {value!r} is not among those.",
            part=part,
            first=first,
            last=last,
            value=value,
        )
        raise InvalidInput(detail, pointer=pointer)
    return known[key]
