"""The best of many noisy settings looks better than it is. This judges it with that in mind."""

from dataclasses import replace

import numpy as np

from cfaas.engine.answer.estimate import JUDGED_ROWS
from cfaas.engine.answer.report import Voice, freedom_of
from cfaas.engine.answer.warnings import Cautions
from cfaas.engine.searches.problem import Problem
from cfaas.engine.searches.varying import Stop, exactly, varied
from cfaas.engine.wording import say
from cfaas.schemas.answer import Caution, Figures, Finding
from cfaas.schemas.searches import Gain, Target
from cfaas_compute.arrays import Floats
from cfaas_compute.searches.batch import Batch
from cfaas_compute.searches.selection import widening
from cfaas_compute.searches.totalling import Totaller

RIVALS = 200
RIVALS_OF_NUMBERS = 64


def judge_gain(
    problem: Problem, point: Floats, finding: Finding, should_stop: Stop
) -> tuple[Finding, Gain]:
    """Where only the picking makes the gain look sure, the answer takes the wider interval."""
    assert finding.delta is not None and finding.interval and finding.baseline is not None
    goal, delta, language = problem.goal, finding.delta, problem.plan.language
    if isinstance(goal, Target):
        side = float(np.sign(goal.target - finding.baseline))
    else:
        side = 1 if goal == "max" else -1
    half = finding.interval[1] - delta
    wide = half * _widening(problem, point, should_stop)
    gain = Gain(interval=(delta - wide, delta + wide), sure=side * delta > wide)
    if gain.sure or side * delta <= 0:
        return finding, gain
    warnings = [*finding.warnings, Caution(code="uncertain_gain", detail=say(language, "picked"))]
    if abs(delta) > half:
        plan = varied(problem.plan, problem.intervention(point))
        found = {name: getattr(finding, name) for name in Figures.model_fields}
        found["interval"] = gain.interval
        doubted = Voice(plan).finding(
            found, "exact", 0.0, Cautions(plan), finding.baseline_interval, {}
        )
        said = {name: getattr(doubted, name) for name in ("interval", "verdict", "summary")}
        finding = finding.model_copy(update=said)
    return finding.model_copy(update={"warnings": warnings}), gain


def _widening(problem: Problem, point: Floats, should_stop: Stop) -> float:
    plan, exact = problem.moved, exactly(problem.plan, should_stop)
    members = problem.members(np.vstack([point, problem.space.survey(RIVALS, RIVALS_OF_NUMBERS)]))
    # Only how the rivals' errors go together matters, and a few rows show that.
    totaller = Totaller(
        Batch(plan.fitted.factual, problem.plan.arms[1], should_stop),
        plan.arms[0],
        plan.aggregation.names,
        plan.measured.some(2 * JUDGED_ROWS),
        exact,
        replace(exact, with_draws=True),
        JUDGED_ROWS,
        members[:2],
    )
    deviations = plan.aggregation.estimates(totaller.tally(members).totals).deviations
    return widening(np.nan_to_num(deviations), freedom_of(plan))
