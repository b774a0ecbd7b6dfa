"""The few small tables that all the console's tests share. Each gives its spec and its rows."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

PRODUCTS = {"tea": 9.0, "coffee": 12.0}
"""Each product's price at which nothing sells. Its profit peaks halfway from there to the cost."""
COST, WEEKS, HEAT, WARMTH = 4.0, 60, 15.0, 4000.0
"""The last week is HEAT degrees warmer, and each degree sells WARMTH more of each product."""
BEST_FEE, BEST_DOSE = 1003.44, 6.0


def week(number):
    return str(date(2023, 1, 2) + timedelta(weeks=number))


def csv(rows):
    return rows.write_csv(float_precision=4).encode()


def market():
    """Large weekly sales, with a price, two channels and a rule that some prices break."""
    rng, size = np.random.default_rng(0), WEEKS * len(PRODUCTS)
    steps, choke = np.repeat(range(WEEKS), 2), np.tile(list(PRODUCTS.values()), WEEKS)
    price = rng.uniform(3.5, 9, size)
    tv, search = rng.uniform(0, 20_000, (2, size))
    temp = rng.normal(15, 2, size) + HEAT * (steps == WEEKS - 1)
    units = 40_000 * (choke - price) + 2 * tv + 0.5 * search + WARMTH * temp
    columns = {"week": map(week, steps.tolist()), "product": list(PRODUCTS) * WEEKS}
    numbers = {"price": price, "tv": tv, "search": search, "temp": temp, "cost": COST}
    rows = pl.DataFrame(columns | numbers | {"units": units + rng.normal(0, 500, size)})
    amount = {"role": "lever", "aggregate": "sum"}
    causes = ["price", "tv", "search", "temp", "product"]
    variables = {
        "price": {"role": "lever", "unit": "USD", "aliases": ["售价"]},
        "tv": amount,
        "search": amount,
        "temp": {"role": "condition"},
        "cost": {"role": "condition"},
        "units": {"role": "outcome", "aggregate": "sum", "parents": causes}
        | {"lags": dict.fromkeys([*causes[:4], "units"], 0)},
        "profit": {"role": "outcome", "aggregate": "sum", "unit": "USD"}
        | {"formula": "(price - cost) * units - tv - search"},
    }
    spec = {"time": "week", "entity": "product", "variables": variables}
    return spec | {"constraints": ["price >= cost"]}, rows


def clinic():
    """Eight levers and no time. The offer pays only for the old, and two levers peak in between."""
    rng, size = np.random.default_rng(1), 400
    others = {name: rng.uniform(0, 1, size) for name in ("a", "b", "c", "d", "e")}
    age, offer = rng.integers(20, 80, size), rng.choice(["none", "voucher"], size)
    levers = {"dose": rng.uniform(0, 10, size), "fee": rng.uniform(1000, 1010, size), **others}
    visits = 50 + sum(others.values()) + (offer == "voucher") * (age - 50) / 5
    rows = pl.DataFrame(levers | {"offer": offer, "age": age})
    rows = rows.with_columns(
        visits=visits + rng.normal(0, 0.2, size), patient=pl.Series(f"p{n}" for n in range(size))
    )
    variables = {name: {"role": "lever"} for name in [*levers, "offer"]} | {
        "age": {"role": "condition"},
        "patient": {"role": "label"},
        "visits": {"role": "outcome", "parents": [*others, "offer", "age"]},
        "gain": {"role": "outcome"}
        | {"formula": f"visits - (dose - {BEST_DOSE}) ** 2 - (fee - {BEST_FEE}) ** 2"},
    }
    return {"variables": variables}, rows


def plans():
    """Subscribers, who cancel twice as fast at the higher price."""
    rng, rows = np.random.default_rng(2), []
    for customer in range(150):
        price = (10, 20)[customer % 2]
        life = rng.geometric(price / 200)
        rows += [(f"c{customer}", at, price, int(at == life)) for at in range(1, min(life, 12) + 1)]
    variables = {"price": {"role": "lever"}, "cancelled": {"role": "outcome", "ends": "entity"}}
    table = pl.DataFrame(rows, ["customer", "month", "price", "cancelled"], orient="row")
    return {"time": "month", "entity": "customer", "variables": variables}, table


OUTAGE = ("2024-03-05T14:00", "2024-03-05T17:00")
"""The load is 8 lower in these hours. Calls leap twice, and step up for good on the 8th."""


def hours():
    rng = np.random.default_rng(3)
    at = pl.Series([datetime(2024, 3, 1) + timedelta(hours=hour) for hour in range(240)])
    out = at.is_between(*map(datetime.fromisoformat, OUTAGE)).to_numpy()
    steps = np.arange(len(at))
    calls = 30 + 25 * np.isin(steps, [30, 81]) + 12 * (steps >= 7 * 24)
    noise = rng.normal(0, 1, (2, len(at)))
    rows = {"hour": at.dt.to_string("%Y-%m-%d %H:%M"), "load": 50 - 8 * out + noise[0]}
    variables = {"load": {"role": "outcome"}, "calls": {"role": "outcome"}}
    return {"time": "hour", "variables": variables}, pl.DataFrame(
        rows | {"calls": calls + noise[1]}
    )


def kiosk():
    """The quickest to fit, for tests that upload."""
    rng = np.random.default_rng(4)
    price, rain = rng.uniform(2, 6, 60), rng.uniform(0, 9, 60)
    sales = 100 - 5 * price - rain + rng.normal(0, 1, 60)
    variables = {
        "price": {"role": "lever"},
        "sales": {"role": "outcome"},
        "takings": {"role": "outcome", "formula": "price * sales"},
    }
    return {"variables": variables}, pl.DataFrame({"price": price, "rain": rain, "sales": sales})


def load(api, world):
    spec, rows = world()
    return api.load(world.__name__, spec, csv(rows))
