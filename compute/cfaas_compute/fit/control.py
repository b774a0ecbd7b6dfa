"""Control functions: the part of a variable that a problem's inputs do not explain."""

from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.fit.assemble import linear_predictor
from cfaas_compute.fit.design import DesignBuilder
from cfaas_compute.fit.problem import CrossValidator, RegressionProblem
from cfaas_compute.scm.links import Link


def unexplained(problem: RegressionProblem, values: Floats, *, curved: bool = True) -> Floats:
    """[rows]: the residuals of a model of `values`, in units of their deviation."""
    scaled = (values - values.mean()) / (values.std() or 1.0)
    target = replace(problem.target, values=scaled, precision=np.ones(len(values)))
    problem = replace(problem, target=target, earlier=[])
    builder = DesignBuilder(problem.inputs, rows := problem.sample())
    validator = CrossValidator(problem, rows, builder.basis, Link("identity"))
    fit = validator.fit(builder.additive() if curved else builder.linear())
    return np.asarray(scaled - linear_predictor(validator, fit))
