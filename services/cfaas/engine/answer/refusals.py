"""Questions that are well formed, and still have no answer that could be trusted or shown."""

from typing import TYPE_CHECKING

from cfaas.engine.privacy import has_tails
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.scm.model import CausalModel
from cfaas_compute.simulation.stochastic import Durations

if TYPE_CHECKING:
    from cfaas.engine.answer.resolve import ResolvedQuestion

MOST_SIMULATED_ROWS = 2_000_000


def check_answerable(plan: "ResolvedQuestion") -> None:
    fitted, level = plan.fitted, plan.aggregation.level
    by = plan.groups.grouping if plan.groups else None
    if level is not None and not has_tails(fitted.selector, plan.measured.indices, level, by):
        detail = say(
            "A figure so far into the tail could tell of one subject. Ask for a quantile nearer"
            " the middle."
        )
        raise InvalidInput(detail, code="group_too_small", pointer="/aggregate")
    unordered = None if plan.aggregation.is_mean else fitted.frame.unordered_end
    if unordered and not plan.changed.isdisjoint(fitted.model.lags[unordered[0]]):
        detail = say(
            "'{name}' never happens twice to one {column}, so it seems to end their rows, and"
            " a total depends on how long they last. Give the spec that 'entity', a 'time'"
            " and 'ends: entity', or ask for a mean.",
            name=unordered[0],
            column=unordered[1],
        )
        raise InvalidInput(detail, code="lifetime_undeclared", pointer="/aggregate")
    for name in sorted(plan.changed.intersection(fitted.frame.shortening)):
        if plan.aggregation.is_total:
            detail = say(
                "How long an entity's rows last goes with '{name}', and a total depends on that."
                " Add an outcome that marks each end, with 'ends: entity', or ask for a mean.",
                name=name,
            )
            raise InvalidInput(detail, code="lifetime_undeclared", pointer="/aggregate")
    if not plan.is_simulated:
        return
    if plan.rows > MOST_SIMULATED_ROWS:
        detail = say(
            "This would simulate {rows:,} rows, and the limit is {most:,}. Ask about fewer rows or"
            " steps.",
            rows=plan.rows,
            most=MOST_SIMULATED_ROWS,
        )
        raise InvalidInput(detail, code="too_many_rows")
    lifetime = fitted.frame.lifetime
    if plan.follow_up and isinstance(lifetime, Durations) and lifetime.outcome not in plan.causes:
        detail = say(
            "'{name}' was recorded once, so it cannot be had for another length of time. Give it a"
            " 'formula' that reads '{duration}'.",
            name=plan.outcome,
            duration=lifetime.duration,
        )
        raise InvalidInput(detail, pointer="/outcome")
    for name in sorted(set(plan.compared) & fitted.model.mechanisms.keys()):
        if fitted.model.mechanisms[name].max_lag or (lifetime and name == lifetime.outcome):
            detail = say("A simulation cannot set '{name}' itself. Change its causes.", name=name)
            raise InvalidInput(detail, pointer="/intervention")


def check_starting_values(model: CausalModel, arm: Scenario) -> None:
    """A change starts from a variable's own forecast, which has not followed the assumptions."""
    assumed = {action.name for stage in arm.stages[:-1] for action in stage}
    for action in arm.stages[-1] if assumed else ():
        read = action.amount.names if isinstance(action.amount, Expression) else frozenset()
        for name in sorted(read | ({action.name} if action.kind in ("shift", "scale") else set())):
            if moved := sorted(assumed.intersection(model.lags.get(name, ())) - {name}):
                detail = say(
                    "'{name}' follows '{cause}', which this forecast assumes, so a change cannot"
                    " start from it. Set a value, or change '{cause}'.",
                    name=name,
                    cause=moved[0],
                )
                raise InvalidInput(detail, pointer="/intervention")
