"""A constraint as formulas that must not be negative, for searches that run on the host."""

from functools import reduce

from cfaas_compute.scm.constraints import STRICTNESS, clauses
from cfaas_compute.scm.formula import Expression

EQUAL_WITHIN = 1e-5
"""As a share of the two sides."""


def margins_of(rule: Expression) -> list[Expression]:
    return [margin for clause in clauses(rule) for margin in _margins(clause)]


def _margins(clause: Expression) -> list[Expression]:
    if clause.op == "or":
        each = (reduce(lambda *two: Expression("min", two), margins_of(its)) for its in clause.args)
        return [Expression("max", tuple(each))]
    if clause.op not in ("<", "<=", ">", ">=", "=="):
        return [Expression("-", (Expression("!=", (clause, _number(0))), _number(0.5)))]
    left, right = clause.args if clause.op[0] != "<" else clause.args[::-1]
    size = Expression("+", (Expression("abs", (left,)), Expression("abs", (right,))))
    share = EQUAL_WITHIN if clause.op == "==" else 1e-14 if "=" in clause.op else -2 * STRICTNESS
    sides = [(left, right), (right, left)][: 1 + (clause.op == "==")]
    room = Expression("*", (_number(share), size))
    return [Expression("+", (Expression("-", pair), room)) for pair in sides]


def _number(value: float) -> Expression:
    return Expression("number", value=float(value))
