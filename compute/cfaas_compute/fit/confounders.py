"""Curves and products of conditions that predict a lever, and so must not be shrunk.

Shrinkage hands a weak curve's part of the outcome to any lever that follows the same curve. Keeping
what predicts the lever, beside what predicts the outcome, makes the estimate orthogonal to that
error: it is double selection (Belloni, Chernozhukov and Hansen, 2014).
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy import special

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import DesignBuilder, Input
from cfaas_compute.fit.groups import series_of
from cfaas_compute.fit.pilot import Pilot
from cfaas_compute.fit.problem import CrossValidator, RegressionProblem
from cfaas_compute.scm.links import Link

SIGNIFICANCE = 0.01
"""Over all the curves and products."""
SMALLEST_SHARE = 0.03
"""Of a lever's variance. A curve that explains less can bias it by about half a standard error."""
ROWS_FOR_A_COLUMN = 8


def mark_confounders(problem: RegressionProblem, rows: Ints, link: Link) -> list[Input]:
    """The problem's inputs. Each lever takes in turn the term that explains most of the rest."""
    inputs, builder = list(problem.inputs), DesignBuilder(problem.inputs, rows)
    levers = [at for at, item in enumerate(inputs) if item.is_lever]
    numbers = [at for at in builder.numbers() if at not in levers and not inputs[at].is_code]
    series = [values[rows] for at in levers for values in series_of(inputs[at])]
    if not (series and numbers):
        return inputs
    validator = CrossValidator(problem, rows, builder.basis, link)
    fit, features = validator.fit(builder.linear()), validator.features
    pilot = Pilot(validator, fit, builder.reads_inputs(fit.family, levers))
    unexplained = pilot.partial(np.array(series))
    terms: dict[tuple[int, ...], Floats] = {(at,): features[builder.curve(at)] for at in numbers}
    # Each lever's likeliest few of the products, which are too many to partial.
    straight = features[[builder.axis(at) for at in numbers]]
    pairs = list(combinations(range(len(numbers)), 2))
    for residual in unexplained if pairs else ():
        scores = np.abs((straight * residual) @ straight.T)[tuple(np.transpose(pairs))]
        for one, other in (pairs[at] for at in np.argsort(-scores)[:3]):
            terms[numbers[one], numbers[other]] = straight[[one]] * straight[[other]]
    terms = {term: pilot.partial(columns) for term, columns in terms.items() if len(columns)}

    room = len(rows) // ROWS_FOR_A_COLUMN
    freedom = len(rows) - validator.target.units - len(fit.regression.coefficients)
    level = SIGNIFICANCE / (len(numbers) + len(pairs)) / len(unexplained)
    for first, *second in _forward_selection(terms, unexplained, room, freedom, level):
        partners = (*inputs[first].confounds_with, *(inputs[at].name for at in second))
        bends = inputs[first].confounds or not second
        inputs[first] = replace(inputs[first], confounds=bends, confounds_with=partners)
    return inputs


def _forward_selection(
    terms: dict[tuple[int, ...], Floats], levers: Floats, room: int, freedom: int, level: float
) -> list[tuple[int, ...]]:
    """`terms` are [column, rows] each, and `levers` [lever, rows]. Each choice passes an F test."""
    chosen: list[tuple[int, ...]] = []
    bases = {term: _orthonormal(columns) for term, columns in terms.items()}
    while fitting := {t: basis for t, basis in bases.items() if 0 < len(basis) <= room}:
        squares = (levers**2).sum(axis=1) + 1e-300
        shares = {t: np.max(((b @ levers.T) ** 2).sum(0) / squares) for t, b in fitting.items()}
        chance = {
            term: special.betaincc(len(fitting[term]) / 2, max(freedom, 1) / 2, min(share, 1))
            for term, share in shares.items()
        }
        passed = [t for t in fitting if shares[t] > SMALLEST_SHARE and chance[t] < level]
        if not passed:
            break
        chosen.append(best := max(passed, key=shares.__getitem__))
        basis = bases.pop(best)
        levers = levers - (levers @ basis.T) @ basis
        room, freedom = room - len(basis), freedom - len(basis)
    return chosen


def _orthonormal(columns: Floats) -> Floats:
    sizes, directions = np.linalg.eigh(columns @ columns.T)
    kept = sizes > 1e-10 * sizes[-1]
    return np.asarray((directions[:, kept] / np.sqrt(sizes[kept])).T @ columns)
