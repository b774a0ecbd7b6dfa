import numpy as np
import pytest
from scipy import optimize, special, stats

from cfaas_compute.fit.irls import FREE, NormalEquations, RegressionTarget, regress
from cfaas_compute.scm.links import Link

ROWS, UNITS = 400, 4
UNIT, FOLD = np.arange(ROWS) % UNITS, np.arange(ROWS) * 5 // ROWS
DESIGN = np.random.default_rng(0).normal(size=(6, ROWS)) + 0.3 * UNIT
WITH_DUMMIES = np.column_stack([DESIGN.T, np.eye(UNITS)[UNIT]])
GROUPS = np.array([FREE, FREE, 0, 0, 0, 0])
TRUTH = np.array([1.0, -0.7, 0.2, -0.1, 0.15, 0]) @ DESIGN - 0.3 * UNIT
NOISE = np.random.default_rng(1).normal(size=ROWS)
PRECISION = np.random.default_rng(2).uniform(0.5, 2, ROWS)
IDENTITY, ZERO = Link("identity"), np.zeros(ROWS)


def target_of(values, precision=PRECISION, offset=0.0):
    return RegressionTarget(values, precision, UNIT, UNITS, FOLD, offset)


def dense_ridge(values, penalty, rows=slice(None)):
    weighted = WITH_DUMMIES[rows].T * PRECISION[rows]
    gram = weighted @ WITH_DUMMIES[rows] + np.diag(np.pad(penalty, (0, UNITS)))
    return np.linalg.solve(gram, weighted @ values[rows])


@pytest.mark.parametrize("penalty", [np.zeros(6), 40.0 * np.arange(6)])
def test_absorbed_unit_effects_match_a_ridge_with_dummies(penalty):
    equations = NormalEquations.of(DESIGN, target_of(TRUTH + NOISE), IDENTITY, ZERO)

    solved = np.concatenate(equations.solve(penalty))

    np.testing.assert_allclose(solved, dense_ridge(TRUTH + NOISE, penalty), atol=1e-7)


def test_held_out_predictions_match_a_fit_without_each_fold():
    fit = regress(DESIGN, GROUPS, target_of(TRUTH + NOISE), IDENTITY, ZERO)

    for fold in range(5):
        expected = WITH_DUMMIES @ dense_ridge(TRUTH + NOISE, fit.penalty, fold != FOLD)
        np.testing.assert_allclose(fit.held_out[fold == FOLD], expected[fold == FOLD], atol=1e-7)


def test_an_offset_is_taken_as_known():
    offset = 3 * DESIGN[0] ** 2

    fit = regress(DESIGN, GROUPS, target_of(TRUTH + NOISE + offset, offset=offset), IDENTITY, ZERO)

    expected = dense_ridge(TRUTH + NOISE, fit.penalty)
    np.testing.assert_allclose(fit.coefficients, expected[:6], atol=1e-7)


@pytest.mark.parametrize("curve", ["logit", "log"])
def test_a_fit_through_a_link_minimises_the_penalised_deviance(curve):
    binary = curve == "logit"
    values = 1.0 * (TRUTH > 1.6 * NOISE) if binary else np.exp(TRUTH / 2) + 0.3 * NOISE
    target = target_of(values, None if binary else PRECISION)
    fit = regress(DESIGN, GROUPS, target, Link(curve), ZERO)

    def objective(coefficients):
        predictor = WITH_DUMMIES @ coefficients
        if binary:
            deviance = -2 * stats.bernoulli.logpmf(values, special.expit(predictor)).sum()
        else:
            deviance = PRECISION @ (values - np.exp(predictor)) ** 2
        return deviance + fit.penalty @ coefficients[:6] ** 2

    expected = optimize.minimize(objective, np.zeros(6 + UNITS), method="BFGS").x
    np.testing.assert_allclose(np.r_[fit.coefficients, fit.unit_effects], expected, atol=1e-3)


def test_the_penalty_maximises_the_marginal_likelihood():
    values, shrunk = TRUTH + 2 * NOISE / np.sqrt(PRECISION), DESIGN[GROUPS == 0]
    free = np.delete(WITH_DUMMIES, np.flatnonzero(GROUPS == 0), axis=1)
    # Restricted likelihood is that of the contrasts which the free columns cannot move.
    contrasts = np.linalg.qr(free, mode="complete")[0][:, free.shape[1] :].T
    noise, signal = (contrasts / PRECISION) @ contrasts.T, contrasts @ shrunk.T

    def loss(log_penalty):
        covariance, seen = noise + signal @ signal.T / np.exp(log_penalty), contrasts @ values
        squares = seen @ np.linalg.solve(covariance, seen)
        return len(seen) * np.log(squares) + np.linalg.slogdet(covariance)[1]

    fit = regress(DESIGN, GROUPS, target_of(values), IDENTITY, ZERO)

    expected = np.exp(optimize.minimize_scalar(loss, bounds=(0, 10)).x)
    np.testing.assert_allclose(fit.penalty[GROUPS == 0], expected, rtol=0.1)
    assert fit.variance == pytest.approx(4 * NOISE.var(), rel=0.03)
