"""A price test: a row for each customer and month, until they cancel or the second year ends."""

import numpy as np
import polars as pl

from cfaas_compute.arrays import Floats, Ints

CUSTOMERS, MONTHS = 700, 24


def hazard(price: Floats | Ints | float, tenure: Ints) -> Floats:
    """The true chance of cancelling. It rises with the price, and falls as customers settle."""
    return np.asarray(1 / (1 + np.exp(2.3 - 0.13 * (price - 20) + 0.3 * np.log(tenure))))


def generate(seed: int = 3) -> pl.DataFrame:
    """The default seed gives `data.csv`."""
    rng, tenure = np.random.default_rng(seed), np.arange(1, MONTHS + 1)[:, None]
    price, joined = rng.integers(6, 15, CUSTOMERS) * 2, rng.integers(0, 12, CUSTOMERS)
    cancels = rng.random((MONTHS, CUSTOMERS)) < hazard(price, tenure)
    age, who = np.nonzero((np.cumsum(cancels, axis=0) == cancels) & (joined + tenure <= MONTHS))
    columns = {
        "month": (np.datetime64("2023-01") + joined[who] + age).astype("datetime64[D]"),
        "customer": np.char.add("c", who.astype(str)),
        "price": price[who],
        "cancelled": cancels[age, who] * 1,
    }
    return pl.DataFrame(columns).sort("customer", "month")
