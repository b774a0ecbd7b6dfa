"""The family that finds who differs, and the causal loss by which it is judged.

A better prediction of the outcome need not be a better effect, so rules must also lower the R-loss
(Nie and Wager, 2021) on a fold that neither they nor their coefficients have seen:

    Σ (y - m(x) - Σ_a (1[A = a] - e_a(x)) · f(x, a))²

A is the lever's level, e its propensity, f a family's mean, and m the outcome's mean given x alone.
Two families share m, so they differ only in their effects.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.fit.design import DesignBuilder, values_of
from cfaas_compute.fit.irls import NormalEquations, RegressionTarget, regress
from cfaas_compute.fit.problem import CrossValidator, FamilyFit
from cfaas_compute.fit.rules import MOST_ROWS, Column, Gates, RuleSearch
from cfaas_compute.scm.links import Link

ROWS_FOR_RULES = 1000
FEWEST_INPUTS = 5
"""With fewer, the pairs of curves and the networks reach every interaction."""


def rule_fits(
    validator: CrossValidator, builder: DesignBuilder, rival: FamilyFit, folds: int
) -> list[FamilyFit]:
    """One for each of the first `folds`, which validates it. None if they do not help."""
    target, link, kept = validator.target, validator.link, validator.basis
    if len(target.fold) < ROWS_FOR_RULES or len(builder.inputs) < FEWEST_INPUTS:
        return []
    gates = Gates.of(builder, validator.features)
    if not gates.is_lever.any():
        return []

    def search(left_out: int, predictor: Floats) -> tuple[RuleSearch, Floats, Ints]:
        rows = np.flatnonzero(target.fold != left_out)
        rows = np.sort(np.random.default_rng(left_out).permutation(rows)[:MOST_ROWS])
        root, residuals = target.linearised(link, predictor)
        return RuleSearch(gates, validator.features[:, rows], root[rows]), residuals[rows], rows

    left_outs = np.unique(target.fold)[:folds].tolist()
    probe, residuals, _ = search(left_outs[0], rival.regression.held_out)
    if not probe.finds_any(residuals):
        return []
    line = validator.fit(builder.linear(warped=link.curve == "log"))
    fixed = np.vstack([validator.features[:1], validator.design(line.family)])
    columns, found = _smooth_columns(builder, gates, rival), list[FamilyFit]()
    for left_out in left_outs:
        searching, residuals, rows = search(left_out, line.regression.linear_predictor)
        rules, chosen = searching.select(fixed[:, rows], residuals, columns)
        if not rules:
            break
        first, networks = validator.basis.size, (*validator.basis.networks, gates.network(rules))
        validator.use(validator.basis._replace(networks=networks))
        family = line.family.plus([(unit, 0) for unit in range(first, validator.basis.size)])
        family = replace(family.plus(chosen, free=True), name="rules")
        candidate = validator.fit(family, rival.regression.linear_predictor)
        validated = target.fold == left_out
        found.append(replace(candidate, losses=np.where(validated, candidate.losses, np.nan)))
    if len(found) == len(left_outs):
        levers = np.unique(builder.basis.sources[gates.feature[gates.is_lever]]).tolist()
        if sum(_causal_gain(validator, builder, at, rival, found) for at in levers) > 0:
            return found
    validator.use(kept)
    return []


def _smooth_columns(builder: DesignBuilder, gates: Gates, rival: FamilyFit) -> list[Column]:
    """The rival's own, and each lever's level times each number and its curve."""
    curves = [its for at in builder.numbers() for its in (builder.axis(at), *builder.curve(at))]
    own = [(left, right) for left, right in rival.family.columns.tolist()]
    crossed = product(gates.feature[gates.is_lever].tolist(), map(int, curves))
    return list(dict.fromkeys([*own, *((int(one), 0) for one in curves), *crossed]))


def _causal_gain(
    validator: CrossValidator,
    builder: DesignBuilder,
    lever: int,
    rival: FamilyFit,
    candidates: list[FamilyFit],
) -> float:
    """How far the candidates' R-loss is under the rival's, each on its own fold."""
    target, values = validator.target, values_of(builder.inputs, validator.rows)
    chances = _propensities(validator, builder, lever, values[lever])
    surprise = (values[lever] == np.arange(len(chances))[:, None]) - chances
    precision = target.weights * (1.0 if target.precision is None else target.precision)
    gain = 0.0
    for candidate in candidates:
        held = ~np.isnan(candidate.losses)
        means = np.array(
            [
                _means(validator, one, held, values, lever, len(chances))
                for one in (rival, candidate)
            ]
        )
        residuals = target.values[held] - (chances[:, held] * means.mean(axis=0)).sum(axis=0)
        losses = (residuals - (surprise[:, held] * means).sum(axis=1)) ** 2
        gain += float((losses[0] - losses[1]) @ np.broadcast_to(precision, held.shape)[held])
    return gain


def _means(
    validator: CrossValidator, fit: FamilyFit, held: Flags, values: Floats, lever: int, levels: int
) -> Floats:
    """[level, held rows], from coefficients that were solved without those rows."""
    regression, design = fit.regression, validator.design(fit.family)[:, held]
    target = validator.target.take(np.flatnonzero(held))
    part = NormalEquations.of(design, target, validator.link, regression.linear_predictor[held])
    coefficients = regression.equations.plus(part, -1.0).solve(regression.penalty)[0][: fit.size]
    moved, shifts = values[:, held], []
    for level in range(levels):
        moved[lever] = level
        columns = fit.family.design(validator.basis.features(moved))
        shifts.append(coefficients @ (columns - design[: fit.size]))
    return validator.link.mean(regression.held_out[held] + target.offset + np.array(shifts))


def _propensities(
    validator: CrossValidator, builder: DesignBuilder, lever: int, codes: Floats
) -> Floats:
    """[level, rows], each from a ridge logistic regression that left its fold out."""
    family, fold, link = builder.linear(), validator.target.fold, Link("logit")
    design = family.design(validator.features)[~builder.reads_inputs(family, [lever])]
    design, found = design[np.ptp(design, axis=1) > 0], []
    for level in range(1, int(codes.max()) + 1):
        target = RegressionTarget((codes == level) * 1.0, None, np.zeros_like(fold), 1, fold)
        start = link.score(np.full(len(fold), target.values.mean()))
        fit = regress(design, np.zeros(len(design), int), target, link, start)
        found.append(link.mean(fit.held_out))
    chances = np.array([1 - np.sum(found, axis=0), *found]).clip(0.01)
    return np.asarray(chances / chances.sum(axis=0))
