"""A provisional fit, whose residuals show what the model still leaves out."""

from functools import cached_property

import numpy as np
from scipy import linalg

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.fit.design import DesignBuilder
from cfaas_compute.fit.irls import factor, unit_sums
from cfaas_compute.fit.problem import CrossValidator, FamilyFit, RegressionProblem
from cfaas_compute.scm.links import Link


class Pilot:
    """The fit's last weighted least squares step, without the family's columns set `aside`."""

    def __init__(self, validator: CrossValidator, fit: FamilyFit, aside: Flags | None = None):
        self.validator, self.fit, predictor = validator, fit, fit.regression.linear_predictor
        self._root, residuals = validator.target.linearised(validator.link, predictor)
        self._working = predictor + residuals / np.maximum(self._root, 1e-12)
        kept = np.ones(len(fit.regression.penalty), bool)
        if aside is not None:
            kept[: fit.size] = ~aside
        self._by_unit = unit_sums(validator.target, self._root**2)
        self._design = self._weighted(validator.design(fit.family)[kept])
        gram = self._design @ self._design.T
        self._factor = factor(gram, fit.regression.penalty[kept] + 1e-11 * np.diag(gram))

    @classmethod
    def additive(
        cls, problem: RegressionProblem, rows: Ints, link: Link, aside: int = 0
    ) -> "Pilot":
        """Its last `aside` inputs help to choose the penalties, and are then left out."""
        builder = DesignBuilder(problem.inputs, rows)
        validator = CrossValidator(problem, rows, builder.basis, link)
        fit = validator.fit(builder.additive())
        last = range(len(problem.inputs) - aside, len(problem.inputs))
        return cls(validator, fit, builder.reads_inputs(fit.family, last))

    def partial(self, columns: Floats) -> Floats:
        """`columns` [column, rows], weighted, and less all that the model explains of them."""
        columns = self._weighted(columns)
        explained = linalg.cho_solve(self._factor, self._design @ columns.T).T @ self._design
        return np.asarray(columns - explained)

    @cached_property
    def residuals(self) -> Floats:
        return np.asarray(self.partial(self._working[None])[0])

    def _weighted(self, columns: Floats) -> Floats:
        means = (self._by_unit @ columns.T) / (self._by_unit.sum(axis=1)[:, None] + 1e-300)
        return np.asarray((columns - means[self.validator.target.unit].T) * self._root)
