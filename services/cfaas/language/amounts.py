"""A spoken change's arithmetic: to a value, by a step, by a factor, or from another variable."""

from dataclasses import replace
from typing import Any

from cfaas.language.choices import choose
from cfaas.language.phrases import Amount, Quantity
from cfaas.language.statements import DIRECTIONS, WEAK_VERBS, Statement
from cfaas.language.tokens import Unclear
from cfaas.language.units import rounded, value_of, whole
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say

_SIGNS: dict[str | None, int] = {"UP": 1, "DOWN": -1, "DISCOUNT": -1}
_DISTANCES = ("plain", "points")


def numeric(statement: Statement, amount: Amount, vocabulary: Vocabulary) -> dict[str, float]:
    """A set, a shift or a scale."""
    column, verb, quantity = statement.target, statement.verb, amount.quantity
    is_relative = "itself" in statement.slots or statement.reference is not None
    is_share = whole(column, vocabulary) is not None and not is_relative
    if quantity.form == "loose_points":  # 降5个点 takes 5% off a price, and 5 points off a rate.
        quantity = replace(quantity, form="points" if is_share else "percent")
    if statement.is_rebate and column in vocabulary.called("discount"):
        return {"set": _discount(statement, quantity, vocabulary)}
    if verb in ("MULTIPLY", "DIVIDE"):
        return {"scale": _multiple(statement, quantity)}
    is_goal = _is_goal(statement, amount, is_relative)
    if verb in ("MATCH", "UNCHANGED") and not is_goal:
        raise Unclear(statement, say("is not understood where it stands"))
    sign = 0 if is_goal else _sign(statement, quantity, vocabulary)
    if quantity.form in _DISTANCES or (quantity.form == "percent" and is_share and not sign):
        value = value_of(quantity, statement, vocabulary)
        if sign:
            return {"shift": sign * abs(value)}
        if not is_goal and (amount.marker == "BY" or verb == "CHANGE" or quantity.form == "points"):
            return {"shift": choose(_up_or_down(statement), [value, -value])}
        return {"set": value}
    if quantity.form == "percent" and is_share and statement.runs("verb", "value", "target"):
        doubt = Unclear(statement, say("could be a new value or a step"), ["to", "by", "by points"])
        value, factor = value_of(quantity, statement, vocabulary), 1 + sign * quantity.value / 100
        return choose(doubt, [{"shift": sign * value}, {"scale": rounded(factor)}, {"set": value}])
    is_step = quantity.form == "percent" or (quantity.form == "fraction" and amount.marker == "BY")
    if is_step and not (sign or is_goal):
        sign = choose(_up_or_down(statement), [1, -1])
    return {"scale": _factor(statement, quantity, sign, _SIGNS.get(verb, 0))}


def relative_to_another(statement: Statement, vocabulary: Vocabulary) -> dict[str, dict[str, Any]]:
    """For "2% below the rival", "98% of the rival", "match the rival", or a transfer."""
    column, other, amount = statement.target, statement.reference, statement.amount
    assert other is not None
    if vocabulary.kind(other) != "number":
        raise Unclear(statement, say("needs a number, and {other} is none", other=other))
    lead = statement.slots["reference"].value[0]
    if amount is None:
        if statement.verb in (*WEAK_VERBS, "MATCH") or lead == "TO_NAME":
            return {column: {"formula": formula_name(other)}}
        raise Unclear(
            statement, say("does not say how far from {other}", other=other), [f"2% below {other}"]
        )
    if lead == "TO_NAME" and statement.runs("value", "reference"):
        return _transfer(statement, amount.quantity, other, vocabulary)
    # "To the rival's price less 2%" is a step from it, and "down to 98% of it" is not.
    is_step = lead not in ("SHARE_OF", "TO_NAME") or statement.runs("reference", "direction")
    sign = _SIGNS.get(statement.verb, 0) if is_step else 0
    quantity = amount.quantity
    if quantity.signed and statement.runs("reference", "value"):
        sign, is_step = (1 if quantity.value > 0 else -1), True
    is_unsure = quantity.form in _DISTANCES or amount.marker == "BY" or is_step
    if is_unsure and not sign and quantity.form not in ("times", "factor"):
        raise Unclear(statement, say("could go up or down"), [f"above {other}", f"below {other}"])
    if quantity.form in _DISTANCES:
        step = abs(value_of(quantity, statement, vocabulary))
        tail = f"{'+' if sign > 0 else '-'} {step:.12g}"
    else:
        tail = f"* {_factor(statement, quantity, sign, sign):.12g}"
    return {column: {"formula": f"{formula_name(other)} {tail}"}}


def formula_name(column: str) -> str:
    return column if column.isidentifier() and column not in ("and", "or", "not") else f"`{column}`"


def _transfer(
    statement: Statement, quantity: Quantity, receiver: str, vocabulary: Vocabulary
) -> dict[str, dict[str, Any]]:
    giver = statement.target
    is_alike = vocabulary.unit(giver) == vocabulary.unit(receiver)
    if statement.verb == "CHANGE" and is_alike and not quantity.signed:
        if quantity.form == "plain":
            moved = value_of(quantity, statement, vocabulary)
            return {giver: {"shift": -moved}, receiver: {"shift": moved}}
        if quantity.form in ("percent", "fraction"):
            kept = _factor(statement, quantity, -1, -1)
            total = f"{formula_name(receiver)} + {formula_name(giver)} * {rounded(1 - kept):.12g}"
            return {giver: {"scale": kept}, receiver: {"formula": total}}
    raise Unclear(statement, say("joins two variables. Give each its own change"))


def _up_or_down(statement: Statement) -> Unclear:
    readings = [f"{statement.target} {way}" for way in ("up", "down")]
    return Unclear(statement, say("could go up or down"), readings)


def _discount(statement: Statement, quantity: Quantity, vocabulary: Vocabulary) -> float:
    column = statement.target
    full, low = whole(column, vocabulary), vocabulary.columns[column].low
    # A column that never falls below one half holds the share paid, or may.
    is_share_off = full is not None and (low or 0) < full / 2
    is_said = quantity.form in ("percent", "rebate") and not quantity.signed
    if is_share_off and is_said and statement.verb in (*WEAK_VERBS, "DISCOUNT"):
        return value_of(Quantity(quantity.value, "percent"), statement, vocabulary)
    raise Unclear(statement, say("is not a value of {column}", column=column), [f"{column} at 0.2"])


def _multiple(statement: Statement, quantity: Quantity) -> float:
    if quantity.form not in ("plain", "times", "times_added") or quantity.unit:
        raise Unclear(statement, say("needs a plain factor"), [f"{statement.target} times 1.1"])
    if statement.verb == "MULTIPLY":
        return quantity.value
    if abs(quantity.value) < 1e-12:
        raise Unclear(statement, say("divides by zero"))
    return 1 / quantity.value


def _is_goal(statement: Statement, amount: Amount, is_relative: bool) -> bool:
    """Whether the amount is where the variable ends, and not how far it moves."""
    if amount.marker:
        return amount.marker == "TO_VALUE"
    if amount.quantity.signed:
        return False
    return is_relative and (statement.verb not in DIRECTIONS or statement.runs("itself", "value"))


def _sign(statement: Statement, quantity: Quantity, vocabulary: Vocabulary) -> int:
    """The direction of a step, or 0 where none is said."""
    sign = _SIGNS.get(statement.verb, 0)
    if not quantity.signed:
        return sign
    if sign < 0 or (sign > 0 > quantity.value):
        raise Unclear(statement, say("gives its direction twice"))
    held = vocabulary.columns.get(statement.target)
    may_be_value = quantity.form == "plain" and held and (held.low or 0) < 0 > quantity.value
    if may_be_value and statement.amount and statement.amount.marker is None:
        return choose(
            Unclear(statement, say("could be a new value or a step"), ["to", "by"]), [0, -1]
        )
    return 1 if quantity.value >= 0 else -1


def _factor(statement: Statement, quantity: Quantity, sign: int, direction: int) -> float:
    """`sign` is a step's direction, and `direction` the way that the verb says it must go."""
    form = quantity.form
    size = abs(quantity.value) / (100 if form in ("percent", "rebate", "loose_points") else 1)
    if form == "rebate":
        factor = 1 - size
    elif form in ("times", "factor"):
        factor = 1 / size if sign < 0 and size > 1 else size
    else:
        factor = 1 + sign * size if sign else size  # 增加两倍 triples.
    is_contrary = (factor - 1) * direction < 0 or (quantity.value < 0 and not sign)
    if factor < 0 or is_contrary or (form == "times_added" and sign < 0):
        raise Unclear(statement, say("has no one reading"), ["a percentage up or down"])
    return rounded(factor)
