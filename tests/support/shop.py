"""A small linear world whose answers are known: units = 100 + PRICE·price + ADS·ads + temp."""

from datetime import date, timedelta

import numpy as np
import polars as pl

PRICE, ADS, ROWS = -6.0, 2.0, 240

SPEC = {
    "time": "day",
    "variables": {
        "price": {"role": "lever", "unit": "USD", "min": 0, "max": 20},
        "ads": {"role": "lever"},
        "temp": {"role": "condition"},
        "region": {"role": "label"},
        "units": {"role": "outcome"},
    },
    "constraints": ["price >= 1"],
    "safe_scope": {"where": {"region": "north"}},
}


def table(rows=ROWS, price_effect=PRICE, first=date(2024, 1, 1)) -> bytes:
    rng = np.random.default_rng(0)
    price, ads, temp = rng.uniform(3, 9, rows), rng.uniform(0, 10, rows), rng.normal(15, 4, rows)
    units = 100 + price_effect * price + ADS * ads + temp + rng.normal(0, 0.3, rows)
    columns = {
        "day": [first + timedelta(days) for days in range(rows)],
        "region": np.resize(["north", "south", "east", "west"], rows),
    }
    numbers = {"price": price, "ads": ads, "temp": temp, "units": units}
    return pl.DataFrame(columns | numbers).write_csv(float_precision=3).encode()


def question(**fields):
    """By default, a price rise of 1, whose mean effect is PRICE."""
    return {"business_context": "shop", "intervention": {"price": {"shift": 1}}, **fields}
