"""The effect of a lever that was set for whole entities, from a regression of their effects.

    entity effect[e] = γ · z[e] + noise[e]

z holds the inputs that never vary within an entity. The entity effects absorbed them, so this
second stage gives their coefficients (Hausman and Taylor, 1981), with an HC2 covariance.
"""

from dataclasses import dataclass, replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.covariance import BUCKETS, Clustering
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.problem import FamilyFit, RegressionProblem
from cfaas_compute.fit.screening import within
from cfaas_compute.scm.basis import Basis

FEWEST_SPARE_ENTITIES = 4
"""Beyond those that the coefficients use up. Fewer show too little of how entities differ."""


def between_inputs(problem: RegressionProblem) -> list[Input]:
    """Those that are constant within entities, if a lever is and there are entities enough."""
    rows, unit = problem.rows, problem.target.unit[problem.rows]

    def is_between(item: Input) -> bool:
        values = item.values[rows]
        return bool(np.abs(within(values, unit)).max() <= 1e-9 * np.ptp(values) > 0)

    if problem.target.units == 1 or not any(is_between(i) for i in problem.inputs if i.is_lever):
        return []
    found = [item for item in problem.inputs if not item.only_modifies and is_between(item)]
    columns = sum(len(np.unique(i.values[rows])) - 1 if i.is_category else 2 for i in found)
    return found if len(np.unique(unit)) > columns + FEWEST_SPARE_ENTITIES else []


@dataclass(frozen=True, eq=False)
class BetweenRegression:
    """For one family. `columns` are the places of z among its own."""

    columns: Ints
    means: Floats  # [entity, column]: of all its columns, centred
    solver: Floats  # [z, entity]: the pseudo-inverse

    @classmethod
    def of(cls, fit: FamilyFit, basis: Basis, inputs: list[int]) -> "BetweenRegression":
        feature, other = fit.family.columns.T
        is_spline = (feature >= basis.first_spline) & (feature < basis.first_level)
        reads = np.isin(feature, np.flatnonzero(np.isin(basis.sources, inputs)))
        columns = np.flatnonzero(reads & (other == 0) & ~is_spline)
        equations = fit.regression.equations
        means = equations.unit_cross * equations.unit_share[:, None]
        means -= means.mean(axis=0)
        return cls(columns, means, np.linalg.pinv(means[:, columns], 1e-6))

    @property
    def degrees_of_freedom(self) -> float:
        return float(len(self.means) - 1 - self._leverage.sum())

    @property
    def _leverage(self) -> Floats:
        return np.asarray(np.vecdot(self.means[:, self.columns], self.solver.T))

    def solved(self, fit: FamilyFit) -> FamilyFit:
        regression = fit.regression
        found, coefficients = self.solver @ regression.unit_effects, regression.coefficients.copy()
        coefficients[self.columns] += found
        effects = regression.unit_effects - self.means[:, self.columns] @ found
        regression = replace(regression, coefficients=coefficients, unit_effects=effects)
        return replace(fit, regression=regression)

    def deviations(self, solved: FamilyFit, first_stage: Floats) -> Floats:
        """[clustering, coefficient, direction], with BUCKETS more directions than it is given."""
        entities, effects = len(self.means), solved.regression.unit_effects
        noise = (effects - effects.mean()) / np.sqrt(
            np.maximum(1 - 1 / entities - self._leverage, 0.05)
        )
        found = np.pad(first_stage, ((0, 0), (0, 0), (0, BUCKETS)))
        # An error in any coefficient moves the entity effects, and γ with them.
        found[:, self.columns] -= self.solver @ self.means @ found
        each = np.arange(entities)
        found[:, self.columns, -BUCKETS:] += Clustering.of(each, entities).sums(
            self.solver, noise, each
        )
        return found
