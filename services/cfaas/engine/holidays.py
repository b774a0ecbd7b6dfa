"""Countries' public holidays, on a table's steps."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfaas.engine.calendar import DAY, Calendar
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Floats

DETAILS = re.compile(r" \((estimated|[^)]*\d[^)]*)\)|, estimated")
"""What differs between years in the name of one holiday, such as the date that it stands in for."""


def named_days(country: str, first: int, last: int) -> dict[str, NDArray[Any]]:
    """Each of a country's holidays, with its ascending days in these years."""
    from holidays import country_holidays  # It is slow to import.

    listed = country_holidays(country, years=range(first, last + 1), language="en_US")
    named = defaultdict(list)
    for day in sorted(listed):
        for name in listed.get_list(day):
            named[DETAILS.sub("", name)].append(day)
    return {name: np.array(days, "datetime64[D]") for name, days in named.items()}


def holiday_shares(calendar: Calendar, countries: list[str]) -> Floats:
    """[step, column]: the share of each step that a holiday covers, or the days before or after.

    Those are one day, or a week where steps are longer than a day. A step starts at its time.
    """
    if not countries:
        return np.zeros((len(calendar.times), 0))
    if calendar.unit == "whole":
        raise InvalidInput(
            say("'holidays' needs dates, and the time column holds whole numbers."),
            pointer="/holidays",
        )
    starts = (calendar.clock // DAY).astype("datetime64[D]")
    length = max(round(np.median(np.diff(calendar.times)) / DAY), 1)
    if length > 27:
        starts = starts.astype("datetime64[M]").astype("datetime64[D]")
    first, last = (starts[[0, -1]].astype("datetime64[Y]").astype(int) + 1970).tolist()
    named = (named_days(country, first, last + 1) for country in sorted(set(countries)))
    each = [its[name] for its in named for name in sorted(its)]
    near, columns = np.arange(1, 2 if length == 1 else 8), []
    for days in each:
        columns.append(np.unique(days))
        taken = np.concatenate(each) if length == 1 else days
        columns += [np.setdiff1d(days[:, None] + side * near, taken) for side in (-1, 1)]
    counts = [days.searchsorted(starts + length) - days.searchsorted(starts) for days in columns]
    shares: Floats = np.reshape(counts, (len(columns), len(starts))).T / length
    return shares[:, shares[: calendar.past].any(axis=0)]
