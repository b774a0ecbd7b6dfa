"""Puts a spoken quantity into its variable's unit."""

import math
import re

from cfaas.language.lexicon import WORDS
from cfaas.language.phrases import Quantity
from cfaas.language.statements import Statement
from cfaas.language.tokens import Placed, Unclear
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say

_GENERAL = {"money": {"usd", "cny", "eur", "gbp"}, "degree": {"celsius", "fahrenheit"}}
_LENGTHS = [{"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}, {"mo": 1, "q": 3, "y": 12}]
_WHOLES = {
    **dict.fromkeys(["fraction", "ratio", "share", "proportion", "比例"], 1.0),
    **dict.fromkeys(["%", "percent", "pct", "percentage", "百分比"], 100.0),
}


def rounded(value: float) -> float:
    """Without the float noise of 1 + 0.1, which `interpreted` would show."""
    return float(f"{value:.12g}")


def _measure(unit: str) -> tuple[str, float]:
    """What a unit measures, and its size. "=text" is a unit as a spec writes it."""
    if unit.startswith("="):
        text = unit[1:]
        for word in [text, *re.split("/| per ", text)[0].split()]:
            if (senses := WORDS.entries.get(word)) and senses[0].kind in ("UNIT", "SPAN"):
                return _measure(senses[0].value)
        return text, 1.0
    name, _, size = unit.partition("*")
    return name, float(size or 1)


def conversion(unit: str, column: str, vocabulary: Vocabulary) -> float | None:
    """How many of the column's unit one `unit` makes; None if it has none, or another kind."""
    if not (own := vocabulary.unit(column)):
        return None
    (said, size), (held, own_size) = _measure(unit), _measure(f"={own}")
    for sizes in _LENGTHS:
        if said in sizes and held in sizes:
            return sizes[said] / sizes[held]
    fits = said == held or held in _GENERAL.get(said, ()) or said in _GENERAL.get(held, ())
    return size / own_size if fits else None


def whole(column: str, vocabulary: Vocabulary) -> float | None:
    """For a variable that is itself a share, the value that stands for 100%."""
    if unit := vocabulary.unit(column):
        return _WHOLES.get(unit)
    held = vocabulary.columns.get(column)
    if held and held.kind == "binary" and vocabulary.role(column) == "outcome":
        return 1.0
    if held is None and vocabulary.spec.variables[column].aggregate == "formula":
        return 1.0  # A ratio of amounts.
    if held is None or held.low is None or held.high is None or held.low < 0:
        return None
    if held.high <= 1:
        return 1.0
    is_named_so = re.search(r"pct|percent|discount|折扣|百分|%", column.lower())
    return 100.0 if is_named_so and held.high <= 100 else None


def _highest(column: str, vocabulary: Vocabulary) -> float:
    held = vocabulary.columns.get(column)
    return math.inf if held is None or held.high is None else held.high


def value_of(quantity: Quantity, said: Statement, vocabulary: Vocabulary) -> float:
    """A level of the statement's variable, or a distance between two levels."""
    return figure_of(quantity, said.target, said, vocabulary)


def figure_of(quantity: Quantity, column: str, said: Placed, vocabulary: Vocabulary) -> float:
    unit, full = vocabulary.unit(column), whole(column, vocabulary)
    if quantity.form in ("percent", "points") and full:
        return rounded(quantity.value * full / 100)
    if quantity.form != "plain" and not (quantity.form == "points" and unit in ("", "points")):
        raise Unclear(
            said,
            say("is not a value of {column}", column=column),
            [f"a number of {unit or 'its units'}"],
        )
    if quantity.unit is None:
        if unit and 1 < _measure(f"={unit}")[1] <= quantity.value:
            raise Unclear(
                said,
                say("needs its unit, since {column} is in {unit}", column=column, unit=unit),
                [unit],
            )
        if full == 1 and unit and abs(quantity.value) > 1 >= _highest(column, vocabulary):
            raise Unclear(
                said, say("is more than all of {column}", column=column), [f"{quantity.value:g}%"]
            )
        return quantity.value
    if not unit and not full and _measure(quantity.unit)[1] == 1:
        return quantity.value
    factor = conversion(quantity.unit, column, vocabulary)
    if factor is None:
        raise Unclear(
            said, say("is not in the unit of {column}", column=column), [unit] if unit else []
        )
    return quantity.value if factor == 1 else rounded(quantity.value * factor)
