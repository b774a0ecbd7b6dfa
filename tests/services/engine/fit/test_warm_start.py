"""A refit after a few new rows, held against a fit from nothing and against exact rollouts."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import ask, read
from cfaas import engine
from cfaas.engine import training_summary
from cfaas.engine.fit.events.joint import NoMemory
from cfaas.engine.fit.learner import Learner
from cfaas.engine.fit.warm_start import WarmStart
from cfaas.engine.frame import read_frame
from cfaas.engine.ports import Event
from tests.support import models

WEEK = 12


@pytest.fixture(autouse=True)
def on_small_tables_too(monkeypatch):
    monkeypatch.setattr(training_summary, "FEWEST_ROWS", 0)


def refit(spec, table, earlier=None):
    stored = earlier and engine.load_model(engine.save_model(earlier))
    return engine.fit_model(*read(spec, table), earlier=stored)


@cache
def stores_but_three_weeks():
    return refit(models.STORES, models.stores_table().head(-3 * WEEK))


def assert_alike(kept, fresh, **question):
    found, exact = (ask(kept, **question, method=method) for method in ("jacobian", "exact"))
    anew = ask(fresh, **question, method="exact")
    half = (anew.interval[1] - anew.interval[0]) / 2
    assert (found.method, found.rows) == ("jacobian", anew.rows)
    assert found.delta == pytest.approx(exact.delta, rel=0.01)
    assert np.ptp(found.interval) == pytest.approx(np.ptp(exact.interval), rel=1e-9)
    assert found.delta == pytest.approx(anew.delta, abs=half)
    assert found.baseline == pytest.approx(anew.baseline, rel=0.02 * ("horizon" in question) + 1e-9)


def test_weekly_rows_keep_the_mechanism_and_are_answered_for():
    kept = first = stores_but_three_weeks()
    for weeks in (1, 0):
        kept = refit(models.STORES, models.stores_table().head((80 - weeks) * WEEK), kept)
    before, after = (one.factual.model.mechanisms["units"] for one in (first, kept))
    np.testing.assert_array_equal(before.response.single, after.response.single)
    assert {check["check"] for check in kept.checks} == {one["check"] for one in first.checks}

    changes = {"price": {"scale": 0.9}, "display": "end_cap"}
    for rows in ({}, {"window": {"start": "2023-06-26"}}, {"window": {"start": "2023-05-01"}}):
        assert_alike(kept, models.stores(), outcome="profit", intervention=changes, **rows)
    assert_alike(kept, models.stores(), outcome="units", intervention=changes, horizon=4)


def test_carry_over_runs_on_into_new_rows():
    table = models.media_table()
    kept = refit(models.MEDIA, table, refit(models.MEDIA, table.head(-24)))
    assert kept.training.rows == len(table) - 24
    change = {"spend": {"shift": 1, "window": {"start": "2023-07-08", "end": "2023-07-13"}}}
    assert_alike(kept, models.media(), intervention=change, window={"start": "2023-07-12"})


def test_without_time_new_rows_fall_among_the_old_and_empty_cells_do_not_matter():
    rng = np.random.default_rng(0)
    x, z = rng.integers(10, 30, (2, 4000)) / 10
    y = np.round(x * z + 0.2 * rng.normal(size=4000), 1)
    spec, table = models.flat(["x", "z"], x=x, z=np.where(rng.random(4000) < 0.02, None, z), y=y)
    table = table.with_columns(z=pl.Series(table["z"].to_list()))
    kept = refit(spec, table, refit(spec, table.head(3900)))
    assert (kept.training.rows, kept.frame.rows) == (3900, 4000)
    found = ask(kept, intervention={"x": {"shift": 0.3}, "z": {"scale": 1.1}})
    assert found.method == "jacobian"
    assert found.delta == pytest.approx(((x + 0.3) * 1.1 * z - x * z).mean(), rel=0.02)


def test_rows_that_the_mechanism_does_not_explain_have_it_learned_again():
    table = models.stores_table()
    late = pl.int_range(pl.len()) >= len(table) - 3 * WEEK
    units = pl.when(late).then(pl.col("units") * (pl.col("price") / 4) ** 2).otherwise("units")
    found = refit(models.STORES, table.with_columns(units=units), stores_but_three_weeks())
    assert found.training.rows == len(table)


def with_cell(row, **cells):
    at = pl.int_range(pl.len()) == row
    return models.stores_table().with_columns(
        pl.when(at).then(pl.lit(value)).otherwise(name).alias(name) for name, value in cells.items()
    )


def inherits(table, spec=models.STORES, declared=NoMemory.declared):
    described, rows = read(spec, table)
    learner = Learner(*read_frame(described, rows))
    now = training_summary.TrainingSummary.of(learner, declared)
    return WarmStart.of(stores_but_three_weeks(), learner, now) is not None


def test_anything_but_a_few_ordinary_new_rows_is_learned_from_nothing():
    table = models.stores_table()
    assert inherits(table)
    assert inherits(with_cell(950, region="east"))
    assert not inherits(table.head(-3 * WEEK))
    assert not inherits(table.filter(pl.int_range(pl.len()) != 500))
    assert not inherits(with_cell(500, units=100.0))
    assert not inherits(with_cell(500, region="east"))
    assert not inherits(with_cell(950, display="window"))
    assert not inherits(with_cell(950, store="s99"))
    assert not inherits(with_cell(950, price=8.5))
    assert not inherits(table, declared=[Event(start="2022-03-07")])
    assert not inherits(table, models.STORES | {"exclude": [{"where": {"store": "s1"}}]})
    later = table.tail(WEEK).with_columns(pl.col("week").dt.offset_by("1w"))
    assert not inherits(pl.concat([table, later]))
