"""What an outcome would have been without its cap, on the rows that reached it.

A Tobit model (Tobin, 1958) on a Box-Cox scale gives each such row's distribution. The mechanism is
then fitted to that model's working response, with the information that each row has as its weight.
That is one Newton step of the censored likelihood, so its sandwich covariance is the right one.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import inv_boxcox, log_ndtr, ndtri, ndtri_exp

from cfaas_compute.arrays import GOLDEN, Flags, Floats, Ints
from cfaas_compute.fit.design import DesignBuilder, values_of
from cfaas_compute.fit.irls import NormalEquations, RegressionTarget, regress
from cfaas_compute.fit.problem import CrossValidator, RegressionProblem, chunks
from cfaas_compute.scm.links import Link

POWERS = (1.0, 0.5, 0.0)
STEPS = 12
LEAST_INFORMATION = 0.1
"""It bounds a working response. Any positive weight leaves the estimate consistent."""
NODES = (np.arange(32) + 0.5) / 32
_IDENTITY = Link("identity")


@dataclass(frozen=True, eq=False)
class Uncensored:
    """Each is [rows]."""

    drawn: Floats
    """The recorded value, or one draw from above the cap."""
    working: Floats
    information: Floats


def uncensored(problem: RegressionProblem, is_censored: Flags) -> Uncensored:
    """The problem's target has the recorded values."""
    values, rows = problem.target.values, problem.sample()
    is_whole = not (values[problem.rows] % 1).any()
    bounds = values - is_whole * is_censored / 2
    builder = DesignBuilder(problem.inputs, rows)
    validator, family = CrossValidator(problem, rows, builder.basis, _IDENTITY), builder.additive()
    design, groups = validator.design(family), problem.groups(family)
    powers = POWERS if values.min() >= 0 else POWERS[:1]
    scales = [_BoxCox.of(bounds, power) for power in powers]
    fits = [
        _tobit(
            design, groups, replace(validator.target, values=its(bounds[rows])), is_censored[rows]
        )
        for its in scales
    ]
    seen = bounds[rows][~is_censored[rows]]
    best = np.argmax([f[2] + s.log_slope(seen).sum() for f, s in zip(fits, scales, strict=True)])
    scale, (coefficients, spread, _) = scales[best], fits[best]

    def explained(at: Ints) -> Floats:
        own = family.design(builder.basis.features(values_of(problem.inputs, at)))
        return np.asarray(coefficients @ np.vstack([own, problem.nuisance_columns(_IDENTITY, at)]))

    centre = np.concatenate([explained(at) for at in chunks(np.arange(len(values)))])
    centre += _entity_effects(problem, scale(bounds) - centre, is_censored, spread)
    limits, centre = ((scale(bounds) - centre) / spread)[is_censored], centre[is_censored]

    def above(shares: Floats) -> Floats:
        return scale.inverse(centre - spread * ndtri_exp(log_ndtr(-limits) + np.log(shares)))

    mean = scale.inverse(centre + spread * ndtri(NODES)[:, None]).mean(axis=0)
    drawn, working, information = values.copy(), values.copy(), np.ones(len(values))
    information[is_censored] = np.maximum(_inverse_mills(limits)[1], LEAST_INFORMATION)
    excess = above(NODES[:, None]).mean(axis=0) - mean
    working[is_censored] = mean + excess / information[is_censored]
    draws = above(np.arange(1, len(limits) + 1) * GOLDEN % 1)
    drawn[is_censored] = np.maximum(np.rint(draws) if is_whole else draws, values[is_censored])
    return Uncensored(drawn, working, information)


@dataclass(frozen=True)
class _BoxCox:
    """((y + shift) / size)^power, standardised to order 1. A power of 0 is the logarithm."""

    power: float
    shift: float
    size: float

    @classmethod
    def of(cls, values: Floats, power: float) -> "_BoxCox":
        if power == 1:
            return cls(power, -float(values.mean()), float(values.std()) or 1.0)
        return cls(power, 0.0 if values.min() > 0 else values.mean() / 5 + 0.5, values.mean())

    def __call__(self, values: Floats) -> Floats:
        shares = (values + self.shift) / self.size
        if self.power == 1:
            return shares
        return (shares**self.power - 1) / self.power if self.power else np.log(shares)

    def inverse(self, scores: Floats) -> Floats:
        if self.power != 1:
            scores = np.nan_to_num(inv_boxcox(np.minimum(scores, 8), self.power))
        return scores * self.size - self.shift

    def log_slope(self, values: Floats) -> Floats:
        shares = np.abs(values + self.shift) / self.size + 1e-300
        return np.asarray((self.power - 1) * np.log(shares) - np.log(self.size))


def _inverse_mills(limits: Floats) -> tuple[Floats, Floats]:
    """λ = E[z | z > limit] for a standard normal z, and the information λ (λ - limit)."""
    ratio = np.exp(-(limits**2) / 2 - log_ndtr(-limits)) / np.sqrt(2 * np.pi)
    return ratio, (ratio * (ratio - limits)).clip(0, 1)


def _scores(residuals: Floats, is_censored: Flags, spread: float) -> tuple[Floats, Floats]:
    """Each row's expected residual, and its information."""
    ratio, information = _inverse_mills(residuals / spread)
    weights = np.where(is_censored, np.maximum(information, LEAST_INFORMATION), 1.0)
    return np.where(is_censored, spread * ratio, residuals), weights


def _tobit(
    design: Floats, groups: Ints, target: RegressionTarget, is_censored: Flags
) -> tuple[Floats, float, float]:
    """The coefficients, the noise's deviation and the log likelihood.

    Newton's step for the coefficients alternates with Fair's (1977) for the variance.
    """
    values, target = target.values, replace(target, precision=np.ones(len(is_censored)))
    first = regress(design, groups, target, _IDENTITY, 0 * values)
    centre, spread = first.linear_predictor, float(np.sqrt(first.variance))
    spare = len(values) / max(len(values) - target.units - (groups < 0).sum(), 1)
    for _ in range(STEPS):
        expected, weights = _scores(values - centre, is_censored, spread)
        working = replace(target, values=centre + expected / weights, precision=weights)
        equations = NormalEquations.of(design, working, _IDENTITY, centre)
        coefficients, effects = equations.solve(first.penalty)
        centre = coefficients @ design + effects[target.unit]
        expected = _scores(values - centre, is_censored, spread)[0]
        variance = spare * (expected @ (values - centre)) / np.count_nonzero(~is_censored)
        spread = float(np.sqrt(spread * np.sqrt(np.clip(variance, spread**2 / 4, 4 * spread**2))))
    z = (values - centre) / spread
    each = np.where(is_censored, log_ndtr(-z), -(z**2) / 2 - np.log(spread))
    return coefficients, spread, float(each.sum())


def _entity_effects(
    problem: RegressionProblem, residuals: Floats, is_censored: Flags, spread: float
) -> Floats:
    """[rows]: each entity's own level, by Newton's method on all of its rows."""
    rows, target = problem.rows, problem.target
    unit, effects = target.unit[rows], np.zeros(target.units)
    effects[:] = np.bincount(unit, residuals[rows], target.units)
    effects /= np.maximum(np.bincount(unit, minlength=target.units), 1)
    for _ in range(STEPS // 2):
        parts = _scores(residuals[rows] - effects[unit], is_censored[rows], spread)
        gradient, information = (np.bincount(unit, part, target.units) for part in parts)
        effects += gradient / (information + 1e-9)
    return effects[target.unit]
