"""What each lever adds to an outcome: its elasticity, and for an amount, its returns.

    contribution = the outcome, less the outcome with the lever at 0
    roi          = contribution / spend
    marginal_roi = the gain from a little more, spread in proportion, for each unit of it
    elasticity   = the outcome's share of change, for each share of change in the lever

Each counts what lags carry past the window.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cfaas.engine.answer.afterwards import estimates_afterwards
from cfaas.engine.answer.aggregation import Estimates
from cfaas.engine.answer.intervals import margins
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.simulated import estimator_for
from cfaas.engine.answer.totals import baseline_values
from cfaas.engine.answer.warnings import Cautions
from cfaas.schemas.answer import Caution
from cfaas.schemas.question import Change
from cfaas.schemas.searches import Contributed, Contribution
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Action

NUDGE = 1e-4
"""A share of the lever, small enough to give the slope."""
SIMULATED_NUDGE = 0.02
"""A simulated figure is a staircase, so its slope needs a wider step."""

Figure = tuple[float | None, tuple[float, float] | None]
"""With its interval. Both are None where history cannot give it."""


@dataclass(frozen=True, eq=False)
class WholeEffect:
    """A change's effect within the window and after it."""

    plan: ResolvedQuestion
    estimates: Estimates
    cautions: Cautions

    @classmethod
    def of(cls, plan: ResolvedQuestion, should_stop: Stop) -> "WholeEffect":
        estimator = estimator_for(plan, [plan.arms[1]], should_stop)
        (found,) = estimator.measure("exact")
        whole = plan.aggregation.estimates(found.totals)
        if later := estimates_afterwards(plan, "exact", should_stop):
            whole = whole.plus(later)
        return cls(plan, whole, Cautions.of(plan, estimator.uncertainty, 0, found.clipped))

    @property
    def baseline(self) -> float:
        return float(self.estimates.baseline[0])

    @property
    def delta(self) -> float:
        return float(self.estimates.delta[0])

    @property
    def interval(self) -> tuple[float, float]:
        least = self.cautions.bend * abs(self.delta)
        below, above = margins(self.plan, self.estimates)[:, 0].tolist()
        return self.delta - max(below, least), self.delta + max(above, least)

    @property
    def given_forecast(self) -> "WholeEffect":
        """For a share of the baseline, from which a forecast's level cancels."""
        found = self.estimates
        return replace(self, estimates=Estimates(found.baseline, found.delta, found.deviations))

    def per(self, unit: float) -> Figure:
        if self.cautions.unknowable or not unit:
            return None, None
        low, high = sorted(end / unit + 0.0 for end in self.interval)
        return self.delta / unit + 0.0, (low, high)


def contribute(plan: ResolvedQuestion, levers: Sequence[str], should_stop: Stop) -> Contributed:
    """Against the plan's intervention, if it has one. The caller fills `interpreted`."""
    items = [_contribution(plan, lever, should_stop) for lever in levers]
    unit = plan.fitted.spec.variables[plan.outcome].unit
    return Contributed(interpreted={}, outcome=plan.outcome, unit=unit, items=items)


def marginal_return(plan: ResolvedQuestion, lever: str, should_stop: Stop) -> Figure:
    nudged, extra = _nudged(plan, lever, should_stop)
    return nudged.per(extra / _rows_in_figure(plan))


def _contribution(plan: ResolvedQuestion, lever: str, should_stop: Stop) -> Contribution:
    fitted, figures = plan.fitted, dict[str, Figure]()
    if fitted.model.domains[lever].levels:
        detail = plan.say(
            "{name} takes levels, so it has no elasticity. Ask about each.", name=lever
        )
        return Contribution(lever=lever, warnings=[Caution(code="no_elasticity", detail=detail)])
    nudged, extra = _nudged(plan, lever, should_stop)
    spend, rows, effects = _spend(plan, lever), _rows_in_figure(plan), [nudged]
    figures["elasticity"] = nudged.given_forecast.per(_nudge(plan) * nudged.baseline * bool(spend))
    if is_amount := lever in fitted.spec.amounts:
        figures["marginal_roi"] = nudged.per(extra / rows)
    if is_amount and fitted.model.domains[lever].low <= 0:
        effects.append(off := _beside(plan, Action(lever, "set", 0.0, plan.chosen), should_stop))
        figures |= {"contribution": off.per(-1 / rows), "roi": off.per(-spend / rows)}
    found = {key: warning for one in effects for key, warning in one.cautions.found.items()}
    return Contribution.model_validate(
        {name: value for name, (value, _) in figures.items()}
        | {f"{name}_interval": interval for name, (_, interval) in figures.items()}
        | {"lever": lever, "spend": spend if is_amount else None}
        | {"spend_interval": (spend, spend) if is_amount else None}
        | {"warnings": [its for its in found.values() if its.code != "effect_continues"]}
    )


def _nudged(plan: ResolvedQuestion, lever: str, should_stop: Stop) -> tuple[WholeEffect, float]:
    """The effect of a little more, and how much more that is in total."""
    if spend := _spend(plan, lever):
        action, extra = Action(lever, "scale", 1 + _nudge(plan), plan.chosen), _nudge(plan) * spend
    else:
        each = _nudge(plan) * (max(map(abs, plan.fitted.ends(lever))) or 1.0)
        action, extra = Action(lever, "shift", each, plan.chosen), each * plan.chosen.count
    return _beside(plan, action, should_stop), extra


def _nudge(plan: ResolvedQuestion) -> float:
    is_rough = plan.fitted.frame.lifetime or plan.fitted.stochastic.is_nonlinear(plan.outcome)
    return SIMULATED_NUDGE if is_rough or plan.is_simulated else NUDGE


def _beside(plan: ResolvedQuestion, action: Action, should_stop: Stop) -> WholeEffect:
    """Of one more action, against the plan's intervention."""
    only = {"intervention": {action.name: [Change(shift=0.0)]}, "versus": None, "without": None}
    question, arms = (
        plan.question.model_copy(update=only),
        (plan.arms[1], plan.arms[1].plus([action])),
    )
    return WholeEffect.of(replace(plan, question=question, arms=arms), should_stop)


def _spend(plan: ResolvedQuestion, lever: str) -> float:
    return float(baseline_values(plan.fitted, plan.arms[1], lever, plan.chosen).sum())


def _rows_in_figure(plan: ResolvedQuestion) -> int:
    """Returns are totals, so a mean is multiplied by its rows."""
    return (
        plan.measured.count if plan.aggregation.how == "mean" or plan.aggregation.is_weighted else 1
    )
