"""A learned mechanism, laid over a table that has gained a few rows."""

from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.assemble import scores
from cfaas_compute.fit.design import DesignBuilder, Input, values_of
from cfaas_compute.fit.problem import CrossValidator, RegressionProblem, chunks
from cfaas_compute.scm.model import Mechanism

WORSE = 1.5
"""A mechanism no longer holds once it residuals new rows by this many times the usual variance."""
COMPARED_RUNS = 20


def extend_mechanism(
    mechanism: Mechanism, problem: RegressionProblem, places: Ints
) -> Mechanism | None:
    """Its rows are now at `places`. None if it explains the others clearly worse.

    `problem` has the mechanism's inputs. Only the background is fitted, for the new rows' scores.
    """
    is_new = np.ones(len(problem.target.values), bool)
    is_new[places] = False
    explained = np.empty(len(is_new))
    explained[places] = mechanism.explained[: len(places)]
    for rows in chunks(np.flatnonzero(is_new)):
        explained[rows] = mechanism.point(values_of(problem.inputs, rows))[:, 0]

    score = _with_background(mechanism, problem, explained)
    squares = (problem.target.values - mechanism.link.mean(score))[problem.rows] ** 2
    if not _alike(squares[~is_new[problem.rows]], squares[is_new[problem.rows]]):
        return None
    score[places] = mechanism.score[: len(places)]
    return replace(mechanism, explained=explained, score=score)


def _with_background(mechanism: Mechanism, problem: RegressionProblem, explained: Floats) -> Floats:
    link, inputs = mechanism.link, [Input("explained", explained, is_lever=True)]
    precision = np.full(len(explained), link.scale**-2)
    problem = replace(problem, inputs=inputs, target=replace(problem.target, precision=precision))
    sample = problem.sample()
    builder = DesignBuilder(inputs, sample)
    validator = CrossValidator(problem, sample, builder.basis, link)
    return scores(validator, [validator.fit(builder.linear())], np.ones(1))[1]


def _alike(earlier: Floats, new: Floats) -> bool:
    """Few rows residual by much now and then, so they are held against earlier runs of as many."""
    if not len(new):
        return True
    count = min(len(earlier) // len(new), COMPARED_RUNS)
    runs = earlier[len(earlier) - count * len(new) :].reshape(count, len(new)).mean(axis=1)
    return bool(new.mean() <= max(WORSE * earlier.mean(), runs.max(initial=0)))
