"""Formulas that arrive with a question, run one operation at a time by one compiled kernel."""

from collections.abc import Callable
from functools import partial, reduce

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cfaas_compute.device import Dual, differentiable
from cfaas_compute.scm.formula import OPERATIONS, Expression
from cfaas_compute.scm.resident import Batch

_UNARY = ("negate", "not", "abs", "floor", "ceil", "log", "exp")
_TOTALS = ("sum", "mean", "strict sum")
_CODES = {op: code for code, op in enumerate([*OPERATIONS, *_TOTALS])}


def interpret(
    batch: Batch, expression: Expression, values: Callable[[str], Dual], counted: Array
) -> Dual:
    """Its value [scenario, rows]. Totals run over the `counted` rows, and fill every row.

    `sum` and `mean` pass over a row with no value, where a `strict sum` has none itself.
    """
    if expression.op == "number":
        return batch.constant(float(str(expression.value)))
    if expression.op == "name":
        return values(str(expression.value))
    operands = [interpret(batch, part, values, counted) for part in expression.args]
    if expression.op in ("min", "max"):
        return reduce(partial(operate, batch, expression.op, counted), operands)
    return operate(batch, expression.op, counted, *operands)


def operate(batch: Batch, op: str, counted: Array, *operands: Dual) -> Dual:
    three = [*operands, batch.zero, batch.zero][:3]
    return _operate((np.int32(_CODES[op]), counted), *three)


@differentiable()
def _operate(constants: tuple[Array, Array], *operands: Array) -> Array:
    code, counted = constants

    def branch(op: str, *operands: Array) -> Array:
        if op in _TOTALS:
            kept = counted & ((op == "strict sum") | ~jnp.isnan(operands[0]))
            total = jnp.where(kept, operands[0], 0).sum(axis=1, keepdims=True)
            total /= kept.sum(axis=1, keepdims=True) if op == "mean" else 1
            return jnp.broadcast_to(total, operands[0].shape)
        arity = 1 if op in _UNARY else 3 if op == "if" else 2
        return jnp.asarray(OPERATIONS[op](jnp, *operands[:arity]), float)

    found: Array = lax.switch(code, [partial(branch, op) for op in _CODES], *operands)
    return found
