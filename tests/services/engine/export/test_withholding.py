"""What an export holds of single rows and small groups."""

from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import polars as pl
import pytest
from onnx.numpy_helper import to_array

from benchmarks.asking import read
from cfaas import engine
from cfaas.engine.export import export_model
from cfaas.engine.export.preparing import Preparation
from cfaas.engine.live import extend_model
from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Privacy, Scope
from cfaas_compute.events import Shape
from cfaas_compute.events.terms import EventTerm
from cfaas_compute.fit.rules import FIRMNESS
from cfaas_compute.scm.basis import Network
from tests.support.device import Device, compared

SPEC = {
    "time": "week",
    "entity": "clinic",
    "transactions": True,
    "variables": {
        "dose": {"role": "lever"},
        "plan": {"role": "lever"},
        "income": {"role": "condition"},
        "diet": {"role": "condition"},
        "patient": {"role": "label"},
        "cost": {"role": "outcome", "parents": ["dose", "plan", "income", "diet", "clinic"]},
    },
}
ROWS = 360


@cache
def clinics():
    """Three patients are alone in a clinic, three in a diet, and three in the last week."""
    rng, patient = np.random.default_rng(0), np.arange(ROWS)
    clinic = np.where(patient < 3, "Hermitage", rng.choice(["Ash", "Birch", "Cedar"], ROWS))
    diet = np.where(patient % 120 == 50, "Fruitarian", rng.choice(["meat", "fish"], ROWS))
    week = np.where(patient >= ROWS - 3, 8, patient % 8)
    dose, income = rng.uniform(1, 3, ROWS) + 0.2 * week, np.exp(rng.normal(10, 0.5, ROWS))
    plan = np.where(patient % 20 == 7, "gold", "basic")
    logs = 0.3 * dose + 0.5 * np.log(income) + 0.2 * (clinic == "Ash") + 0.3 * (diet == "fish")
    logs += (clinic == "Hermitage") + (diet == "Fruitarian") + 0.5 * (week == 8)
    columns = {"week": week, "clinic": clinic, "patient": patient, "diet": diet, "plan": plan}
    columns |= {"dose": dose, "income": income, "cost": np.exp(logs + rng.normal(0, 0.05, ROWS))}
    spec, table = read(SPEC, pl.DataFrame(columns))
    return engine.fit_model(spec, table), table


def private(fitted, min_group=10, **fields):
    privacy = Privacy(subject="patient", min_group=min_group)
    spec = fitted.spec.model_copy(update={"privacy": privacy, **fields})
    return replace(fitted, frame=replace(fitted.frame, spec=spec))


@cache
def devices():
    fitted = clinics()[0]
    return [Device(export_model(its, "clinics", 1)) for its in (fitted, private(fitted))]


def held(device, values):
    """Which of the values are among the graph's constants."""
    graph = onnx.load_from_string(device.graph).graph
    constants = np.concatenate([to_array(its).ravel() for its in graph.initializer])
    return np.isin(np.float32(values), constants)


def expected(device, **cells):
    usual = {"week": 3, "clinic": "Ash", "diet": "meat", "plan": "basic", "dose": 2, "income": 2e4}
    recorded = device.recorded(pl.DataFrame([usual | {"cost": None} | cells]))
    return device.run(recorded=recorded, changed=np.full((1, 2), np.nan))["baseline"].item()


def test_no_rows_are_in_the_file():
    (plain, _), table = devices(), clinics()[1]
    assert not held(plain, table["cost"]).any()
    assert held(plain, table["income"]).sum() == 2  # The ends of its range.
    made_up = np.array(plain.manifest["self_check"]["inputs"]["recorded"], np.float32)
    assert not np.isin(table["income"].to_numpy().astype(np.float32), made_up).any()


def test_no_single_subjects_extreme_is_in_a_private_file():
    (plain, guarded), income = devices(), np.sort(clinics()[1]["income"])
    assert held(plain, [income[0], income[-1], income[0] / 5]).all()
    assert not held(guarded, np.r_[income[:9], income[-9:], income[:9] / 5]).any()
    (column,) = (one for one in guarded.manifest["recorded"] if one["name"] == "income")
    assert (column["low"], column["high"]) == (income[9], income[-10])


def test_small_groups_have_no_name_and_no_term():
    plain, guarded = devices()
    for name in (b"Hermitage", b"Fruitarian"):
        assert name in plain.files["manifest.json"]
        assert not any(name in data for data in guarded.files.values())
    assert expected(plain, clinic="Hermitage") > 1.5 * expected(plain)
    assert expected(plain, diet="Fruitarian") > 1.5 * expected(plain)
    assert expected(guarded, clinic="Hermitage") < 1.2 * expected(plain)
    assert expected(guarded, diet="Fruitarian") < 0.8 * expected(plain, diet="Fruitarian")
    assert expected(guarded, week=8) < 0.9 * expected(plain, week=8)
    assert not plain.manifest["withheld"]
    withheld = " ".join(guarded.manifest["withheld"])
    assert all(its in withheld for its in ("'diet'", "entities with few", "times with few"))


def by_clinic(fitted):
    """The effects in the file: of any other clinic, and then of each that is listed."""
    return Preparation(fitted).portable.terms["cost"].level[0][1]


def test_a_small_entitys_effect_is_not_in_the_mean_that_others_get():
    other, *listed = by_clinic(private(clinics()[0]))
    assert other == pytest.approx(np.mean(listed))


def test_subjects_who_were_streamed_after_the_fit_do_not_make_a_group_large():
    fitted, table = clinics()
    few = table.filter((pl.col("clinic") == "Hermitage") | (pl.col("diet") == "Fruitarian"))
    patient = pl.int_range(ROWS, ROWS + pl.len()).cast(table["patient"].dtype)
    more = pl.concat([few] * 3).with_columns(patient=patient)
    prepared = Preparation(private(extend_model(fitted, pl.concat([table, more]))))
    other, *listed = prepared.portable.terms["cost"].level[0][1]
    assert [its == other for its in listed] == [False, False, False, True]
    assert "'diet'" in " ".join(prepared.withholder.withheld)


@pytest.mark.parametrize("unlearned", ["cost", "income", "excluded"])
def test_subjects_whose_rows_taught_nothing_do_not_make_a_group_large(unlearned):
    fitted = clinics()[0]
    values = fitted.factual.values
    ash = np.sort(values["patient"][values["clinic"] == 0])
    if unlearned == "excluded":
        scope = Scope(where={"clinic": "Ash", "patient": {"gt": float(ash[2])}})
        fitted = private(fitted, exclude=[scope])
    else:
        missing = {unlearned: np.isin(values["patient"], ash[3:])}
        fitted = private(replace(fitted, frame=replace(fitted.frame, missing=missing)))
    other, *listed = by_clinic(fitted)
    assert [its == other for its in listed] == [True, False, False]


def test_large_groups_keep_their_answers():
    (plain, guarded), (fitted, table) = devices(), clinics()
    for cells in ({}, {"clinic": "Cedar", "diet": "fish", "week": 0}):
        assert expected(guarded, **cells) == pytest.approx(expected(plain, **cells), rel=2e-3)
    ours, theirs = compared(guarded, fitted, table, {"intervention": {"dose": {"shift": 0.5}}})
    assert ours.delta == pytest.approx(theirs.delta, rel=1e-3)


@pytest.mark.parametrize(("min_group", "variable"), [(20, "plan"), (ROWS + 1, None)])
def test_a_term_that_cannot_be_taken_out_is_refused(min_group, variable):
    with pytest.raises(InvalidInput) as raised:
        export_model(private(clinics()[0], min_group), "clinics", 1)
    assert (raised.value.code, raised.value.extra.get("variable")) == ("group_too_small", variable)


def test_an_event_of_few_subjects_is_taken_out():
    fitted = clinics()[0]
    nuisance, units = fitted.model.mechanisms["cost"].nuisance, np.arange(4)
    # One touches every clinic for a week, and one only the smallest.
    touched = np.array([units >= 0, units == 3])
    events = EventTerm((Shape("spike", 2), Shape("shift", 0)), np.ones(2), touched, units)
    nuisance = nuisance._replace(terms=(events,), coefficients=(np.array([5.0, 7.0]),))
    for model, sizes in [(fitted, [5, 7]), (private(fitted), [5])]:
        _, *courses = Preparation(model)._tabulator.terms("cost", nuisance).level
        assert [course.max() for course, _ in courses] == sizes


def test_a_rule_for_few_subjects_is_taken_out():
    fitted = private(clinics()[0])
    mechanism = fitted.model.mechanisms["cost"]
    draws, at = mechanism.draws, mechanism.inputs.index("income")
    inputs = np.array([fitted.factual.values[name] for name in mechanism.inputs])
    cuts = np.sort(draws.basis.features(inputs)[1 + at])[[-5, -6, -100, -101]].reshape(2, 2).mean(1)
    gates = 1e6 * np.column_stack([-cuts, np.ones(2)])
    rules = Network(np.array([0, 1 + at]), gates, FIRMNESS * np.eye(2), np.zeros(2))
    basis = draws.basis._replace(networks=(*draws.basis.networks, rules))
    ruled = draws._replace(
        basis=basis, single=np.pad(draws.single, ((0, 0), (0, 2)), constant_values=3)
    )
    withholder = Preparation(fitted).withholder
    kept, plain = (
        withholder.node("cost", replace(mechanism, draws=its)).draws for its in (ruled, draws)
    )
    added = (kept(inputs) - plain(inputs))[np.argsort(inputs[at]), 0]
    np.testing.assert_allclose(added, np.repeat([-6, 0], [ROWS - 100, 100]), atol=0.01)
