"""Restores what a sentence says once for several changes: "raise TV and search by 10%"."""

from itertools import pairwise

from cfaas.language.phrases import Amount, Quantity
from cfaas.language.statements import WEAK_VERBS, Statement
from cfaas.language.tokens import Unclear
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say

_SHARED = ("itself", "reference")
_JOINS = ("AND", "COMMA")


def restore(statements: list[Statement], vocabulary: Vocabulary) -> None:
    pairs = [
        (one, other)
        for one, other in pairwise(statements)
        if one.clause is not other.clause and other.mood != "ASK"
    ]
    listed = [
        (one, other)
        for one, other in pairs
        if other.link in _JOINS and _are_alike(one, other, vocabulary)
    ]
    for one, other in reversed(listed):
        _share_backward(one, other)
    for one, other in listed:
        _share_forward(one, other)
    for other in statements:
        if not other.target and "verb" in other.slots and other.slots["verb"].value == "it":
            earlier = statements[: statements.index(other)]  # "Switch it on."
            other.target = next(
                (s.target for s in earlier[::-1] if vocabulary.role(s.target) == "lever"), ""
            )
            for one in earlier:  # The bare name only said what "it" is.
                is_bare = not (one.has_value or one.denial or one.verb or one.is_placed)
                if one.target == other.target and is_bare and other.verb == "STOP":
                    one.part.statements = [s for s in one.part.statements if s is not one]
        is_loose = not (other.target or other.anchors or other.mood == "ASK")
        if is_loose and (named := _last_named(statements, other)):
            _repeat_target(named, other)
    for one, other in pairs:
        if one.is_versus and not one.target and one.amount:  # "Instead of 5, set the price to 6."
            one.target, one.verb = other.target, one.verb or other.verb


def _are_alike(one: Statement, other: Statement, vocabulary: Vocabulary) -> bool:
    kinds = {vocabulary.kind(one.target), vocabulary.kind(other.target)}
    is_switched = other.link == "AND" and not (one.has_value or other.has_value)
    return (
        (kinds == {"number"} or is_switched)
        and "category" not in kinds
        and all(
            statement.target
            and vocabulary.role(statement.target) != "outcome"
            and not (statement.tests or statement.is_placed or statement.describes_rows)
            for statement in (one, other)
        )
    )


def _is_bare(statement: Statement) -> bool:
    return not (statement.verb or statement.has_value or statement.denial or statement.reference)


def _order(statement: Statement) -> list[str]:
    return [slot for slot in statement.slots if slot in ("target", "verb", "value", "denial")]


def _copy(giver: Statement, taker: Statement) -> None:
    taker.verb, taker.denial = taker.verb or giver.verb, giver.denial
    taker.amount, taker.reference = giver.amount, giver.reference
    taker.slots |= {slot: giver.slots[slot] for slot in _SHARED if slot in giver.slots}
    taker.partner, giver.partner = giver, giver.partner or taker


def _share_backward(one: Statement, other: Statement) -> None:
    """As in "TV and search up 10%", "raise TV and search by 10%"."""
    if one.has_value or one.denial or _order(one)[-1] != "target" or _order(other)[0] != "target":
        return
    if _is_bare(one) or (one.verb != "STOP" and other.amount and other.verb is None):
        _copy(other, one)


def _share_forward(one: Statement, other: Statement) -> None:
    """As in "Double TV and search", "raise TV by 10% and search by 5%"."""
    if _is_bare(other) and _order(one)[-1] == "target":
        _copy(one, other)
    if other.verb or one.verb in WEAK_VERBS or _order(other)[0] != "target":
        return
    if other.amount is None or not _is_a_step(other):
        return
    form, leads = other.amount.quantity.form, _order(one)[0] == "verb"
    is_alike = one.amount is not None and one.amount.quantity.form == form and _is_a_step(one)
    echoes = is_alike and leads and one.amount is not None and one.amount.marker is None
    if other.amount.marker == "BY" or one.partner is other or echoes:
        other.verb = one.verb
    elif form == "plain" and (is_alike or (leads and other.link == "AND")):
        raise Unclear(other, say("could be a new value or a step"), ["to", "by"])


def _last_named(statements: list[Statement], statement: Statement) -> Statement | None:
    earlier = reversed(statements[: statements.index(statement)])
    kept = (s for s in earlier if s.target and "OUTCOME" not in s.slots and not s.describes_rows)
    wanted = (s for s in kept if bool(s.tests) == bool(statement.tests) and not s.is_placed)
    return next(wanted, None)


def _repeat_target(named: Statement, other: Statement) -> None:
    """For "cut it by 5%", "instead of 6", "and 5% in the south", "on or off", "and below 30"."""
    if other.tests:
        has_unit = any(quantity.unit for quantity in other.tests.values())
        continues = other.link == "AND" and not (has_unit and named.tests.keys() & other.tests)
    elif other.amount:
        continues = _goes_on(named, other, other.amount)
    else:
        continues = other.is_versus and bool(other.denial or other.verb in ("STOP", "OWN_VERB"))
    if not continues:
        return
    other.target = named.target
    if (
        other.verb is None
        and named.verb not in WEAK_VERBS
        and _is_a_step(named)
        and _is_a_step(other)
    ):
        other.verb, other.reference = named.verb, named.reference


def _goes_on(named: Statement, other: Statement, amount: Amount) -> bool:
    """Whether a loose amount is more of the last change. "$2 and 20 cents" is not."""
    has_object = any(phrase.kind in ("ROWS", "THING", "MEASURE") for phrase in other.clause.phrases)
    if has_object or (other.is_rebate and not named.is_rebate):
        return False
    is_scoped = other.part is not named.part and bool(other.part.says("MEMBERS", "PERIOD"))
    is_moving = other.verb or amount.marker == "BY" or not _needs_direction(amount.quantity)
    return other.is_versus or is_scoped or bool(is_moving)


def _needs_direction(quantity: Quantity) -> bool:
    return not quantity.signed and quantity.form not in ("factor", "rebate")


def _is_a_step(statement: Statement) -> bool:
    """Whether its amount is a distance, to which a verb gives the direction."""
    amount = statement.amount
    return amount is not None and amount.marker != "TO_VALUE" and _needs_direction(amount.quantity)
