"""Adjust for groups of rows, such as periods or hours of the day, by correlated random effects.

    η = response + δ · (the group's mean of each input) + u[group],    u ~ N(0, τ²)

With the means in the model (Mundlak, 1978), a lever's effect is learned from how it varies within
the groups, as with fixed effects. The means are the lever's propensity given the group, so the
estimate is orthogonal to whatever else the group does, and it takes one column for any number of
groups. The random effects u only take out noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.problem import RegressionProblem
from cfaas_compute.fit.screening import (
    group_means,
    groups_differ,
    is_constant_within,
    recurring_variance,
    standardised_within,
    within,
)
from cfaas_compute.scm.terms import GroupEffects, GroupMeans

MOST_RANDOM_EFFECTS = 200
"""Each is a column of every regression. Without them an estimate is only less precise."""
MOST_LEVELS = 32
"""Of a category lever. Each rarer level's mean is nearly the same in every group."""
ERAS = 8
"""A slow lever passes for a cycle in the F test, so a cycle must also recur across these."""
SWEEPS = 8
"""Of alternating projections. A balanced panel needs one."""


@dataclass(frozen=True, eq=False)
class Groups:
    """A way to group the rows, which may drive both the levers and the outcome."""

    name: str
    codes: Ints
    kind: Literal["calendar", "panel", "label", "cluster", "declared"]
    """The first two are adjusted for, and a lever that only ever follows the calendar cannot be
    told from it. A label may be a confounder. A cluster may share its errors, and one that was
    declared does."""


def is_predicted(item: Input, groups: Groups, problem: RegressionProblem) -> bool:
    """Whether the groups tell something about an input, beyond its unit."""
    rows, unit = problem.rows, problem.target.unit[problem.rows]
    codes, era = groups.codes[rows], np.arange(len(rows)) * ERAS // len(rows)
    return any(
        groups_differ(values, codes)
        and (groups.kind != "calendar" or recurring_variance(values, codes, era)[1] > 1)
        for values in (standardised_within(series[rows], unit) for series in series_of(item))
    )


def predicts_a_lever(groups: Groups, problem: RegressionProblem) -> bool:
    return any(is_predicted(item, groups, problem) for item in problem.inputs if item.is_lever)


def series_of(item: Input) -> list[Floats]:
    """A number itself, or the dummies of a category's commonest levels."""
    if not item.is_category:
        return [item.values]
    counts = np.bincount(item.values.astype(int))
    return [(item.values == code) * 1.0 for code in np.argsort(-counts)[1 : MOST_LEVELS + 1]]


def with_means(
    problem: RegressionProblem, groups: Groups, inputs: list[Input]
) -> RegressionProblem:
    """With the means of the `inputs` that the groups predict. In a panel, of every lever too."""
    rows, codes = problem.rows, groups.codes
    tables = [
        _effects_beside_units(series, codes, problem)
        for item in inputs
        if item.is_lever or not item.is_category
        if (item.is_lever and groups.kind == "panel") or is_predicted(item, groups, problem)
        for series in _scales(item)
        if (item.is_lever and groups.kind == "calendar")
        or not is_constant_within(series[rows], codes[rows])
    ]
    if not (tables := [table for table in tables if table.any()]):
        return problem
    term = GroupMeans(groups.name, np.array(tables))
    return replace(problem, nuisance=problem.nuisance.plus_grouped(term, codes, free=True))


def with_random_effects(problem: RegressionProblem, groups: Groups) -> RegressionProblem:
    count, terms = int(groups.codes.max()) + 1, problem.nuisance.terms
    if count + sum(t.size for t in terms if isinstance(t, GroupEffects)) > MOST_RANDOM_EFFECTS:
        return problem
    term = GroupEffects(groups.name, count)
    return replace(problem, nuisance=problem.nuisance.plus_grouped(term, groups.codes))


def _scales(item: Input) -> Iterator[Floats]:
    """A positive lever may act through its logarithm, whose mean is then the one that matters."""
    yield from series_of(item)
    if item.is_lever and not item.is_category and item.values.min() > 0:
        yield np.log(item.values)


def _effects_beside_units(series: Floats, codes: Ints, problem: RegressionProblem) -> Floats:
    """[group + 1]: a in series = a[group] + b[unit] + residual, over the series' spread."""
    groups, spread = int(codes.max()) + 2, series[problem.rows].std()
    values, codes, unit = (
        series[problem.rows],
        codes[problem.rows],
        problem.target.unit[problem.rows],
    )
    effects = np.zeros(groups)
    for _ in range(SWEEPS if spread else 0):
        step = group_means(within(values - effects[codes], unit), codes, groups)
        effects += step
        if np.abs(step).max() < 1e-4 * spread:
            break
    # Standardised, so that no prior holds their coefficient back.
    size = effects[codes].std()
    return effects / size if size > 1e-6 * spread else np.zeros(groups)
