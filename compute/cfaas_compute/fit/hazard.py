"""A table with one row for each life, as a row for each life and period that it was at risk.

The hazard in each period is then an ordinary two-valued outcome (Allison, 1982). With the period
as a category, the baseline hazard is free, as in Cox's model.
"""

from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.fit.adjustment import Structure
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.irls import RegressionTarget
from cfaas_compute.fit.problem import FOLDS, RegressionProblem
from cfaas_compute.scm.panel import Panel

MOST_PERIODS = 12
EVENTS_IN_A_PERIOD = 20


def period_edges(durations: Floats, is_ended: Flags) -> Floats:
    """From 0 to the longest life, with about as many ends between each two."""
    count = int(np.clip(is_ended.sum() // EVENTS_IN_A_PERIOD, 1, MOST_PERIODS))
    shares = np.arange(1, count) / count
    inner = np.quantile(durations[is_ended], shares, method="lower") if count > 1 else shares
    return np.unique(np.r_[0, inner, durations.max()])


def period_of(durations: Floats, edges: Floats) -> Ints:
    return np.asarray((edges.searchsorted(durations) - 1).clip(0, len(edges) - 2))


def by_period(
    problem: RegressionProblem, structure: Structure, durations: Floats, edges: Floats, name: str
) -> tuple[RegressionProblem, Structure, Panel]:
    """With the period as the input `name`. A period that was cut short counts by its share."""
    rows, target = problem.rows, problem.target
    period, life = np.nonzero(
        np.arange(len(edges) - 1)[:, None] <= period_of(durations[rows], edges)
    )
    source = rows[life]
    ends = (period == period_of(durations[source], edges)) * target.values[source]
    share = ((durations[source] - edges[period]) / np.diff(edges)[period]).clip(0, 1)
    weights = np.maximum(share, ends) * np.broadcast_to(target.weights, len(durations))[source]
    fold = (np.random.default_rng(0).permutation(len(rows)) % FOLDS)[life]
    parts = tuple(lambda at, part=part: part(source[at]) for part in problem.nuisance.parts)
    inputs = [replace(item, values=item.values[source]) for item in problem.inputs]
    expanded = replace(
        problem,
        inputs=[*inputs, Input(name, period * 1.0, is_category=True, confounds=True)],
        target=RegressionTarget(ends, None, np.zeros_like(life), 1, fold, weights=weights),
        rows=np.flatnonzero(weights > 0),
        nuisance=replace(problem.nuisance, parts=parts),
    )
    groups = [replace(one, codes=one.codes[source]) for one in structure.groups]
    return expanded, Structure(groups=groups), Panel(period, life, len(rows))
