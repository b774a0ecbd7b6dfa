"""The three ways to a finding: stored Jacobians, an exact rollout, or a direction in haste."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cfaas.engine.answer.aggregation import Estimates
from cfaas.engine.answer.breakdowns import group_figures, shares, step_figures
from cfaas.engine.answer.changes import acted_rows, check_constraints
from cfaas.engine.answer.report import conclude, conclude_late, half_widths
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.warnings import Cautions
from cfaas.engine.fitted import Fitted
from cfaas.schemas.answer import Finding, Method, Verdict
from cfaas_compute.effects.estimate import Grouping, Measurement, Run, measure
from cfaas_compute.scm.counterfactual import Exact, Shifter
from cfaas_compute.scm.interventions import Action

TOLERANCE = 0.01
"""`auto` takes a Jacobian answer whose estimated error is under this."""
INSISTED_TOLERANCE = 0.1
"""Past this, even `method: jacobian` gets the exact answer: slow is better than wrong."""
COSTLY_CELLS = 1_000_000
"""Past this, `method: jacobian` takes a rougher answer from block sums over one from the rows."""
JUDGED_ROWS = 128
EXACT_DRAW_ROWS = 1024
HASTY_ROWS = 96
PLOTTED_STEPS = 500


def approximate(fitted: Fitted, plan: ResolvedQuestion) -> Finding | None:
    """From block sums, else from each row's series. None if the exact path must answer."""
    insists = plan.question.method == "jacobian"
    rough = insists and plan.cells > COSTLY_CELLS
    if plan.presummed and (finding := _from_sums(plan, 3 * TOLERANCE if rough else TOLERANCE)):
        return finding
    needed = {*plan.aggregation.names}
    needed.update(*(fitted.constraints[text].names for text in plan.outcome_constraints))
    if not all(fitted.jacobians.covers(name, plan.changed) for name in needed):
        return None
    judge, limit = (
        Exact(fitted.factual, with_draws=True),
        INSISTED_TOLERANCE if insists else TOLERANCE,
    )
    return _from_rows(plan, "jacobian", fitted.jacobians, judge, JUDGED_ROWS, limit)


def roll_out(
    fitted: Fitted, plan: ResolvedQuestion, should_stop: Callable[[], bool] | None = None
) -> Finding:
    """Raises TimeoutError soon after `should_stop` turns true."""
    from cfaas_compute.device import Compiled

    exact = Exact(fitted.factual, evaluator=Compiled(fitted.factual, should_stop))
    finding = _from_rows(
        plan, "exact", exact, replace(exact, with_draws=True), EXACT_DRAW_ROWS, np.inf
    )
    assert finding is not None
    return finding


def warm(fitted: Fitted) -> None:
    """Compile the exact path, so that no question waits for it."""
    from cfaas_compute import device

    device.warm(fitted.factual)


def direction(fitted: Fitted, plan: ResolvedQuestion) -> Finding:
    """The sign alone, from a few rows, if neither their scatter nor the draws leave it in doubt."""
    factual, names = fitted.factual, plan.aggregation.names
    rows, exact = plan.measured.some(HASTY_ROWS), Exact(factual)
    parts = Grouping(np.arange(len(rows)) % 8, min(len(rows), 8))
    judge = replace(exact, with_draws=True)
    whole, each = measure(plan.arms, names, rows, [parts], exact, judge, HASTY_ROWS).totals
    estimates, deltas = plan.aggregation.estimates(whole), plan.aggregation.estimates(each).delta
    delta = estimates.delta[0]
    verdict: Verdict = "cannot_tell"
    steady = len(rows) == plan.measured.count or abs(deltas.mean()) > deltas.std()
    if steady and abs(delta) > half_widths(plan, estimates)[0] and not plan.outcome_constraints:
        verdict = "increase" if delta > 0 else "decrease"
    baseline = None
    if not plan.arms[0].actions:
        arms, everything = (plan.arms[0], plan.arms[0]), plan.measured.indices
        recorded = measure(arms, names, everything, [], exact, exact, 0).totals[0]
        baseline = float(plan.aggregation.estimates(recorded).baseline[0])
    known = baseline if baseline is not None and np.isfinite(baseline) else None
    return conclude_late(plan, known, verdict, Cautions.of(plan, set()))


def summed(plan: ResolvedQuestion, more: Sequence[Action] = ()) -> tuple[Estimates, float]:
    """The figures of a `presummed` plan with `more` changes, and a bound on its delta's error."""
    fitted, span = plan.fitted, plan.chosen.span
    sums, arms = fitted.sums[plan.outcome], (plan.arms[0].actions, [*plan.arms[1].actions, *more])
    # Both arms read the same tables, so that equal ones differ by exactly nothing.
    if sums.near and all(sums.near.serves(actions, span) for actions in arms):
        sums = sums.near
    before, after = (sums.move(fitted.jacobians, actions, span) for actions in arms)
    recorded, rows = sums.baseline(fitted.factual.values[plan.outcome], span)
    rows = rows if plan.aggregation.how == "mean" else 1.0
    estimates = Estimates(
        np.array([(recorded + before.value) / rows]),
        np.array([(after.value - before.value) / rows]),
        (after.deviations - before.deviations)[None] / rows,
    )
    return estimates, (before.error + after.error) / rows


def _from_sums(plan: ResolvedQuestion, limit: float) -> Finding | None:
    estimates, bound = summed(plan)
    error = _relative(plan, estimates, bound)
    # Where nothing seems to move, only the rows can say whether anything was changed.
    if not error <= limit or (plan.changed and not estimates.delta[0]):
        return None
    return conclude(plan, estimates, "jacobian", error, Cautions.of(plan, set()))


def _from_rows(
    plan: ResolvedQuestion,
    method: Method,
    shifter: Shifter,
    judge: Exact,
    sampled: int,
    limit: float,
) -> Finding | None:
    fitted, rows, full = plan.fitted, plan.measured.indices, plan.question.output_format == "full"
    steps = fitted.selector.steps(rows, PLOTTED_STEPS) if full and fitted.frame.calendar else None
    groupings = [part.grouping for part in (plan.groups, steps) if part]
    sampled = max([sampled, *(min(8 * by.size, EXACT_DRAW_ROWS) for by in groupings)])
    found = measure(plan.arms, plan.aggregation.names, rows, groupings, shifter, judge, sampled)
    estimates = plan.aggregation.estimates(found.totals[0])
    error = 0.0 if method == "exact" else _relative(plan, estimates, _error(plan, found, estimates))
    if error > limit:
        return None
    _check_outcome_constraints(plan, shifter)
    cautions = Cautions.of(plan, found.clipped)
    finding = conclude(plan, estimates, method, error, cautions)
    if plan.groups:
        finding.groups = group_figures(plan, plan.groups, found.totals[1], cautions.unknowable)
    if full:
        finding.series = (
            step_figures(plan, steps, found.totals[-1], cautions.unknowable) if steps else []
        )
        finding.shares = shares(plan, float(estimates.delta[0]), shifter)
    return finding


def _error(plan: ResolvedQuestion, found: Measurement, estimates: Estimates) -> float:
    """How far the delta moves when each sum is off by its bound."""
    whole, total = found.totals[0], 0.0
    for name, bound in found.errors.items():
        shifted = whole | {name: replace(whole[name], after=whole[name].after + bound)}
        total += abs(plan.aggregation.estimates(shifted).delta[0] - estimates.delta[0])
    return total


def _relative(plan: ResolvedQuestion, estimates: Estimates, error: float) -> float:
    size = max(abs(estimates.delta.item()), half_widths(plan, estimates).item())
    return float(error / size) if error < size else float(bool(error))


def _check_outcome_constraints(plan: ResolvedQuestion, shifter: Shifter) -> None:
    fitted, texts = plan.fitted, plan.outcome_constraints
    names = sorted({name for text in texts for name in fitted.constraints[text].names})
    for arm in plan.arms:
        if texts and arm.actions:
            rows = np.union1d(acted_rows(arm.actions).indices, plan.measured.indices)
            run = Run(fitted.factual, arm, names, rows, shifter)
            before = {name: fitted.factual.values[name][rows] for name in names}
            after = {name: before[name] + run.move(name)[:, 0] for name in names}
            check_constraints(fitted, texts, before, after)
