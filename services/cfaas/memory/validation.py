"""Refuses a declared event that the context could never fit."""

from cfaas.errors import InvalidInput, json_pointer, suggest
from cfaas.memory.anchor import Anchor
from cfaas.memory.locator import EventLocator
from cfaas.messages import say
from cfaas.schemas.spec import Spec


def check_declared(anchor: Anchor, spec: Spec, locator: EventLocator | None) -> None:
    """With no `locator` the table is not known yet, and its fit marks what it lacks as stale."""
    if spec.time is None:
        detail = say("An anchor is an event in time, so the spec must name its 'time' column.")
        raise InvalidInput(detail, code="no_time", pointer="/start")
    learned = spec.learned_outcomes()
    if anchor.outcome and anchor.outcome not in learned:
        detail = say(
            "'{outcome}' is not a learned outcome. {hint}",
            outcome=anchor.outcome,
            hint=suggest(anchor.outcome, learned),
        )
        raise InvalidInput(detail, code="unknown_variable", pointer="/outcome")
    for name in (anchor.where or {}).keys() - set(spec.columns):
        detail = say(
            "There is no column '{name}'. {hint}", name=name, hint=suggest(name, spec.columns)
        )
        raise InvalidInput(detail, code="unknown_variable", pointer=json_pointer("where", name))
    if _ends_first(anchor.start, anchor.end):
        raise InvalidInput(say("'end' is before 'start'."), pointer="/end")
    if locator:
        locator.locate(anchor.claim)


def _ends_first(start: int | str, end: int | str | None) -> bool:
    if isinstance(start, int) and isinstance(end, int):
        return end < start
    # Only the dates are compared: the times that follow them may be in different zones.
    texts = isinstance(start, str) and isinstance(end, str) and not start.lstrip("-").isdecimal()
    return texts and str(end)[:10] < str(start)[: min(len(str(end)), 10)]
