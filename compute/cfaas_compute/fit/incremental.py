"""A fitted mechanism, brought up to a table that has gained a few rows."""

from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.assemble import fit_nuisance
from cfaas_compute.fit.design import DesignBuilder, values_of
from cfaas_compute.fit.groups import Groups, with_means, with_random_effects
from cfaas_compute.fit.problem import CrossValidator, RegressionProblem, chunks
from cfaas_compute.scm.model import Mechanism
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import GroupEffects, GroupMeans, by_unit

MOST_VARIANCE_RATIO = 1.5
"""A mechanism no longer holds once new rows have this many times the usual residual variance."""
COMPARED_RUNS = 20
"""Ordinary new rows are then the worst of the runs one time in twenty."""


def extend_mechanism(
    mechanism: Mechanism,
    problem: RegressionProblem,
    groups: list[Groups],
    panel: Panel,
    places: Ints,
    is_binary: bool,
) -> Mechanism | None:
    """Its rows are now at `places`. None if it explains the others clearly worse.

    `problem` has the mechanism's inputs. The response is held as an offset, and only the nuisance
    terms are fitted again, so that the trend reaches the new rows.
    """
    link, everything = mechanism.link, np.arange(len(panel.step))
    offset = np.concatenate(
        [mechanism.response(values_of(problem.inputs, rows))[:, 0] for rows in chunks(everything)]
    )
    precision = None if is_binary else np.full(len(offset), link.scale**-2)
    target = replace(problem.target, precision=precision, offset=offset)
    for one in groups:
        if any(
            isinstance(t, GroupMeans) and t.groups == one.name for t in mechanism.nuisance.terms
        ):
            problem = with_means(problem, one, [i for i in problem.inputs if not i.only_modifies])
        if any(
            isinstance(t, GroupEffects) and t.groups == one.name for t in mechanism.nuisance.terms
        ):
            problem = with_random_effects(problem, one)
    sizes = None
    if len(mechanism.nuisance.entity_sizes) > 1:
        sizes = np.ones(target.units)
        sizes[target.unit] = by_unit(mechanism.nuisance.entity_sizes, panel.unit)
    problem = replace(problem, inputs=[], target=target, sizes=sizes)
    sample = problem.sample()
    builder = DesignBuilder([], sample)
    validator = CrossValidator(problem, sample, builder.basis, link)
    rest, nuisance = fit_nuisance(validator, [validator.fit(builder.linear())], np.ones(1), panel)

    is_new = np.isin(problem.rows, places, invert=True)
    squares = (target.values - link.mean(offset + rest))[problem.rows] ** 2
    if not _residuals_are_ordinary(squares[~is_new], squares[is_new]):
        return None
    return replace(mechanism, nuisance=nuisance)


def _residuals_are_ordinary(earlier: Floats, new: Floats) -> bool:
    """A few rows may have large residuals by chance, so they are held against runs of as many."""
    if not len(new):
        return True
    count = min(len(earlier) // len(new), COMPARED_RUNS)
    runs = earlier[len(earlier) - count * len(new) :].reshape(count, len(new)).mean(axis=1)
    return bool(new.mean() <= max(MOST_VARIANCE_RATIO * earlier.mean(), runs.max(initial=0)))
