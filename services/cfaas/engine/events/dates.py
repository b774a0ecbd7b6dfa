"""The ways in which a day can come round each year. Days count from 1970-01-01, a Thursday."""

import calendar
from collections import defaultdict
from functools import lru_cache

import numpy as np

from cfaas.engine.holidays import named_days
from cfaas_compute.arrays import Ints

COUNTRIES = ("US", "GB", "CN", "DE", "FR", "JP", "KR", "BR", "CA", "AU", "MX", "ES", "IT", "ID")
OBSERVED = " (observed)"
MONTHS = "January February March April May June July August September October November December"
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
ORDINALS = "first second third fourth"


def weekday(days: Ints) -> Ints:
    """Monday is 0."""
    return (days + 3) % 7


@lru_cache(maxsize=16)
def holidays(first: int, last: int) -> dict[str, Ints]:
    """Public holidays in these years. One that moves off weekends is also listed as observed."""
    found: dict[str, Ints] = {}
    seen: set[bytes] = set()
    for country in COUNTRIES:
        named = {name: its.astype(int) for name, its in named_days(country, first, last).items()}
        for name, days in named.items():
            if name.endswith(OBSERVED):
                if name in found:
                    continue
                own = named.get(name.removesuffix(OBSERVED), days)
                days = np.union1d(days, own[weekday(own) < 5])
            if days.tobytes() not in seen:
                seen.add(days.tobytes())
                found[f"{name} ({country})" if name in found else name] = days
    return found


@lru_cache(maxsize=16)
def places_in_the_year(first: int, last: int) -> dict[str, Ints]:
    """Every date, and every weekday of a month by its count from the start, or as the last."""
    found, weekdays, ordinals = defaultdict(list), WEEKDAYS.split(), ORDINALS.split()
    day = int(np.datetime64(f"{first:04}-01-01").astype(int))
    for year in range(first, last + 1):
        for number, month in enumerate(MONTHS.split(), 1):
            length = calendar.monthrange(year, number)[1]
            for date in range(length):
                found[f"{date + 1} {month}"].append(day)
                for ordinal in ordinals[date // 7 :][:1] + ["last"] * (date + 7 >= length):
                    found[f"the {ordinal} {weekdays[(day + 3) % 7]} of {month}"].append(day)
                day += 1
    return {name: np.array(days) for name, days in found.items()}
