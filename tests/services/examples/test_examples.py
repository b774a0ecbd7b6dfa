"""The bundled examples, and the true effects that other tests use as an oracle."""

from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cfaas.examples import hospital, marketing, offers, retail, shelf, subscriptions
from cfaas.schemas.parsing import parse_spec
from cfaas.tables import read_table


@pytest.mark.parametrize("example", [retail, marketing, hospital, subscriptions, shelf])
def test_bundled_table_is_the_generators(example):
    spec = parse_spec((files(example) / "spec.json").read_bytes())
    upload = read_table((files(example) / "data.csv").read_bytes(), spec)
    generated = example.generate().select(spec.columns).sort(*spec.entities, spec.time)
    assert_frame_equal(upload.table, generated, check_dtypes=False)
    assert not upload.report.dropped_columns


def test_the_bundled_trial_is_the_generators():
    assert_frame_equal(pl.read_csv((files(offers) / "data.csv").read_bytes()), offers.generate())


def test_regression_finds_the_retail_truth():
    table = retail.generate()
    causes = table.select(pl.col("price", "rival_price").log(), "temperature", "holiday")
    design = causes.hstack(table.select("promotion", "store").to_dummies()).to_numpy()
    weights = np.linalg.lstsq(design, table["units"].log().to_numpy())[0]
    dearer = retail.true_outcomes(table, price=pl.col("price") * 1.1)
    assert dearer["units"].sum() / table["units"].sum() == pytest.approx(
        1.1 ** weights[0], abs=0.01
    )


def test_television_carries_over_for_its_lags_and_no_longer():
    table = marketing.generate()
    burst = pl.col("tv") + 10_000 * (pl.int_range(pl.len()) == 50)
    gain = marketing.true_outcomes(table, tv=burst)["sales"] - table["sales"]
    assert (gain > 1e-6).arg_true().to_list() == list(range(50, 59))
