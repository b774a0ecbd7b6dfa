"""A trial of two offers, whose true effects are known.

A voucher wins back those who have stayed away, and free delivery works outside the city. Most
others would have bought anyway, or not at all.
"""

import numpy as np
import polars as pl

from cfaas_compute.arrays import Floats

CUSTOMERS = 6000


def chance(customers: pl.DataFrame, offer: pl.Expr) -> Floats:
    """The true chance that each one buys."""
    usual = 0.1 + 0.25 * (-pl.col("months_away") / 6).exp() + 0.01 * pl.col("orders").clip(0, 10)
    voucher = (offer == "voucher") * (0.01 + 0.3 * (pl.col("months_away") >= 9))
    delivery = (offer == "delivery") * (0.01 + 0.2 * (pl.col("area") == "rural"))
    return customers.select(usual + voucher + delivery).to_series().to_numpy()


def generate(seed: int = 5, count: int = CUSTOMERS) -> pl.DataFrame:
    """The default seed gives `data.csv`."""
    rng = np.random.default_rng(seed)
    columns = {
        "customer": np.char.add("c", np.arange(count).astype(str)),
        "age": rng.integers(18, 80, count),
        "orders": 1 + rng.poisson(3, count),
        "months_away": rng.integers(0, 13, count),
        "area": rng.choice(["city", "town", "rural"], count, p=[0.45, 0.3, 0.25]),
        "offer": rng.choice(["none", "voucher", "delivery"], count, p=[0.4, 0.3, 0.3]),
    }
    table = pl.DataFrame(columns)
    return table.with_columns(bought=(rng.random(count) < chance(table, pl.col("offer"))) * 1)
