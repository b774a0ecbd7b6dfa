"""Translated functions on ONNX Runtime, against NumPy on each row."""

import jax.numpy as jnp
import numpy as np
import pytest

from cfaas_compute.export.primitives import Untranslatable, translate
from cfaas_compute.scm.formula import OPERATIONS, Expression, evaluate
from tests.support.device import session
from tests.support.tensorrt import check_for_tensorrt

TABLE = np.arange(24.0).reshape(2, 3, 4) / 7
ON_ARRAYS = {
    "constant first": lambda xp, x: TABLE[0] @ x.T,
    "constant second": lambda xp, x: x @ TABLE[0].T,
    "a constant for each": lambda xp, x: TABLE @ xp.stack([x.T, 2 * x.T]),
    "no constant": lambda xp, x: x @ x.T,
    "places": lambda xp, x: x[:, np.array([3, 0, 0])] + x[np.array([2, 1, 0])][:, 1:],
    "places by the row": lambda xp, x: xp.asarray(TABLE)[..., (x[0] > 0).astype(int)],
    "joined": lambda xp, x: xp.concatenate([xp.ones((1, 4)), x[:0], x[1:], x[:1]]),
    "turned twice": lambda xp, x: xp.stack([x, -x]).transpose(1, 2, 0).transpose(1, 0, 2),
    "reduced": lambda xp, x: x.sum(axis=0) + (x > 1).any(axis=1).sum() + (x > -2).all(),
    "of nothing": lambda xp, x: x[:0].sum(axis=0) + np.zeros((4, 0)) @ x[0, :0],
    "constant": lambda xp, x: xp.broadcast_to(xp.exp(TABLE[0, 0]), x.shape),
    "near zero": lambda xp, x: xp.stack([xp.expm1(1e-6 * x), xp.log1p(1e-6 * x)]) * 1e6,
}


def on_runtime(function, rows):
    graph, outputs = translate(
        lambda given: {"y": function(jnp, given["x"])}, {"x": rows.shape[1:]}
    )
    check_for_tensorrt(data := graph.model(outputs).SerializeToString())
    return session(data).run(None, {"x": rows.astype(np.float32)})[0]


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_functions_of_arrays_hold_on_every_row(name):
    rows = np.random.default_rng(0).normal(size=(5, 3, 4))
    expected = [ON_ARRAYS[name](np, row) for row in rows]
    np.testing.assert_allclose(on_runtime(ON_ARRAYS[name], rows), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("op", OPERATIONS)
def test_every_operation_of_a_formula_is_translated(op):
    arity = 1 if op in ("negate", "not", "abs", "floor", "ceil", "log", "exp") else 2 + (op == "if")
    formula = Expression(op, tuple(Expression("name", value=name) for name in "abc"[:arity]))
    rows = np.random.default_rng(0).choice([-2.5, -1, 0, 1, 2, 3.25, np.nan], (200, 3))

    def function(xp, x):
        return evaluate(formula, {"a": x[0], "b": x[1], "c": x[2]}, xp)

    with np.errstate(all="ignore"):
        expected = function(np, rows.T)
    np.testing.assert_allclose(on_runtime(function, rows), expected, rtol=1e-5)


def test_a_primitive_with_no_rule_is_named():
    with pytest.raises(Untranslatable, match="sort"):
        translate(lambda given: {"y": jnp.sort(given["x"])}, {"x": (3,)})
