"""A constraint as room to spare: continuous in its variables, and negative where it is broken."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.scm.formula import Expression, evaluate

HAIR = 1e-13
"""Rounding must not decide whether a value that lies on a limit is allowed."""
STRICTNESS = 1e-9
_OPPOSITES = {
    "<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "and": "or", "or": "and",
}  # fmt: skip


def clauses(rule: Expression) -> list[Expression]:
    """The parts that must all hold, with `not` taken inside them."""
    if rule.op == "and":
        return [clause for part in rule.args for clause in clauses(part)]
    if rule.op == "not" and (inner := rule.args[0]).op in _OPPOSITES:
        parts = inner.args
        if inner.op in ("and", "or"):
            parts = tuple(Expression("not", (part,)) for part in parts)
        return clauses(Expression(_OPPOSITES[inner.op], parts))
    return [rule]


@dataclass(frozen=True, eq=False)
class Margins:
    """`columns` are [scenario, row]. Totals run over the `counted` rows."""

    columns: Mapping[str, Floats]
    counted: Flags
    equal_within: float = HAIR

    def of(self, rule: Expression) -> list[Floats]:
        """Each [scenario, row] or, for totals, [scenario, 1]. NaN where it has no value."""
        with np.errstate(all="ignore"):
            return [margin for clause in clauses(rule) for margin in self._clause(clause)]

    def _clause(self, clause: Expression) -> list[Floats]:
        if clause.op == "or":
            return [reduce(np.maximum, (reduce(np.minimum, self.of(p)) for p in clause.args))]
        if clause.op not in _OPPOSITES:
            return [2.0 * np.sign(np.abs(self._value(clause))) - 1]
        left, right = map(self._value, clause.args)
        size = np.abs(left) + np.abs(right) + 1e-30
        room = left - right if clause.op in (">", ">=") else right - left
        if clause.op == "==":
            return [self.equal_within * size + room, self.equal_within * size - room]
        if clause.op == "!=":
            return [np.abs(room) - STRICTNESS * size]
        return [room + size * (HAIR if "=" in clause.op else -STRICTNESS)]

    def _value(self, expression: Expression) -> Floats:
        columns = dict(self.columns)

        def totalled(part: Expression) -> Expression:
            if part.op not in ("sum", "mean"):
                return Expression(part.op, tuple(map(totalled, part.args)), part.value)
            each = (self._value(part.args[0]) + np.zeros(len(self.counted)))[:, self.counted]
            total = np.nansum(each, axis=1, keepdims=True)
            known = np.count_nonzero(~np.isnan(each), axis=1, keepdims=True)
            # No variable's name can hold a backtick.
            columns[name := f"`{len(columns)}"] = total if part.op == "sum" else total / known
            return Expression("name", value=name)

        return np.atleast_2d(evaluate(totalled(expression), columns, np))
