"""The best of many noisy settings looks better than it is. This judges it with that in mind."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from cfaas.engine.answer.afterwards import afterwards_sentence
from cfaas.engine.answer.intervals import degrees_of_freedom, margins
from cfaas.engine.answer.report import finding_of
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.simulated import estimator_for
from cfaas.engine.answer.warnings import Cautions
from cfaas.engine.searches.problem import SearchProblem
from cfaas.schemas.answer import Caution, Figures, Finding
from cfaas.schemas.searches import Gain, Target
from cfaas_compute.arrays import Floats
from cfaas_compute.effects.contrast import scenarios_at_once
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Action
from cfaas_compute.searches.selection import widening

RIVALS = 200
RIVALS_OF_NUMBERS = 64
"""Errors have 32 draws, and so no more directions than these settings already span."""
SIMULATED_RIVALS = 12


class Rivals(NamedTuple):
    """The chosen settings, and others that the search might have picked."""

    actions: Iterable[list[Action]]
    at_once: int

    @classmethod
    def of(cls, problem: SearchProblem, point: Floats) -> "Rivals":
        counts = (
            [SIMULATED_RIVALS] * 2 if problem.moved.is_simulated else [RIVALS, RIVALS_OF_NUMBERS]
        )
        points = np.vstack([point, problem.space.survey(*counts)])
        return cls(map(problem.actions, points), scenarios_at_once())


def judge_gain(
    problem: SearchProblem,
    plan: ResolvedQuestion,
    rivals: Rivals,
    finding: Finding,
    should_stop: Stop,
) -> tuple[Finding, Gain | None]:
    """Where only the picking makes the gain look sure, the answer takes the wider interval."""
    if finding.interval is None:
        return finding, None
    assert finding.delta is not None and finding.baseline is not None
    goal, delta = problem.goal, finding.delta
    if isinstance(goal, Target):
        side = float(np.sign(goal.target - finding.baseline))
    else:
        side = 1 if goal == "max" else -1
    half = max(finding.interval[1] - delta, delta - finding.interval[0])
    factors, whole, spread = _widening(problem, rivals, should_stop), delta, half
    if finding.afterwards and problem.rows_afterwards:
        # Adding the half-widths holds whatever the two parts' correlation.
        whole += finding.afterwards.delta
        spread += max(abs(end - finding.afterwards.delta) for end in finding.afterwards.interval)
    below, above = (spread * factors).tolist()
    wide, factor = (below, factors[0]) if side > 0 else (above, factors[1])
    # The interval is the model's, which knows nothing of levels that history never held.
    unsupported = any(warning.code == "sustained_extrapolation" for warning in finding.warnings)
    gain = Gain(
        interval=(whole - below, whole + above), sure=side * whole > wide and not unsupported
    )
    if not 0 < side * whole <= wide:
        return finding, gain
    warnings = [
        *finding.warnings,
        Caution(
            code="uncertain_gain",
            detail=plan.say(
                "These settings were picked as the best of many, and noise alone could explain the"
                " gain."
            ),
        ),
    ]
    if half < abs(delta) <= half * factor:
        found = {name: getattr(finding, name) for name in Figures.model_fields}
        found["interval"] = tuple((delta + half * factors * [-1, 1]).tolist())
        doubted = finding_of(plan, found, "exact", 0.0, Cautions(plan), finding.baseline_interval)
        said = {name: getattr(doubted, name) for name in ("interval", "verdict", "summary")}
        said["summary"] += afterwards_sentence(finding, plan)
        finding = finding.model_copy(update=said)
    return finding.model_copy(update={"warnings": warnings}), gain


def _widening(problem: SearchProblem, rivals: Rivals, should_stop: Stop) -> Floats:
    """The margins below and above, as multiples of the answer's wider one.

    Picking favours the model's errors. That of a forecast's level is the same for all the rivals.
    """
    plan, scenarios = problem.moved, map(problem.plan.arms[1].plus, rivals.actions)
    contrast = replace(plan.contrast, scenarios=rivals.at_once)
    each = [
        plan.aggregation.estimates(found.totals)
        for some in iter(lambda: list(islice(scenarios, rivals.at_once)), [])
        for found in estimator_for(plan, some, should_stop, contrast).measure("sample")
    ]
    deviations = np.nan_to_num([its.deviations[0] for its in each])
    factor, half = widening(deviations, degrees_of_freedom(plan)), margins(plan, each[0]).max()
    return margins(plan, each[0], factor)[:, 0] / half if half > 0 else np.full(2, factor)
