"""What the service adds for the console: checks of a spec, a finer exploration, readable memory."""

import numpy as np
import pytest

from cfaas import Client
from tests.support import shop
from tests.support.api import ok
from tests.support.bakery import PATH, STORM_WEEK, Bakery, week


def test_a_spec_is_checked_with_no_refusal_on_record(signed_in):
    broken = shop.SPEC["variables"] | {"takings": {"role": "outcome", "formula": "prise * units"}}
    with Client() as client:
        assert client.check_spec(shop.SPEC) == []
        (fault,) = client.check_spec(shop.SPEC | {"variables": broken})
    assert "'prise', which is no variable" in fault["detail"]
    assert signed_in.get("/v1/audit", kind="refusal")["items"] == []


def test_an_exploration_spreads_its_points_over_history(signed_in):
    prices = [float(line.split(b",")[2]) for line in shop.table().splitlines()[1:]]
    with Client() as client:
        found = client.explore("shop", ["price"], points=7)
    expected = np.linspace(*np.percentile(prices, [5, 95]), 7)
    assert [trial.value for trial in found.scenarios] == pytest.approx(expected)
    assert found.interpreted["points"] == 7


def test_the_digest_and_history_give_names_and_reasons_in_the_readers_language(operator):
    bakery = Bakery(operator.new_tenant())
    claims = [{"name": name, "start": week(STORM_WEEK), "shape": "spike"} for name in ("a", "b")]
    first = ok(bakery.send("POST", "/anchors", claims[0] | {"why": "Changed my mind."}))
    bakery.do("POST", "/anchors", claims[1])
    doubts = {one["name"]: one["detail"] for one in bakery.get("/digest")["in_doubt"]}
    assert doubts["a"].startswith("It conflicts with 'b'.")

    bakery.patch(first, weight=2, note="hail")
    chinese = {"Accept-Language": "zh"}
    history = bakery.api.get(f"{PATH}/anchors/{first['id']}/history", headers=chinese)["items"]
    person = bakery.api.get("/v1/usage")["person"]
    assert [(one["person"], one["why"]) for one in history] == [
        (person, "Changed my mind."),
        (None, "有与之冲突的声明，需要复核。"),
        (person, "修改了备注、权重。"),
    ]
