"""Turns a statement into changes or a filter, or refuses it."""

from dataclasses import replace
from typing import Any

from cfaas.language import amounts
from cfaas.language.choices import choose
from cfaas.language.names import Levers
from cfaas.language.statements import DIRECTIONS, WEAK_VERBS, Statement
from cfaas.language.tokens import Unclear, key
from cfaas.language.units import conversion, value_of
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say
from cfaas.schemas.catalog import Level

Change = dict[str, Any]

_NOTHING = {"none", "no", "off", "nothing", "control", "无", "否", "没有"}
_OPPOSITES = {"gt": "lte", "gte": "lt", "lt": "gte", "lte": "gt"}


def implied_target(statement: Statement, vocabulary: Vocabulary) -> str:
    """The variable of "20% off", "match the rival" or "above 30°C", which name none."""
    spec = vocabulary.spec
    inputs = spec.named("lever", "condition")
    prices, discounts = vocabulary.called("price"), vocabulary.called("discount")
    units = [quantity.unit for quantity in statement.tests.values() if quantity.unit]
    fitting: list[str] = []
    if statement.is_rebate and statement.amount is None:
        fitting = discounts if statement.denial else []
    elif statement.is_rebate and statement.amount:
        form = statement.amount.quantity.form
        # "20% off" is a discount where the table records one. 八折 may as well be the price.
        fitting = {"percent": discounts or prices, "rebate": prices + discounts}.get(form, prices)
    elif statement.reference:
        unit = f"={vocabulary.unit(statement.reference)}"
        fitting = [name for name in spec.named("lever") if conversion(unit, name, vocabulary)]
        fitting = fitting or [name for name in prices if "price" in statement.reference]
    elif units:
        fitting = [name for name in inputs if conversion(units[0], name, vocabulary)]
        is_years = units[0] == "y"
        ages = [
            n
            for n in vocabulary.called("age")
            if n in fitting or (is_years and not vocabulary.unit(n))
        ]
        is_age = ages and all(
            its.unit != "y" or its.value >= 16 for its in statement.tests.values()
        )
        fitting = ages if is_age else [n for n in fitting if n not in ages] or fitting
    elif statement.tests and statement.clause.phrases[0].kind != "OUTCOME":  # "Customers over 60."
        fitting = [n for n in vocabulary.called("age") if _spans(n, statement, vocabulary)]
    elif statement.amount and (said := statement.amount.quantity.unit):  # "Juice at $1.99."
        fitting = [name for name in inputs if conversion(said, name, vocabulary)]
        if not statement.part.says("MEASURE") and _fits(prices, statement, vocabulary):
            fitting = [name for name in fitting if name in prices] or fitting
        elif fitting == prices:
            fitting = []
    elif (
        statement.amount
        and statement.amount.quantity.form == "plain"
        and statement.amount.marker == "TO_VALUE"
        and not statement.verb
        and statement.part.says("MEMBERS")
        and _fits(prices, statement, vocabulary)
    ):
        fitting = prices  # "Iced tea at 1.99."
    elif statement.amount and statement.part.says("MEASURE") and vocabulary.spending:
        fitting = [Levers.of(vocabulary.spending)]  # "Cut all spend by 10%."
        if len(vocabulary.spending) > 1 and not statement.part.says("ALL"):
            doubt = Unclear(statement, say("does not say which variable it means"), inputs)
            return choose(doubt, fitting)
    if len(fitting) != 1:
        doubt = Unclear(statement, say("does not say which variable it means"), fitting or inputs)
        return choose(doubt, fitting or (spec.named("lever") if statement.amount else []))
    return fitting[0]


def _fits(prices: list[str], statement: Statement, vocabulary: Vocabulary) -> bool:
    """Whether a figure with no variable is near those that the only price has had."""
    held = vocabulary.columns.get(prices[0]) if len(prices) == 1 else None
    value = statement.amount.quantity.value if statement.amount else 0
    return bool(held and value <= 2 * (held.high or 0))


def _spans(column: str, statement: Statement, vocabulary: Vocabulary) -> bool:
    held = vocabulary.columns.get(column)
    low, high = (held.low or 0, held.high or 0) if held else (0, 0)
    return all(its.form == "plain" and low <= its.value <= high for its in statement.tests.values())


def off_level(column: str, vocabulary: Vocabulary) -> Level | None:
    """The value that stands for none of it."""
    if vocabulary.kind(column) == "number":
        return 0 if can_be_absent(column, vocabulary) else None
    levels = vocabulary.columns[column].levels
    if vocabulary.kind(column) == "binary":
        return levels[0]
    return next((level for level in levels if key(level) in _NOTHING), None)


def can_be_absent(column: str, vocabulary: Vocabulary) -> bool:
    """Whether "with rain" and "without it" mean something, as they do not of a temperature."""
    held = vocabulary.columns.get(column)
    return column in vocabulary.spending or bool(held and not held.levels and held.low == 0)


def changes_of(statement: Statement, vocabulary: Vocabulary) -> dict[str, Change]:
    """By variable. Only a transfer, "move 1,000 from TV to search", changes two."""
    column = statement.target
    if statement.denial in ("EXCEPT", "IGNORE"):
        raise Unclear(statement, say("names no rows or anchor to leave out"))
    if statement.verb == "LIMIT" and statement.amount and not statement.reference:
        bound = value_of(statement.amount.quantity, statement, vocabulary)
        how = statement.slots["verb"].value or "min"
        return {column: {"formula": f"{how}({amounts.formula_name(column)}, {bound:.12g})"}}
    if vocabulary.kind(column) != "number":
        if statement.verb in DIRECTIONS and not (statement.amount or statement.denial):
            # A thing that is there or not is added or dropped.
            is_word = statement.slots["direction"].value != "adjective"
            statement.verb = (
                {"UP": None, "DOWN": "STOP"}[statement.verb] if is_word else statement.verb
            )
        return {column: {"set": _one_level(statement, vocabulary)}}
    is_share = statement.amount and statement.amount.quantity.form in ("percent", "fraction")
    if statement.verb == "STOP" and is_share and not statement.denial:
        statement.verb = "DOWN"  # "Remove a third of them."
    if _is_denied(statement):
        is_bare = statement.verb in (None, "OWN_VERB", "STOP")
        is_bare |= statement.is_rebate and column in vocabulary.called("discount")  # 不打折
        if statement.amount or statement.reference or not is_bare:
            reason = say("undoes a change whose size is not recorded. Say the value itself")
            raise Unclear(statement, reason, [f"{column} at a value", f"{column} 10% lower"])
        return {column: {"set": 0}}
    if statement.reference and statement.reference != column:
        return amounts.relative_to_another(statement, vocabulary)
    if statement.amount is None:
        held = vocabulary.columns.get(column)
        if held and (held.low, held.high) == (0, 1) and statement.verb in (None, "OWN_VERB"):
            doubt = Unclear(statement, say("names no value of {column}", column=column))
            return {column: {"set": 1 if statement.is_placed else choose(doubt, [1])}}
        examples = [f"{column} up 10%", f"{column} down 10%", f"{column} at a value"]
        reason = say("does not say by how much {column} changes", column=column)
        scales = {"UP": [1.1], "DOWN": [0.9]}.get(statement.verb or "", [1.1, 0.9])
        return {column: {"scale": choose(Unclear(statement, reason, examples), scales)}}
    return {column: amounts.numeric(statement, statement.amount, vocabulary)}


def origin_of(statement: Statement, vocabulary: Vocabulary) -> Change | None:
    """The 5 of "from 5 to 6", which is the baseline."""
    if statement.levels and statement.levels.origin is not None:
        return {"set": statement.levels.origin}
    if statement.amount is None or statement.amount.origin is None:
        return None
    origin, goal = statement.amount.origin, statement.amount.quantity
    if origin.form == "plain" and origin.unit is None:  # "From 10 to 20%."
        origin = replace(goal, value=origin.value)
    if vocabulary.kind(statement.target) != "number":
        return {"set": _levels_at(origin.value, statement, vocabulary)[0]}
    return {"set": value_of(origin, statement, vocabulary)}


def filter_of(statement: Statement, vocabulary: Vocabulary) -> Any:
    """The statement as a value of `where`."""
    column, denied = statement.target, _is_denied(statement)
    is_number = vocabulary.kind(column) == "number"
    is_step = statement.amount and (statement.amount.marker == "BY" or statement.amount.origin)
    if statement.verb not in (None, "OWN_VERB", "SET", "STOP") or statement.reference or is_step:
        raise Unclear(statement, say("cannot choose rows, which go by recorded values"))
    if statement.denial == "IGNORE":
        raise Unclear(statement, say("names no anchor to ignore"))
    if statement.tests:
        return _comparison(statement, vocabulary)
    if is_number and statement.amount:
        return among([value_of(statement.amount.quantity, statement, vocabulary)], denied)
    if is_number:
        if not denied and can_be_absent(column, vocabulary):  # "On rainy days."
            return {"gt": 0}
        if statement.denial == "EXCEPT" or not denied:
            raise Unclear(
                statement, say("names no value of {column}", column=column), [f"{column} above 0"]
            )
        return 0
    if denied and (vocabulary.kind(column) == "binary" or not statement.has_value):
        return _one_level(statement, vocabulary)
    return among(_levels(statement, vocabulary), denied)


def among(levels: list[Level], excluded: bool) -> Any:
    chosen = levels[0] if len(levels) == 1 else levels
    return {"ne": chosen} if excluded else chosen


def _comparison(statement: Statement, vocabulary: Vocabulary) -> dict[str, float]:
    tests = statement.tests
    is_one_bound = len(tests) == 1 and "ne" not in tests
    if vocabulary.kind(statement.target) != "number" or (statement.denial and not is_one_bound):
        raise Unclear(statement, say("is no test that {target} allows", target=statement.target))
    last = list(tests.values())[-1]  # "Between 10 and 20%" says its measure once.
    return {
        _OPPOSITES[test] if statement.denial else test: value_of(
            replace(quantity, form=last.form, unit=quantity.unit or last.unit),
            statement,
            vocabulary,
        )
        for test, quantity in tests.items()
    }


def _is_denied(statement: Statement) -> bool:
    if statement.denial and statement.verb == "STOP":
        raise Unclear(statement, say("denies twice. Say the value itself"))
    return bool(statement.denial) or statement.verb == "STOP"


def _levels_at(value: float, statement: Statement, vocabulary: Vocabulary) -> list[Level]:
    levels = vocabulary.columns[statement.target].levels
    if value in levels:
        return [levels[levels.index(value)]]
    raise Unclear(statement, say("names no value of {target}", target=statement.target), levels)


def _levels(statement: Statement, vocabulary: Vocabulary) -> list[Level]:
    """Those that a binary or category is said to have. A binary's bare name means yes."""
    column, amount = statement.target, statement.amount
    levels = vocabulary.columns[column].levels
    is_vague = statement.verb == "CHANGE" and (statement.denial or not statement.has_value)
    if statement.verb in (*WEAK_VERBS, "STOP") and not statement.reference and not is_vague:
        if statement.levels and not amount:
            return statement.levels.values
        if amount and amount.quantity.form == "plain" and not statement.levels:
            return _levels_at(amount.quantity.value, statement, vocabulary)
        if vocabulary.kind(column) == "binary" and not statement.has_value:
            return levels[-1:]
    raise Unclear(statement, say("names no value of {column}", column=column), levels)


def _one_level(statement: Statement, vocabulary: Vocabulary) -> Level:
    column, denied = statement.target, _is_denied(statement)
    levels = vocabulary.columns[column].levels
    if denied and not statement.has_value and vocabulary.kind(column) == "category":
        said = [level for level in levels if key(level) in _NOTHING and statement.verb != "CHANGE"]
    else:
        named = _levels(statement, vocabulary)
        said = [level for level in levels if (level in named) != denied]
    if len(said) != 1:
        raise Unclear(
            statement, say("does not name one value of {column}", column=column), said or levels
        )
    return said[0]
