"""Four stores whose sales are known: units = level + PRICE·price + temp + a weekly pattern."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from tests.support.api import eventually, ok

PRICE, NOISE, DAYS, STORES = -6.0, 1.0, 400, ["east", "north", "south", "west"]
FIRST = date(2024, 1, 1)
SPEC = {
    "time": "day",
    "entity": "store",
    "variables": {
        "price": {"role": "lever"},
        "temp": {"role": "condition"},
        "units": {"role": "outcome", "aggregate": "sum"},
    },
}


def day(number):
    return FIRST + timedelta(number)


def rows(first, stop, added=0.0, store=None):
    """Of those days. `added` goes on the units of `store`, or of every store."""
    found = []
    for number in range(first, stop):
        rng = np.random.default_rng([3, number])
        for place, name in enumerate(STORES):
            price, temp = rng.uniform(3, 9), rng.uniform(5, 25)
            units = 100 + 20 * place + PRICE * price + temp + 4 * (number % 7 > 4)
            units += rng.normal(0, NOISE) + added * (store in (None, name))
            numbers = {"price": price, "temp": temp, "units": units}
            row = {"day": day(number).isoformat(), "store": name}
            found.append(row | {column: round(its, 3) for column, its in numbers.items()})
    return found


def csv(records):
    return pl.DataFrame(records).write_csv().encode()


def lines(records):
    return pl.DataFrame(records).write_ndjson().encode()


def loaded(tenant):
    return tenant.load("live", SPEC, csv(rows(0, DAYS)))


def send(tenant, records, key=None):
    body = records if isinstance(records, bytes) else lines(records)
    headers = {"Content-Type": "application/x-ndjson"} | ({"Idempotency-Key": key} if key else {})
    return tenant.call("POST", "/v1/contexts/live/stream", body, headers)


def ask(tenant, **fields):
    question = {"business_context": "live", "intervention": {"price": {"shift": 0.5}}}
    return ok(tenant.post(question | fields))


def caught_up(tenant, data_version, **fields):
    """The first answer that includes those rows."""

    def answer():
        status = tenant.get("/v1/contexts/live")["status"]
        return status["answering_data_version"] == data_version and ask(tenant, **fields)

    return eventually(answer, 300)


def alerts(tenant, **query):
    return tenant.get("/v1/contexts/live/alerts", **query)["items"]
