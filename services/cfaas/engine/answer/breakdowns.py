"""An answer's parts: by group, by step, and by changed variable."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cfaas.engine.answer.forecasts import MOST_FORECAST_INTERVALS
from cfaas.engine.answer.report import figures, forecast_interval
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.simulated import estimator_for
from cfaas.engine.answer.warnings import Cautions
from cfaas.engine.privacy import large_enough
from cfaas.engine.selecting import Groups
from cfaas.schemas.answer import Finding, Group, Share, Step
from cfaas_compute.arrays import Floats
from cfaas_compute.attribution.shapley import shapley_values
from cfaas_compute.effects.estimate import EffectEstimator, Route

PLOTTED_STEPS = 500
"""More than a chart has room for. A longer window is shown in runs of steps."""
WITHOUT = "without"
"""The removed events have one share between them."""


def add_breakdowns(
    finding: Finding,
    plan: ResolvedQuestion,
    estimator: EffectEstimator,
    route: Route,
    at: int,
    cautions: Cautions,
) -> None:
    """Those that the question asks for. It is the estimator's scenario `at`."""

    def parts(groups: Groups) -> Iterator[tuple[int, int, dict[str, Any]]]:
        """Each group's code, rows and figures."""
        codes, each = estimator.by_group(route, groups.grouping)
        counts = next(iter(each[at].values())).rows.astype(int).tolist()
        blank = np.bincount(groups.grouping.codes(plan.estimated), minlength=codes.max() + 1)[codes]
        found = figures(
            plan, plan.aggregation.estimates(each[at]), cautions, counts, blank.tolist()
        )
        if plan.is_forecast and len(codes) <= MOST_FORECAST_INTERVALS:
            rows = plan.measured.indices
            ordered = rows[np.argsort(groups.grouping.codes(rows), kind="stable")]
            found = (
                one | {"baseline_interval": forecast_interval(plan, members, one["baseline"])}
                for one, members in zip(found, np.split(ordered, np.cumsum(counts)), strict=False)
            )
        return zip(codes.tolist(), counts, found, strict=True)

    if groups := plan.groups:
        finding.groups = [
            Group(**one, key=groups.key(code), rows=rows) for code, rows, one in parts(groups)
        ]
    if plan.question.output_format != "full":
        return
    finding.series, selector = [], plan.fitted.selector
    if plan.fitted.frame.calendar:
        steps = selector.steps(plan.measured, PLOTTED_STEPS)
        recorded = selector.known(plan.measured, plan.aggregation.names)
        shown = large_enough(selector, recorded.indices, steps.grouping)
        finding.series = [
            Step(**one, **steps.key(code)) for code, _, one in parts(steps) if shown[code]
        ]
    finding.shares = _shares(plan, finding.delta or 0.0, route)


def _shares(plan: ResolvedQuestion, delta: float, route: Route) -> list[Share]:
    """Each changed variable's Shapley value, so that they add up."""
    names = [*plan.compared, *[WITHOUT] * bool(plan.question.without)]

    def worth(joined: frozenset[int]) -> Floats:
        if len(joined) in (0, len(names)):
            return np.array(delta if joined else 0.0)
        return np.array(_delta(plan, {names[at] for at in joined}, route))

    parts = shapley_values(worth, len(names))
    return [
        Share(variable=name, delta=part, share=part / delta if delta else None)
        for name, part in zip(names, parts.tolist(), strict=True)
    ]


def _delta(plan: ResolvedQuestion, names: set[str], route: Route) -> float:
    """The delta when only `names` are as in the intervention."""
    baseline, changed = plan.arms
    kept = [action for action in baseline.stages[-1] if action.name not in names]
    taken = [action for action in changed.stages[-1] if action.name in names]
    shifts = (changed if WITHOUT in names else baseline).additive_shifts
    mixed = replace(changed, stages=(*changed.stages[:-1], (*kept, *taken)), additive_shifts=shifts)
    totals = estimator_for(plan, [mixed]).point(route)
    return float(np.nan_to_num(plan.aggregation.estimates(totals).delta[0]))
