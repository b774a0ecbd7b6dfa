"""Figures, as sentences show them."""

import math
from functools import cache


def number(value: float, sign: str = "") -> str:
    """At least three significant figures, and never an exponent for an ordinary size."""
    if not value:
        return "0"
    return format(value, _pattern(math.floor(math.log10(abs(value))), sign))


@cache
def _pattern(magnitude: int, sign: str) -> str:
    return f"{sign},.{max(2 - magnitude, 0)}f" if -7 < magnitude < 15 else f"{sign}.3g"


def amount(value: float, unit: str | None, sign: str = "") -> str:
    return f"{number(value, sign)} {unit}" if unit else number(value, sign)


def percent(value: float) -> str:
    return f"{value:+,.1f}%" if abs(value) >= 0.1 or not value else f"{number(value, '+')}%"
