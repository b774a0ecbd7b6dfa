"""An explanation in two sentences: how large the gap is, and what made it."""

from cfaas.engine.answer.report import subject_of
from cfaas.engine.explanations.planning import ExplanationPlan, StoredForecast
from cfaas.engine.explanations.usual import Usual
from cfaas.engine.wording import amount, number
from cfaas.messages import ITEMS, SENTENCES, say, translate
from cfaas.schemas.explanations import Cause, Explained

LARGE = 0.5
"""An unexplained part is large from this share of the gap, or when no cause is larger."""
WORTH_NAMING = 0.2
"""Of the largest cause."""


def unexplained_among(found: Explained) -> Cause | None:
    """A large part that no lever, condition or event accounts for."""
    for at, cause in enumerate(found.causes):
        is_large = at == 0 or cause.delta / (found.gap or 1) >= LARGE
        if cause.kind in ("unexplained", "outcome") and is_large and cause.delta * found.gap > 0:
            return cause
    return None


def summarise(plan: ExplanationPlan, found: Explained) -> str:
    sentences = [_size(plan, found), _causes(plan, found)]
    return str(translate(SENTENCES.join(sentences), plan.actual.language))


def _size(plan: ExplanationPlan, found: Explained) -> str:
    figure = amount(found.reference, found.unit)
    if isinstance(plan.reference, StoredForecast):
        reference = say("a forecast of {figure}", figure=figure)
    elif isinstance(plan.reference, Usual):
        reference = say("a usual {figure}", figure=figure)
    else:
        reference = say("{figure} in the rows compared", figure=figure)
    words = {
        "subject": subject_of(plan.actual),
        "actual": amount(found.actual, found.unit),
        "reference": reference,
        "gap": number(found.gap, "+"),
    }
    if found.unusual:
        return say(
            "{subject} was {actual} against {reference}, and that gap of {gap} is unusual.", **words
        )
    if found.ordinary:
        return say(
            "{subject} was {actual} against {reference}, and that gap of {gap} is within the"
            " ordinary range.",
            **words,
        )
    return say(
        "{subject} was {actual} against {reference}, with too little history to judge a gap of"
        " {gap}.",
        **words,
    )


def _causes(plan: ExplanationPlan, found: Explained) -> str:
    """Only causes that push the same way as the gap are named."""
    pushing = [cause for cause in found.causes if cause.delta * found.gap > 0]
    if not pushing:
        return say("There is nothing to explain.")
    if found.ordinary and not found.unusual:
        return say(
            "The largest part of it is {cause}.",
            cause=_named(pushing[0]),
        )
    if (unexplained := unexplained_among(found)) is not None:
        rest = [cause for cause in pushing[:1] if cause is not unexplained]
        words = {
            "delta": number(unexplained.delta, "+"),
            "name": unexplained.variable or found.outcome,
        }
        clause = say("{delta} arose in {name} for no recorded reason", **words)
        if rest:
            clause = say("{clause}, beside {cause}", clause=clause, cause=_named(rest[0]))
        if plan.actual.fitted.frame.calendar is None:
            return say("Of that, {clause}.", clause=clause)
        return say(
            "Of that, {clause}, so declare an event if you know what happened.", clause=clause
        )
    first, *others = pushing
    if first.interval[0] < 0 < first.interval[1]:
        return say("The largest cause may be {cause}, but its size is unsure.", cause=_named(first))
    if others and abs(others[0].delta) >= WORTH_NAMING * abs(first.delta):
        words = {"cause": _named(first), "other": _named(others[0])}
        return say("The largest cause is {cause}, and the next is {other}.", **words)
    return say("The largest cause is {cause}.", cause=_named(first))


def _named(cause: Cause) -> str:
    name = cause.name
    if cause.reason == "assumption" and cause.variable:
        name = say("the assumption about {name}", name=name)
    elif cause.reason == "remembered_event":
        name = say("the memory of {name}", name=name)
    elif cause.kind == "outcome":
        name = say("the unexplained part of {name}", name=name)
    elif cause.kind == "mix":
        name = say("the number and mix of rows")
    elif cause.kind == "unexplained":
        name = say("what is unexplained")
    delta = number(cause.delta, "+")
    if not cause.through:
        return say("{name} ({delta})", name=name, delta=delta)
    return say(
        "{name} ({delta}, through {names})", name=name, delta=delta, names=ITEMS.join(cause.through)
    )
