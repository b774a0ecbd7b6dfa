"""A context's rules, which drop or reweight detected events."""

from collections.abc import Collection, Iterable

from cfaas.engine.ports import Event
from cfaas.schemas.memory import Rule


def rule_weight(rules: Iterable[Rule], event: Event, during: Collection[str] = ()) -> float:
    """The product over the rules that it meets. `during` are the types that the rows meet."""
    weight = 1.0
    for rule in rules:
        if _meets(rule, event) and (rule.during is None or rule.during in during):
            weight *= rule.weight or 0.0
    return weight


def is_dropped(rules: Iterable[Rule], event: Event) -> bool:
    return any(rule.drop and rule.during is None and _meets(rule, event) for rule in rules)


def _meets(rule: Rule, event: Event) -> bool:
    if (detection := event.detection) is None:
        return False
    variables = {child.outcome for child in detection.children}
    variables |= {detection.trigger.variable} if detection.trigger else set()
    return (
        rule.type in (None, event.type)
        and rule.shape in (None, event.shape)
        and (rule.variable is None or rule.variable in variables)
        and (rule.min_size is None or abs(detection.sigmas) >= rule.min_size)
        and (rule.max_size is None or abs(detection.sigmas) <= rule.max_size)
    )
