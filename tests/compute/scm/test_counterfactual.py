"""Abduction, action and prediction, on rows that the fit never saw."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from cfaas_compute.device import fetch
from cfaas_compute.scm.counterfactual import predict
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.factual import abduct
from cfaas_compute.scm.interventions import Action, Scenario, act
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.resident import DeviceTable
from cfaas_compute.scm.selection import Selection
from cfaas_compute.scm.terms import Observations
from tests.support.models import CARRY, ELASTICITY, KEPT, chain_of_stores, media, stores


def recorded(fitted, rows):
    panel, values = fitted.factual.panel, fitted.factual.values
    return Observations(
        Panel(panel.step[rows], panel.unit[rows], panel.units),
        {name: values[name][rows] for name in fitted.spec.columns if name in values},
        seasons=list(fitted.frame.calendar.seasons().values()),
        calendar=fitted.frame.calendar.slots(),
    )


def counterfactual(factual, outcome, *changes):
    rows = slice(0, factual.rows)
    batch = DeviceTable(factual).batch(
        rows, lagged=factual.model.max_lag({*factual.values}, [outcome]) > 0
    )
    actions = tuple(
        Action(*change[:3], Selection(change[3] if change[3:] else rows)) for change in changes
    )
    found = predict(batch, act(batch, [Scenario((actions,))]), Exact(factual.model))
    return fetch(found.values(outcome).value)[0, rows]


@pytest.mark.parametrize("world", [stores, media, chain_of_stores])
def test_a_model_is_a_pytree_with_no_rows_that_gives_back_the_fits_own_noise(world):
    fitted, history = world(), slice(0, world().frame.rows)
    leaves, tree = jax.tree.flatten(fitted.model)
    assert all(fitted.frame.rows not in np.shape(leaf) for leaf in leaves)

    factual = abduct(jax.tree.unflatten(tree, leaves), recorded(fitted, history))
    for name in fitted.model.mechanisms:
        np.testing.assert_allclose(
            factual.residuals(name), fitted.factual.residuals(name)[history], atol=1e-9
        )
    for name, values in factual.values.items():
        np.testing.assert_allclose(values, fitted.factual.values[name][history], atol=1e-9)


def test_new_rows_keep_their_own_noise_and_follow_the_true_mechanism():
    data, rng = recorded(stores(), slice(0, 240)), np.random.default_rng(0)
    price = rng.uniform(3.5, 4.5, 240)
    units = (
        data.values["units"]
        * (price / data.values["price"]) ** ELASTICITY
        * rng.uniform(0.5, 2, 240)
    )
    factual = abduct(
        stores().model, replace(data, values=data.values | {"price": price, "units": units})
    )

    np.testing.assert_array_equal(counterfactual(factual, "units", ("price", "shift", 0.0)), units)
    cheaper = counterfactual(factual, "revenue", ("price", "scale", 0.9))
    np.testing.assert_allclose(cheaper, 0.9 * price * units * 0.9**ELASTICITY, rtol=0.02)


def test_rows_with_no_outcome_get_the_expected_one_even_for_a_new_entity():
    data = recorded(stores(), slice(0, 960))
    causes = {name: values for name, values in data.values.items() if name != "units"}
    expected = abduct(stores().model, replace(data, values=causes)).values["units"]
    assert np.std(np.log(expected / data.values["units"])) == pytest.approx(0.05, rel=0.15)

    strangers = Panel(data.panel.step, data.panel.unit + 100, 112)
    usual = abduct(stores().model, replace(data, panel=strangers, values=causes)).values["units"]
    assert np.median(usual / expected) == pytest.approx(1, rel=0.1)
    assert np.ptp(usual / expected) > 0.5


def test_the_nuisance_terms_come_apart_by_kind():
    fitted = chain_of_stores()
    data, mechanism = (
        recorded(fitted, slice(0, fitted.frame.rows)),
        fitted.model.mechanisms["units"],
    )
    parts = mechanism.nuisance.parts(data, "units", mechanism.link)
    np.testing.assert_allclose(
        parts["calendar"], 0.05 * np.sin(2 * np.pi * data.panel.step / 7), atol=0.012
    )
    assert np.std(parts["entity"]) == pytest.approx(0.3, rel=0.15)
    assert np.std(parts["trend"]) < 0.01


def test_an_outcome_that_is_set_on_one_step_is_read_by_the_next():
    factual = abduct(media().model, recorded(media(), slice(0, 60)))
    moves = (
        counterfactual(factual, "sales", ("sales", "shift", 10.0, slice(30, 33)))
        - factual.values["sales"]
    )
    np.testing.assert_allclose(moves[27:39:3], [0, 10, 10 * KEPT, 10 * KEPT**2], atol=0.3)

    held = ("spend", "shift", 1.0, slice(30, 33)), ("sales", "shift", 0.0, slice(30, 33))
    moves = counterfactual(factual, "sales", *held) - factual.values["sales"]
    np.testing.assert_allclose(moves[27:36:3], [0, 0, CARRY[1]], atol=0.1)
