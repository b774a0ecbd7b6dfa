"""Reads "by region" and "per month"."""

from typing import Any

from cfaas.language.choices import choose, leave_out
from cfaas.language.periods import Clock, needed, steps_in
from cfaas.language.statements import Part, Statement
from cfaas.language.tokens import Token, Unclear, the_one
from cfaas.messages import say


def breakdown(
    parts: list[Part],
    changes: list[Statement],
    clock: Clock | None,
    is_peak: bool,
    entities: list[str],
) -> dict[str, Any]:
    """A question's `group_by` and `every`. A change that is said to be a rate is marked so."""
    groups = [
        said.value[1]
        for part in parts
        for said in part.says("GROUP")
        if not _is_subject(said, part, changes)
    ]
    for part in parts:
        for said in part.says("EACH_ROW"):
            if before := [one for one in changes if one.part is part and one.end <= said.start]:
                before[-1].each = before[-1].each or 1
            elif not any(change.part is part for change in changes):
                reason = say("asks for a breakdown by no column of this table")
                column = choose(Unclear(said, reason), [*entities, None])
                groups += [column] if column else []
                if column is None:
                    leave_out(Unclear(said, reason))
    for part in parts if clock is None else ():  # With no time, "$50 a month" is only a unit.
        part.asides = [
            said
            for said in part.asides
            if said.kind != "BUCKET" or said.value[0] != "PER" or not _is_beside_figure(said, part)
        ]
    buckets = [
        (_bucket(said, needed(clock, said)), said)
        for part in parts
        for said in part.says("BUCKET")
        if not _is_rate(said, part, changes, needed(clock, said))
        if not (is_peak and _is_of_steps(said, needed(clock, said)))
    ]
    return {"group_by": list(dict.fromkeys(groups)), "every": the_one(say("time bucket"), buckets)}


def _nearest(said: Token, part: Part) -> Statement | None:
    return min(
        (statement for statement in part.statements if statement.target),
        key=lambda statement: max(statement.start - said.end, said.start - statement.end),
        default=None,
    )


def _is_beside_figure(said: Token, part: Part) -> bool:
    nearest = _nearest(said, part)
    return nearest is not None and bool(
        nearest.amount or nearest.tests or "OUTCOME" in nearest.slots
    )


def _is_subject(said: Token, part: Part, changes: list[Statement]) -> bool:
    """Whether it asks for no groups, as in "if each store cut its price" or "$500 per store"."""
    following = next((one for one in part.statements if one.end > said.end), None)
    before = [one for one in part.statements if one.start < said.start]
    meant = following or _nearest(said, part)
    if said.value[0] == "PER":
        meant = before[-1] if before else None
    if said.value[0] == "GROUP" or meant is None or meant not in changes:
        return False
    if said.value[0] == "PER" and not (meant.amount and meant.amount.quantity.form == "plain"):
        return False
    meant.each = meant.each or 1
    return True


def _is_rate(said: Token, part: Part, changes: list[Statement], clock: Clock) -> bool:
    """Whether it means per row, as "5,000 a day" and "average daily revenue" do on daily rows."""
    lead, count, span = said.value
    is_averaged = any(
        0 <= said.start - mean.end <= 1 or mean.start == said.start for mean in part.says("MEAN")
    )
    outcomes = [one.slots["OUTCOME"] for one in part.statements if "OUTCOME" in one.slots]
    if lead == "PER" and part.says("MEAN"):
        is_beside = any(0 <= said.start - outcome.end <= 1 for outcome in outcomes)
        is_averaged |= is_beside and clock.is_step(count, span)  # "Average trips per hour."
    change = nearest if (nearest := _nearest(said, part)) in changes else None
    if (
        lead != "GROUP" and nearest and any(its.unit for its in nearest.tests.values())
    ):  # "Where rent is over $900 a month."
        return True
    if lead == "GROUP" or not (is_averaged or change):
        return False
    is_ratio = change and change.amount and change.amount.quantity.form != "plain"
    may_compound = change and is_ratio and said.start >= change.end  # "Up 1% every week."
    # "Washed daily", "at 5pm every day".
    is_routine = (
        change and (not change.amount or part.says("CALENDAR")) and (count, span) == (1, "d")
    )
    steps = steps_in(clock, count, span)
    if (steps == 1 and not may_compound) or is_routine:
        if change:
            change.each = 1
        return True
    doubt = Unclear(said, say("could be a rate or a breakdown"), ["by day", "by week", "by month"])
    if change and steps and not is_ratio:  # An amount is spread over the steps, and a level is not.
        change.each = choose(doubt, [1 / steps, 1])
        return True
    return choose(doubt, [False, True])


def _is_of_steps(said: Token, clock: Clock) -> bool:
    """ "Peak daily sales" is the highest row of a daily table. No other table has such rows."""
    lead, count, span = said.value
    if lead != "PER" or clock.is_step(count, span):
        return bool(lead == "PER")
    reason = say("is not this table's step, and a peak is of single rows")
    return choose(Unclear(said, reason), [False, True])


def _bucket(said: Token, clock: Clock) -> str:
    _, count, span = said.value
    try:
        return str(clock.length(count, span))
    except ValueError:
        raise Unclear(said, say("is no bucket of this table's timeline")) from None
