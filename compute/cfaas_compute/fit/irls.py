"""Penalised regression through a link, with entity effects absorbed and penalties learned."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import reduce
from itertools import pairwise

import numpy as np
from scipy import linalg, sparse

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.links import Link

FREE = -1
"""The group of columns that are not shrunk."""
FREE_VARIANCE = 100.0
"""Their prior variance. It is felt only where the data say nothing."""
MAX_STEPS = 12


@dataclass(frozen=True, eq=False)
class Target:
    """The outcome on some rows. `precision` is None for a binary, whose mean sets its variance."""

    values: Floats
    precision: Floats | None
    unit: Ints
    units: int
    fold: Ints
    offset: Floats | float = 0.0
    """A part of the linear predictor that is known."""

    def take(self, rows: Ints | slice) -> "Target":
        precision = None if self.precision is None else self.precision[rows]
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        unit, fold = self.unit[rows], self.fold[rows]
        return Target(self.values[rows], precision, unit, self.units, fold, offset)

    def linearised(self, link: Link, score: Floats) -> tuple[Floats, Floats]:
        """The root of each row's weight on the score's scale, and its standardised residual."""
        score = score + self.offset
        mean = link.mean(score)
        precision = 1 / (mean * (1 - mean) + 1e-9) if self.precision is None else self.precision
        root = np.sqrt(precision)
        return root * link.slope(score), root * (self.values - mean)

    def losses(self, link: Link, score: Floats) -> Floats:
        mean = link.mean(score + self.offset)
        if self.precision is None:
            return -2 * np.log(np.where(self.values > 0.5, mean, 1 - mean) + 1e-12)
        return self.precision * (self.values - mean) ** 2


@dataclass(frozen=True, eq=False)
class Equations:
    """Weighted normal equations. Those of disjoint rows add up."""

    gram: Floats
    moment: Floats
    square: Floats
    rows: Floats
    unit_cross: Floats  # [unit, column]
    unit_weight: Floats
    unit_moment: Floats

    @classmethod
    def of(cls, design: Floats, target: Target, link: Link, score: Floats) -> "Equations":
        root, residual = target.linearised(link, score)
        scaled, response = design * root, root * score + residual
        by_unit = unit_sums(target, root)
        return cls(
            scaled @ scaled.T,
            scaled @ response,
            np.asarray(response @ response),
            np.asarray(float(len(root))),
            by_unit @ scaled.T if target.units > 1 else (scaled @ root)[None],
            by_unit @ root,
            by_unit @ response,
        )

    def plus(self, other: "Equations", sign: float = 1.0) -> "Equations":
        names = (field.name for field in fields(self))
        return Equations(*(getattr(self, name) + sign * getattr(other, name) for name in names))

    @property
    def unit_share(self) -> Floats:
        """One over each unit's weight. A unit with none has no effect."""
        return np.asarray(1 / (self.unit_weight + 1e-9 * self.unit_weight.mean() + 1e-300))

    def absorbed(self) -> tuple[Floats, Floats, float]:
        """The Gram matrix, moments and sum of squares with every unit's mean taken out."""
        means = self.unit_cross * self.unit_share[:, None]
        gram = self.gram - self.unit_cross.T @ means
        gram[np.diag_indices_from(gram)] += 1e-11 * np.diag(self.gram)
        square = float(self.square - self.unit_moment**2 @ self.unit_share)
        return gram, self.moment - means.T @ self.unit_moment, square

    def solve(self, penalty: Floats) -> tuple[Floats, Floats]:
        """The columns' weights and the units' effects."""
        gram, moment, _ = self.absorbed()
        weights = linalg.cho_solve(factor(gram, penalty), moment)
        return weights, (self.unit_moment - self.unit_cross @ weights) * self.unit_share


def total(parts: Iterable[Equations]) -> Equations:
    return reduce(Equations.plus, parts)


def unit_sums(target: Target, weights: Floats) -> sparse.csc_array:
    rows = len(weights)
    return sparse.csc_array((weights, target.unit, np.arange(rows + 1)), (target.units, rows))


def factor(gram: Floats, penalty: Floats) -> tuple[Floats, bool]:
    return linalg.cholesky(gram + np.diag(penalty), lower=True, check_finite=False), True


@dataclass(frozen=True, eq=False)
class Regression:
    weights: Floats
    unit_effects: Floats
    penalty: Floats
    variance: float
    """Of the standardised residuals."""
    equations: Equations
    score: Floats
    held_out: Floats
    """Each row's score from a fit that left its fold out."""


def regress(design: Floats, groups: Ints, target: Target, link: Link, start: Floats) -> Regression:
    """Gauss-Newton from the scores `start`. `design` is [column, rows], in the order of folds."""
    edges = np.r_[0, np.flatnonzero(np.diff(target.fold)) + 1, len(start)]
    folds = [slice(first, last) for first, last in pairwise(edges)]
    penalty: Floats = np.ones(len(groups))
    weights: Floats = np.zeros(len(groups))
    effects: Floats = np.zeros(target.units)
    score = start
    binary, loss = target.precision is None, np.inf
    for step in range(1 if link.curve == "identity" else MAX_STEPS):
        parts = [Equations.of(design[:, at], target.take(at), link, score[at]) for at in folds]
        equations = total(parts)
        penalty, variance = _learn_penalty(equations, groups, penalty, binary, 6 if step else 20)
        new_weights, new_effects = equations.solve(penalty)
        new_score = new_weights @ design + new_effects[target.unit]
        # The start is not a point of this model, so the first step need only be no disaster.
        before = target.losses(link, score).sum() + penalty @ weights**2
        allowed = before if np.isfinite(loss) else 10 * before + len(score) * variance
        for share in 0.5 ** np.arange(10):
            tried = weights + share * (new_weights - weights)
            tried_score = score + share * (new_score - score)
            if (after := target.losses(link, tried_score).sum() + penalty @ tried**2) <= allowed:
                break
        score = tried_score
        if np.isfinite(loss) or share == 1:
            settled = np.isfinite(loss) and before - after < max(2e-4 * after, 0.05 * variance)
            weights, effects, loss = tried, effects + share * (new_effects - effects), after
            if settled:
                break
    if not np.isfinite(loss):
        weights, effects, score = new_weights, new_effects, new_score
    held_out = score.copy()
    for at, part in zip(folds, parts, strict=True) if len(folds) > 1 else ():
        rest = equations.plus(part, -1.0)
        other_weights, other_effects = rest.solve(penalty)
        unseen = rest.unit_weight <= 1e-9 * equations.unit_weight
        other_effects[unseen] = effects[unseen]
        held_out[at] += other_weights @ design[:, at] + other_effects[target.unit[at]]
        held_out[at] -= new_score[at]
    return Regression(weights, effects, penalty, variance, equations, score, held_out)


def refit(regression: Regression, equations: Equations) -> Regression:
    """The same model, solved on the equations of more rows."""
    weights, effects = equations.solve(regression.penalty)
    return replace(regression, weights=weights, unit_effects=effects, equations=equations)


def _learn_penalty(
    equations: Equations, groups: Ints, penalty: Floats, binary: bool, rounds: int
) -> tuple[Floats, float]:
    """MacKay's fixed point for the marginal likelihood: one penalty for each group."""
    gram, moment, square = equations.absorbed()
    rows = float(equations.rows) - np.count_nonzero(equations.unit_weight)
    ceiling = 1e4 * float(equations.unit_weight.sum()) + 1
    variance = 1.0
    for _ in range(rounds):
        root, _ = (
            linalg.lapack.dtrtri(factor(gram, penalty)[0], lower=1) if len(gram) else (gram, 0)
        )
        weights = root.T @ (root @ moment)
        used = np.clip(1 - penalty * (root**2).sum(axis=0), 0, 1)
        if not binary:
            left = square - 2 * weights @ moment + weights @ gram @ weights
            variance = max(left / max(rows - used.sum(), 1.0), 1e-12)
        freedom, size = (np.bincount(groups + 1, part)[groups + 1] for part in (used, weights**2))
        learned = np.clip(variance * (freedom + 1e-9) / (size + 1e-30), 0, ceiling)
        learned = np.maximum(np.where(groups == FREE, 0, learned), variance / FREE_VARIANCE)
        settled = np.abs(np.log(learned / penalty) * np.minimum(freedom, 1)).max(initial=0) < 0.1
        penalty = learned
        if settled:
            break
    return penalty, variance
