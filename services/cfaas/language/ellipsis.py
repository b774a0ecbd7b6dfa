"""Restores what a sentence says once for several changes: "raise TV and search by 10%"."""

from itertools import pairwise

from cfaas.language.statements import DIRECTIONS, WEAK_VERBS, Statement
from cfaas.language.tokens import Unclear
from cfaas.language.vocabulary import Vocabulary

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
        if not other.target and other.mood != "ASK":
            _repeat_target(_last_named(statements, other), other)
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
    """ "TV and search up 10%", "raise TV and search by 10%"."""
    if one.has_value or one.denial or _order(one)[-1] != "target" or _order(other)[0] != "target":
        return
    if _is_bare(one) or (one.verb != "STOP" and other.amount and other.verb is None):
        _copy(other, one)


def _share_forward(one: Statement, other: Statement) -> None:
    """ "Double TV and search", "raise TV by 10% and search by 5%"."""
    if _is_bare(other) and _order(one)[-1] == "target":
        _copy(one, other)
    if other.verb or not other.amount or one.verb in WEAK_VERBS or _order(other)[0] != "target":
        return
    quantity, marker = other.amount.quantity, other.amount.marker
    if marker == "TO_VALUE" or quantity.signed or quantity.form in ("factor", "rebate"):
        return
    echoes = one.amount and one.amount.marker is None and one.amount.quantity.form == quantity.form
    if marker == "BY" or one.partner is other or (echoes and _order(one)[0] == "verb"):
        other.verb = one.verb
    elif other.link == "AND" and quantity.form == "plain" and _order(one)[0] == "verb":
        raise Unclear(other, "could be a new value or a step", ["to", "by"])


def _last_named(statements: list[Statement], statement: Statement) -> Statement | None:
    earlier = reversed(statements[: statements.index(statement)])
    kept = (s for s in earlier if s.target and "OUTCOME" not in s.slots and not s.describes_rows)
    wanted = (s for s in kept if bool(s.tests) == bool(statement.tests) and not s.is_placed)
    return next(wanted, None)


def _repeat_target(named: Statement | None, other: Statement) -> None:
    """ "Cut it by 5%", "instead of 6", "and 5% in the south", "and below 30"."""
    has_object = any(phrase.kind in ("ROWS", "THING", "MEASURE") for phrase in other.clause.phrases)
    if named is None or other.anchors or (has_object and other.amount):
        return
    if other.tests:
        has_unit = any(quantity.unit for quantity in other.tests.values())
        if other.link == "AND" and (not has_unit or named.tests.keys().isdisjoint(other.tests)):
            other.target = named.target
    elif (
        other.is_versus
        and not other.amount
        and (other.denial or other.verb in ("STOP", "OWN_VERB"))
    ):
        other.target = named.target
    elif other.amount and (named.is_rebate or not other.is_rebate):
        is_scoped = other.part is not named.part and other.part.says("MEMBERS", "PERIOD")
        is_whole = other.verb or other.amount.quantity.form in ("factor", "rebate")
        is_step = other.amount.marker == "BY" or other.amount.quantity.signed
        if not (other.is_versus or is_scoped or is_whole or is_step):
            return
        other.target = named.target
        said, meant = other.amount, named.amount
        if other.verb is None and meant and named.verb in (*DIRECTIONS, "DISCOUNT", "MULTIPLY"):
            is_goal = meant.marker == "TO_VALUE" or said.marker == "TO_VALUE"
            if not (is_goal or said.quantity.signed or is_whole):
                other.verb, other.reference = named.verb, named.reference
