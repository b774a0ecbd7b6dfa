"""A constraint on paths, as a margin that is negative where it is broken."""

from functools import reduce

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.scm.constraints import ROUNDING, STRICTNESS, clauses
from cfaas_compute.scm.formula import OPERATIONS, Expression
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.simulation.simulator import Simulator
from cfaas_compute.simulation.statistics import Statistic

RISK = 0.05
"""A rule for single rows must hold on each in all but this share of the paths."""


def margin_of(simulator: Simulator, scenario: Scenario, rule: Expression) -> float:
    """Of one clause. `sum` and `mean` are expected ones, so `mean(load > 100)` is a chance."""
    rollout = simulator.rollout(scenario)
    weights = simulator.presence(rollout)

    def value(part: Expression) -> Floats:
        if part.op == "number":
            return np.full((1, 1), part.value)
        if part.op == "name":
            return rollout.values(str(part.value))
        operands = list(map(value, part.args))
        if part.op not in ("sum", "mean"):
            return np.asarray(OPERATIONS[part.op](np, *operands), float)
        known = weights * ~np.isnan(operands[0])
        how, codes = Statistic("sum" if part.op == "sum" else "mean"), np.zeros(known.shape[1], int)
        return np.asarray(how(operands[0], known, codes, 1).mean(keepdims=True))

    def margin(clause: Expression) -> Floats:
        if clause.op == "or":
            sides = (reduce(np.minimum, map(margin, clauses(part))) for part in clause.args)
            return np.asarray(reduce(np.maximum, sides))
        if clause.op not in ("<", "<=", ">", ">=", "=="):
            return np.where(value(clause) != 0, 1.0, -1.0)
        left, right = map(value, clause.args)
        room = (np.abs(left) + np.abs(right)) * (ROUNDING if "=" in clause.op else -STRICTNESS)
        if clause.op == "==":
            return np.asarray(1e4 * room - np.abs(left - right))
        return np.asarray((left - right if clause.op[0] == ">" else right - left) + room)

    with np.errstate(all="ignore"):
        found = margin(rule)
    found = np.where((weights > 0) & ~np.isnan(found), found, np.inf)
    return float(np.quantile(found, RISK, axis=0, method="lower").min())
