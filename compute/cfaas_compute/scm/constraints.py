"""A constraint as a margin: continuous in its variables, and negative where it is broken."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.device import Dual, differentiable, kernel
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.interpreter import interpret, operate
from cfaas_compute.scm.resident import Batch, Rows

ROUNDING = 1e-13
"""Rounding must not decide whether a value that lies on a limit is allowed."""
STRICTNESS = 1e-9
"""A strict inequality must hold by this share of its sides, well clear of rounding."""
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
    """`values` gives each name's on the batch. Totals run over the `counted` rows."""

    batch: Batch
    values: Callable[[str], Dual]
    counted: Array
    equal_within: float = ROUNDING

    def of(self, rule: Expression) -> list[Dual]:
        """Each [scenario, rows]. NaN where it has no value."""
        return [margin for clause in clauses(rule) for margin in self._clause(clause)]

    def tightest(self, rule: Expression, *, moved_only: bool) -> list[Dual]:
        """Each one's least [scenario] over the counted rows. `aux` counts the rows that break it.

        With `moved_only`, a row on which the rule's variables are as recorded breaks nothing.
        """
        moved = self.batch.constant(not moved_only)
        for name in sorted(rule.names) if moved_only else ():
            column = self.batch.table.columns[name]
            moved = Dual(_or_moved(self.batch.rows, column, self.values(name).value, moved.value))
        return [_tightest((self.counted, moved.value), margin) for margin in self.of(rule)]

    def _clause(self, clause: Expression) -> list[Dual]:
        if clause.op == "or":
            least, most = (partial(operate, self.batch, op, self.counted) for op in ("min", "max"))
            return [reduce(most, (reduce(least, self.of(part)) for part in clause.args))]
        if clause.op not in _OPPOSITES:
            truth = Expression("!=", (clause, Expression("number", value=0.0)))
            clause = Expression(">", (truth, Expression("number", value=0.5)))
        left, right = (interpret(self.batch, its, self.values, self.counted) for its in clause.args)
        forms = {
            ">": [(1, 0, -STRICTNESS)],
            ">=": [(1, 0, ROUNDING)],
            "<": [(-1, 0, -STRICTNESS)],
            "<=": [(-1, 0, ROUNDING)],
            "==": [(-1, 0, self.equal_within), (1, 0, self.equal_within)],
            "!=": [(0, 1, -STRICTNESS)],
        }
        return [_margin(np.array(form, float), left, right) for form in forms[clause.op]]


def least(batch: Batch, values: Dual, counted: Array) -> Dual:
    """[scenario], over the counted rows. It is infinite if none has a value."""
    return _tightest((counted, batch.constant(1).value), values)


@differentiable()
def _margin(form: Array, left: Array, right: Array) -> Array:
    """a · (left - right) + b · |left - right| + c · (|left| + |right|), for a form (a, b, c)."""
    gap, size = left - right, jnp.abs(left) + jnp.abs(right) + 1e-30
    return form[0] * gap + form[1] * jnp.abs(gap) + form[2] * size


@kernel()
def _or_moved(rows: Rows, column: Array, values: Array, moved: Array) -> Array:
    return jnp.maximum(moved, values != rows.take(column))


@differentiable()
def _tightest(constants: tuple[Array, Array], margin: Array) -> tuple[Array, Array]:
    counted, moved = constants
    margin = jnp.where(moved > 0, margin, jnp.abs(margin))
    margin = jnp.where(counted & ~jnp.isnan(margin), margin, jnp.inf)
    return margin.min(axis=1), (margin < 0).sum(axis=1)
