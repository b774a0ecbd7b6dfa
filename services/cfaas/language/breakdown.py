"""Reads "in total", "by region" and "per month"."""

from typing import Any

from cfaas.language.periods import Clock, needed
from cfaas.language.statements import Part, Statement
from cfaas.language.tokens import Token, Unclear, the_one
from cfaas.messages import say


def breakdown(parts: list[Part], changes: list[Statement], clock: Clock | None) -> dict[str, Any]:
    """A question's `aggregate`, `group_by` and `every`."""
    aggregates = [(said.kind.lower(), said) for part in parts for said in part.says("SUM", "MEAN")]
    groups = [
        said.value[1]
        for part in parts
        for said in part.says("GROUP")
        if not _is_subject(said, part, changes)
    ]
    buckets = [
        (_bucket(said, needed(clock, said)), said)
        for part in parts
        for said in part.says("BUCKET")
        if not _is_rate(said, part, changes, needed(clock, said))
    ]
    return {
        "aggregate": the_one(say("aggregate"), aggregates),
        "group_by": list(dict.fromkeys(groups)),
        "every": the_one(say("time bucket"), buckets),
    }


def _is_subject(said: Token, part: Part, changes: list[Statement]) -> bool:
    """Whether "each" means all and asks for no groups, as in "if each store cut its price"."""
    following = next((one for one in part.statements if one.end > said.end), None)
    return said.value[0] == "EACH" and following in changes


def _is_rate(said: Token, part: Part, changes: list[Statement], clock: Clock) -> bool:
    """Whether it means per row, as "5,000 a day" and "average daily revenue" do on daily rows."""
    lead, count, span = said.value
    is_averaged = any(
        0 <= said.start - mean.end <= 1 or mean.start == said.start for mean in part.says("MEAN")
    )
    nearest = min(
        (statement for statement in part.statements if statement.target),
        key=lambda statement: max(statement.start - said.end, said.start - statement.end),
        default=None,
    )
    change = nearest if nearest in changes else None
    if lead == "GROUP" or not (is_averaged or change):
        return False
    is_ratio = change and change.amount and change.amount.quantity.form != "plain"
    may_compound = change and is_ratio and said.start >= change.end  # "Up 1% every week."
    is_routine = change and change.levels and (count, span) == (1, "d")  # "Washed daily."
    if (clock.is_step(count, span) and not may_compound) or is_routine:
        return True
    raise Unclear(said, say("could be a rate or a breakdown"), ["by day", "by week", "by month"])


def _bucket(said: Token, clock: Clock) -> str:
    _, count, span = said.value
    try:
        return str(clock.length(count, span))
    except ValueError:
        raise Unclear(said, say("is no bucket of this table's timeline")) from None
