"""A context whose time is a date and an hour, from upload to erasure."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.support.api import ok, refused

DAYS, PRICE, PATH = 20, -5.0, "/v1/contexts/bikes"
VARIABLES = {"price": {"role": "lever"}, "rides": {"role": "outcome"}}


def table(first, days):
    rng, (day, hour) = np.random.default_rng(first), np.indices((days, 24)).reshape(2, -1)
    price = rng.uniform(2, 6, len(day))
    rides = 100 + PRICE * price + 20 * np.sin(hour * np.pi / 12) + rng.normal(size=len(day))
    dates = [date(2024, 3, 1) + timedelta(first + int(number)) for number in day]
    rows = pl.DataFrame({"Date": dates, "Hour": hour, "price": price, "rides": rides})
    return rows.write_csv(date_format="%d/%m/%Y").encode()


@pytest.mark.parametrize("role", [None, "label", "condition"])
def test_questions_appends_and_erasures(operator, role):
    variables = VARIABLES | ({"Hour": {"role": role}} if role else {})
    spec = {"time": ["Date", "Hour"], "variables": variables, "read": {"date_order": "dmy"}}
    tenant = operator.new_tenant().load("bikes", spec, table(0, DAYS))

    def ask(**fields):
        return ok(tenant.post({"business_context": "bikes", **fields}))

    assert tenant.get(PATH)["time"] == ["Date", "Hour"]
    rush = ask(intervention={"price": {"shift": 1}}, where={"Hour": [7, 8]}, group_by=["Date"])
    assert (rush["rows"], len(rush["groups"])) == (2 * DAYS, DAYS)
    assert rush["delta"] == pytest.approx(PRICE, rel=0.1)
    assert ask(query="rides in the next 24 hours")["rows"] == 24
    ahead = ask(horizon="2d", where={"Hour": 6, "Date": "2024-03-22"}, every="1h")
    assert [group["key"] for group in ahead["groups"]] == [{"Date+Hour": "2024-03-22T06:00:00"}]
    refused(tenant.post({"business_context": "bikes", "intervention": {"Hour": 3}}), 422)

    assert not tenant.finish(tenant.upload(table(DAYS - 1, 3), "bikes", "POST"))["warnings"]
    assert ask()["rows"] == 24 * (DAYS + 2)
    where = {"Date": {"gte": "2024-03-21"}, "Hour": {"lt": 12}}
    tenant.finish(tenant.call("POST", f"{PATH}/erasures", {"where": where}))
    assert ask()["rows"] == 24 * (DAYS + 1)
