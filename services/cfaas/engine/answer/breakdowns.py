"""An answer's parts: by group, by step, and by changed variable."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cfaas.engine.answer.report import figures, forecast_interval
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.privacy import large_enough
from cfaas.engine.selecting import Groups
from cfaas.schemas.answer import Group, Share, Step
from cfaas_compute.effects.estimate import Totals, measure
from cfaas_compute.scm.counterfactual import Exact, Shifter
from cfaas_compute.scm.interventions import Scenario

MOST_FORECAST_INTERVALS = 500
MOST_SHARES = 12
"""With more changed variables, each share is only its effect alone."""
WITHOUT = "without"
"""The removed events have one share between them."""


def group_figures(
    plan: ResolvedQuestion, groups: Groups, totals: dict[str, Totals], unknowable: bool
) -> list[Group]:
    counts = next(iter(totals.values())).rows
    parts = zip(_figures(plan, groups, totals, unknowable), groups.keys, counts, strict=True)
    return [Group(**found, key=key, rows=int(rows)) for found, key, rows in parts]


def step_figures(
    plan: ResolvedQuestion, steps: Groups, totals: dict[str, Totals], unknowable: bool
) -> list[Step]:
    """Steps with too few subjects are left out."""
    shown = large_enough(plan.fitted.selector, plan.measured.indices, steps.grouping)
    parts = zip(_figures(plan, steps, totals, unknowable), steps.keys, shown, strict=True)
    return [Step(**found, **key) for found, key, show in parts if show]


def _figures(
    plan: ResolvedQuestion, groups: Groups, totals: dict[str, Totals], unknowable: bool
) -> Iterator[dict[str, Any]]:
    found = figures(plan, plan.aggregation.estimates(totals), unknowable)
    if plan.question.horizon is None or groups.grouping.size > MOST_FORECAST_INTERVALS:
        return found
    codes = groups.grouping.codes
    members = np.split(
        plan.measured.indices[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1]
    )
    return (
        each | {"baseline_interval": forecast_interval(plan, rows, each["baseline"])}
        for each, rows in zip(found, members, strict=True)
    )


def shares(plan: ResolvedQuestion, delta: float, shifter: Shifter) -> list[Share]:
    """The mean of a variable's effect alone and of its effect last, so that they add up.

    For two or three variables this is close to the Shapley value; what remains is spread by size.
    """
    names = [*plan.compared, *[WITHOUT] * bool(plan.question.without)]
    parts = np.array([delta])
    if len(names) > 1:
        parts = np.array([_delta(plan, {name}, shifter) for name in names])
        if len(names) <= MOST_SHARES:
            others = [_delta(plan, set(names) - {name}, shifter) for name in names]
            parts = (parts + delta - others) / 2
        sizes = np.abs(parts) + 1e-300
        parts += (delta - parts.sum()) * sizes / sizes.sum()
    return [
        Share(variable=name, delta=part, share=part / delta if delta else None)
        for name, part in zip(names, parts.tolist(), strict=False)
    ]


def _delta(plan: ResolvedQuestion, names: set[str], shifter: Shifter) -> float:
    """The delta when only `names` are as in the intervention."""
    baseline, changed = plan.arms
    kept = [action for action in baseline.stages[-1] if action.name not in names]
    taken = [action for action in changed.stages[-1] if action.name in names]
    nudges = changed.nudges if WITHOUT in names else baseline.nudges
    mixed: Scenario = replace(
        changed, stages=(*changed.stages[:-1], (*kept, *taken)), nudges=nudges
    )
    judge, rows = Exact(plan.fitted.factual), plan.measured.indices
    found = measure((baseline, mixed), plan.aggregation.names, rows, [], shifter, judge, 0)
    return float(np.nan_to_num(plan.aggregation.estimates(found.totals[0]).delta[0]))
