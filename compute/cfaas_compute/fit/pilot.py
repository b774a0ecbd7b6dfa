"""A first additive fit, whose residuals show what the model still leaves out."""

from functools import cached_property

import numpy as np
from scipy import linalg

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import DesignBuilder
from cfaas_compute.fit.irls import factor, unit_sums
from cfaas_compute.fit.problem import CrossValidator, RegressionProblem
from cfaas_compute.scm.links import Link


class Pilot:
    """Its last `set_aside` inputs help to choose the penalties, and are then left out."""

    def __init__(self, problem: RegressionProblem, rows: Ints, link: Link, set_aside: int = 0):
        builder = DesignBuilder(problem.inputs, rows)
        self._validator = validator = CrossValidator(problem, rows, builder.basis, link)
        fit = validator.fit(builder.additive())
        aside = builder.reads_inputs(fit.family, len(problem.inputs) - set_aside)
        kept = np.r_[~aside, np.ones(len(validator.nuisance_columns), bool)]
        self._by_unit = unit_sums(validator.target, np.ones(len(rows)))
        self._design = self._centred(validator.design(fit.family)[kept])
        gram = self._design @ self._design.T
        self._factor = factor(gram, fit.regression.penalty[kept] + 1e-11 * np.diag(gram))

    def partial(self, columns: Floats) -> Floats:
        """`columns` [column, rows], less all that the model explains of them."""
        columns = self._centred(columns)
        explained = linalg.cho_solve(self._factor, self._design @ columns.T).T @ self._design
        return np.asarray(columns - explained)

    @cached_property
    def residuals(self) -> Floats:
        validator = self._validator
        return np.asarray(self.partial(validator.link.score(validator.target.values)[None])[0])

    def _centred(self, columns: Floats) -> Floats:
        means = (self._by_unit @ columns.T) / self._by_unit.sum(axis=1)[:, None]
        return np.asarray(columns - means[self._validator.target.unit].T)
