"""Exports on ONNX Runtime, against the server's exact answers and against known worlds."""

import re
import subprocess
import sys
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from benchmarks.asking import ask, read, read_case
from cfaas import engine
from cfaas.engine.export import export_model
from cfaas.engine.export.preparing import Preparation
from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Variable
from cfaas_compute.gate import Gate, tune
from cfaas_compute.scm.terms import PERIOD, GroupEffects, GroupMeans
from tests.support import models
from tests.support.device import Device, compared, in_order, over_lives, session
from tests.support.tensorrt import check_for_tensorrt

LEVER, CONDITION, OUTCOME = ({"role": role} for role in ("lever", "condition", "outcome"))


def retail():
    return read_case(Path(str(files("cfaas.examples.retail"))))


def media():
    """Lags of a lever and of the outcome, with steps that have no row and empty cells."""
    place = pl.int_range(pl.len())
    blanks = (pl.when(place % n > 0).then(pl.col(its)) for its, n in [("rain", 3), ("sales", 17)])
    return read(
        models.MEDIA, models.media_table()[:240].with_columns(*blanks).filter(place % 11 > 0)
    )


def funnel():
    """A lever that follows another, a binary on the way, and an instrument."""
    rng, rows = np.random.default_rng(0), 400
    wave, hidden, fee = rng.normal(size=(3, rows))
    price = 10 + wave + 0.5 * hidden
    clicked = rng.random(rows) < expit(2 - 2 * fee)
    spent = np.exp(3 - 0.2 * price + clicked + 0.1 * hidden + 0.05 * rng.normal(size=rows))
    variables = {
        "wave": {"role": "instrument"},
        "price": LEVER | {"instruments": ["wave"]},
        "fee": LEVER,
        "net": LEVER | {"formula": "2 * fee"},
        "clicked": OUTCOME | {"parents": ["net"]},
        "spent": OUTCOME | {"parents": ["price", "clicked"]},
    }
    columns = {"wave": wave, "price": price, "fee": fee, "clicked": clicked * 1, "spent": spent}
    return read({"variables": variables}, pl.DataFrame(columns))


def ward():
    spec, table = read_case(Path(str(files("cfaas.examples.hospital"))))
    return spec, table[:200].with_columns(pl.when(pl.int_range(200) % 9 > 0).then("patients"))


def members():
    spec, table = read_case(Path(str(files("cfaas.examples.subscriptions"))))
    return spec, table.filter(pl.col("customer").rank("dense") <= 120)


@cache
def exported(world):
    spec, table = world()
    fitted = engine.fit_model(spec, table)
    return Device(export_model(fitted, world.__name__, 3)), fitted, table


def inputs_of(world):
    device, fitted, table = exported(world)
    table, entity = in_order(fitted, table)
    unchanged = np.full((len(table), len(device.manifest["changed"])), np.nan)
    return device, device.recorded(table, entity), unchanged, entity


def place(device, name, among="recorded"):
    return [column["name"] for column in device.manifest[among]].index(name)


JANUARY, LATER = {"end": "2023-01-31"}, {"start": "2023-02-01"}
WORLDS = [retail, media, funnel, ward, members]


@pytest.mark.parametrize(
    ("world", "question"),
    [
        (retail, {"outcome": "profit", "intervention": {"price": {"scale": 1.02}}}),
        (retail, {"intervention": {"promotion": "flyer"}, "versus": {"promotion": "none"}}),
        (media, {"intervention": {"spend": {"shift": 1, "window": JANUARY}}, "window": LATER}),
        (funnel, {"intervention": {"fee": {"shift": 1}, "price": {"shift": -1}}}),
        (funnel, {"outcome": "clicked", "intervention": {"net": 3}}),
        (ward, {"outcome": "patients", "intervention": {"beds": {"shift": 10}}}),
        (ward, {"outcome": "full", "intervention": {"booked": {"shift": 5}}, "aggregate": "mean"}),
        (members, {"outcome": "cancelled", "intervention": {"price": {"scale": 1.1}}}),
    ],
)  # fmt: skip
def test_deltas_and_intervals_are_the_servers(world, question):
    ours, theirs = compared(*exported(world), question)
    assert theirs.delta != 0
    assert ours.baseline == pytest.approx(theirs.baseline, rel=1e-4)
    assert ours.delta == pytest.approx(theirs.delta, rel=1e-3)
    assert ours.half_width == pytest.approx(theirs.half_width, rel=0.01)


def test_a_simulated_row_with_no_record_draws_its_noise_as_the_server_does():
    blank = {"start": "2023-01-10", "end": "2023-01-11"}
    asked = {"outcome": "patients", "aggregate": "sum", "intervention": {"booked": 55}}
    assert exported(ward)[2]["patients"][9] is None
    ours, theirs = compared(*exported(ward), asked | {"window": blank})
    assert ours[:2] == pytest.approx(theirs[:2], rel=1e-3)


@pytest.mark.parametrize("world", WORLDS)
def test_a_device_can_check_itself_and_tensorrt_lists_every_operator(world):
    device = exported(world)[0]
    for graph in filter(None, [device.manifest, device.manifest["gate"]]):
        check_for_tensorrt(device.files[graph["file"]])
        check = graph["self_check"]
        feeds = {name: np.array(its, np.float32) for name, its in check["inputs"].items()}
        found = session(device.files[graph["file"]]).run(list(check["outputs"]), feeds)
        for (name, expected), its in zip(check["outputs"].items(), found, strict=True):
            np.testing.assert_allclose(its, expected, rtol=0, atol=check["tolerance"][name])
    check = device.manifest["self_check"]
    assert np.abs(check["outputs"]["delta"]).max() > 10 * check["tolerance"]["delta"]


@pytest.mark.parametrize("world", [retail, media, funnel])
def test_with_no_record_the_outcome_is_the_expected_one(world):
    (device, recorded, unchanged, entity), fitted = inputs_of(world), exported(world)[1]
    name = list(fitted.model.mechanisms)[-1]
    # Own lags read the earlier records, so only the last step's are taken away.
    rows = recorded[:, 0] == recorded[:, 0].max() if world is media else slice(None)
    recorded[rows, place(device, name)] = np.nan
    found = device.along_time(entity, recorded=recorded, changed=unchanged)
    expected = fitted.factual.mean(name)[: fitted.frame.rows][rows]
    np.testing.assert_allclose(found["baseline"][rows, device.outcomes.index(name)], expected, 1e-4)
    assert not found["delta"].any()


def test_one_change_fades_as_the_true_world_does():
    device, recorded, changed, entity = inputs_of(media)
    rows = np.flatnonzero((entity == 0) & (recorded[:, 0] >= 23))[:6]
    assert np.ptp(recorded[rows, 0]) == 5
    changed[rows[0]] = recorded[rows[0], place(device, "spend")] + 1
    found = device.along_time(entity, recorded=recorded, changed=changed)["delta"][:, 0]
    truth = np.convolve(models.CARRY, models.KEPT ** np.arange(6))[:6]
    np.testing.assert_allclose(found[rows], truth, atol=0.3)
    assert not found[entity > 0].any()


def test_presence_gives_the_servers_total_over_lives():
    asked = {"outcome": "revenue", "within": 6, "intervention": {"price": {"scale": 1.2}}}
    ours, theirs = over_lives(*exported(members), asked)
    assert ours == pytest.approx(theirs, rel=0.05)


def test_a_row_that_cannot_be_answered_is_nan_and_spoils_no_other():
    device, recorded, changed, _ = inputs_of(retail)
    recorded, changed, price = recorded[:9].copy(), changed[:9], place(device, "price", "changed")
    changed[:, price] = 8
    sound = device.run(recorded=recorded, changed=changed)
    last = device.manifest["recorded"][0]["max"]
    recorded[0, 0], recorded[1, place(device, "promotion")] = last + 1, 3
    recorded[2, place(device, "temperature")], recorded[3, place(device, "cost")] = np.nan, np.inf
    recorded[4, place(device, "cost")], changed[5, price] = 7.9, 12.5
    changed[6, place(device, "promotion", "changed")] = 0.5
    recorded[7, [0, place(device, "store")]] = last, -1
    for name, found in device.run(recorded=recorded, changed=changed).items():
        assert np.isnan(found[:7]).all() and np.isfinite(found[7]).all()
        np.testing.assert_array_equal(found[8], sound[name][8])


def test_a_state_from_another_step_is_noticed():
    device, recorded, changed, _ = inputs_of(media)
    state = device.run(recorded=recorded[:1], changed=changed[:1])["next_state"]
    later = np.repeat(recorded[:1], 3, axis=0)
    later[:, 0] += [0, 1, 2]
    found = device.run(recorded=later, changed=changed[:3], state=np.repeat(state, 3, axis=0))
    assert np.isnan(found["delta"][:, 0]).tolist() == [True, False, True]


def test_the_manifest_names_what_a_device_needs():
    device, fitted, table = exported(retail)
    manifest = device.manifest
    assert (manifest["business_context"], manifest["model_version"]) == ("retail", 3)
    price = manifest["changed"][place(device, "price", "changed")]
    assert (price["unit"], price["min"], price["max"]) == ("USD", 5, 12)
    assert (price["low"], price["high"]) == (table["price"].min(), table["price"].max())
    assert manifest["recorded"][place(device, "store")]["levels"] == sorted(set(table["store"]))
    assert device.outcomes == ["units", "revenue", "profit"]
    assert Device(export_model(fitted, "retail", 3)).files == device.files


def test_the_gate_is_the_one_that_the_context_has_tuned():
    fitted = exported(retail)[1]
    gating = replace(fitted.fitted_events.gating, experience=np.outer([1, -1, 2, 0], np.arange(7)))
    tuned = replace(fitted, fitted_events=replace(fitted.fitted_events, gating=gating))
    device = Device(export_model(tuned, "retail", 1))
    features = np.array(device.manifest["gate"]["self_check"]["inputs"]["features"], np.float32)
    offsets = tune(gating.experience + (gating.record.evidence if gating.record else 0))
    (found,) = session(device.files["gate.onnx"]).run(None, {"features": features})
    np.testing.assert_allclose(found, Gate.shipped().relevance(features, offsets), rtol=1e-4)
    assert "gate.onnx" not in exported(funnel)[0].files


def test_the_manuals_example_needs_no_cfaas(tmp_path):
    fitted, page = exported(retail)[1], Path(__file__).parents[4] / "docs" / "export.md"
    (code,) = re.findall(r"^```py\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    (tmp_path / "retail.zip").write_bytes(export_model(fitted, "retail", 1))
    barred = "import sys; sys.modules.update(cfaas=None, jax=None, onnx=None, scipy=None)\n"
    run = subprocess.run(
        [sys.executable, "-c", barred + code], cwd=tmp_path, capture_output=True, text=True
    )
    assert not run.returncode, run.stderr
    name, delta, _, half = run.stdout.splitlines()[-1].split()
    week = {"where": {"store": "Harbour"}, "window": {"start": "2023-01-09", "end": "2023-01-09"}}
    answer = ask(fitted, outcome=name, intervention={"price": 8}, method="exact", **week)
    assert float(delta) == pytest.approx(answer.delta, abs=0.06)
    assert float(half) == pytest.approx(np.ptp(answer.interval) / 2, abs=0.06)


def refusal(fitted):
    with pytest.raises(InvalidInput) as raised:
        export_model(fitted, "here", 1)
    assert raised.value.code == "not_exportable"
    assert f"'{raised.value.extra['variable']}'" in raised.value.detail
    return raised.value.extra["variable"]


def test_spillover_is_refused_by_name():
    fitted = exported(retail)[1]
    units = Variable(role="outcome", spillover={"across": "store", "levers": ["price"]})
    spec = fitted.spec.model_copy(update={"variables": fitted.spec.variables | {"units": units}})
    assert refusal(replace(fitted, frame=replace(fitted.frame, spec=spec))) == "units"


def test_a_series_with_no_causes_gives_its_expected_course():
    year = np.arange(1900, 1960)
    flow = 2.0 * (year - 1900) + np.random.default_rng(0).normal(size=60)
    spec = {"time": "year", "variables": {"flow": OUTCOME}}
    fitted = models.fit(spec, pl.DataFrame({"year": year, "flow": flow}))
    found = Device(export_model(fitted, "river", 1)).run(recorded=[[30, np.nan], [100, np.nan]])
    # Past the table's end, the trend stays where it was.
    np.testing.assert_allclose(found["baseline"].ravel(), [60, 118], atol=1.5)


def test_the_periods_terms_stay_at_their_last_level_after_the_table():
    fitted = exported(retail)[1]
    periods = fitted.frame.calendar.past
    rising = np.r_[1.0:periods, 0]  # Nothing was learned of the last one.
    terms = GroupMeans(PERIOD, np.r_[rising, 0][None]), GroupEffects(PERIOD, periods)
    nuisance = fitted.model.mechanisms["units"].nuisance
    nuisance = nuisance._replace(terms=terms, coefficients=(np.ones(1), rising))
    _, (course, _) = Preparation(fitted)._tabulator.terms("units", nuisance).level
    np.testing.assert_allclose(course[:periods], 2 * rising)
    assert set(course[periods:]) == {2 * rising.max()}


def test_deltas_that_float32_would_lose_are_refused():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    assert refusal(models.fit(*models.flat(["x"], x=x, y=1e9 + x + rng.normal(size=60)))) == "y"


def test_a_log_of_exact_moments_is_refused():
    rng = np.random.default_rng(0)
    moments = np.datetime64("2024-01-01T00:00:00") + rng.integers(0, 10**6, 60)
    spec, table = models.flat(["x"], x=rng.normal(size=60), y=rng.normal(size=60))
    table = table.with_columns(at=pl.Series(moments.astype("datetime64[ms]")))
    assert refusal(models.fit(spec | {"time": "at", "transactions": True}, table)) == "at"
