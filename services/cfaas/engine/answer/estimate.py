"""Which route a question takes through the estimator, and the finding that comes of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cfaas.engine.answer.afterwards import add_afterwards
from cfaas.engine.answer.aggregation import Estimates
from cfaas.engine.answer.breakdowns import add_breakdowns
from cfaas.engine.answer.changes import check_constraints
from cfaas.engine.answer.intervals import half_widths
from cfaas.engine.answer.report import conclude, conclude_late
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.risks import add_risks
from cfaas.engine.answer.simulated import SimulatedEstimator, estimator_for
from cfaas.engine.answer.warnings import Cautions
from cfaas.engine.fitted import Fitted
from cfaas.schemas.answer import Also, Finding, Method, Verdict
from cfaas_compute.device import limit_programs
from cfaas_compute.effects.contrast import Contrast, scenarios_at_once
from cfaas_compute.effects.estimate import Measurement, Route, Totals
from cfaas_compute.effects.warmup import warm_up
from cfaas_compute.scm.counterfactual import Stop

TOLERANCE = 0.01
"""`auto` takes a Jacobian answer whose estimated error is under this."""
INSISTED_TOLERANCE = 0.1
"""Past this, even `method: jacobian` gets the exact answer: slow is better than wrong."""


def approximate(fitted: Fitted, plan: ResolvedQuestion) -> Finding | None:
    """From the stored Jacobians. None if only an exact rollout can answer."""
    return _findings([plan], plan.contrast, _approximations([plan]), bool)[0]


def roll_out(fitted: Fitted, plan: ResolvedQuestion, should_stop: Stop = bool) -> Finding:
    return answer_all([plan], plan.contrast, should_stop, exactly=True)[0]


def answer_all(
    plans: Sequence[ResolvedQuestion], contrast: Contrast, should_stop: Stop, exactly: bool = False
) -> list[Finding]:
    """Questions that differ only in their amounts, as many as the contrast takes at once."""
    routes: list[Route] = ["exact"] if exactly else [*_approximations(plans), "exact"]
    return [found for found in _findings(plans, contrast, routes, should_stop) if found]


def warm(fitted: Fitted, searches: bool = False) -> None:
    """Put a model on the device, and compile what its questions, or its searches too, can need."""
    limit_programs()
    for scenarios in {1, scenarios_at_once()} if searches else {1}:
        shifts = fitted.event_runtime.example_shifts()
        warm_up(fitted.resident, shifts, scenarios, gradients=searches)


def direction(fitted: Fitted, plan: ResolvedQuestion, most_cells: int) -> Finding:
    """The sign alone, if the Jacobians of all the rows leave no doubt of it within `most_cells`.

    A sample will not do, since a few rows that it misses may outweigh all the others.
    """
    baseline: float | None = None
    verdict: Verdict = "cannot_tell"
    cautions = Cautions(plan)
    rough = replace(plan, question=plan.question.model_copy(update={"method": "auto"}))
    if plan.cells <= most_cells and (routes := _approximations([rough])):
        estimator = estimator_for(plan, [plan.arms[1]])
        (found,) = estimator.measure(routes[0])
        estimates = plan.aggregation.estimates(found.totals)
        delta, doubt = estimates.delta[0], half_widths(plan, estimates)[0]
        if abs(delta) > doubt + _error(plan, found, estimates) and not plan.outcome_constraints:
            verdict = "increase" if delta > 0 else "decrease"
        cautions = Cautions.of(plan, estimator.uncertainty, 0, found.clipped)
    if not (plan.arms[0].changed or plan.is_simulated or plan.has_formula_gaps):
        rows, still = np.array([float(plan.measured.count)]), np.zeros((1, 1))
        totals = {
            n: Totals(rows, np.array([its]), still, still)
            for n, its in plan.contrast.recorded.items()
        }
        baseline = plan.aggregation.estimates(totals).baseline.item()
    return conclude_late(
        plan, baseline if baseline is None or np.isfinite(baseline) else None, verdict, cautions
    )


def _approximations(plans: Sequence[ResolvedQuestion]) -> list[Route]:
    plan = plans[0]
    needed = {*plan.aggregation.names}
    needed.update(*(plan.fitted.constraints[text].names for text in plan.outcome_constraints))
    covered = plan.has_series(needed, plan.changed)
    if plan.question.method == "exact" or plan.is_simulated or not covered:
        return []
    return ["prefix sums", "series"] if all(one.presummed for one in plans) else ["series"]


def _findings(
    plans: Sequence[ResolvedQuestion], contrast: Contrast, routes: list[Route], should_stop: Stop
) -> list[Finding | None]:
    """Each by the first of the routes that is close enough to exact."""
    estimator = estimator_for(plans[0], [plan.arms[1] for plan in plans], should_stop, contrast)
    findings: list[Finding | None] = [None] * len(plans)
    for route in routes:
        insists = route == "series" and plans[0].question.method == "jacobian"
        method: Method = "exact" if route == "exact" else "jacobian"
        for at, (plan, found) in enumerate(zip(plans, estimator.measure(route), strict=True)):
            if findings[at]:
                continue
            estimates = plan.aggregation.estimates(found.totals)
            error = 0.0 if route == "exact" else _relative_error(plan, found, estimates)
            if error > (INSISTED_TOLERANCE if insists else TOLERANCE):
                continue
            for arm in plan.arms:
                shifter, texts = estimator.shifter(route), plan.outcome_constraints
                check_constraints(plan.fitted, texts, arm, plan.measured, shifter, should_stop)
            cautions = Cautions.of(plan, estimator.uncertainty, at, found.clipped)
            finding = conclude(plan, estimates, method, error, cautions)
            if plan.others and not _add_others(finding, plan, "exact" in routes, should_stop):
                continue
            findings[at] = finding
            add_breakdowns(finding, plan, estimator, route, at, cautions)
            add_afterwards(finding, plan, route, should_stop)
            if isinstance(estimator, SimulatedEstimator):
                add_risks(finding, plan, estimator)
        if all(findings):
            break
    return findings


def _add_others(
    finding: Finding, plan: ResolvedQuestion, may_roll_out: bool, should_stop: Stop
) -> bool:
    """The outcomes in `also`. False if one needs a rollout that may not run here."""
    finding.also = {}
    for other in plan.others:
        routes: list[Route] = _approximations([other])
        routes += ["exact"] if may_roll_out else []
        if (found := _findings([other], other.contrast, routes, should_stop)[0]) is None:
            return False
        finding.also[other.outcome] = Also.model_validate(found, from_attributes=True)
        finding.warnings += [one for one in found.warnings if one not in finding.warnings]
    return True


def _error(plan: ResolvedQuestion, found: Measurement, estimates: Estimates) -> float:
    """How far the delta moves when each sum is off by its bound."""
    total = 0.0
    for name, bound in found.errors.items():
        off = replace(found.totals[name], after=found.totals[name].after + bound)
        total += abs(
            plan.aggregation.estimates(found.totals | {name: off}).delta[0] - estimates.delta[0]
        )
    return total


def _relative_error(plan: ResolvedQuestion, found: Measurement, estimates: Estimates) -> float:
    """As a share of the larger of the delta and half its interval, and at most 1."""
    error = _error(plan, found, estimates)
    size = max(abs(estimates.delta.item()), half_widths(plan, estimates).item())
    return float(error / size) if error < size else float(bool(error))
