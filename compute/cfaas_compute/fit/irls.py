"""Ridge regression through a link, by iteratively reweighted least squares.

    E[y] = link.mean(η),    η = X β + unit effect + offset

It minimises the deviance plus Σ penalty · β². Each step is a weighted least squares fit of the
working response z = η + (y - mean) / slope, with the weights W = precision · slope² (McCullagh and
Nelder, 1989). The units' fixed effects are absorbed by the Frisch-Waugh-Lovell theorem, so their
dummies are never built.
"""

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
"""Fisher scoring usually settles in a few steps. This bounds the time when it does not."""


@dataclass(frozen=True, eq=False)
class RegressionTarget:
    """The outcome on some rows. `precision` is None for a binary, whose mean sets its variance."""

    values: Floats
    precision: Floats | None
    unit: Ints
    units: int
    fold: Ints
    offset: Floats | float = 0.0
    """A part of the linear predictor that is known."""
    weights: Floats | float = 1.0
    """How much each row counts, with a mean of about 1."""

    def take(self, rows: Ints | slice) -> "RegressionTarget":
        precision = None if self.precision is None else self.precision[rows]
        offset, weights = (
            its[rows] if isinstance(its, np.ndarray) else its for its in (self.offset, self.weights)
        )
        values, unit, fold = self.values[rows], self.unit[rows], self.fold[rows]
        return RegressionTarget(values, precision, unit, self.units, fold, offset, weights)

    def linearised(self, link: Link, predictor: Floats) -> tuple[Floats, Floats]:
        """[rows] each: the root of the working weight, and the Pearson residual."""
        predictor = predictor + self.offset
        mean = link.mean(predictor)
        precision = 1 / (mean * (1 - mean) + 1e-9) if self.precision is None else self.precision
        root = np.sqrt(precision * self.weights)
        return root * link.slope(predictor), root * (self.values - mean)

    def losses(self, link: Link, predictor: Floats) -> Floats:
        """[rows]: the binomial deviance, or the squared residual times its precision."""
        mean = link.mean(predictor + self.offset)
        if self.precision is None:
            return -2 * self.weights * np.log(np.where(self.values > 0.5, mean, 1 - mean) + 1e-12)
        return self.weights * self.precision * (self.values - mean) ** 2


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """Weighted normal equations, with D the units' dummies. Those of disjoint rows add up."""

    gram: Floats  # [column, column]: X'WX
    moment: Floats  # [column]: X'Wz
    square: Floats  # z'Wz
    rows: Floats
    unit_cross: Floats  # [unit, column]: D'WX
    unit_weight: Floats  # [unit]: the diagonal of D'WD
    unit_moment: Floats  # [unit]: D'Wz

    @classmethod
    def of(
        cls, design: Floats, target: RegressionTarget, link: Link, predictor: Floats
    ) -> "NormalEquations":
        root, residual = target.linearised(link, predictor)
        scaled, response = design * root, root * predictor + residual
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

    def plus(self, other: "NormalEquations", sign: float = 1.0) -> "NormalEquations":
        names = (field.name for field in fields(self))
        return NormalEquations(
            *(getattr(self, name) + sign * getattr(other, name) for name in names)
        )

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
        """The coefficients [column] and the units' effects [unit], under `penalty` [column]."""
        gram, moment, _ = self.absorbed()
        coefficients = linalg.cho_solve(factor(gram, penalty), moment)
        return coefficients, (self.unit_moment - self.unit_cross @ coefficients) * self.unit_share


def total(parts: Iterable[NormalEquations]) -> NormalEquations:
    return reduce(NormalEquations.plus, parts)


def unit_sums(target: RegressionTarget, weights: Floats) -> sparse.csc_array:
    """D' diag(weights) [unit, rows]: multiplying by it sums each unit's weighted rows."""
    rows = len(weights)
    return sparse.csc_array((weights, target.unit, np.arange(rows + 1)), (target.units, rows))


def factor(gram: Floats, penalty: Floats) -> tuple[Floats, bool]:
    """The Cholesky factor of gram + diag(penalty), as `cho_solve` takes it."""
    return linalg.cholesky(gram + np.diag(penalty), lower=True, check_finite=False), True


@dataclass(frozen=True, eq=False)
class Regression:
    coefficients: Floats
    unit_effects: Floats
    penalty: Floats
    variance: float
    """Of the standardised residuals."""
    equations: NormalEquations
    linear_predictor: Floats
    held_out: Floats
    """Each row's linear predictor from a fit that left its fold out."""


def regress(
    design: Floats, groups: Ints, target: RegressionTarget, link: Link, start: Floats
) -> Regression:
    """Fit `design` [column, rows], whose rows are in the order of their folds.

    Columns with the same entry in `groups` [column] share a penalty. `start` [rows] is a first
    linear predictor. A step that raises the penalised deviance is halved.
    """
    edges = np.r_[0, np.flatnonzero(np.diff(target.fold)) + 1, len(start)]
    folds = [slice(first, last) for first, last in pairwise(edges)]
    penalty: Floats = np.ones(len(groups))
    coefficients: Floats = np.zeros(len(groups))
    effects: Floats = np.zeros(target.units)
    predictor = start
    binary, loss = target.precision is None, np.inf
    for step in range(1 if link.curve == "identity" else MAX_STEPS):
        parts = [
            NormalEquations.of(design[:, at], target.take(at), link, predictor[at]) for at in folds
        ]
        equations = total(parts)
        penalty, variance = _learn_penalty(equations, groups, penalty, binary, 6 if step else 20)
        new_coefficients, new_effects = equations.solve(penalty)
        new_predictor = new_coefficients @ design + new_effects[target.unit]
        # The start is not a point of this model, so the first step need only be no disaster.
        before = target.losses(link, predictor).sum() + penalty @ coefficients**2
        allowed = before if np.isfinite(loss) else 10 * before + len(predictor) * variance
        for share in 0.5 ** np.arange(10):
            tried = coefficients + share * (new_coefficients - coefficients)
            tried_predictor = predictor + share * (new_predictor - predictor)
            if (
                after := target.losses(link, tried_predictor).sum() + penalty @ tried**2
            ) <= allowed:
                break
        predictor = tried_predictor
        if np.isfinite(loss) or share == 1:
            settled = np.isfinite(loss) and before - after < max(2e-4 * after, 0.05 * variance)
            coefficients, effects, loss = tried, effects + share * (new_effects - effects), after
            if settled:
                break
    if not np.isfinite(loss):
        coefficients, effects, predictor = new_coefficients, new_effects, new_predictor
    held_out = predictor.copy()
    for at, part in zip(folds, parts, strict=True) if len(folds) > 1 else ():
        rest = equations.plus(part, -1.0)
        other_coefficients, other_effects = rest.solve(penalty)
        unseen = rest.unit_weight <= 1e-9 * equations.unit_weight
        other_effects[unseen] = effects[unseen]
        held_out[at] += other_coefficients @ design[:, at] + other_effects[target.unit[at]]
        held_out[at] -= new_predictor[at]
    return Regression(coefficients, effects, penalty, variance, equations, predictor, held_out)


def refit(regression: Regression, equations: NormalEquations) -> Regression:
    """The same model, solved on the equations of more rows."""
    coefficients, effects = equations.solve(regression.penalty)
    return replace(regression, coefficients=coefficients, unit_effects=effects, equations=equations)


def _learn_penalty(
    equations: NormalEquations, groups: Ints, penalty: Floats, binary: bool, rounds: int
) -> tuple[Floats, float]:
    """One penalty for each group, by MacKay's (1992) fixed point for the marginal likelihood.

        gamma[j] = 1 - penalty[j] · inv(X'WX + diag(penalty))[j, j]
        variance = residual sum of squares / (rows - units - Σ gamma)
        penalty  = variance · Σ gamma / Σ β², summed over the group

    Σ gamma is the effective degrees of freedom. Returns the penalties [column] and the variance.
    """
    gram, moment, square = equations.absorbed()
    rows = float(equations.rows) - np.count_nonzero(equations.unit_weight)
    ceiling = 1e4 * float(equations.unit_weight.sum()) + 1
    variance = 1.0
    for _ in range(rounds):
        root, _ = (
            linalg.lapack.dtrtri(factor(gram, penalty)[0], lower=1) if len(gram) else (gram, 0)
        )
        coefficients = root.T @ (root @ moment)
        determined = np.clip(1 - penalty * (root**2).sum(axis=0), 0, 1)
        if not binary:
            residual_squares = (
                square - 2 * coefficients @ moment + coefficients @ gram @ coefficients
            )
            variance = max(residual_squares / max(rows - determined.sum(), 1.0), 1e-12)
        degrees_of_freedom, size = (
            np.bincount(groups + 1, part)[groups + 1] for part in (determined, coefficients**2)
        )
        learned = np.clip(variance * (degrees_of_freedom + 1e-9) / (size + 1e-30), 0, ceiling)
        learned = np.maximum(np.where(groups == FREE, 0, learned), variance / FREE_VARIANCE)
        settled = (
            np.abs(np.log(learned / penalty) * np.minimum(degrees_of_freedom, 1)).max(initial=0)
            < 0.1
        )
        penalty = learned
        if settled:
            break
    return penalty, variance
