"""Propensity models, to check overlap: whether a lever ever takes a value on rows like these.

A discrete lever has a propensity score for each level (Rosenbaum and Rubin, 1983). A continuous one
is normal about its conditional mean (Hirano and Imbens, 2004).
"""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.fit.assemble import linear_predictor
from cfaas_compute.fit.design import DesignBuilder, Input
from cfaas_compute.fit.irls import RegressionTarget
from cfaas_compute.fit.problem import CrossValidator, RegressionProblem
from cfaas_compute.fit.time_terms import NuisanceDesign
from cfaas_compute.scm.links import Link

# The model only raises warnings, so a sample is precise enough.
TRAINING_ROWS = 4000
# Each level costs a regression, so a lever with more gets no model.
MOST_LEVELS = 8
# For a binary lever. With k levels the bound is 2 / k of this.
RARE_PROPENSITY = 0.05
# A normal lever strays this far on 0.3% of rows.
UNUSUAL_SIGMAS = 3.0


@dataclass(frozen=True, eq=False)
class PropensityModel:
    """E[lever | confounders] on each row, or each level's probability."""

    expected: Floats  # [1 or level, rows]
    residual_sd: float
    """Of the lever about its expected value. 0 for a discrete one."""

    def is_unusual(self, rows: Ints, values: Floats) -> Flags:
        """Whether each of the `rows` lacks overlap at its one of `values`."""
        if self.residual_sd:
            return np.asarray(
                np.abs(values - self.expected[0][rows]) > UNUSUAL_SIGMAS * self.residual_sd
            )
        return np.asarray(
            self.expected[values.astype(int), rows] < RARE_PROPENSITY * 2 / len(self.expected)
        )


def fit_propensity(
    lever: Floats, levels: int, confounders: list[Input], unit: Ints, units: int, rows: Ints
) -> PropensityModel | None:
    """An additive model of `lever` [all rows] with unit effects, fitted on `rows`.

    `levels` is 0 for a continuous lever. Each level but the first has its own logistic regression
    against the rest. None for a lever that is constant or has too many levels.
    """
    if levels > MOST_LEVELS or not np.ptp(lever[rows]):
        return None

    def predict(values: Floats, link: Link, precision: Floats | None) -> Floats:
        target = RegressionTarget(values, precision, unit, units, np.zeros(len(values), int))
        problem = RegressionProblem(confounders, target, rows, NuisanceDesign(), [])
        sample = problem.sample(TRAINING_ROWS)
        builder = DesignBuilder(confounders, sample)
        validator = CrossValidator(problem, sample, builder.basis, link)
        return link.mean(linear_predictor(validator, validator.fit(builder.additive())))

    if not levels:
        link = Link("identity", float(lever[rows].mean()), float(lever[rows].std()))
        expected = predict(lever, link, np.full(len(lever), link.scale**-2))
        residual_sd = float((lever - expected)[rows].std()) + 1e-9 * link.scale
        return PropensityModel(expected[None].astype(np.float32), residual_sd)
    others = [predict((lever == level) * 1.0, Link("logit"), None) for level in range(1, levels)]
    return PropensityModel(np.array([1 - np.sum(others, axis=0), *others], np.float32), 0.0)
