import io

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import read
from cfaas.client import Backtest
from cfaas.engine.backtests.refitting import _table, refit_at
from tests.support import models, shop
from tests.support.api import ok, refused

ASKED = {"business_context": "shop", "horizon": "1w", "origins": 2}


def test_a_backtest_is_priced_by_its_origins_and_scored_against_the_table(tenant):
    quoted = ok(tenant.call("POST", "/v1/quotes", ASKED))
    found = ok(tenant.call("POST", "/v1/backtests", quoted["interpreted"]))
    assert quoted["cost"] == found["credits"]["charged"] == 40
    assert tenant.get(f"/v1/counterfactuals/{found['id']}") == found

    units = pl.read_csv(io.BytesIO(shop.table()))["units"].to_numpy()
    steps = [step for origin in found["origins"] for step in origin["steps"]]
    assert [step["actual"] for step in steps] == pytest.approx(units[-14:])
    assert found["naive_error"] == pytest.approx(np.abs(units[-14:] - units[-21:-7]).mean())
    forecasts = np.array([step["forecast"] for step in steps])
    assert found["error"] == pytest.approx(np.abs(units[-14:] - forecasts).mean())
    shown = Backtest(**found)
    assert shown.to_polars()["error"].mean() == pytest.approx(found["error"])
    assert len(shown.plot().axes[0].lines) == 6

    told = ok(tenant.call("POST", "/v1/backtests", ASKED | {"known": True, "origins": 1}))
    assert told["error"] < 0.5 < 5 < found["error"]


def test_a_backtest_that_cannot_run_is_refused(tenant):
    def post(**fields):
        return tenant.call("POST", "/v1/backtests", ASKED | fields)

    assert refused(post(origins=9), 422, "over_budget")["narrower"]["origins"] == 5
    refused(post(horizon=100), 422, "too_few_rows")
    refused(post(horizon=None), 422)
    refused(post(intervention={"price": 5}), 422)


def test_a_refit_sees_only_the_rows_before_its_origin():
    fitted, table = models.stores(), read(models.STORES, models.stores_table())[1]
    seen = _table(fitted, 20 * 12)
    earlier = table.sort("week", "store").head(20 * 12).select(seen.columns)
    assert seen.rows() == earlier.rows()

    then = refit_at(fitted, 20, False, bool)
    assert then.frame.rows == 20 * 12
    rows = np.flatnonzero(then.places >= 0)
    for part in ("step", "unit"):
        now, before = (getattr(its.panel, part) for its in (fitted.factual, then.factual))
        assert (now[rows] == before[then.places[rows]]).all()
