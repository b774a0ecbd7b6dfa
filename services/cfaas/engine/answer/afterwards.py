"""The part of an effect that lags carry past a question's last step."""

from dataclasses import replace

from cfaas.engine.answer.aggregation import Estimates
from cfaas.engine.answer.intervals import margins
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.simulated import estimator_for
from cfaas.engine.wording import amount, number
from cfaas.schemas.answer import Afterwards, Finding
from cfaas_compute.effects.estimate import Route
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Scenario


def add_afterwards(
    finding: Finding, plan: ResolvedQuestion, route: Route, should_stop: Stop
) -> None:
    if finding.interval is None or not (
        estimates := estimates_afterwards(plan, route, should_stop)
    ):
        return
    delta, (below, above) = estimates.delta.item(), margins(plan, estimates)[:, 0].tolist()
    if delta or below or above:
        finding.afterwards = Afterwards(delta=delta, interval=(delta - below, delta + above))
        finding.summary += afterwards_sentence(finding, plan)


def afterwards_sentence(finding: Finding, plan: ResolvedQuestion) -> str:
    if not (later := finding.afterwards):
        return ""
    low, high = (number(end, "+") for end in later.interval)
    words = {"delta": amount(later.delta, finding.unit, "+"), "low": low, "high": high}
    return plan.say(
        " After the last step, lags add {delta} (95% interval {low} to {high}).", **words
    )


def estimates_afterwards(
    plan: ResolvedQuestion, route: Route, should_stop: Stop
) -> Estimates | None:
    if (later := plan_afterwards(plan)) is None:
        return None
    (found,) = estimator_for(later, [later.arms[1]], should_stop).measure(route)
    sums = later.aggregation.estimates(found.totals)
    # For a mean it is spread over the question's own rows, so that it adds to the delta.
    return sums.times(1 / plan.measured.count if plan.aggregation.how == "mean" else 1.0)


def plan_afterwards(plan: ResolvedQuestion) -> ResolvedQuestion | None:
    """The same question, as a sum over the rows that lags carry its changes to."""
    if (rows := plan.rows_afterwards) is None:
        return None
    before, after = (_ending_at(arm, rows.span.start) for arm in plan.arms)
    total = replace(plan.aggregation, how="sum")
    return replace(
        plan, aggregation=total, chosen=rows, measured=rows, arms=(before, after), groups=None
    )


def _ending_at(arm: Scenario, stop: int) -> Scenario:
    """Its actions before that row. What it does later is not carry-over."""
    stages = (
        tuple(
            replace(one, on=one.on.within(slice(0, stop)))
            for one in stage
            if one.on.span.start < stop
        )
        for stage in arm.stages
    )
    return Scenario(tuple(stages))
