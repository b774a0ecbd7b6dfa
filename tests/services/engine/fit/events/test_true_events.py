"""An event's size, scope and name are those that were planted."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from dateutil.easter import easter
from pytest import approx

from benchmarks.remembering import NO_MEMORY, Context, time_of
from cfaas.engine import resolve
from cfaas.engine.backtests import BacktestPlan, backtest
from cfaas.engine.fit.events import placement, series
from cfaas.memory.review import digest
from cfaas.schemas.backtests import Backtest
from cfaas.schemas.question import Question
from cfaas_compute.gate import Gate


def stores(count):
    return 100 + np.random.default_rng(count).normal(0, 3, (50, count))


def test_a_spike_on_a_quiet_step_has_the_size_that_it_had_there():
    rng = np.random.default_rng(0)
    light = rng.uniform(0, 3, 300)
    light[150] = 0.3
    rides = 40 * np.exp(light + rng.normal(0, 0.05, 300))
    rides[150] += 100
    variables = {"light": {"role": "condition"}, "rides": {"role": "outcome"}}
    table = pl.DataFrame({"step": range(300), "light": light, "rides": rides})
    context = Context.fit({"time": "step", "variables": variables}, table)
    (spike,) = [anchor for anchor in context.detected if anchor.start == 150]
    assert [spike.effect, spike.children[0].effect] == approx([100, 100], rel=0.1)
    assert f"spiked by {spike.effect:.3g}" in spike.name
    assert context.ask(without=[spike.id], aggregate="sum").delta == approx(-spike.effect, rel=0.01)


def test_a_day_that_moves_every_store_is_one_event_of_its_whole_size():
    values = stores(200)
    values[30] += 30
    (common,) = [anchor for anchor in Context.of(values, "D").detected if not anchor.where]
    assert (common.start, common.shape) == (time_of(30, "D"), "spike")
    assert common.effect == approx(30, abs=0.7)
    assert f"spiked by {common.effect:.1f} on" in common.name


@pytest.mark.parametrize("moved", [[77], list(range(20, 50))], ids=["one", "more than the room"])
def test_stores_that_stand_out_leave_their_cohorts(monkeypatch, moved):
    monkeypatch.setattr(placement, "MOST_SERIES", 100)
    monkeypatch.setattr(series, "MOST_SINGLED", 10)
    values = stores(200)
    values[25:, moved] += 60
    context = Context.of(values, "D")
    (shift,) = [anchor for anchor in context.detected if anchor.shape == "shift"]
    assert context.fitted.locate(shift.claim).series.tolist() == moved
    assert (shift.start, shift.effect) == (time_of(25, "D"), approx(60, abs=4))


@pytest.mark.parametrize(("lift", "size", "is_apart"), [(0, -300, True), (80, 100, False)])
def test_five_days_within_a_campaign_are_its_own_only_if_they_are_like_it(lift, size, is_apart):
    values = 500 + np.random.default_rng(1).normal(0, 8, (200, 1))
    values[100:130] += lift
    values[110:115] += size
    told = {"name": "campaign", "start": 100, "end": 129, "shape": "spike"}
    context = Context.of(values, None, [told])
    inside = [anchor.effect for anchor in context.detected if 98 <= anchor.start <= 131]
    assert inside == ([approx(size, abs=15)] if is_apart else [])
    whole = -context.ask(without=["campaign"], aggregate="sum").delta
    assert whole == approx(30 * lift + 5 * size * (not is_apart), abs=400)


DAYS = pl.date_range(date(2015, 1, 1), date(2019, 4, 30), eager=True)
FRIDAYS = [date.fromordinal(easter(year).toordinal() - 2) for year in range(2015, 2020)]
SALES = {"time": "day", "variables": {"sales": {"role": "outcome"}}}


def sales(dips):
    noise = np.random.default_rng(2).normal(0, 5, len(DAYS))
    return pl.DataFrame({"day": DAYS, "sales": 300 + noise - 100 * DAYS.is_in(dips).to_numpy()})


def test_a_moving_holiday_and_a_date_are_found_named_and_forecast():
    table = sales([*FRIDAYS, *(date(year, 4, 24) for year in range(2015, 2020))])
    context = Context.fit(SALES, table[:-20])
    assert {anchor.type for anchor in context.detected if anchor.recurs} == {
        "Good Friday",
        "24 April",
    }
    assert np.abs(context.forecast(20)[:, 0] - table["sales"][-20:].to_numpy()).max() < 25
    assert Context.fit(SALES | {"memory": NO_MEMORY}, table[:-20]).forecast(20).min() > 180
    asked = [entry.detail for entry in digest(context.memory).in_doubt if "again" in entry.detail]
    assert len(asked) == 2 and all("4 times" in detail for detail in asked)

    coming = {"name": "shut", "start": str(FRIDAYS[-1]), "type": "Good Friday"}
    assert Context.fit(SALES, table[:-20], [coming]).forecast(20)[8, 0] == approx(200, abs=15)


def test_events_on_chance_days_do_not_recur():
    dips = DAYS.sample(40, seed=3).to_list()
    assert not Context.fit(SALES, sales(dips)).fitted.fitted_events.recurrences


def test_a_backtest_tells_what_memory_gained_and_from_which_events():
    fitted = Context.fit(SALES, sales(FRIDAYS)).fitted
    past = resolve(fitted, Question(business_context="here"))
    found = backtest(
        BacktestPlan.read(past, Backtest(business_context="here", horizon=20, origins=1))
    )
    assert found.error_without_memory - found.error == approx(100 / 20, rel=0.25)
    assert found.mattered[0].name == "Good Friday"
    assert found.mattered[0].saved == approx(1 - found.error / found.error_without_memory, rel=0.1)


def test_a_failed_gate_leaves_the_rules_and_says_so(monkeypatch):
    monkeypatch.setattr(Gate, "log_odds", lambda _, features: np.nan * features[..., 0])
    values = (
        100 + np.random.default_rng(4).normal(size=(80, 1)) + 20 * (np.arange(80) > 60)[:, None]
    )
    context = Context.of(values)
    assert context.forecast(4) == approx(120, abs=2)
    assert "degraded" in [warning.code for warning in context.ask(horizon=4).warnings]
