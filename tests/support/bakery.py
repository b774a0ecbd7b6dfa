"""A weekly series with known events: sales = 200 + PRICE·price, a storm and a lasting rise."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from tests.support.api import ok

PRICE, STORM, RISE, WEEKS = -5.0, -60.0, 30.0, 100
STORM_WEEK, RISE_WEEK = 30, 70
PATH = "/v1/contexts/bakery"

SPEC = {
    "time": "week",
    "variables": {"price": {"role": "lever"}, "sales": {"role": "outcome", "unit": "loaves"}},
}


def week(number: int) -> str:
    return str(date(2022, 1, 3) + timedelta(weeks=number))


def frame(weeks=WEEKS) -> pl.DataFrame:
    price = np.random.default_rng(1).uniform(2, 6, weeks)
    steps, noise = np.arange(weeks), np.random.default_rng(2).normal(0, 2, weeks)
    events = STORM * (steps == STORM_WEEK) + RISE * (steps >= RISE_WEEK)
    sales = 200 + PRICE * price + events + noise
    return pl.DataFrame({"week": map(week, range(weeks)), "price": price, "sales": sales})


def csv(rows: pl.DataFrame) -> bytes:
    return rows.write_csv(float_precision=3).encode()


class Bakery:
    """A tenant's view of its context `bakery`. Every change waits for its job."""

    def __init__(self, api, spec=SPEC, rows=None):
        self.api = api.load("bakery", spec, csv(frame() if rows is None else rows))

    def send(self, method, path="", body=None, **options):
        return self.api.call(method, PATH + path, body, **options)

    def do(self, method, path="", body=None):
        return self.api.finish(self.send(method, path, body))

    def get(self, path="", **params):
        return self.api.get(PATH + path, **params)

    def anchors(self, **params):
        return self.get("/anchors", **params)["items"]

    def at(self, number):
        (anchor,) = [a for a in self.anchors(state="active") if a["start"] == week(number)]
        return anchor

    def declare(self, name, start, **fields):
        made = self.do("POST", "/anchors", {"name": name, "start": week(start), **fields})
        return self.get(f"/anchors/{made['id']}")

    def patch(self, anchor, **fields):
        return self.do("PATCH", f"/anchors/{anchor['id']}", fields)

    def append(self, rows):
        return self.api.finish(self.api.upload(csv(rows), "bakery", "POST"))

    def post(self, **fields):
        return self.api.post({"business_context": "bakery", **fields})

    def ask(self, **fields):
        return ok(self.post(**fields))

    def cited(self, **fields):
        return [anchor["id"] for anchor in self.ask(**fields)["anchors"]]
