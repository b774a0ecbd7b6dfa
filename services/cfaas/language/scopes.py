"""Decides whether a place or time belongs to the whole question or to one change."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cfaas.language.statements import Part, Statement
from cfaas.language.times_of_day import TimePart
from cfaas.language.tokens import Placed, Unclear
from cfaas.messages import say

Column = str | TimePart | None


@dataclass
class Limit:
    """A test of a column or of a part of the time, or with neither, a window."""

    column: Column
    value: Any
    part: Part
    said: Placed


Limits = dict[Column, Any]


def as_fields(limits: Limits) -> dict[str, Any]:
    fields = {
        "where": {column: test for column, test in limits.items() if isinstance(column, str)},
        "when": {part.value: test for part, test in limits.items() if isinstance(part, TimePart)},
        "window": limits.get(None),
    }
    return {name: value for name, value in fields.items() if value}


def attach(
    limits: list[Limit],
    parts: list[Part],
    changes: list[Statement],
    is_forecast: bool,
    only_acts: Callable[[Limit], bool],
) -> tuple[Limits, dict[Part, Limits]]:
    """The question's limits, and those that a part keeps for its own changes.

    `only_acts` says whether a limit on all the changes leaves the outcome measured on every row.
    """
    acting = {change.part: change for change in reversed(changes)}
    by_column: dict[Column, list[Limit]] = defaultdict(list)
    for limit in limits:
        by_column[limit.column].append(limit)
    shared: Limits = {}
    own: dict[Part, Limits] = defaultdict(dict)
    for column, said in by_column.items():
        held = _by_part(said, parts, acting)
        is_past_of_forecast = column is None and is_forecast
        everywhere = [p for p in parts if column and p.says("ALL") and not p.says("MEMBERS")]
        everywhere = [p for p in everywhere if p not in held and said[0].part.says("MEMBERS")]
        for part, limit in held.items():
            is_alone = len(held) == 1 and not everywhere and not is_past_of_forecast
            if part in acting and not (is_alone and _covers_all(limit, changes)):
                own[part][column] = limit.value
            elif is_alone and changes and only_acts(limit):
                for one in acting:
                    own[one][column] = limit.value
            elif shared.setdefault(column, limit.value) != limit.value or is_past_of_forecast:
                raise Unclear(limit.said, say("conflicts with another part of the question"))
        for change in changes:
            is_open = change.part not in held and change.part not in everywhere
            is_unsure = len(held) > 1 or (change.partner and change.partner.part in held)
            if is_open and is_unsure and column not in shared:
                raise Unclear(
                    change, say("does not say where or when it applies, as the others do")
                )
    return shared, own


def _by_part(
    said: list[Limit], parts: list[Part], acting: dict[Part, Statement]
) -> dict[Part, Limit]:
    held: dict[Part, Limit] = {}
    for limit in said:
        part = _owner(limit.part, parts, acting, held) if len(said) > 1 else limit.part
        if part in held:
            held[part] = _joined(held[part], limit)
        else:
            held[part] = limit
    return held


def _owner(
    part: Part, parts: list[Part], acting: dict[Part, Statement], held: dict[Part, Limit]
) -> Part:
    """A part that is only scope continues the last list, or else leads to what follows."""
    if part in acting or part.asks:
        return part
    if held and part.link == "AND":
        return list(held)[-1]
    following = parts[parts.index(part) :]
    return next((p for p in following if p in acting or p.asks), list(held or [part])[-1])


def _joined(one: Limit, other: Limit) -> Limit:
    a, b = one.value, other.value
    if a == b:
        return one
    if isinstance(a, dict) and isinstance(b, dict):
        if a.keys().isdisjoint(b):
            return Limit(one.column, a | b, one.part, one.said)
        if list(a) == list(b) == ["ne"]:
            return Limit(one.column, {"ne": _union(a["ne"], b["ne"])}, one.part, one.said)
    elif not isinstance(a, dict) and not isinstance(b, dict) and one.part is not other.part:
        return Limit(one.column, _union(a, b), one.part, one.said)
    raise Unclear(other.said, say("conflicts with another part of the question"))


def _union(*values: Any) -> list[Any]:
    flat = [one for value in values for one in (value if isinstance(value, list) else [value])]
    return list(dict.fromkeys(flat))


def _covers_all(limit: Limit, changes: list[Statement]) -> bool:
    """Scope before the first change, or after the last, is said of them all."""
    changes = [change for change in changes if not change.is_versus] or changes
    first, last = changes[0], changes[-1]
    if first.part is last.part:
        return True
    if limit.part is first.part:
        return limit.said.start < first.slots.get("target", first).start
    return limit.part is last.part and limit.said.start > last.slots.get("target", last).start
