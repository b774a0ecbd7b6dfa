"""The sparse Jacobian, against dense automatic differentiation and against differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks.asking import fit
from cfaas_compute.device import Dual, fetch, padded
from cfaas_compute.jacobians.pruning import Pruned, part_of
from cfaas_compute.jacobians.sparse import sparse_jacobian
from cfaas_compute.scm.counterfactual import predict
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.interventions import Do, Intervention
from cfaas_compute.scm.model import DistributedLag
from tests.support.models import flat, media, stores

STEPS, CITIES = 40, 3
ROWS = slice(0, STEPS * CITIES)


def unrolled(factual, spend):
    """Sales by a plain loop over time, written apart from the kernels."""
    mechanism = factual.model.nodes["sales"]
    move = (spend - factual.values["spend"][ROWS]).reshape(STEPS, CITIES)

    def column(name):
        node, recorded = factual.model.nodes.get(name), factual.values[name][ROWS]
        if not isinstance(node, DistributedLag):
            return spend if name == "spend" else recorded
        lagged = [jnp.pad(move, ((lag, 0), (0, 0)))[:STEPS] for lag in range(len(node.weights))]
        return recorded + jnp.tensordot(node.weights, jnp.stack(lagged), 1).ravel()

    response = mechanism.response(jnp.stack([column(name) for name in mechanism.inputs]), jnp)
    shifts = (response[:, 0] - factual.responses["sales"][ROWS]).reshape(STEPS, CITIES)

    def remember(earlier, shift):
        return (shift + mechanism.ar_coefficients[0] * earlier,) * 2

    return mechanism.link.scale * jax.lax.scan(remember, jnp.zeros(CITIES), shifts)[1].ravel()


def test_the_sparse_jacobian_equals_the_dense_one():
    factual, resident = media().factual, media().resident
    assert factual.model.nodes["sales"].link.curve == "identity"
    with jax.enable_x64():
        differentiate = jax.jit(jax.jacfwd(lambda spend: unrolled(factual, spend)))
        dense = np.asarray(differentiate(factual.values["spend"][ROWS]))
    for shifter in (Exact(factual.model), resident.series):
        found = sparse_jacobian(resident.table, shifter, "sales", "spend", ROWS)
        assert found.nnz < dense.size / 6
        np.testing.assert_allclose(found.toarray(), dense, atol=1e-4 * dense.max())


@pytest.mark.parametrize(
    ("world", "outcome", "lever"), [(media, "sales", "spend"), (stores, "profit", "price")]
)
def test_the_stored_jacobian_equals_finite_differences(world, outcome, lever):
    table, series = world().resident.table, world().resident.series
    found = sparse_jacobian(table, series, outcome, lever, ROWS).toarray()
    batch = table.batch(ROWS, lagged=bool(table.max_lag))

    def after(row, step):
        values = padded(table.factual.values[lever][None], batch.size)
        values[0, row] += step
        rolled_out = predict(batch, Intervention({lever: Do(Dual(values))}), Exact(table.model))
        return fetch(rolled_out.values(outcome).value)[0, ROWS]

    for row in (0, 7, 61, ROWS.stop - 1):
        column = (after(row, 1e-4) - after(row, -1e-4)) / 2e-4
        np.testing.assert_allclose(found[:, row], column, atol=1e-4 * np.abs(found).max())


def test_without_time_it_is_diagonal_even_where_a_lever_is_zero():
    x = np.sort(np.maximum(np.random.default_rng(0).normal(size=300), 0))
    resident = fit(*flat(["x"], x=x, y=3 * np.arcsinh(x) + 0.001 * np.sin(np.arange(300)))).resident
    jacobian = sparse_jacobian(resident.table, resident.series, "y", "x", slice(0, 300))
    np.testing.assert_allclose(jacobian.toarray(), np.diag(3 / np.hypot(1, x)), atol=0.15)


def test_a_wide_mechanisms_parts_shift_as_the_whole_does():
    rng = np.random.default_rng(0)
    x, kind = rng.uniform(1, 3, (20, 900)), rng.choice(["a", "b", "c"], 900)
    y = np.log(x).sum(axis=0) + x[0] * x[7] + x[7] * (kind == "b") + 0.05 * rng.normal(size=900)
    columns = {f"x{index}": values for index, values in enumerate(x)} | {"kind": kind, "y": y}
    table = fit(*flat(["x7", "kind"], **columns)).resident.table
    batch = table.batch(slice(0, 900))
    for name in ("x0", "x12"):
        changed = {name: Dual(padded(np.roll(table.factual.values[name], 1)[None], batch.size))}
        whole, parts = (
            fetch(how(table.model).shift(batch, "y", changed).value) for how in (Exact, Pruned)
        )
        np.testing.assert_allclose(parts, whole, atol=1e-9)
    assert len(part_of(table.model.mechanisms["y"], ["x0"])[0]) <= 6
