"""The stored Jacobians, against automatic differentiation, differences and exact rollouts."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import polars as pl
import pytest

from benchmarks.asking import ask, fit, search
from benchmarks.large import CHAIN, DAYS, chain
from benchmarks.questions import draw_question, relative_error
from cfaas import engine
from cfaas.schemas.answer import Finding
from cfaas.schemas.searches import Sweep
from cfaas_compute import device
from cfaas_compute.jacobians.pruning import part_of
from cfaas_compute.jacobians.sparse import sparse_jacobian
from cfaas_compute.scm.counterfactual import Exact, Forced, Rollout, World
from cfaas_compute.scm.model import DistributedLag
from tests.support.models import CARRY, KEPT, flat, media, stores

STEPS, CITIES = 40, 3
ROWS = slice(0, STEPS * CITIES)


def unrolled(factual, spend):
    """Sales by a plain loop over time, written apart from the rollout."""
    mechanism = factual.model.nodes["sales"]
    move = (spend - factual.values["spend"][ROWS]).reshape(STEPS, CITIES)

    def column(name):
        node, recorded = factual.model.nodes.get(name), factual.values[name][ROWS]
        if not isinstance(node, DistributedLag):
            return spend if name == "spend" else recorded
        lagged = [jnp.pad(move, ((lag, 0), (0, 0)))[:STEPS] for lag in range(len(node.weights))]
        return recorded + jnp.tensordot(node.weights, jnp.stack(lagged), 1).ravel()

    score = mechanism.response(jnp.stack([column(name) for name in mechanism.inputs]), jnp)[:, 0]
    shifts = (score - factual.responses["sales"][ROWS]).reshape(STEPS, CITIES)

    def remember(earlier, shift):
        return (shift + mechanism.ar_coefficients[0] * earlier,) * 2

    return mechanism.link.scale * jax.lax.scan(remember, jnp.zeros(CITIES), shifts)[1].ravel()


def test_the_sparse_jacobian_equals_the_dense_one():
    fitted = media()
    assert fitted.model.nodes["sales"].link.curve == "identity"
    with jax.enable_x64():
        differentiate = jax.jit(jax.jacfwd(lambda spend: unrolled(fitted.factual, spend)))
        dense = np.asarray(differentiate(fitted.factual.values["spend"][ROWS]))
    found = sparse_jacobian(fitted.jacobians, "sales", "spend", ROWS)
    assert found.nnz < dense.size / 6
    np.testing.assert_allclose(found.toarray(), dense, atol=2e-3 * np.abs(dense).max())


@pytest.mark.parametrize(
    ("world", "outcome", "lever"), [(media, "sales", "spend"), (stores, "profit", "price")]
)
def test_the_sparse_jacobian_equals_finite_differences(world, outcome, lever):
    fitted = world()
    factual, found = (
        fitted.factual,
        sparse_jacobian(fitted.jacobians, outcome, lever, ROWS).toarray(),
    )

    def moved(row, step):
        values = factual.values[lever][ROWS] + step * (np.arange(ROWS.stop) == row)
        return Rollout(factual, ROWS, World({lever: Forced(values)}), Exact(factual)).move(outcome)

    for row in (0, 7, 61, ROWS.stop - 1):
        column = (moved(row, 1e-4) - moved(row, -1e-4))[:, 0] / 2e-4
        np.testing.assert_allclose(found[:, row], column, atol=2e-3 * np.abs(found).max())


def test_the_health_check_gives_the_true_marginal_effect():
    (margin,) = (check for check in media().checks if check["check"] == "marginal_effect")
    assert margin["at_once"] == pytest.approx(CARRY[0], rel=0.05)
    assert margin["value"] == pytest.approx(CARRY.sum() / (1 - KEPT), rel=0.05)


@pytest.mark.parametrize(("world", "outcome"), [(media, "sales"), (stores, "profit")])
def test_random_questions_are_served_within_a_percent_of_exact(world, outcome):
    fitted, rng, served = world(), np.random.default_rng(0), 0
    for _ in range(60):
        question = draw_question(fitted, rng) | {"outcome": outcome}
        quick, exact = ask(fitted, **question), ask(fitted, **question, method="exact")
        served += quick.method == "jacobian"
        assert relative_error(quick, exact) < 0.01, question
        assert np.ptp(quick.interval) == pytest.approx(np.ptp(exact.interval), rel=0.35)
    assert served >= 54


def test_a_move_far_outside_the_history_goes_exact():
    assert ask(media(), intervention={"spend": 6}).method == "jacobian"
    far = ask(stores(), outcome="units", intervention={"temp": 400})
    exact = ask(stores(), outcome="units", intervention={"temp": 400}, method="exact")
    assert far.method == "exact"
    assert relative_error(far, exact) < 0.01


def test_no_value_window_or_filter_recompiles():
    fitted = stores()
    engine.warm(fitted)
    compiled, rng = device.evaluate._cache_size(), np.random.default_rng(1)
    assert compiled
    for _ in range(15):
        question = draw_question(fitted, rng) | {"where": {"temp": {"lt": rng.uniform(15, 25)}}}
        assert ask(fitted, **question, outcome="units", method="exact").method == "exact"
    assert device.evaluate._cache_size() == compiled


def test_a_stored_model_gives_the_same_figures():
    question = {"intervention": {"spend": {"scale": 1.1}}, "output_format": "full"}
    reread = engine.load_model(engine.save_model(media()))
    for when in ({}, {"horizon": 5}):
        assert ask(reread, **question, **when) == ask(media(), **question, **when)


def test_a_wide_mechanisms_parts_shift_as_the_whole_does():
    rng = np.random.default_rng(0)
    x, kind = rng.uniform(1, 3, (20, 900)), rng.choice(["a", "b", "c"], 900)
    y = np.log(x).sum(axis=0) + x[0] * x[7] + x[7] * (kind == "b") + 0.05 * rng.normal(size=900)
    columns = {f"x{index}": values for index, values in enumerate(x)} | {"kind": kind, "y": y}
    factual = fit(*flat(["x7", "kind"], **columns)).factual
    for name in ("x7", "x0", "x12", "kind"):
        moves = {name: (np.roll(factual.values[name], 1) - factual.values[name])[:, None]}
        whole, parts = (
            Exact(factual, True, by_parts=flag).shift("y", moves, slice(0, 900))
            for flag in (False, True)
        )
        np.testing.assert_allclose(parts, whole, atol=1e-9)
    assert len(part_of(factual.model.mechanisms["y"], ["x0"]).inputs) <= 5


def test_without_time_the_sparse_jacobian_is_diagonal():
    x = np.random.default_rng(0).normal(size=60)
    fitted = fit(*flat(["x"], x=x, y=3 * x + 0.01 * np.sin(np.arange(60))))
    jacobian = sparse_jacobian(fitted.jacobians, "y", "x", slice(0, 60))
    np.testing.assert_allclose(jacobian.toarray(), 3 * np.eye(60), atol=0.02)


def test_a_sweep_from_block_sums_agrees_with_exact_answers():
    a, b, noise = np.random.default_rng(0).uniform(1, 3, (3, 4500))
    fitted = fit(*flat(["a", "b"], a=a, b=b, y=np.log(a) * b + 0.1 * noise))
    grid = {name: [{"scale": k} for k in np.linspace(0.8, 1.2, 11).tolist()] for name in "ab"}
    scenarios = json.loads(search(fitted, Sweep, grid=grid))["scenarios"]
    assert sum(found["method"] == "jacobian" for found in scenarios) > 100
    for found in scenarios[::10]:
        exact = ask(fitted, intervention=found["interpreted"]["intervention"], method="exact")
        assert relative_error(Finding(**found), exact) <= 0.01


def test_a_panels_windows_are_summed_by_step_and_add_up_row_for_row():
    table = chain(40 * DAYS, days=60).filter(pl.int_range(pl.len()) % 7 > 0)
    fitted = fit(CHAIN, table)
    sums, change = fitted.sums["units"], {"price": {"scale": 1.07}}
    assert len(sums.block_edges) == 61
    window = {"start": "2024-01-09", "end": "2024-02-03"}
    summed = ask(fitted, intervention=change, window=window)
    by_rows = ask(fitted, intervention=change, window=window, where={"temp": {"lt": 99}})
    assert summed.baseline == pytest.approx(by_rows.baseline, rel=1e-12)
    assert summed.delta == pytest.approx(by_rows.delta, rel=1e-3)
